"""Gives a sandbox a cgroup of its own, where this user may make one. Version 1 has a folder for each controller."""

import os
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from sandboxes.protocol import Limits

ROOT = Path("/sys/fs/cgroup")
CONTROLLERS = ("memory", "pids", "cpu")
_PERIOD = 100_000
_ABANDONED_AFTER = 600
_OPTIONAL = ("memory.swap.max", "memory.memsw.limit_in_bytes")  # Absent where swap is not accounted.


def own_cgroups(membership: str, root: Path = ROOT) -> dict[str, Path]:
    """The folder of each controller for a process, from the text of its /proc/PID/cgroup."""
    paths: dict[str, str] = {}
    for line in membership.splitlines():
        _, controllers, path = line.split(":", 2)
        paths |= dict.fromkeys(controllers.split(","), path.lstrip("/"))
    if (root / "cgroup.controllers").exists():
        return dict.fromkeys(CONTROLLERS, root / paths.get("", ""))
    return {name: root / name / paths[name] for name in CONTROLLERS if name in paths}


def delegated(own: Mapping[str, Path], root: Path = ROOT) -> dict[str, Path]:
    """For each controller, the folder that a new cgroup can go in. Empty unless memory and pids both have one."""
    homes = {}
    for name, folder in own.items():
        if (folder / "cgroup.controllers").exists():
            # In version 2 only the root has both processes and limited children, so ours goes beside our own.
            folder = folder if folder == root else folder.parent
            if name not in (folder / "cgroup.subtree_control").read_text().split():
                continue
        if os.access(folder, os.W_OK) and os.access(folder / "cgroup.procs", os.W_OK):
            homes[name] = folder
    return homes if {"memory", "pids"} <= homes.keys() else {}


def create(homes: Mapping[str, Path], limits: Limits) -> dict[str, Path]:
    """Make a cgroup with these limits. Returns its folder for each controller, or nothing if the kernel refuses."""
    name = f"paragone-{secrets.token_hex(6)}"
    folders = {controller: home / name for controller, home in homes.items()}
    try:
        for controller, folder in folders.items():
            folder.mkdir(exist_ok=True)
            unified = (folder.parent / "cgroup.controllers").exists()
            for file, value in _values(limits, unified)[controller].items():
                if file not in _OPTIONAL or (folder / file).exists():
                    (folder / file).write_text(str(value))
    except OSError:
        remove(folders)
        return {}
    return folders


def remove(folders: Mapping[str, Path]) -> None:
    """Remove a sandbox's cgroup folders, ignoring any that are gone or still in use."""
    for folder in folders.values():
        with suppress(OSError):
            folder.rmdir()


def remove_abandoned(homes: Mapping[str, Path]) -> None:
    """Remove old, empty cgroups left by runners killed as a sandbox started. The kernel keeps any in use."""
    for home in homes.values():
        for folder in home.glob("paragone-" + "[0-9a-f]" * 12):
            with suppress(OSError):
                if time.time() - folder.stat().st_mtime > _ABANDONED_AFTER:
                    folder.rmdir()


def ceiling(own: Mapping[str, Path], root: Path = ROOT) -> tuple[float, float]:
    """The cores and the bytes of memory that our own cgroups allow, as when the runner is in a container."""
    cores = memory = float("inf")
    line_of_descent = {above for folder in own.values() for above in (folder, *folder.parents)}
    for folder in (above for above in line_of_descent if above.is_relative_to(root)):
        for size in _numbers(folder, "memory.max", "memory.limit_in_bytes"):
            memory = min(memory, size)
        if len(quota := _numbers(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")) == 2:
            cores = min(cores, quota[0] / quota[1])
    return cores, memory


def _numbers(folder: Path, *names: str) -> list[int]:
    """No limit is written as "max" or -1, and so gives no number."""
    texts = [(folder / name).read_text() for name in names if os.access(folder / name, os.R_OK)]
    return [int(word) for text in texts for word in text.split() if word.isdigit()]


def _values(limits: Limits, unified: bool) -> dict[str, dict[str, object]]:
    memory, quota = limits.memory_mib * 2**20, limits.cores * _PERIOD
    if unified:
        return {
            "memory": {"memory.max": memory, "memory.swap.max": 0},
            "pids": {"pids.max": limits.processes},
            "cpu": {"cpu.max": f"{quota} {_PERIOD}"},
        }
    return {
        "memory": {"memory.limit_in_bytes": memory, "memory.memsw.limit_in_bytes": memory},
        "pids": {"pids.max": limits.processes},
        "cpu": {"cpu.cfs_period_us": _PERIOD, "cpu.cfs_quota_us": quota},
    }
