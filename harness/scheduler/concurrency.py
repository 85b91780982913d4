"""How many attempts run at once, in all and for each provider, and how long they take at that rate."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from statistics import fmean

from harness.scheduler.context import RunContext
from harness.scheduler.executor import Executor
from harness.scheduler.jobs import Job
from paragone_base.errors import InputError, nearest

_TYPO_LIKENESS = 0.82


@dataclass(frozen=True)
class Concurrency:
    """How many attempts run at once. `deviation` is set if that is more than the machine has room for."""

    total: int
    by_provider: dict[str, int]
    deviation: str | None = None


def plan_concurrency(context: RunContext, executor: Executor, waiting: Sequence[Job], asked: int | None) -> Concurrency:
    """Choose the limits for the `waiting` jobs. `asked` is --jobs."""
    default = asked or context.pipeline.default_concurrency
    counts = Counter(job.provider for job in waiting)
    _refuse_mistyped_providers(context, counts)
    by_provider = {name: context.provider_settings(name).concurrency or default for name in counts}
    most = sum(min(count, by_provider[name]) for name, count in counts.items())
    if not waiting or (capacity := executor.capacity()) is None:
        return Concurrency(min(asked or most, most), by_provider)
    total = min(asked or capacity, most)
    crowded = f"{total} attempts at once, where cores and memory allow {capacity}" if total > capacity else None
    return Concurrency(total, by_provider, crowded)


def seconds_left(
    limits: Concurrency, usual: Mapping[str, float], running: Sequence[tuple[str, float]], queued: Mapping[str, int]
) -> float | None:
    """Estimate the time left from each provider's usual time, its running attempts' times and its number queued."""
    if not usual:
        return None
    each = dict.fromkeys(limits.by_provider, fmean(usual.values())) | dict(usual)
    work = {name: queued.get(name, 0) * seconds for name, seconds in each.items()}
    longest = max((each[name] for name, count in queued.items() if count), default=0.0)
    for name, elapsed in running:
        rest = max(0.0, each[name] - elapsed)
        work[name] += rest
        longest = max(longest, rest)
    by_provider = [seconds / limits.by_provider[name] for name, seconds in work.items()]
    return max(longest, sum(work.values()) / limits.total, *by_provider)


def _refuse_mistyped_providers(context: RunContext, used: Collection[str]) -> None:
    """Raise InputError for a [providers.NAME] table whose name looks like a typo.

    Users name providers freely, so a table is taken for a typo only if it just misses one that has no table.
    """
    settings = context.spec.settings
    tables = settings.names("providers")
    for name in tables:
        context.provider_settings(name)
        close = get_close_matches(name.casefold(), set(used) - set(tables), cutoff=_TYPO_LIKENESS)
        if close and name not in used and not any(map(str.isdigit, name)):  # Hosts and accounts differ by a digit.
            raise InputError(f"{settings.path}: no model here uses [providers.{name}].{nearest(name, close)}")
