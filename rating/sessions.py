"""Judges each session by its quality checks."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rating.arrays import Integers, Mask, count, pair_codes, without_gaps
from rating.reading.votes import Votes
from rating.results import Session, Sessions
from rating.settings import RatingSettings


@dataclass(frozen=True, eq=False)
class Verdicts:
    """Which voting sessions passed their quality checks.

    A session is one rater's rows with one session id. `codes` is by row, and the other arrays are by session.
    """

    votes: Votes
    codes: Integers
    raters: Integers
    names: Integers
    sizes: Integers
    checks: Integers
    right: Integers
    # Whether there is a verdict: the session had checks, or its rater had others.
    judged: Mask
    failed: Mask

    @classmethod
    def judge(cls, votes: Votes, duplicates: Mask, settings: RatingSettings) -> Self:
        """Score each session's quality checks, and decide whether it passes.

        A session with no checks is judged on all its rater's checks together. A withdrawn check is not held against a
        session: its entry may have been broken.
        """
        rater, session = votes["rater"].codes, votes["session"].codes
        codes = session
        if session.any() and not _determines(session, rater):
            codes = without_gaps(pair_codes(session, rater))
        size = int(codes.max(initial=0)) + 1
        raters, names = np.zeros(size, dtype=rater.dtype), np.zeros(size, dtype=session.dtype)
        if session.any():
            raters[codes], names[codes] = rater, session
        answer, winner = votes["check_answer"], votes["winner"]
        asked = np.flatnonzero(answer.where(bool) & ~duplicates & ~votes["withdrawn"].where(bool))
        as_winner = np.array([winner.values.index(value) if value in winner.values else -1 for value in answer.values])
        checks = count(codes[asked], size) * (names > 0)
        right = count(codes[asked[as_winner[answer.codes[asked]] == winner.codes[asked]]], size) * (names > 0)
        follows_rater = (checks == 0) & (raters > 0)
        judged_checks, judged_right = (
            np.where(follows_rater, np.bincount(raters, amounts)[raters].astype(np.int64), amounts)
            for amounts in (checks, right)
        )
        lengths, length_codes = np.unique(judged_checks, return_inverse=True)
        needed = np.array([settings.checks_to_pass(length) for length in lengths.tolist()])[length_codes]
        sizes = count(codes[~duplicates], size)
        return cls(votes, codes, raters, names, sizes, checks, right, judged_checks > 0, judged_right < needed)

    def failed_rows(self) -> Mask:
        """Mark the votes that belong to a failed session."""
        return self.failed[self.codes]

    def listed(self, chosen: Mask | None = None) -> tuple[Session, ...]:
        """Every session, or those that `chosen` marks, in order of rater and session."""
        present = (self.names > 0) & (self.sizes > 0)
        sessions = [
            Session(
                self.votes["rater"].values[self.raters[code]],
                self.votes["session"].values[self.names[code]],
                int(self.sizes[code]),
                int(self.checks[code]),
                int(self.right[code]),
                "failed" if self.failed[code] else "passed" if self.judged[code] else "unchecked",
            )
            for code in np.flatnonzero(present if chosen is None else present & chosen).tolist()
        ]
        return tuple(sorted(sessions, key=lambda session: (session.rater, session.session)))

    def summary(self, standing: Mask, rated: Mask) -> Sessions:
        """Count the verdicts of the sessions that have a row in `standing`."""
        present = (count(self.codes[standing], len(self.names)) > 0) & (self.names > 0)
        unchecked = ~self.judged
        return Sessions(
            passed=int((present & ~unchecked & ~self.failed).sum()),
            failed=int((present & self.failed).sum()),
            unchecked=int((present & unchecked).sum()),
            unchecked_votes=int(np.count_nonzero(unchecked[self.codes] & rated)),
            failures=self.listed(present & self.failed),
        )


def _determines(first: Integers, second: Integers) -> bool:
    any_second = np.zeros(int(first.max()) + 1, dtype=second.dtype)
    any_second[first] = second
    return bool((any_second[first] == second).all())
