"""transcript.jsonl: one event a line, only ever appended to."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.store.damage import REMEDY, DamagedAttempt

TRANSCRIPT_FILE = "transcript.jsonl"

Event = dict[str, Any]


def read_events(path: Path) -> Iterator[Event]:
    return (event for _, event in read_events_from(path, 0))


def read_events_from(path: Path, offset: int) -> Iterator[tuple[int, Event]]:
    """Each event with its offset. A last line with no end is being written, or was cut off, and is left out."""
    if not path.exists():
        return
    with path.open("rb") as file:
        start = file.seek(offset)
        for number, line in enumerate(file, 1):
            if not line.endswith(b"\n"):
                return
            try:
                event = json.loads(line)
            except (ValueError, RecursionError):
                event = None
            if not isinstance(event, dict) or not isinstance(event.get("type"), str):
                place = f"The line at byte {offset:,}" if start else f"Line {number}"
                raise DamagedAttempt(f"{place} of {path} is damaged. {REMEDY}")
            yield offset, event
            offset += len(line)


def drop_torn_line(path: Path) -> None:
    if path.exists():
        with path.open("r+b") as file:
            whole = sum(len(line) for line in file if line.endswith(b"\n"))
            if whole < file.tell():
                file.truncate(whole)


def append_line(path: Path, line: str) -> None:
    with path.open("ab") as file:
        file.write(line.encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())
