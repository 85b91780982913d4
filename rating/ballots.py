"""The votes that one board is fitted on, as columns of codes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rating.arrays import CHUNK, Floats, Integers, Mask, chunks, components, count, narrow, pair_codes

# An outcome's code is twice side A's score.
B_WINS, TIE, A_WINS = 0, 1, 2
SCORES = np.array([0, 0.5, 1])

WELL_MEASURED_VOTES = 30
# A well-measured model is fitted on its votes against the other well-measured ones, so some must be of that kind.
_VOTES_WITHIN_GROUP = 10


@dataclass(frozen=True, eq=False)
class Ballots:
    """The votes of one board, as parallel arrays of integer codes.

    `a` and `b` index `models`, and `task` indexes `tasks`. In `task`, `rater` and `category`, code 0 means that the
    cell was empty.
    """

    models: Sequence[str]
    tasks: Sequence[str]
    a: Integers
    b: Integers
    outcome: Integers
    task: Integers
    rater: Integers
    category: Integers

    def __len__(self) -> int:
        return len(self.a)

    def where(self, chosen: Mask) -> Self:
        """The chosen votes, with only the models that they name."""
        rows = slice(None) if chosen.all() else np.flatnonzero(chosen)
        a, b = self.a[rows], self.b[rows]
        present = count(a, len(self.models)) + count(b, len(self.models)) > 0
        if not present.all():
            renumbered = narrow(np.cumsum(present) - present)
            a, b = renumbered[a], renumbered[b]
        return replace(
            self,
            models=[model for model, is_present in zip(self.models, present, strict=True) if is_present],
            a=a,
            b=b,
            outcome=self.outcome[rows],
            task=self.task[rows],
            rater=self.rater[rows],
            category=self.category[rows],
        )

    def among(self, models: Mask) -> Mask:
        """Mark the votes in which both sides are among the chosen models."""
        chosen: Mask = models[self.a] & models[self.b]
        return chosen

    def entries(self) -> set[tuple[str, str]]:
        """The model and task of each entry that has a vote."""
        found = (np.unique(pair_codes(self.task, side)).tolist() for side in (self.a, self.b))
        return {
            (self.models[code % width], self.tasks[code // width])
            for codes, width in zip(found, (int(self.a.max()) + 1, int(self.b.max()) + 1), strict=True)
            for code in codes
        }

    def cells(self, rows: slice | Integers) -> Integers:
        """Each vote's flat index into a table of [a, b, outcome]."""
        cells: Integers = (self.a[rows].astype(np.intp) * len(self.models) + self.b[rows]) * 3 + self.outcome[rows]
        return cells

    def parts(self, table_size: int) -> Iterator[slice]:
        """Split the votes into slices no shorter than `table_size`, so that summing each into a table stays cheap."""
        return chunks(len(self), max(CHUNK, table_size))

    def tally(self, rater_weights: Floats | None = None) -> Floats:
        """The votes, or their weights, summed into a table of [a, b, outcome]."""
        table = np.zeros((len(self.models), len(self.models), 3))
        for rows in self.parts(table.size):
            weights = None if rater_weights is None else rater_weights[self.rater[rows]]
            table += np.bincount(self.cells(rows), weights, table.size).reshape(table.shape)
        return table

    @cached_property
    def counts(self) -> Floats:
        """The unweighted number of votes, as a table of [a, b, outcome]."""
        return self.tally()

    @cached_property
    def meetings(self) -> Integers:
        """[i, j] is the number of votes between i and j, on either side."""
        return both_sides(self.counts.sum(axis=2)).astype(np.int64)

    @cached_property
    def votes(self) -> Integers:
        """The number of votes that each model is in."""
        votes: Integers = self.meetings.sum(axis=1)
        return votes

    @cached_property
    def groups(self) -> Integers:
        """Label each model's strongly connected component in the graph of wins and ties.

        Only models with the same label have a finite maximum-likelihood gap.
        """
        return components(wins(self.counts) > 0)

    @cached_property
    def well_measured(self) -> Mask:
        """Among the models with enough votes, the group that has a finite fit and the most votes."""
        chosen = self.votes >= WELL_MEASURED_VOTES
        while True:
            labels = self.groups if chosen.all() else components((wins(self.counts) > 0) & chosen & chosen[:, None])
            within = (self.meetings * (labels[:, None] == labels)).sum(axis=1)
            if (within[chosen] >= _VOTES_WITHIN_GROUP).all():
                largest: Mask = chosen & (labels == np.bincount(labels, within).argmax())
                return largest
            chosen &= within >= _VOTES_WITHIN_GROUP

    def power_law_weights(self, exponent: float) -> Floats:
        """The weight of one vote, by rater. A vote with no rater counts as some rater's only vote.

        Only votes between well-measured models are counted, so that no other model can move them through the weights.
        """
        counted = every = count(self.rater, int(self.rater.max()) + 1)
        if self.well_measured.any() and not self.well_measured.all():
            counted = count(self.rater[self.among(self.well_measured)], len(every))
        weights = np.maximum(np.where(counted > 0, counted, every), 1.0) ** -exponent
        weights[0] = 1
        # The Hessian depends on the scale of the weights. At this one, its intervals cover as they claim.
        scaled: Floats = weights * (counted @ weights) / (counted @ weights**2)
        return scaled


def both_sides(amounts: Floats) -> Floats:
    """Add a matrix of [a, b] to its transpose, to total each pair whichever model was on side A."""
    return amounts + amounts.T


def wins(table: Floats) -> Floats:
    """Convert a table of [a, b, outcome] to a matrix of [winner, loser], with a tie as half a win each way."""
    return table[..., A_WINS] + table[..., B_WINS].T + both_sides(table[..., TIE]) / 2
