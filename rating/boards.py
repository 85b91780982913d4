"""Fits one board: a benchmark, or one genre or domain of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from paragone_base import InputError
from rating import notices
from rating.arrays import Floats, Integers, Mask, components, count
from rating.attempts import AttemptOutcome
from rating.ballots import Ballots, wins
from rating.bradley_terry import MEAN_ELO, Fit, fit_around
from rating.failures import forfeits
from rating.results import (
    OVERALL,
    Board,
    Interval,
    Neighbours,
    Notice,
    Pair,
    Rating,
    Unrated,
    UnratedReason,
    WithFailures,
)
from rating.settings import Options, RatingSettings
from rating.uncertainty import Spread, Uncertainty
from task_specs import Benchmark

# Ratings closer than this are equal, and share a rank.
_SAME_ELO = 1e-6


def main_group(ballots: Ballots) -> Mask:
    """Mark the models of the connected component that has the most votes."""
    labels = components(ballots.meetings > 0)
    votes, sizes = np.bincount(labels, ballots.votes), np.bincount(labels)
    chosen: Mask = labels == max(range(len(votes)), key=lambda label: (votes[label], sizes[label]))
    return chosen


@dataclass(frozen=True)
class BoardMaker:
    """Fits the boards of one benchmark with one call's options and settings."""

    benchmark: Benchmark
    options: Options
    settings: RatingSettings

    def make(self, name: str, all_ballots: Ballots, outcomes: Sequence[AttemptOutcome]) -> tuple[Board, Ballots]:
        """Fit the board called `name`. Returns it with the votes used, which omit those of disconnected models."""
        connected = main_group(all_ballots)
        ballots = all_ballots if connected.all() else all_ballots.where(connected[all_ballots.a])
        apart = _unrated(all_ballots, ~connected, "disconnected")
        weights = ballots.power_law_weights(self.settings.weight_exponent) if self.benchmark.weighs_raters else None
        won = wins(ballots.counts if weights is None else ballots.tally(weights))
        fit = fit_around(won, ballots.well_measured, self.settings.prior_votes)
        uncertainty = Uncertainty(ballots, fit, weights)
        warnings = [*self._about_coverage(ballots, apart), *notices.about_fit(uncertainty)]
        spread, other = self._spreads(name, uncertainty, warnings)
        anchor = self._anchor(ballots, warnings)
        elo = with_failures = self._elo(fit, anchor)
        if (lost := forfeits(ballots, weights, outcomes)).any():
            with_failures = self._elo(fit_around(won + lost, ballots.well_measured, self.settings.prior_votes), anchor)
        enough = ballots.votes >= self._min_votes(name)
        order = np.array([index for index in np.argsort(-elo.round(6), kind="stable") if enough[index]], dtype=np.intp)
        table = _Table(ballots, order, elo, anchor, spread)
        ratings = tuple(table.ratings(other, with_failures if outcomes else None))
        board = Board(
            self.benchmark.name,
            name,
            len(ballots),
            spread.estimator,
            ratings=ratings,
            unrated=(*_unrated(ballots, ~enough, "too_few_votes"), *apart),
            warnings=(*warnings, *notices.about_failures(ratings)),
            other_estimator=other.estimator if other else None,
            too_close=tuple(table.too_close()),
            pairs=_pairs(ballots, order, fit),
            min_votes=self._min_votes(name),
            tasks=int(np.count_nonzero(count(ballots.task, len(ballots.tasks))[1:])),
            margin_floor=spread.floor,
        )
        return board, ballots

    def for_judge(self) -> "BoardMaker":
        """A copy for a model judge's votes, without rater weights, rater clustering or vote minimums.

        A judge is one rater, who votes once on each pair.
        """
        return BoardMaker(
            replace(self.benchmark, weighs_raters=False, has_vote_minimums=False),
            replace(
                self.options,
                cluster="none" if self.options.cluster == "none" else None,
                rater=None,
                include_public=False,
            ),
            self.settings,
        )

    def empty(self, warning: Notice) -> Board:
        """An overall board with no ratings, and the warning that says why."""
        return Board(self.benchmark.name, OVERALL, 0, self.benchmark.estimator, warnings=(warning,))

    def _min_votes(self, name: str) -> int:
        if self.options.min_votes is not None:
            return self.options.min_votes
        if not self.benchmark.has_vote_minimums or self.options.rater is not None:
            return 0
        return self.settings.min_model_votes if name == OVERALL else self.settings.min_genre_model_votes

    def _about_coverage(self, ballots: Ballots, apart: list[Unrated]) -> Iterator[Notice]:
        if self.options.rater is not None and len(ballots) < (enough := self.settings.personal_confident_votes):
            detail = f"This board rests on {notices.counted(len(ballots), 'vote')}. Confidence is low below {enough}."
            yield Notice("low_confidence", detail)
        if apart:
            names = notices.listing(unrated.model for unrated in apart)
            yield Notice(
                "disconnected", f"{names} never met the group with the most votes, and cannot be rated with it."
            )

    def _spreads(self, name: str, uncertainty: Uncertainty, warnings: list[Notice]) -> tuple[Spread, Spread | None]:
        """The headline errors and margins, and those by the other estimator, if there is one."""
        asked, own = self.options.cluster, uncertainty.independent(self.benchmark.estimator)
        clustered = uncertainty.clustered("both" if asked in (None, "none") else asked)
        if name == OVERALL and asked not in (None, "none", clustered and clustered.estimator):
            raise InputError(
                f"--cluster {asked} needs more than one {notices.CLUSTERED_BY[asked]} among the "
                f"{self.benchmark.title} votes. Leave it out to cluster by what the votes have."
            )
        if not clustered:
            return own, None
        clustered = clustered.at_least(own)
        if asked == "none":
            warnings.extend(notices.about_dependence(own, clustered, self.settings.wider_ratio))
            return own, clustered
        warnings.extend(notices.about_clustering(uncertainty.ballots, clustered))
        return clustered, own

    def _anchor(self, ballots: Ballots, warnings: list[Notice]) -> int | None:
        anchor = self.options.anchor
        if anchor in ballots.models:
            return ballots.models.index(anchor)
        if anchor is not None:
            detail = f"The anchor, {anchor}, is not in this board's fit, so the board is centred on {MEAN_ELO}."
            warnings.append(Notice("anchor_missing", detail))
        return None

    def _elo(self, fit: Fit, anchor: int | None) -> Floats:
        elo: Floats = fit.elo if anchor is None else fit.elo - fit.elo[anchor] + self.options.anchor_elo
        return elo


