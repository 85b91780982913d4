from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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

if TYPE_CHECKING:
    from harness.music import MusicSettings
    from harness.store import RunStore, StoredAttempt
    from task_specs import Suite

app = command_app()


@app.command()
def import_(
    benchmark: BenchmarkArgument,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Holds TASK.ext for music, TASK/index.html for 3D.")],
    model: Annotated[str, typer.Option(metavar="M", help="Any name for what made them.")],
    suite: SuiteOption = None,
    dual_mono: DualMonoOption = False,
    runs: RunsOption = DEFAULT_RUNS,
    sandbox: SandboxOption = SandboxName.AUTO,
    as_json: JsonOption = False,
) -> None:
    """Add tracks or scenes that were made elsewhere. Tracks are normalised, and scenes are checked."""
    from harness.store import RunStore
    from paragone.attempt_table import print_attempts
    from paragone_base.settings import Settings
    from task_specs import load_suite

    settings, store = Settings.load(), RunStore(runs)
    loaded = load_suite(benchmark, suite, settings, runs)
    if benchmark == "3d":
        from harness.checker import Checker
        from harness.checker.importing import import_scenes

        if dual_mono:
            raise InputError("--dual-mono is for music only. Leave it out.")
        attempts = import_scenes(
            store, loaded, model, folder, lambda: Checker.open(settings, sandbox.value, note), note
        )
    else:
        from harness.music import MusicSettings

        attempts = _import_music(store, loaded, model, folder, MusicSettings.read(settings, dual_mono))
    raise typer.Exit(print_attempts(attempts, as_json))


def _import_music(
    store: "RunStore", suite: "Suite", model: str, folder: Path, settings: "MusicSettings"
) -> list["StoredAttempt"]:
    from harness.music.importing import import_tracks, match_files, stray_notice

    earlier = {stored.record.task for stored in store.attempts(suite.benchmark, model) if stored.record.begun}
    matches, done = match_files(suite, folder), count(1)
    missing = [task.id for task in suite.tasks if task not in matches.files and task.id not in earlier]
    strays = [stray_notice(suite, path) for path in matches.strays]
    if not matches.files and not matches.unusable:
        for line in strays:
            note(line)
        raise InputError(
            f"No file in {folder} is named after a prompt, as {suite.tasks[0].id}.mp3 would be. "
            f"See paragone tasks list {suite.benchmark}."
        )
    total = len(matches.files)
    attempts = import_tracks(
        store, suite, model, matches, settings, lambda path: note(f"[{next(done)}/{total}] {path}")
    )
    for line in strays:
        note(line)
    if missing:
        note(f"Prompts with no file ({len(missing)} of {len(suite.tasks)}): {', '.join(missing)}")
    return attempts
