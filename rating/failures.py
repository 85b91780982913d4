"""Turns failed attempts into lost votes, for the "with failures" rating."""

from collections import defaultdict
from collections.abc import Iterable
from math import comb

import numpy as np

from rating.arrays import Floats
from rating.attempts import AttemptOutcome
from rating.ballots import Ballots


def forfeits(ballots: Ballots, rater_weights: Floats | None, outcomes: Iterable[AttemptOutcome]) -> Floats:
    """The wins to add, by [winner, loser], so that each failed entry loses to every eligible rival at its task.

    Each such loss weighs as much as the task's mean votes for a pair.

    Where a task has no pair, or the votes name no tasks, the mean is that of the whole board.
    """
    index = {model: place for place, model in enumerate(ballots.models)}
    eligible, failed = defaultdict(list), defaultdict(list)
    for one in outcomes:
        if one.model in index and one.is_failure:
            failed[one.task].append(index[one.model])
        elif one.model in index and one.outcome == "eligible":
            eligible[one.task].append(index[one.model])
    wins = np.zeros((len(index), len(index)))
    if not failed:
        return wins
    totals = np.zeros(len(ballots.tasks))
    for rows in ballots.parts(len(totals)):
        weights = None if rater_weights is None else rater_weights[ballots.rater[rows]]
        totals += np.bincount(ballots.task[rows], weights, len(totals))
    votes = dict(zip(ballots.tasks, totals.tolist(), strict=True))
    pairs = {task: comb(len(models), 2) for task, models in eligible.items()}
    overall, names_tasks = float(totals.sum()) / max(sum(pairs.values()), 1), totals[1:].any()
    for task in failed.keys() & eligible.keys():
        weight = votes.get(task, 0) / pairs[task] if pairs[task] and names_tasks else overall
        wins[np.ix_(eligible[task], failed[task])] += weight
    return wins
