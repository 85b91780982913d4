"""What is the same inside every sandbox: the user, the environment, the mounts and the resident program."""

import json
import os
import stat
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from paragone_base import MachineError
from paragone_base.trees import walk
from sandboxes.protocol import PROGRAMS, Limits, SandboxSpec
from sandboxes.toolchain.cache import build_once, cache_place

TOOLCHAIN = "/opt/toolchain"  # The prefix of Python and its packages.
USER_ID = 10001  # Above the ids that people get, so on the host it owns nothing else.

ENVIRONMENT = {
    "HOME": "/tmp",
    "USER": "model",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "PYTHONPATH": PROGRAMS,
    "PYTHONUNBUFFERED": "1",  # A script that times out has then shown what it printed.
    "PLAYWRIGHT_NODEJS_PATH": f"{PROGRAMS}/inside/playwright-node",
    "PLAYWRIGHT_BROWSERS_PATH": "/tmp/.cache/ms-playwright",
    "PLAYWRIGHT_SKIP_VALIDATE_HOST_REQUIREMENTS": "1",
    # With no network these would otherwise retry for a minute or more before they fail.
    "PIP_RETRIES": "0",
    "npm_config_fetch_retries": "0",
}


def resident_command(
    limits: Limits,
    variables: Mapping[str, str],
    *,
    commands: str = "/usr/local/bin:/usr/bin:/bin",
    watchdog: bool = False,
    filter_calls: bool = False,
) -> list[str]:
    """The command line that starts the resident program, which must run as process 1.

    `commands` is the end of the PATH. With `watchdog` the program enforces the limits in place of a cgroup, and with
    `filter_calls` it installs its own seccomp filter.
    """
    start = f"import sys; sys.path.append({PROGRAMS!r}); from inside.resident import main; main()"
    environment = ENVIRONMENT | {
        **variables,
        "PATH": f"{PROGRAMS}/inside/bin:{TOOLCHAIN}/bin:{commands}",
        # Under a CPU quota every core of the host is in view, and nproc and numpy would count them all.
        "OMP_NUM_THREADS": str(limits.cores),
    }
    orders = {"limits": asdict(limits), "watchdog": watchdog, "filter_calls": filter_calls, "environment": environment}
    return [f"{TOOLCHAIN}/bin/python3", "-ISB", "-X", "utf8", "-c", start, json.dumps(orders)]


def memory_folders(limits: Limits) -> dict[str, int]:
    """The size in bytes of each tmpfs folder.

    They count as memory, so even when full they must leave room for the command that clears them.
    """
    memory = limits.memory_mib * 2**20
    return {"/tmp": memory // 4, "/dev/shm": memory // 8}


def prepare_mounts(spec: SandboxSpec) -> dict[str, Path]:
    """Make the host's folders usable by the sandbox's user, and return the read-only ones by their path inside."""
    mounts = {f"{PROGRAMS}/inside": Path(__file__).with_name("inside"), **spec.read_only}
    mounts = {inside: folder.resolve() for inside, folder in mounts.items()}
    for folder in (spec.workspace, *mounts.values()):
        if not folder.is_dir():
            raise MachineError(f"A sandbox needs the folder {folder}, which is not there. Restore it and try again.")
    spec.workspace.chmod(spec.workspace.stat().st_mode | stat.S_IRWXU)
    if os.geteuid() == 0:
        _hand_over(spec.workspace.resolve())
        for folder in mounts.values():
            _open_to_others(folder)
    return mounts


def account_files(user: int, group: int) -> dict[str, Path]:
    """Files for /etc, by their path inside, that name the sandbox's user and host and none of the machine's."""
    texts = {
        "passwd": f"model:x:{user}:{group}::/tmp:/bin/bash\n",
        "group": f"model:x:{group}:\n",
        "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
        "resolv.conf": "",
    }

    def write(folder: Path) -> None:
        for name, text in texts.items():
            (folder / name).write_text(text)
            (folder / name).chmod(0o644)

    place = cache_place("etc", texts)
    build_once(place, write, lambda _: None)
    return {f"/etc/{name}": place / name for name in texts}


def _hand_over(workspace: Path) -> None:
    os.chown(workspace, USER_ID, USER_ID)
    for item in walk(workspace):
        if item.status.st_uid != USER_ID:
            os.chown(item.path.name, USER_ID, USER_ID, dir_fd=item.parent, follow_symlinks=False)


def _open_to_others(folder: Path) -> None:
    """Make a tree readable by every user, in case root made it under a strict umask."""
    if folder.stat().st_mode & 0o005 == 0o005:
        return
    for item in walk(folder):
        if item.is_file or item.is_folder:
            wanted = 0o005 if item.status.st_mode & stat.S_IXUSR else 0o004
            os.chmod(item.path.name, item.status.st_mode | wanted, dir_fd=item.parent)
    folder.chmod(folder.stat().st_mode | 0o005)
