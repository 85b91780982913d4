from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from paragone.options import DEFAULT_RUNS, JsonOption, RunsOption, command_app
from paragone.terminal import note, print_json, print_table
from paragone_base import InputError

if TYPE_CHECKING:
    from harness.audio import Outcome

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
    from paragone.api import audio

    if stored:
        if files or out or seconds or jobs:
            raise InputError("--stored works on the runs folder, so it takes no files, --out, --seconds or --jobs.")
        from paragone.attempt_table import name_damage, print_attempts

        redone, damaged = audio.normalize_stored(runs, dual_mono)
        note(f"Mono tracks normalised again: {len(redone)}.")
        raise typer.Exit(print_attempts(redone, as_json) | name_damage(damaged))
    if not files or not out:
        raise InputError("Name the files and where to write them: paragone normalize FILE... --out DIR.")
    outcomes = audio.normalize(files, out, dual_mono=dual_mono, seconds=seconds, jobs=jobs, log=note)
    for outcome in outcomes:
        for text in [outcome.error] if outcome.error else [flag.detail for flag in outcome.flags]:
            note(f"{outcome.input}: {text}")
    if as_json:
        print_json([_summary(outcome) for outcome in outcomes])
    else:
        print_table(["Input", *_NUMBERS, "Output", "Notes"], map(_row, outcomes), right=_NUMBERS)
    raise typer.Exit(int(any(outcome.error for outcome in outcomes)))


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
