"""The `paragone` program: finds the commands, and turns an expected failure into one line and an exit status."""

import os
import sys
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path
from pkgutil import iter_modules
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.main import get_command

from paragone import commands
from paragone.keys import load_keys
from paragone.terminal import note
from paragone_base import VERSION, InputError, MachineError, ParagoneError
from paragone_base.errors import nearest

_MODULES = {module.name.rstrip("_"): module.name for module in iter_modules(commands.__path__)}


class _Commands(TyperGroup):
    """Imports a command's module only when it is asked for."""

    def list_commands(self, ctx: Any) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in _MODULES:
            raise InputError(f"There is no command {cmd_name!r}.{nearest(cmd_name, _MODULES)} See paragone --help.")
        command = get_command(import_module(f"{commands.__name__}.{_MODULES[cmd_name]}").app)
        command.name = cmd_name
        _guard_output(command)
        return command


def _guard_output(command: Any) -> None:
    """Make every --out, of this command and its subcommands, refuse a path that Paragone keeps."""
    for subcommand in getattr(command, "commands", {}).values():
        _guard_output(subcommand)
    names = {flag: parameter.name for parameter in command.params for flag in parameter.opts}
    if "--out" not in names:
        return
    run = command.callback

    def guarded(**values: Any) -> Any:
        if out := values[names["--out"]]:
            from harness.store.outputs import refuse_kept_path

            runs = values.get(names.get("--runs", ""))
            refuse_kept_path(Path(out), Path(runs) if runs else None)
        return run(**values)

    command.callback = guarded


app = typer.Typer(
    cls=_Commands, add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"paragone {VERSION}")
        raise typer.Exit


@app.callback()
def _start(
    settings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The settings file.  [default: paragone.toml]")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """An open evaluation runner for 3D and music generation."""
    load_keys()
    if settings:
        os.environ["PARAGONE_SETTINGS"] = str(settings)


def main() -> None:
    """Run the command line. An expected error prints one line, and any other a traceback with secrets removed."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="paragone")
    except ParagoneError as error:
        note(f"paragone: {error}")
        sys.exit(error.exit_status)
    except OSError as error:
        note(f"paragone: {error}. Check the path, its permissions and the free space.")
        sys.exit(MachineError.exit_status)
    except Exception:
        # Status 1 means that an item failed, so a fault of ours must not end with it.
        import traceback

        from paragone_base.text import without_secrets

        sys.stderr.write(without_secrets(traceback.format_exc()))
        sys.exit(MachineError.exit_status)
