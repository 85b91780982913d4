from paragone.options import DEFAULT_RUNS, JsonOption, ModelsFilter, OptionalBenchmark, RunsOption, command_app
from paragone.terminal import note, print_line

app = command_app()


@app.command()
def status(
    benchmark: OptionalBenchmark = None,
    models: ModelsFilter = None,
    runs: RunsOption = DEFAULT_RUNS,
    as_json: JsonOption = False,
) -> None:
    """Show every attempt, and the runs that are under way."""
    from harness.scheduler.progress import live_progress
    from harness.store import RunStore, pooling_mismatches
    from paragone.attempt_table import by_models, print_attempts
    from paragone.progress_display import totals_line, working_line

    store, chosen = RunStore(runs), benchmark
    everything = store.attempts(chosen)
    discarded = [stored for stored in store.discarded() if chosen in (None, stored.record.benchmark)]
    shown = by_models(everything + discarded, models, runs)
    print_attempts([stored for stored in shown if stored not in discarded], as_json)

    say = note if as_json else print_line
    if not everything:
        note(f"{runs} holds no attempts. Start some with paragone run, or name another folder with --runs.")
    if store.is_demo:
        say("This is the demo's folder: all of it is scripted or simulated.")
    for record in (stored.record for stored in shown if stored in discarded):
        if record.discarded:
            say(f"Discarded: {record.benchmark} {record.model} {record.task}: {record.discarded['reason']}")
    for mismatch in pooling_mismatches(stored.record for stored in everything):
        say(f"Not comparable: {mismatch.benchmark} {mismatch.task} has entries that differ in {mismatch.detail}")
    for progress in live_progress(runs):
        for line in [*map(working_line, progress.working), totals_line(progress)]:
            say(line)
