"""Checks one benchmark's rated votes for bias, outlying raters and pairs with few votes."""

from collections.abc import Mapping, Sequence
from statistics import NormalDist

import numpy as np

from rating import diagnostics
from rating.arrays import Floats, count
from rating.attempts import AttemptOutcome
from rating.ballots import A_WINS, B_WINS, TIE, Ballots
from rating.bradley_terry import fit_pairs
from rating.results import Audit, FrozenDict, OutlyingRater
from rating.settings import RatingSettings

MIN_PICKS = 20

_MOST_THIN_PAIRS = 50
# The chance that a panel of honest raters has any of them named.
_FALSE_ALARMS = 0.05


def audit(
    benchmark: str,
    ballots: Ballots,
    raters: Sequence[str],
    unlisted_genres: Mapping[str, int],
    outcomes: Sequence[AttemptOutcome],
    settings: RatingSettings,
) -> Audit:
    """Measure side and length bias, agreement and cycles, and list outlying raters and pairs with few votes."""
    picks = ballots.counts.copy()
    picks[..., TIE] = 0
    # Ties pull ratings together, so the chance that a pick goes one way needs a fit of the picks alone.
    fit = fit_pairs(picks[..., A_WINS] + picks[..., B_WINS].T, settings.prior_votes)
    bias, shifts = diagnostics.side_bias(picks, fit)
    moved = np.flatnonzero(np.abs(shifts) > fit.standard_errors).tolist() if bias and bias.is_significant else []
    first, second = np.nonzero(np.triu(ballots.meetings < settings.thin_pair_votes, 1))
    votes = ballots.meetings[first, second]
    thinnest = np.argsort(votes, kind="stable")[:_MOST_THIN_PAIRS]
    return Audit(
        benchmark,
        raters=int(np.count_nonzero(count(ballots.rater, len(raters))[1:])),
        tasks=int(np.count_nonzero(count(ballots.task, int(ballots.task.max()) + 1)[1:])),
        side_bias=bias,
        outlying_raters=_outlying_raters(ballots, fit.chances, raters) if ballots.rater.any() else (),
        thin_pair_count=len(votes),
        thin_pairs=tuple((ballots.models[first[i]], ballots.models[second[i]], int(votes[i])) for i in thinnest),
        unlisted_genres=FrozenDict(unlisted_genres),
        side_shifts=FrozenDict({ballots.models[index]: float(shifts[index]) for index in moved}),
        tie_share=float(ballots.counts[..., TIE].sum()) / len(ballots),
        agreement=diagnostics.agreement(ballots),
        cycles=diagnostics.cycles(ballots, picks, fit),
        length_bias=diagnostics.length_bias(ballots, fit, outcomes),
    )


def _outlying_raters(ballots: Ballots, chances: Floats, raters: Sequence[str]) -> tuple[OutlyingRater, ...]:
    """Raters who pick the favourite too seldom, or one side too often, for chance to explain."""
    outcomes = np.arange(3)
    is_pick, chance_a = outcomes != TIE, chances[..., None]
    favours_a = 0.5 + np.sign((chance_a - 0.5).round(9)) / 2
    amounts = [
        np.ones_like(chance_a),
        np.where(outcomes == A_WINS, favours_a, 1 - favours_a),
        np.maximum(chance_a, 1 - chance_a),
        chance_a * (1 - chance_a),
        np.ones_like(chance_a) * (outcomes == A_WINS),
        chance_a,
    ]
    tables = [(amount * is_pick).ravel() for amount in amounts]
    sums = np.zeros((len(tables), len(raters)))
    for rows in ballots.parts(len(raters)):
        cells, rater = ballots.cells(rows), ballots.rater[rows].astype(np.intp)
        sums += [np.bincount(rater, table[cells], len(raters)) for table in tables]
    tested = np.flatnonzero(sums[0, 1:] >= MIN_PICKS) + 1
    if not len(tested):
        return ()
    picks, agreed, expected, variance, side_a, expected_a = sums[:, tested]
    # Three tails for each rater: too little agreement, and too much of either side.
    limit = -NormalDist().inv_cdf(_FALSE_ALARMS / (3 * len(tested)))
    distance = (np.maximum(expected - agreed, np.abs(side_a - expected_a)) - 0.5) / np.sqrt(variance)
    return tuple(
        OutlyingRater(
            raters[tested[i]], int(picks[i]), *(float(total[i] / picks[i]) for total in (agreed, expected, side_a))
        )
        for i in np.argsort(-distance.round(9), kind="stable")
        if distance[i] > limit
    )
