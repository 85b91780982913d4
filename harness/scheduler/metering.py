"""Puts each paid call of an attempt in its ledger, between the attempt and its run."""

from dataclasses import dataclass
from random import uniform
from time import sleep
from typing import Protocol

from harness.ledger import LedgerWriter
from harness.supervisor import Supervisor

_LONGEST_PAUSE_SECONDS = 0.4


class RunSupervisor(Supervisor, Protocol):
    """The run's side of a Supervisor. Its `reserve` only waits for room: the ledger holds the reservation."""

    def is_within_budget(self) -> bool:
        """Whether all that is spent and reserved, by any runner, fits the budget."""


@dataclass
class MeteredSupervisor:
    """The Supervisor that an entrant gets. It runs where the attempt does."""

    run: RunSupervisor
    ledger: LedgerWriter

    def reserve(self, most_usd: float | None) -> None:
        self.ledger.settle(None)
        while True:
            self.run.reserve(most_usd)
            self.ledger.reserve(most_usd or 0)
            if not most_usd or self.run.is_within_budget():
                return
            self.ledger.settle(0)  # Another call took the same room.
            sleep(uniform(0, _LONGEST_PAUSE_SECONDS))

    def settle(self, cost_usd: float | None) -> None:
        self.ledger.settle(cost_usd)
        self.run.settle(cost_usd)

    def check(self) -> None:
        self.run.check()

    def back_off(self, seconds: float) -> None:
        self.run.back_off(seconds)

    def wait_for_provider(self) -> None:
        self.run.wait_for_provider()

    def report(self, activity: str) -> None:
        self.run.report(activity)
