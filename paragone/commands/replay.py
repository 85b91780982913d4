from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from paragone.options import DEFAULT_RUNS, JsonOption, ModelsFilter, RunsOption, SandboxName, SandboxOption, command_app
from paragone.terminal import note, print_json, print_line, print_table
from paragone_base import MachineError

if TYPE_CHECKING:
    from harness.agent.rerun import Rerun
    from harness.store import Finding

app = command_app()


@app.command()
def replay(
    models: ModelsFilter = None,
    tasks: Annotated[
        list[str] | None, typer.Option("--task", metavar="ID", help="Only this task. Repeat it for more.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="Where the report goes.")] = Path("replay"),
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Attempts at once.  [default: as many as fit]")
    ] = None,
    runs: RunsOption = DEFAULT_RUNS,
    sandbox: SandboxOption = SandboxName.AUTO,
    as_json: JsonOption = False,
) -> None:
    """Run stored 3D attempts' commands again on today's toolchain."""
    from paragone.api import replaying
    from paragone.attempt_table import name_damage

    result = replaying.replay(runs, models or [], tasks or [], out, jobs, sandbox.value, note)
    reruns = result.reruns
    if as_json:
        print_json([_summary(done) for done in reruns])
    else:
        print_table(["Model", "Task", "Stored", "Replayed", "Commands that ended otherwise"], map(_row, reruns))
    changed = sum(done.is_changed for done in reruns)
    (note if as_json else print_line)(
        f"{changed} of {len(reruns)} verdicts changed. The screenshots are in {result.report}"
    )
    for fault in result.faults:
        note(f"paragone: {fault}")
    status = max(name_damage(result.damaged), int(changed > 0))
    raise typer.Exit(MachineError.exit_status if result.faults else status)


def _row(done: "Rerun") -> list[str]:
    from paragone.verdicts import ruling

    record, now = done.stored.record, ruling(done.verdict.reasons) + " (changed)" * done.is_changed
    return [record.model, record.task, ruling(record.reasons), now, f"{len(done.changed_commands)} of {done.commands}"]


def _summary(done: "Rerun") -> dict[str, Any]:
    def side(reasons: list["Finding"]) -> dict[str, Any]:
        return {"eligible": not reasons, "reasons": [reason.model_dump() for reason in reasons]}

    record = done.stored.record
    return {
        "model": record.model,
        "task": record.task,
        "changed": done.is_changed,
        "stored": side(record.reasons),
        "replayed": side(done.verdict.reasons),
        "conditions": done.conditions,
        "changed_commands": [asdict(command) for command in done.changed_commands],
        "path": str(done.evidence),
    }
