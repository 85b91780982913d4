"""What a run would do and what it should cost, for a dry run."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from harness.scheduler.estimate import Estimate, Range, elapsed_hours, estimate_model
from harness.scheduler.jobs import Job
from harness.scheduler.run import Run
from harness.store import Damage, RunStore
from paragone_base import InputError
from task_specs import Suite

Action = Literal["start", "resume", "check", "leave"]


@dataclass(frozen=True)
class PlannedAttempt:
    """What a run would do with one attempt. `details` has the most `calls` that it may make, and what is sent."""

    benchmark: str
    model: str
    task: str
    action: Action
    details: Mapping[str, Any]


@dataclass(frozen=True)
class Plan:
    """A dry run's result. `estimates` has one for each model with attempts to make.

    `usd` and `hours` are for the whole run, with `at_once` attempts side by side. Each is None if a model's is.
    """

    attempts: tuple[PlannedAttempt, ...]
    estimates: tuple[Estimate, ...]
    usd: Range | None
    hours: Range | None
    at_once: int
    deviations: tuple[str, ...]
    damaged: tuple[Damage, ...]


def plan_of(run: Run, suite: Suite, like: Path | None = None) -> Plan:
    """Describe a run. Estimates come from the attempts in its own folder, and in the runs folder `like`."""
    context, jobs = run.context, [job for job in run.jobs if not job.damage]
    if like and not like.is_dir():
        raise InputError(f"There is no runs folder at {like}. Give --like the --runs of an earlier run.")
    stores = [context.store]
    if like and like.resolve() != context.store.root.resolve():
        stores.append(RunStore(like))
    details = {job: context.entrant(job.planned.model).describe(suite.task(job.planned.task)) for job in jobs}
    estimates = []
    for model in dict.fromkeys(job.planned.model for job in jobs if job.needs_provider):
        unfinished = [job for job in jobs if job.planned.model == model and job.needs_provider]
        earlier = [stored.record for store in stores for stored in store.scan(suite.benchmark, model).attempts]
        prices = [details[job].get("most_usd") for job in unfinished]
        distinct = {(record.task, record.started_at): record for record in earlier}  # A merge leaves copies.
        price_usd = None if None in prices else sum(price or 0 for price in prices)
        estimates.append(estimate_model(unfinished, list(distinct.values()), price_usd))
    costs = [estimate.usd for estimate in estimates if estimate.usd]
    total = Range(sum(cost.low for cost in costs), sum(cost.high for cost in costs))
    return Plan(
        attempts=tuple(
            PlannedAttempt(suite.benchmark, job.planned.model, job.planned.task, _action(job), details[job])
            for job in jobs
        ),
        estimates=tuple(estimates),
        usd=total if len(costs) == len(estimates) else None,
        hours=elapsed_hours(estimates, {job.planned.model: job.provider for job in jobs}, run.concurrency),
        at_once=run.concurrency.total,
        deviations=tuple(dict.fromkeys(text for job in jobs if job.has_work for text in job.planned.deviations)),
        damaged=tuple(job.damage for job in run.jobs if job.damage),
    )


def _action(job: Job) -> Action:
    if job.needs_provider:
        return "start" if job.is_new else "resume"
    return "check" if job.has_work else "leave"
