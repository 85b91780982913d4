"""`paragone.normalize`."""

from collections.abc import Iterable
from itertools import count
from pathlib import Path

from harness.audio import Outcome, normalize_files
from harness.music import MusicSettings
from harness.music.tracks import Normalizer
from harness.store import Damage, RunStore, StoredAttempt
from paragone.api.common import (
    Log,
    PathLike,
    SettingsSource,
    as_path,
    documented_errors,
    listed,
    no_log,
    read_settings,
    require_count,
)
from paragone_base import InputError
from task_specs.benchmarks import benchmarks_of


@documented_errors()
def normalize(
    files: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    dual_mono: bool = False,
    seconds: float | None = None,
    jobs: int | None = None,
    settings: SettingsSource = None,
    log: Log = no_log,
) -> list[Outcome]:
    """Write `out`/STEM.mp3 at -16 LUFS for each file. One that cannot be normalised has an `error`; the rest go on."""
    require_count("jobs", jobs)
    paths, done = [as_path(file) for file in listed(files)], count(1)
    return normalize_files(
        paths,
        as_path(out),
        MusicSettings.read(read_settings(settings), dual_mono),
        asked_seconds=seconds,
        jobs=jobs,
        on_done=lambda path: log(f"[{next(done)}/{len(paths)}] {path}"),
    )


def normalize_stored(runs: Path, dual_mono: bool) -> tuple[list[StoredAttempt], list[Damage]]:
    """Normalise a runs folder's mono tracks again. Returns those that were redone, and the damaged music attempts."""
    if not runs.is_dir():
        raise InputError(f"There is no runs folder at {runs}. Name one with --runs.")
    store = RunStore(runs)
    redone = Normalizer(store, MusicSettings.read(read_settings(None), dual_mono)).redo_mono()
    return redone, [damage for name in benchmarks_of("audio") for damage in store.scan(name).damaged]
