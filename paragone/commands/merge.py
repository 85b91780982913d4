from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from paragone.options import DEFAULT_RUNS, JsonOption, RunsOption, command_app
from paragone.terminal import note, print_json, print_line, print_table, progress_shown

if TYPE_CHECKING:
    from harness.store.merge import MergeResult

app = command_app()

_ROWS = {
    "attempt": "Attempts",
    "discard": "Discards",
    "library": "Libraries",
    "prompt": "Prompts",
    "verdict": "Verdicts",
}
_COLUMNS = {"added": "Added", "updated": "Updated", "unchanged": "Already here"}
_NAMED = {"set_aside": "Set aside", "clash": "Clash", "damaged": "Damaged", "running": "Running"}


@app.command()
def merge(
    sources: Annotated[list[Path], typer.Argument(metavar="SOURCE...", help="Runs folders. They are only read.")],
    runs: RunsOption = DEFAULT_RUNS,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and write nothing.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Bring the attempts of other runs folders into this one."""
    from paragone.api import entries

    with progress_shown("Merging") as progress:
        result = entries.merge(sources, runs, dry_run=dry_run, progress=progress)
    if as_json:
        print_json([asdict(item) | {"path": str(item.path)} for item in result.items])
    else:
        _print_result(result, runs)
    for panel in result.panels:
        note(f"The votes and reviews in {panel} stay there. To rate them with these, export both panels.")
    raise typer.Exit(int(bool(result.problems)))


def _print_result(result: "MergeResult", runs: Path) -> None:
    counts = Counter[tuple[str, str]]((item.kind, item.outcome) for item in result.items)
    rows = [[title, *(f"{counts[kind, outcome]:,}" for outcome in _COLUMNS)] for kind, title in _ROWS.items()]
    print_table(["", *_COLUMNS.values()], rows, right=_COLUMNS.values())
    print_line()
    for item in result.items:
        if item.outcome in _NAMED:
            name = " ".join(filter(None, [item.benchmark, item.model, item.task]))
            print_line(f"{_NAMED[item.outcome]}: {name}: {item.detail}")
    left = f", except for the {len(result.problems):,} named above" if result.problems else ""
    print_line(f"Dry run: nothing was written to {runs}." if result.dry_run else f"Merged into {runs}{left}.")
