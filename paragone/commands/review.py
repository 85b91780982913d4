from typing import Annotated

import typer

from paragone.options import DEFAULT_RUNS, JsonOption, RunsOption, benchmark_name, command_app
from paragone.panel_server import PortOption, open_panel, serve_panel
from paragone.terminal import note, print_json, print_line, progress_shown
from paragone_base import InputError

app = command_app()


@app.command()
def review(
    benchmark: Annotated[
        str | None, typer.Argument(metavar="[BENCHMARK]", parser=benchmark_name, help="By default, all.")
    ] = None,
    approve_all: Annotated[
        bool, typer.Option("--approve-all", help="Approve what is waiting unseen, but for entries that name a model.")
    ] = False,
    port: PortOption = None,
    runs: RunsOption = DEFAULT_RUNS,
    as_json: JsonOption = False,
) -> None:
    """Look at the entries that passed the check, before voters do."""
    if as_json and not approve_all:
        raise InputError("--json goes with --approve-all. Without it, review happens in a browser.")
    with open_panel(runs, port=port) as panel:
        if not approve_all:
            serve_panel(panel, f"/staff/review?benchmark={benchmark}" if benchmark else "/staff/review")
            return
        with progress_shown("Reading entries") as progress:
            panel.catalog.refresh(progress)
        with progress_shown("Looking for models' names") as progress:
            result = panel.review.approve_all(benchmark, progress)
        problems = panel.catalog.problems
    if as_json:
        print_json(
            [
                {"benchmark": entry.benchmark, "model": entry.model, "task": entry.task}
                | {"approved": entry not in result.held, "giveaways": list(map(str, result.held.get(entry, [])))}
                for entry in [*result.approved, *result.held]
            ]
        )
    else:
        print_line(f"Approved: {len(result.approved):,}. It is on record that nobody looked at them.")
        for entry, giveaways in result.held.items():
            print_line(f"Held: {entry} may give its model away: {', '.join(map(str, giveaways))}.")
    for problem in problems:
        note(f"Left out: {problem}")
    if result.held:
        note("Look at the held entries with paragone review.")
    if result.held or problems:
        raise typer.Exit(1)
