"""The human step of eligibility. A verdict belongs to an entry's hash, so other files need another verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from voting.catalog import Catalog, Entry
from voting.database import Database
from voting.errors import Refused, required_reason
from voting.giveaways import Giveaway, find_giveaways


@dataclass(frozen=True)
class Standing:
    """`state` is reported, waiting, approved, rejected, or unseen: approved though nobody looked."""

    entry: Entry
    state: str
    reason: str
    withdrawn: str | None


@dataclass(frozen=True)
class BulkApproval:
    approved: list[Entry]
    held: dict[Entry, list[Giveaway]]


class Review:
    def __init__(self, database: Database, catalog: Catalog, giveaway_words: Sequence[str]) -> None:
        self._database = database
        self._catalog = catalog
        self._giveaway_words = giveaway_words

    def standings(self, benchmark: str | None = None) -> list[Standing]:
        """Reported entries first, then by task, so that a reviewer reads each brief once."""
        entries = self._catalog.entries
        rows = self._database.scan(
            """SELECT id, reason, withdrawn, CASE
                   WHEN verdict = 'rejected' THEN verdict
                   WHEN id IN (SELECT entry FROM reports WHERE settled_at IS NULL) THEN 'reported'
                   WHEN verdict = 'approved' AND NOT looked THEN 'unseen'
                   ELSE coalesce(verdict, 'waiting') END AS state
               FROM entries WHERE benchmark = coalesce(?, benchmark)
               ORDER BY state != 'reported', benchmark, task, hash""",
            benchmark,
        )
        return [
            Standing(entries[row["id"]], row["state"], row["reason"], row["withdrawn"])
            for row in rows
            if row["id"] in entries
        ]

    def giveaways(self, entry: Entry) -> list[Giveaway]:
        return find_giveaways(entry.stored, self._giveaway_words)

    def reports(self, entry: Entry) -> list[Any]:
        return self._database.rows("SELECT note, rater FROM reports WHERE entry = ? AND settled_at IS NULL", entry.id)

    def approve(self, entry: Entry) -> None:
        if not self._catalog.is_intact(entry):
            raise Refused("gone", "That entry's files changed while it was open. Reload the page.")
        self._decide(entry, "approved", "", looked=True)

    def reject(self, entry: Entry, reason: str) -> None:
        self._decide(entry, "rejected", required_reason(reason), looked=True)

    def approve_all(self, benchmark: str | None = None) -> BulkApproval:
        """Approve what is waiting, but for entries that may give their model away, and record that nobody looked."""
        self._catalog.refresh()
        waiting = [standing.entry for standing in self.standings(benchmark) if standing.state == "waiting"]
        held = {entry: giveaways for entry in waiting if (giveaways := self.giveaways(entry))}
        with self._database.transaction():
            # A person may have decided some while the files were being read.
            undecided = {row["id"] for row in self._database.rows("SELECT id FROM entries WHERE verdict IS NULL")}
            approved = [entry for entry in waiting if entry not in held and entry.id in undecided]
            for entry in approved:
                self._decide(entry, "approved", "", looked=False)
        return BulkApproval(approved, held)

    def _decide(self, entry: Entry, verdict: str, reason: str, *, looked: bool) -> None:
        database, now = self._database, self._database.clock()
        with database.transaction():
            database.rows(
                "UPDATE entries SET verdict = ?, reason = ?, looked = ?, reviewed_at = ? WHERE id = ?",
                *(verdict, reason, looked, now, entry.id),
            )
            database.rows("UPDATE reports SET settled_at = ? WHERE entry = ? AND settled_at IS NULL", now, entry.id)
            database.record("review", entry=str(entry), hash=entry.hash, verdict=verdict, reason=reason, looked=looked)
