"""Chooses two models, by how much a vote between them sharpens the ranking, and then their least used task.

The choice rests only on earlier votes, and the task on no outcome at all, so the likelihood that `rating` maximises
stays the right one. benchmarks/pairing.py measures the saving and the bias.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Set
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from rating.arrays import Floats
from rating.bradley_terry import fit_pairs

# Entry ids, by model and task.
Grid = Mapping[str, Mapping[str, int]]
Pair = tuple[int, int]

_VOTES_BETWEEN_FITS = 20
# A higher power saves more votes in a wide field, but chases noise and stretches the scale in a close one.
_SHARPNESS = 2
_BALANCING_ROUNDS = 20
# Imaginary wins for each model, spread over its rivals, so that one with no votes has a finite and wide interval.
_PRIOR_WINS = 1


@dataclass
class Tally:
    """The vote counts that steer the pairing.

    `wins` counts by (winning model, losing model), and `uses` how often each entry was dealt.
    """

    wins: Counter[tuple[str, str]] = field(default_factory=Counter)
    uses: Counter[int] = field(default_factory=Counter)
    votes: int = 0

    def add_votes(self, winner: str, loser: str, count: int = 1) -> None:
        """Count votes for one model over another."""
        self.wins[winner, loser] += count
        self.votes += count


@dataclass(frozen=True)
class History:
    """The pairs that one voter has been dealt, and their entries. They get no pair again, and nothing in `barred`."""

    pairs: Set[Pair] = frozenset()
    entries: Set[int] = frozenset()
    barred: Set[int] = frozenset()

    def allows(self, first: int, second: int) -> bool:
        """Whether the voter may be dealt these two entries."""
        is_barred = first in self.barred or second in self.barred
        return not (is_barred or (first, second) in self.pairs or (second, first) in self.pairs)


def sharpening(wins: Floats) -> Floats:
    """The value of one more vote for each pair of models, given their matrix of wins.

    [i, j] is how much one more vote between i and j shrinks the summed variance of the gaps between neighbours.
    """
    fit = fit_pairs(wins + _PRIOR_WINS / len(wins))
    covariance_with_gaps = np.diff(fit.covariance[np.argsort(fit.strengths)], axis=0)
    products = covariance_with_gaps.T @ covariance_with_gaps
    reach = products.diagonal()[:, None] + products.diagonal() - 2 * products
    information = fit.chances * fit.chances.T
    gains: Floats = information * reach / (1 + information * fit.gap_variances)
    return gains


def _balanced(weights: Floats, votes: Floats) -> Floats:
    """Scales each model's row and column until all get a like share, but for those that are behind in votes."""
    counts = votes + _VOTES_BETWEEN_FITS / 2
    wanted = np.minimum((np.median(counts) / counts) ** 2, len(counts))
    for _ in range(_BALANCING_ROUNDS):
        shares = weights.sum(axis=1)
        scale = np.sqrt(wanted / np.where(shares > 0, shares, 1))
        weights = weights * scale * scale[:, None]
    return weights


class Pairer:
    """Draws pairs of entries, with weights that it fits again as votes come in."""

    def __init__(self, grid: Grid, tally: Tally, uniform_share: float, random: np.random.Generator) -> None:
        self.grid = grid
        self.tally = tally
        self._uniform_share = uniform_share
        self._random = random
        self._models = sorted(grid)
        self._rivals = [
            (i, j)
            for (i, first), (j, second) in combinations(enumerate(self._models), 2)
            if not grid[first].keys().isdisjoint(grid[second])
        ]
        self._weights = np.zeros(0)
        self._next_fit = 0

    def choose(self, history: History) -> Pair | None:
        """Draw two entries for a voter, in no meaningful order. None if the voter has had every pair."""
        if not self._rivals:
            return None
        if self.tally.votes >= self._next_fit:
            self._weights = self._fit_weights()
            self._next_fit = self.tally.votes + _VOTES_BETWEEN_FITS
        # Sorting by exponential waits draws without replacement, so a used-up pair of models passes its turn on.
        for index in np.argsort(self._random.exponential(1 / self._weights)):
            first, second = (self.grid[self._models[model]] for model in self._rivals[index])
            pairs = [(entry, second[task]) for task, entry in first.items() if task in second]
            if allowed := [pair for pair in pairs if history.allows(*pair)]:
                pair = self._least_used(allowed, history.entries)
                self.tally.uses.update(pair)
                return pair
        return None

    def _least_used(self, pairs: list[Pair], seen: Collection[int]) -> Pair:
        """Pick the pair whose entries were dealt least, preferring entries that are new to the voter.

        One that they recognise would link two comparisons.
        """
        uses = self.tally.uses
        costs = [((a in seen) + (b in seen), uses[a] + uses[b]) for a, b in pairs]
        least = min(costs)
        best = [pair for pair, cost in zip(pairs, costs, strict=True) if cost == least]
        return best[self._random.integers(len(best))]

    def _fit_weights(self) -> Floats:
        wins = np.array([[self.tally.wins[winner, loser] for loser in self._models] for winner in self._models], float)
        rivals = tuple(zip(*self._rivals, strict=True))
        keen = np.zeros(wins.shape)
        keen[rivals] = sharpening(wins)[rivals]
        keen = _balanced(((keen + keen.T) / keen.max()) ** _SHARPNESS, (wins + wins.T).sum(axis=1))[rivals]
        weights: Floats = self._uniform_share / len(keen) + (1 - self._uniform_share) * keen / keen.sum()
        return weights
