"""`paragone tasks`: the briefs and prompts, and prompts that people send in."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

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
from paragone.terminal import note, print_json, print_line, print_table
from paragone_base.errors import InputError, nearest

if TYPE_CHECKING:
    from task_specs import Suite, Task

app = command_app("List, show and check briefs and prompts, and take in submitted prompts.")

IdsArgument = Annotated[list[str], typer.Argument(metavar="ID...", help="Ids from paragone tasks pending.")]
ReviseOption = Annotated[bool, typer.Option("--revise", help="Replace an earlier decision.")]


@app.command("list")
def list_tasks(
    benchmark: BenchmarkArgument,
    sample: Annotated[
        int | None, typer.Option("--sample", metavar="N", help="Only the N tasks that run --sample takes.")
    ] = None,
    suite: SuiteOption = None,
    runs: RunsOption = DEFAULT_RUNS,
    as_json: JsonOption = False,
) -> None:
    """List the tasks in the rotation."""
    import task_specs

    loaded = task_specs.load_suite(benchmark, suite, runs=runs)
    tasks = loaded.tasks if sample is None else task_specs.sample(loaded, sample)
    if as_json:
        print_json([{"id": task.id, "category": task.category, "text": task.text} for task in tasks])
        return
    row = task_specs.BENCHMARKS[benchmark]
    heading, field = {"brief": ("Title", "title"), "prompt": ("Prompt", "text")}[row.task_noun]
    rows = [(task.id, task.category, getattr(task, field)) for task in tasks]
    print_table(("Task", row.category.capitalize(), heading), rows)
    note(f"{len(tasks):,} of {len(loaded.tasks):,} tasks in {_named(loaded)}. {loaded.description}".strip())


@app.command()
def show(
    names: Annotated[list[str], typer.Argument(metavar="[BENCHMARK] ID")],
    suite: SuiteOption = None,
    max_turns: Annotated[int | None, typer.Option(metavar="N", help="As given to run.")] = None,
    time_limit: Annotated[float | None, typer.Option(metavar="S", help="As given to run.")] = None,
    sandbox: SandboxOption = SandboxName.AUTO,
    runs: RunsOption = DEFAULT_RUNS,
    as_json: JsonOption = False,
) -> None:
    """Print a task, and for a brief the exact instructions that a model gets with it."""
    from paragone_base.settings import Settings
    from task_specs import BENCHMARKS, picture_notices

    if len(names) > 2:
        raise InputError("Name one task, as in: paragone tasks show 3d black-hole")
    loaded, task = _find(names[0] if len(names) == 2 else None, names[-1], suite, runs)
    instructions = None
    for notice in picture_notices([task]):
        note(notice)
    if BENCHMARKS[task.benchmark].has_turns:
        from harness.agent import instructions_for
        from harness.pipeline import with_flags

        settings = with_flags(Settings.load(), BENCHMARKS[task.benchmark], max_turns=max_turns, time_limit=time_limit)
        instructions = instructions_for(settings, sandbox=sandbox.value)
    if as_json:
        about = {"name": loaded.name, "version": loaded.version, "hash": loaded.hash}
        print_json(asdict(task) | {"hash": task.hash, "suite": about, "instructions": instructions})
        return
    note(f"{task.id} ({task.category}, hash {task.hash[:12]}) in {_named(loaded)}")
    text = f"===== Instructions =====\n{instructions}\n\n===== Brief =====\n{task.text}" if instructions else task.text
    for line in text.split("\n"):
        print_line(line)


@app.command()
def lint(
    target: Annotated[
        str | None, typer.Argument(metavar="[BENCHMARK|DIR]", help="By default, every suite in force.")
    ] = None,
    suite: SuiteOption = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too, as built-in suites do.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Check a suite against the rules for briefs and prompts."""
    from task_specs import BENCHMARKS, lint, load_suite

    if target and not suite and target.lower() not in BENCHMARKS and (Path(target).exists() or "/" in target):
        suite, target = Path(target), None
    reports = []
    for benchmark in _benchmarks(target, suite):
        loaded = load_suite(benchmark, suite)
        findings = lint(loaded)
        held = strict or loaded.built_in
        passed = not any(held or finding.level == "error" for finding in findings)
        about = {"benchmark": benchmark, "name": loaded.name, "version": loaded.version, "hash": loaded.hash}
        reports.append(about | {"tasks": len(loaded.tasks), "passed": passed, "findings": list(map(asdict, findings))})
        if not as_json:
            for finding in findings:
                print_line(f"{finding.level}: {finding.task or benchmark}: {finding.detail} [{finding.code}]")
            print_line(
                f"{benchmark}: {_named(loaded)}, {len(loaded.tasks):,} tasks: {'passed' if passed else 'FAILED'}"
            )
    if as_json:
        print_json(reports)
    if not all(report["passed"] for report in reports):
        raise typer.Exit(1)


