"""Keeps the start and the end of a stream, in bounded memory however long it runs."""

import fcntl
import os
from contextlib import suppress

KEPT_BYTES = 20_000
_HALF = KEPT_BYTES // 2
_READ_BYTES = 2**20  # No pipe holds more, so one read empties it.
_PIPE_BYTES = 2**18


class Output:
    """A pipe that captures one stream of a command, which is given `writer`."""

    def __init__(self) -> None:
        self.reader, self.writer = os.pipe()
        self.ended = False
        self._head = self._tail = b""
        self._size = 0
        os.set_blocking(self.reader, False)
        with suppress(PermissionError):  # The kernel rations large pipes.
            fcntl.fcntl(self.reader, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def read(self) -> None:
        """Take what is in the pipe without blocking. At the end of the stream, close it and set `ended`."""
        if self.ended:
            return
        try:
            data = os.read(self.reader, _READ_BYTES)
        except BlockingIOError:
            return
        if not data:
            self.ended = True
            os.close(self.reader)
        room = _HALF - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:][-_HALF:])[-_HALF:]
        self._size += len(data)

    def text(self) -> str:
        """The kept output, with a note of how many bytes were left out. NULs and invalid UTF-8 become U+FFFD."""
        left_out = self._size - KEPT_BYTES
        gap = f"\n[... {left_out:,} bytes left out ...]\n".encode() if left_out > 0 else b""
        # Some providers refuse a NUL anywhere in a request.
        return (self._head + gap + self._tail).decode(errors="replace").replace("\0", "\ufffd")
