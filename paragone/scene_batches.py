"""What `check` and `play` share: their options, and how they print their results."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from paragone.options import SandboxName
from paragone.terminal import note, print_json, print_line
from paragone_base.errors import ParagoneError

if TYPE_CHECKING:
    from harness.checker.batch import Batch, Scene


T = TypeVar("T")
Summary = dict[str, Any]

ScenesArgument = Annotated[
    list[Path] | None, typer.Argument(metavar="[SCENE_DIR]...", help="Folders that each hold an index.html.")
]
ModelsOption = Annotated[list[str] | None, typer.Option("--model", metavar="M", help="With --stored: this model.")]
TasksOption = Annotated[list[str] | None, typer.Option("--task", metavar="ID", help="With --stored: this task.")]
OutOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", file_okay=False, help="Keep screenshots and logs here, not in the user's cache."),
]
JobsOption = Annotated[int, typer.Option(metavar="N", min=1, max=64, help="Scenes to work on at once.")]


def work_through(
    batch: "Batch[T]",
    sandbox: SandboxName,
    jobs: int,
    timeout: float | None,
    summarise: Callable[["Scene", T], Summary],
    show: Callable[[Summary], None] | None,
) -> tuple[list[Summary], int]:
    """Print each result with `show`, or else all as JSON. Also returns the exit status that errors call for."""
    from paragone.attempt_table import name_damage

    results, status = [], 0
    for scene, outcome in batch.outcomes(sandbox.value, jobs, timeout, note):
        if isinstance(outcome, ParagoneError):
            note(f"paragone: {scene.folder}: {outcome}")
            status = max(status, outcome.exit_status)
            continue
        results.append({"scene": str(scene.folder), **summarise(scene, outcome)})
        if show:
            show(results[-1])
    if not show and len(results) == len(batch.scenes):  # A list with a gap would be read in the wrong order.
        print_json(results)
    return results, max(status, name_damage(batch.damaged))


def print_result(title: str, findings: list[dict[str, str]], more: Iterable[str]) -> None:
    """Print one scene's headline, and under it, indented, its findings and the lines in `more`."""
    print_line(title)
    for line in [*(f"{finding['code']}: {finding['detail']}" for finding in findings), *more]:
        print_line(f"  {line}")
