"""Calls a provider within an attempt's clock, and tries again while it is busy or down."""

import math
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from threading import Event, Thread
from typing import TypeVar

from pydantic import Field

from harness.clock import TICK_SECONDS, running_seconds
from harness.errors import GaveUp, OutOfTime, Transient
from harness.supervisor import Supervisor
from paragone_base.retry import Retryable, retried
from paragone_base.settings import Section
from paragone_base.text import duration

T = TypeVar("T")

LONGEST_RETRY_AFTER = 3600


class ProviderSettings(Section):
    """A [providers.NAME] table."""

    concurrency: int | None = Field(default=None, ge=1)
    tries: int = Field(default=10, ge=1, le=1000)
    first_wait: float = Field(default=1, ge=0)
    longest_wait: float = Field(default=60, ge=0)


@dataclass
class Retrier:
    """Retries a provider's calls with back-off. `waited` adds up the seconds lost to failed tries and back-off."""

    supervisor: Supervisor
    settings: ProviderSettings = field(default_factory=ProviderSettings)
    on_failure: Callable[[Transient], None] = lambda error: None
    waiting_uses_time: bool = False
    waited: float = 0

    def call(self, request: Callable[[Event], T], time_left: float = math.inf) -> T:
        """Call `request`, and retry it after a Transient error. Raises GaveUp when the tries run out.

        When `time_left` seconds run out, the event passed to `request` is set and OutOfTime is raised.
        """
        try:
            return retried(
                lambda: self._try(request, time_left),
                tries=self.settings.tries,
                first_wait=self.settings.first_wait,
                longest_wait=self.settings.longest_wait,
                on_wait=self._report,
                sleep=self.supervisor.back_off,
            )
        except Transient as error:
            raise GaveUp(
                f"The provider failed {self.settings.tries} times, last with: {error}. Run the same command to resume."
            ) from None

    def _report(self, error: Retryable, seconds: float) -> None:
        if (asked := error.retry_after or 0) > LONGEST_RETRY_AFTER:
            raise GaveUp(f"The provider asks for a wait of {duration(asked)}: {error}. Run the same command then.")
        self.supervisor.report(f"waiting {duration(seconds)} for the provider: {error}")

    def _try(self, request: Callable[[Event], T], time_left: float) -> T:
        started = running_seconds()
        try:
            self.supervisor.wait_for_provider()
        finally:
            self.waited += running_seconds() - started
        started = running_seconds()
        try:
            return _within(request, time_left - self.waited if self.waiting_uses_time else time_left)
        except Transient as error:
            try:
                self.on_failure(error)
            finally:
                self.waited += running_seconds() - started
            raise


def _within(request: Callable[[Event], T], seconds: float) -> T:
    cancel = Event()
    if seconds <= 0:
        raise OutOfTime
    if seconds == math.inf:
        return request(cancel)
    deadline = running_seconds() + seconds
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(request(cancel))
        except BaseException as error:
            future.set_exception(error)

    # A thread of its own, because a silent stream blocks in a read that nothing can interrupt.
    Thread(target=work, daemon=True).start()
    try:
        while not wait([future], min(TICK_SECONDS, deadline - running_seconds())).done:
            if running_seconds() >= deadline:
                raise OutOfTime
    finally:
        cancel.set()
    return future.result()
