"""Standard errors and 95% margins of a fit: from the Hessian, by the sandwich estimator, and clustered."""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np

from rating.arrays import Floats, Integers, Mask, components, pair_codes
from rating.ballots import A_WINS, B_WINS, WELL_MEASURED_VOTES, Ballots, both_sides
from rating.bradley_terry import ELO_PER_LOGIT, Fit, gap_variances
from rating.clusters import Scores
from rating.results import Estimator
from rating.settings import Cluster

NORMAL_95 = 1.959963984540054

# A clustered variance below this share of the per-vote one comes from scores that cancel, not from precision.
_COLLAPSED = 0.01
# From this many clusters on, their exact number changes a margin by under 5%.
_MANY_CLUSTERS = 30


@dataclass(frozen=True, eq=False)
class Spread:
    """Standard errors and 95% margins in Elo. [i, j] is that of the gap between i and j, and [i, i] of i's rating."""

    estimator: Estimator
    errors: Floats
    margins: Floats
    # The number of clusters, and their kind, for tasks or raters, whichever are fewer.
    fewest: tuple[int, str] | None = None
    # The typical margin that would remain after endless votes on the same tasks.
    floor: float | None = None
    # Models whose votes all share one task or one rater.
    in_one_cluster: tuple[int, ...] = ()

    def at_least(self, other: "Spread") -> Self:
        """A copy in which each error and margin is raised to the other's, where that is larger."""
        errors, margins = np.maximum(self.errors, other.errors), np.maximum(self.margins, other.margins)
        return replace(self, errors=errors, margins=margins)


