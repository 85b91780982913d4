"""Poly Haven: HDRIs, materials and scanned models, as separate files with checksums."""

from enum import IntEnum
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from asset_library.errors import PackError
from asset_library.packs import Entry, Listing, is_inside
from asset_library.sources.protocol import Source, parsed
from asset_library.web import Web

# The name that a map is saved under, and the names that the API may give it.
_MAPS = {
    "color": ("diffuse", "diff", "col", "col_1", "col_01"),
    "normalgl": ("nor_gl",),
    "roughness": ("rough",),
    "metalness": ("metal",),
    "ao": ("ao",),
    "displacement": ("displacement",),
}


class _Type(IntEnum):
    HDRI = 0
    TEXTURE = 1
    MODEL = 2


class _Info(BaseModel):
    type: _Type
    name: str = ""
    tags: list[str] = []
    category: str | None = None
    authors: dict[str, Any] = {}
    dimensions: list[float] | None = None  # In millimetres.


class _File(BaseModel):
    url: str
    md5: str
    size: int
    include: dict[str, "_File"] = Field(default_factory=dict)


def page(entry: Entry) -> str:
    """The asset's page on Poly Haven."""
    return f"https://polyhaven.com/a/{entry.id}"


def fetch(entry: Entry, web: Web, folder: Path) -> tuple[Listing, Path]:
    """Download the asset's files into `folder`, checked by size and MD5, with its listing."""
    info = parsed(_Info, web.json(f"/info/{entry.id}"))
    files = _files(entry, info.type, web.json(f"/files/{entry.id}"))
    web.refuse_past_limit(page(entry), sum(file.size for file in files.values()))
    for name, file in files.items():
        if not is_inside(name):
            raise PackError(f"The source lists a file outside the pack: {name!r}.")
        web.download(file.url, folder / name, file.size, file.md5)
    width, height, *_ = [*(info.dimensions or []), 0, 0]
    return Listing(
        page=page(entry),
        tags=(info.name, *info.tags, *(info.category or "").split("/")),
        authors=tuple(info.authors),
        metres=(width / 1000, height / 1000) if info.type is _Type.TEXTURE and width and height else None,
    ), folder


def _files(entry: Entry, kind: _Type, tree: object) -> dict[str, _File]:
    if kind is _Type.TEXTURE:
        found = {
            f"{entry.id}_{saved}.jpg": file
            for saved, names in _MAPS.items()
            for name in reversed(names)
            if (file := _leaf(tree, name, entry.resolution, "jpg"))
        }
    elif kind is _Type.HDRI:
        file = _leaf(tree, "hdri", entry.resolution, "hdr")
        found = {f"{entry.id}.hdr": file} if file else {}
    else:
        file = _leaf(tree, "gltf", entry.resolution, "gltf")
        # An included file's address cannot be derived from its name: a 1k model's .bin may sit under 8k/.
        found = {f"{entry.id}_{entry.resolution}.gltf": file, **file.include} if file else {}
    if not found:
        raise PackError(f"The source has no {entry.resolution} files for it. Choose another resolution.")
    return found


def _leaf(tree: object, *path: str) -> _File | None:
    for step in path:
        tree = {name.lower(): branch for name, branch in tree.items()}.get(step) if isinstance(tree, dict) else None
    return None if tree is None else parsed(_File, tree)


SOURCE = Source("Poly Haven", lambda addresses: addresses.polyhaven, page, fetch, "https://polyhaven.com/license")
