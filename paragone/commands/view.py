import sys
from contextlib import ExitStack, suppress
from threading import Event
from typing import Annotated

import typer

from paragone.options import DEFAULT_RUNS, RunsOption, command_app
from paragone.terminal import note, print_line, progress_shown
from paragone_base import InputError

app = command_app()


@app.command()
def view(
    runs: RunsOption = DEFAULT_RUNS,
    port: Annotated[int, typer.Option(metavar="P", min=0, max=65533, help="Scenes take the next two ports.")] = 8600,
    browser: Annotated[bool, typer.Option(help="Open it in a browser, when run in a terminal.")] = True,
) -> None:
    """Browse what each model did."""
    from harness.store import RunStore
    from viewer.server import serving

    if not runs.is_dir():
        raise InputError(f"There is no folder {runs}. Start a run with paragone run, or name the folder with --runs.")
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        with progress_shown("Reading attempts") as progress:
            address = stack.enter_context(serving(RunStore(runs), port, progress))
        print_line(address)
        note("The viewer is open at that address. Press Ctrl-C to stop it.")
        if browser and sys.stdout.isatty():
            typer.launch(address)
        Event().wait()
