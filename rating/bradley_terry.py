"""The Bradley-Terry maximum-likelihood fit, on a matrix of wins."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from paragone_base import InputError, MachineError
from rating.arrays import Floats, Mask, components

MEAN_ELO = 1000
ELO_PER_LOGIT = 400 / math.log(10)

_MAX_STEPS = 500
_GRADIENT_PER_VOTE = 1e-12


@dataclass(frozen=True, eq=False)
class Fit:
    """Strengths in logits, with their covariance from the Hessian. The `core` models have a mean of 0."""

    strengths: Floats
    covariance: Floats
    # The models that were fitted first, on the votes among themselves.
    core: Mask
    # What the prior adds to the diagonal of the Hessian.
    prior_information: Floats
    # [i, j] is how far i's strength moves for a unit of j's score: the outer factor of a sandwich estimator.
    bread: Floats

    @property
    def elo(self) -> Floats:
        """Each model's rating."""
        return MEAN_ELO + ELO_PER_LOGIT * self.strengths

    @property
    def standard_errors(self) -> Floats:
        """Each rating's standard error, from the Hessian."""
        return ELO_PER_LOGIT * np.sqrt(self.covariance.diagonal())

    @cached_property
    def chances(self) -> Floats:
        """[i, j] is the chance that i beats j."""
        return _logistic(self.strengths[:, None] - self.strengths)

    @property
    def gap_variances(self) -> Floats:
        """[i, j] is the variance of the gap between i and j, in logits."""
        return gap_variances(self.covariance)

    @cached_property
    def informs(self) -> Mask:
        """[i, j] is whether votes between i and j bear on i's rating."""
        mask: Mask = ~self.core[:, None] | self.core
        return mask

    def score_covariance(self, variances: Floats) -> Floats:
        """The covariance of the models' scores, given the variance of the independent votes between each pair."""
        matrix: Floats = np.diag((variances * self.informs).sum(axis=1)) - variances * (self.informs & self.informs.T)
        return matrix


def fit_pairs(wins: ArrayLike, prior_votes: float = 1) -> Fit:
    """Fit `wins[i, j]`: how often i beat j, with a tie as half a win each way.

    The maximum is finite only if every model is linked to every other by a chain of wins. Otherwise each model gets
    `prior_votes` imaginary wins, and as many losses, against a fixed average opponent.
    """
    won = np.array(wins, dtype=np.float64)
    if won.ndim != 2 or len(won) != won.shape[1] or not won.size or not (np.isfinite(won) & (won >= 0)).all():
        raise InputError("wins must be a square matrix of counts, none negative, for at least one model.")
    np.fill_diagonal(won, 0)
    everyone = np.ones(len(won), dtype=bool)
    prior = prior_votes if components(won > 0).any() else 0
    strengths, hessian, prior_information = _maximise(won, np.zeros(len(won)), everyone, prior)
    bread = np.linalg.inv(hessian).astype(np.float64, copy=False)
    bread -= bread.mean(axis=0)
    covariance = bread - bread.mean(axis=1, keepdims=True)
    return Fit(strengths - strengths.mean(), covariance, everyone, prior_information, bread)


def fit_around(wins: Floats, core: Mask, prior_votes: float) -> Fit:
    """Fit the `core` models alone, and then the rest with those held fixed. With no core, fit all together.

    The rest always have the prior, and it is centred on the core. A prior that came and went, or followed a model's
    opponents, would let a win lower a rating.
    """
    if core.all() or not core.any():
        return fit_pairs(wins, prior_votes)
    rest, first = ~core, fit_pairs(wins[np.ix_(core, core)])
    strengths = np.zeros(len(wins))
    strengths[core] = first.strengths
    strengths, hessian, prior_information = _maximise(wins, strengths, rest, prior_votes)
    own = np.linalg.inv(hessian[np.ix_(rest, rest)])
    # How each strength follows those of the core.
    follows = np.eye(len(wins))[:, core]
    follows[rest] = -own @ hessian[np.ix_(rest, core)]
    bread, covariance = np.zeros(wins.shape), follows @ first.covariance @ follows.T
    bread[:, core] = follows @ first.bread
    bread[np.ix_(rest, rest)] = own
    covariance[np.ix_(rest, rest)] += own
    return Fit(strengths, covariance, core, prior_information * rest, bread)


def gap_variances(covariance: Floats) -> Floats:
    """The matrix in which [i, j] is the variance of strength i minus strength j."""
    variances = covariance.diagonal()
    return variances[:, None] + variances - covariance - covariance.T


def _maximise(won: Floats, start: Floats, free: Mask, prior: float) -> tuple[Floats, Floats, Floats]:
    """Newton's method on the `free` strengths. Returns all strengths, the Hessian, and the prior's part in it."""
    played, strengths = won + won.T, start.copy()
    met, block = played > 0, (slice(None),) if free.all() else np.ix_(free, free)
    tolerance = _GRADIENT_PER_VOTE * (played.sum(axis=1) + 1)
    for _ in range(_MAX_STEPS):
        chances, against_average = _logistic(strengths[:, None] - strengths), _logistic(strengths)
        gradient = (won * chances.T - won.T * chances).sum(axis=1) + prior * (1 - 2 * against_average)
        prior_information = 2 * prior * against_average * _logistic(-strengths)
        information = played * chances * chances.T
        hessian = np.diag(information.sum(axis=1) + prior_information) - information
        if not prior:
            # Shifting every strength changes nothing. A constant fills that direction, and centring removes it again.
            hessian += (hessian.trace() or 1) / hessian.size
        if (np.abs(gradient) <= tolerance)[free].all():
            return strengths, hessian, prior_information
        step = np.zeros(len(won))
        step[free] = np.linalg.solve(hessian[block], gradient[free])
        # A full step can diverge on sparse votes. This length always raises a logistic likelihood, and tends to 1.
        reach = max(np.abs(step[:, None] - step)[met].max(initial=1e-12), np.abs(step).max() if prior else 0)
        strengths += step * math.log1p(reach) / reach
    raise MachineError(f"The fit did not converge in {_MAX_STEPS} steps, so nothing was rated. Report these votes.")


def _logistic(logits: Floats) -> Floats:
    chances: Floats = 1 / (1 + np.exp(-np.maximum(logits, -700)))
    return chances
