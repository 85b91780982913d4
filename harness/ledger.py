"""spending.jsonl: an attempt's ledger of paid calls, and the only thing that a budget counts.

A call is on disk before it goes out, so a crash leaves it in doubt and not forgotten. The file lies in the attempt's
folder, so it moves with a discard or a merge, and every runner can read it.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, ValidationError

from harness.store import Hold
from harness.store.record import timestamp
from harness.store.transcript import append_line, drop_torn_line
from paragone_base import MachineError
from paragone_base.files import flush_folder

LEDGER_FILE = "spending.jsonl"
ROUNDING_USD = 1e-9


class WriteError(MachineError):
    """The runs folder cannot take what is paid for, so the whole run stops."""

    @classmethod
    def from_error(cls, folder: Path, error: OSError) -> Self:
        """Explain a write in `folder` that failed."""
        return cls(
            f"Cannot write in {folder}: {error.strerror or error}. No more paid calls were made. "
            "Check the free space, quota and permissions, then run the same command to resume."
        )


@contextmanager
def stopping_on_write_error(folder: Path) -> Iterator[None]:
    """Turn an OSError from a write in `folder` into a WriteError."""
    try:
        yield
    except OSError as error:
        raise WriteError.from_error(folder, error) from None


class _Line(BaseModel):
    """One line of a ledger.

    `reserved` opens a call, and `settled` closes it. `earlier` is spending that only the record had.
    """

    model_config = ConfigDict(allow_inf_nan=False)

    type: Literal["reserved", "settled", "earlier", "refunded"]
    time: str
    cost_usd: NonNegativeFloat | None = None
    most_usd: NonNegativeFloat = 0


@dataclass
class Ledger:
    """A ledger's totals. `doubtful_usd` is the most that the calls of unknown cost can have cost."""

    known_usd: float = 0
    doubtful_usd: float = 0
    reserved_usd: float = 0

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Add up an attempt's ledger. A damaged line is skipped: the record then makes up for it."""
        ledger = cls()
        with suppress(FileNotFoundError), (folder / LEDGER_FILE).open("rb") as file:
            for text in file:
                with suppress(ValidationError):
                    ledger.add(_Line.model_validate_json(text))
        return ledger

    @property
    def most_usd(self) -> float:
        """The most that the attempt can have spent, with any call that is still open."""
        return self.known_usd + self.doubtful_usd + self.reserved_usd

    def add(self, line: _Line) -> None:
        """Count one line. An open call that is not settled with a cost counts as all that it reserved."""
        if line.type == "refunded":
            self.known_usd -= line.cost_usd or 0
            return
        if line.type != "settled" or line.cost_usd is None:
            self.doubtful_usd += self.reserved_usd
        self.reserved_usd = line.most_usd if line.type == "reserved" else 0
        self.known_usd += line.cost_usd or 0
        if line.type == "earlier":
            self.doubtful_usd += line.most_usd - (line.cost_usd or 0)

    def catch_up(self, cost_usd: float, most_usd: float) -> _Line | None:
        """The line that brings the ledger up to what a record shows, if it is behind."""
        if (missing := most_usd - self.most_usd) <= ROUNDING_USD:
            return None
        known = min(missing, max(0, cost_usd - self.known_usd))
        return _Line(type="earlier", time=timestamp(), cost_usd=known, most_usd=missing)


class LedgerWriter:
    """Appends to the ledger of an attempt that this runner holds. An attempt has one call open at a time."""

    def __init__(self, hold: Hold) -> None:
        self._hold = hold
        self._is_whole = False
        self._ledger = Ledger.read(hold.folder)

    def take_over(self, cost_usd: float, most_usd: float) -> None:
        """Close a call that the last holder left open, and catch up with the amounts that the record shows."""
        self.settle(None)
        if line := self._ledger.catch_up(cost_usd, most_usd):
            self._append(line)

    def reserve(self, most_usd: float) -> None:
        """Record a call that is about to go out."""
        if most_usd:
            self._append(_Line(type="reserved", time=timestamp(), most_usd=most_usd))

    def settle(self, cost_usd: float | None) -> None:
        """Record what the call cost, or None if that is unknown."""
        if cost_usd or self._ledger.reserved_usd:
            self._append(_Line(type="settled", time=timestamp(), cost_usd=cost_usd))

    def refund(self, cost_usd: float) -> None:
        """Record that the provider did not charge for a settled call after all."""
        if refunded := min(cost_usd, self._ledger.known_usd):
            self._append(_Line(type="refunded", time=timestamp(), cost_usd=refunded))

    def _append(self, line: _Line) -> None:
        with stopping_on_write_error(self._hold.folder), self._hold.writing() as folder:
            was_whole, self._is_whole = self._is_whole, False
            if not was_whole:
                drop_torn_line(folder / LEDGER_FILE)
            append_line(folder / LEDGER_FILE, json.dumps(line.model_dump(exclude_unset=True)))
            if not was_whole:
                flush_folder(folder)
            self._is_whole = True
        self._ledger.add(line)
