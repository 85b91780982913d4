"""Estimates what more votes, or more tasks, would do to a board's intervals."""

import math
from dataclasses import dataclass
from statistics import median

from rating.notices import FEW_CLUSTERS
from rating.results import Board


@dataclass(frozen=True)
class Plan:
    """How many more votes or tasks a board needs to reach a target margin.

    Margins are half a 95% interval in Elo, and are the median model's.
    """

    margin: float
    margin_with_twice_the_votes: float
    # What endless votes on the same tasks would leave. None if the tasks are too few to tell.
    floor: float | None
    # Further rated votes until the median interval, and the widest, is within the target. None if no number will do.
    votes: int | None
    votes_for_widest: int | None
    # Further tasks that would reach the target, each with as many votes as one has now. None if no task is named.
    tasks: int | None


def plan(board: Board, target: float) -> Plan:
    """Plan for a margin of `target` Elo on a board that has ratings.

    A squared margin has two parts. One comes from chance in the votes and from the raters, and falls as 1 / votes if
    new raters cast them. The other comes from the choice of tasks, and falls only as 1 / tasks.
    """
    margins = [(rating.high - rating.low) / 2 for rating in board.ratings]
    typical = median(margins)
    floor, is_known = min(board.margin_floor or 0, typical), not 0 < board.tasks < FEW_CLUSTERS

    def votes(margin: float) -> int | None:
        if margin <= target:
            return 0
        if target <= floor or not is_known:
            return None
        return _rounded_up(board.votes * (margin**2 - target**2) / (target**2 - floor**2))

    tasks = _rounded_up(board.tasks * ((typical / target) ** 2 - 1)) if board.tasks else None
    doubled = math.sqrt((typical**2 + floor**2) / 2)
    return Plan(typical, doubled, floor if is_known else None, votes(typical), votes(max(margins)), tasks)


def _rounded_up(number: float) -> int:
    """Round up to a whole number with at most two significant figures. A negative number gives 0."""
    if number <= 0:
        return 0
    step = 10 ** max(0, math.floor(math.log10(number)) - 1)
    return int(math.ceil(number / step) * step)
