"""A run of attempts: what each job does, and how its end is reported."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Event
from typing import Protocol

from structlog.typing import FilteringBoundLogger

from harness.scheduler.attempt import explained
from harness.scheduler.budget import Budget
from harness.scheduler.concurrency import plan_concurrency
from harness.scheduler.context import RunContext
from harness.scheduler.dispatch import Dispatcher, Ending
from harness.scheduler.executor import Executor, NodeLost
from harness.scheduler.jobs import Job
from harness.scheduler.progress import Progress, Working
from harness.scheduler.supervision import JobSupervisor
from harness.store import Damage, DamagedAttempt, StoredAttempt
from paragone_base import MachineError
from paragone_base.text import duration


class Watcher(Protocol):
    """Follows a run. It is called only from the thread that called `Run.go`."""

    def show(self, progress: Progress) -> None:
        """Called about twice a second, and at the end."""

    def ended(self, stored: StoredAttempt, cause: str | None) -> None:
        """Called when an attempt ends. `cause` says why it stopped short."""


@dataclass(frozen=True)
class Outcome(Ending):
    """How a run ended, with its attempts as they now are."""

    attempts: list[StoredAttempt]
    damaged: list[Damage]


class Run(Dispatcher):
    """A run that has passed its checks."""

    def __init__(
        self,
        context: RunContext,
        jobs: Sequence[Job],
        executor: Executor,
        at_once: int | None = None,
        budget_usd: float | None = None,
        stop: Event | None = None,
    ) -> None:
        self.context, self.jobs, self._executor = context, jobs, executor
        self._endings: SimpleQueue[tuple[StoredAttempt, str | None]] = SimpleQueue()
        waiting = [job for job in jobs if job.has_work]
        concurrency = plan_concurrency(context, executor, waiting, at_once)
        budget = Budget(context, [job.planned for job in jobs], budget_usd)
        paid = {job.planned.model for job in jobs if job.needs_provider} | budget.models_of_unknown_cost()
        super().__init__(
            context.benchmark.name,
            context.store.root,
            context.run_settings,
            waiting=waiting,
            total=len(jobs),
            concurrency=concurrency,
            budget=budget,
            unpriced={model for model in paid if not context.entrant(model).price_is_known},
            stop=stop,
        )
        if concurrency.deviation:
            for job in waiting:
                job.planned = job.planned.changed(deviations=[*job.planned.deviations, concurrency.deviation])

    def go(self, watcher: Watcher) -> Outcome:
        """Run the jobs. If the watcher raises, or the thread is interrupted, the run pauses before that is raised."""

        def show(progress: Progress) -> None:
            while not self._endings.empty():
                watcher.ended(*self._endings.get())
            watcher.show(progress)

        self.context.pipeline.check_storage([job.stored for job in self.jobs if job.stored and job.needs_provider])
        ending = self._dispatch(show)
        latest = [job.latest(self.context.store) for job in self.jobs]
        attempts = [stored for job, stored in zip(self.jobs, latest, strict=True) if not job.damage]
        damaged = [job.damage for job in self.jobs if job.damage]
        return Outcome(ending.faults, ending.pauses, ending.spent_usd, attempts, damaged)

    def _run(self, job: Job, supervisor: JobSupervisor) -> None:
        supervisor.report("starting")
        try:
            self._executor.run(job.planned, supervisor, self.concurrency.total)
        except DamagedAttempt as error:
            job.mark_damaged(self.context.store, str(error))
            raise
        except NodeLost as error:
            if supervisor.has_call_in_flight and not self.context.pipeline.repeats_lost_calls:
                raise MachineError(
                    "Its paid call may have been billed, so it was not repeated. "
                    f"Run the same command to resume. {error}"
                ) from error
            raise

    def _ended(self, job: Job, error: Exception | None, is_queued_again: bool, events: FilteringBoundLogger) -> None:
        if not is_queued_again:
            stored = job.latest(self.context.store)
            events.info("attempt ended", **stored.summary())
            if not job.damage:
                self._endings.put((stored, explained(error) if error else None))
        elif job.outage:
            again = f"If this run lasts, it tries again in {duration(job.not_before - time.monotonic())}."
            self._endings.put((job.latest(self.context.store), f"{job.outage} {again}"))

    def _working(self, job: Job, seconds: float) -> Working:
        record = job.latest(self.context.store).record
        return Working(
            model=record.model,
            task=record.task,
            turns=record.turns,
            clock_seconds=record.clock_seconds if self.context.pipeline.has_live_clock else seconds,
            cost_usd=record.cost_usd,
            activity=job.activity,
        )
