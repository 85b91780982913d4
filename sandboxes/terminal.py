"""Joins this process's standard streams to an attached command's."""

import os
import select
import signal
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from io import FileIO
from threading import Thread

from sandboxes.attached import Attached
from sandboxes.protocol import CommandResult

_POLL = 0.05
_CHUNK = 2**20  # No pipe holds more, so one read empties it.
_LAST_READS = 16  # A terminal gives its output in small pieces.


def interact(command: Attached, is_terminal: bool) -> CommandResult:
    """Relay this process's standard streams until the command ends. Background processes are not waited for."""
    outputs = {command.stdout: 1} if is_terminal else {command.stdout: 1, command.stderr: 2}
    with _raw_terminal(command.stdout) if is_terminal else nullcontext():
        Thread(target=_feed, args=(command.stdin,), daemon=True).start()
        while not command.result.done():
            _copy(outputs, _POLL)
        for _ in range(_LAST_READS):
            _copy(outputs, 0)
    return command.result.result()


def _feed(stdin: FileIO) -> None:
    with suppress(OSError, ValueError), stdin:
        while data := os.read(0, _CHUNK):
            _write(stdin.fileno(), data)


def _copy(outputs: dict[FileIO, int], seconds: float) -> None:
    for source in select.select(list(outputs), [], [], seconds)[0]:
        try:
            data = source.read(_CHUNK)
        except OSError:  # That is how a terminal ends.
            data = b""
        if data:
            _write(outputs[source], data)
        else:
            del outputs[source]


def _write(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


@contextmanager
def _raw_terminal(inside: FileIO) -> Iterator[None]:
    """Pass every key on, Ctrl-C too, and keep the two terminals the same size."""

    def resize(*_: object) -> None:
        termios.tcsetwinsize(inside, termios.tcgetwinsize(0))

    mode, handler = termios.tcgetattr(0), signal.signal(signal.SIGWINCH, resize)
    try:
        resize()
        tty.setraw(0, termios.TCSANOW)
        yield
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, mode)
        signal.signal(signal.SIGWINCH, handler)
