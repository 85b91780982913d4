"""The other processes in the sandbox, as /proc shows them to process 1."""

import os
import signal
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

_PAGE = os.sysconf("SC_PAGE_SIZE")
_PATIENCE = 10


class Process(NamedTuple):
    """A snapshot of /proc/PID/stat. `alive` is false for a zombie with no thread left."""

    pid: int
    alive: bool
    parent: int
    group: int
    session: int
    threads: int
    resident_bytes: int


def processes() -> list[Process]:
    """List every process in the sandbox except process 1."""
    found = []
    for name in os.listdir("/proc"):
        if name.isdigit() and name != "1":
            with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
                state, *fields = file.read().rpartition(b")")[2].split() or [b"X"]
                parent, group, session, threads, pages = (int(fields[at]) for at in (0, 1, 2, 16, 20))
                alive = state not in b"ZX" or threads > 1
                found.append(Process(int(name), alive, parent, group, session, threads, pages * _PAGE))
    return found


def own_memory(process: Process) -> int:
    """Bytes that the kernel cannot drop, with a page that several processes share counted once among them."""
    counted = ("Pss_Anon:", "Pss_Shmem:", "SwapPss:")
    try:
        with open(f"/proc/{process.pid}/smaps_rollup") as file:
            return sum(int(line.split()[1]) for line in file if line.startswith(counted)) * 1024
    except PermissionError:  # It has hidden its map.
        return process.resident_bytes
    except OSError:
        return 0


def kill(pid: int) -> None:
    """Send SIGKILL, ignoring a process that is gone. A negative `pid` is a group, and -1 is every process."""
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


def kill_all_but(earlier: Collection[Process] = ()) -> None:
    """Kill everything except `earlier` and what they have started, and wait until it is dead."""
    deadline = time.monotonic() + _PATIENCE
    if not earlier:
        kill(-1)
    while doomed := _unrelated(processes(), earlier):
        for process in doomed:
            if process.group > 1:
                kill(-process.group)  # A group dies at one stroke, however fast it forks.
            kill(process.pid)
        if time.monotonic() > deadline:
            kill(-1)
            return
        time.sleep(0.002)


def _unrelated(now: list[Process], earlier: Iterable[Process]) -> list[Process]:
    sessions = {process.session for process in earlier}
    spared = {process.pid for process in now if process.session in sessions}
    while children := {process.pid for process in now if process.parent in spared} - spared:
        spared |= children
    return [process for process in now if process.alive and process.pid not in spared]
