"""`paragone.normalize`."""

from collections.abc import Iterable
from itertools import count

from harness.audio import Outcome, normalize_files
from harness.music import MusicSettings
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
