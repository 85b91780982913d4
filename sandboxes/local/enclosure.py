"""A running bubblewrap process, on its own cores or in its own cgroup."""

import os
import random
import socket
import subprocess
import tempfile
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from threading import Lock

import psutil

from sandboxes.local import cgroup

_PATIENCE = 30
# The outer shell stays out of the cgroups, so it can remove them even when the runner has been killed.
_LAUNCH = """
count=$1; shift; folders=("${@:1:count}"); shift "$count"
(for folder in "${folders[@]}"; do echo 0 > "$folder/cgroup.procs" || exit; done; exec "$@")
exec <&- >&-
for folder in "${folders[@]}"; do rmdir "$folder" 2>&- || { sleep 1; rmdir "$folder"; }; done
"""

_pinned: Counter[int] = Counter()
_pinning = Lock()


class LocalEnclosure:
    """The resident program under bubblewrap. Without a CPU cgroup, it is pinned to `cores` cores."""

    def __init__(self, command: list[str], cgroups: Mapping[str, Path], cores: int) -> None:
        self._cgroups = cgroups
        self._cores = [] if "cpu" in cgroups else _take_cores(cores)
        if self._cores:
            command = ["taskset", "--cpu-list", ",".join(map(str, self._cores)), *command]
        folders = sorted(set(map(str, cgroups.values())))
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed in `end`)
        self.socket, theirs = socket.socketpair()
        with theirs:
            # No --die-with-parent: that follows the thread that started it. The closing of the socket ends it.
            self._process = subprocess.Popen(
                ["bash", "--norc", "-c", _LAUNCH, "paragone-sandbox", str(len(folders)), *folders, *command],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=self._errors,
                cwd="/",
                env={"PATH": os.environ.get("PATH", os.defpath)},
                start_new_session=True,
            )

    def unwrap(self, received: bytes) -> bytes:
        """Return the bytes unchanged, since the socket carries standard output alone."""
        return received

    def end(self) -> str:
        """Wait for bubblewrap to exit or kill it, free its cgroup and cores, and return its standard error."""
        self.socket.close()
        try:
            self._process.wait(_PATIENCE)
        except subprocess.TimeoutExpired:
            for process in psutil.Process(self._process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self._process.wait()
        cgroup.remove(self._cgroups)
        with _pinning:
            _pinned.subtract(self._cores)
        with self._errors:
            self._errors.seek(0)
            return self._errors.read(2**16).decode(errors="replace")


def _take_cores(count: int) -> list[int]:
    """Reserve the least used cores. Ties fall at random, so that separate runners do not all pick the same."""
    with _pinning:
        cores = sorted(os.sched_getaffinity(0), key=lambda core: (_pinned[core], random.SystemRandom().random()))[
            :count
        ]
        _pinned.update(cores)
        return cores
