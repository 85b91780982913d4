"""Makes a plan's calls side by side, with the queue, the ledger and the budget of any other run."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from statistics import fmean
from threading import Event, Lock, Thread

from harness.errors import Paused
from harness.ledger import ROUNDING_USD, Ledger, LedgerWriter, WriteError, stopping_on_write_error
from harness.scheduler.attempt import explained
from harness.scheduler.budget import Spending, SpendingCap
from harness.scheduler.jobs import Job
from harness.scheduler.metering import MeteredSupervisor
from harness.scheduler.progress import Progress, Working
from harness.scheduler.queue import JobQueue
from harness.scheduler.run_log import RunLog
from harness.scheduler.settings import RunSettings
from harness.scheduler.supervision import JobSupervisor, PauseSwitch
from harness.store import Hold, Status
from harness.store.lease import Lease, is_held
from paragone_base import InputError, ParagoneError
from paragone_base.files import flush_folder, json_bytes
from voting.judge.pairs import Pair
from voting.judge.plan import JudgingPlan
from voting.judge.verdicts import VERDICT_FILE

DEFAULT_CONCURRENCY = 8

_TICK_SECONDS = 0.5


@dataclass(frozen=True)
class Ending:
    """`faults` are those of a machine or a service, and `pauses` say why else the calls stopped short."""

    faults: tuple[str, ...]
    pauses: tuple[str, ...]
    # What all the plan's calls have cost, earlier ones too. None if the price is unknown.
    spent_usd: float | None


class _Budget(SpendingCap):
    """The spending of a plan's calls, by any runner. A ledger is read until its call has ended."""

    def __init__(self, plan: JudgingPlan, cap_usd: float | None) -> None:
        self.cap_usd = cap_usd
        self._folder, self._open = plan.folder, set(plan.calls)
        self._ended = Ledger()
        self._lock = Lock()

    def spending(self) -> Spending:
        with self._lock:
            known, most, in_flight = self._ended.known_usd, self._ended.most_usd, 0.0
            for call in self._folder.calls() & self._open:
                folder = self._folder.folder(call)
                # In this order, so that the ledger of a call that has ended is whole.
                has_verdict, is_running = (folder / VERDICT_FILE).exists(), is_held(folder)
                ledger = Ledger.read(folder)
                flying = ledger.reserved_usd if is_running or is_held(folder) else 0
                known, most, in_flight = known + ledger.known_usd, most + ledger.most_usd - flying, in_flight + flying
                if has_verdict and not is_running:
                    self._open.remove(call)
                    self._ended.known_usd += ledger.known_usd
                    self._ended.doubtful_usd += ledger.most_usd - ledger.known_usd
        return Spending(known, most, in_flight, most - known > ROUNDING_USD)


