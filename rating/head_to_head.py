"""One model against another, task by task."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from paragone_base.errors import InputError, nearest
from rating import judged, notices
from rating.arrays import Mask
from rating.attempts import AttemptOutcome, Attempts
from rating.leaderboards import Counting, count_votes, labels
from rating.reading.layouts import NO_VERDICT
from rating.reading.names import spelled_as
from rating.reading.sources import VoteSources
from rating.results import Judge, Notice, plain
from rating.settings import Options, RatingSettings
from rating.uncertainty import NORMAL_95
from task_specs import BENCHMARKS

Result = Literal["win", "tie", "loss", "refused", "unusable", "no_vote"]

_GRID = np.linspace(-1, 1, 4001)


@dataclass(frozen=True)
class TaskResult:
    """How the first model fared at a task. `votes` is its wins, ties and losses, and `failed` names who failed."""

    task: str
    result: Result
    votes: tuple[int, int, int] = (0, 0, 0)
    failed: tuple[str, ...] = ()


@dataclass(frozen=True)
class HeadToHead:
    """Model `a` against model `b` on one benchmark, by people or by one judge.

    `gap` is the share of tasks that `a` wins less the share that it loses, and `low` to `high` its 95% interval.
    """

    benchmark: str
    a: str
    b: str
    judge: Judge | None
    tasks: tuple[TaskResult, ...]
    wins: int
    ties: int
    losses: int
    gap: float
    low: float
    high: float
    # None where these tasks cannot tell.
    better: str | None
    sentence: str
    warnings: tuple[Notice, ...]

    def as_json(self) -> dict[str, Any]:
        """One item of what `paragone compare --json` prints."""
        return dict(plain(self))


def compare(
    a: str,
    b: str,
    votes: VoteSources,
    *,
    benchmark: str | None = None,
    settings: RatingSettings | None = None,
    attempts: Attempts | None = None,
) -> tuple[HeadToHead, ...]:
    """Compare two models, once for each benchmark that has both, and apart for people and for each judge."""
    counting = count_votes(votes, Options(benchmark), settings or RatingSettings(), attempts)
    known = sorted({*counting.table["model_a"].values[1:], *(one.model for one in counting.outcomes)})
    a, b = spelled_as(a, known), spelled_as(b, known)
    for name in a, b:
        if name not in known:
            raise InputError(f"No vote names the model {name!r}.{nearest(name, known)}")
    if a == b:
        raise InputError(f"Name two different models, not {a!r} twice.")
    found = []
    # Where failures decided every task, there is no vote.
    no_votes = {
        one.benchmark: np.zeros(0, dtype=bool) for one in counting.outcomes if benchmark in (None, one.benchmark)
    }
    for name, rows in (counting.asked or no_votes).items():
        outcomes = [one for one in counting.outcomes if one.benchmark == name and one.model in (a, b)]
        for judge, own in judged.by_voter(counting.table, rows).items():
            if _has_both(counting, own, outcomes, a, b):
                found.append(_compared(counting, name, a, b, judge, own, outcomes))
    if not found:
        raise InputError(f"{a} and {b} have no benchmark in common in these votes.")
    return tuple(found)


def gap_interval(wins: float, ties: float, losses: float) -> tuple[float, float, float]:
    """The gap and its 95% interval: Tango's score interval for paired shares, with a continuity correction.

    Unlike Student's t it keeps a width when every task ends alike, so a clean sweep needs six tasks.
    """
    if not (total := wins + ties + losses):
        return 0.0, -1.0, 1.0
    linear = (2 * total - wins + losses) * _GRID - wins - losses
    root = np.sqrt(np.maximum(0, linear**2 + 8 * total * losses * _GRID * (1 - _GRID)))
    variance = total * np.maximum(0, (root - linear) / (2 * total) + _GRID * (1 - _GRID))
    inside = _GRID[np.abs(wins - losses - total * _GRID) - 1 <= NORMAL_95 * np.sqrt(variance)]
    return (wins - losses) / total, float(inside[0]), float(inside[-1])


def _has_both(counting: Counting, rows: Mask, outcomes: Sequence[AttemptOutcome], a: str, b: str) -> bool:
    """Whether each model is in these votes, or else has failures that keep it out of them."""
    sides = counting.table["model_a"], counting.table["model_b"]
    return not rows.any() or all(
        any((rows & side.where(model.__eq__)).any() for side in sides)
        or any(one.model == model and one.is_failure for one in outcomes)
        for model in (a, b)
    )


def _compared(
    counting: Counting, benchmark: str, a: str, b: str, name: str | None, rows: Mask, outcomes: Sequence[AttemptOutcome]
) -> HeadToHead:
    table, eligible = counting.table, counting.eligibility.eligible
    met = rows & table["model_a"].where({a, b}.__contains__) & table["model_b"].where({a, b}.__contains__)
    judge = None if name is None else judged.measure(name, table, met, counting.asked[benchmark], counting.eligibility)
    tasks = tuple(_task_results(counting, met, outcomes, a, b))
    counts = Counter(one.result for one in tasks)
    # Failures are known for every task. Where votes are not, they would otherwise outweigh them.
    both_made = [one for one in tasks if not one.failed]
    voted = sum(any(one.votes) for one in both_made)
    weight = voted / len(both_made) if both_made else 1
    gap, low, high = gap_interval(
        *(sum(weight if one.failed else 1 for one in tasks if one.result == kind) for kind in ("win", "tie", "loss"))
    )
    better = a if low > 0 else b if high < 0 else None
    noun, wins, ties, losses = BENCHMARKS[benchmark].task_noun, counts["win"], counts["tie"], counts["loss"]
    warnings = list(labels(Options(), counting.simulated))
    if judge:
        warnings += judged.about_judge(judge, counting.simulated)
    mixed = np.flatnonzero(met & eligible & table["mixed_conditions"].where(bool))
    warnings += notices.about_conditions(table["mixed_conditions"], mixed)
    if voted < len(both_made):
        detail = f"There is no result for {notices.counted(len(both_made) - voted, noun)} at which neither failed."
        if len(both_made) < len(tasks):
            detail += f" So that failures do not outweigh votes, each counts as {weight:.2f} of a {noun} in the gap."
        warnings.append(Notice("tasks_left_out", detail))
    if damaged := [f"{one.model} at {one.task}" for one in outcomes if one.outcome == "damaged"]:
        detail = f"A failure may be missing from the count, as these are damaged: {notices.listing(damaged)}."
        warnings.append(Notice("damaged_attempts", detail))
    if not outcomes:
        warnings.append(Notice("attempts_missing", "No attempts file lay beside the votes, so no failure is counted."))
    if (met & eligible & (table["task"].codes == 0)).any():
        detail = f"Each vote that names no task stands as a {noun} of its own, so the interval may be too narrow."
        warnings.append(Notice("not_clustered", detail))
    these = notices.counted(wins + ties + losses, noun if outcomes or table["task"].codes[met].any() else "vote")
    answer = f"{better} is better than {b if better == a else a}, on the evidence of {these}."
    if not better:
        answer = f"{these} cannot tell whether {a} or {b} is better."
    by = f"Model-judged by {name}: " if judge else "By simulated votes: " if counting.simulated else ""
    return HeadToHead(
        benchmark, a, b, judge, tasks, wins, ties, losses, gap, low, high, better, by + answer, tuple(warnings)
    )


def _task_results(
    counting: Counting, met: Mask, outcomes: Sequence[AttemptOutcome], a: str, b: str
) -> Iterator[TaskResult]:
    table = counting.table
    cast: dict[str, Counter[float]] = defaultdict(Counter)
    missing: dict[str, Result] = {}
    for row in np.flatnonzero(met).tolist():
        task, winner = table["task"][row] or f"(vote {row + 1})", table["winner"][row]
        if counting.eligibility.eligible[row]:
            cast[task][judged.SCORES[winner] if table["model_a"][row] == a else 1 - judged.SCORES[winner]] += 1
        elif winner in NO_VERDICT:
            missing[task] = "refused" if winner == "refused" else "unusable"
    settled = {(one.model, one.task): one for one in outcomes if one.is_failure or one.outcome == "eligible"}
    shared = {task for _, task in settled if (a, task) in settled and (b, task) in settled}
    for task in sorted({*cast, *missing, *shared}):
        failed = tuple(model for model in (a, b) if task in shared and settled[model, task].is_failure)
        votes = (0, 0, 0) if failed else (cast[task][1], cast[task][0.5], cast[task][0])
        lead = (b in failed) - (a in failed) + votes[0] - votes[2]
        result: Result = "win" if lead > 0 else "loss" if lead < 0 else "tie"
        yield TaskResult(task, result if failed or any(votes) else missing.get(task, "no_vote"), votes, failed)
