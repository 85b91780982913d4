"""Reads a catalog: the packs that a library should hold."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from asset_library.packs import Entry
from paragone_base.errors import InputError, require_format
from paragone_base.files import hash_json
from paragone_base.settings import Section, read_toml, validated

FORMAT = 1
MAX_PACKS = 10_000


class _Catalog(Section):
    format: int = FORMAT
    packs: list[dict[str, Any]]


def read_catalog(path: Path) -> list[Entry]:
    """Read the entries in a TOML file, or a folder of them. Raises InputError for a pack that is listed twice."""
    files = sorted(path.glob("[!.]*.toml")) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} holds no .toml file. Correct [assets] catalog.")
    entries: dict[str, Entry] = {}
    for file in files:
        for entry in _read_file(file):
            if entry.key in entries:
                raise InputError(f"{file}: {entry.key} is listed twice. Keep one.")
            if len(entries) == MAX_PACKS:
                raise InputError(f"{path} lists more than {MAX_PACKS:,} packs. Shorten it.")
            entries[entry.key] = entry
    return list(entries.values())


def _read_file(path: Path) -> Iterator[Entry]:
    content = read_toml(path)
    require_format(content.get("format", FORMAT), FORMAT, path)
    for number, table in enumerate(validated(_Catalog, content, f"{path}:").packs, 1):
        yield from _entries(table, f"{path}: [[packs]] number {number}")


def _entries(table: dict[str, Any], where: str) -> Iterator[Entry]:
    """Yield the entries of one [[packs]] table: one for `id`, or one for each of its `ids`."""
    if "ids" not in table:
        yield validated(Entry, table, where)
        return
    shared = {name: value for name, value in table.items() if name != "ids"}
    if "id" in shared or not isinstance(table["ids"], list):
        raise InputError(f'{where}: write either id = "one" or ids = ["one", "two"].')
    for name in table["ids"]:
        yield validated(Entry, shared | {"id": name}, f"{where}, {name!r}")


def catalog_hash(entries: list[Entry]) -> str:
    """A hash that changes when the catalog's entries do."""
    return hash_json({entry.key: entry.model_dump(exclude_defaults=True) for entry in entries})
