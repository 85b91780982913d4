"""Decides which votes count, and the one reason for each that does not."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from paragone_base.errors import InputError, nearest
from rating.arrays import Integers, Mask, count
from rating.duplicates import find_duplicates
from rating.reading.layouts import JUDGE, NO_VERDICT
from rating.reading.votes import Votes
from rating.results import LeftOut
from rating.sessions import Verdicts
from rating.settings import Options, RatingSettings
from task_specs.benchmarks import BENCHMARKS, DEFAULT_BENCHMARK

# In the order in which they apply.
REASONS = {
    "other_benchmark": "For a benchmark that was not asked for",
    "other_rater": "By another rater than the personal board's",
    "duplicate": "Repeats an earlier vote",
    "withdrawn": "Withdrawn",
    "public": "Cast by the public, not the panel",
    "failed_session": "In a session that failed its quality checks",
    "check": "A quality check",
    "too_short": "Under the minimum viewing or listening time",
    "same_model": "A model against itself",
    "no_preference": "“Both bad”, in an export that does not score it",
    "refused": "A pair that a model judge refused",
    "unusable": "A pair on which a model judge’s answer could not be used",
    "locked": "On a personal board that is still locked",
    "disconnected": "Among models that never met the rated group",
}


@dataclass(frozen=True, eq=False)
class Eligibility:
    """Which rows count, how many were left out for each reason, and the verdicts on the sessions."""

    # Each row's index in BENCHMARKS.
    benchmarks: Integers
    # The rows that were asked for, and those of them that no rule leaves out.
    asked: Mask
    eligible: Mask
    # The rows that reached the rule on failed sessions.
    standing: Mask
    left_out: list[LeftOut]
    verdicts: Verdicts


def decide_eligibility(votes: Votes, options: Options, settings: RatingSettings) -> Eligibility:
    """Apply the rules that exclude votes, in the order of REASONS, and free `votes.seconds`.

    Raises InputError if no vote is for the benchmark or by the rater that `options` names.
    """
    _require_judge_as_source(votes)
    benchmarks = _benchmarks(votes, options)
    duplicates = find_duplicates(votes)
    verdicts = Verdicts.judge(votes, duplicates, settings)
    remaining = np.ones(len(votes), dtype=bool)
    left_out: list[LeftOut] = []

    def leave_out(reason: str, rows: Mask) -> None:
        if (rows := rows & remaining).any():
            left_out.extend(_counted(reason, rows, votes, benchmarks))
            remaining[rows] = False

    if options.benchmark:
        leave_out("other_benchmark", benchmarks != list(BENCHMARKS).index(options.benchmark))
    if options.rater is not None:
        leave_out("other_rater", votes["rater"].where(lambda rater: rater != options.rater))
    asked = remaining.copy()
    if len(votes) and not asked.any():
        raise _nothing_asked_for(votes, options)
    leave_out("duplicate", duplicates)
    leave_out("withdrawn", votes["withdrawn"].where(bool))
    if not options.include_public and options.rater is None:
        leave_out("public", votes["source"].where("public".__eq__))
    standing = remaining.copy()
    leave_out("failed_session", verdicts.failed_rows())
    leave_out("check", votes["check_answer"].where(bool))
    leave_out("too_short", _too_short(votes, benchmarks, settings))
    votes.seconds.clear()
    leave_out("same_model", votes["model_a"].codes == votes["model_b"].codes)
    for kind in ("no_preference", *NO_VERDICT):
        leave_out(kind, votes["winner"].where(kind.__eq__))
    return Eligibility(benchmarks, asked, remaining, standing, left_out, verdicts)


def _require_judge_as_source(votes: Votes) -> None:
    """Refuse a judge's vote whose source was cleared or dropped, since it would pass for a panelist's."""
    marked = votes["judge_version"].where(bool) | votes["order_changed"].where(bool)
    if marked.any() and (wrong := marked & votes["source"].where(JUDGE.__ne__)).any():
        raise votes.error(
            int(wrong.argmax()), "source", f"this is a model judge's vote, so its source must be {JUDGE}."
        )


def _counted(reason: str, rows: Mask, votes: Votes, benchmarks: Integers) -> Iterator[LeftOut]:
    for index, name in enumerate(BENCHMARKS):
        own = rows & (benchmarks == index)
        if reason == "withdrawn":
            details = votes["withdrawn"]
            sizes = count(details.codes[own], len(details.values))
            for code in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist():
                yield LeftOut(name, reason, int(sizes[code]), details.values[code])
        elif size := int(np.count_nonzero(own)):
            yield LeftOut(name, reason, size)


def _benchmarks(votes: Votes, options: Options) -> Integers:
    column = votes["benchmark"]
    named = set(column.values) - {""}
    if named and not options.benchmark and (unnamed := ~column.where(bool)).any():
        cause = "this vote has no benchmark, though others have. Fill it in, or name it with --benchmark."
        raise votes.error(int(unnamed.argmax()), "benchmark", cause)
    names, unnamed_are = list(BENCHMARKS), options.benchmark or DEFAULT_BENCHMARK
    return column.recoded({value: names.index(value or unnamed_are) for value in column.values})


def _too_short(votes: Votes, benchmarks: Integers, settings: RatingSettings) -> Mask:
    short = np.zeros(len(votes), dtype=bool)
    minimums = np.array([settings.min_seconds(benchmark) for benchmark in BENCHMARKS], dtype=np.uint16)
    for seconds in votes.seconds.values():
        short |= seconds < minimums[benchmarks]
    return short


def _nothing_asked_for(votes: Votes, options: Options) -> InputError:
    raters = votes["rater"].values[1:]
    if options.rater is not None and options.rater not in raters:
        hint = nearest(options.rater, raters[:10_000]) if raters else " The votes have no rater column."
        return InputError(f"No vote is by the rater {options.rater!r}.{hint}")
    by = "" if options.rater is None else f" by {options.rater!r}"
    return InputError(
        f"No vote{by} is for the {options.benchmark} benchmark. "
        f"The votes are for {' and '.join(votes['benchmark'].values[1:])}: change or drop --benchmark."
    )