@app.command()
def submit(
    benchmark: BenchmarkArgument,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="One prompt a line, or CSV with a prompt column.")],
    submitter: Annotated[str, typer.Option(metavar="NAME", help="Who sent them.")] = "",
    suite: SuiteOption = None,
    runs: RunsOption = DEFAULT_RUNS,
    as_json: JsonOption = False,
) -> None:
    """Send in music prompts. They wait outside the rotation until they are approved."""
    from task_specs import Submissions, load_suite
    from task_specs.prompt_file import read_prompts

    lines, texts = zip(*read_prompts(file), strict=True)
    loaded = load_suite(benchmark, suite)
    receipts = Submissions(runs).submit(benchmark, texts, submitter=submitter, suite=loaded)
    accepted = sum(receipt.status == "accepted" for receipt in receipts)
    if as_json:
        print_json([{"line": line} | asdict(receipt) for line, receipt in zip(lines, receipts, strict=True)])
    else:
        rows = [
            (line, receipt.status, receipt.id or "", receipt.text if receipt.status == "accepted" else receipt.detail)
            for line, receipt in zip(lines, receipts, strict=True)
        ]
        print_table(("Line", "Status", "Id", "Prompt or problem"), rows, right=("Line",))
    then = f" Next: paragone tasks approve {benchmark} ID --genre GENRE" if accepted else ""
    note(f"Accepted {accepted:,} of {len(receipts):,}.{then}")
    if accepted < len(receipts):
        raise typer.Exit(1)


@app.command()
def pending(benchmark: BenchmarkArgument, runs: RunsOption = DEFAULT_RUNS, as_json: JsonOption = False) -> None:
    """List the submitted prompts that wait for a decision."""
    from task_specs import Submissions, Task
    from task_specs.linting import lint_task

    waiting = Submissions(runs).pending(benchmark)
    warnings = {
        one.id: [finding.code for finding in lint_task(Task(benchmark, one.id, "", one.text))] for one in waiting
    }
    if as_json:
        print_json([one.model_dump(mode="json") | {"warnings": warnings[one.id]} for one in waiting])
    elif waiting:
        rows = [
            (one.id, f"{one.submitted_at:%Y-%m-%d}", one.submitter, ", ".join(warnings[one.id]), one.text)
            for one in waiting
        ]
        print_table(("Id", "Submitted", "By", "Warnings", "Prompt"), rows)
    else:
        note(f"No {benchmark} prompts are waiting in {runs}.")


@app.command()
def approve(
    benchmark: BenchmarkArgument,
    ids: IdsArgument,
    genre: Annotated[str, typer.Option("--genre", metavar="GENRE", help="Its name, or a word of it such as jazz.")],
    revise: ReviseOption = False,
    suite: SuiteOption = None,
    runs: RunsOption = DEFAULT_RUNS,
    as_json: JsonOption = False,
) -> None:
    """Give submitted prompts a genre, which puts them in the rotation."""
    from task_specs import Submissions, load_suite

    submissions, loaded = Submissions(runs), load_suite(benchmark, suite)
    approved = []
    for submission in [submissions.find(benchmark, name) for name in ids]:
        task = submissions.approve(benchmark, submission.id, genre, suite=loaded, revise=revise)
        approved.append({"id": task.id, "category": task.category, "text": task.text})
        if not as_json:
            print_line(f"Approved {task.id} as {task.category}: {task.text}")
    if as_json:
        print_json(approved)


@app.command()
def reject(
    benchmark: BenchmarkArgument,
    ids: IdsArgument,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Stays on record.")],
    revise: ReviseOption = False,
    runs: RunsOption = DEFAULT_RUNS,
) -> None:
    """Keep submitted prompts out of the rotation."""
    from task_specs import Submissions

    submissions = Submissions(runs)
    for submission in [submissions.find(benchmark, name) for name in ids]:
        submissions.reject(benchmark, submission.id, reason, revise=revise)
        print_line(f"Rejected {submission.id}: {submission.text}")


def _named(suite: "Suite") -> str:
    return f"{suite.name} {suite.version} (hash {suite.hash[:12]})"


def _benchmarks(typed: str | None, folder: Path | None) -> "list[str]":
    from task_specs import BENCHMARKS, benchmark_named
    from task_specs.selection import benchmarks_in

    if typed:
        return [benchmark_named(typed).name]
    return benchmarks_in(folder) if folder else list(BENCHMARKS)


def _find(benchmark: str | None, task_id: str, folder: Path | None, runs: Path) -> "tuple[Suite, Task]":
    from task_specs import load_suite

    suites = [load_suite(name, folder, runs=runs) for name in _benchmarks(benchmark, folder)]
    found = [(suite, task) for suite in suites for task in suite.tasks if task.id == task_id.strip().lower()]
    if len(found) > 1:
        raise InputError(f"Several benchmarks have a task {task_id!r}. Name the benchmark before it.")
    if not found:
        hint = nearest(task_id, (task.id for suite in suites for task in suite.tasks))
        raise InputError(f"There is no task {task_id!r}.{hint} See paragone tasks list {benchmark or 'BENCHMARK'}.")
    return found[0]
