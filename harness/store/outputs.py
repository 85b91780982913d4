"""The one rule for where a report or an export may go: never onto a file that Paragone keeps."""

import os
from pathlib import Path

from harness.store.layout import DEMO_MARK, DISCARDED, JUDGED, LOGS, MERGING, PANEL, SUBMISSIONS, VENDOR
from harness.store.record import RECORD_FILE
from paragone_base import InputError
from paragone_base.files import cache_folder
from paragone_base.settings import FILE_NAME
from task_specs import BENCHMARKS
from task_specs.folder import MANIFEST, PROMPTS

_IN_RUNS = {
    name.casefold() for name in (*BENCHMARKS, DEMO_MARK, DISCARDED, JUDGED, LOGS, MERGING, PANEL, SUBMISSIONS, VENDOR)
}
_SIGNS_OF_RUNS = (
    f"{PANEL}/panel.db",
    *(f"{name}/*/*/{RECORD_FILE}" for name in BENCHMARKS),
    *(f"{DISCARDED}/{name}" for name in BENCHMARKS),
    *(f"{SUBMISSIONS}/{name}/received" for name in BENCHMARKS),
)
_BY_NAME = {
    FILE_NAME: "the settings file",
    ".env": "the file of keys",
    "assets.lock": "the asset library's lock",
    MANIFEST: "part of a suite",
    PROMPTS: "part of a suite",
}


def refuse_kept_path(path: Path, runs: Path | None = None) -> None:
    """Raise InputError if writing the file or folder `path` could replace something that Paragone keeps.

    Any runs folder is protected, and is known by what it holds. `runs` is protected even while it is empty.
    """
    for place in dict.fromkeys([Path(os.path.abspath(path)), Path(os.path.realpath(path))]):
        if what := _in_runs_folder(place, runs) or _kept_file(place):
            raise InputError(f"{path} is {what}, which Paragone keeps. Choose another --out.")


def is_runs_folder(folder: Path) -> bool:
    """Whether a folder holds attempts, discards, submitted prompts or a panel."""
    return any(any(folder.glob(sign)) for sign in _SIGNS_OF_RUNS)


def _in_runs_folder(place: Path, runs: Path | None) -> str | None:
    def is_runs(folder: Path) -> bool:
        return (runs is not None and os.path.realpath(folder) == os.path.realpath(runs)) or is_runs_folder(folder)

    if is_runs(place):
        return "a runs folder"
    for part in (place, *place.parents):
        if part.name.casefold() in _IN_RUNS and is_runs(part.parent):
            return f"in {part}" if part != place else "part of a runs folder"
        if os.path.isfile(part / RECORD_FILE):
            return "part of an attempt"
    return None


def _kept_file(place: Path) -> str | None:
    if any(place.is_relative_to(os.path.realpath(cache_folder() / name)) for name in ("toolchains", "assets")):
        return "in the cache of toolchains and assets"
    if _is_panel_database(Path(str(place).removesuffix("-wal").removesuffix("-shm"))):
        return "a panel's database"
    if not place.is_file():
        return None
    if place == Path(os.path.realpath(os.environ.get("PARAGONE_SETTINGS") or FILE_NAME)):
        return _BY_NAME[FILE_NAME]
    if place.suffix.lower() in (".md", ".txt") and place.with_name(MANIFEST).exists():
        return _BY_NAME[MANIFEST]
    return _BY_NAME.get(place.name)


def _is_panel_database(path: Path) -> bool:
    """Whether a file has the panel's SQLite application id, which identifies a backup under any name."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(72)
    return header.startswith(b"SQLite format 3\0") and header[68:] == b"PRGN"
