from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from paragone.options import JsonOption, command_app
from paragone.terminal import note, print_json, print_line, print_table
from paragone_base import InputError

if TYPE_CHECKING:
    from asset_library import Library
    from asset_library.settings import AssetSettings
    from asset_library.sync import Report
    from sandboxes.inside.assets.index import Asset

app = command_app("The library of CC0 assets that models may use.")


class Kind(StrEnum):
    """The kinds of asset that --kind takes."""

    HDRI = "hdri"
    MATERIAL = "material"
    MODEL = "model"
    CHARACTER = "character"
    ANIMATION = "animation"


PackArgument = Annotated[str, typer.Argument(metavar="SOURCE/ID", help="Such as quaternius/ultimateanimatedanimals.")]


@app.command()
def sync(
    update: Annotated[
        bool, typer.Option("--update", help="Follow the catalog, and accept files that a source has changed.")
    ] = False,
    locked: Annotated[bool, typer.Option("--locked", help="Get the lock's packs, and never change the lock.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Download the lock's packs, or the catalog's if there is no lock yet."""
    from asset_library import sync as syncing
    from asset_library.progress import sync_display

    if update and locked:
        raise InputError("--update changes the lock and --locked forbids that. Give one of them.")
    settings = _settings()
    with sync_display() as display:
        report = syncing.sync(settings, display, update=update, locked=locked)
    if as_json:
        packs = [
            {"pack": result.entry.key, "state": result.state, "detail": result.detail} for result in report.results
        ]
        print_json(_summary(report.library) | {"lock_changed": report.lock_changed, "packs": packs})
    else:
        _print_report(report)
    if report.lock_changed and report.library.counts:
        _note_lock(settings)
    if report.catalog_changed and not locked:
        note("The catalog has changed since the lock was made. `paragone assets sync --update` follows it.")
    raise typer.Exit(int(any(result.state is syncing.State.FAILED for result in report.results)))


@app.command()
def add(
    pack: PackArgument,
    path: Annotated[Path, typer.Argument(metavar="ZIP_OR_DIR", exists=True, help="The pack, with its licence file.")],
    kind: Annotated[Kind | None, typer.Option(case_sensitive=False, help="animation marks a pack of clips.")] = None,
    tags: Annotated[list[str] | None, typer.Option("--tag", metavar="WORD", help="A word to find it by.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Accept other files than the lock names.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Add a pack that you downloaded by hand."""
    from asset_library.by_hand import add_pack, named_entry

    settings, entry = _settings(), named_entry(pack, kind and kind.value, tuple(tags or ()))
    added, library = add_pack(settings, entry, path, lambda line: note(f"Left out {line}"), replace=replace)
    if as_json:
        print_json(_summary(library))
    else:
        print_line(f"Added {added.key}: CC0 by {added.licence_evidence}.")
        _print_library(library)
    _note_lock(settings)


@app.command()
def remove(pack: PackArgument) -> None:
    """Take a pack out of the library and the lock."""
    from asset_library.by_hand import named_entry, remove_pack

    settings = _settings()
    _print_library(remove_pack(settings, named_entry(pack).key))
    _note_lock(settings)


@app.command()
def search(
    words: Annotated[list[str] | None, typer.Argument(metavar="WORD...", help="Of a name, tag, kind or clip.")] = None,
    kind: Annotated[Kind | None, typer.Option(case_sensitive=False, help="Only assets of this kind.")] = None,
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="List at most so many.")] = 10,
    in_json: JsonOption = False,
) -> None:
    """List what a model would find with these words."""
    from sandboxes.inside.assets.listing import as_json, overview, search_lines
    from sandboxes.inside.assets.search import search as ranked

    with _index() as (assets, folder):
        matches = ranked(assets, " ".join(words or ()), kind and kind.value)
    if in_json:
        print_json([as_json(asset, folder) for asset in matches.assets[:limit]])
    elif matches.assets:
        for line in search_lines(matches, limit, folder):
            print_line(line)
    else:
        print_line(f"Nothing matches. The library holds {overview(assets)}.")


@app.command()
def show(asset_id: Annotated[str, typer.Argument(metavar="ID")], in_json: JsonOption = False) -> None:
    """Print an asset's clips, parts, files, source and licence."""
    from sandboxes.inside.assets.index import find
    from sandboxes.inside.assets.listing import as_json, detail_lines

    with _index() as (assets, folder):
        asset = find(assets, asset_id)
    if in_json:
        print_json(as_json(asset, folder))
    else:
        for line in detail_lines(asset, folder):
            print_line(line)


@app.command()
def verify(as_json: JsonOption = False) -> None:
    """Check every file of the library against the lock."""
    from asset_library.library import verify_library

    settings = _settings()
    library, problems = verify_library(settings)
    if as_json:
        print_json({"hash": library and library.hash, "problems": problems})
    else:
        for problem in problems:
            print_line(problem)
        if library and not problems:
            print_line(f"Every file matches {settings.lock}.")
            _print_library(library)
    if problems:
        note("The library is not that of the lock. Run `paragone assets sync`.")
    raise typer.Exit(int(bool(problems)))


def _settings() -> "AssetSettings":
    from asset_library.settings import AssetSettings
    from paragone_base.settings import Settings

    return AssetSettings.read(Settings.load())


@contextmanager
def _index() -> Iterator[tuple[list["Asset"], Path]]:
    """It need not be the lock's library: a part of one can be searched too."""
    from asset_library.library import Manifest
    from sandboxes.inside.assets.index import AssetError, read_index

    home = _settings().folder
    manifest = Manifest.read(home)
    if not manifest or not manifest.counts or not manifest.library(home).folder.is_dir():
        raise InputError(f"There is no asset library in {home}. Run `paragone assets sync`.")
    folder = manifest.library(home).folder
    try:
        yield read_index(folder), folder
    except AssetError as error:
        raise InputError(str(error)) from None


def _summary(library: "Library") -> dict[str, Any]:
    return {"folder": str(library.folder), "hash": library.hash, "counts": library.counts}


def _print_report(report: "Report") -> None:
    from asset_library.sources import SOURCES
    from asset_library.sync import State

    tally = Counter((result.entry.source, result.state) for result in report.results)
    rows = [[source.title, *(tally[name, state] for state in State)] for name, source in SOURCES.items()]
    columns = [state.replace("_", " ").capitalize() for state in State]
    print_table(["Source", *columns], (row for row in rows if any(row[1:])), right=columns)
    alike: dict[tuple[State, str], list[str]] = {}
    for result in (result for result in report.results if result.detail):
        alike.setdefault((result.state, result.detail), []).append(result.entry.key)
    for (state, detail), keys in alike.items():
        more = f" and {len(keys) - 1} more" if keys[1:] else ""
        print_line(f"{'Failed' if state is State.FAILED else 'Optional'}: {keys[0]}{more}. {detail}")
    _print_library(report.library)


def _print_library(library: "Library") -> None:
    counts = ", ".join(f"{kind}: {library.counts[kind]}" for kind in Kind if kind in library.counts)
    print_line(f"Library {library.hash[:12]} ({counts or 'empty'}) is in {library.folder}")
    if library.pending:
        print_line(f"It still lacks {len(library.pending)} of the catalog's packs.")


def _note_lock(settings: "AssetSettings") -> None:
    note(f"Wrote {settings.lock}. Share it with your team, so that all get the same library.")
