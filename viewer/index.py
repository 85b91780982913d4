"""The attempts of a runs folder, kept in memory so that a page costs the same however many there are."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from harness.store import Attempt, Mismatch, RunStore, Status, StoredAttempt, pooling_mismatches
from harness.store.damage import Damage
from harness.store.record import RECORD_FILE
from harness.store.stored import OUTPUT, TRACK
from harness.store.transcript import TRANSCRIPT_FILE
from paragone_base import ParagoneError
from paragone_base.progress import Progress, counted, no_progress
from task_specs import BENCHMARKS
from viewer.model_stats import ModelStats, failure_codes
from voting.eligibility import Rejections

# A folder with up to this many attempts is scanned for every page. A larger one is scanned in the background.
MOST_TO_SCAN_FOR_A_PAGE = 300
# The background scan rests this many times as long as it worked, and at least a second.
_REST = 10
_WATCHED = ("", RECORD_FILE, TRANSCRIPT_FILE, OUTPUT, f"{OUTPUT}/{TRACK}")

DAMAGED = "damaged"
FILTERS: dict[str, tuple[str, Callable[[Attempt], bool]]] = {
    "all": ("All attempts", lambda record: True),
    "failures": ("Every failure", lambda r: r.eligible is False or r.status in (Status.FAILED, Status.REFUSED)),
    "limits": ("Stopped at a limit", lambda record: record.status.is_limit),
    "unfinished": ("Not finished", lambda record: not record.is_settled),
    "flagged": ("Flagged", lambda record: bool(record.flags)),
}


@dataclass(frozen=True, eq=False)
class Cell:
    """An attempt in the grid. `tags` names the filters that it passes."""

    model: str
    task: str
    category: str
    tags: frozenset[str]
    found: StoredAttempt | Damage

    @classmethod
    def of(cls, found: StoredAttempt | Damage) -> "Cell":
        """Make an attempt's cell, tagged with the filters that it passes and its failure codes, or as damaged."""
        if isinstance(found, Damage):
            return cls(found.model, found.task, "", frozenset({"all", DAMAGED}), found)
        record = found.record
        tags = {name for name, (_, passes) in FILTERS.items() if passes(record)}.union(failure_codes(record))
        return cls(record.model, record.task, record.brief.category, frozenset(tags), found)

    @property
    def folder(self) -> Path:
        """The attempt's folder, which a damaged attempt has too."""
        return self.found.folder

    @property
    def stored(self) -> StoredAttempt | None:
        """The stored attempt, or None if it is damaged."""
        return self.found if isinstance(self.found, StoredAttempt) else None


Cells = tuple[Cell, ...]


@dataclass(frozen=True)
class Listing:
    """One benchmark's attempts, with all that is worked out from the whole of them. Everything is in name order."""

    cells: Cells = ()
    by_task: dict[str, Cells] = field(default_factory=dict)
    models: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    codes: list[str] = field(default_factory=list)
    damaged: list[Cell] = field(default_factory=list)
    mismatches: list[Mismatch] = field(default_factory=list)
    stats: list[ModelStats] = field(default_factory=list)


@dataclass(frozen=True)
class _Known:
    stamp: list[tuple[int, int, int] | None]
    found: StoredAttempt | Damage | None
    rejection: str | None
    cell: Cell | None


class Index:
    """An in-memory cache of a runs folder's attempts, which rereads only those that have changed.

    `problem` says why review's decisions or the folder could not be read, if so.
    """

    def __init__(self, store: RunStore) -> None:
        self.store = store
        self.problem = ""
        self._known: dict[Path, _Known] = {}
        self._listings: dict[str, Listing] = {}
        self._scanning = threading.Lock()
        # A run changes few tasks and models between two scans.
        self._mismatches = lru_cache(2**13)(lambda cells: pooling_mismatches(_records(cells)))
        self._stats = lru_cache(2**9)(lambda cells: ModelStats.of(cells[0].model, _records(cells)))

    def listings(self) -> dict[str, Listing]:
        """The listing of each benchmark that has attempts. A small folder is scanned again first."""
        return self.scan() if len(self._known) <= MOST_TO_SCAN_FOR_A_PAGE else self._listings

    def scan(self, progress: Progress = no_progress) -> dict[str, Listing]:
        """Reread the attempts that have changed, and return each benchmark's listing."""
        with self._scanning:
            rejections = self.rejections()
            folders = {folder: name for name in BENCHMARKS for folder in self.store.folders(name)}
            self._known = {folder: self._look(folder, rejections) for folder in counted(folders, progress)}
            found = defaultdict(list)
            for folder, known in self._known.items():
                if known.cell:
                    found[folders[folder]].append(known.cell)
            self._listings = {name: self._listing(name, tuple(cells)) for name, cells in found.items()}
            return self._listings

    def rejections(self) -> Rejections | None:
        """Review's rejections as they are now, or None if the panel's database cannot be read."""
        try:
            rejections = Rejections(self.store.root)
        except (ParagoneError, OSError) as error:
            self.problem = f"Entries that review rejected are shown as eligible, because {error}"
            return None
        self.problem = ""
        return rejections

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Keep scanning in the background."""
        stop = threading.Event()

        def watch() -> None:
            worked = 0.0
            while not stop.wait(max(1, _REST * worked)):
                started = time.thread_time()
                try:
                    if len(self._known) > MOST_TO_SCAN_FOR_A_PAGE:
                        self.scan()
                except (ParagoneError, OSError) as error:
                    self.problem = f"This page may be out of date, because the runs folder cannot be read: {error}"
                worked = time.thread_time() - started

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            stop.set()

    def _look(self, folder: Path, rejections: Rejections | None) -> _Known:
        stamp, before = [_stamp(f"{folder}/{name}") for name in _WATCHED], self._known.get(folder)
        found = before.found if before and before.stamp == stamp else None
        # A runner can die, and damage can be mended, with no change to the watched files.
        if not isinstance(found, StoredAttempt) or found.record.status is Status.RUNNING:
            found = self.store.inspect(folder)
        rejection = rejections.reason(found) if rejections and isinstance(found, StoredAttempt) else None
        if before and before.rejection == rejection and (before.found is found or before.found == found):
            return before if before.stamp == stamp else _Known(stamp, before.found, rejection, before.cell)
        shown = rejections.applied(found) if rejections and isinstance(found, StoredAttempt) else found
        return _Known(stamp, found, rejection, Cell.of(shown) if shown else None)

    def _listing(self, benchmark: str, cells: Cells) -> Listing:
        if (before := self._listings.get(benchmark)) and before.cells == cells:
            return before
        by_model = _grouped(cells, lambda cell: cell.model)
        by_task = _grouped((cell for own in by_model.values() for cell in own), lambda cell: cell.task)
        return Listing(
            cells=cells,
            by_task=by_task,
            models=list(by_model),
            categories=sorted({cell.category for cell in cells} - {""}),
            codes=sorted({tag for cell in cells for tag in cell.tags} - {*FILTERS, DAMAGED}),
            damaged=[cell for cell in cells if DAMAGED in cell.tags],
            mismatches=[mismatch for rivals in by_task.values() for mismatch in self._mismatches(rivals)],
            stats=[self._stats(own) for own in by_model.values()],
        )


def _stamp(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def _records(cells: Cells) -> list[Attempt]:
    return [cell.stored.record for cell in cells if cell.stored]


def _grouped(cells: Iterable[Cell], key: Callable[[Cell], str]) -> dict[str, Cells]:
    groups = defaultdict(list)
    for cell in cells:
        groups[key(cell)].append(cell)
    return {name: tuple(groups[name]) for name in sorted(groups)}
