"""The entries in the runs folder that passed the automatic check, each known by the hash of its files."""

import os
import stat
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from http import HTTPStatus
from itertools import islice
from pathlib import Path

from harness.store import Attempt, RunStore, StoredAttempt
from harness.store.damage import Damage
from harness.store.record import RECORD_FILE
from paragone_base import InputError
from paragone_base.errors import nearest
from paragone_base.files import hash_text
from paragone_base.progress import Progress, counted, no_progress
from paragone_base.trees import hash_tree
from voting.database import Database
from voting.errors import Refused

_UNREGISTERED = 0
_BATCH = 500


@dataclass(frozen=True, eq=False)
class Entry:
    """An attempt's output that passed the automatic check. `id` is its row in the panel's database."""

    id: int
    stored: StoredAttempt
    hash: str
    fingerprint: str

    @cached_property
    def output(self) -> Path:
        """The folder of the scene or track that voters are served."""
        return self.stored.output

    @property
    def record(self) -> Attempt:
        """The attempt's record, as it was when the catalog last read it."""
        return self.stored.record

    @property
    def benchmark(self) -> str:
        """The name of its benchmark, such as "3d"."""
        return self.record.benchmark

    @property
    def model(self) -> str:
        """The name of the model that made it."""
        return self.record.model

    @property
    def task(self) -> str:
        """The id of its task."""
        return self.record.task

    def __str__(self) -> str:
        return f"{self.benchmark} {self.model} {self.task}"


@dataclass(frozen=True)
class _Read:
    """A cached read of an attempt's folder, which is good while its record has the same `stamp`."""

    folder: Path
    stamp: tuple[int, int, int] | None
    entry: Entry | None