@dataclass(frozen=True, eq=False)
class _Table:
    """The rows of a board. `order` is the listed models, best first."""

    ballots: Ballots
    order: Integers
    elo: Floats
    anchor: int | None
    spread: Spread

    def ratings(self, other: Spread | None, with_failures: Floats | None) -> Iterator[Rating]:
        for index in self.order:
            interval = self._interval(self.spread, index)
            leads, margins = self.elo[index] - self.elo[self.order], self.spread.margins[index, self.order]
            yield Rating(
                model=self.ballots.models[index],
                elo=float(self.elo[index]),
                se=interval.se,
                low=interval.low,
                high=interval.high,
                rank=self._rank(self.elo, index),
                votes=int(self.ballots.votes[index]),
                best_rank=1 + int((-leads > margins).sum()),
                worst_rank=len(self.order) - int((leads > margins).sum()),
                other=self._interval(other, index) if other else None,
                provisional=not self.ballots.well_measured[index],
                with_failures=None
                if with_failures is None
                else WithFailures(float(with_failures[index]), self._rank(with_failures, index)),
            )

    def too_close(self) -> Iterator[Neighbours]:
        for higher, lower in pairwise(self.order):
            gap, margin = abs(float(self.elo[higher] - self.elo[lower])), float(self.spread.margins[higher, lower])
            if gap <= margin:
                yield Neighbours(self.ballots.models[higher], self.ballots.models[lower], gap, margin)

    def _rank(self, elo: Floats, index: int) -> int:
        return 1 + int((elo[self.order] > elo[index] + _SAME_ELO).sum())

    def _interval(self, spread: Spread, index: int) -> Interval:
        """A model's interval: that of its rating, or of its gap to the anchor if there is one."""
        rating, place = float(self.elo[index]), (index, index if self.anchor is None else self.anchor)
        if index == self.anchor:
            return Interval(0.0, rating, rating)
        margin = float(spread.margins[place])
        return Interval(float(spread.errors[place]), rating - margin, rating + margin)


def _unrated(ballots: Ballots, chosen: Mask, reason: UnratedReason) -> list[Unrated]:
    return [Unrated(ballots.models[i], reason, int(ballots.votes[i])) for i in np.flatnonzero(chosen).tolist()]


def _pairs(ballots: Ballots, order: Integers, fit: Fit) -> tuple[Pair, ...]:
    higher, lower = (order[side] for side in np.nonzero(np.triu(ballots.meetings[np.ix_(order, order)])))
    names, votes = np.array(ballots.models, dtype=object), ballots.meetings[higher, lower]
    columns = (
        names[higher],
        names[lower],
        votes,
        wins(ballots.counts)[higher, lower] / votes,
        fit.chances[higher, lower],
    )
    return tuple(map(Pair._make, zip(*(column.tolist() for column in columns), strict=True)))
