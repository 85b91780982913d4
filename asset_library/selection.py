"""Chooses which of a pack's files to keep, and under what names.

The names do not depend on how the pack was wrapped, so a zip, its unpacked folder and a repackaged zip all give the
same hashes.
"""

import posixpath
import re
from dataclasses import dataclass, field

from asset_library.bundle import HDRIS, MAX_FILE_BYTES, Bundle
from asset_library.errors import PackError, UnusableFile
from asset_library.gltf import Model, malformed_reported
from asset_library.packs import Entry, is_inside

MODELS = (".glb", ".gltf")
PICTURES = (".jpg", ".jpeg", ".png", ".webp")
PREVIEW = "preview.jpg"

# The name that a map is kept under, and how the sources' names for it end.
MAPS = {
    "color": "color|diff|diffuse|albedo|col",
    "normal": "normalgl|nor_gl",
    "roughness": "roughness|rough",
    "metalness": "metalness|metal",
    "ao": "ambientocclusion|ao",
    "displacement": "displacement|disp",
    "emission": "emission",
    "opacity": "opacity",
}


@dataclass(frozen=True)
class Selection:
    """The files to keep from a download.

    `files` maps each kept name to the name in the bundle. `skipped` says which models were left out, and why.
    """

    files: dict[str, str]
    skipped: list[str] = field(default_factory=list)


def select(entry: Entry, bundle: Bundle) -> Selection:
    """Choose the files of a download to keep, as models, an HDRI or a material."""
    if bundle.ending(*MODELS) and entry.kind not in ("hdri", "material"):
        return _models(bundle)
    lights = [name for name in bundle.ending(*HDRIS) if entry.kind == "hdri" or not _map_of(name)]
    if entry.kind != "material" and (light := _only(lights)):
        preview = _only(bundle.ending("_tonemapped.jpg", "-tonemapped.jpg"))
        return Selection({entry.id.lower() + _suffix(light): light} | ({PREVIEW: preview} if preview else {}))
    pictures = bundle.ending(*PICTURES)
    maps = {kept: _only([name for name in pictures if _map_of(name) == kept]) for kept in MAPS}
    if maps["color"] and entry.kind != "hdri":
        return Selection({kept + _suffix(name): name for kept, name in maps.items() if name})
    if entry.kind in ("hdri", "material"):
        raise PackError(f"It holds no {entry.kind}. Correct its kind.")
    raise PackError("It holds no glTF model, no HDRI and no colour map. Use a glTF edition: FBX and OBJ are not read.")


def _suffix(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


def _map_of(name: str) -> str | None:
    for kept, endings in MAPS.items():
        if re.search(rf"(^|[/_-])({endings})(_\d+k)?\.\w+$", name, re.IGNORECASE):
            return kept
    return None


def _only(names: list[str]) -> str | None:
    if names[1:]:
        raise PackError(f"It holds both {names[0]} and {names[1]}. Add each HDRI or material as a pack of its own.")
    return names[0] if names else None


def _models(bundle: Bundle) -> Selection:
    by_folded = {name.casefold(): name for name in bundle.sizes}
    files: dict[str, str] = {}
    skipped = []
    for name in bundle.ending(*MODELS):
        try:
            files |= _with_needs(name, bundle, by_folded)
        except UnusableFile as error:
            skipped.append(f"{name}: {error}")
    if not files:
        raise PackError(f"None of its models can be used. {skipped[0]}")
    top = posixpath.commonpath([posixpath.dirname(name) for name in files])
    return Selection({name.removeprefix(f"{top}/"): original for name, original in files.items()}, skipped)


def _with_needs(name: str, bundle: Bundle, by_folded: dict[str, str]) -> dict[str, str]:
    with malformed_reported():
        needs = Model(bundle.read(name), bundle.read).needs
    files = {name: name}
    for need in needs:
        path = beside(name, need)
        # Packs that were made on Windows may spell a name in another case, which a web server does not forgive.
        found = path if path in bundle.sizes else by_folded.get(path.casefold())
        if not found or not is_inside(path):
            raise UnusableFile(f"It needs {need[:200]!r}, which is not in the pack.")
        files[path] = found
    if sum(bundle.sizes[original] for original in files.values()) > MAX_FILE_BYTES:
        raise UnusableFile(f"With its files it is larger than {MAX_FILE_BYTES >> 20} MiB.")
    return files


def beside(model: str, need: str) -> str:
    """The path in the pack of a file that a model names."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(model), need.replace("\\", "/")))
