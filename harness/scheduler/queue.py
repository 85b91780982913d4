"""The jobs of a run and the providers that they use: which job starts next, and what each ending means."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from threading import RLock

from harness.errors import AccountError, AttemptHeld, GaveUp, LeaseLost, Paused
from harness.ledger import WriteError
from harness.scheduler.attempt import explained
from harness.scheduler.budget import OverBudget
from harness.scheduler.executor import NodeLost
from harness.scheduler.jobs import Job
from harness.scheduler.outages import MOST_FAULTS_IN_A_ROW, Outages
from harness.store import DamagedAttempt

PARK_FOR_SECONDS = 10
MOST_PARKINGS = 3
MOST_LOST_NODES = 5
_HELD_RETRY_SECONDS = 1


class Parked(Paused):
    """The attempt gives up its place while its provider is closed, and is queued again."""


@dataclass
class Provider:
    """A provider's limit, the end of its back-off, and why it takes no more calls, if it does not."""

    concurrency: int
    opens_at: float = 0
    stopped_by: str | None = None

    @property
    def closed_for(self) -> float:
        return max(0.0, self.opens_at - time.monotonic())


class JobQueue:
    """Chooses the job that starts next, and decides what follows when one ends. Safe to share between threads."""

    def __init__(self, jobs: Iterable[Job], slots: int, concurrency: Mapping[str, int], lease_seconds: float) -> None:
        # What was begun goes first: it is paid for, and worth nothing until it ends.
        self.queued = sorted(jobs, key=lambda job: not (job.stored and job.stored.begun))
        self.running: list[Job] = []
        self.slots = slots
        self.providers = {name: Provider(limit) for name, limit in concurrency.items()}
        self.lock = RLock()
        self.over_budget: list[str] = []
        self._faults: list[str] = []
        self._outages = Outages()
        self._lease_seconds = lease_seconds
        self._faults_in_a_row: Counter[str] = Counter()

    @property
    def faults(self) -> list[str]:
        """What went wrong. An outage counts only if the run ends before it does."""
        resting = [f"{job.name}: {job.outage}" for job in self.queued if job.outage]
        down = {job.planned.model for job in self.queued if self._outages.is_down(job.planned.model)}
        return [*self._faults, *resting, *map(_stopped, sorted(down))]

    def has_more_to_start(self) -> bool:
        """Whether any queued job is worth waiting for."""
        with self.lock:
            return self._outages.is_worth_waiting_for(self.queued)

    def take_next(self) -> Job | None:
        """Take a job that can start. Providers share the slots, and one that has just backed off goes last."""
        with self.lock:
            if len(self.running) >= self.slots:
                return None
            busy, now = Counter(job.provider for job in self.running), time.monotonic()
            rank = {
                name: (provider.opens_at > 0 and now < provider.opens_at + PARK_FOR_SECONDS, busy[name])
                for name, provider in self.providers.items()
                if busy[name] < provider.concurrency and not provider.closed_for
            }
            ready = [job for job in self.queued if job.provider in rank and self._is_due(job, now)]
            if not ready:
                return None
            job = min(ready, key=lambda job: rank[job.provider])
            self.queued.remove(job)
            self.running.append(job)
            job.outage = None
            return job

    def should_park(self, job: Job) -> bool:
        """True if the job faces a long wait in a place that another provider's job could use."""
        with self.lock:
            if self.providers[job.provider].closed_for < PARK_FOR_SECONDS or job.parkings >= MOST_PARKINGS:
                return False
            busy = Counter(other.provider for other in self.running)
            free = {name for name, p in self.providers.items() if not p.closed_for and busy[name] < p.concurrency}
            now = time.monotonic()
            due = (other for other in self.queued if other.provider in free and self._is_due(other, now))
            return len(self.running) >= self.slots and any(due)

    def _is_due(self, job: Job, now: float) -> bool:
        return job.not_before <= now and not self._outages.is_resting(job, now)

    def end(self, job: Job, error: Exception | None) -> bool:
        """Record how a job ended. Returns True if it is queued again."""
        with self.lock:
            self.running.remove(job)
            if again := self._should_retry(job, error):
                self.queued.insert(0, job)
            elif error is None:
                self._faults_in_a_row[job.planned.model] = 0
                self._outages.forget(job.planned.model)
            else:
                self._record_failure(job, error)
            return again

    def _should_retry(self, job: Job, error: Exception | None) -> bool:
        if not isinstance(error, AttemptHeld):
            job.held_since = None
        if self.providers[job.provider].stopped_by:
            return False
        if isinstance(error, Parked):
            job.parkings += 1
            return True
        if isinstance(error, GaveUp) and self._outages.rest(job):
            job.outage, job.parkings = explained(error), 0
            return True
        if isinstance(error, NodeLost):
            job.lost_nodes += 1
            return job.lost_nodes <= MOST_LOST_NODES
        if isinstance(error, AttemptHeld) and (error.holder_may_be_dead or job.lost_nodes):
            now = time.monotonic()
            job.held_since, job.not_before = job.held_since or now, now + _HELD_RETRY_SECONDS
            return now - job.held_since <= max(self._lease_seconds, error.lease_seconds) + _HELD_RETRY_SECONDS
        return False

    def _record_failure(self, job: Job, error: Exception) -> None:
        model, cause = job.planned.model, explained(error)
        if isinstance(error, OverBudget):
            self.over_budget.append(cause)
            self._drop(other for other in self.queued if other.planned.model == model and other.needs_provider)
        elif isinstance(error, AccountError):
            if not self.providers[job.provider].stopped_by:
                self.providers[job.provider].stopped_by = cause
                self._faults.append(cause)
            self._drop(other for other in self.queued if other.provider == job.provider and other.needs_provider)
        elif not isinstance(error, Paused | AttemptHeld | LeaseLost | DamagedAttempt | WriteError):
            self._faults.append(f"{job.name}: {cause}")
            if job.is_first_try:
                self._faults_in_a_row[model] += 1
            rest = [other for other in self.queued if other.planned.model == model]
            stayed_down = isinstance(error, GaveUp) and self._outages.is_down(model)
            if rest and (stayed_down or self._faults_in_a_row[model] >= MOST_FAULTS_IN_A_ROW):
                self._faults.append(_stopped(model))
                self._drop(rest)

    def _drop(self, jobs: Iterable[Job]) -> None:
        dropped = set(jobs)
        self.queued = [job for job in self.queued if job not in dropped]


def _stopped(model: str) -> str:
    return f"{model} was stopped after {MOST_FAULTS_IN_A_ROW} faults in a row."
