"""Tells commands where the running server is. Its lock on the file ends with it, so a stale address is never used."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from voting.database_file import DATABASE

_PREFIX = ".serving-"


@contextmanager
def announcing(runs: Path, port: int, origin: str) -> Iterator[None]:
    """Make `origin` known for as long as the block runs."""
    path = (runs / DATABASE).with_name(f"{_PREFIX}{port}")
    with path.open("w", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        print(origin, file=file, flush=True)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def running_origin(runs: Path) -> str | None:
    """Where people open the server that runs on this folder. Of several, one behind HTTPS or else the oldest."""
    running = []
    for path in (runs / DATABASE).parent.glob(f"{_PREFIX}*"):
        with suppress(FileNotFoundError), path.open(encoding="utf-8") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                if origin := file.read().strip():
                    running.append((not origin.startswith("https:"), path.stat().st_mtime, origin))
    return min(running)[2] if running else None
