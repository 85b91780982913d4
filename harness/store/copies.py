"""Tells a copy of an attempt, perhaps at another stage, from a second attempt."""

from pathlib import Path

from harness.store.stored import StoredAttempt


def includes(later: StoredAttempt, earlier: StoredAttempt) -> bool:
    """Whether two folders hold one attempt, and `later` has logged all that `earlier` has.

    Copies that were each resumed share a start but not their logs, so neither includes the other.
    """
    return later.record.is_same_attempt(earlier.record) and all(
        log_starts_with(later.folder / log.name, log) for log in earlier.folder.glob("*.jsonl")
    )


def log_starts_with(log: Path, start: Path) -> bool:
    """Whether an append-only file begins with the whole lines of another. A missing file has no lines."""
    if not start.exists():
        return True
    with start.open("rb") as expected:
        lines = (line for line in expected if line.endswith(b"\n"))
        if not log.exists():
            return not any(lines)
        with log.open("rb") as found:
            return all(found.read(len(line)) == line for line in lines)
