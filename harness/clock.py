"""Time that stands still while this process is suspended, as by Ctrl-Z or with its virtual machine."""

from functools import cache
from threading import Lock, Thread
from time import monotonic, sleep

TICK_SECONDS = 1
_LONGEST_GAP = 10


class _Clock:
    """Detects suspensions: a thread reads it at every tick, so a long gap means that the process was not running."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._read_at = monotonic()
        self._suspended = 0.0
        Thread(target=self._tick, daemon=True).start()

    def read(self) -> tuple[float, float]:
        with self._lock:
            now = monotonic()
            if (gap := now - self._read_at) > _LONGEST_GAP:
                self._suspended += gap
            self._read_at = now
            return now - self._suspended, self._suspended

    def _tick(self) -> None:
        while True:
            sleep(TICK_SECONDS)
            self.read()


_clock = cache(_Clock)


def running_seconds() -> float:
    """A monotonic time that leaves out suspensions."""
    return _clock().read()[0]


def suspended_seconds() -> float:
    """How long this process has been suspended in all."""
    return _clock().read()[1]
