"""Checks an attempt's files against its record.

A full round holds about 100 GB, so a quick check reads a large file only when its size is not the one on record.
A thorough check reads everything.
"""

import json
import os
from pathlib import Path

from harness.store.damage import REMEDY, DamagedAttempt
from harness.store.hold import WORKSPACE
from harness.store.record import Attempt
from harness.store.stored import CHECK, IMAGES, ORIGINAL, OUTPUT
from harness.store.transcript import TRANSCRIPT_FILE, read_lines_from
from paragone_base.files import hash_file
from paragone_base.trees import file_sizes, hash_tree

_ALWAYS_READ_BYTES = 64 * 2**10
_TRACK_BYTES_A_SECOND = 320_000 // 8
_TRACK_PADDING_BYTES = 5_000


def holds_work(folder: Path) -> bool:
    """Whether a folder has any of an attempt's files, apart from its record and its lease."""
    work = (TRANSCRIPT_FILE, OUTPUT, CHECK, IMAGES, WORKSPACE)
    return any(name in work or name.startswith(f"{ORIGINAL}.") for name in os.listdir(folder))


def verify(folder: Path, record: Attempt, *, thorough: bool) -> None:
    """Raise DamagedAttempt for the first file that disagrees with the record."""
    names = set(os.listdir(folder))
    originals = sorted(name for name in names if name.startswith(f"{ORIGINAL}."))
    if not record.status.is_final:
        _verify_unfinished(folder, record, names, originals)
    elif record.is_settled:
        _verify_entry(folder, record, thorough)
    _verify_original(folder, record, originals, thorough)
    if TRANSCRIPT_FILE in names:
        _verify_transcript(folder, record, thorough)
    elif record.transcript_bytes or (record.transcript_bytes is None and record.turns):
        raise DamagedAttempt(f"{folder / TRANSCRIPT_FILE} is missing. {REMEDY}")


def _mixed(folder: Path, evidence: str) -> DamagedAttempt:
    return DamagedAttempt(
        f"{folder} mixes two attempts, as copying one folder over another does: {evidence}. {REMEDY} "
        "Join runs folders with paragone merge."
    )


def _verify_unfinished(folder: Path, record: Attempt, names: set[str], originals: list[str]) -> None:
    later = names & {CHECK, OUTPUT} if originals else names & {CHECK}
    # An import stores its files before its record says that it has begun.
    if not record.begun and record.origin != "imported":
        later |= {*originals, *(names & {IMAGES})}
    if later:
        stage = "finished" if record.begun else "begun"
        raise _mixed(folder, f"its record says that it has not {stage}, but it holds {' and '.join(sorted(later))}")
    if record.tool_calls and not names & {WORKSPACE, f".next-{WORKSPACE}"}:
        raise DamagedAttempt(f"{folder / WORKSPACE} is missing, with all that the model has made. {REMEDY}")


def _verify_entry(folder: Path, record: Attempt, thorough: bool) -> None:
    output = folder / OUTPUT
    sizes = file_sizes(output)
    if record.entry_hash is None:
        if sizes and not record.eligible:
            raise _mixed(folder, f"its record says that it has no entry, but it holds {OUTPUT}")
        return
    if record.entry_bytes is not None:
        looks_right = sum(sizes) == record.entry_bytes
    else:  # The first release kept no size, but a track's follows from its length.
        seconds = record.details.get("audio", {}).get("source", {}).get("seconds", 0)
        looks_right = 0 <= sum(sizes) - seconds * _TRACK_BYTES_A_SECOND < _TRACK_PADDING_BYTES
    if looks_right and not thorough and sum(sizes) > _ALWAYS_READ_BYTES:
        return
    if hash_tree(output) != record.entry_hash:
        cause = "has changed since it was stored, or is mixed with another entry's files" if sizes else "is missing"
        raise DamagedAttempt(f"{output} {cause}. {REMEDY}")


def _verify_original(folder: Path, record: Attempt, originals: list[str], thorough: bool) -> None:
    if len(originals) > 1:
        raise _mixed(folder, f"it holds both {' and '.join(originals)}")
    # An original that was deleted to save space leaves the entry whole.
    if originals and isinstance(kept := record.details.get(ORIGINAL), dict):
        path = folder / originals[0]
        if path.stat().st_size != kept.get("bytes") or (thorough and hash_file(path) != kept.get("sha256")):
            raise DamagedAttempt(f"{path} has changed since it was stored. {REMEDY}")


def _verify_transcript(folder: Path, record: Attempt, thorough: bool) -> None:
    path = folder / TRANSCRIPT_FILE
    size, on_record = path.stat().st_size, record.transcript_bytes
    if on_record and size < on_record:
        raise _cut(path, f"{size:,} of {on_record:,} bytes")
    is_large = size > _ALWAYS_READ_BYTES
    if is_large and not thorough and (_has_end(path, size) if on_record is None else size == on_record):
        return

    replies, tokens, clock, has_end = 0, 0, 0.0, False
    line_starts = {0, size}
    for offset, event in read_lines_from(path, 0):
        line_starts.add(offset)
        replies += event["type"] == "reply"
        has_end |= event["type"] == "end"
        match event:
            case {"usage": {"input_tokens": int(read), "output_tokens": int(written)}}:
                tokens += read + written
        if isinstance(event.get("clock"), int | float):
            clock = event["clock"]
        if isinstance(image := event.get("image"), str) and not os.path.isfile(folder / image):
            raise DamagedAttempt(f"{folder} lacks {image}, which its transcript names. {REMEDY}")

    if tokens and not (record.begun or record.turns or record.status.is_final):
        raise _mixed(folder, "its record says that it has not begun, but its transcript has replies")
    if on_record and record.status.is_final and on_record not in line_starts:
        raise _mixed(folder, "its transcript is not the one that its record was written for")
    if on_record is None and record.turns:  # The record has no size, so its totals stand in.
        if replies < record.turns or tokens < record.usage.total_tokens or clock < record.clock_seconds:
            raise _cut(path, f"{replies} replies for {record.turns} turns, {clock:g} of {record.clock_seconds:g} s")
        if record.status.is_final and not has_end:
            raise _cut(path, "no end")
        if record.status.is_final and tokens > record.usage.total_tokens:
            raise _mixed(folder, "its transcript is not the one that its record was written for")


def _cut(path: Path, found: str) -> DamagedAttempt:
    return DamagedAttempt(f"{path} is shorter than its record says: it has {found}. {REMEDY}")


def _has_end(path: Path, size: int) -> bool:
    with path.open("rb") as file:
        file.seek(size - _ALWAYS_READ_BYTES)
        last = file.readlines()[-1]
    try:
        return last.endswith(b"\n") and json.loads(last)["type"] == "end"
    except (ValueError, TypeError, KeyError):
        return False
