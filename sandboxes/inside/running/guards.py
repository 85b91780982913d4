"""Each guard watches one limit. The kernel's counters are read where there is a cgroup."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress

from . import workspace
from .processes import Process, kill, own_memory

MEMORY_FOLDERS = ("/tmp", "/dev/shm")
_CGROUP = "/sys/fs/cgroup"
_SLACK_BYTES = 2**20


class _Counter:
    """An event count, wherever cgroup version 1 or 2 keeps it."""

    def __init__(self, key: str, *names: str) -> None:
        self._key = key
        self._paths = [path for name in names if os.path.exists(path := f"{_CGROUP}/{name}")]
        self._seen = 0

    def rose(self) -> bool:
        before = self._seen
        for path in self._paths:
            with open(path) as file:
                self._seen = int(dict(line.split() for line in file).get(self._key, 0))
        return self._seen > before


class MemoryGuard:
    """Detects out-of-memory kills, or with `watchdog` makes them itself. `limit` is in bytes."""

    def __init__(self, limit: int, watchdog: bool) -> None:
        self._limit = limit
        self._watchdog = watchdog
        self._kills = _Counter("oom_kill", "memory.events", "memory/memory.oom_control", "memory/memory.events")

    def killed(self, running: Sequence[Process]) -> bool:
        """Whether a process was killed for memory since the last call. The watchdog kills the largest first."""
        if not self._watchdog:
            return self._kills.rose()
        in_files = sum((s.f_blocks - s.f_bfree) * s.f_frsize for s in map(os.statvfs, MEMORY_FOLDERS))
        # The quick figure counts shared pages many times over, so it can only acquit.
        if in_files + sum(process.resident_bytes for process in running) <= self._limit:
            return False
        sizes = sorted((own_memory(process), process.pid) for process in running if process.alive)
        excess = in_files + sum(size for size, _ in sizes) - self._limit
        killed = False
        while excess > 0 and sizes:
            size, pid = sizes.pop()
            kill(pid)
            excess -= size
            killed = True
        return killed


class ProcessGuard:
    """Detects when the sandbox reaches its limit on processes and threads."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._refusals = _Counter("max", "pids.events", "pids/pids.events")

    def reached(self, running: Sequence[Process]) -> bool:
        """Whether the kernel refused a fork since the last call, or `running` is at the limit."""
        return self._refusals.rose() or 1 + sum(process.threads for process in running) >= self._limit


class DiskGuard:
    """Measures the workspace, since a bind mount has no quota. Over `limit` bytes it may shrink but not grow."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = self._allowed = 0
        self.overgrown([], now=True)

    def overgrown(self, running: Sequence[Process], *, now: bool) -> bool:
        """Whether the workspace is over its limit and has grown. Unless `now`, it is measured only at intervals."""
        free = _free_bytes(workspace.WORKSPACE)
        started = time.monotonic()
        # Walk for at most a twentieth of the time, unless the disk has lost more than the workspace may gain.
        if not now and started < self._due and self._free - free <= self._allowed - self.used:
            return False
        self.used = workspace.tend() + workspace.deleted_but_open(process.pid for process in running)
        self._due: float = started + max(0.25, 20 * (time.monotonic() - started))
        self._free: int = free
        overgrown = self.used > self._allowed
        if self.used <= self.limit:
            self._allowed = self.limit
        elif overgrown or self.used + _SLACK_BYTES < self._allowed:
            self._allowed = self.used + _SLACK_BYTES
        return overgrown and self.used > self.limit


def full_folders() -> list[str]:
    """Those of /workspace, /tmp and /dev/shm that have under 64 KiB free."""
    return [folder for folder in (workspace.WORKSPACE, *MEMORY_FOLDERS) if _free_bytes(folder) < 64 * 1024]


def keep_to_cores(running: Sequence[Process], cores: set[int]) -> None:
    """Reset the CPU affinity of any thread that has widened it beyond `cores`."""
    for process in running:
        with suppress(OSError):
            for thread in map(int, os.listdir(f"/proc/{process.pid}/task")):
                if not os.sched_getaffinity(thread) <= cores:
                    os.sched_setaffinity(thread, cores)


def _free_bytes(folder: str) -> int:
    status = os.statvfs(folder)
    return status.f_bavail * status.f_frsize
