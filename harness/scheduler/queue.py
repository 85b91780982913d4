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
from harness.store import DamagedAttempt
from paragone_base.retry import wait_after

LONG_WAIT_SECONDS = 10
MOST_FAULTS_IN_A_ROW = 3
# For a job whose call has run out of tries: about nine hours in all.
MOST_OUTAGES, FIRST_OUTAGE_WAIT, LONGEST_OUTAGE_WAIT = 12, 300, 3600
# A younger run ends when it could only wait. Its user is likely still there, and the cause may be a wrong address.
UNATTENDED_AFTER_SECONDS = 900
MOST_LOST_NODES = 5
_HELD_RETRY_SECONDS = 1


class Requeued(Paused):
    """The attempt gives up its place while its provider is closed, and is queued again."""


@dataclass
class Provider:
    """A provider's limit, the end of its back-off, and why it takes no more calls, if it does not."""

    concurrency: int
    opens_at: float = 0
    stopped_by: str | None = None

    @property
    def closed_for(self) -> float:
        """The seconds until its back-off ends, or 0 if it is open."""
        return max(0.0, self.opens_at - time.monotonic())

    def backed_off_within(self, seconds: float) -> bool:
        """Whether it is backing off now, or was less than `seconds` ago."""
        return self.opens_at > 0 and time.monotonic() < self.opens_at + seconds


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
        self._began = time.monotonic()
        self._lease_seconds = lease_seconds
        self._faults_in_a_row: Counter[str] = Counter()

    @property
    def faults(self) -> list[str]:
        """The messages of the run's faults. An outage counts only if the run ends before it does."""
        waiting = [f"{job.name}: {job.outage}" for job in self.queued if job.outage]
        down = {job.planned.model for job in self.queued if self._is_down(job.planned.model)}
        return [*self._faults, *waiting, *map(_stopped, sorted(down))]

    def has_more_to_start(self) -> bool:
        """Whether any queued job is worth waiting for."""
        with self.lock:
            now = time.monotonic()
            is_unattended = now - self._began >= UNATTENDED_AFTER_SECONDS
            return any(is_unattended or job.held_since or job.not_before <= now for job in self.queued)

    def take_next(self) -> Job | None:
        """Take a job that can start. Providers share the slots, and one that has just backed off goes last."""
        with self.lock:
            if len(self.running) >= self.slots:
                return None
            busy, now = Counter(job.provider for job in self.running), time.monotonic()
            rank = {
                name: (provider.backed_off_within(LONG_WAIT_SECONDS), busy[name])
                for name, provider in self.providers.items()
                if busy[name] < provider.concurrency and not provider.closed_for
            }
            ready = [job for job in self.queued if job.provider in rank and job.not_before <= now]
            if not ready:
                return None
            job = min(ready, key=lambda job: rank[job.provider])
            self.queued.remove(job)
            self.running.append(job)
            job.outage = None
            return job

    def should_requeue(self, job: Job) -> bool:
        """True if the job faces a long wait in a slot that a healthy provider's job could use."""
        with self.lock:
            if self.providers[job.provider].closed_for < LONG_WAIT_SECONDS or len(self.running) < self.slots:
                return False
            busy, now = Counter(other.provider for other in self.running), time.monotonic()
            free = {
                name
                for name, provider in self.providers.items()
                if busy[name] < provider.concurrency and not provider.backed_off_within(LONGEST_OUTAGE_WAIT)
            }
            return any(other.provider in free and other.not_before <= now for other in self.queued)

    def end(self, job: Job, error: Exception | None) -> bool:
        """Record how a job ended. Returns True if it is queued again."""
        with self.lock:
            self.running.remove(job)
            if again := self._should_retry(job, error):
                self.queued.insert(0, job)
            elif error is None:
                if self._is_down(job.planned.model):
                    self._delay_new_jobs(job.planned.model, until=0)
                self._faults_in_a_row[job.planned.model] = 0
            else:
                self._record_failure(job, error)
            return again

    def _should_retry(self, job: Job, error: Exception | None) -> bool:
        if not isinstance(error, AttemptHeld):
            job.held_since = None
        if self.providers[job.provider].stopped_by:
            return False
        if isinstance(error, Requeued):
            return True
        if isinstance(error, GaveUp) and job.outages < MOST_OUTAGES:
            self._count_fault(job)
            job.outage, job.outages = explained(error), job.outages + 1
            job.not_before = time.monotonic() + wait_after(job.outages, FIRST_OUTAGE_WAIT, LONGEST_OUTAGE_WAIT)
            if self._is_down(job.planned.model):
                self._delay_new_jobs(job.planned.model, until=time.monotonic() + FIRST_OUTAGE_WAIT)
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
            self._count_fault(job)
            rest = [other for other in self.queued if other.planned.model == model]
            if rest and self._is_down(model):
                self._faults.append(_stopped(model))
                self._drop(rest)

    def _count_fault(self, job: Job) -> None:
        if job.is_first_try:
            self._faults_in_a_row[job.planned.model] += 1

    def _is_down(self, model: str) -> bool:
        return self._faults_in_a_row[model] >= MOST_FAULTS_IN_A_ROW

    def _delay_new_jobs(self, model: str, until: float) -> None:
        for job in self.queued:
            if job.planned.model == model and job.needs_provider and not job.outages:
                job.not_before = until

    def _drop(self, jobs: Iterable[Job]) -> None:
        dropped = set(jobs)
        self.queued = [job for job in self.queued if job not in dropped]


def _stopped(model: str) -> str:
    return f"{model} was stopped after {MOST_FAULTS_IN_A_ROW} faults in a row."
