import os
from collections.abc import Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from paragone.options import JsonOption, benchmark_name, command_app
from paragone.terminal import note, print_json, print_line, print_table
from paragone_base import InputError
from paragone_base.text import dollars

if TYPE_CHECKING:
    from rating import Board, Leaderboards, ModelStats

app = command_app()

_ASCII = str.maketrans({"–": "-", "±": "+/-"})


class ClusterName(StrEnum):
    TASK = "task"
    RATER = "rater"
    BOTH = "both"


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
        typer.Option(case_sensitive=False, help="Allow for votes that share a task or rater, in intervals and ranges."),
    ] = None,
    anchor: Annotated[str | None, typer.Option(metavar="M", help="Pin this model at 1000.")] = None,
    min_votes: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="The votes that list a model, on every board.")
    ] = None,
    rater: Annotated[str | None, typer.Option(metavar="ID", help="This rater's personal board.")] = None,
    include_public: Annotated[bool, typer.Option("--include-public", help="Count public votes too.")] = False,
    runs: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Add eligibility, cost, tokens and turns from this runs folder.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", file_okay=False, help="Write the report here.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Turn votes into leaderboards, and write a report."""
    # The matrices are small: a pool of threads takes longer to start and to wake than they take to solve.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    import rating
    from paragone_base.settings import Settings

    leaderboards = rating.rate(
        votes,
        benchmark=benchmark,
        cluster=cluster.value if cluster else None,
        anchor=anchor,
        min_votes=min_votes,
        rater=rater,
        include_public=include_public,
        settings=Settings.load().section("rating", rating.RatingSettings),
    )
    if not leaderboards.rows:
        raise InputError(f"There are no votes in {', '.join(map(str, votes[:5]))}. Export them once people have voted.")
    stats: list[rating.ModelStats] = []
    if runs:
        from paragone.model_stats import stats_for_report

        stats = stats_for_report(runs, leaderboards)
    page = None
    if out:
        from rating.report import refuse_to_replace

        refuse_to_replace(votes, out)
        page = rating.write_report(leaderboards, out, stats)
    if as_json:
        print_json(leaderboards.as_json(stats))
    else:
        print_boards(leaderboards, stats)
    if page:
        note(f"The report is {page}")


def print_boards(leaderboards: "Leaderboards", stats: "Sequence[ModelStats]" = ()) -> None:
    for board in leaderboards.boards:
        _print_board(board, {item.model: item for item in stats if item.benchmark == board.benchmark})
        print_line()
    left_out = ", ".join(f"{reason} {votes:,}" for reason, votes in leaderboards.excluded.items())
    summary = f"Rated {leaderboards.rated_votes:,} of {leaderboards.rows:,} votes."
    print_line(f"{summary} Left out: {left_out}." if left_out else summary)
    sessions = leaderboards.sessions
    if sessions.passed or sessions.failed or sessions.unchecked:
        print_line(
            f"Sessions: {sessions.passed:,} passed, {sessions.failed:,} failed, {sessions.unchecked:,} unchecked. "
            f"Rated votes that no check vouches for: {sessions.unchecked_votes:,}."
        )


def _print_board(board: "Board", stats: "Mapping[str, ModelStats]") -> None:
    from rating import wording
    from rating.notices import counted

    print_line(f"{wording.board_title(board)}: {counted(board.votes, 'vote')}, {wording.ESTIMATORS[board.estimator]}")
    header = ["Rank", "Range", "Model", "Elo", "95% interval", "Votes"]
    rows = [
        [
            rating.rank,
            wording.rank_range(rating).translate(_ASCII),
            rating.model,
            f"{rating.elo:.0f}",
            wording.margin(rating).translate(_ASCII),
            f"{rating.votes:,}",
        ]
        for rating in board.ratings
    ]
    if stats and board.slice == "all":
        header += ["Eligible", "Cost"]
        for row, rating in zip(rows, board.ratings, strict=True):
            item = stats.get(rating.model)
            row += [f"{item.eligible}/{item.attempts}", dollars(item.cost_usd)] if item else ["", ""]
    if rows:
        print_table(header, rows, right=set(header) - {"Model"})
    for unrated in board.unrated:
        print_line(f"Not rated: {unrated.model} ({wording.unrated_reason(unrated)})")
    for warning in board.warnings:
        print_line(f"Warning: {warning.detail}")
