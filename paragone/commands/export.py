from pathlib import Path
from typing import Annotated

import typer

from paragone.options import DEFAULT_RUNS, ModelsFilter, OptionalBenchmark, RunsOption, command_app
from paragone.terminal import print_line, progress_shown

app = command_app("Export attempts as a table, or transcripts as ATIF.")


@app.command()
def attempts(
    out: Annotated[Path, typer.Option(metavar="FILE", dir_okay=False, help="The CSV file to write.")],
    benchmark: OptionalBenchmark = None,
    models: ModelsFilter = None,
    runs: RunsOption = DEFAULT_RUNS,
) -> None:
    """Write a CSV table with one attempt a row."""
    from paragone.attempt_table import name_damage
    from paragone.reporting import export_attempts

    with progress_shown("Reading attempts") as progress:
        done = export_attempts(out, runs, benchmark, models, progress=progress)
    print_line(f"Wrote {done.written} attempts to {out}.{_left_out(len(done.damaged))}")
    raise typer.Exit(name_damage(done.damaged, done.review_problem))


@app.command()
def transcripts(
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="Gets MODEL/TASK/trajectory.json.")],
    benchmark: OptionalBenchmark = None,
    models: ModelsFilter = None,
    runs: RunsOption = DEFAULT_RUNS,
) -> None:
    """Write each attempt's transcript as ATIF, with its images. By default, for 3d."""
    from paragone.attempt_table import name_damage
    from paragone.reporting import export_transcripts

    with progress_shown("Exporting transcripts") as progress:
        done = export_transcripts(out, runs, benchmark, models, progress=progress)
    rest = f" {done.empty} attempts have none." if done.empty else ""
    print_line(f"Wrote {done.written} transcripts under {out}.{rest}{_left_out(len(done.damaged))}")
    raise typer.Exit(name_damage(done.damaged, done.review_problem))


def _left_out(damaged: int) -> str:
    return f" Left out as damaged: {damaged}." if damaged else ""
