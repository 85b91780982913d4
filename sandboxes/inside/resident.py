"""Process 1 of every sandbox. It takes requests on standard input and answers on standard output, in JSON lines.

Linux shields process 1 from the sandbox's signals, and ends the whole sandbox when it exits. It exits when its
input closes, so nothing outlives the runner, however the runner dies. It starts no thread, so it works on at the
process limit.
"""

import binascii
import ctypes
import json
import os
import resource
import select
import signal
import stat
import sys
import time
from contextlib import suppress
from typing import Any

from .running import system_calls, workspace
from .running.command import Command
from .running.guards import DiskGuard, MemoryGuard, ProcessGuard, full_folders, keep_to_cores
from .running.output import Output
from .running.processes import kill_all_but, processes

_TICK = 0.05
_PR_SET_DUMPABLE = 4
_MIB = 2**20


class Resident:
    """Runs the host's commands one at a time and watches the limits. With `watchdog` it stands in for a cgroup."""

    def __init__(self, limits: dict[str, int], watchdog: bool, environment: dict[str, str]) -> None:
        self._limits = limits
        self._watchdog = watchdog
        self._environment = environment
        self._memory = MemoryGuard(limits["memory_mib"] * _MIB, watchdog)
        self._processes = ProcessGuard(limits["processes"])
        self._disk = DiskGuard(limits["disk_mib"] * _MIB)
        self._cores = os.sched_getaffinity(0)
        self._command: Command | None = None
        self._held_open: list[Output] = []
        self._notes: dict[str, None] = {}
        self._unread = bytearray()
        self._child_ended, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def serve(self) -> None:
        """Report that the sandbox is ready, then answer requests until standard input closes."""
        _reply(ready=True)
        next_watch = 0.0
        while True:
            outputs = [self._command.stdout, self._command.stderr] if self._command else []
            ready = _wait([0, self._child_ended, *(output.reader for output in outputs if not output.ended)], _TICK)
            for output in outputs:
                output.read()
            if 0 in ready and not self._take_requests():
                return
            self._reap()
            if (now := time.monotonic()) >= next_watch:
                self._watch()
                next_watch = now + max(_TICK, 10 * (time.monotonic() - now))
            if command := self._command:
                if command.exit_code is None and now > command.deadline:
                    self._stop("timed_out")
                if command.exit_code is not None or command.stopped_for:
                    self._finish(command)

    def _take_requests(self) -> bool:
        data = os.read(0, _MIB)
        self._unread += data
        if b"\n" in data:
            *lines, self._unread = self._unread.split(b"\n")
            for request in map(json.loads, lines):
                if "script" in request:
                    self._start(request["script"], request["timeout"])
                elif "read" in request:
                    _reply(**_read_file(request["read"], request["max_bytes"]))
                elif self._command and self._command.exit_code is None:
                    self._stop("cancelled")
        return bool(data)

    def _start(self, script: str, timeout: float) -> None:
        # One byte over, so that a file which Linux cut short shows as over the limit.
        largest_file = self._disk.limit + 1 if self._disk.used <= self._disk.limit else _MIB
        limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: largest_file}
        if self._watchdog:
            limits[resource.RLIMIT_NPROC] = self._limits["processes"]
        try:
            self._command = Command(script, timeout, self._environment, limits)
        except OSError:
            self._kill_background("they left no room to start a command")
            self._command = Command(script, timeout, self._environment, limits)
            self._processes.reached([])  # That refusal is not this command's.

    def _reap(self) -> None:
        with suppress(BlockingIOError):
            os.read(self._child_ended, _MIB)
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if self._command and ended[0] == self._command.pid:
                    code = os.waitstatus_to_exitcode(ended[1])
                    self._command.exit_code = code if code >= 0 else 128 - code

    def _watch(self, *, thoroughly: bool = False) -> None:
        # What background processes print is dropped, so that they neither block for long nor die of a closed pipe.
        for output in self._held_open:
            output.read()
        self._held_open = [output for output in self._held_open if not output.ended]
        running = processes()
        if self._memory.killed(running):
            self._note(
                f"A process was killed because the sandbox ran out of memory ({self._limits['memory_mib']} MiB)."
            )
            if self._command:
                self._command.lost_a_process = True
        if self._processes.reached(running):
            cause = f"the sandbox reached its limit of {self._limits['processes']} processes and threads"
            self._enforce("too_many_processes", cause)
            self._processes.reached([])  # Forget the refusals that came before the kill.
        if (running or thoroughly) and self._disk.overgrown(running, now=thoroughly):
            self._enforce("disk_full", f"/workspace is over its limit of {self._limits['disk_mib']} MiB")
            self._disk.overgrown(processes(), now=True)
        if self._watchdog:
            keep_to_cores(running, self._cores)

    def _enforce(self, outcome: str, cause: str) -> None:
        """Stop the running command for breaking a limit, or kill the background processes if none is running."""
        if self._command:
            self._note(f"The command was stopped because {cause}.")
            self._stop(outcome)
        else:
            self._kill_background(cause)

    def _stop(self, outcome: str) -> None:
        if (command := self._command) and not command.stopped_for:
            command.stopped_for = outcome
            kill_all_but(command.earlier)
            self._reap()

    def _kill_background(self, cause: str) -> None:
        self._note(f"All background processes were killed because {cause}.")
        kill_all_but()
        self._reap()

    def _note(self, text: str) -> None:
        self._notes[text] = None

    def _finish(self, command: Command) -> None:
        outputs = (command.stdout, command.stderr)
        # A filter such as `tee` may be a moment behind. A server holds the pipe for good, so the wait is bounded.
        last_call = time.monotonic() + _TICK
        while (unended := [output for output in outputs if not output.ended]) and time.monotonic() < last_call:
            _wait([output.reader for output in unended], _TICK)
            for output in unended:
                output.read()
        for output in unended:
            output.read()
        self._watch(thoroughly=True)
        outcome = command.stopped_for or self._blame(command)
        stderr = command.stderr.text()
        if self._notes and stderr and not stderr.endswith("\n"):
            stderr += "\n"
        _reply(
            outcome=outcome,
            exit_code=None if command.stopped_for else command.exit_code,
            stdout=command.stdout.text(),
            stderr=stderr + "".join(f"[sandbox] {note}\n" for note in self._notes),
            seconds=time.monotonic() - command.started,
        )
        self._held_open += outputs
        self._notes.clear()
        self._command = None

    def _blame(self, command: Command) -> str:
        """The outcome of a command that ended by itself: a plain exit, or a lack of memory or disk."""
        if not command.exit_code:
            return "exited"
        if command.lost_a_process:
            return "out_of_memory"
        full = full_folders()
        for folder in full:
            self._note(f"{folder} is full. Delete files there.")
        if command.exit_code == 128 + signal.SIGXFSZ and self._disk.used > self._disk.limit:
            self._note(f"/workspace is over its limit of {self._limits['disk_mib']} MiB. Delete files there.")
            return "disk_full"
        return "disk_full" if full and "No space left" in command.stderr.text() else "exited"


