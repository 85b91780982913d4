"""The run's side of a job's Supervisor: its budget, its providers and its pause switch."""

import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from harness.errors import Paused
from harness.scheduler.budget import SpendingCap
from harness.scheduler.jobs import Job
from harness.scheduler.queue import JobQueue, Requeued

_POLL_SECONDS = 0.1


@dataclass
class PauseSwitch:
    """Pauses a whole run: when told to, when `stop` is set, or when the disk is nearly full."""

    runs: Path
    min_free_mib: int
    stop: Event
    reason: str | None = None
    is_fault: bool = False

    def pause(self, reason: str, *, is_fault: bool = False) -> None:
        """Pause the run. The first reason given is kept, unless a fault follows a pause that was not one."""
        if not self.reason or (is_fault and not self.is_fault):
            self.reason, self.is_fault = reason, is_fault

    def is_on(self) -> bool:
        """Whether the run is pausing."""
        if self.stop.is_set():
            self.pause("The run was paused. Run the same command to resume.")
        if not self.reason and (free_mib := shutil.disk_usage(self.runs).free // 2**20) < self.min_free_mib:
            self.pause(
                f"The disk that holds {self.runs} is nearly full: {free_mib} MiB is free, and a run needs "
                f"{self.min_free_mib} MiB. Make room, then run the same command to resume.",
                is_fault=True,
            )
        return self.reason is not None


@dataclass
class JobSupervisor:
    """The RunSupervisor of one job. It stays in the run's own process."""

    job: Job
    queue: JobQueue
    budget: SpendingCap
    switch: PauseSwitch
    on_activity: Callable[[Job], None]
    has_call_in_flight: bool = False

    def check(self) -> None:
        """Raise Paused, with the reason, if the run is pausing."""
        if self.switch.is_on():
            raise Paused(self.switch.reason)

    def _check_before_call(self) -> None:
        """Raise Paused if the run is pausing or the provider is stopped.

        A stopped provider bars new calls only: a track that is paid for is still collected, as it may expire.
        """
        self.check()
        if self.job.needs_provider and (cause := self.queue.providers[self.job.provider].stopped_by):
            raise Paused(cause)

    def reserve(self, most_usd: float | None) -> None:
        """Wait until a call of `most_usd` fits the budget, and mark it in flight. Raises Paused or OverBudget."""
        self._check_before_call()
        self.budget.wait_for_room(most_usd or 0, self._check_before_call)
        self.has_call_in_flight = True

    def is_within_budget(self) -> bool:
        """Whether all that the ledgers show as spent or reserved fits under the run's cap."""
        return self.budget.holds()

    def settle(self, cost_usd: float | None) -> None:
        """Mark the call as ended. The cost is not used here, because the budget reads it from the ledger."""
        self.has_call_in_flight = False

    def back_off(self, seconds: float) -> None:
        """Close the job's provider for `seconds`, unless it is already closed for longer."""
        with self.queue.lock:
            provider = self.queue.providers[self.job.provider]
            provider.opens_at = max(provider.opens_at, time.monotonic() + seconds)

    def wait_for_provider(self) -> None:
        """Sleep until the provider reopens. Raises Paused, or Requeued if another job could use the slot."""
        while seconds := self.queue.providers[self.job.provider].closed_for:
            self._check_before_call()
            if self.queue.should_requeue(self.job):
                raise Requeued(f"It is waiting for {self.job.provider}, and gave its place to another attempt.")
            time.sleep(min(seconds, _POLL_SECONDS))

    def report(self, activity: str) -> None:
        """Record the activity on the job, and call `on_activity`."""
        self.job.activity = activity
        self.on_activity(self.job)
