"""Reads a runs folder for status and export. Nothing in the folder is changed, and damage stops nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.store import Damage, Discard, Mismatch, RunStore, StoredAttempt
from harness.store.comparison import mismatches
from harness.store.damage import REMEDY
from harness.store.names import model_folder
from paragone_base import InputError, ParagoneError
from paragone_base.errors import nearest
from paragone_base.files import write_atomically
from paragone_base.progress import Progress, counted, no_progress
from task_specs.benchmarks import DEFAULT_BENCHMARK, benchmark_named


@dataclass(frozen=True)
class RunsStatus:
    """What a runs folder holds. An entry that review rejected is not eligible.

    `review_problem` says why the reviews could not be read, in which case the verdicts are the checker's alone.
    """

    attempts: tuple[StoredAttempt, ...]
    damaged: tuple[Damage, ...]
    discards: tuple[Discard, ...]
    mismatches: tuple[Mismatch, ...]
    is_demo: bool
    review_problem: str | None


@dataclass(frozen=True)
class Export:
    """What an export wrote, and left out. `empty` counts the attempts that have nothing to export."""

    path: Path
    written: int
    damaged: tuple[Damage, ...]
    review_problem: str | None
    empty: int = 0


def status(
    runs: Path | str = "runs",
    benchmark: str | None = None,
    models: Sequence[str] | None = None,
    *,
    progress: Progress = no_progress,
) -> RunsStatus:
    """Read the attempts and discards in a runs folder. Raises InputError for a model that has neither."""
    from voting.eligibility import reviewed

    store, benchmark = RunStore(runs), benchmark and benchmark_named(benchmark).name
    scan = store.scan(benchmark, progress=progress)
    discards = [discard for discard in store.discards() if benchmark in (None, discard.benchmark)]
    known = {stored.record.model for stored in scan.attempts}
    known |= {damage.model for damage in scan.damaged} | {discard.model for discard in discards}
    # Where no record can be read, only the name of a model's folder is known.
    wanted = {name for model in models for name in (model, model_folder(model))} if models else known
    for model in models or ():
        if not known & {model, model_folder(model)}:
            raise InputError(f"{runs} has no attempt by {model!r}.{nearest(model, known)}")
    attempts, review_problem = [stored for stored in scan.attempts if stored.record.model in wanted], None
    try:
        attempts = reviewed(attempts, store.root)
    except ParagoneError as error:
        review_problem = f"Review's rejections are not counted: {error}"
    return RunsStatus(
        tuple(attempts),
        tuple(damage for damage in scan.damaged if damage.model in wanted),
        tuple(discard for discard in discards if discard.model in wanted),
        tuple(mismatches(stored.record for stored in scan.attempts if stored.record.status.is_final)),
        store.is_demo,
        review_problem,
    )


def export_attempts(
    out: Path | str,
    runs: Path | str = "runs",
    benchmark: str | None = None,
    models: Sequence[str] | None = None,
    *,
    progress: Progress = no_progress,
) -> Export:
    """Write a CSV table with one whole attempt a row."""
    from rating.reading.sources import holds_votes
    from viewer import attempts_csv

    out = Path(out)
    found = _to_export(out, runs, benchmark, models, progress)
    if holds_votes(out):
        raise InputError(f"{out} holds votes, which an export never replaces. Choose another --out.")
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, attempts_csv(found.attempts))
    return Export(out, len(found.attempts), found.damaged, found.review_problem)


def export_transcripts(
    out: Path | str,
    runs: Path | str = "runs",
    benchmark: str | None = None,
    models: Sequence[str] | None = None,
    *,
    progress: Progress = no_progress,
) -> Export:
    """Write each whole attempt's transcript as ATIF, with its images, in `out`/MODEL/TASK/. By default, for 3d."""
    from viewer import export_transcript

    out = Path(out)
    found = _to_export(out, runs, benchmark or DEFAULT_BENCHMARK, models, no_progress)
    damaged, written, empty = list(found.damaged), 0, 0
    for stored in counted(found.attempts, progress):
        try:
            path = export_transcript(stored, out.joinpath(*stored.folder.parts[-2:]))
        except InputError as error:
            damaged.append(_damage(stored, str(error)))
        except (LookupError, TypeError, ValueError):
            damaged.append(_damage(stored, f"The transcript in {stored.folder} has an incomplete event. {REMEDY}"))
        else:
            written, empty = written + bool(path), empty + (not path)
    return Export(out, written, tuple(damaged), found.review_problem, empty)


def _to_export(
    out: Path, runs: Path | str, benchmark: str | None, models: Sequence[str] | None, progress: Progress
) -> RunsStatus:
    RunStore(runs).refuse_as_output(out)
    found = status(runs, benchmark, models, progress=progress)
    if not (found.attempts or found.damaged):
        raise InputError(f"{runs} holds no such attempts. Name the runs folder with --runs.")
    return found


def _damage(stored: StoredAttempt, problem: str) -> Damage:
    return Damage(stored.record.benchmark, stored.record.model, stored.record.task, stored.folder, problem)
