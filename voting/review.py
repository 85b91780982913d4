"""The human step of eligibility. A verdict belongs to an entry's hash, so other files need another verdict."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from paragone_base.files import hash_text
from paragone_base.progress import Progress, counted, no_progress
from voting.catalog import Catalog, Entry
from voting.database import Database
from voting.errors import Refused, required_reason
from voting.giveaways import Giveaway, find_giveaways

_VERDICT_COLUMNS = "verdict, reason, looked, reviewed_at"
_STANDINGS = """
    SELECT id, reason, withdrawn, reviewed_at, coalesce(open_reports, 0) AS open_reports, CASE
        WHEN verdict = 'rejected' THEN verdict
        WHEN open_reports THEN 'reported'
        WHEN verdict = 'approved' AND NOT looked THEN 'unseen'
        ELSE coalesce(verdict, 'waiting') END AS state
    FROM entries LEFT JOIN (
        SELECT entry, count(*) AS open_reports FROM reports WHERE settled_at IS NULL GROUP BY entry
    ) ON entry = id"""
_CHANGES = {
    "approved": "it was approved",
    "unseen": "it was approved in bulk",
    "rejected": "it was rejected",
    "reported": "a voter reported it",
    "waiting": "its decision was undone",
}


@dataclass(frozen=True)
class Standing:
    """Where an entry stands. `state` is reported, waiting, approved, rejected, or unseen: approved with no look."""

    entry: Entry
    reason: str
    withdrawn: str | None
    reviewed_at: float | None
    open_reports: int
    state: str

    @property
    def version(self) -> str:
        """A token that changes whenever something that bears on a decision does."""
        return hash_text(ascii((self.entry.hash, self.state, self.reason, self.reviewed_at, self.open_reports)))[:16]


@dataclass(frozen=True)
class Decision:
    """A verdict that a reviewer gave. `id` is its place in the log of actions."""

    id: int
    entry: Entry
    verdict: str
    reason: str


@dataclass(frozen=True)
class BulkApproval:
    """The entries that were approved unseen, and those held for a look."""

    approved: list[Entry]
    held: dict[Entry, list[Giveaway]]


class Review:
    """Approves and rejects entries. With `seen`, the `version` that a page showed, a stale decision is refused."""

    def __init__(self, database: Database, catalog: Catalog, giveaway_words: Sequence[str]) -> None:
        self._database = database
        self._catalog = catalog
        self._giveaway_words = giveaway_words

    def standings(self, benchmark: str | None = None) -> list[Standing]:
        """Every entry: the reported ones first, then by task, so that a reviewer reads each brief once."""
        entries = self._catalog.entries
        order = "state != 'reported', benchmark, task, hash"
        rows = self._database.scan(f"{_STANDINGS} WHERE benchmark = coalesce(?, benchmark) ORDER BY {order}", benchmark)
        return [Standing(entries[row[0]], *row[1:]) for row in rows if row[0] in entries]

    def standing(self, entry: Entry) -> Standing:
        """Where one entry stands now."""
        return Standing(entry, *self._database.row(f"{_STANDINGS} WHERE id = ?", entry.id)[1:])

    def giveaways(self, entry: Entry) -> list[Giveaway]:
        """Where an entry names its model or a vendor."""
        return find_giveaways(entry.stored, self._giveaway_words)

    def reports(self, entry: Entry) -> list[Any]:
        """Voters' reports on an entry that no decision has settled yet."""
        return self._database.rows("SELECT note, rater FROM reports WHERE entry = ? AND settled_at IS NULL", entry.id)

    def approve(self, entry: Entry, seen: str | None = None) -> int:
        """Let an entry into voting, and return the decision's id."""
        if not self._catalog.is_intact(entry):
            raise Refused("gone", "That entry's files changed while it was open. Reload the page.")
        return self._decide(entry, "approved", "", seen=seen)

    def reject(self, entry: Entry, reason: str, seen: str | None = None) -> int:
        """Keep an entry out of voting, and return the decision's id."""
        return self._decide(entry, "rejected", required_reason(reason), seen=seen)

    def decision(self, decision_id: int) -> Decision | None:
        """A decision, as long as no later one has replaced it."""
        if not (logged := self._standing_decision(decision_id)):
            return None
        entry = self._catalog.entries.get(logged["id"])
        return Decision(decision_id, entry, logged["verdict"], logged["reason"]) if entry else None

    def undo(self, decision_id: int) -> Entry:
        """Put an entry back as it was before a decision, with the reports that the decision settled."""
        self._catalog.load()
        database = self._database
        with database.transaction():
            if not (logged := self._standing_decision(decision_id)):
                raise Refused("stale", "That decision has been undone or replaced since, so nothing was changed.")
            entry = self._catalog.get(logged["id"])
            self._store(entry, *logged["before"])
            for report in logged["settled"]:
                database.rows("UPDATE reports SET settled_at = NULL WHERE comparison = ?", report)
            database.record("review undone", entry=str(entry), hash=entry.hash, decision=decision_id)
        return entry

    def approve_all(self, benchmark: str | None = None, progress: Progress = no_progress) -> BulkApproval:
        """Approve what is waiting, but for entries that may give their model away, and record that nobody looked."""
        self._catalog.refresh()
        waiting = [standing.entry for standing in self.standings(benchmark) if standing.state == "waiting"]
        held = {entry: giveaways for entry in counted(waiting, progress) if (giveaways := self.giveaways(entry))}
        with self._database.transaction():
            # A person may have decided some while the files were being read.
            undecided = {row["id"] for row in self._database.rows("SELECT id FROM entries WHERE verdict IS NULL")}
            approved = [entry for entry in waiting if entry not in held and entry.id in undecided]
            verdict, now = {"verdict": "approved", "reason": "", "looked": False}, self._database.clock()
            for entry in approved:
                self._store(entry, *verdict.values(), now)
                self._database.record("review", entry=str(entry), hash=entry.hash, **verdict)
        return BulkApproval(approved, held)

    def _decide(self, entry: Entry, verdict: str, reason: str, *, seen: str | None) -> int:
        database, now = self._database, self._database.clock()
        with database.transaction():
            if seen is not None and (standing := self.standing(entry)).version != seen:
                change = _CHANGES[standing.state] + (f" ({standing.reason})" if standing.reason else "")
                message = f"Nothing was changed: since this page was opened, {change}. Reload to see it, or skip it."
                raise Refused("stale", message)
            before = self._stored(entry.id)
            self._store(entry, verdict, reason, True, now)
            query = "UPDATE reports SET settled_at = ? WHERE entry = ? AND settled_at IS NULL RETURNING comparison"
            settled = [report for (report,) in database.rows(query, now, entry.id)]
            names = {"entry": str(entry), "id": entry.id, "hash": entry.hash}
            ruling = {"verdict": verdict, "reason": reason, "looked": True, "reviewed_at": now}
            return database.record("review", **names, **ruling, before=before, settled=settled)

    def _standing_decision(self, decision_id: int) -> dict[str, Any] | None:
        """A reviewer's decision from the log, if its entry is still as that decision left it."""
        detail = self._database.value("SELECT detail FROM actions WHERE id = ? AND kind = 'review'", decision_id)
        logged: dict[str, Any] = json.loads(detail or "{}")
        if "before" in logged and self._stored(logged["id"]) == [logged[key] for key in _VERDICT_COLUMNS.split(", ")]:
            return logged
        return None

    def _stored(self, entry_id: int) -> list[Any]:
        return list(self._database.row(f"SELECT {_VERDICT_COLUMNS} FROM entries WHERE id = ?", entry_id))

    def _store(self, entry: Entry, *verdict: object) -> None:
        self._database.rows(f"UPDATE entries SET ({_VERDICT_COLUMNS}) = (?, ?, ?, ?) WHERE id = ?", *verdict, entry.id)
