"""The pictures of an attempt."""

from functools import lru_cache
from io import BytesIO
from pathlib import Path

from harness.store import StoredAttempt
from paragone_base import InputError
from voting.evidence import attempt_file

_THUMBNAIL = (384, 216)


def attempt_image(stored: StoredAttempt, name: str) -> Path:
    if image := attempt_file(stored, name):
        return image
    raise InputError(f"{stored.folder} lacks {name}, which its transcript names. Copy the whole folder.")


def thumbnail(screenshot: Path) -> bytes:
    return _thumbnail(screenshot, screenshot.stat().st_mtime_ns)


@lru_cache(maxsize=4096)
def _thumbnail(screenshot: Path, changed: int) -> bytes:
    import PIL.Image

    with PIL.Image.open(screenshot, formats=["PNG"]) as image:
        image.thumbnail(_THUMBNAIL)
        encoded = BytesIO()
        image.convert("RGB").save(encoded, "JPEG", quality=85)
    return encoded.getvalue()
