"""`paragone.attempts`, `paragone.import_entries` and `paragone.merge`."""

from collections.abc import Callable, Iterable

from harness.pipeline import Setup, open_pipeline, with_flags
from harness.store import RunStore, StoredAttempt
from harness.store import merge as merging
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
)
from paragone.api.results import AttemptRow, rows
from paragone.reporting import status
from paragone_base import InputError, MachineError
from paragone_base.progress import no_progress
from task_specs import benchmark_named, load_suite


@documented_errors()
def attempts(
    runs: PathLike = "runs", benchmark: str | None = None, models: str | Iterable[str] | None = None
) -> list[AttemptRow]:
    """List the attempts in a runs folder, one row each. A damaged attempt has a row too, with the status "damaged"."""
    if not as_path(runs).is_dir():
        raise InputError(f"There is no runs folder at {runs}.")
    found = status(as_path(runs), benchmark, listed(models))
    if found.review_problem:  # The rows would call rejected entries eligible.
        raise MachineError(found.review_problem)
    return rows(found.attempts, found.damaged)


@documented_errors()
def merge(
    sources: PathLike | Iterable[PathLike],
    runs: PathLike = "runs",
    *,
    dry_run: bool = False,
    progress: Callable[[int, int], None] = no_progress,
) -> merging.MergeResult:
    """Bring the work in other runs folders into `runs`. The result's `problems` are what was left behind."""
    folders = [as_path(source) for source in listed(sources)]
    return merging.merge(folders, as_path(runs), dry_run=dry_run, progress=progress)


@documented_errors()
def import_entries(
    benchmark: str,
    folder: PathLike,
    model: str,
    *,
    suite: PathLike | None = None,
    dual_mono: bool = False,
    runs: PathLike = "runs",
    sandbox: str = "auto",
    settings: SettingsSource = None,
    log: Log = no_log,
) -> list[AttemptRow]:
    """Add tracks or scenes that were made elsewhere, as `paragone import` does. `model` is any name for their maker."""
    return rows(import_stored(benchmark, folder, model, suite, dual_mono, runs, sandbox, settings, log))


def import_stored(
    benchmark: str,
    folder: PathLike,
    model: str,
    suite: PathLike | None,
    dual_mono: bool,
    runs: PathLike,
    sandbox: str,
    settings: SettingsSource,
    log: Log,
) -> list[StoredAttempt]:
    """Do what `import_entries` does, but return the full stored attempts, which the command prints."""
    row, store = benchmark_named(benchmark), RunStore(as_path(runs))
    in_force = with_flags(read_settings(settings), row, dual_mono=dual_mono or None)
    loaded = load_suite(row.name, optional_path(suite), in_force, store.root)
    return open_pipeline(Setup(row, in_force, store, sandbox, log)).import_entries(loaded, model, as_path(folder))
