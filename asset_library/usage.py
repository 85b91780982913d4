"""Finds which of the library's assets an entry holds."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asset_library.library import INDEX, Library
from paragone_base.trees import walk


@dataclass(frozen=True)
class UsedAsset:
    """An asset that a scene uses, with its credit."""

    id: str
    kind: str
    source: str
    licence: str
    page: str


def assets_used(output: Path, library: Library) -> list[UsedAsset]:
    """List the library's assets that a scene's folder holds, in order of id.

    Files are matched by content, so a renamed copy counts, and one that was converted or resized does not.
    """
    assets = json.loads((library.folder / INDEX).read_bytes())["assets"]
    owners = _owners(assets)
    found = {}
    for item in walk(output):
        if item.is_file:
            with item.open() as file:
                asset = owners.get(hashlib.file_digest(file, "sha256").hexdigest())
            if asset:
                found[asset["id"]] = UsedAsset(*(asset[name] for name in ("id", "kind", "source", "licence", "page")))
    return [found[name] for name in sorted(found)]


def _owners(assets: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """The asset that each hash points to. A texture or a map that several assets share points to none."""
    users = Counter(digest for asset in assets for digest in set(asset["files"].values()))
    owners: dict[str, dict[str, Any]] = {}
    for asset in assets:
        for path, digest in asset["files"].items():
            is_own = users[digest] == 1 and (asset["kind"] == "material" or path.endswith(".bin"))
            if is_own or path == asset["file"]:
                owners.setdefault(digest, asset)
    return owners
