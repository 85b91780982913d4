"""The pictures and tracks of an entry, as the site holds them."""

import io
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from harness.audio.playback import playback_bytes, steps_down
from harness.checker.playthrough import Playthrough
from harness.store import StoredAttempt
from harness.store.stored import CHECK, OUTPUT, PLAYTHROUGH, SCREENSHOT, TRACK
from paragone.publishing.catalog import Picture
from paragone.publishing.folder import File
from paragone_base import InputError
from paragone_base.files import hash_json
from paragone_base.trees import hash_tree
from voting.evidence import attempt_file

MEDIA = "media"
# A page shows at most 60 posters, so that with its text it stays under 2 MB.
POSTER_BYTES = 26_000
# Widths and qualities, tried in turn until a poster is small enough. Noise needs the last.
_POSTERS = ((640, 78), (640, 55), (480, 50), (320, 40), (160, 30))
_DETAILED = 0.7

# The fields of an entry in the catalog, and the files that they name.
Media = tuple[dict[str, Any], dict[str, File]]


def scene_media(stored: StoredAttempt, folder: str) -> Media:
    """A scene's playthrough, or else its screenshot, and a poster."""
    played = Playthrough.read(stored.folder / PLAYTHROUGH) or Playthrough()
    sources, files = {}, {}
    for frame in played.frames:
        if path := attempt_file(stored, f"{PLAYTHROUGH}/{frame.file}"):
            name = f"{folder}/{frame.file}"
            sources[Picture(file=name, seconds=frame.seconds, input=frame.input, approximate=frame.approximate)] = path
            files[name] = File(path.stat().st_size, _stamp(path), path.read_bytes)
    if not sources and (path := attempt_file(stored, f"{CHECK}/{SCREENSHOT}")):
        sources[Picture(file=(name := f"{folder}/screenshot.jpg"))] = path
        files[name] = File(path.stat().st_size, _stamp(path), partial(_jpeg, path))
    if not sources:
        return {}, {}
    # The first picture has the view that the model chose, unless it is a title screen or blank, which takes few bytes.
    sizes = [path.stat().st_size for path in sources.values()]
    cover = next(index for index, size in enumerate(sizes) if size >= _DETAILED * max(sizes))
    path = list(sources.values())[cover]
    files[poster := f"{folder}/poster.webp"] = File(POSTER_BYTES, _stamp(path), partial(_poster, path))
    findings = tuple(dict.fromkeys(finding.code for finding in played.findings))
    return {"poster": poster, "pictures": tuple(sources), "cover": cover, "findings": findings}, files


def track_media(stored: StoredAttempt, folder: str) -> Media:
    """A track, as loud as a voter hears it."""
    if not stored.record.eligible or not (path := attempt_file(stored, f"{OUTPUT}/{TRACK}")):
        return {}, {}

    def track() -> bytes:
        require_intact(stored)
        return playback_bytes(stored)

    name, steps = f"{folder}/{TRACK}", steps_down(stored.record)
    file = File(path.stat().st_size, hash_json([stored.record.entry_hash, steps])[:16], track)
    return {"track": name, "levelled": bool(steps)}, {name: file}


def require_intact(stored: StoredAttempt) -> None:
    """Raise InputError unless an entry's files are those that its hash stands for."""
    if stored.record.entry_hash not in (None, hash_tree(stored.output)):
        raise InputError(f"{stored.output} has changed since it was checked. Restore it, or discard the attempt.")


def _stamp(path: Path) -> str:
    status = path.stat()
    return hash_json([path.name, status.st_size, status.st_mtime_ns])[:16]


def _opened(path: Path) -> Image.Image:
    try:
        with Image.open(path, formats=("JPEG", "PNG")) as picture:
            return picture.convert("RGB")
    except (OSError, Image.DecompressionBombError):
        raise InputError(f"{path} is damaged. Delete it, or restore it from a backup.") from None


def _jpeg(path: Path) -> bytes:
    _opened(path).save(data := io.BytesIO(), "JPEG", quality=85)
    return data.getvalue()


def _poster(path: Path) -> bytes:
    picture = _opened(path)
    for width, quality in _POSTERS:
        ImageOps.fit(picture, (width, width * 9 // 16)).save(data := io.BytesIO(), "WEBP", quality=quality, method=2)
        if data.tell() <= POSTER_BYTES:
            break
    return data.getvalue()
