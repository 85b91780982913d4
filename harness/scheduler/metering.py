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
        """Wait for room in the budget and reserve it in the ledger, trying again if another call took it first.

        A call that is still open is first settled as one of unknown cost.
        """
        self.ledger.settle(None)
        while True:
            self.run.reserve(most_usd)
            self.ledger.reserve(most_usd or 0)
            if not most_usd or self.run.is_within_budget():
                return
            self.ledger.settle(0)  # Another call took the same room.
            sleep(uniform(0, _LONGEST_PAUSE_SECONDS))

    def settle(self, cost_usd: float | None) -> None:
        """Write the call's cost in the ledger, then tell the run that it has ended. None is an unknown cost."""
        self.ledger.settle(cost_usd)
        self.run.settle(cost_usd)

    def check(self) -> None:
        """Ask the run whether to go on. Raises Paused if not."""
        self.run.check()

    def back_off(self, seconds: float) -> None:
        """Have the run close the provider to all its attempts for `seconds`."""
        self.run.back_off(seconds)

    def wait_for_provider(self) -> None:
        """Wait until the run reopens the provider, or raise Paused."""
        self.run.wait_for_provider()

    def report(self, activity: str) -> None:
        """Pass the attempt's activity to the run's progress display."""
        self.run.report(activity)
