"""What `paragone doctor` reports."""

from dataclasses import dataclass
from enum import StrEnum


class State(StrEnum):
    """`missing` and `failed` stand in the way of a run. A `note` does not."""

    OK = "ok"
    NOTE = "note"
    MISSING = "missing"
    FAILED = "failed"


@dataclass(frozen=True)
class Finding:
    """One thing that was looked at, with what to do about it."""

    name: str
    state: State
    detail: str
    remedy: str | None = None
