from typing import Annotated

import typer

from paragone.options import DEFAULT_RUNS, JsonOption, ModelsFilter, OptionalBenchmark, RunsOption, command_app
from paragone.terminal import note, print_line, progress_shown

app = command_app()

_MOST_ATTEMPTS_LISTED = 100
_MOST_NOTES_LISTED = 20


@app.command()
def status(
    benchmark: OptionalBenchmark = None,
    models: ModelsFilter = None,
    in_full: Annotated[bool, typer.Option("--all", help="List every attempt, however many there are.")] = False,
    runs: RunsOption = DEFAULT_RUNS,
    as_json: JsonOption = False,
) -> None:
    """Show the attempts, and the runs that are under way. A long list is summed up by model."""
    from harness.scheduler.progress import live_progress
    from paragone import reporting
    from paragone.attempt_table import name_damage, print_attempts, print_by_model
    from paragone.progress_display import totals_line, working_line

    with progress_shown("Reading attempts") as progress:
        found = reporting.status(runs, benchmark, models, progress=progress)
    in_full |= as_json or len(found.attempts) <= _MOST_ATTEMPTS_LISTED
    if in_full:
        print_attempts(found.attempts, as_json)
    else:
        print_by_model(found.attempts)
        print_line("To list each attempt, add --all.")

    say = note if as_json else print_line
    if not (found.attempts or found.damaged or models):
        note(f"{runs} holds no attempts. Start some with paragone run, or name another folder with --runs.")
    if found.is_demo:
        say("This is the demo's folder: all of it is scripted or simulated.")
    notes: dict[str, list[str]] = {"Discarded": [], "Not comparable": [], "Accepted difference": []}
    for discard in found.discards:
        notes["Discarded"].append(f"{discard.benchmark} {discard.model} {discard.task}: {discard.reason}")
    for mismatch in found.mismatches:
        line = f"{mismatch.benchmark} {mismatch.task} has entries that differ in {mismatch.detail}"
        notes["Accepted difference" if mismatch.accepted else "Not comparable"].append(line)
    for label, lines in notes.items():
        if not in_full and len(lines) > _MOST_NOTES_LISTED:
            lines[_MOST_NOTES_LISTED:] = [f"{len(lines) - _MOST_NOTES_LISTED:,} more"]
        for line in lines:
            say(f"{label}: {line}")
    for run in live_progress(runs):
        for line in [*map(working_line, run.working), totals_line(run)]:
            say(line)
    raise typer.Exit(name_damage(found.damaged, found.review_problem))
