"""Merges runs folders: attempts, discards, the libraries that scenes need, submitted prompts and judges' verdicts.

Each folder is copied to .merging/ in the target, verified there, and renamed into place. No source is written to,
and no panel database is opened.
"""

import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from harness.errors import AttemptHeld
from harness.ledger import LEDGER_FILE, Ledger
from harness.store.copies import includes, log_starts_with
from harness.store.damage import Damage, DamagedAttempt
from harness.store.discards import NOTE_FILE, Discard, DiscardNote
from harness.store.hold import Hold
from harness.store.integrity import verify
from harness.store.layout import DISCARDED, JUDGED, LOGS, MERGING, PANEL, VENDOR
from harness.store.lease import Lease, is_held
from harness.store.outputs import is_runs_folder
from harness.store.record import RECORD_FILE, Attempt
from harness.store.run_store import RunStore
from harness.store.stored import CHECK, PLAYTHROUGH, StoredAttempt
from paragone_base import InputError
from paragone_base.files import flush_folder, hash_text, json_bytes, subfolders, write_atomically
from paragone_base.progress import Progress, counted, no_progress
from paragone_base.trees import copy_tree, flush_tree, hash_tree, remove_tree
from task_specs import BENCHMARKS, Submissions

Kind = Literal["attempt", "discard", "library", "prompt", "verdict"]
Outcome = Literal["added", "updated", "unchanged", "set_aside", "clash", "damaged", "running"]

_PROBLEMS = ("clash", "damaged", "running")
_READY = "ready"
_REPLACED = "It had not begun, and was replaced in a merge. It is kept for what it spent."


@dataclass(frozen=True)
class MergeItem:
    """What became of one thing in the sources. `path` is its place in the target, and `detail` says why."""

    kind: Kind
    outcome: Outcome
    path: Path
    detail: str = ""
    benchmark: str | None = None
    model: str | None = None
    task: str | None = None


@dataclass(frozen=True)
class MergeResult:
    """What a merge did, or in a dry run would do. `panels` are the sources' databases, which are never merged."""

    items: tuple[MergeItem, ...]
    panels: tuple[Path, ...]
    dry_run: bool

    @property
    def problems(self) -> tuple[MergeItem, ...]:
        """What was left behind: clashes, damage, and attempts that are running."""
        return tuple(item for item in self.items if item.outcome in _PROBLEMS)


def merge(
    sources: Sequence[Path | str], runs: Path | str = "runs", *, dry_run: bool = False, progress: Progress = no_progress
) -> MergeResult:
    """Bring the work in other runs folders into `runs`. A clash or damage holds up only its own attempt.

    Raises InputError, before anything is written, if a source is not a runs folder or only one side is the demo.
    """
    target = RunStore(runs)
    stores = _open_sources(sources, target)
    merger = _Merger(stores, target, dry_run)
    places = sorted(
        {
            folder.parts[-3:]
            for store in stores
            for root in (store.root, store.root / DISCARDED)
            for folder in RunStore(root).folders()
        }
    )
    with merger.staging():
        if stores[0].is_demo and not target.is_demo and not dry_run:
            target.mark_as_demo()
        merger.merge_prompts()  # First, so that no attempt arrives without its task.
        for place in counted(places, progress):
            merger.merge_place(Path(*place))
        merger.merge_verdicts()
    panels = (store.root / PANEL / "panel.db" for store in stores)
    return MergeResult(tuple(merger.items), tuple(path for path in panels if path.exists()), dry_run)


def _open_sources(sources: Sequence[Path | str], target: RunStore) -> list[RunStore]:
    if not sources:
        raise InputError("Name the runs folders to merge.")
    stores = list({Path(source).resolve(): RunStore(source) for source in sources}.values())
    is_new = not target.is_demo and not is_runs_folder(target.root)
    for store in stores:
        root = store.root
        if not root.is_dir():
            raise InputError(f"There is no runs folder at {root}. Name a folder, and unpack an archive first.")
        if target.root.exists() and root.samefile(target.root):
            raise InputError(f"{root} is both a source and the target. Name the target with --runs.")
        is_unused = {item.name for item in root.glob("[!.]*")} <= {LOGS, VENDOR, "README.md"}
        if not (is_unused or is_runs_folder(root) or store.folders()):
            near = [folder for folder in (*subfolders(root), *root.absolute().parents[:3]) if is_runs_folder(folder)]
            hint = f"Did you mean {near[0]}?" if near else "Name the folder that was given to --runs."
            raise InputError(f"{root} is not a runs folder. {hint}")
        if store.is_demo != (other := stores[0] if is_new else target).is_demo:
            demo = root if store.is_demo else other.root
            raise InputError(f"{demo} holds the demo, which is never merged with real results. Leave it out.")
    return stores


