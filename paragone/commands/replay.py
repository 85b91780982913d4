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
    from harness.agent.rerun import rerun_all
    from harness.agent.studio import Studio
    from harness.checker.batch import stored_scenes
    from harness.store import RunStore
    from paragone.attempt_table import name_damage
    from paragone_base.settings import Settings
    from viewer.replay_report import write_replay_report

    store = RunStore(runs)
    found = stored_scenes(store, models or [], tasks or [], lambda record: record.is_settled, "checked 3D attempt")
    studio = Studio.open(Settings.load(), sandbox.value, note)
    note(f"Replaying {len(found.attempts)} attempts with three.js {studio.toolchain.versions['three']}")
    reruns, faults = rerun_all(found.attempts, studio, out, jobs or studio.capacity(), note)
    report = write_replay_report(reruns, faults, out)
    if as_json:
        print_json([_summary(done) for done in reruns])
    else:
        print_table(["Model", "Task", "Stored", "Replayed", "Commands that ended otherwise"], map(_row, reruns))
    changed = sum(done.is_changed for done in reruns)
    (note if as_json else print_line)(f"{changed} of {len(reruns)} verdicts changed. The screenshots are in {report}")
    for fault in faults:
        note(f"paragone: {fault}")
    status = max(name_damage(found.damaged), int(changed > 0))
    raise typer.Exit(MachineError.exit_status if faults else status)


def _row(done: "Rerun") -> list[str]:
    from paragone.attempt_table import ruling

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
