"""Estimates what a run will cost and how long it will take, from the same models' earlier attempts."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from harness.scheduler.concurrency import Concurrency, seconds_left
from harness.scheduler.jobs import Job
from harness.store import Attempt, Status

# Attempts are taken to vary by this share of their mean, with the weight of one attempt, until more are seen.
_PRIOR_VARIATION = 0.5
_Z_90 = 1.645


class Range(NamedTuple):
    """A low and a high estimate. About nine runs in ten fall between them."""

    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """What one model's `attempts` still to be made should take, judged from `based_on` earlier ones.

    `usd` and `hours` are None where there is nothing to judge from. `hours` is the attempts' time added up.
    `other_limits` is true if the earlier attempts had other limits than these will.
    """

    model: str
    attempts: int
    based_on: int
    usd: Range | None
    hours: Range | None
    other_limits: bool = False


def estimate_model(jobs: Sequence[Job], earlier: Sequence[Attempt], price_usd: float | None) -> Estimate:
    """Estimate one model's unfinished `jobs`. `price_usd` is their whole cost, where a fixed price tells it."""
    planned = jobs[0].planned
    ended = [
        record
        for record in earlier
        if record.origin == planned.origin and (record.status is Status.FINISHED or record.status.is_limit)
    ]
    alike = [record for record in ended if _limits(record) == _limits(planned)]
    samples = alike or ended
    begun = [job.stored for job in jobs if job.stored and job.stored.begun]
    costs = [record.cost_usd + record.maybe_billed_usd for record in samples if record.cost_usd is not None]
    usd = total_range(costs, len(jobs), sum(record.cost_usd or 0 for record in begun))
    hours = total_range([_hours(record) for record in samples], len(jobs), sum(map(_hours, begun)))
    if price_usd is not None:
        usd = Range(price_usd, price_usd)
    return Estimate(planned.model, len(jobs), len(samples), usd, hours, other_limits=bool(samples) and not alike)


def total_range(samples: Sequence[float], count: int, used: float = 0) -> Range | None:
    """A 90% prediction interval for the sum of `count` more values like `samples`, less what is `used` already.

    It is taken on a log scale, as costs and times are skewed, and allows for the error in the samples' mean.
    """
    if not samples:
        return None
    if not (mean := fmean(samples)):
        return Range(0, 0)
    seen = len(samples)
    variation = math.sqrt((_PRIOR_VARIATION**2 + sum((value / mean - 1) ** 2 for value in samples)) / seen)
    width = _Z_90 * (1 + 0.8 / seen)  # A little wider where the variation is itself a guess.
    factor = math.exp(width * variation * math.sqrt(1 / count + 1 / seen))
    return Range(max(0, count * mean / factor - used), max(mean, count * mean * factor - used))


def elapsed_hours(estimates: Sequence[Estimate], providers: dict[str, str], concurrency: Concurrency) -> Range | None:
    """The hours from start to end, with attempts side by side. `providers` is by model."""
    if not estimates or any(estimate.hours is None for estimate in estimates):
        return None
    queued: Counter[str] = Counter()
    totals: dict[str, list[Range]] = defaultdict(list)
    for estimate in estimates:
        assert estimate.hours
        queued[providers[estimate.model]] += estimate.attempts
        totals[providers[estimate.model]].append(estimate.hours)

    def elapsed(end: int) -> float:
        usual = {name: sum(hours[end] for hours in ranges) / queued[name] for name, ranges in totals.items()}
        return seconds_left(concurrency, usual, [], queued) or 0

    return Range(elapsed(0), elapsed(1))


def _hours(record: Attempt) -> float:
    return (record.clock_seconds + record.waiting_seconds) / 3600


def _limits(record: Attempt) -> tuple[object, object]:
    limits = record.conditions.get("limits", {})
    return limits.get("max_turns"), limits.get("time_limit")