class _Merger:
    """Carries out one merge, and collects its report in `items`.

    A dry run takes every decision and makes every check that a real one does. Only the writes are skipped.
    """

    def __init__(self, sources: Sequence[RunStore], target: RunStore, dry_run: bool) -> None:
        self._sources, self._target, self._dry_run = sources, target, dry_run
        self._staging = target.root / MERGING
        self._has_library: dict[str, bool] = {}
        self.items: list[MergeItem] = []

    @contextmanager
    def staging(self) -> Iterator[None]:
        """Keep other merges out of the target, and finish what a killed one left."""
        if self._dry_run:
            yield
            return
        with closing(Lease(self._staging)):
            self._clear_staging()
            try:
                yield
            finally:
                self._clear_staging()
        with suppress(OSError):  # The next merge may have begun.
            self._staging.rmdir()

    def _clear_staging(self) -> None:
        for ready in RunStore(self._staging / _READY).folders():
            if not (home := self._target.root.joinpath(*ready.parts[-3:])).exists():
                _move(ready, home)
        for litter in self._staging.iterdir():
            if litter.name != "lease":
                remove_tree(litter)

    def merge_prompts(self) -> None:
        """Copy in the sources' submitted prompts, and the decisions on them."""
        sources = [Submissions(store.root) for store in self._sources]
        for benchmark in (row.name for row in BENCHMARKS.values() if row.takes_submissions):
            for one in Submissions(self._target.root).merge(benchmark, sources, dry_run=self._dry_run):
                self.items.append(MergeItem("prompt", one.outcome, one.path, one.detail, benchmark, task=one.id))

    def merge_verdicts(self) -> None:
        """Copy in model judges' verdicts, so that none is paid for again. One that the target has is kept."""
        brought: set[Path] = set()
        for store in self._sources:
            for verdict in sorted(store.root.glob(f"{JUDGED}/*/*/calls/*/verdict.json")):
                home = self._target.root / verdict.relative_to(store.root)
                is_new = home not in brought and not home.exists() and not is_held(home.parent)
                if is_new and not self._dry_run:
                    home.parents[1].mkdir(parents=True, exist_ok=True)
                    for file in verdict.parents[2].glob("[!.]*.*"):  # The judge's card and prompt.
                        if not (copy := home.parents[2] / file.name).exists():
                            write_atomically(copy, file.read_bytes())
                    if home.parent.exists():  # A call that was begun here keeps its own ledger.
                        write_atomically(home, verdict.read_bytes())
                    else:
                        _move(self._stage(verdict.parent), home.parent)
                brought.add(home)
                outcome: Outcome = "added" if is_new else "unchanged"
                self.items.append(MergeItem("verdict", outcome, home.parent, benchmark=home.parts[-5]))

    def merge_place(self, place: Path) -> None:
        """Merge all that the sources hold for one model and task. `place` is BENCHMARK/MODEL/TASK."""
        home = self._target.root / place
        found = [store.inspect(store.root / place, against_discards=False) for store in (self._target, *self._sources)]
        for damage in (item for item in found if isinstance(item, Damage)):
            self._report("attempt", "damaged", home, damage.model, damage.problem)
        mine = found[0] if isinstance(found[0], StoredAttempt) else None
        theirs = [stored for stored in found[1:] if isinstance(stored, StoredAttempt)]
        model = next((stored.record.model for stored in (mine, *theirs) if stored), place.parent.name)
        kept, incoming = self._find_discards(place)
        # A discard holds for every copy of its attempt, so a merge never brings one back.
        theirs = [stored for stored in theirs if not any(one.covers(stored) for one in kept + incoming)]
        try:
            if mine and (discard := next((one for one in kept + incoming if one.covers(mine)), None)):
                self._set_aside(mine, discard)
                mine = None
            for discard in incoming:
                aside = self._target.discard_folder(home) / discard.folder.name
                if not self._dry_run:
                    _move(self._stage(discard.folder), aside)
                self._report("discard", "added", aside, discard.model, discard.reason)
            if theirs and not isinstance(found[0], Damage):
                self._merge_attempt(home, mine, theirs)
        except AttemptHeld as error:
            self._report("attempt", "running", home, model, f"{error} Merge again when it has stopped.")
        except DamagedAttempt as error:
            self._report("attempt", "damaged", home, model, str(error))

    def _find_discards(self, place: Path) -> tuple[list[Discard], list[Discard]]:
        """The target's discards, and the sources' that it lacks."""
        home = self._target.root / DISCARDED / place
        kept = [Discard.read(folder) for folder in subfolders(home)]
        incoming: list[Discard] = []
        for store in self._sources:
            for discard in map(Discard.read, subfolders(store.root / DISCARDED / place)):
                name, stored = discard.folder.name, discard.stored
                # An attempt that was discarded in both folders was still paid for once.
                if any(one.folder.name == name or (stored and one.covers(stored)) for one in kept + incoming):
                    self._report("discard", "unchanged", home / name, discard.model)
                else:
                    incoming.append(discard)
        return kept, incoming

    def _set_aside(self, mine: StoredAttempt, discard: Discard) -> None:
        """Remove the target's copy of a discarded attempt, once the discard is known to be whole."""
        verify(discard.folder, discard.record or mine.record, thorough=True)
        with self._holding(mine.folder, mine):
            self._remove(mine.folder)
        self._report("attempt", "set_aside", mine.folder, mine.record.model, f"It was discarded: {discard.reason}")

    def _merge_attempt(self, home: Path, mine: StoredAttempt | None, theirs: list[StoredAttempt]) -> None:
        copies = [mine, *theirs] if mine else theirs
        model = copies[0].record.model
        begun = [stored for stored in copies if stored.record.begun or stored.record.status.is_final]
        latest = [one for one in begun if all(other is one or includes(one, other) for other in begun)]
        if begun and not latest:
            self._report("attempt", "clash", home, model, _describe_clash(begun))
            return
        best = max(latest, key=lambda one: _stage_of(one.record, begun[0].record)) if latest else copies[0]

        losers = [stored for stored in copies if stored not in begun and stored is not best]
        for stored in theirs:
            if stored is best or stored in losers:
                _refuse_running(stored.folder)
        if best is not mine:
            verify(best.folder, best.record, thorough=True)
        if best.record.vendor and not self._merge_library(best.record.vendor) and best.record.eligible:
            raise DamagedAttempt(
                f"{best.folder} needs {VENDOR}/{best.record.vendor}, which is missing or damaged in every folder. "
                "Bring it from where the scene was made."
            )
        for stored in losers:
            self._keep_spending(stored, best)

        played = next((stored for stored in latest if (stored.folder / PLAYTHROUGH).is_dir()), None)
        if mine and best is not mine and mine.record.is_settled:
            self._update_verdict(mine, best)
        elif best is not mine:
            self._replace(home, mine, best)
        kept = mine if mine and mine.record.is_settled else best
        gains_playthrough = played is not None and not (kept.folder / PLAYTHROUGH).is_dir()
        if played and gains_playthrough and not self._dry_run:
            _move(self._stage(played.folder / PLAYTHROUGH), home / PLAYTHROUGH)
        outcome: Outcome = "added" if not mine else "updated" if best is not mine or gains_playthrough else "unchanged"
        self._report("attempt", outcome, home, model, "" if best is mine else f"From {best.folder}.")

    def _replace(self, home: Path, mine: StoredAttempt | None, best: StoredAttempt) -> None:
        if self._dry_run:
            _refuse_running(home)
            return
        staged = self._stage(best.folder)
        record = StoredAttempt.read(staged).record
        if record != best.record or is_held(best.folder):
            raise AttemptHeld(f"A runner changed {best.folder} while it was copied.")
        verify(staged, record, thorough=False)
        if not home.exists():
            _move(staged, home)
            return
        with self._holding(home, mine):
            # If a kill comes between the next renames, the next merge finds the copy here and puts it in place.
            _move(staged, ready := self._staging.joinpath(_READY, *home.parts[-3:]))
            old = home.rename(self._scratch())
            _move(ready, home)
        remove_tree(old)

    def _update_verdict(self, mine: StoredAttempt, best: StoredAttempt) -> None:
        """Copy in a newer check and record. The entry is the same, and stays in place, as a panel may serve it."""
        with self._holding(mine.folder, mine) as hold:
            if hold:
                if (best.folder / CHECK).is_dir():
                    with hold.replacing(CHECK) as check:
                        copy_tree(best.folder / CHECK, check)
                hold.write(RECORD_FILE, (best.folder / RECORD_FILE).read_bytes())

    def _keep_spending(self, loser: StoredAttempt, winner: StoredAttempt) -> None:
        """Keep a replaced attempt as a discard if it has spending that is recorded nowhere else.

        An attempt that has not begun can have paid for a reply that broke off, and budgets count discards.
        """
        ledger = loser.folder / LEDGER_FILE
        if not (Ledger.read(loser.folder).most_usd or loser.record.maybe_billed_usd):
            return
        place = self._target.discard_folder(loser.folder)
        if ledger.exists():
            if any(log_starts_with(folder / LEDGER_FILE, ledger) for folder in (winner.folder, *subfolders(place))):
                return
        elif winner.record.is_same_attempt(loser.record):
            return
        aside = place / f"merged-{hash_text(loser.record.model_dump_json())[:12]}"
        if aside.exists():
            return
        if not self._dry_run:
            staged = self._stage(loser.folder)
            note = DiscardNote(model=loser.record.model, reason=_REPLACED, time=loser.record.updated_at or "")
            write_atomically(staged / NOTE_FILE, json_bytes(note.model_dump()))
            _move(staged, aside)
        self._report("discard", "added", aside, loser.record.model, _REPLACED)

    def _merge_library(self, name: str) -> bool:
        """Copy in the scene libraries with the hash `name`, if need be. False if no folder has an intact copy."""
        if name not in self._has_library:
            home = self._target.root / VENDOR / name
            folders = [store.root / VENDOR / name for store in (self._target, *self._sources) if name.isalnum()]
            whole = next((folder for folder in folders if hash_tree(folder.resolve()) == name), None)
            if whole and whole != home:
                outcome: Outcome = "updated" if home.exists() else "added"
                if not self._dry_run:
                    staged = self._stage(whole)
                    self._remove(home)
                    _move(staged, home)
                self.items.append(MergeItem("library", outcome, home))
            self._has_library[name] = whole is not None
        return self._has_library[name]

    @contextmanager
    def _holding(self, folder: Path, seen: StoredAttempt | None) -> Iterator[Hold | None]:
        """Lease an attempt in the target. Raises AttemptHeld if it has changed since `seen`. A dry run yields None."""
        if self._dry_run:
            _refuse_running(folder)
            yield None
            return
        with closing(Lease(folder, self._target.lease_seconds)) as lease:
            hold = Hold(folder, lease)
            if (hold.record.updated_at if hold.exists else None) != (seen.record.updated_at if seen else None):
                raise AttemptHeld(f"A runner changed {folder} during the merge.")
            yield hold

    def _scratch(self) -> Path:
        return self._staging / secrets.token_hex(8)

    def _stage(self, source: Path) -> Path:
        """Copy a folder into .merging/, without a runner's lease and litter."""
        staged = self._scratch()
        hidden = [name for name in os.listdir(source) if name.startswith(".") and not name.startswith(".next-")]
        copy_tree(source.resolve(), staged, skip=["lease", *hidden], keep_links=True)
        flush_tree(staged)
        flush_folder(staged)
        return staged

    def _remove(self, folder: Path) -> None:
        if folder.exists() and not self._dry_run:
            remove_tree(folder.rename(self._scratch()))

    def _report(self, kind: Kind, outcome: Outcome, path: Path, model: str, detail: str = "") -> None:
        benchmark, _, task = (path.parent if kind == "discard" else path).parts[-3:]
        self.items.append(MergeItem(kind, outcome, path, detail, benchmark, model, task))


def _stage_of(record: Attempt, first: Attempt) -> tuple[bool, bool, str]:
    """A sort key for copies with equal logs: settled, then final, then last updated.

    Times are compared only for copies that share `first`'s start: of one entry imported twice, neither is newer.
    """
    updated = record.updated_at if record.started_at == first.started_at else None
    return record.is_settled, record.status.is_final, updated or ""


def _describe_clash(attempts: Sequence[StoredAttempt]) -> str:
    named = " and ".join(f"{one.folder} ({one.record.status})" for one in attempts)
    return f"{named} are different attempts. Set one aside with paragone discard, and merge again."


def _refuse_running(folder: Path) -> None:
    if is_held(folder):
        raise AttemptHeld(f"A runner holds {folder}.")


def _move(source: Path, target: Path) -> None:
    """Rename a folder durably, so that the move survives a power cut. Raises AttemptHeld if `target` is taken."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        source.rename(target)
    except OSError:
        if target.exists():
            raise AttemptHeld(f"A runner has just made {target}.") from None
        raise
    for parent in target.parents[:4]:
        flush_folder(parent)
