from dataclasses import asdict
from typing import Annotated

import typer

from paragone.options import JsonOption, SandboxName, SandboxOption, command_app
from paragone.terminal import note, print_json, print_line, print_table
from paragone_base import InputError
from paragone_base.findings import State

app = command_app()


@app.command()
def doctor(
    model: Annotated[
        str | None, typer.Option(metavar="M", help="Try this model instead, with five short calls that cost cents.")
    ] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="The model's server.")] = None,
    sandbox: SandboxOption = SandboxName.AUTO,
    as_json: JsonOption = False,
) -> None:
    """Name what this machine is missing, or try a model before a run. Nothing is built or downloaded."""
    from paragone.api.diagnosis import examine_machine, examine_model

    if base_url and model is None:
        raise InputError("--base-url is the server of a model. Name that with --model.")
    findings = list(examine_machine(sandbox.value, note) if model is None else examine_model(model, base_url, note))
    faults = [found for found in findings if found.state in (State.MISSING, State.FAILED)]
    if as_json:
        print_json(list(map(asdict, findings)))
    else:
        print_table(("Item", "State", "Found"), [(found.name, found.state, found.detail) for found in findings])
        print_line()
        for remedy in dict.fromkeys(found.remedy for found in findings if found.remedy):
            print_line(f"{', '.join(found.name for found in findings if found.remedy == remedy)}: {remedy}")
        if faults:
            print_line(f"{faults[0].state.capitalize()}: {', '.join(found.name for found in faults)}.")
        else:
            print_line("Nothing that a run needs is missing." if model is None else "Nothing failed.")
    raise typer.Exit(1 if faults else 0)
