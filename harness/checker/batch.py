"""Checks or plays many scenes: folders, or the entries of a runs folder."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from threading import Event
from typing import Generic, Self, TypeVar

from harness.checker.checker import Checker
from harness.checker.playthrough import Playthrough
from harness.checker.running import Say, say_nothing
from harness.checker.settings import CheckSettings
from harness.checker.verdict import Verdict
from harness.store import Attempt, Damage, Hold, RunStore
from harness.store.run_store import Scan
from harness.store.stored import CHECK, PLAYTHROUGH
from paragone_base.errors import InputError, ParagoneError, nearest
from paragone_base.files import cache_folder, hash_json
from paragone_base.settings import Settings, validated
from task_specs.benchmarks import benchmarks_of

T = TypeVar("T")


@dataclass(frozen=True)
class Scene:
    """A scene's folder, where its result goes, and its attempt as it was before, if it has one."""

    folder: Path
    evidence: Path
    attempt: Attempt | None = None


def _lacks_playthrough(scene: Scene) -> bool:
    """Whether an eligible stored entry needs playing: its playthrough is missing, damaged or broke off unexplained."""
    if not scene.attempt or not scene.attempt.eligible:
        return False
    try:
        playthrough = Playthrough.read(scene.evidence)
    except InputError:
        return True
    return not playthrough or not (playthrough.complete or playthrough.findings)


@dataclass(frozen=True)
class Job(Generic[T]):
    """An operation on scenes: checking or playing.

    Its results go to `folder` in an attempt, or to `cache` in the user's cache. `is_due` picks the stored entries that
    need it.
    """

    folder: str
    cache: str
    on_folder: Callable[[Checker, Path, Path, Path | None, Event, Say], T]
    on_attempt: Callable[[Checker, Hold, RunStore, Event, Say], T]
    is_due: Callable[[Scene], bool]


CHECKING = Job[Verdict](CHECK, "checks", Checker.check, Checker.rule, lambda scene: True)
PLAYING = Job[Playthrough](PLAYTHROUGH, "playthroughs", Checker.play, Checker.play_attempt, _lacks_playthrough)


@dataclass(frozen=True)
class Batch(Generic[T]):
    """The scenes to check or play, and the damaged attempts that have to be left out."""

    job: Job[T]
    store: RunStore
    scenes: list[Scene]
    damaged: list[Damage]

    @classmethod
    def choose(
        cls,
        job: Job[T],
        folders: Sequence[Path],
        stored: bool,
        runs: Path,
        models: Sequence[str],
        tasks: Sequence[str],
        out: Path | None,
    ) -> Self:
        """Select the scenes: `folders` or, if `stored`, the entries of these models and tasks in `runs`.

        Raises InputError for options that do not go together.
        """
        if stored == bool(folders):
            raise InputError("Name one or more scene folders, or give --stored, but not both.")
        if stored and out:
            raise InputError("--stored keeps its results with each attempt, so it takes no --out.")
        if not stored and (models or tasks):
            raise InputError("--model and --task choose among stored entries, so they need --stored.")
        store = RunStore(runs)
        if not stored:
            return cls(job, store, _folder_scenes(job, folders, out), [])
        found = stored_scenes(store, models, tasks, _has_entry, "3D entry")
        scenes = [Scene(one.output, one.folder / job.folder, one.record) for one in found.attempts]
        return cls(job, store, list(filter(job.is_due, scenes)), found.damaged)

    def outcomes(
        self,
        sandbox: str = "auto",
        jobs: int = 1,
        timeout: float | None = None,
        say: Say = say_nothing,
        settings: Settings | None = None,
    ) -> Iterator[tuple[Scene, T | ParagoneError]]:
        """Check or play the scenes, `jobs` at a time, and yield each in order with its result or its error.

        It uses the user's settings. One scene's error does not stop the others.
        """
        settings = settings or Settings.load()
        rules = settings.section("check", CheckSettings)
        if timeout is not None:
            rules = validated(CheckSettings, rules.model_dump() | {"timeout": timeout}, "The option")
        checker, cancel = Checker.open(settings, sandbox, say, rules), Event()
        for deviation in checker.deviations():
            say(f"Deviation from the method: {deviation}")

        def run(number: int, scene: Scene) -> T | ParagoneError:
            place = f" ({number} of {len(self.scenes)})" if len(self.scenes) > 1 else ""
            try:
                return self._do(scene, checker, cancel, lambda line: say(f"{scene.folder}{place}: {line}"))
            except ParagoneError as error:
                return error

        pool = ThreadPoolExecutor(jobs)
        try:
            yield from zip(self.scenes, pool.map(run, count(1), self.scenes), strict=True)
        finally:
            cancel.set()
            pool.shutdown(cancel_futures=True)

    def _do(self, scene: Scene, checker: Checker, cancel: Event, say: Say) -> T:
        if not (record := scene.attempt):
            return self.job.on_folder(checker, scene.folder.resolve(), scene.evidence, None, cancel, say)
        with self.store.hold(record.benchmark, record.model, record.task) as hold:
            if not hold.exists or not hold.record.status.is_final:
                raise InputError("It has been discarded since this command began.")
            return self.job.on_attempt(checker, hold, self.store, cancel, say)


