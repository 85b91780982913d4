"""Typed transcript events, and the one reader that makes them from a transcript's lines."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self

from harness.store.damage import REMEDY, DamagedAttempt
from harness.store.transcript import TRANSCRIPT_FILE, read_lines_from


@dataclass(frozen=True)
class Event:
    """Something that happened in an attempt. Each direct subclass is the base of one medium's events.

    A field whose default is None is left out of the JSON while it is None.
    """

    type: ClassVar[str]
    _kinds: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        if Event in cls.__bases__:
            cls._kinds = {}
        elif "type" in vars(cls):
            cls._kinds[cls.type] = cls

    def as_json(self) -> dict[str, Any]:
        """The event's fields, as they stand on its line."""
        optional = {field.name for field in fields(self) if field.default is None}
        return {name: value for name, value in vars(self).items() if value is not None or name not in optional}

    @classmethod
    def from_json(cls, line: Mapping[str, Any]) -> Self:
        """The event of this kind that a line holds."""
        return cls(**{field.name: line[field.name] for field in fields(cls) if field.name in line})

    @classmethod
    def parse(cls, line: Mapping[str, Any]) -> Self:
        """The event that a line holds, of whichever of this medium's kinds its `type` names."""
        event: Self = cls._kinds[line["type"]].from_json(line)
        return event


@dataclass(frozen=True)
class Logged:
    """An event with its byte offset and its times. A medium that keeps no running clock gives 0 for its seconds."""

    event: Event
    offset: int
    time: str
    clock: float
    waiting: float


def read_transcript(folder: Path, medium: type[Event], offset: int = 0) -> Iterator[Logged]:
    """Read an attempt's events from a byte offset. Raises DamagedAttempt at a line that is none of the medium's."""
    path = folder / TRANSCRIPT_FILE
    for at, line in read_lines_from(path, offset):
        try:
            logged = Logged(medium.parse(line), at, line["time"], line.get("clock", 0), line.get("waiting", 0))
        except (KeyError, TypeError, ValueError):
            raise DamagedAttempt(f"The line at byte {at:,} of {path} is damaged. {REMEDY}") from None
        yield logged
