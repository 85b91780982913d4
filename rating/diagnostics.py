"""Tests of what the ratings assume: that sides and lengths do not decide votes, and that one scale holds them."""

import math
from collections.abc import Iterable
from statistics import NormalDist

import numpy as np

from rating.arrays import Floats, Integers
from rating.attempts import AttemptOutcome
from rating.ballots import A_WINS, B_WINS, TIE, Ballots, both_sides
from rating.bradley_terry import ELO_PER_LOGIT, Fit
from rating.results import Agreement, Bias, CycleTest
from rating.uncertainty import NORMAL_95

# Strict, because ratings averaged over tasks are never exactly on one scale.
SIGNIFICANT = 0.01

_MOST_VOTES_COMPARED = 100_000
# Tracks closer in length than this are equally long to a listener.
_SAME_SECONDS = 2


def side_bias(picks: Floats, fit: Fit) -> tuple[Bias | None, Floats]:
    """Run the score test for a preference for side A. Also returns the Elo that it adds to each model."""
    shown = picks.sum(axis=2)
    if not (total := float(shown.sum())):
        return None, np.zeros(len(shown))
    information = shown * fit.chances * fit.chances.T
    imbalance = information.sum(axis=1) - information.sum(axis=0)
    pull = fit.covariance @ imbalance
    # The ratings absorb a bias in so far as models kept to one side. The rest is what can show it.
    variance = max(float(information.sum() - imbalance @ pull), 1.0)
    observed, expected = float(picks[..., A_WINS].sum()), float((shown * fit.chances).sum())
    bias = Bias(int(total), observed / total, expected / total, NORMAL_95 * math.sqrt(variance) / total)
    return bias, ELO_PER_LOGIT * pull * (observed - expected) / variance


def length_bias(ballots: Ballots, fit: Fit, outcomes: Iterable[AttemptOutcome]) -> Bias | None:
    """Compare the longer track's wins with what its model's rating predicts. None if no lengths differ."""
    timed = [one for one in outcomes if one.seconds and one.outcome == "eligible"]
    if not timed:
        return None
    models, tasks = ({name: code for code, name in enumerate(names)} for names in (ballots.models, ballots.tasks))
    lengths = np.full((len(models), len(tasks)), np.nan, dtype=np.float32)
    for one in timed:
        if one.model in models and one.task in tasks:
            lengths[models[one.model], tasks[one.task]] = one.seconds
    lead = lengths[ballots.a, ballots.task] - lengths[ballots.b, ballots.task]
    if not len(rows := np.flatnonzero((np.abs(lead) >= _SAME_SECONDS) & (ballots.outcome != TIE))):
        return None
    a_is_longer, chance_a = lead[rows] > 0, fit.chances[ballots.a[rows], ballots.b[rows]]
    won, chance = (ballots.outcome[rows] == A_WINS) == a_is_longer, np.where(a_is_longer, chance_a, 1 - chance_a)
    # Votes on one prompt share their tracks, so they are summed before they are squared.
    by_task = np.bincount(ballots.task[rows], won - chance, len(tasks))[np.unique(ballots.task[rows])]
    variance = max(float(by_task.var()) * len(by_task), float(chance @ (1 - chance)))
    return Bias(len(rows), float(won.mean()), float(chance.mean()), NORMAL_95 * math.sqrt(variance) / len(rows))


def agreement(ballots: Ballots) -> Agreement | None:
    """How often two raters who compared the same two entries picked the same one."""
    if not (ballots.task.any() and ballots.rater.any()):
        return None
    # A sample of the pairs of entries, with all the votes on each.
    step = -(-len(ballots) // _MOST_VOTES_COMPARED)
    rows = np.flatnonzero((ballots.task.astype(np.uint32) + ballots.a + ballots.b) % step == 0)
    rows = rows[(ballots.outcome[rows] != TIE) & (ballots.task[rows] > 0) & (ballots.rater[rows] > 0)]
    a, b, width = ballots.a[rows], ballots.b[rows], len(ballots.models)
    entries = (ballots.task[rows].astype(np.int64) * width + np.minimum(a, b)) * width + np.maximum(a, b)
    by_rater = entries * (int(ballots.rater.max()) + 1) + ballots.rater[rows]
    pick = (ballots.outcome[rows] == A_WINS) == (a < b)
    pairs = _equal_pairs(entries) - _equal_pairs(by_rater)
    agreeing = _equal_pairs(entries * 2 + pick) - _equal_pairs(by_rater * 2 + pick)
    return Agreement(pairs, agreeing / pairs) if pairs else None


def cycles(ballots: Ballots, picks: Floats, fit: Fit) -> CycleTest | None:
    """Test each pair's wins against the fit. None unless the pairs with enough votes form a loop."""
    won = picks[..., A_WINS] + picks[..., B_WINS].T
    played, spread = both_sides(won), fit.chances * fit.chances.T
    tested = np.triu(played * spread >= 1)
    variances = (played * spread)[tested]
    # Each pair adds what the fit leaves free of it. A pair with few votes has a heavier tail than a normal one.
    free = 1 - variances * fit.gap_variances[tested]
    if (degrees := float(free.sum())) < 0.5 or tested.sum() < 3:
        return None
    statistic = float(((won - played * fit.chances)[tested] ** 2 / variances).sum())
    variance = 2 * degrees + max(float((free**2 * (1 - 6 * spread[tested]) / variances).sum()), 0)
    # Wilson and Hilferty: the cube root of a chi-squared variable is close to normal.
    width = variance / (9 * degrees**2)
    p_value = NormalDist().cdf((1 - width - (statistic / degrees) ** (1 / 3)) / math.sqrt(width))
    cycle = _clearest_cycle((won - won.T) / np.sqrt(np.maximum(played, 1))) if p_value < SIGNIFICANT else []
    return CycleTest(statistic, degrees, p_value, tuple(ballots.models[index] for index in cycle))


def _clearest_cycle(leads: Floats) -> list[int]:
    """Three models of which each leads the next. `leads[i, j]` is in standard errors."""
    for least in 4, 3, 2, 1:
        beats = (leads > least).astype(np.float32)
        if (closing := beats * (beats @ beats).T > 0).any():
            first, second = divmod(int((leads * closing).argmax()), len(leads))
            return [first, second, int(np.minimum(leads[second], leads[:, first]).argmax())]
    return []


def _equal_pairs(keys: Integers) -> int:
    sizes = np.unique(keys, return_counts=True)[1]
    return int((sizes * (sizes - 1)).sum()) // 2