class JudgeRun:
    """The calls that a plan is waiting for. Setting `stop` pauses them, and is safe in a signal handler."""

    def __init__(
        self, plan: JudgingPlan, settings: RunSettings, at_once: int | None, budget_usd: float | None, stop: Event
    ) -> None:
        judge, begun = plan.judge, plan.folder.calls()
        if plan.waiting:
            judge.model.require_key()
        self._has_price = judge.model.most_usd(0) is not None
        if plan.waiting and budget_usd is not None and not self._has_price:
            raise InputError(
                f"--budget needs a price for {judge.name}. "
                "Set its price under [models] in paragone.toml, or leave out --budget."
            )
        self._plan, self._settings = plan, settings
        self._pairs = {self._job(pair, pair.call in begun): pair for pair in plan.waiting}
        limit = judge.provider.concurrency or at_once or DEFAULT_CONCURRENCY
        slots, limits = min(at_once or limit, limit), {judge.model.profile.provider: limit}
        self._queue = JobQueue(self._pairs, slots, limits, settings.lease_seconds)
        self._budget = _Budget(plan, budget_usd)
        self._switch = PauseSwitch(plan.store.root, settings.min_free_mib, stop)
        self._started: dict[Job, float] = {}
        self._durations: list[float] = []
        self._changed = Event()

    def go(self, show: Callable[[Progress], None]) -> Ending:
        """Make the calls. If `show` raises, or the thread is interrupted, those under way end first."""
        plan, queue, switch = self._plan, self._queue, self._switch
        if self._pairs:
            with stopping_on_write_error(plan.folder.path):
                plan.folder.create(plan.judge.card, plan.judge.prompt)
            log = RunLog(plan.store.root)
            log.events.info("judging started", judge=plan.judge.name, calls=len(self._pairs))
            threads: list[Thread] = []
            try:
                self._dispatch(log, show, threads)
            except BaseException:
                switch.pause("Judging was interrupted. Run it again to resume.")
                for thread in threads:
                    thread.join()
                raise
            finally:
                log.close()
        faults, pauses = list(dict.fromkeys(queue.faults)), queue.over_budget[-1:]
        if switch.reason:
            (faults if switch.is_fault else pauses).append(switch.reason)
        return Ending(tuple(faults), tuple(pauses), self._budget.spending().known_usd if self._has_price else None)

    def _job(self, pair: Pair, was_begun: bool) -> Job:
        """The queue knows a job by an attempt's record: here, the judge's name at the pair's task."""
        judge = self._plan.judge
        record = pair.first.record.model_copy(update={"model": judge.name, "status": Status.INTERRUPTED})
        return Job(record, judge.model.profile.provider, record if was_begun else None)

    def _dispatch(self, log: RunLog, show: Callable[[Progress], None], threads: list[Thread]) -> None:
        queue, began, due = self._queue, time.monotonic(), 0.0
        while True:
            self._changed.clear()
            with queue.lock:
                has_work = bool(queue.running) or (queue.has_more_to_start() and not self._switch.is_on())
            while has_work and not self._switch.is_on() and (job := queue.take_next()):
                self._started[job] = time.monotonic()
                thread = Thread(target=self._work, args=[job, log], daemon=True)
                thread.start()
                threads[:] = [*filter(Thread.is_alive, threads), thread]
            if not has_work or time.monotonic() >= due:
                due = time.monotonic() + _TICK_SECONDS
                log.publish(progress := self._progress(time.monotonic() - began))
                show(progress)
            if not has_work:
                return
            self._changed.wait(_TICK_SECONDS)

    def _work(self, job: Job, log: RunLog) -> None:
        pair, error = self._pairs[job], None
        supervisor = JobSupervisor(job, self._queue, self._budget, self._switch, lambda job: None)
        supervisor.report("waiting for a reply")
        try:
            self._judge(pair, supervisor)
        except Exception as caught:
            error = caught
            if isinstance(error, WriteError):
                self._switch.pause(str(error), is_fault=True)
            trace = None if isinstance(error, ParagoneError | Paused) else error
            log.events.error("call stopped", call=pair.call, cause=explained(error), exc_info=trace)
        with self._queue.lock:
            self._changed.set()
            self._queue.end(job, error)
            if error is None:
                self._durations.append(time.monotonic() - self._started[job])

    def _judge(self, pair: Pair, run: JobSupervisor) -> None:
        folder, request = self._plan.folder.folder(pair.call), self._plan.request(pair)
        with stopping_on_write_error(folder):
            lease = Lease(folder, self._settings.lease_seconds)
        with closing(lease):
            if (folder / VERDICT_FILE).exists():  # Another runner was quicker.
                return
            flush_folder(folder.parent)
            hold = Hold(folder, lease)
            supervisor = MeteredSupervisor(run, LedgerWriter(hold))
            verdict = self._plan.judge.ask(pair, request, supervisor)
            with stopping_on_write_error(folder):
                hold.write(VERDICT_FILE, json_bytes(verdict.model_dump(mode="json")))
            supervisor.settle(verdict.cost_usd)

    def _progress(self, elapsed: float) -> Progress:
        queue, plan, now = self._queue, self._plan, time.monotonic()
        with queue.lock:
            running, queued, durations = list(queue.running), len(queue.queued), list(self._durations)
        spending, cap_usd = self._budget.spending(), self._budget.cap_usd
        working = [
            Working(
                model=" against ".join(
                    entry.record.model for entry in (self._pairs[job].first, self._pairs[job].second)
                ),
                task=job.planned.task,
                turns=0,
                clock_seconds=now - self._started[job],
                cost_usd=None,
                activity=job.activity,
            )
            for job in running
        ]
        return Progress(
            benchmark=f"{plan.benchmark.name}, judged by {plan.judge.name}",
            total=len(plan.calls),
            done=len(plan.calls) - len(self._pairs) + len(durations),
            queued=queued,
            working=tuple(working),
            spent_usd=spending.known_usd if cap_usd is None else spending.most_usd,
            has_unknown_cost=cap_usd is None and (spending.has_unknown_cost or not self._has_price),
            budget_usd=cap_usd,
            elapsed_seconds=elapsed,
            seconds_left=fmean(durations) * (queued + len(running)) / queue.slots if durations else None,
            pausing=self._switch.reason is not None,
        )
