import atexit
import gc
import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from paragone.options import JsonOption, benchmark_name, command_app
from paragone.terminal import note, print_json
from paragone_base import InputError

app = command_app()


class ClusterName(StrEnum):
    """The values of --cluster: which votes the intervals treat as correlated. "none" treats all as independent."""

    TASK = "task"
    RATER = "rater"
    BOTH = "both"
    NONE = "none"


@app.command()
def rate(
    votes: Annotated[
        list[Path], typer.Argument(metavar="VOTES...", help="CSV, TSV, JSON, JSON Lines, Parquet or xlsx files.")
    ],
    benchmark: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", parser=benchmark_name, help="Rate only this benchmark. Votes that name none belong to it."
        ),
    ] = None,
    cluster: Annotated[
        ClusterName | None,
        typer.Option(
            case_sensitive=False, help="By default, all that the votes name. none gives the method's intervals."
        ),
    ] = None,
    anchor: Annotated[str | None, typer.Option(metavar="M[=ELO]", help="Pin this model at 1000, or at ELO.")] = None,
    min_votes: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="The votes that list a model, on every board.")
    ] = None,
    rater: Annotated[str | None, typer.Option(metavar="ID", help="This rater's personal board.")] = None,
    include_public: Annotated[bool, typer.Option("--include-public", help="Count public votes too.")] = False,
    runs: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Read the attempts from here, not from the file beside the votes."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", file_okay=False, help="Write the report here.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Turn votes into leaderboards, and write a report."""
    # The matrices are small: a pool of threads takes longer to start and to wake than they take to solve.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Rating makes many small objects and next to no cycles, so looking for them, also at exit, only costs time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    from paragone.api import rating
    from paragone.board_table import print_boards

    outcomes = rating.read_outcomes(runs, benchmark)
    leaderboards = rating.rate(
        votes,
        benchmark=benchmark,
        cluster=cluster.value if cluster else None,
        anchor=anchor,
        min_votes=min_votes,
        rater=rater,
        include_public=include_public,
        runs=outcomes,
    )
    if not leaderboards.rows:
        raise InputError(f"There are no votes in {', '.join(map(str, votes[:5]))}. Export them once people have voted.")
    page = None
    if out:
        from rating.report import refuse_to_replace, write_report

        refuse_to_replace(votes, out)
        page = write_report(leaderboards, out)
    if as_json:
        print_json(leaderboards.as_json())
    else:
        print_boards(leaderboards)
    if page:
        note(f"The report is {page}")
    if outcomes and outcomes.damaged:
        from paragone.attempt_table import name_damage

        raise typer.Exit(name_damage(outcomes.damaged))
