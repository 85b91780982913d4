from pathlib import Path
from typing import Annotated

import typer

from paragone.commands.normalize import DualMonoOption
from paragone.options import (
    DEFAULT_RUNS,
    BenchmarkArgument,
    JsonOption,
    RunsOption,
    SandboxName,
    SandboxOption,
    SuiteOption,
    command_app,
)
from paragone.terminal import note
from paragone_base import InputError

app = command_app()


@app.command()
def run(
    benchmark: BenchmarkArgument,
    models: Annotated[
        list[str],
        typer.Option("--model", metavar="M", help="PROVIDER/ID, or a name in paragone.toml. Repeat it for more."),
    ],
    agents: Annotated[
        list[str] | None,
        typer.Option(
            "--agent",
            metavar="NAME",
            help="stirrup, mini-swe-agent, codex, or a name in paragone.toml. Repeat it for more.  [default: paragone]",
        ),
    ] = None,
    tasks: Annotated[
        list[str] | None, typer.Option("--task", metavar="ID", help="Only this task. Repeat it for more.")
    ] = None,
    sample: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Only N tasks, balanced and the same every time.")
    ] = None,
    suite: SuiteOption = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="The models' server.")] = None,
    max_turns: Annotated[int | None, typer.Option(metavar="N", help="Turns for a 3D task.  [default: 250]")] = None,
    time_limit: Annotated[
        float | None, typer.Option(metavar="S", help="Seconds for a 3D task.  [default: 10800]")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Attempts at once.  [default: as many as fit]")
    ] = None,
    budget: Annotated[
        float | None, typer.Option(metavar="USD", min=0, help="Pause before these attempts cost more than this.")
    ] = None,
    dual_mono: DualMonoOption = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what would run, and estimate its cost.")] = False,
    like: Annotated[
        Path | None, typer.Option(metavar="DIR", help="With --dry-run: estimate from this runs folder too.")
    ] = None,
    accept: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Let new entries meet stored ones that differ in this condition."),
    ] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster.")] = None,
    runs: RunsOption = DEFAULT_RUNS,
    sandbox: SandboxOption = SandboxName.AUTO,
    as_json: JsonOption = False,
) -> None:
    """Take models through a benchmark. The same command resumes."""
    from paragone.api.running import RunOptions, launch_of, plan
    from paragone.attempt_table import name_damage
    from paragone.plan_table import print_plan
    from paragone.run_display import print_outcome, run_in_terminal

    options = RunOptions(
        agent=agents,
        tasks=tasks or None,
        sample=sample,
        suite=suite,
        base_url=base_url,
        max_turns=max_turns,
        time_limit=time_limit,
        jobs=jobs,
        budget_usd=budget,
        dual_mono=dual_mono,
        accept=accept,
        ray=ray,
        runs=runs,
        sandbox=sandbox.value,
        log=note,
    )
    if dry_run:
        planned = plan(benchmark, models, like=like, **options)
        print_plan(planned, as_json)
        raise typer.Exit(name_damage(planned.damaged))
    if like:
        raise InputError("--like is for an estimate. Add --dry-run, or leave it out.")
    outcome, was_signalled = run_in_terminal(launch_of(benchmark, models, **options))
    raise typer.Exit(print_outcome(outcome, was_signalled, as_json))
