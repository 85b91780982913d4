from typing import Annotated

import typer

from paragone.options import DEFAULT_RUNS, BenchmarkArgument, JsonOption, RunsOption, command_app
from paragone.terminal import print_json, print_line

app = command_app()


@app.command()
def discard(
    benchmark: BenchmarkArgument,
    model: Annotated[str, typer.Option("--model", metavar="M", help="The model, as status names it.")],
    task: Annotated[str, typer.Option("--task", metavar="ID", help="The task.")],
    reason: Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why. It stays on record.")],
    runs: RunsOption = DEFAULT_RUNS,
    as_json: JsonOption = False,
) -> None:
    """Set an attempt aside, so that its task can be run again."""
    from harness.store import RunStore

    aside = RunStore(runs).discard(benchmark, model, task.strip().lower(), reason)
    if as_json:
        print_json({"path": str(aside), "reason": reason})
    else:
        print_line(f"The attempt and the reason are kept in {aside}. The task can be run again.")
