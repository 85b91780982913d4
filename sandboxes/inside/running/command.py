"""Starts a script in a bash of its own session."""

import ctypes
import os
import resource
import signal
import time
from collections.abc import Mapping

from .output import Output
from .processes import processes
from .workspace import WORKSPACE

DEADLINE_VARIABLE = "PARAGONE_DEADLINE"  # When the command will be stopped, on the monotonic clock.

_LIBC = ctypes.CDLL(None)  # conda's Python has no os.memfd_create.
_MFD_CLOEXEC = 1
# The script comes as a file: an argument is limited to 128 kB, `pkill -f` would match it, and on standard input
# a command that waits for input would eat the rest. The score has Linux kill commands before the resident program.
_BASH = [
    "bash",
    "-c",
    '{ echo 1000 >/proc/self/oom_score_adj; } 2>&-; IFS= read -rd "" _script; exec </dev/null; eval "$_script"',
]


class Command:
    """A running script, with its output, its deadline and how it ended. `earlier` lists the processes before it."""

    def __init__(self, script: str, timeout: float, environment: Mapping[str, str], limits: Mapping[int, int]) -> None:
        """Raises BlockingIOError if the sandbox has no room for another process."""
        self.started = time.monotonic()
        self.deadline = self.started + timeout
        self.earlier = processes()
        self.exit_code: int | None = None
        self.stopped_for: str | None = None
        self.lost_a_process = False
        self.stdout, self.stderr = Output(), Output()
        try:
            with open(_LIBC.memfd_create(b"script", _MFD_CLOEXEC), "w+b") as source:
                source.write(script.encode(errors="replace"))
                source.seek(0)
                self.pid = os.fork()
                if not self.pid:
                    self._become_bash(source.fileno(), environment, limits)
        except OSError:
            os.close(self.stdout.reader)
            os.close(self.stderr.reader)
            raise
        finally:
            os.close(self.stdout.writer)
            os.close(self.stderr.writer)

    def _become_bash(self, source: int, environment: Mapping[str, str], limits: Mapping[int, int]) -> None:
        try:
            os.setsid()
            for target, descriptor in enumerate((source, self.stdout.writer, self.stderr.writer)):
                os.dup2(descriptor, target)
            for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
                signal.signal(number, signal.SIG_DFL)
            for kind, limit in limits.items():
                hard = resource.getrlimit(kind)[1]
                resource.setrlimit(kind, (limit if hard == resource.RLIM_INFINITY else min(limit, hard),) * 2)
            os.chdir(WORKSPACE)
            os.execve("/bin/bash", _BASH, {**environment, DEADLINE_VARIABLE: str(self.deadline)})
        except OSError as error:
            os.write(2, f"Could not start bash: {error}\n".encode())
        finally:
            os._exit(126)
