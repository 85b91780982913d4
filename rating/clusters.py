"""Sums the votes' scores within tasks or raters, for the cluster sandwich estimator."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from rating.arrays import Floats, Integers, Mask, chunks, count
from rating.ballots import SCORES, Ballots, both_sides
from rating.bradley_terry import Fit

# Sizes of a table of [cluster, model]: the largest that is made whole, and one block of a larger one.
_DENSE_CELLS = 2_000_000
_BLOCK_CELLS = 200_000
_VOTES_PER_CHUNK = 20_000


@dataclass(frozen=True, eq=False)
class Scores:
    """The votes' contributions to the gradient of the log-likelihood, which can be summed by cluster.

    A vote's score is its weighted residual. A vote with a blank cell, code 0, is a cluster of its own.
    """

    ballots: Ballots
    fit: Fit
    rater_weights: Floats | None

    @cached_property
    def residuals(self) -> Floats:
        """Side A's result less its chance, by [a, b, outcome]."""
        residuals: Floats = SCORES - self.fit.chances[..., None]
        return residuals

    def clustered(self, column: Integers) -> tuple[Floats, int] | None:
        """The meat of the cluster sandwich estimator and the number of clusters, G. None if under two are named.

        The meat is G/(G-1) times the sum of u u' over the clusters, where u is the score summed in one. G counts the
        clusters that bear on the core, and blank cells only where they are the majority.
        """
        height, of_core = int(column.max()) + 1, column if self._core_rows is None else column[self._core_rows]
        is_dense = height * len(self.ballots.models) <= _DENSE_CELLS
        if is_dense:
            clusters = int(np.count_nonzero(count(of_core, height)[1:]))
        else:
            order = np.argsort(column)
            ordered = column[order]
            of_core = ordered if self._core_rows is None else ordered[self._core_rows[order]]
            clusters = int(np.count_nonzero(of_core[1:] != of_core[:-1])) + bool(of_core[0])
        if clusters < 2:
            return None
        blank = len(of_core) - int(np.count_nonzero(of_core))
        clusters += blank if 2 * blank > len(of_core) else 0
        meat = self._meat_of_few(column, height) if is_dense else self._meat_of_many(order, ordered)
        return meat * clusters / (clusters - 1), clusters

    def clusters_by_model(self, column: Integers, enough: Integers) -> Integers:
        """In how many clusters each model has votes. Counting stops for a model once it has `enough`."""
        ballots, width = self.ballots, len(self.ballots.models)
        seen, counts = np.zeros(0, dtype=np.int64), np.zeros(width, dtype=np.int64)
        for rows in chunks(len(ballots), _VOTES_PER_CHUNK):
            if not (wanted := counts < enough).any():
                break
            for own, rival in (ballots.a[rows], ballots.b[rows]), (ballots.b[rows], ballots.a[rows]):
                found = np.flatnonzero(wanted[own])
                found = found[self.fit.informs[own[found], rival[found]] & (column[rows][found] > 0)]
                seen = np.concatenate([seen, column[rows][found].astype(np.int64) * width + own[found]])
            seen.sort()
            seen = seen[np.diff(seen, prepend=-1) > 0]
            counts = np.bincount(seen % width, minlength=width)
        return counts

    @cached_property
    def _core_rows(self) -> Mask | None:
        return None if self.fit.core.all() else self.ballots.among(self.fit.core)

    def _of(self, rows: slice | Integers) -> Floats:
        scores: Floats = self.residuals.ravel()[self.ballots.cells(rows)]
        return scores if self.rater_weights is None else scores * self.rater_weights[self.ballots.rater[rows]]

    def _sums(self, rows: slice | Integers, clusters: Integers, height: int) -> Floats:
        """[c, i] is model i's score in cluster c."""
        a, b, width = self.ballots.a[rows], self.ballots.b[rows], len(self.ballots.models)
        for_a = for_b = self._of(rows)
        if self._core_rows is not None:
            for_a, for_b = for_a * self.fit.informs[a, b], for_b * self.fit.informs[b, a]
        offsets = clusters.astype(np.intp) * width
        sums = np.bincount(np.concatenate([offsets + a, offsets + b]), np.concatenate([for_a, -for_b]), height * width)
        return sums.astype(np.float64, copy=False).reshape(height, width)

    def _meat_of_singles(self, rows: Integers) -> Floats:
        """The meat from votes that are each a cluster of their own, which needs no matrix product."""
        squares = np.zeros(self.residuals.size)
        for part in chunks(len(rows)):
            squares += np.bincount(self.ballots.cells(rows[part]), self._of(rows[part]) ** 2, squares.size)
        return self.fit.score_covariance(both_sides(squares.reshape(self.residuals.shape).sum(axis=2)))

    def _meat_of_few(self, column: Integers, height: int) -> Floats:
        sums = np.zeros((height, len(self.ballots.models)))
        for rows in self.ballots.parts(sums.size):
            sums += self._sums(rows, column[rows], height)
        return sums[1:].T @ sums[1:] + self._meat_of_singles(np.flatnonzero(column == 0))

    def _meat_of_many(self, order: Integers, ordered: Integers) -> Floats:
        """Take the clusters a block at a time. `order` sorts the votes by cluster, and `ordered` is their clusters."""
        begins = np.concatenate([[True], (ordered[1:] != ordered[:-1]) | (ordered[1:] == 0), [True]])
        is_single = begins[:-1] & begins[1:]
        meat = self._meat_of_singles(order[is_single])
        order, firsts = order[~is_single], begins[:-1][~is_single]
        edges = [*np.flatnonzero(firsts)[:: max(1, _BLOCK_CELLS // len(self.ballots.models))].tolist(), len(order)]
        for start, end in pairwise(edges):
            within = np.cumsum(firsts[start:end]) - 1
            sums = self._sums(order[start:end], within, int(within[-1]) + 1)
            meat += sums.T @ sums
        return meat
