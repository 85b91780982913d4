"""The bubblewrap command line: everything that a local sandbox can see is named here."""

import os
from collections.abc import Mapping
from pathlib import Path

from sandboxes.layout import USER_ID, memory_folders
from sandboxes.protocol import WORKSPACE, Limits

_BESIDE_USR = ("/bin", "/sbin", "/lib", "/lib32", "/lib64")
_FROM_ETC = ("alternatives", "fonts", "ld.so.cache", "mime.types", "os-release", "protocols", "services")
_HIDDEN = ("/usr/local", "/usr/src")  # What the user put there is no part of the toolchain.


def bubblewrap_command(workspace: Path, read_only: Mapping[str, Path], limits: Limits) -> list[str]:
    """The bwrap command line for a sandbox. Append the program to run, which will be process 1."""
    command = ["bwrap", "--as-pid-1", "--new-session", "--clearenv", "--hostname", "sandbox", "--chdir", "/"]
    command += [f"--unshare-{kind}" for kind in ("pid", "net", "ipc", "uts", "cgroup-try")]
    command += ["--ro-bind", "/usr", "/usr", "--proc", "/proc", "--dev", "/dev"]
    for path in _BESIDE_USR:
        command += ["--symlink", os.readlink(path), path] if os.path.islink(path) else ["--ro-bind-try", path, path]
    for path in filter(os.path.isdir, _HIDDEN):
        command += ["--tmpfs", os.path.realpath(path), "--remount-ro", os.path.realpath(path)]
    for path, size in memory_folders(limits).items():
        command += ["--perms", "1777", "--size", str(size), "--tmpfs", path]

    from_etc = {f"/etc/{name}": Path("/etc", name) for name in _FROM_ETC if Path("/etc", name).exists()}
    for inside, source in sorted({**from_etc, **read_only}.items()):
        # Left to itself, bubblewrap makes parent folders that only their owner can enter.
        for parent in reversed(Path(inside).parents[:-1]):
            command += ["--dir", str(parent)]
        command += ["--ro-bind", str(source), inside]
    command += ["--dir", "/etc", "--symlink", "/proc/mounts", "/etc/mtab"]  # Blender complains without it.
    command += ["--bind", str(workspace), WORKSPACE, "--remount-ro", "/dev", "--remount-ro", "/"]
    return command + _as_another_user()


def _as_another_user() -> list[str]:
    user = str(USER_ID)
    if os.geteuid() != 0:
        return ["--unshare-user", "--uid", user, "--gid", user, "--cap-drop", "ALL", "--"]
    # A user namespace that root makes only renames root, so root really changes user first. The namespace after
    # that gives the sandbox a process count of its own.
    setpriv = ["/usr/bin/setpriv", "--reuid", user, "--regid", user, "--clear-groups", "--inh-caps=-all"]
    unshare = ["/usr/bin/unshare", "--user", "--map-current-user", "--keep-caps"]
    no_capabilities = ["/usr/bin/setpriv", "--bounding-set=-all", "--inh-caps=-all", "--ambient-caps=-all"]
    return [
        "--cap-drop",
        "ALL",
        "--cap-add",
        "CAP_SETUID",
        "--cap-add",
        "CAP_SETGID",
        "--",
        *setpriv,
        *unshare,
        *no_capabilities,
    ]