@dataclass(frozen=True, eq=False)
class _OneWay:
    """The votes clustered by one column."""

    column: Integers
    meat: Floats
    variances: Floats
    clusters: int
    # The variance of a typical rating that comes from the choice of clusters, and not from chance in the votes.
    between: float


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Computes the standard errors and margins of one fit, by each estimator."""

    ballots: Ballots
    fit: Fit
    rater_weights: Floats | None

    def independent(self, estimator: Estimator) -> Spread:
        """The errors and margins by the published method, which takes every vote to be independent."""
        variances = _variances(self.fit.covariance) if estimator == "hessian" else self._per_vote
        errors = ELO_PER_LOGIT * np.sqrt(variances)
        return Spread(estimator, errors, NORMAL_95 * errors)

    def clustered(self, cluster: Cluster) -> Spread | None:
        """Cluster by those of the columns asked for that have two values or more. None if neither has."""
        columns: dict[Estimator, Integers] = {"task": self.ballots.task, "rater": self.ballots.rater}
        ways = {
            name: way for name, codes in columns.items() if cluster in (name, "both") and (way := self._one_way(codes))
        }
        if not ways:
            return None
        variances = self._two_way(*ways.values()) if len(ways) == 2 else next(iter(ways.values())).variances
        critical, any_alone = np.zeros(len(variances)), np.zeros(len(variances), dtype=bool)
        for way in ways.values():
            own_critical, alone = self._critical_values(way)
            critical, any_alone = np.maximum(critical, own_critical), any_alone | alone
            # Within its only cluster a model's scores sum to zero, so the spread between clusters is the others'.
            borrowed = _variances(np.diag(alone * way.between * way.clusters))
            variances = np.where(alone | alone[:, None], np.maximum(variances, self._per_vote) + borrowed, variances)
        errors, tasks = ELO_PER_LOGIT * np.sqrt(variances), ways.get("task")
        return Spread(
            "both" if len(ways) == 2 else next(iter(ways)),
            errors,
            errors * np.maximum(critical, critical[:, None]),
            fewest=min((way.clusters, name) for name, way in ways.items()),
            floor=student_95(tasks.clusters - 1) * ELO_PER_LOGIT * math.sqrt(tasks.between) if tasks else None,
            in_one_cluster=tuple(np.flatnonzero(any_alone).tolist()),
        )

    @cached_property
    def tied_only(self) -> Mask:
        """Pairs that met, but that no chain of votes for one side connects."""
        counts = self.ballots.counts
        labels = components(both_sides(counts[..., A_WINS] + counts[..., B_WINS]) > 0)
        mask: Mask = (labels[:, None] != labels) & (self.ballots.meetings > 0)
        return mask

    def _one_way(self, column: Integers) -> _OneWay | None:
        if column.min() == column.max() or not (found := self._scores.clustered(column)):
            return None
        meat, clusters = found
        variances = self._sandwich(meat)
        between = float((variances - self._per_vote).diagonal()[self.fit.core].mean())
        return _OneWay(column, meat, variances, clusters, max(between, 0))

    def _two_way(self, tasks: _OneWay, raters: _OneWay) -> Floats:
        cells = pair_codes(tasks.column, raters.column)
        if not (tasks.column.all() and raters.column.all()):
            cells *= (tasks.column > 0) & (raters.column > 0)
        shared, _ = self._scores.clustered(cells) or (self._per_vote_meat, 0)
        variances = self._sandwich(tasks.meat + raters.meat - shared)
        # A difference of estimates can come out negative.
        simpler = np.maximum(tasks.variances, raters.variances)
        return np.where(variances < _COLLAPSED * self._per_vote, simpler, variances)

    def _critical_values(self, way: _OneWay) -> tuple[Floats, Mask]:
        """How many standard errors make each model's margin, and which models are in one cluster only.

        A model that was seen on few of the tasks, or by few of the raters, has only those degrees of freedom.
        """
        total = way.clusters
        # With a handful of votes the doubt is in the votes themselves, whose variance is known.
        enough = np.where(self.ballots.votes < WELL_MEASURED_VOTES, 2, min(total, _MANY_CLUSTERS))
        seen = self._scores.clusters_by_model(way.column, enough)
        sizes = np.where((seen > 1) & (seen < enough), seen, total).tolist()
        critical = [student_95(size - 1) * math.sqrt(size / (size - 1) * (total - 1) / total) for size in sizes]
        return np.array(critical), seen == 1

    @cached_property
    def _scores(self) -> Scores:
        return Scores(self.ballots, self.fit, self.rater_weights)

    @cached_property
    def _squared_weights(self) -> Floats:
        return self.ballots.counts if self.rater_weights is None else self.ballots.tally(self.rater_weights**2)

    @cached_property
    def _per_vote_meat(self) -> Floats:
        return self.fit.score_covariance(both_sides((self._squared_weights * self._scores.residuals**2).sum(axis=2)))

    @cached_property
    def _per_vote(self) -> Floats:
        return self._sandwich(self._per_vote_meat)

    @cached_property
    def _unobserved_meat(self) -> Floats:
        """The model's expected score covariance for pairs whose votes never varied (all ties, or all one way).

        Their residuals show no spread.
        """
        groups, chances = self.ballots.groups, self.fit.chances
        unvaried = self.tied_only | (groups[:, None] != groups)
        expected = both_sides(self._squared_weights.sum(axis=2)) * chances * chances.T
        return self.fit.score_covariance(expected * unvaried) + np.diag(self.fit.prior_information)

    def _sandwich(self, meat: Floats) -> Floats:
        """The sandwich estimator's variances for `meat`. One that rounding or subtraction left negative becomes 0."""
        return np.maximum(_variances(self.fit.bread @ (meat + self._unobserved_meat) @ self.fit.bread.T), 0)


@cache
def student_95(degrees: int) -> float:
    """The 97.5th percentile of Student's t. Importing SciPy for it would take longer than fitting a million votes."""
    # With t = sqrt(degrees) tan(angle), the density of the angle is proportional to cos(angle) ** (degrees - 1).
    edges = np.linspace(0, min(math.pi / 2, 10 / math.sqrt(degrees)), 20_001)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (degrees - 1))
    return math.sqrt(degrees) * math.tan(np.interp(0.95 * mass[-1], mass, edges[1:]))


def _variances(covariance: Floats) -> Floats:
    """The variance of each gap, with that of each rating on the diagonal."""
    return gap_variances(covariance) + np.diag(covariance.diagonal())
