from pathlib import Path
from typing import Annotated

import typer

from paragone.options import DEFAULT_RUNS, BenchmarkArgument, JsonOption, ModelsFilter, RunsOption, command_app
from paragone.terminal import note, print_json
from paragone_base import MachineError

app = command_app()


@app.command()
def judge(
    benchmark: BenchmarkArgument,
    judge: Annotated[str, typer.Option("--judge", metavar="M", help="PROVIDER/ID, or a name in paragone.toml.")],
    models: ModelsFilter = None,
    tasks: Annotated[
        list[str] | None, typer.Option("--task", metavar="ID", help="Only this task. Repeat it for more.")
    ] = None,
    prompt: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own instructions for the judge.")] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="The judge's server.")] = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", min=1, help="Calls at once.  [default: 8]")] = None,
    budget: Annotated[
        float | None, typer.Option(metavar="USD", min=0, help="Pause before these verdicts cost more than this.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count the calls, and estimate their cost.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="VOTES", help="Write the judge's votes to this file.")] = None,
    runs: RunsOption = DEFAULT_RUNS,
    as_json: JsonOption = False,
) -> None:
    """Have a language model judge pairs of entries. The same command resumes."""
    from threading import Event

    from paragone.api import judging
    from paragone.attempt_table import name_damage
    from paragone.interrupts import INTERRUPTED_STATUS, pausing_on_signals
    from paragone.judge_table import print_estimate, print_judged
    from paragone.progress_display import progress_display

    stop = Event()
    with pausing_on_signals(stop.set) as signals, progress_display() as display:
        result = judging.judge(
            benchmark,
            judge,
            models=models or None,
            tasks=tasks or None,
            prompt=prompt,
            base_url=base_url,
            jobs=jobs,
            budget_usd=budget,
            dry_run=dry_run,
            out=out,
            runs=runs,
            progress=display.show,
            stop=stop,
            log=note,
        )
    if as_json:
        print_json(result.as_json())
    elif dry_run:
        print_estimate(result.plan)
    else:
        print_judged(result)
    for line in [*result.pauses, *result.faults]:
        note(f"paragone: {line}")
    status = max(name_damage(result.damaged), int(bool(result.pairs_left) and not dry_run))
    if signals and result.pairs_left:
        raise typer.Exit(INTERRUPTED_STATUS)
    raise typer.Exit(MachineError.exit_status if result.faults else status)
