"""The runs folder."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from harness.store.damage import REMEDY, Damage, DamagedAttempt
from harness.store.discards import NOTE_FILE, Discard, DiscardNote
from harness.store.hold import Hold
from harness.store.integrity import holds_work, verify
from harness.store.layout import DEMO_MARK, DISCARDED, VENDOR
from harness.store.lease import LEASE_SECONDS, Lease, is_held
from harness.store.names import model_folder
from harness.store.outputs import refuse_kept_path
from harness.store.record import RECORD_FILE, Attempt, timestamp
from harness.store.stored import StoredAttempt
from paragone_base import InputError
from paragone_base.errors import nearest
from paragone_base.files import flush_folder, json_bytes, subfolders, write_atomically
from paragone_base.progress import Progress, counted, no_progress
from paragone_base.trees import copy_tree, flush_tree, remove_tree
from task_specs import BENCHMARKS

_TASK_ID = re.compile(r"[a-z0-9][a-z0-9_-]{0,79}")


@dataclass(frozen=True)
class Scan:
    """The whole attempts in a runs folder, and the damaged ones. Both are in order of benchmark, model and task."""

    attempts: list[StoredAttempt]
    damaged: list[Damage]


class RunStore:
    """Reads and writes the attempts in one runs folder. Making one touches nothing on disk."""

    def __init__(self, root: Path | str = "runs", lease_seconds: float = LEASE_SECONDS) -> None:
        self.root = Path(root)
        self.lease_seconds = lease_seconds

    def folder(self, benchmark: str, model: str, task: str) -> Path:
        """Where an attempt lies, or would. Raises InputError for a name that cannot be one."""
        if benchmark not in BENCHMARKS:
            raise InputError(f"There is no benchmark {benchmark!r}. Use one of {', '.join(BENCHMARKS)}.")
        if not _TASK_ID.fullmatch(task):
            raise InputError(f"{task[:80]!r} is not a task id. See paragone tasks list {benchmark}.")
        return self.root.joinpath(benchmark, model_folder(model), task)

    def folders(self, benchmark: str | None = None, model: str | None = None) -> list[Path]:
        """Every folder in which an attempt may lie. Nothing in them is read."""
        benchmarks = [self.root / name for name in BENCHMARKS if benchmark in (None, name)]
        if model is None:
            models = [folder for parent in benchmarks for folder in subfolders(parent)]
        else:
            models = [parent / model_folder(model) for parent in benchmarks]
        return [folder for parent in models for folder in subfolders(parent)]

    def find(self, benchmark: str, model: str, task: str) -> StoredAttempt | None:
        """Read an attempt's record, without checking its other files."""
        folder = self.folder(benchmark, model, task)
        return self._read(folder) if (folder / RECORD_FILE).exists() else None

    def require(self, benchmark: str, model: str, task: str) -> StoredAttempt:
        """Like `find`, but a mistyped name is refused with the nearest right one."""
        if stored := self.find(benchmark, model, task):
            return stored
        raise self._no_such_attempt(benchmark, model, task)

    def scan(
        self,
        benchmark: str | None = None,
        model: str | None = None,
        *,
        thorough: bool = False,
        progress: Progress = no_progress,
    ) -> Scan:
        """Read every attempt, and check its files. `thorough` reads large files too, not only their sizes."""
        found = [
            self.inspect(folder, thorough=thorough) for folder in counted(self.folders(benchmark, model), progress)
        ]
        attempts = [item for item in found if isinstance(item, StoredAttempt)]
        damaged = [replace(item, model=model or item.model) for item in found if isinstance(item, Damage)]
        return Scan(
            sorted(attempts, key=lambda stored: (stored.record.benchmark, stored.record.model, stored.record.task)),
            sorted(damaged, key=lambda damage: (damage.benchmark, damage.model, damage.task)),
        )

    def inspect(
        self, folder: Path, *, thorough: bool = False, against_discards: bool = True
    ) -> StoredAttempt | Damage | None:
        """The attempt in one of `folders()`, or what is wrong with it. None if the folder holds no attempt.

        With `against_discards`, a copy of an attempt that was discarded is damage.
        """
        with suppress(InputError, OSError):
            return self._verified(folder, thorough, against_discards)
        try:  # Again, since a runner may have been between two writes.
            if not is_held(folder):
                return self._verified(folder, thorough, against_discards)
            return self._read(folder) if (folder / RECORD_FILE).exists() else None
        except InputError as error:
            problem = str(error)
        except OSError as error:
            if not os.path.lexists(folder):
                return None
            problem = f"Cannot read {error.filename or folder}: {error.strerror}. Check its permissions and the disk."
        return Damage(folder.parts[-3], self._model_name(folder.parent), folder.name, folder, problem)

    def attempts(self, benchmark: str | None = None, model: str | None = None) -> list[StoredAttempt]:
        """Every attempt, or DamagedAttempt if one is damaged. Use `scan` to go on with the rest."""
        scan = self.scan(benchmark, model)
        if scan.damaged:
            raise DamagedAttempt(scan.damaged[0].problem)
        return scan.attempts

    @contextmanager
    def hold(self, benchmark: str, model: str, task: str) -> Iterator[Hold]:
        """Take an attempt for writing. Raises AttemptHeld if another runner has it, and DamagedAttempt."""
        folder = self.folder(benchmark, model, task)
        self.find(benchmark, model, task)  # A newer format is refused before anything is touched.
        with closing(Lease(folder, self.lease_seconds)) as lease:
            for parent in folder.parents[:3]:
                flush_folder(parent)
            hold = Hold(folder, lease)
            self._verified(folder, thorough=True)
            yield hold

    def discard(self, benchmark: str, model: str, task: str, reason: str) -> Path:
        """Move an attempt, whole or damaged, under discarded/, so that the task can be run again."""
        if not reason.strip():
            raise InputError("Give a reason: it stays on record with the discarded attempt.")
        folder = self.folder(benchmark, model, task)
        if not folder.is_dir() and model in (parent.name for parent in subfolders(self.root / benchmark)):
            folder = self.root.joinpath(benchmark, model, task)  # The folder's name may be all that is known.
        if not self.inspect(folder):
            raise self._no_such_attempt(benchmark, model, task)
        with suppress(DamagedAttempt, OSError):
            Attempt.read(folder / RECORD_FILE)  # A newer format is refused before anything is touched.
        with closing(Lease(folder, self.lease_seconds)) as lease:
            now = timestamp()
            try:
                self._verified(folder, thorough=True)
            except (InputError, OSError) as error:
                note = DiscardNote(model=model, reason=reason, time=now, damage=str(error))
                write_atomically(lease.fence / NOTE_FILE, json_bytes(note.model_dump()))
            else:
                hold = Hold(folder, lease)
                hold.remove(NOTE_FILE)
                hold.update(discarded={"reason": reason, "time": now})
            place = self.discard_folder(folder)
            place.mkdir(parents=True, exist_ok=True)
            aside = folder.rename(place / f"{re.sub(r'[-:]', '', now[:19])}-{secrets.token_hex(2)}")
            remove_tree(aside / "lease")
            flush_folder(place)
        return aside

    def discard_folder(self, folder: Path) -> Path:
        """Where the attempts go that are discarded from `folder`."""
        return self.root.joinpath(DISCARDED, *folder.parts[-3:])

    def discards(self) -> list[Discard]:
        """Every attempt that was set aside, even one whose record cannot be read."""
        tasks = RunStore(self.root / DISCARDED).folders()
        return [Discard.read(folder) for task in tasks for folder in subfolders(task)]

    def discarded(self) -> list[StoredAttempt]:
        """The attempts that were set aside and whose records can be read."""
        return [stored for discard in self.discards() if (stored := discard.stored)]

    def _read(self, folder: Path) -> StoredAttempt:
        stored = StoredAttempt.read(folder)
        record = stored.record
        # A copy under another name would count as a second attempt.
        if folder.parts[-3:] != (record.benchmark, model_folder(record.model), record.task):
            home = self.folder(record.benchmark, record.model, record.task)
            raise DamagedAttempt(f"{folder} holds the attempt that belongs in {home}. Move it there, or away.")
        return stored

    def _verified(self, folder: Path, thorough: bool, against_discards: bool = True) -> StoredAttempt | None:
        try:
            stored = self._read(folder)
        except FileNotFoundError:
            if holds_work(folder):
                raise DamagedAttempt(f"{folder / RECORD_FILE} is missing. {REMEDY}") from None
            return None
        verify(folder, stored.record, thorough=thorough)
        for aside in subfolders(self.discard_folder(folder)) if against_discards else ():
            if not stored.record.discarded and Discard.read(aside).covers(stored):
                raise DamagedAttempt(
                    f"{folder} is a copy of the attempt that was discarded to {aside}, as copying one folder over "
                    "another leaves it. Remove it, and join runs folders with paragone merge."
                )
        return stored

    def _model_name(self, folder: Path) -> str:
        """The name of the model whose folder this is, from any of its records, since a folder's name can be a hash."""
        for attempt in subfolders(folder):
            with suppress(InputError, OSError):
                return self._read(attempt).record.model
        return folder.name

    def _no_such_attempt(self, benchmark: str, model: str, task: str) -> InputError:
        tasks = [folder.name for folder in self.folders(benchmark, model) if folder.name != task]
        hint = (
            nearest(task, tasks) if tasks else nearest(model, map(self._model_name, subfolders(self.root / benchmark)))
        )
        return InputError(f"{self.root} has no {benchmark} attempt by {model!r} at {task!r}.{hint}")

    def vendor(self, vendor_hash: str) -> Path:
        """The three.js and Rapier that a scene was built on."""
        folder = self.root / VENDOR / vendor_hash
        if not vendor_hash.isalnum() or not folder.is_dir():
            raise InputError(
                f"{folder} is missing. Bring it from the folder where the scenes were made: paragone merge."
            )
        return folder

    def keep_vendor(self, source: Path, vendor_hash: str) -> None:
        """Store a copy of a scene's libraries, unless there is one."""
        kept = self.root / VENDOR / vendor_hash
        if kept.is_dir():
            return
        kept.parent.mkdir(parents=True, exist_ok=True)
        staged = kept.with_name(f".{secrets.token_hex(8)}.partial")
        try:
            copy_tree(source, staged)
            flush_tree(staged)
            with suppress(OSError):  # Another runner may have been quicker.
                staged.rename(kept)
            flush_folder(kept)
            flush_folder(kept.parent)
        finally:
            remove_tree(staged)

    def refuse_as_output(self, path: Path) -> None:
        """Raise InputError if a report or an export at `path` could replace something that Paragone keeps."""
        refuse_kept_path(path, self.root)

    @property
    def is_demo(self) -> bool:
        """Whether the folder holds the demo, to which no real result may be added."""
        return (self.root / DEMO_MARK).exists()

    def mark_as_demo(self) -> None:
        """Record that everything in the folder is scripted or simulated."""
        self.root.mkdir(parents=True, exist_ok=True)
        (self.root / DEMO_MARK).write_text("Everything here is scripted or simulated. No real result can be added.\n")
