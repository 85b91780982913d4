"""Describes each asset of a pack, for a model that has to choose among thousands."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from asset_library.bundle import HDRIS
from asset_library.errors import PackError, UnusableFile
from asset_library.gltf import Model, Surface, malformed_reported
from asset_library.packs import Kind, Pack
from asset_library.pictures import SIDE, decoded, hdr_format, jpeg, model_thumbnail, tone_mapped
from asset_library.selection import MAPS, MODELS, PREVIEW, beside

_MOVES_ITSELF = re.compile(r"(?<![a-z])(idle|walk|run|fly|swim)", re.IGNORECASE)


@dataclass(frozen=True)
class Description:
    """What the index says about one asset.

    `files` are names in the pack, the one to load first. `facts` go into the index as they are.
    """

    kind: Kind
    files: list[str]
    thumbnail: bytes
    facts: dict[str, Any] = field(default_factory=dict)


def describe_pack(pack: Pack, folder: Path, on_skip: Callable[[str], None]) -> dict[str, Description]:
    """Describe each asset in a pack, by its id.

    A model that cannot be read is left out. Raises PackError if nothing is left.
    """
    descriptions, faults = {}, []
    for asset_id, describe in _assets(pack, folder):
        try:
            descriptions[asset_id] = describe()
        except UnusableFile as error:
            faults.append(f"{asset_id}: {error}")
    if not descriptions:
        raise PackError(f"Nothing in it can be used. {faults[0]}")
    kinds = {description.kind for description in descriptions.values()}
    if pack.entry.kind and pack.entry.kind not in kinds:
        raise PackError(f"It holds no {pack.entry.kind}, only {' and '.join(sorted(kinds))}. Correct its kind.")
    for fault in faults:
        on_skip(fault)
    return descriptions


def _assets(pack: Pack, folder: Path) -> Iterator[tuple[str, Callable[[], Description]]]:
    if models := sorted(name for name in pack.files if name.lower().endswith(MODELS)):
        for name, short in zip(models, _short_names(models), strict=True):
            yield f"{pack.key}/{short}" if models[1:] else pack.key, partial(_model, pack, folder, name)
    elif light := next((name for name in pack.files if name.endswith(HDRIS)), None):
        yield pack.key, partial(_hdri, pack, folder, light)
    else:
        yield pack.key, partial(_material, pack, folder)


def _short_names(paths: list[str]) -> list[str]:
    """Give each model a unique slug: its file's name, with its folder's if need be, and then with a number."""

    def slug(text: str) -> str:
        text = re.sub(r"(\.gltf|\.glb)+$", "", text, flags=re.IGNORECASE)
        return re.sub(r"[^a-z0-9_]+", "-", re.sub("(?<=[a-z])(?=[A-Z])", "-", text).lower()).strip("-") or "model"

    own = [slug(PurePosixPath(path).name) for path in paths]
    uses = Counter(own)
    names: dict[str, None] = {}
    for path, name in zip(paths, own, strict=True):
        stem = name = name if uses[name] == 1 else slug("-".join(PurePosixPath(path).parts[-2:]))
        while name in names:
            uses[stem] = max(uses[stem], 1) + 1
            name = f"{stem}-{uses[stem]}"
        names[name] = None
    return list(names)


def _model(pack: Pack, folder: Path, name: str) -> Description:
    with malformed_reported(), np.errstate(all="ignore"):
        model = Model((folder / name).read_bytes(), lambda need: (folder / beside(name, need)).read_bytes())
        surfaces, clips = model.surfaces(), model.clips
        if not surfaces and not clips:
            raise UnusableFile("It has neither triangles nor clips.")
        if not all(map(math.isfinite, clips.values())):
            raise ValueError("a clip has no end")
        facts = {
            **_measures(surfaces),
            "parts": list(dict.fromkeys(surface.part for surface in surfaces if surface.part)),
            "joints": model.joints,
            "clips": {clip: round(seconds, 2) for clip, seconds in clips.items()},
        }
        files = list(dict.fromkeys([name, *(beside(name, need) for need in model.needs)]))
        return Description(_kind(pack, model, surfaces), files, model_thumbnail(model, surfaces), facts)


def _kind(pack: Pack, model: Model, surfaces: list[Surface]) -> Kind:
    clips = model.clips
    if clips and (pack.entry.kind == "animation" or not surfaces):
        return "animation"
    # Some characters are rigid parts with no skin, and some props, such as doors, have clips.
    if any(map(_MOVES_ITSELF.search, clips)) or (model.joints and pack.entry.kind == "character"):
        return "character"
    return "model"


def _measures(surfaces: list[Surface]) -> dict[str, Any]:
    if not surfaces:
        return {"triangles": 0}
    used = [surface.points[np.unique(surface.triangles)] for surface in surfaces]
    low = np.min([points.min(axis=0) for points in used], axis=0)
    high = np.max([points.max(axis=0) for points in used], axis=0)
    return {
        "metres": [round(float(length), 4) for length in high - low],
        "corner": [round(float(place), 4) + 0 for place in low],
        "triangles": sum(len(surface.triangles) for surface in surfaces),
    }


def _hdri(pack: Pack, folder: Path, name: str) -> Description:
    data = (folder / name).read_bytes()
    if PREVIEW in pack.files:  # FFmpeg reads fewer of OpenEXR's compressions than three.js does.
        hdr_format(data)
        picture, pixels = decoded((folder / PREVIEW).read_bytes(), 4 * SIDE)
    else:
        picture, pixels = tone_mapped(data)
    return Description("hdri", [name], jpeg(picture, 2 * SIDE), {"pixels": pixels})


def _material(pack: Pack, folder: Path) -> Description:
    maps = {kept: name for kept in MAPS for name in pack.files if PurePosixPath(name).stem == kept}
    pictures = {kept: decoded((folder / name).read_bytes()) for kept, name in maps.items()}
    picture, pixels = pictures["color"]
    facts = {"pixels": pixels, "maps": {kept: f"{pack.key}/{name}" for kept, name in maps.items()}}
    size = {"metres": [round(length, 4) for length in pack.listing.metres]} if pack.listing.metres else {}
    return Description("material", list(maps.values()), jpeg(picture), facts | size)
