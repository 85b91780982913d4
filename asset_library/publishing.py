"""Makes a new library from stored packs, and makes it the current one in a single step."""

import fcntl
import json
import os
import secrets
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from asset_library.library import INDEX, LIBRARIES, Library, Manifest, file_differences
from asset_library.packs import INDEX_FORMAT, Pack, library_hash
from asset_library.store import Store
from paragone_base.files import hash_text
from paragone_base.trees import flush_tree, remove_tree


def publish(store: Store, packs: Sequence[Pack], pending: Sequence[str]) -> Library:
    """Build the library of these packs and make it the current one."""
    home = store.settings.folder
    packs = sorted(packs, key=lambda pack: pack.key)
    rows = []
    files: dict[str, tuple[Path, str]] = {}
    for pack in packs:
        own_rows, own_files = store.contents(pack)
        rows += own_rows
        files |= own_files
    index = json.dumps({"format": INDEX_FORMAT, "assets": rows})
    manifest = Manifest(
        name=secrets.token_hex(8),
        hash=library_hash(packs),
        counts=Counter(row["kind"] for row in rows),
        packs={pack.key: pack.digest for pack in packs},
        pending=tuple(pending),
        files={name: digest for name, (_, digest) in files.items()} | {INDEX: hash_text(index)},
    )
    last = Manifest.read(home)
    if last and last.files == manifest.files and not file_differences(last, last.library(home).folder):
        manifest = manifest.model_copy(update={"name": last.name})
    else:
        _build(manifest.library(home).folder, {name: stored for name, (stored, _) in files.items()}, index)
    manifest.write(home)
    _remove_unused(home / LIBRARIES, manifest.name)
    return manifest.library(home)


def _build(folder: Path, files: dict[str, Path], index: str) -> None:
    folder.parent.mkdir(exist_ok=True)
    folder.with_suffix(".held").touch()
    folder.mkdir()
    for name, stored in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(stored, folder / name)
        except OSError:  # Some file systems have no hard links.
            shutil.copyfile(stored, folder / name)
    (folder / INDEX).write_text(index)
    for path in (folder, *folder.rglob("*")):  # The sandbox's user is not the owner, whatever the umask.
        path.chmod(0o755 if path.is_dir() else 0o644)
    flush_tree(folder)


def _remove_unused(libraries: Path, current: str) -> None:
    for held in libraries.glob("*.held"):
        if held.stem != current:
            with held.open("w") as file, suppress(BlockingIOError):  # A run is still using it.
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                for path in (held.with_suffix(""), held.with_suffix(".stamps"), held):
                    remove_tree(path)
