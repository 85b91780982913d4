"""Reads a library's index.json, which asset_library writes."""

import json
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from pathlib import Path

FORMAT = 1
KINDS = ("hdri", "material", "model", "character", "animation")


class AssetError(Exception):
    """The library or an asset cannot be used. The message says what to do instead."""


@dataclass(frozen=True)
class Asset:
    """One row of the index. docs/assets.md describes each field. Paths are relative to the library."""

    id: str
    kind: str
    tags: list[str]
    bytes: int
    thumbnail: str
    file: str
    files: dict[str, str]
    source: str
    page: str
    authors: list[str]
    licence: str
    licence_evidence: str
    metres: list[float] | None = None
    corner: list[float] | None = None
    triangles: int | None = None
    pixels: list[int] | None = None
    joints: int = 0
    parts: list[str] = field(default_factory=list)
    clips: dict[str, float] = field(default_factory=dict)
    maps: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The last part of the id, without the pack."""
        return self.id.rpartition("/")[2]


def read_index(library: Path) -> list[Asset]:
    """Read every asset, ignoring unknown fields. Raises AssetError if there is no index or it is too new."""
    try:
        index = json.loads((library / "index.json").read_bytes())
    except FileNotFoundError:
        raise AssetError("There is no asset library here. Make what you need in code or with Blender.") from None
    if index["format"] > FORMAT:
        raise AssetError("A later release of Paragone made this library, and this one cannot read it.")
    known = {item.name for item in fields(Asset)}
    return [Asset(**{name: value for name, value in row.items() if name in known}) for row in index["assets"]]


def find(assets: list[Asset], typed: str) -> Asset:
    """Find an asset by its id, its file or a unique end of its id, ignoring case, or raise AssetError."""
    wanted = typed.strip().lower().removeprefix("/assets/").strip("/")
    found = [asset for asset in assets if wanted in (asset.id, asset.file.lower())]
    found = found or [asset for asset in assets if asset.id.endswith(f"/{wanted}")]
    if len(found) == 1:
        return found[0]
    found = found or [asset for asset in assets if asset.id.startswith(f"{wanted}/")]
    if found:
        more = f" and {len(found) - 5} more" if found[5:] else ""
        raise AssetError(f"{typed!r} could be {', '.join(asset.id for asset in found[:5])}{more}. Give a whole id.")
    by_name = {asset.name: asset.id for asset in assets}
    close = get_close_matches(wanted.rpartition("/")[2][:100], by_name, n=3)
    hint = f"Did you mean {' or '.join(by_name[name] for name in close)}?" if close else "Search for its id."
    raise AssetError(f"There is no asset {typed[:100]!r}. {hint}")
