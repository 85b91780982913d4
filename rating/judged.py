"""Keeps each model judge's votes apart, and measures the judge: against itself, and against people."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean

import numpy as np

from rating.arrays import Mask
from rating.attempts import AttemptOutcome
from rating.eligibility import Eligibility
from rating.notices import counted, listing
from rating.reading.layouts import JUDGE, NO_VERDICT
from rating.reading.votes import Votes
from rating.results import Agreement, Favour, Judge, LeftOut, Notice, Validation
from task_specs import BENCHMARKS

SCORES = {"model_a": 1.0, "tie": 0.5, "model_b": 0.0}

# The codes of the notices that `about_judge` gives.
JUDGE_CODES = ("model_judged", "order_changed", "no_verdict", "same_maker", "unvalidated", "agreement", "favours")

# A task, and two models in order of name.
_Pair = tuple[str, str, str]


@dataclass(frozen=True)
class _Vote:
    """`score` is that of the pair's first model, and `entries` are the two hashes, in the same order."""

    pair: _Pair
    entries: tuple[str, str]
    score: float
    rater: str


def by_voter(votes: Votes, rows: Mask) -> dict[str | None, Mask]:
    """Split rows into the people's, under None, and each judge's. A judge with another prompt is another judge."""
    judged = rows & votes["source"].where(lambda source: source == JUDGE)
    if not judged.any():
        return {None: rows}
    names, versions = votes["rater"], votes["judge_version"]
    if (nameless := judged & (names.codes == 0)).any():
        raise votes.error(int(nameless.argmax()), "rater", "a judge's vote needs the judge's name. Fill it in.")
    groups: dict[str | None, Mask] = {None: rows & ~judged} if (rows & ~judged).any() else {}
    found = sorted(set(zip(names.codes[judged].tolist(), versions.codes[judged].tolist(), strict=True)))
    uses = Counter(name for name, _ in found)
    for name, version in found:
        label = names.values[name] + (f" ({versions.values[version] or 'no version'})" if uses[name] > 1 else "")
        groups[label] = judged & (names.codes == name) & (versions.codes == version)
    return groups


def without_failed_entries(votes: Votes, eligibility: Eligibility, outcomes: Sequence[AttemptOutcome]) -> Eligibility:
    """Withdraw a judge's votes on entries that have failed since. Unlike a panel, a judge may rule before review."""
    rows = np.flatnonzero(eligibility.eligible & votes["source"].where(JUDGE.__eq__))
    failures = {(one.benchmark, one.model, one.task): one.outcome for one in outcomes if one.is_failure}
    names, stale = list(BENCHMARKS), defaultdict(list)
    for row in rows.tolist() if failures else ():
        benchmark, task = names[eligibility.benchmarks[row]], votes["task"][row]
        found = (failures.get((benchmark, votes[side][row], task)) for side in ("model_a", "model_b"))
        if outcome := next(filter(None, found), None):
            stale[benchmark, outcome].append(row)
    if not stale:
        return eligibility
    kept = np.ones(len(votes), dtype=bool)
    kept[np.concatenate(list(stale.values()))] = False
    left_out = [LeftOut(benchmark, "withdrawn", len(own), outcome) for (benchmark, outcome), own in stale.items()]
    return replace(
        eligibility,
        eligible=eligibility.eligible & kept,
        standing=eligibility.standing & kept,
        left_out=eligibility.left_out + left_out,
    )


def measure(name: str, votes: Votes, rows: Mask, benchmark: Mask, eligibility: Eligibility) -> Judge:
    """Measure a judge's consistency on its `rows`, and its agreement with people among the `benchmark`'s rows."""
    rows, own = rows & eligibility.standing, rows & eligibility.eligible
    people = benchmark & eligibility.eligible & votes["source"].where(lambda source: source != JUDGE)
    refused, unusable = (int((rows & votes["winner"].where(kind.__eq__)).sum()) for kind in NO_VERDICT)
    both_orders = int((own & votes["order_changed"].where(bool)).sum())
    changed = int((own & votes["order_changed"].where("true".__eq__)).sum())
    same_maker = {
        votes[side].values[code]
        for side in ("model_a", "model_b")
        for code in np.unique(votes[side].codes[rows & votes["same_maker"].where({side, "both"}.__contains__)]).tolist()
    }
    return Judge(
        name,
        pairs=both_orders,
        order_changed=changed / both_orders if both_orders else None,
        refused=refused,
        unusable=unusable,
        same_maker=tuple(sorted(same_maker)),
        validation=_validation(votes, own, people) if people.any() else None,
    )


