"""The one way to wait and try again, for model providers and asset sites."""

import random
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import TypeVar

T = TypeVar("T")


class Retryable(Exception):
    """A failure that may pass. `retry_after` is the wait that the server asked for, in seconds."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The wait that a response asks for, in seconds."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]{1,12}(\.[0-9]*)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(value):
            return max(0.0, mktime_tz(date) - time.time())
    return None


def wait_after(failures: int, first_wait: float, longest_wait: float) -> float:
    """The seconds to wait after so many failures in a row: twice the last wait, with jitter."""
    return min(longest_wait, first_wait * (2.0 ** (failures - 1) + random.random() / 2))


def retried(
    request: Callable[[], T],
    *,
    tries: int,
    first_wait: float,
    longest_wait: float,
    on_wait: Callable[[Retryable, float], None],
    sleep: Callable[[float], None] = time.sleep,
) -> T:
    """Call `request` until it raises no Retryable, or raise the last one after `tries`.

    The wait doubles, with jitter, and is never less than the server asked for. `on_wait` hears of each wait before
    it begins, and may raise to give up.
    """
    for failures in range(1, tries):
        try:
            return request()
        except Retryable as error:
            seconds = max(error.retry_after or 0, wait_after(failures, first_wait, longest_wait))
            on_wait(error, seconds)
        sleep(seconds)
    return request()
