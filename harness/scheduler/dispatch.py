"""Runs paid jobs side by side, each in a thread, until all have ended or the run is paused."""

import time
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from threading import Event, Thread

from structlog.typing import FilteringBoundLogger

from harness.errors import Paused
from harness.ledger import WriteError
from harness.scheduler.attempt import explained
from harness.scheduler.budget import SpendingCap
from harness.scheduler.concurrency import Concurrency, seconds_left
from harness.scheduler.jobs import Job
from harness.scheduler.progress import Progress, Working
from harness.scheduler.queue import JobQueue
from harness.scheduler.run_log import RunLog
from harness.scheduler.settings import RunSettings
from harness.scheduler.supervision import JobSupervisor, PauseSwitch
from paragone_base import InputError, ParagoneError

_TICK_SECONDS = 0.5


@dataclass(frozen=True)
class Ending:
    """How a run ended. `faults` are those of a machine or a service, and `pauses` say why else it stopped short."""

    faults: tuple[str, ...]
    pauses: tuple[str, ...]
    spent_usd: float


class Dispatcher(ABC):
    """The queue, budget, pausing, progress and log of a run. A subclass says what a job does.

    `total` counts the jobs that earlier runs completed too, and `unpriced` names the models that have no price.
    Setting `stop` pauses the run, and is safe in a signal handler.
    """

    def __init__(
        self,
        title: str,
        runs: Path,
        settings: RunSettings,
        *,
        waiting: Sequence[Job],
        total: int,
        concurrency: Concurrency,
        budget: SpendingCap,
        unpriced: Collection[str],
        stop: Event | None,
    ) -> None:
        if unpriced and budget.cap_usd is not None:
            raise InputError(
                f"--budget needs a price for {', '.join(sorted(unpriced))}. "
                "Set its price under [models] in paragone.toml, or leave out --budget."
            )
        self.concurrency, self.stop = concurrency, stop or Event()
        self._title, self._runs, self._budget, self._unpriced = title, runs, budget, unpriced
        self._total, self._done = total, total - len(waiting)
        self._switch = PauseSwitch(runs, settings.min_free_mib, self.stop)
        self._queue = JobQueue(waiting, concurrency.total, concurrency.by_provider, settings.lease_seconds)
        self._durations: dict[str, list[float]] = defaultdict(list)
        self._started: dict[Job, float] = {}
        self._threads: list[Thread] = []
        self._changed = Event()

    @abstractmethod
    def _run(self, job: Job, supervisor: JobSupervisor) -> None:
        """Do a job, in its own thread. The queue decides what follows if this raises."""

    @abstractmethod
    def _working(self, job: Job, seconds: float) -> Working:
        """Describe a job that started `seconds` ago."""

    @abstractmethod
    def _ended(self, job: Job, error: Exception | None, is_queued_again: bool, events: FilteringBoundLogger) -> None:
        """Report a job's end. It is called in the job's thread, with the queue locked."""

    def _dispatch(self, show: Callable[[Progress], None]) -> Ending:
        """Run the jobs. If `show` raises, or the thread is interrupted, the run pauses before that is raised."""
        queue, switch, log = self._queue, self._switch, RunLog(self._runs)
        log.events.info(
            "run started", of=self._title, jobs=len(queue.queued), at_once=queue.slots, budget_usd=self._budget.cap_usd
        )
        try:
            spent_usd = self._loop(log, show).spent_usd
        except BaseException:
            switch.pause("The run was interrupted. Run it again to resume.")
            for thread in self._threads:
                thread.join()
            raise
        finally:
            log.close()
        faults, pauses = list(dict.fromkeys(queue.faults)), queue.over_budget[-1:]
        if switch.reason:
            (faults if switch.is_fault else pauses).append(switch.reason)
        log.events.info("run ended", done=self._done, spent_usd=spent_usd, faults=faults, pauses=pauses)
        return Ending(tuple(faults), tuple(pauses), spent_usd)

    def _loop(self, log: RunLog, show: Callable[[Progress], None]) -> Progress:
        queue = self._queue
        began = due = time.monotonic()
        while True:
            self._changed.clear()
            with queue.lock:
                has_work = bool(queue.running) or (queue.has_more_to_start() and not self._switch.is_on())
            while has_work and not self._switch.is_on() and (job := queue.take_next()):
                self._started[job] = time.monotonic()
                thread = Thread(target=self._work, args=[job, log], daemon=True)
                thread.start()
                self._threads = [*filter(Thread.is_alive, self._threads), thread]
            if not has_work or time.monotonic() >= due:
                log.publish(progress := self._progress(time.monotonic() - began))
                show(progress)
                if not has_work:
                    return progress
                due = time.monotonic() + _TICK_SECONDS
            self._changed.wait(due - time.monotonic())

    def _work(self, job: Job, log: RunLog) -> None:
        events = log.events.bind(model=job.planned.model, task=job.planned.task)
        supervisor = JobSupervisor(
            job, self._queue, self._budget, self._switch, lambda job: events.info("activity", activity=job.activity)
        )
        error = None
        try:
            self._run(job, supervisor)
        except Exception as caught:
            error = caught
            if isinstance(error, WriteError):
                self._switch.pause(str(error), is_fault=True)
            expected = isinstance(error, ParagoneError | Paused)
            events.error("attempt stopped", cause=explained(error), exc_info=None if expected else error)
        with self._queue.lock:
            self._changed.set()
            if error is None:
                self._done += 1
                self._durations[job.provider].append(time.monotonic() - self._started[job])
            self._ended(job, error, self._queue.end(job, error), events)

    def _progress(self, elapsed: float) -> Progress:
        with self._queue.lock:
            running, queued, done = list(self._queue.running), list(self._queue.queued), self._done
            usual = {provider: fmean(seconds) for provider, seconds in self._durations.items()}
        spending, cap_usd = self._budget.spending(), self._budget.cap_usd
        ages = {job: time.monotonic() - self._started[job] for job in running}
        under_way = [(job.provider, seconds) for job, seconds in ages.items()]
        return Progress(
            benchmark=self._title,
            total=self._total,
            done=done,
            queued=len(queued),
            working=tuple(self._working(job, seconds) for job, seconds in ages.items()),
            spent_usd=spending.known_usd if cap_usd is None else spending.most_usd,
            has_unknown_cost=cap_usd is None and (spending.has_unknown_cost or bool(self._unpriced)),
            budget_usd=cap_usd,
            elapsed_seconds=elapsed,
            seconds_left=seconds_left(self.concurrency, usual, under_way, Counter(job.provider for job in queued)),
            pausing=self._switch.reason is not None,
        )
