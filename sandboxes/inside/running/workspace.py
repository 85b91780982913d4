"""One walk of the workspace measures it, and undoes modes that would keep the host out or endanger it."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress

WORKSPACE = "/workspace"
# Charging each name this much bounds their number, and so the time that any walk takes.
_LEAST_BYTES = 32 * 1024
_MAX_DEPTH = 200
_TOO_DEEP_BYTES = 2**60


def tend() -> int:
    """Repair unsafe modes, and return the bytes in use. A sparse file counts in full, as a copy of it would."""
    return _tend(WORKSPACE, None, 0)


def _tend(name: str, parent: int | None, depth: int) -> int:
    used = 0
    with suppress(OSError):  # The tree may change under us.
        status = os.stat(name, dir_fd=parent, follow_symlinks=False)
        used = max(status.st_size, status.st_blocks * 512, _LEAST_BYTES)
        mode = stat.S_IMODE(status.st_mode)
        if stat.S_ISREG(status.st_mode) and (safe := mode & 0o777 | stat.S_IRUSR) != mode:
            os.chmod(name, safe, dir_fd=parent)
        elif stat.S_ISDIR(status.st_mode):
            if mode & stat.S_IRWXU != stat.S_IRWXU:
                os.chmod(name, mode | stat.S_IRWXU, dir_fd=parent)
            if depth > _MAX_DEPTH:
                return _TOO_DEEP_BYTES
            folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
            try:
                used += sum(_tend(child, folder, depth + 1) for child in os.listdir(folder))
            finally:
                os.close(folder)
    return used


def deleted_but_open(pids: Iterable[int]) -> int:
    """The bytes of deleted files that these processes still hold open on the workspace's device."""
    device = os.stat(WORKSPACE).st_dev
    sizes = {}
    for pid in pids:
        with suppress(OSError):
            for descriptor in os.listdir(f"/proc/{pid}/fd"):
                status = os.stat(f"/proc/{pid}/fd/{descriptor}")
                if status.st_dev == device and not status.st_nlink:
                    sizes[status.st_ino] = status.st_blocks * 512
    return sum(sizes.values())
