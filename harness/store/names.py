"""Turns a model's name into a folder's, and into one that outsiders may see."""

import re
from functools import lru_cache

from paragone_base import InputError
from paragone_base.files import hash_text
from paragone_base.text import one_line

LONGEST_MODEL_NAME = 300

_PLAIN = re.compile(r"[a-z0-9]([a-z0-9._-]{0,62}[a-z0-9])?")
_PATH_OR_URL = re.compile(r"(^|[/:=@ ])(/|~/|\.\.?/|[A-Za-z]:\\)")
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)")


@lru_cache(maxsize=1024)
def model_folder(model: str) -> str:
    """Name a model's folder. The name is safe on every system, and unique even where letter case is ignored."""
    if not model or model != model.strip() or model != one_line(model) or len(model) > LONGEST_MODEL_NAME:
        raise InputError(
            f"{model[:80]!r} cannot name a model. Use 1 to {LONGEST_MODEL_NAME} characters, "
            "with no control character and no space at either end."
        )
    if _PLAIN.fullmatch(model) and not _RESERVED_ON_WINDOWS.match(model):
        return model
    readable = re.sub(r"[^a-z0-9]+", "-", model.lower())[-48:].strip("-")
    return f"{readable or 'model'}+{hash_text(model)[:12]}"


def public_name(model: str) -> str:
    """A model's name. A self-hosted one is often named by its path or address, of which only the end is kept."""
    if not _PATH_OR_URL.search(model):
        return model
    last = re.split(r"[/\\]", re.sub(r"\w+://[^/]*", "", model).rstrip("/\\"))[-1]
    return f"{last or 'model'}-{hash_text(model)[:6]}"
