"""A sandbox that runs one long command, whose standard streams the host holds."""

import os
import shlex
import socket
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from io import FileIO
from pathlib import Path
from threading import Event
from typing import Literal

from paragone_base import MachineError
from sandboxes.layout import TOOLCHAIN
from sandboxes.protocol import PROGRAMS, Backend, CommandResult, SandboxLost, SandboxSpec

FILES = "/opt/task"  # Holds the files that the host gives the command.
_SOCKET = "attach"
_NO_TIMEOUT = 10**9
_POLL = 0.05


@dataclass(frozen=True)
class Attached:
    """The host's ends of a running command's standard streams, and its eventual result.

    `listener` accepts the connections that are made inside the sandbox to the chosen port.
    """

    stdin: FileIO
    stdout: FileIO
    stderr: FileIO
    listener: socket.socket | None
    result: Future[CommandResult]
    cancel: Event

    def stop(self) -> None:
        """Kill the command and all that it started, and wait for that."""
        self.cancel.set()
        self.result.exception()


@contextmanager
def attached(
    backend: Backend,
    spec: SandboxSpec,
    command: Sequence[str],
    streams: Literal["pipes", "merged", "terminal"],
    files: Mapping[str, str],
    port: int = 0,
) -> Iterator[Attached]:
    """Start `command`. It sees `files` in FILES, read-only. Leaving the block ends every process in the sandbox."""
    if sys.platform != "linux":
        raise MachineError("External agents and the sandbox's shell need Linux. Run this on a Linux machine.")
    with ExitStack() as stack:
        held = stack.enter_context(ExitStack())  # Closed last, so that no process meets a broken pipe first.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="paragone-")), "files")
        folder.mkdir()
        folder.chmod(0o755)  # For the sandbox's user. The folder above keeps the machine's other users out.
        for name, text in files.items():
            (folder / name).write_text(text, errors="replace")
            (folder / name).chmod(0o644)
        door = stack.enter_context(_listening_in(folder))
        sandbox = backend.start(replace(spec, read_only={**spec.read_only, FILES: folder}))
        thread, cancel = stack.enter_context(ThreadPoolExecutor(1)), Event()
        stack.enter_context(closing(sandbox))
        program = [f"{TOOLCHAIN}/bin/python3", "-IS", f"{PROGRAMS}/inside/attach.py", f"{FILES}/{_SOCKET}"]
        script = "exec " + shlex.join([*program, streams, str(port), *command])
        result = thread.submit(sandbox.run, script, _NO_TIMEOUT, cancel)
        stack.callback(result.exception)  # Waits for it.
        stack.callback(cancel.set)
        with _accept(door, result) as connection:
            descriptors = socket.recv_fds(connection, 1, 4, socket.MSG_CMSG_CLOEXEC)[1]
            door.close()
            (folder / _SOCKET).unlink()
        stdin, stdout, stderr = (held.enter_context(FileIO(*pair)) for pair in zip(descriptors, "wrr", strict=False))
        listener = held.enter_context(socket.socket(fileno=descriptors[3])) if port else None
        yield Attached(stdin, stdout, stderr, listener, result, cancel)


def _listening_in(folder: Path) -> socket.socket:
    door, handle = socket.socket(socket.AF_UNIX), os.open(folder, os.O_RDONLY)
    try:
        door.bind(f"/proc/self/fd/{handle}/{_SOCKET}")  # A socket's path may be only 107 bytes long.
    finally:
        os.close(handle)
    (folder / _SOCKET).chmod(0o666)
    door.listen(1)
    door.settimeout(_POLL)
    return door


def _accept(door: socket.socket, result: Future[CommandResult]) -> socket.socket:
    while not result.done():
        with suppress(TimeoutError):
            return door.accept()[0]
    cause = " ".join(result.result().stderr.split())[-300:]
    raise SandboxLost(f"The sandbox could not hand its command's streams to the host: {cause}. Run `paragone doctor`.")