class Catalog:
    """The eligible entries in a runs folder, each registered in the panel's database.

    `entries` is replaced, never changed, so a reader needs no lock. `problems` says what was left out, and why.
    """

    def __init__(self, store: RunStore, database: Database) -> None:
        self.store = store
        self.problems: list[str] = []
        self._database = database
        self._entries: dict[int, Entry] | None = None
        self._read: dict[Path, _Read] = {}
        self._refreshing = threading.Lock()
        self._newest_known: int | None = None

    @property
    def entries(self) -> dict[int, Entry]:
        """The entries by id. The first use reads the runs folder, which is slow."""
        self.load()
        assert self._entries is not None
        return self._entries

    def load(self) -> None:
        """Read the runs folder, if that was not done yet. It is slow, so it belongs outside a transaction."""
        if self._entries is None:
            self.refresh()

    @property
    def is_behind(self) -> bool:
        """Whether another process has found new entries, or one was left out, since the last refresh."""
        return self._newest_known != self._newest()

    def refresh(self, progress: Progress = no_progress) -> None:
        """Pick up attempts that were added, changed or removed."""
        with self._refreshing:
            self._newest_known = self._newest()
            read: dict[Path, _Read] = {}
            problems = []
            folders = counted(self.store.folders(), progress)
            while batch := [self._look(folder) for folder in islice(folders, _BATCH)]:
                problems += [one for one in batch if isinstance(one, str)]
                read |= {one.folder: one for one in self._registered([one for one in batch if isinstance(one, _Read)])}
            found = {one.entry.id: one.entry for one in read.values() if one.entry}
            self._read, self.problems = read, problems
            if found != self._entries:
                self._entries = found

    def get(self, entry_id: int) -> Entry:
        """An entry by its id. Raises Refused if it is no longer there."""
        if entry := self.entries.get(entry_id):
            return entry
        raise Refused("gone", "That entry has changed or left the runs folder. Reload the page.", HTTPStatus.NOT_FOUND)

    def find(self, benchmark: str, model: str, task: str) -> Entry:
        """An entry by its names. A mistyped one is refused with the nearest right one."""
        entries = {(e.model, e.task): e for e in self.entries.values() if e.benchmark == benchmark}
        if entry := entries.get((model, task)):
            return entry
        tasks = [own_task for owner, own_task in entries if owner == model]
        hint = nearest(task, tasks) if tasks else nearest(model, (owner for owner, _ in entries))
        raise InputError(f"There is no eligible {benchmark} entry by {model!r} for {task!r}.{hint}")

    def is_intact(self, entry: Entry) -> bool:
        """Whether its files are as they were. If not, it is left out until a refresh has hashed it again."""
        if _fingerprint(entry.output) == entry.fingerprint:
            return True
        self._entries = {key: other for key, other in self.entries.items() if key != entry.id}
        self._newest_known = None
        return False

    def _newest(self) -> int:
        return self._database.value("SELECT max(id) FROM entries") or 0

    def _look(self, folder: Path) -> _Read | str:
        """Read an attempt's folder unless it is as it was, or say why it is left out."""
        stamp = None
        with suppress(OSError):
            status = os.stat(f"{folder}/{RECORD_FILE}")
            stamp = (status.st_ino, status.st_size, status.st_ctime_ns)
        before = self._read.get(folder)
        if (
            stamp
            and before
            and before.stamp == stamp
            and (not before.entry or before.entry.id in (self._entries or {}))
        ):
            return before
        if isinstance(found := self.store.inspect(folder), Damage):
            return found.problem
        try:
            return _Read(folder, stamp, self._load(found) if found else None)
        except InputError as error:
            return str(error)
        except OSError as error:
            return f"Cannot read {error.filename or folder}: {error.strerror}."

    def _registered(self, batch: list[_Read]) -> list[_Read]:
        """Give the new entries their ids, in one transaction: a flush to disk for each would be most of the time."""
        new = {one.folder: one.entry for one in batch if one.entry and one.entry.id == _UNREGISTERED}
        if not new:
            return batch
        with self._database.transaction():
            return [replace(one, entry=self._register(new[one.folder])) if one.folder in new else one for one in batch]

    def _load(self, stored: StoredAttempt) -> Entry | None:
        record = stored.record
        if not (record.eligible and record.status.is_final):
            return None
        if record.vendor:
            self.store.vendor(record.vendor)
        name = (record.benchmark, record.model, record.task)
        fingerprint = _fingerprint(stored.output)
        query = "SELECT id, hash FROM entries WHERE benchmark = ? AND model = ? AND task = ? AND fingerprint = ?"
        known = self._database.row(query, *name, fingerprint)
        entry_hash = known["hash"] if known else hash_tree(stored.output)
        if record.entry_hash not in (None, entry_hash):
            raise InputError(f"{stored.output} has changed since it was checked. Copy it again from the original.")
        return Entry(known["id"] if known else _UNREGISTERED, stored, entry_hash, fingerprint)

    def _register(self, entry: Entry) -> Entry:
        record = entry.record
        entry_id = self._database.value(
            """INSERT INTO entries (benchmark, model, task, hash, category, suite, scripted, fingerprint)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?)
               ON CONFLICT (benchmark, model, task, hash) DO UPDATE SET fingerprint = excluded.fingerprint
               RETURNING id""",
            *(record.benchmark, record.model, record.task, entry.hash),
            *(record.brief.category, record.suite.hash, record.origin == "scripted" or self.store.is_demo),
            entry.fingerprint,
        )
        return replace(entry, id=entry_id)


def _fingerprint(folder: Path) -> str:
    """Hash the files' names, sizes and times. It runs at every step of a session, where `walk` would be too slow."""
    stamps, folders = [], [str(folder)]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as items:
            for item in items:
                status = item.stat(follow_symlinks=False)
                if stat.S_ISDIR(status.st_mode):
                    folders.append(item.path)
                stamps.append((item.name, status.st_ino, status.st_size, status.st_ctime_ns))
    return hash_text(ascii(sorted(stamps)))
