"""Checks a run before anything is spent, and makes it ready to start."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from numbers import Real
from threading import Event

from harness.scheduler.comparability import require_comparable
from harness.scheduler.context import RunContext
from harness.scheduler.executor import Executor, LocalExecutor
from harness.scheduler.jobs import require_keys
from harness.scheduler.run import Run
from paragone_base import InputError
from task_specs import Suite, Task, picture_notices, sample


def choose_tasks(suite: Suite, ids: Sequence[str], sample_size: int | None) -> Sequence[Task]:
    """The named tasks, a balanced sample, or else the whole suite."""
    if ids and sample_size is not None:
        raise InputError("--task and --sample both choose the tasks. Give one of them.")
    if sample_size is not None:
        return sample(suite, sample_size)
    return list(dict.fromkeys(map(suite.task, ids))) or suite.tasks


def require_budget(budget_usd: float | None) -> None:
    """Raise InputError unless the budget is None or an amount."""
    if not isinstance(budget := budget_usd or 0, Real) or not 0 <= float(budget) < math.inf:
        raise InputError("--budget must be a number of US dollars, such as 250.")


@dataclass(frozen=True)
class Launch:
    """What a user asks a run to do. `accept` names the conditions in which new entries may differ from stored ones."""

    context: RunContext
    models: Sequence[str]
    suite: Suite
    tasks: Sequence[Task]
    at_once: int | None = None
    budget_usd: float | None = None
    ray_address: str | None = None
    accept: Collection[str] = ()

    @contextmanager
    def prepared(self, stop: Event | None = None, *, needs_keys: bool = True) -> Iterator[Run]:
        """Make every check, the quickest first, and give the run. No attempt is written before `Run.go`."""
        context = self.context
        require_budget(self.budget_usd)
        for model in self.models:  # A mistyped name is refused before a cluster or a sandbox is waited for.
            context.entrant(model)
        if needs_keys and (not self.ray_address or context.run_settings.send_keys):
            require_keys(context, self.models, self.tasks)
        for notice in picture_notices(self.tasks):
            context.log(notice)
        with ExitStack() as stack:
            executor: Executor = LocalExecutor(context)
            if self.ray_address:
                from harness.scheduler.cluster import joined_cluster

                executor = stack.enter_context(joined_cluster(self.ray_address, context, self.models))
            jobs = executor.plan(self.models, self.suite, self.tasks)
            require_comparable(context, jobs, self.accept)
            yield Run(context, jobs, executor, self.at_once, self.budget_usd, stop)
