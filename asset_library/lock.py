"""The lock: the file that a team shares in order to get identical libraries."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import field_validator, model_validator

from asset_library.packs import Entry, Pack
from paragone_base.errors import InputError, require_format
from paragone_base.files import json_bytes, write_atomically
from paragone_base.settings import Section, validated

FORMAT = 1
MAX_JSON_BYTES = 64 * 2**20


def read_json(path: Path, supported_format: int, remedy: str) -> dict[str, Any]:
    """Read a JSON object of a supported format. `remedy` ends the error about a malformed or oversized file."""
    if path.stat().st_size > MAX_JSON_BYTES:
        raise InputError(f"{path} is larger than {MAX_JSON_BYTES >> 20} MiB. {remedy}")
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). {remedy}") from None
    require_format(content.get("format") if isinstance(content, dict) else None, supported_format, path)
    return dict(content)


class Lock(Section):
    """The contents of assets.lock: the exact packs in a library.

    `catalog` is the hash of the catalog that it was made from. `pending` packs could not be fetched yet.
    """

    format: int = FORMAT
    catalog: str | None = None
    packs: tuple[Pack, ...] = ()
    pending: tuple[Entry, ...] = ()

    @field_validator("packs", "pending")
    @classmethod
    def _in_order(cls, items: tuple[Pack | Entry, ...]) -> tuple[Pack | Entry, ...]:
        return tuple(sorted(items, key=lambda item: item.key))

    @model_validator(mode="after")
    def _refuse_repeats(self) -> Self:
        seen: set[str] = set()
        for key in [pack.key for pack in self.packs] + [entry.key for entry in self.pending]:
            if key in seen:
                raise ValueError(f"{key} is listed twice. Keep one.")
            seen.add(key)
        return self

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """The lock at `path`, or None if there is none."""
        if not path.exists():
            return None
        return validated(cls, read_json(path, FORMAT, "Restore it from version control."), f"{path}:")

    def write(self, path: Path) -> None:
        """Replace the lock at `path`, atomically."""
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json_bytes(self.model_dump(mode="json", exclude_none=True)))
