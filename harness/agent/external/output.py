"""Keeps what an agent prints, in the attempt's folder."""

import os
from contextlib import suppress
from io import FileIO
from select import POLLIN, poll
from threading import Event, Thread

from harness.errors import LeaseLost
from harness.store import Hold

LOG_FILE = "agent.log"
MAX_LOG_MIB = 16
_TAIL_BYTES = 20_000
_READ_BYTES = 2**20  # No pipe holds more, so one read empties it.
_POLL_MILLISECONDS = 100


class OutputLog:
    """Copies an agent's output to agent.log as it comes, so a kill loses nothing.

    Past the size limit, only the end of the output is added, on closing.
    """

    def __init__(self, hold: Hold, pipe: FileIO) -> None:
        with hold.writing() as folder:
            self._file = FileIO(folder / LOG_FILE, "a")
        self._room = MAX_LOG_MIB * 2**20 - self._file.tell()
        self._tail, self._left_out = b"", 0
        self._closing = Event()
        self._thread = Thread(target=self._copy, args=(pipe,), daemon=True)
        self._thread.start()

    @property
    def tail(self) -> str:
        """The last 20 kB that the agent printed, even if the log is full."""
        return self._tail.decode(errors="replace")

    def close(self) -> None:
        """Drain the pipe, append the end of any output that was over the limit, and sync the log to disk."""
        self._closing.set()
        self._thread.join()
        with self._file, suppress(OSError, LeaseLost):
            if kept := self._tail[-self._left_out :] if self._left_out else b"":
                self._file.write(f"\n[... {self._left_out - len(kept):,} bytes left out ...]\n".encode() + kept)
            os.fsync(self._file.fileno())

    def _copy(self, pipe: FileIO) -> None:
        waiting = poll()
        waiting.register(pipe, POLLIN)
        is_last = False
        while not is_last:
            is_last = self._closing.is_set()
            if waiting.poll(0 if is_last else _POLL_MILLISECONDS):
                if not (data := pipe.read(_READ_BYTES)):
                    return
                self._tail = (self._tail + data)[-_TAIL_BYTES:]
                kept = data[: max(0, self._room)]
                self._room, self._left_out = self._room - len(kept), self._left_out + len(data) - len(kept)
                with suppress(OSError):  # A full disk pauses the run by itself. The agent must not block on its pipe.
                    self._file.write(kept)
