"""Keeps two reviewers from being handed the same entry or prompt."""

from collections.abc import Iterable

from voting.database import Database

# An open page renews its claim well within this, even in a hidden tab, whose timers run once a minute.
CLAIM_SECONDS = 150


class Claims:
    """A reviewer holds one subject at a time. A claim only steers the queue: it never blocks a decision."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def take(self, reviewer: str, subjects: Iterable[str]) -> str | None:
        """Claim the first subject that no other reviewer holds, in place of this reviewer's last one."""
        database, now = self._database, self._database.clock()
        with database.transaction(flush=False):
            database.rows("DELETE FROM claims WHERE until <= ? OR reviewer = ?", now, reviewer)
            held = {subject for (subject,) in database.rows("SELECT subject FROM claims")}
            if free := next((subject for subject in subjects if subject not in held), None):
                database.insert("claims", reviewer=reviewer, subject=free, until=now + CLAIM_SECONDS)
            return free
