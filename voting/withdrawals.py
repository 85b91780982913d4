"""Takes votes out of the ratings. They stay in the database and in the export, with the reason."""

from typing import Any

from paragone_base import InputError
from paragone_base.errors import nearest
from rating.reading.cells import marks_nothing
from voting.database import Database
from voting.errors import required_reason
from voting.raters import Raters


class Withdrawals:
    """Withdraws the votes of a rater, an entry or a check pair.

    A reason of None restores the votes. Each `of_` method returns how many votes it affects.
    """

    def __init__(self, database: Database, raters: Raters) -> None:
        self._database = database
        self._raters = raters

    def of_rater(self, rater: str, reason: str | None) -> int:
        """Withdraw a rater's votes, including those that they cast later."""
        self._set("raters", rater := self._raters.require(rater), reason)
        query = "SELECT count(*) FROM comparisons WHERE rater = ? AND state = 'voted'"
        return int(self._database.value(query, rater))

    def of_entry(self, entry: int, reason: str | None) -> int:
        """Withdraw the votes on an entry, and take it out of voting."""
        self._set("entries", entry, reason)
        query = "SELECT count(*) FROM comparisons WHERE state = 'voted' AND ? IN (entry_a, entry_b)"
        return int(self._database.scan(query, entry)[0][0])

    def of_check(self, check: int, reason: str | None) -> int:
        """Withdraw the answers to an unclear check pair. It is asked no more, and judges no session."""
        self._set("checks", check, reason)
        query = "SELECT count(*) FROM comparisons WHERE state = 'voted' AND quality_check = ?"
        return int(self._database.scan(query, check)[0][0])

    def find_entry(self, benchmark: str, model: str, task: str, entry_hash: str = "") -> int:
        """Find an entry's id, even if the entry has since been discarded or replaced."""
        rows = self._database.rows("SELECT id, model, task, hash FROM entries WHERE benchmark = ?", benchmark)
        by_model = [row for row in rows if row["model"] == model]
        if not (versions := [row for row in by_model if row["task"] == task]):
            names = (row["task"] for row in by_model) if by_model else (row["model"] for row in rows)
            hint = nearest(task if by_model else model, names)
            raise InputError(f"The panel has no {benchmark} entry by {model!r} for {task!r}.{hint}")
        if len(found := [row for row in versions if row["hash"].startswith(entry_hash.strip().lower())]) != 1:
            hashes = ", ".join(row["hash"][:12] for row in versions)
            raise InputError(f"Give --hash to choose among the entries by {model!r} for {task!r}: {hashes}.")
        return int(found[0]["id"])

    def listing(self, benchmark: str) -> list[Any]:
        """The entries whose votes are withdrawn."""
        query = "SELECT id, model, task, withdrawn FROM entries WHERE benchmark = ? AND withdrawn IS NOT NULL"
        return self._database.rows(query, benchmark)

    def voted_on(self, benchmark: str) -> list[Any]:
        """The entries that have votes which could be withdrawn."""
        return self._database.scan(
            """SELECT id, model, task, votes FROM entries JOIN (
                   SELECT entry, count(*) AS votes FROM (
                       SELECT entry_a AS entry FROM comparisons WHERE state = 'voted'
                       UNION ALL SELECT entry_b FROM comparisons WHERE state = 'voted'
                   ) GROUP BY entry
               ) ON entry = id
               WHERE benchmark = ? AND withdrawn IS NULL""",
            benchmark,
        )

    def reasons(self) -> list[str]:
        """Every reason that staff have given for a withdrawal, even if it was undone."""
        query = "SELECT DISTINCT json_extract(detail, '$.reason') FROM actions WHERE kind = 'withdrawal'"
        return [reason for (reason,) in self._database.rows(query) if reason]

    def _set(self, table: str, key: str | int, reason: str | None) -> None:
        reason = None if reason is None else required_reason(reason)
        if reason and marks_nothing(reason):
            raise InputError(f"In a vote file {reason!r} means not withdrawn, so the votes would still count. Say why.")
        with self._database.transaction():
            if not self._database.rows(f"UPDATE {table} SET withdrawn = ? WHERE id = ? RETURNING id", reason, key):
                raise InputError("There is no such entry or check pair. Reload the page.")
            self._database.record("withdrawal", table=table, id=key, reason=reason)
