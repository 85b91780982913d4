from pathlib import Path
from typing import Annotated

import typer

from paragone.options import SandboxName, SandboxOption, command_app

app = command_app()


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="Where it all goes.")] = Path(
        "paragone-demo"
    ),
    sandbox: SandboxOption = SandboxName.AUTO,
) -> None:
    """Go from scripted models to a published site, with no key."""
    from paragone.demo.story import play

    play(out, sandbox.value)
