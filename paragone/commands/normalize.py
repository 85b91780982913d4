from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from paragone.options import DEFAULT_RUNS, JsonOption, RunsOption, command_app
from paragone.terminal import note, print_json, print_table
from paragone_base import InputError

if TYPE_CHECKING:
    from harness.audio import Outcome
    from harness.music import MusicSettings

app = command_app()

DualMonoOption = Annotated[bool, typer.Option("--dual-mono", help="Meter mono as it plays, from two speakers.")]

_NUMBERS = ["LUFS", "dBTP", "Gain dB", "LUFS after", "dBTP after"]


@app.command()
def normalize(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE", help="Audio, or video with sound.", readable=False)
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="Where to write each STEM.mp3.")
    ] = None,
    dual_mono: DualMonoOption = False,
    seconds: Annotated[
        int | None, typer.Option(metavar="S", min=1, help="The length that was asked for: flag tracks far from it.")
    ] = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", min=1, help="Use at most so many cores.")] = None,
    stored: Annotated[
        bool, typer.Option("--stored", help="In place of files: redo the runs folder's mono tracks, for --dual-mono.")
    ] = False,
    runs: RunsOption = DEFAULT_RUNS,
    as_json: JsonOption = False,
) -> None:
    """Bring tracks to -16 LUFS with one gain, as 320 kbit/s MP3."""
    from harness.audio import normalize_files
    from harness.music import MusicSettings
    from paragone_base.settings import Settings

    settings = MusicSettings.read(Settings.load(), dual_mono)
    if stored:
        if files or out or seconds or jobs:
            raise InputError("--stored works on the runs folder, so it takes no files, --out, --seconds or --jobs.")
        raise typer.Exit(_redo_stored(runs, settings, as_json))
    if not files or not out:
        raise InputError("Name the files and where to write them: paragone normalize FILE... --out DIR.")
    done = count(1)
    outcomes = normalize_files(
        files,
        out,
        settings,
        asked_seconds=seconds,
        jobs=jobs,
        on_done=lambda path: note(f"[{next(done)}/{len(files)}] {path}"),
    )
    for outcome in outcomes:
        for text in [outcome.error] if outcome.error else [flag.detail for flag in outcome.flags]:
            note(f"{outcome.input}: {text}")
    if as_json:
        print_json([_summary(outcome) for outcome in outcomes])
    else:
        print_table(["Input", *_NUMBERS, "Output", "Notes"], map(_row, outcomes), right=_NUMBERS)
    raise typer.Exit(int(any(outcome.error for outcome in outcomes)))


def _redo_stored(runs: Path, settings: "MusicSettings", as_json: bool) -> int:
    from harness.music.tracks import Normalizer
    from harness.store import RunStore
    from paragone.attempt_table import name_damage, print_attempts
    from task_specs.benchmarks import benchmarks_of

    if not runs.is_dir():
        raise InputError(f"There is no runs folder at {runs}. Name one with --runs.")
    redone = Normalizer(RunStore(runs), settings).redo_mono()
    note(f"Mono tracks normalised again: {len(redone)}.")
    damaged = [damage for name in benchmarks_of("audio") for damage in RunStore(runs).scan(name).damaged]
    return print_attempts(redone, as_json) | name_damage(damaged)


def _summary(outcome: "Outcome") -> dict[str, Any]:
    if not (track := outcome.track):
        return {"input": str(outcome.input), "error": outcome.error}
    return {
        "input": str(outcome.input),
        "output": str(outcome.output),
        **asdict(track.before),
        **{name: value for name, value in asdict(track).items() if name != "before"},
        "flags": [flag.model_dump() for flag in outcome.flags],
    }


def _row(outcome: "Outcome") -> list[object]:
    if not (track := outcome.track):
        return [outcome.input, *"-" * len(_NUMBERS), "-", "error"]
    before, after = ([f"{value:z.1f}" for value in asdict(level).values()] for level in (track.before, track.after))
    notes = ["capped"] * track.capped + [flag.code for flag in outcome.flags]
    return [outcome.input, *before, f"{track.gain_db:+z.1f}", *after, outcome.output, ", ".join(notes)]
