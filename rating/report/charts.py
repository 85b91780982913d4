"""Where each mark of the report's plots goes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

from rating.results import OVERALL, Board, Interval, ModelStats, Rating

# A matrix of more models is too large to read. pairs.csv has them all.
_MATRIX_MODELS = 60
_SLICE_MATRIX_MODELS = 24
_SURPRISING_Z = 3
# In percent of the cost plot.
_LABEL_WIDTH, _LABEL_HEIGHT = 22, 6


@dataclass(frozen=True)
class Axis:
    """A plot's axis: its range, its ticks and its scale."""

    low: float
    high: float
    ticks: Sequence[float]
    is_log: bool = False

    @classmethod
    def linear(cls, values: Sequence[float], most_ticks: int = 5) -> Self:
        """A linear axis a little wider than the values, with ticks at round numbers."""
        span = max(values) - min(values) or 1
        low, high = min(values) - span / 25, max(values) + span / 25
        power = 10 ** math.floor(math.log10((high - low) / most_ticks))
        step = next(power * size for size in (1, 2, 5, 10) if (high - low) / (power * size) <= most_ticks)
        return cls(low, high, [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)])

    @classmethod
    def logarithmic(cls, values: Sequence[float]) -> Self:
        """A logarithmic axis around positive values, with ticks at 1, 2 and 5, or at powers of ten if it is long."""
        low, high = min(values) / 1.7, max(values) * 1.7
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        sizes = (1, 2, 5) if high / low < 200 else (1,)
        ticks = [tick for power, size in product(powers, sizes) if low <= (tick := size * 10.0**power) <= high]
        return cls(low, high, ticks, is_log=True)

    def at(self, value: float) -> float:
        """A value's position along the axis, from 0 to 100 percent. One outside the range is clamped."""
        low, high, place = (math.log(end) if self.is_log else end for end in (self.low, self.high, value))
        return round(100 * min(max((place - low) / (high - low), 0), 1), 2)


def elo_axis(ratings: Sequence[Rating]) -> Axis:
    """An axis that holds every rating and the well-measured intervals. A provisional interval may run off it."""
    firm = [rating for rating in ratings if not rating.provisional and rating.se] or ratings
    intervals: list[Rating | Interval] = [*firm, *(rating.other for rating in firm if rating.other)]
    ends = [end for interval in intervals for end in (interval.low, interval.high)]
    return Axis.linear([*ends, *(rating.elo for rating in ratings)])


@dataclass(frozen=True)
class Cell:
    """One cell of the win matrix: the row model's observed and expected share of wins against the column's."""

    votes: int
    observed: float
    expected: float

    @property
    def is_surprising(self) -> bool:
        """Whether the observed share is over three standard errors from the expected one."""
        variance = self.expected * (1 - self.expected) * self.votes
        return abs(self.observed - self.expected) * self.votes - 0.5 > _SURPRISING_Z * math.sqrt(variance)


def win_matrix(board: Board) -> list[tuple[Rating, list[Cell | None]]]:
    """A row for each of the board's top models, with a cell for each opponent, or None where they never met."""
    shown = board.ratings[: _MATRIX_MODELS if board.slice == OVERALL else _SLICE_MATRIX_MODELS]
    cells = {}
    for pair in board.pairs:
        cells[pair.higher, pair.lower] = Cell(pair.votes, pair.observed, pair.expected)
        cells[pair.lower, pair.higher] = Cell(pair.votes, 1 - pair.observed, 1 - pair.expected)
    return [(row, [cells.get((row.model, column.model)) for column in shown]) for row in shown]


@dataclass(frozen=True)
class CostPoint:
    """One model on the cost plot: its rating, and its mean cost for an attempt in US dollars."""

    rating: Rating
    cost: float
    # No model is both cheaper and rated higher.
    is_efficient: bool


@dataclass(frozen=True)
class CostPlot:
    """A scatter plot of rating (y) against cost (x)."""

    points: Sequence[CostPoint]
    x: Axis
    y: Axis

    def label_side(self, point: CostPoint) -> str | None:
        """The side of a point, "right" or "left", that has room for the model's name. None if neither has."""
        x, y = self.x.at(point.cost), self.y.at(point.rating.elo)
        level = [other for other in self.points if abs(self.y.at(other.rating.elo) - y) < _LABEL_HEIGHT]
        offsets = [self.x.at(other.cost) - x for other in level if other is not point]
        if x < 100 - _LABEL_WIDTH and not any(0 <= offset < 2 * _LABEL_WIDTH for offset in offsets):
            return "right"
        if x > _LABEL_WIDTH and not any(0 <= -offset < 2 * _LABEL_WIDTH for offset in offsets):
            return "left"
        return None


def cost_plot(board: Board, stats: Mapping[str, ModelStats]) -> CostPlot | None:
    """Lay out the plot of rating against cost, or return None if no rated model has a known cost."""
    costs = {model: item.cost_usd for model, item in stats.items() if item.cost_usd is not None}
    priced = [(rating, costs[rating.model]) for rating in board.ratings if rating.model in costs]
    if not priced:
        return None
    points = [
        CostPoint(rating, cost, not any(rival.elo > rating.elo and price <= cost for rival, price in priced))
        for rating, cost in priced
    ]
    prices = [cost for _, cost in priced]
    x = Axis.logarithmic(prices) if 0 < 10 * min(prices) < max(prices) else Axis.linear([0, max(prices) or 1])
    return CostPlot(points, x, Axis.linear([end for rating, _ in priced for end in (rating.low, rating.high)], 6))
