"""The first Ctrl-C pauses a run, and the second stops it at once. Both leave it ready to resume."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

INTERRUPTED_STATUS = 130
_SHOW_CURSOR = b"\x1b[?25h"


def _say(message: bytes) -> None:
    with suppress(OSError):
        os.write(2, message)  # print is not safe in a signal handler.


@contextmanager
def pausing_on_signals(pause: Callable[[], None]) -> Iterator[list[int]]:
    """Call `pause` at the first signal. Gives the list of signals received so far."""
    received: list[int] = []

    def handle(number: int, frame: object) -> None:
        if received and number == signal.SIGINT:
            _say((_SHOW_CURSOR if os.isatty(2) else b"") + b"\nStopped. Run the same command to resume.\n")
            os._exit(INTERRUPTED_STATUS)  # Sandboxes end with the runner, and every step is already on disk.
        received.append(number)
        if len(received) == 1:  # A second signal may arrive while the first is handled.
            pause()
        _say(b"\nPausing once the calls and commands under way have ended. Press Ctrl-C again to stop at once.\n")

    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # As under nohup.
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
