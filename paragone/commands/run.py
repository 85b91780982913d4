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

app = command_app()


@app.command()
def run(
    benchmark: BenchmarkArgument,
    models: Annotated[
        list[str],
        typer.Option("--model", metavar="M", help="PROVIDER/ID, or a name in paragone.toml. Repeat it for more."),
    ],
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
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what would run, and spend nothing.")] = False,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster.")] = None,
    runs: RunsOption = DEFAULT_RUNS,
    sandbox: SandboxOption = SandboxName.AUTO,
    as_json: JsonOption = False,
) -> None:
    """Take models through a benchmark. The same command resumes."""
    from harness.scheduler.lineup import RunSpec
    from paragone.launching import Launch, choose_tasks, with_flags
    from paragone_base.settings import Settings
    from task_specs import load_suite

    settings = with_flags(
        Settings.load(), benchmark, max_turns=max_turns, time_limit=time_limit, dual_mono=dual_mono or None
    )
    loaded = load_suite(benchmark, suite, settings, runs)
    spec = RunSpec(benchmark, runs, settings, sandbox.value, base_url)
    launch = Launch(spec, models, loaded, choose_tasks(loaded, tasks or [], sample), jobs, budget, ray)
    raise typer.Exit(launch.show_plan(as_json) if dry_run else launch.run_and_print(as_json))
