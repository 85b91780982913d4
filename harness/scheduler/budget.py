"""Caps what a run's attempts cost. It counts their ledgers, so it holds across resumes, discards and runners.

There is no lock. A call writes its reservation to its ledger and only then confirms that the total fits, so of two
calls that race for the last dollar at least one sees the other, withdraws and tries again.
"""

import os
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from time import sleep

from harness.errors import Paused
from harness.ledger import LEDGER_FILE, ROUNDING_USD, Ledger
from harness.scheduler.context import RunContext
from harness.store import Attempt
from harness.store.lease import is_held
from harness.store.record import RECORD_FILE
from paragone_base import InputError
from paragone_base.text import dollars

_POLL_SECONDS = 0.2


class OverBudget(Paused):
    """The model's next call could pass the budget."""


@dataclass(frozen=True)
class Spending:
    """What has been spent, in US dollars.

    `most_usd` counts a call of unknown cost as the most that it can have cost. Calls in flight are kept apart.
    """

    known_usd: float
    most_usd: float
    in_flight_usd: float
    has_unknown_cost: bool


@dataclass(frozen=True)
class _Account:
    """One attempt's spending. `version` changes when its ledger does."""

    version: tuple[int, int]
    ledger: Ledger
    has_unknown_cost: bool
    is_final: bool


class SpendingCap(ABC):
    """Holds paid calls back so that what a subclass counts stays under `cap_usd`."""

    cap_usd: float | None

    @abstractmethod
    def spending(self) -> Spending:
        """Read what has been spent so far, by any runner."""

    def wait_for_room(self, most_usd: float, check: Callable[[], None]) -> None:
        """Return when a call fits beside those in flight. Raises OverBudget if it never will; `check` may raise too."""
        while self.cap_usd is not None and most_usd:
            spending = self.spending()
            room = self.cap_usd - spending.most_usd + ROUNDING_USD
            if most_usd > room:
                raise OverBudget(
                    f"The budget of {dollars(self.cap_usd)} is reached: {dollars(spending.most_usd)} is spent, and "
                    f"the next call could cost {dollars(most_usd)}. Raise --budget to resume."
                )
            if most_usd + spending.in_flight_usd <= room:
                return
            check()
            sleep(_POLL_SECONDS)

    def holds(self) -> bool:
        """Whether all that is spent and reserved fits under the cap."""
        if self.cap_usd is None:
            return True
        spending = self.spending()
        return spending.most_usd + spending.in_flight_usd <= self.cap_usd + ROUNDING_USD


class Budget(SpendingCap):
    """The spending of the `planned` attempts, and of those that were discarded in their places."""

    def __init__(self, context: RunContext, planned: Iterable[Attempt], cap_usd: float | None) -> None:
        self.cap_usd = cap_usd
        self._context = context
        self._tasks: dict[str, set[str]] = defaultdict(set)
        for attempt in planned:
            self._tasks[attempt.model].add(attempt.task)
        self._accounts: dict[str, _Account] = {}
        self._lock = Lock()

    def spending(self) -> Spending:
        """Read what has been spent so far, by any runner."""
        known = most = in_flight = 0.0
        has_unknown_cost = False
        with self._lock:
            for _, folder, account in self._read_accounts():
                ledger = account.ledger
                flying = ledger.reserved_usd if ledger.reserved_usd and is_held(Path(folder)) else 0
                known, most, in_flight = known + ledger.known_usd, most + ledger.most_usd - flying, in_flight + flying
                has_unknown_cost |= account.has_unknown_cost or ledger.reserved_usd > flying
        return Spending(known, most, in_flight, has_unknown_cost)

    def models_of_unknown_cost(self) -> set[str]:
        """The models whose earlier calls can be counted only with a price."""
        with self._lock:
            return {model for model, _, account in self._read_accounts() if account.has_unknown_cost}

    def _read_accounts(self) -> Iterator[tuple[str, str, _Account]]:
        """Yield the model, folder and spending of each attempt, discards included.

        Discards are read last, so an attempt that is being moved may count twice, and is never missed.
        """
        store, benchmark = self._context.store, self._context.benchmark.name
        for model, tasks in self._tasks.items():
            any_folder = store.folder(benchmark, model, next(iter(tasks)))
            live, discarded = str(any_folder.parent), str(store.discard_folder(any_folder).parent)
            may_be_new = _names(discarded)
            for task in _names(live) & tasks:
                folder = os.path.join(live, task)
                known = self._accounts.get(folder)
                is_unchanged = known and known.is_final and task not in may_be_new
                if account := known if is_unchanged else self._account(model, folder):
                    yield model, folder, account
            for task in _names(discarded) & tasks:
                for name in _names(os.path.join(discarded, task)):
                    folder = os.path.join(discarded, task, name)
                    if account := self._accounts.get(folder) or self._account(model, folder):
                        yield model, folder, account

    def _account(self, model: str, folder: str) -> _Account | None:
        try:
            version = _version(folder)
        except (FileNotFoundError, NotADirectoryError):
            return None
        if (known := self._accounts.get(folder)) and known.version == version:
            return known
        record = None
        with suppress(InputError, OSError):  # A damaged attempt was paid for too.
            record = Attempt.read(Path(folder, RECORD_FILE))
        most_usd = self._context.entrant(model).most_spent_usd(Path(folder), record)
        ledger = Ledger.read(Path(folder))
        reserved = ledger.reserved_usd
        if line := ledger.catch_up((record and record.cost_usd) or 0, most_usd):
            ledger.reserved_usd = 0
            ledger.add(line)
            ledger.reserved_usd = reserved
        is_unknown = bool(record and record.begun and record.cost_usd is None and record.origin != "imported")
        is_final = bool(record and record.status.is_final and not reserved)
        self._accounts[folder] = _Account(version, ledger, is_unknown or ledger.doubtful_usd > ROUNDING_USD, is_final)
        return self._accounts[folder]


def _names(folder: str) -> set[str]:
    try:
        return set(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return set()


def _version(folder: str) -> tuple[int, int]:
    """The folder's modification time and the ledger's size, to tell whether an attempt has changed.

    The ledger is opened, since a network file system may answer `stat` from its cache.
    """
    size = 0
    with suppress(FileNotFoundError), open(os.path.join(folder, LEDGER_FILE), "rb") as file:
        size = file.seek(0, os.SEEK_END)
    return os.stat(folder).st_mtime_ns, size
