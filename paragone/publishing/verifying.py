"""Checks a published site against its own votes, settings and hashes."""

import hashlib
import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from html import unescape
from pathlib import Path
from typing import Any

from paragone.publishing import scenes
from paragone.publishing.catalog import BOARDS, SCENE_FILES, read_json
from paragone.publishing.folder import MANIFEST, Folder
from paragone.publishing.pages import render
from paragone.publishing.publication import OWNED
from paragone.publishing.results import Site
from paragone_base import VERSION, InputError
from paragone_base.files import hash_file

# The last digits of a fit depend on the machine's linear algebra.
_TOLERANCE = 1e-3


def differences(folder: Path, scene_folder: Path | None, log: Callable[[str], None]) -> Iterator[str]:
    """Name each number, entry and file that is not what the site's data gives. `log` hears what is not checked."""
    site = Site.read(folder)
    yield from _in_json("", read_json(folder / BOARDS), site.leaderboards.as_json())
    for name in site.strangers:
        yield f"{name}: the entry's hash is not the one that was voted on"
    for name in site.since_failed:
        yield f"{name}: the entry is not eligible, yet votes on it count"
    present = {name for name in Folder(folder, OWNED).names() if _is_plain_file(folder / name)}
    pages = dict(render(site))
    changed = [name for name, made in pages.items() if name in present and (folder / name).read_bytes() != made]
    if changed and site.catalog.version != VERSION:
        yield f"The pages are by Paragone {site.catalog.version}, and this is {VERSION}. Check them with that release."
    else:
        for name in changed:
            yield f"{name}: {_in_page((folder / name).read_bytes(), pages[name])}"
    yield from _in_files(folder, site, present, set(pages))
    if scene_folder and not scene_folder.is_dir():
        raise InputError(f"There is no folder {scene_folder}. Name the one that holds the site's scenes.")
    if site.catalog.scene_url and any(entry.scene for entry in site.catalog.entries):
        if (scene_folder := scene_folder or scenes.folder_beside(folder)).is_dir():
            yield from _in_scenes(scene_folder, site, read_json(folder / SCENE_FILES) if SCENE_FILES in present else {})
        else:
            log(f"The live scenes are not checked, as there is no {scene_folder}. Name their folder with --scene-out.")


def _in_scenes(folder: Path, site: Site, listed: dict[str, Any]) -> Iterator[str]:
    """Name each scene file that differs from the site's own list. The scene host could change its copy of that."""
    owners = {entry.scene: f"{entry.benchmark}: {entry.model} at {entry.task}: " for entry in site.catalog.entries}
    present = {name for name in Folder(folder, scenes.OWNED).names() if _is_plain_file(folder / name)}
    for name in sorted({*listed, *present}):
        what = f"{owners.get(name.removeprefix(f'{scenes.SCENES}/').partition('/')[0], '')}{folder.name}/{name}"
        if name not in present:
            yield f"{what} is missing"
        elif not isinstance(known := listed.get(name), dict):
            yield f"{what} is not in {SCENE_FILES}"
        elif hash_file(folder / name) != known.get("sha256"):
            yield f"{what} has changed since it was published"


def _in_json(place: str, published: Any, fitted: Any) -> Iterator[str]:
    if isinstance(published, list) and isinstance(fitted, list):
        published, fitted = _by_name(published), _by_name(fitted)
    if isinstance(published, dict) and isinstance(fitted, dict):
        for key, value in fitted.items():
            if key in published:
                yield from _in_json(f"{place} {key}", published[key], value)
            else:
                yield f"{place} {key}: the votes give it, but the site lacks it".strip()
        for key in published.keys() - fitted.keys():
            yield f"{place} {key}: the site has it, but the votes do not give it".strip()
    elif published != fitted:
        is_close = all(isinstance(one, float) for one in (published, fitted)) and abs(published - fitted) <= _TOLERANCE
        if not is_close:
            yield f"{place.strip()}: the site says {published!r:.200}, and the votes give {fitted!r:.200}"


def _by_name(items: list[Any]) -> dict[str, Any]:
    """Key a list by what each item is about, so that a model that moves is compared with itself."""
    found: dict[str, Any] = {}
    for number, item in enumerate(items, 1):
        fields = item if isinstance(item, dict) else {}
        judge = fields.get("judge")
        parts = [fields.get(key) for key in ("benchmark", "slice", "model", "code", "reason")]
        name = " ".join(map(str, filter(None, [*parts, isinstance(judge, dict) and judge.get("name")])))
        found[name if name and name not in found else f"{name} #{number}".strip()] = item
    return found


def _in_page(published: bytes, made: bytes) -> str:
    shown, right = (
        unescape(re.sub(r"<[^<>]*>", " ", page.decode(errors="replace"))).split() for page in (published, made)
    )
    for kind, start, end, first, last in SequenceMatcher(None, shown, right).get_opcodes():
        if kind != "equal":
            before, says, gives = (
                " ".join(words)[:120]
                for words in (shown[max(0, start - 4) : start], shown[start:end], right[first:last])
            )
            return f"after {before!r} it says {says!r}, and the data gives {gives!r}"
    return "its markup is not what the data gives"


def _in_files(folder: Path, site: Site, present: set[str], pages: set[str]) -> Iterator[str]:
    listed = read_json(folder / MANIFEST)
    owners = {
        name: entry
        for entry in site.catalog.entries
        for name in (entry.poster, entry.track, *(picture.file for picture in entry.pictures))
        if name
    }
    for name in sorted({*listed, *owners, *pages, *present}):
        entry, known = owners.get(name), listed.get(name)
        what = f"{entry.benchmark}: {entry.model} at {entry.task}: {name}" if entry else name
        if name not in present:
            yield f"{what} is missing"
        elif not isinstance(known, dict):
            yield f"{what} is not in {MANIFEST}"
        elif name not in pages:
            found = hash_file(folder / name)
            if found != known.get("sha256"):
                yield f"{what} has changed since it was published"
            elif entry and name == entry.track and not entry.levelled and entry.hash not in (None, _alone(name, found)):
                yield f"{what} is not the track that the entry's hash stands for"


def _alone(name: str, sha256: str) -> str:
    """The hash of an entry that holds this one file."""
    return hashlib.sha256(Path(name).name.encode() + b"\0" + bytes.fromhex(sha256)).hexdigest()


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()
