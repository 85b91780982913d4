"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


def benchmark_name(typed: str) -> str:
    """Parse a benchmark's name. The table is imported only now, which keeps --help quick."""
    from task_specs import benchmark_named

    return benchmark_named(typed).name


class SandboxName(StrEnum):
    """The values of --sandbox. "auto" is Docker if an engine answers, and otherwise the local sandbox."""

    AUTO = "auto"
    DOCKER = "docker"
    LOCAL = "local"


DEFAULT_RUNS = Path("runs")

BenchmarkArgument = Annotated[
    str, typer.Argument(metavar="BENCHMARK", parser=benchmark_name, help="Such as 3d, instrumental or vocal.")
]
OptionalBenchmark = Annotated[
    str | None, typer.Argument(metavar="[BENCHMARK]", parser=benchmark_name, help="Only this benchmark.")
]
ModelsFilter = Annotated[
    list[str] | None, typer.Option("--model", metavar="M", help="Only this model. Repeat it for more.")
]
RunsOption = Annotated[Path, typer.Option("--runs", metavar="DIR", file_okay=False, help="The runs folder.")]
SandboxOption = Annotated[
    SandboxName, typer.Option("--sandbox", case_sensitive=False, help="auto is Docker if an engine answers.")
]
SuiteOption = Annotated[
    Path | None, typer.Option("--suite", metavar="DIR", help="A suite of your own, in place of the built-in one.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def command_app(help: str | None = None) -> typer.Typer:
    """The `app` of a command's module. Give `help` to a command that has subcommands."""
    return typer.Typer(help=help, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