def _folder_scenes(job: Job[T], folders: Sequence[Path], out: Path | None) -> list[Scene]:
    """Choose where each folder's results go: under `out`, or else in the cache, which keeps only the latest."""
    scenes: list[Scene] = []
    for folder in folders:
        if not folder.is_dir():
            hint = f"Name its folder, {folder.parent}." if folder.is_file() else "Check the path."
            raise InputError(f"{folder} is not a folder. {hint}")
        real = folder.resolve()
        name = real.name[:50]
        evidence = first = out / name if out else cache_folder() / job.cache / f"{name}-{hash_json(str(real))[:8]}"
        while evidence in (scene.evidence for scene in scenes):
            evidence = first.with_name(f"{evidence.name}-{len(scenes) + 1}")
        if out and any(evidence.resolve().is_relative_to(other.resolve()) for other in folders):
            raise InputError(f"{evidence} would be written into a scene. Choose another folder with --out.")
        scenes.append(Scene(folder, evidence))
    return scenes


def stored_scenes(
    store: RunStore, models: Sequence[str], tasks: Sequence[str], is_wanted: Callable[[Attempt], bool], noun: str
) -> Scan:
    """Find the stored 3D attempts that `is_wanted` accepts, and the damaged ones, for these models and tasks.

    An empty list means all. Raises InputError, which calls them `noun`, for an unknown name or if none is found.
    """
    scans = [store.scan(benchmark) for benchmark in benchmarks_of("page")]
    damaged = [damage for scan in scans for damage in scan.damaged]
    attempts = [stored for scan in scans for stored in scan.attempts if is_wanted(stored.record)]
    for kind, wanted in {"model": models, "task": [task.strip().lower() for task in tasks]}.items():
        known = {getattr(item, kind) for item in [*(stored.record for stored in attempts), *damaged]}
        for name in set(wanted) - known:
            raise InputError(f"{store.root} has no {noun} with the {kind} {name!r}.{nearest(name, known)}")
        attempts = [stored for stored in attempts if not wanted or getattr(stored.record, kind) in wanted]
        damaged = [damage for damage in damaged if not wanted or getattr(damage, kind) in wanted]
    if not attempts and not damaged:
        raise InputError(f"{store.root} holds no {noun}. Name another folder with --runs.")
    return Scan(attempts, damaged)


def _has_entry(record: Attempt) -> bool:
    """Whether a final attempt can be checked. One that was already ruled to have no entry cannot."""
    return record.status.is_final and bool(record.entry_hash or not record.is_settled)
