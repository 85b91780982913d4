"""`paragone.check` and `paragone.play`."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, Unpack

from harness.checker import Verdict
from harness.checker.batch import CHECKING, PLAYING, Batch, Job
from harness.checker.playthrough import Playthrough
from harness.store.stored import OUTPUT
from paragone.api.common import (
    Log,
    PathLike,
    SettingsSource,
    as_path,
    documented_errors,
    listed,
    no_log,
    optional_path,
    read_settings,
    require_count,
    require_known_options,
)
from paragone_base import ParagoneError

Scenes = PathLike | Iterable[PathLike] | None


@dataclass(frozen=True)
class SceneResult:
    """What `check` or `play` found: a `verdict`, a `playthrough`, or else an `error`.

    `evidence` is the folder with its pictures and logs. A stored entry has its `model` and `task`.
    """

    scene: Path
    evidence: Path
    model: str | None = None
    task: str | None = None
    verdict: Verdict | None = None
    playthrough: Playthrough | None = None
    error: str | None = None


class SceneOptions(TypedDict, total=False):
    """The flags that `paragone check` and `paragone play` share, as keywords."""

    stored: bool
    models: str | Iterable[str] | None
    tasks: str | Iterable[str] | None
    out: PathLike | None
    jobs: int
    runs: PathLike
    sandbox: str
    settings: SettingsSource
    log: Log


@documented_errors()
def check(scenes: Scenes = None, *, timeout: float | None = None, **options: Unpack[SceneOptions]) -> list[SceneResult]:
    """Rule on scene folders or, with `stored=True`, again on the entries in `runs`."""
    return _results(CHECKING, "verdict", scenes, timeout, options)


@documented_errors()
def play(scenes: Scenes = None, **options: Unpack[SceneOptions]) -> list[SceneResult]:
    """Play scene folders or, with `stored=True`, the eligible entries in `runs` that have not been played."""
    return _results(PLAYING, "playthrough", scenes, None, options)


def _results(
    job: Job[Any], field: str, scenes: Scenes, timeout: float | None, options: SceneOptions
) -> list[SceneResult]:
    require_known_options(options, SceneOptions)
    require_count("jobs", jobs := options.get("jobs", 1))
    settings = read_settings(options.get("settings"))
    batch = Batch.choose(
        job,
        [as_path(scene) for scene in listed(scenes)],
        options.get("stored", False),
        as_path(options.get("runs", "runs")),
        listed(options.get("models")),
        listed(options.get("tasks")),
        optional_path(options.get("out")),
    )
    results = []
    sandbox, log = options.get("sandbox", "auto"), options.get("log", no_log)
    for scene, outcome in batch.outcomes(sandbox, jobs, timeout, log, settings):
        names = (scene.attempt.model, scene.attempt.task) if scene.attempt else (None, None)
        found: dict[str, Any] = {"error": str(outcome)} if isinstance(outcome, ParagoneError) else {field: outcome}
        results.append(SceneResult(scene.folder, scene.evidence, *names, **found))
    return results + [
        SceneResult(one.folder / OUTPUT, one.folder / job.folder, one.model, one.task, error=one.problem)
        for one in batch.damaged
    ]
