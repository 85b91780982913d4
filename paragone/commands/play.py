from typing import TYPE_CHECKING, Annotated

import typer

from paragone.options import DEFAULT_RUNS, JsonOption, RunsOption, SandboxName, SandboxOption, command_app
from paragone.scene_batches import (
    JobsOption,
    ModelsOption,
    OutOption,
    ScenesArgument,
    Summary,
    TasksOption,
    print_result,
    work_through,
)
from paragone.terminal import note

if TYPE_CHECKING:
    from harness.checker import Playthrough
    from harness.checker.batch import Scene

app = command_app()


@app.command()
def play(
    scenes: ScenesArgument = None,
    stored: Annotated[
        bool, typer.Option("--stored", help="Play the eligible entries that lack a playthrough.")
    ] = False,
    models: ModelsOption = None,
    tasks: TasksOption = None,
    out: OutOption = None,
    jobs: JobsOption = 1,
    runs: RunsOption = DEFAULT_RUNS,
    sandbox: SandboxOption = SandboxName.AUTO,
    as_json: JsonOption = False,
) -> None:
    """Play scenes for 30 seconds as a voter might, and keep pictures of what happens."""
    from harness.checker.batch import PLAYING, Batch

    batch = Batch.choose(PLAYING, scenes or [], stored, runs, models or [], tasks or [], out)
    if not batch.scenes:
        note("No eligible entry lacks a playthrough.")
    results, status = work_through(batch, sandbox, jobs, None, _play_summary, None if as_json else _print_playthrough)
    raise typer.Exit(max(status, int(any(result["findings"] for result in results))))


def _play_summary(scene: "Scene", playthrough: "Playthrough") -> Summary:
    record = scene.attempt
    return {
        "frames": [str(scene.evidence / frame.file) for frame in playthrough.frames],
        **playthrough.model_dump(mode="json", include={"findings", "notes", "complete"}),
        **({"model": record.model, "task": record.task} if record else {}),
    }


def _print_playthrough(result: Summary) -> None:
    outcome = "flagged" if result["findings"] else "no findings" if result["complete"] else "not played to the end"
    print_result(f"{result['scene']}: {outcome}", result["findings"], [*result["notes"], *result["frames"]])