def _wait(descriptors: list[int], seconds: float) -> list[int]:
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    return [descriptor for descriptor, _ in poll.poll(seconds * 1000)]


def _read_file(path: str, max_bytes: int) -> dict[str, str]:
    try:
        descriptor = os.open(os.path.join(workspace.WORKSPACE, path), os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    except (OSError, ValueError) as error:
        return {"error": f"cannot be read: {getattr(error, 'strerror', error)}"}
    try:
        mode = os.fstat(descriptor).st_mode
        if not stat.S_ISREG(mode):
            return {"error": "is a directory, not a file" if stat.S_ISDIR(mode) else "is not a regular file"}
        with open(descriptor, "rb", closefd=False) as file:
            data = file.read(max_bytes + 1) or b""
    except OSError as error:
        return {"error": f"cannot be read: {error.strerror}"}
    finally:
        os.close(descriptor)
    if len(data) > max_bytes:
        return {"error": f"is larger than the limit of {max_bytes:,} bytes"}
    return {"data": binascii.b2a_base64(data, newline=False).decode()}


def _reply(**message: Any) -> None:
    sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
    sys.stdout.buffer.flush()


def main() -> None:
    """Protect this process from the commands, serve the host, then kill everything else. Only process 1 may."""
    if os.getpid() != 1:
        sys.exit("The resident program kills every process that it can see, so it runs only as a sandbox's process 1.")
    ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)  # Commands cannot trace it or open its pipes.
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Only a signal with a handler reaches process 1.
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65536),) * 2)
    os.umask(0o022)
    orders = json.loads(sys.argv[1])
    if orders.pop("filter_calls"):
        system_calls.restrict()
    try:
        with suppress(ConnectionError):
            Resident(**orders).serve()
    finally:
        kill_all_but()
        workspace.tend()
    os._exit(0)
