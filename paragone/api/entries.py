"""`paragone.attempts` and `paragone.import_entries`."""

from collections.abc import Iterable

from harness.pipeline import Setup, open_pipeline, with_flags
from harness.store import RunStore, StoredAttempt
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
from paragone_base.errors import InputError, nearest
from task_specs import benchmark_named, load_suite


@documented_errors()
def attempts(
    runs: PathLike = "runs", benchmark: str | None = None, models: str | Iterable[str] | None = None
) -> list[AttemptRow]:
    """List the attempts in a runs folder, one row each. A damaged attempt has a row too, with the status "damaged"."""
    store = RunStore(as_path(runs))
    if not store.root.is_dir():
        raise InputError(f"There is no runs folder at {store.root}.")
    scan = store.scan(benchmark_named(benchmark).name if benchmark else None)
    found, chosen = rows(scan.attempts, scan.damaged), listed(models)
    known = {row.model for row in found}
    for model in chosen:
        if model not in known:
            raise InputError(f"{store.root} has no attempt by {model!r}.{nearest(model, known)}")
    return [row for row in found if not chosen or row.model in chosen]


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
    """`import_entries`, with the whole records that the command prints."""
    row, store = benchmark_named(benchmark), RunStore(as_path(runs))
    in_force = with_flags(read_settings(settings), row, dual_mono=dual_mono or None)
    loaded = load_suite(row.name, optional_path(suite), in_force, store.root)
    return open_pipeline(Setup(row, in_force, store, sandbox, log)).import_entries(loaded, model, as_path(folder))
