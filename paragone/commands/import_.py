from pathlib import Path
from typing import Annotated

import typer

from paragone.commands.normalize import DualMonoOption
from paragone.options import (
    DEFAULT_RUNS,
    BenchmarkArgument,
    JsonOption,
    RunsOption,
    SandboxName,
    SandboxOption,
    SuiteOption,
    command_app,
)
from paragone.terminal import note

app = command_app()


@app.command()
def import_(
    benchmark: BenchmarkArgument,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Holds TASK.ext for music, TASK/index.html for 3D.")],
    model: Annotated[str, typer.Option(metavar="M", help="Any name for what made them.")],
    suite: SuiteOption = None,
    dual_mono: DualMonoOption = False,
    runs: RunsOption = DEFAULT_RUNS,
    sandbox: SandboxOption = SandboxName.AUTO,
    as_json: JsonOption = False,
) -> None:
    """Add tracks or scenes that were made elsewhere. Tracks are normalised, and scenes are checked."""
    from paragone.api.entries import import_stored
    from paragone.attempt_table import print_attempts

    attempts = import_stored(benchmark, folder, model, suite, dual_mono, runs, sandbox.value, settings=None, log=note)
    raise typer.Exit(print_attempts(attempts, as_json))
