"""transcript.jsonl: one event a line, only ever appended to."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.store.damage import REMEDY, DamagedAttempt

TRANSCRIPT_FILE = "transcript.jsonl"

Line = dict[str, Any]


def read_lines(path: Path) -> Iterator[Line]:
    """Yield each complete event as JSON, or none if there is no file. A damaged line raises DamagedAttempt."""
    return (event for _, event in read_lines_from(path, 0))


def read_lines_from(path: Path, offset: int) -> Iterator[tuple[int, Line]]:
    """Yield each event from byte `offset` on, with its offset. A last line with no newline is left out."""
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
    """Truncate a last line that a crash left without its newline, so that the next append starts cleanly."""
    if path.exists():
        with path.open("r+b") as file:
            whole = sum(len(line) for line in file if line.endswith(b"\n"))
            if whole < file.tell():
                file.truncate(whole)


def append_line(path: Path, line: str) -> None:
    """Append a line and a newline, and return once they are on disk."""
    with path.open("ab") as file:
        file.write(line.encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())
