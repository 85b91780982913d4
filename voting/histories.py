"""What each voter has been dealt. Reading it all at every step would be the largest part of a step's cost."""

from dataclasses import dataclass, field
from functools import lru_cache

from voting.database import Database
from voting.pairing import History, Pair
from voting.raters import Voter

_VOTERS_KEPT = 1024


@dataclass
class _Settled:
    """A voter's comparisons up to the row `until`. None of them is open, so none can change."""

    until: int = 0
    pairs: set[Pair] = field(default_factory=set)
    entries: set[int] = field(default_factory=set)


class Histories:
    """Caches the part of each voter's history that can no longer change."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._settled = lru_cache(_VOTERS_KEPT)(lambda rater: _Settled())

    def of(self, voter: Voter) -> History:
        """What a voter has been dealt, less the comparisons that were dropped before being shown."""
        settled = self._settled(voter.id)
        unsettled: set[Pair] = set()
        for row, a, b, state in self._database.rows(
            """SELECT rowid, entry_a, entry_b, state FROM comparisons
               WHERE rater = ? AND rowid > ? AND (state != 'dropped' OR shown_at NOTNULL) ORDER BY rowid""",
            *(voter.id, settled.until),
        ):
            if unsettled or state == "open":
                unsettled.add((a, b))
            else:
                settled.until = row
                settled.pairs.add((a, b))
                settled.entries.update((a, b))
        pairs, entries = settled.pairs | unsettled, settled.entries.union(*unsettled)
        if voter.rules.reveals_models:  # They know who made every entry that they have voted on.
            return History(pairs, entries, barred=entries)
        reported = self._database.rows("SELECT entry FROM reports WHERE rater = ?", voter.id)
        return History(pairs, entries, barred={entry for (entry,) in reported})
