"""Runs jobs side by side, each in a thread, until all have ended or the run is paused."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from queue import SimpleQueue
from statistics import fmean
from threading import Event, Thread
from typing import Protocol

from harness.errors import Paused
from harness.ledger import WriteError
from harness.scheduler.attempt import explained
from harness.scheduler.budget import Budget
from harness.scheduler.concurrency import plan_concurrency, seconds_left
from harness.scheduler.context import RunContext
from harness.scheduler.executor import Executor, NodeLost
from harness.scheduler.jobs import Job
from harness.scheduler.progress import Progress, Working
from harness.scheduler.queue import JobQueue
from harness.scheduler.run_log import RunLog
from harness.scheduler.supervision import JobSupervisor, PauseSwitch
from harness.store import Damage, DamagedAttempt, StoredAttempt
from paragone_base import InputError, MachineError, ParagoneError
from paragone_base.text import duration

_TICK_SECONDS = 0.5


class Watcher(Protocol):
    """Follows a run. It is called only from the thread that called `Run.go`."""

    def show(self, progress: Progress) -> None:
        """Called about twice a second, and at the end."""

    def ended(self, stored: StoredAttempt, cause: str | None) -> None:
        """Called when an attempt ends. `cause` says why it stopped short."""


@dataclass(frozen=True)
class Outcome:
    """How a run ended. `faults` are those of a machine or a service, and `pauses` say why else it stopped short."""

    attempts: list[StoredAttempt]
    damaged: list[Damage]
    faults: list[str]
    pauses: list[str]
    spent_usd: float


class Run:
    """A run that has passed its checks. Setting `stop` pauses it, and is safe in a signal handler."""

    def __init__(
        self,
        context: RunContext,
        jobs: Sequence[Job],
        executor: Executor,
        at_once: int | None = None,
        budget_usd: float | None = None,
        stop: Event | None = None,
    ) -> None:
        self.context, self.jobs, self.stop = context, jobs, stop or Event()
        waiting = [job for job in jobs if job.has_work]
        self.concurrency = plan_concurrency(context, executor, waiting, at_once)
        self._executor = executor
        self._switch = PauseSwitch(context.store.root, context.run_settings.min_free_mib, self.stop)
        self._queue = JobQueue(
            waiting, self.concurrency.total, self.concurrency.by_provider, context.run_settings.lease_seconds
        )
        self._budget = Budget(context, [job.planned for job in jobs], budget_usd)
        self._unpriced = {
            model
            for model in {job.planned.model for job in jobs if job.needs_provider}
            | self._budget.models_of_unknown_cost()
            if not context.entrant(model).price_is_known
        }
        if self._unpriced and budget_usd is not None:
            raise InputError(
                f"--budget needs a price for {', '.join(sorted(self._unpriced))}. "
                "Set its price under [models] in paragone.toml, or leave out --budget."
            )
        self._done = len(jobs) - len(waiting)
        self._durations: dict[str, list[float]] = defaultdict(list)
        self._started: dict[Job, float] = {}
        self._threads: list[Thread] = []
        self._endings: SimpleQueue[tuple[StoredAttempt, str | None]] = SimpleQueue()
        self._changed = Event()
        if self.concurrency.deviation:
            for job in waiting:
                job.planned = job.planned.changed(deviations=[*job.planned.deviations, self.concurrency.deviation])

    def go(self, watcher: Watcher) -> Outcome:
        """Run the jobs. If the watcher raises, or the thread is interrupted, the run pauses before that is raised."""
        context, queue = self.context, self._queue
        context.pipeline.check_storage([job.stored for job in self.jobs if job.stored and job.needs_provider])
        log = RunLog(context.store.root)
        log.events.info("run started", jobs=len(queue.queued), at_once=queue.slots, budget_usd=self._budget.cap_usd)
        try:
            spent_usd = self._dispatch(log, watcher).spent_usd
        except BaseException:
            self._switch.pause("The run was interrupted. Run it again to resume.")
            for thread in self._threads:
                thread.join()
            raise
        finally:
            log.close()
        faults, pauses = queue.faults, queue.over_budget[-1:]
        if self._switch.reason:
            (faults if self._switch.is_fault else pauses).append(self._switch.reason)
        log.events.info("run ended", done=self._done, spent_usd=spent_usd, faults=faults, pauses=pauses)
        latest = [job.latest(context.store) for job in self.jobs]
        attempts = [stored for job, stored in zip(self.jobs, latest, strict=True) if not job.damage]
        return Outcome(attempts, [job.damage for job in self.jobs if job.damage], faults, pauses, spent_usd)

    def _dispatch(self, log: RunLog, watcher: Watcher) -> Progress:
        began = time.monotonic()
        while True:
            self._changed.clear()
            has_work = self._has_work()
            while has_work and not self._switch.is_on() and (job := self._queue.take_next()):
                self._started[job] = time.monotonic()
                thread = Thread(target=self._work, args=[job, log], daemon=True)
                thread.start()
                self._threads = [*filter(Thread.is_alive, self._threads), thread]
            while not self._endings.empty():
                watcher.ended(*self._endings.get())
            progress = self._progress(time.monotonic() - began)
            log.publish(progress)
            watcher.show(progress)
            if not has_work:
                return progress
            self._changed.wait(_TICK_SECONDS)

    def _has_work(self) -> bool:
        with self._queue.lock:
            return bool(self._queue.running) or (self._queue.has_more_to_start() and not self._switch.is_on())

    def _work(self, job: Job, log: RunLog) -> None:
        store = self.context.store
        events = log.events.bind(model=job.planned.model, task=job.planned.task)
        supervisor = JobSupervisor(
            job, self._queue, self._budget, self._switch, lambda job: events.info("activity", activity=job.activity)
        )
        supervisor.report("starting")
        error = None
        try:
            self._executor.run(job.planned, supervisor, self.concurrency.total)
        except Exception as caught:
            error = caught
            if isinstance(error, WriteError):
                self._switch.pause(str(error), is_fault=True)
            expected = isinstance(error, ParagoneError | Paused)
            events.error("attempt stopped", cause=explained(error), exc_info=None if expected else error)
        if isinstance(error, DamagedAttempt):
            job.mark_damaged(store, str(error))
        if (
            isinstance(error, NodeLost)
            and supervisor.has_call_in_flight
            and not self.context.pipeline.repeats_lost_calls
        ):
            error = MachineError(
                f"Its paid call may have been billed, so it was not repeated. Run the same command to resume. {error}"
            )
        with self._queue.lock:
            self._changed.set()
            if self._queue.end(job, error):
                if job.outage:
                    again = f"If this run lasts, it tries again in {duration(job.not_before - time.monotonic())}."
                    self._endings.put((job.latest(store), f"{job.outage} {again}"))
                return
            if error is None:
                self._done += 1
                self._durations[job.provider].append(time.monotonic() - self._started[job])
            stored = job.latest(store)
            events.info("attempt ended", **stored.summary())
            if not job.damage:
                self._endings.put((stored, explained(error) if error else None))

    def _progress(self, elapsed: float) -> Progress:
        with self._queue.lock:
            running, queued = list(self._queue.running), list(self._queue.queued)
        spending, cap_usd = self._budget.spending(), self._budget.cap_usd
        return Progress(
            benchmark=self.context.benchmark.name,
            total=len(self.jobs),
            done=self._done,
            queued=len(queued),
            working=tuple(map(self._working, running)),
            spent_usd=spending.known_usd if cap_usd is None else spending.most_usd,
            has_unknown_cost=cap_usd is None and (spending.has_unknown_cost or bool(self._unpriced)),
            budget_usd=cap_usd,
            elapsed_seconds=elapsed,
            seconds_left=self._seconds_left(running, queued),
            pausing=self._switch.reason is not None,
        )

    def _working(self, job: Job) -> Working:
        record, has_live_clock = job.latest(self.context.store).record, self.context.pipeline.has_live_clock
        return Working(
            model=record.model,
            task=record.task,
            turns=record.turns,
            clock_seconds=record.clock_seconds if has_live_clock else time.monotonic() - self._started[job],
            cost_usd=record.cost_usd,
            activity=job.activity,
        )

    def _seconds_left(self, running: Sequence[Job], queued: Sequence[Job]) -> float | None:
        """Judged from the attempts that this run has completed, so None before the first."""
        with self._queue.lock:
            usual = {provider: fmean(seconds) for provider, seconds in self._durations.items()}
        now = time.monotonic()
        elapsed = [(job.provider, now - self._started[job]) for job in running]
        return seconds_left(self.concurrency, usual, elapsed, Counter(job.provider for job in queued))