def about_judge(judge: Judge, simulated: bool) -> Iterator[Notice]:
    """Yield the notices that go with a judge's results wherever they are shown."""
    yield Notice("model_judged", f"Model-judged: these verdicts are by {judge.name}, not by people.")
    if judge.order_changed is None:
        yield Notice("order_changed", "No pair is on record as judged in both orders.")
    else:
        share = f"{judge.order_changed:.0%} of {counted(judge.pairs, 'pair')}"
        yield Notice("order_changed", f"The verdict changed with the order in {share}. Those count as ties.")
    if judge.refused or judge.unusable:
        counts = f"refused {counted(judge.refused, 'pair')} and gave an unusable answer on {judge.unusable:,}"
        yield Notice("no_verdict", f"The judge {counts}. Those are left out, and are not ties.")
    if judge.same_maker:
        yield Notice(
            "same_maker", f"The judge is from the maker of {listing(judge.same_maker)}, and may favour its own."
        )
    if not (checked := judge.validation):
        yield Notice("unvalidated", "The judge is unvalidated: no panel's votes on these entries were given.")
        return
    voters = "simulated voters" if simulated else "people"
    among = f"No two {voters} voted on one of those pairs."
    if checked.people:
        among = f"{voters.capitalize()} agree with each other {checked.people.share:.0%} of the time on them."
    basis = f"{counted(checked.votes, 'vote')} on {counted(checked.pairs, 'pair')}"
    agreement = f"The judge agrees with {voters} {checked.agreement:.0%} of the time"
    yield Notice("agreement", f"{agreement}, in {basis}. {among}")
    favoured = [f"{one.model} ({one.judge:.0%} against {one.people:.0%})" for one in checked.models if one.is_favoured]
    if favoured:
        yield Notice("favours", f"It favours {listing(favoured)}: its share of wins from the judge, and from {voters}.")
    else:
        yield Notice("favours", "These votes show no model that it favours by more than chance explains.")


def _validation(votes: Votes, own: Mask, people: Mask) -> Validation | None:
    verdicts = defaultdict(list)
    for verdict in _read(votes, own):
        verdicts[verdict.pair].append(verdict)
    picks = defaultdict(list)
    for vote in _read(votes, people & np.isin(votes["task"].codes, np.unique(votes["task"].codes[own]))):
        same = (one for one in verdicts.get(vote.pair, ()) if vote.entries in (one.entries, ("", "")))
        if vote.score != SCORES["tie"] and (match := next(same, None)):
            picks[match].append(vote)
    if not picks:
        return None
    agreed = [1 - abs(verdict.score - vote.score) for verdict, cast in picks.items() for vote in cast]
    couples = alike = 0
    for cast in picks.values():
        kinds = Counter((vote.rater, vote.score) for vote in cast if vote.rater)
        for first, second in combinations(kinds, 2):
            if first[0] != second[0]:
                couples += kinds[first] * kinds[second]
                alike += kinds[first] * kinds[second] * (first[1] == second[1])
    among_people = Agreement(couples, alike / couples) if couples else None
    return Validation(len(picks), len(agreed), fmean(agreed), among_people, _favours(picks))


def _favours(picks: dict[_Vote, list[_Vote]]) -> tuple[Favour, ...]:
    """Set the judge against the people's majority on each pair, since single votes are less decided than a judge."""
    scores: dict[str, list[tuple[str, float, float]]] = defaultdict(list)
    for verdict, cast in picks.items():
        task, first, second = verdict.pair
        majority = float(np.sign(fmean(vote.score for vote in cast) - 0.5) + 1) / 2
        scores[first].append((task, verdict.score, majority))
        scores[second].append((task, 1 - verdict.score, 1 - majority))
    found = [_favour(model, own, len(scores)) for model, own in scores.items()]
    return tuple(sorted(found, key=lambda one: (one.people - one.judge, one.model)))


def _favour(model: str, scores: Sequence[tuple[str, float, float]], models: int) -> Favour:
    """A sign test over tasks, at 5% for all the models together."""
    leads: dict[str, float] = defaultdict(float)
    for task, judge, people in scores:
        leads[task] += judge - people
    above, differing = sum(lead > 0 for lead in leads.values()), sum(lead != 0 for lead in leads.values())
    chance = sum(math.comb(differing, number) for number in range(above, differing + 1)) / 2**differing
    _, from_judge, from_people = zip(*scores, strict=True)
    return Favour(model, len(scores), fmean(from_judge), fmean(from_people), chance < 0.05 / models)


def _read(votes: Votes, chosen: Mask) -> Iterator[_Vote]:
    rows = np.flatnonzero(chosen)
    hashes = votes.look_up(["entry_a", "entry_b"], rows)
    for row, entry_a, entry_b in zip(rows.tolist(), hashes["entry_a"], hashes["entry_b"], strict=True):
        task, a, b, score = (
            votes["task"][row],
            votes["model_a"][row],
            votes["model_b"][row],
            SCORES[votes["winner"][row]],
        )
        if a > b:
            a, b, entry_a, entry_b, score = b, a, entry_b, entry_a, 1 - score
        if task:
            yield _Vote((task, a, b), (entry_a, entry_b), score, votes["rater"][row])
