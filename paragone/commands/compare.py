from pathlib import Path
from typing import Annotated

import typer

from paragone.options import JsonOption, benchmark_name, command_app
from paragone.terminal import print_json, print_line

app = command_app()


@app.command()
def compare(
    a: Annotated[str, typer.Argument(metavar="A", help="A model. Wins and losses are its own.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Another model.")],
    votes: Annotated[list[Path], typer.Argument(metavar="VOTES...", help="A panel's or a judge's vote files.")],
    benchmark: Annotated[
        str | None, typer.Option(metavar="NAME", parser=benchmark_name, help="Only this benchmark.")
    ] = None,
    runs: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Read the attempts from here, not from the file beside the votes."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Set two models against each other, task by task."""
    from paragone.api import rating
    from paragone.attempt_table import name_damage
    from paragone.judge_table import print_comparison

    outcomes = rating.read_outcomes(runs, benchmark)
    results = rating.compare(a, b, votes, benchmark=benchmark, runs=outcomes)
    if as_json:
        print_json([result.as_json() for result in results])
    else:
        for number, result in enumerate(results):
            if number:
                print_line()
            print_comparison(result)
    raise typer.Exit(name_damage([one for one in (outcomes.damaged if outcomes else ()) if one.model in (a, b)]))
