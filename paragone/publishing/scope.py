"""Decides which of a runs folder's attempts the votes are about. The folder may hold models that are not for show."""

from collections import defaultdict
from dataclasses import replace
from functools import cache

from rating.attempts import Attempts, read_beside
from rating.reading.names import spelled_as
from rating.reading.votes import Votes


def covered(attempts: Attempts, votes: Votes) -> Attempts:
    """The attempts of the models that a vote names, and of those that failures alone kept out of the votes.

    An attempts file beside the votes says which models and tasks were asked for, as with `judge --model --task`.
    """
    beside, _ = read_beside(votes.files)
    described = {one.benchmark for one in beside}
    models, tasks = {(one.benchmark, one.model) for one in beside}, {(one.benchmark, one.task) for one in beside}
    voted_models, voted_tasks = votes["model_a"].values, set(votes["task"].values)
    is_voted_on = cache(lambda model: spelled_as(model, voted_models) in voted_models)
    asked = [
        one
        for one in attempts.outcomes
        if one.benchmark not in described
        or (
            (is_voted_on(one.model) or (one.benchmark, one.model) in models)
            and (one.task in voted_tasks or (one.benchmark, one.task) in tasks)
        )
    ]
    outcomes = defaultdict(list)
    for one in asked:
        outcomes[one.benchmark, one.model].append(one)
    failed = {
        name
        for name, own in outcomes.items()
        if any(one.is_failure for one in own) and not any(one.outcome == "eligible" for one in own)
    }
    kept = (one for one in asked if is_voted_on(one.model) or (one.benchmark, one.model) in failed)
    return replace(attempts, outcomes=tuple(kept))
