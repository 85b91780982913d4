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
from paragone.terminal import print_line

if TYPE_CHECKING:
    from harness.checker import Verdict
    from harness.checker.batch import Scene

app = command_app()


@app.command()
def check(
    scenes: ScenesArgument = None,
    stored: Annotated[bool, typer.Option("--stored", help="Rule again on the entries in the runs folder.")] = False,
    models: ModelsOption = None,
    tasks: TasksOption = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="S", help="Seconds to load and draw a first frame.  [default: 60]")
    ] = None,
    out: OutOption = None,
    jobs: JobsOption = 1,
    runs: RunsOption = DEFAULT_RUNS,
    sandbox: SandboxOption = SandboxName.AUTO,
    as_json: JsonOption = False,
) -> None:
    """Rule on scenes: do they load, keep rendering, show a picture, and work offline without errors?"""
    from harness.checker.batch import CHECKING, Batch

    batch = Batch.choose(CHECKING, scenes or [], stored, runs, models or [], tasks or [], out)
    results, status = work_through(batch, sandbox, jobs, timeout, _verdict_summary, None if as_json else _print_verdict)
    eligible = sum(result["eligible"] for result in results)
    if not as_json and (stored or len(batch.scenes) > 1):
        changed = sum(result.get("was_eligible") not in (None, result["eligible"]) for result in results)
        print_line(f"{eligible} of {len(batch.scenes)} eligible." + f" Verdicts that changed: {changed}." * stored)
    raise typer.Exit(max(status, int(eligible < len(results))))


def _verdict_summary(scene: "Scene", verdict: "Verdict") -> Summary:
    from harness.store.stored import SCREENSHOT

    screenshot, record = scene.evidence / SCREENSHOT, scene.attempt
    return {
        "eligible": verdict.eligible,
        **verdict.model_dump(mode="json", include={"reasons", "first_frame_seconds", "frames_per_second"}),
        "screenshot": str(screenshot) if screenshot.exists() else None,
        "evidence": str(scene.evidence),
        **({"model": record.model, "task": record.task, "was_eligible": record.eligible} if record else {}),
    }


def _print_verdict(result: Summary) -> None:
    words = {True: "eligible", False: "ineligible"}
    line = f"{result['scene']}: {words[result['eligible']]}"
    if result.get("was_eligible") not in (None, result["eligible"]):
        line += f" (was {words[result['was_eligible']]})"
    if result["first_frame_seconds"] is not None:
        line += f", first frame after {result['first_frame_seconds']:.1f} s"
    if result["frames_per_second"]:
        line += f", {result['frames_per_second']:g} frames a second"
    print_result(line, result["reasons"], filter(None, [result["screenshot"]]))
