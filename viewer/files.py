"""The pictures of an attempt."""

from functools import lru_cache
from io import BytesIO
from pathlib import Path

from harness.store import StoredAttempt
from paragone_base import InputError
from voting.evidence import attempt_file

_THUMBNAIL = (384, 216)


def attempt_image(stored: StoredAttempt, name: str) -> Path:
    """An image that the transcript names. Raises InputError if it is missing."""
    if image := attempt_file(stored, name):
        return image
    raise InputError(f"{stored.folder} lacks {name}, which its transcript names. Copy the whole folder.")


def thumbnail(screenshot: Path) -> bytes:
    """A small JPEG of a screenshot, for the grid."""
    return _thumbnail(screenshot, screenshot.stat().st_mtime_ns)


@lru_cache(maxsize=4096)
def _thumbnail(screenshot: Path, changed: int) -> bytes:
    import PIL.Image

    try:
        with PIL.Image.open(screenshot, formats=["PNG"]) as image:
            image.thumbnail(_THUMBNAIL)
            image.convert("RGB").save(encoded := BytesIO(), "JPEG", quality=85)
    except (OSError, SyntaxError, PIL.Image.DecompressionBombError):
        raise InputError(f"{screenshot} is damaged.") from None
    return encoded.getvalue()
