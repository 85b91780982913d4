"""Opens the library for a run, and proves that it still is what its hash says.

A sync never changes a library. It builds another beside it and then replaces the manifest, so a run keeps the files
that it started with, and a sync that is cut short leaves the last library whole.
"""

import fcntl
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import BinaryIO, Self

from asset_library.lock import Lock, read_json
from asset_library.packs import Name, library_hash
from asset_library.settings import AssetSettings
from paragone_base.errors import InputError, MachineError
from paragone_base.files import hash_file, json_bytes, write_atomically
from paragone_base.settings import Section, Settings, validated
from paragone_base.trees import walk

FORMAT = 1
MANIFEST = "library.json"
LIBRARIES = "libraries"
INDEX = "index.json"


@dataclass(frozen=True)
class Library:
    """A built asset library on disk.

    `counts` maps a kind to its number of assets. `pending` names the packs that no sync could fetch yet.
    """

    folder: Path
    hash: str
    counts: Mapping[str, int]
    pending: tuple[str, ...] = ()


class Manifest(Section):
    """The current library. `files` also covers the index and thumbnails, which `hash` leaves out."""

    format: int = FORMAT
    name: Name
    hash: str
    counts: dict[str, int]
    packs: dict[str, str]
    pending: tuple[str, ...]
    files: dict[str, str]

    @classmethod
    def read(cls, home: Path) -> Self | None:
        """The manifest in a library folder, or None if it has none."""
        path = home / MANIFEST
        if not path.exists():
            return None
        return validated(cls, read_json(path, FORMAT, "Delete it and run `paragone assets sync`."), f"{path}:")

    def write(self, home: Path) -> None:
        """Replace the manifest in a library folder, atomically."""
        write_atomically(home / MANIFEST, json_bytes(self.model_dump(mode="json")))

    def library(self, home: Path) -> Library:
        """The library under `home` that this manifest describes."""
        return Library(home / LIBRARIES / self.name, self.hash, self.counts, self.pending)


def open_library(settings: Settings) -> Library | None:
    """Open the current library for a run, or return None if there is none or it is empty.

    Raises InputError if it is not the lock's, and MachineError if its files were changed.
    """
    chosen = AssetSettings.read(settings)
    manifest = Manifest.read(chosen.folder)
    lock = Lock.read(chosen.lock)
    if lock and (problems := lock_differences(manifest, lock)):
        raise InputError(f"The asset library is not that of {chosen.lock}: {_first(problems)}")
    if not manifest or not manifest.counts:
        return None
    library = manifest.library(chosen.folder)
    with suppress(OSError):  # A shared, read-only folder may allow no locks.
        _hold(library.folder)
    if problems := file_differences(manifest, library.folder):
        raise MachineError(f"The asset library in {library.folder} was changed: {_first(problems)}")
    return library


def verify_library(settings: AssetSettings) -> tuple[Library | None, list[str]]:
    """Hash every file, and return the library with a line for each difference from the lock."""
    lock, manifest = Lock.read(settings.lock), Manifest.read(settings.folder)
    if not lock:
        raise InputError(f"There is no lock at {settings.lock}. Run `paragone assets sync`, or copy your team's there.")
    problems = lock_differences(manifest, lock)
    if not manifest:
        return None, problems or ["there is no library"]
    library = manifest.library(settings.folder)
    return library, problems + file_differences(manifest, library.folder, read_all=True)


def _first(problems: list[str]) -> str:
    more = f", and {len(problems) - 1} more" if problems[1:] else ""
    return f"{problems[0]}{more}. Run `paragone assets sync`."


@cache
def _hold(folder: Path) -> BinaryIO:
    """Keep a later sync from removing this library while the process lives."""
    file = folder.with_suffix(".held").open("rb")
    fcntl.flock(file, fcntl.LOCK_SH)
    return file


def lock_differences(manifest: Manifest | None, lock: Lock) -> list[str]:
    """Say how the installed packs differ from the lock, one line each."""
    locked = {pack.key: pack.digest for pack in lock.packs}
    if not manifest:
        return [f"{key} is missing" for key in locked]
    problems = [f"{key} is not in the lock" for key in manifest.packs if key not in locked]
    for pack in lock.packs:
        has_files = all(manifest.files.get(f"{pack.key}/{name}") == digest for name, digest in pack.files.items())
        if manifest.packs.get(pack.key) != locked[pack.key] or not has_files:
            problems.append(f"{pack.key} {'differs from the lock' if pack.key in manifest.packs else 'is missing'}")
    if not problems and manifest.hash != library_hash(lock.packs):
        problems.append("another version of Paragone indexed it")
    return problems


def file_differences(manifest: Manifest, folder: Path, *, read_all: bool = False) -> list[str]:
    """Say how a library's files differ from its manifest, one line each.

    Without `read_all`, a file is read only if its size or times have changed since it last matched. Any write changes
    the ctime.
    """
    stamps_path = folder.with_suffix(".stamps")
    known: dict[str, list[int]] = {}
    if not read_all:
        with suppress(OSError, ValueError):
            known = dict(json.loads(stamps_path.read_bytes()))
    problems, stamps = [], {}
    missing = set(manifest.files)
    for item in walk(folder):
        name, status = str(item.path), item.status
        stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        missing.discard(name)
        needed = 0o005 if item.is_folder else 0o004
        if status.st_mode & needed != needed:
            problems.append(f"{name} is not readable by every user")
        elif name not in manifest.files:
            if not item.is_folder and item.path.name != ".DS_Store":  # Finder leaves one wherever it looks.
                problems.append(f"{name} was added")
        elif item.is_file and (known.get(name) == stamp or hash_file(folder / name) == manifest.files[name]):
            stamps[name] = stamp
        else:
            problems.append(f"{name} has other content")
    if stamps != known:
        with suppress(OSError):
            write_atomically(stamps_path, json.dumps(stamps).encode())
    return problems + [f"{name} is missing" for name in sorted(missing)]
