"""Makes a plan's calls side by side, with the queue, the ledger and the budget of any other run."""

from collections.abc import Callable
from contextlib import closing
from threading import Event, Lock

from structlog.typing import FilteringBoundLogger

from harness.ledger import ROUNDING_USD, Ledger, LedgerWriter, stopping_on_write_error
from harness.scheduler.budget import Spending, SpendingCap
from harness.scheduler.concurrency import Concurrency
from harness.scheduler.dispatch import Dispatcher, Ending
from harness.scheduler.jobs import Job
from harness.scheduler.metering import MeteredSupervisor
from harness.scheduler.progress import Progress, Working
from harness.scheduler.settings import RunSettings
from harness.scheduler.supervision import JobSupervisor
from harness.store import Hold, Status
from harness.store.lease import Lease, is_held
from paragone_base.files import flush_folder, json_bytes
from voting.judge.pairs import Pair
from voting.judge.plan import JudgingPlan
from voting.judge.verdicts import VERDICT_FILE

DEFAULT_CONCURRENCY = 8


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


class JudgeRun(Dispatcher):
    """Makes the calls of a plan that have no verdict yet."""

    def __init__(
        self,
        plan: JudgingPlan,
        settings: RunSettings,
        at_once: int | None,
        budget_usd: float | None,
        stop: Event | None,
    ) -> None:
        judge, begun = plan.judge, plan.folder.calls()
        if plan.waiting:
            judge.model.require_key()
        self._plan, self._lease_seconds = plan, settings.lease_seconds
        self._has_price = judge.model.most_usd(0) is not None
        self._pairs = {self._job(pair, pair.call in begun): pair for pair in plan.waiting}
        limit = judge.provider.concurrency or at_once or DEFAULT_CONCURRENCY
        super().__init__(
            f"{plan.benchmark.name}, judged by {judge.name}",
            plan.store.root,
            settings,
            waiting=list(self._pairs),
            total=len(plan.calls),
            concurrency=Concurrency(min(at_once or limit, limit), {judge.model.profile.provider: limit}),
            budget=_Budget(plan, budget_usd),
            unpriced=[judge.name] if plan.waiting and not self._has_price else [],
            stop=stop,
        )

    def go(self, show: Callable[[Progress], None]) -> Ending:
        """Make the calls. If `show` raises, or the thread is interrupted, those under way end first."""
        if not self._pairs:
            return Ending((), (), self._budget.spending().known_usd)
        with stopping_on_write_error(self._plan.folder.path):
            self._plan.folder.create(self._plan.judge.card, self._plan.judge.prompt)
        return self._dispatch(show)

    def known_usd(self) -> float | None:
        """What all the plan's calls have cost, earlier ones too. None if the judge has no price."""
        return self._budget.spending().known_usd if self._has_price else None

    def _job(self, pair: Pair, was_begun: bool) -> Job:
        """Make the queue's job for a pair. A job needs an attempt's record, so it gets one under the judge's name."""
        judge = self._plan.judge
        record = pair.first.record.model_copy(update={"model": judge.name, "status": Status.INTERRUPTED})
        return Job(record, judge.model.profile.provider, record if was_begun else None)

    def _run(self, job: Job, supervisor: JobSupervisor) -> None:
        supervisor.report("waiting for a reply")
        pair = self._pairs[job]
        folder, request = self._plan.folder.folder(pair.call), self._plan.request(pair)
        with stopping_on_write_error(folder):
            lease = Lease(folder, self._lease_seconds)
        with closing(lease):
            if (folder / VERDICT_FILE).exists():  # Another runner was quicker.
                return
            flush_folder(folder.parent)
            hold = Hold(folder, lease)
            metered = MeteredSupervisor(supervisor, LedgerWriter(hold))
            verdict = self._plan.judge.ask(pair, request, metered)
            with stopping_on_write_error(folder):
                hold.write(VERDICT_FILE, json_bytes(verdict.model_dump(mode="json")))
            metered.settle(verdict.cost_usd)

    def _ended(self, job: Job, error: Exception | None, is_queued_again: bool, events: FilteringBoundLogger) -> None:
        if not is_queued_again:
            events.info("call ended", call=self._pairs[job].call, has_verdict=error is None)

    def _working(self, job: Job, seconds: float) -> Working:
        pair = self._pairs[job]
        return Working(
            model=f"{pair.first.record.model} against {pair.second.record.model}",
            task=job.planned.task,
            turns=0,
            clock_seconds=seconds,
            cost_usd=None,
            activity=job.activity,
        )
