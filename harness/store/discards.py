"""Attempts that were set aside, each in discarded/BENCHMARK/MODEL/TASK/TIME/."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from harness.store.copies import includes
from harness.store.names import model_folder
from harness.store.record import FORMAT, RECORD_FILE, Attempt
from harness.store.stored import StoredAttempt
from paragone_base import InputError

NOTE_FILE = "discarded.json"


class DiscardNote(BaseModel):
    """discarded.json. A damaged attempt's files stay as they were found, so its reason is kept beside them."""

    format: int = FORMAT
    model: str
    reason: str
    time: str
    damage: str | None = None


@dataclass(frozen=True)
class Discard:
    """An attempt that was set aside. `record` is None if it cannot be read, and `damage` says what was wrong."""

    benchmark: str
    model: str
    task: str
    folder: Path
    reason: str
    time: str
    record: Attempt | None
    damage: str | None

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read a discard's folder. This never fails: a discard whose files are lost still counts."""
        benchmark, model, task = folder.parts[-4:-1]
        record, note = None, None
        with suppress(InputError, OSError):
            found = Attempt.read(folder / RECORD_FILE)
            if (found.benchmark, model_folder(found.model), found.task) == (benchmark, model, task):
                record, model = found, found.model
        with suppress(ValueError, RecursionError, OSError):
            note = DiscardNote.model_validate(json.loads((folder / NOTE_FILE).read_bytes()))
        if note:
            record = record and record.changed(discarded={"reason": note.reason, "time": note.time})
            return cls(benchmark, note.model, task, folder, note.reason, note.time, record, note.damage)
        if record and record.discarded:
            reason, time = record.discarded.get("reason", ""), record.discarded.get("time", "")
            return cls(benchmark, model, task, folder, reason, time, record, None)
        return cls(benchmark, model, task, folder, "Its reason cannot be read.", "", record, f"{folder} is damaged.")

    @property
    def stored(self) -> StoredAttempt | None:
        """The attempt as it lies in discarded/, if its record can be read."""
        return StoredAttempt(self.record, self.folder) if self.record else None

    def covers(self, other: StoredAttempt) -> bool:
        """Whether `other` is a copy of this attempt that got no further.

        A whole copy may replace one that was set aside as damaged.
        """
        stored = self.stored
        if stored is None or self.damage or not (stored.record.begun or stored.record.status.is_final):
            return False
        return includes(stored, other)
