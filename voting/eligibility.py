"""The one definition of eligible: an entry passed the automatic check, and review has not rejected it."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from harness.store import Attempt, Finding, StoredAttempt
from paragone_base.trees import hash_tree
from voting import database_file
from voting.database import migrations
from voting.database_file import DATABASE

REJECTED = "rejected"  # The code of the reason that review adds to a record.


class Rejections:
    """The entries that review has rejected in a runs folder. Reading them changes nothing on disk."""

    def __init__(self, runs: Path) -> None:
        self._reasons: dict[tuple[str, str, str], dict[str, str]] = {}
        if database_file.exists(runs / DATABASE):
            query = "SELECT benchmark, model, task, hash, reason FROM entries WHERE verdict = 'rejected'"
            rows = database_file.read(
                runs / DATABASE, len(migrations()), lambda stored: stored.execute(query).fetchall()
            )
            for benchmark, model, task, entry_hash, reason in rows:
                self._reasons.setdefault((benchmark, model, task), {})[entry_hash] = reason

    def reason(self, stored: StoredAttempt) -> str | None:
        """Why review rejected the files that an attempt holds, if it did."""
        record = stored.record
        by_hash = self._reasons.get((record.benchmark, record.model, record.task))
        return by_hash.get(record.entry_hash or hash_tree(stored.output)) if by_hash and record.eligible else None

    def holds(self, stored: StoredAttempt) -> bool:
        """Whether review rejected the files that an attempt holds, even if they have since failed the check."""
        record = stored.record
        by_hash = self._reasons.get((record.benchmark, record.model, record.task))
        return bool(by_hash and (record.entry_hash or hash_tree(stored.output)) in by_hash)

    def applied(self, stored: StoredAttempt) -> StoredAttempt:
        """The attempt as it stands after review: a rejected one is not eligible, and has the reviewer's reason."""
        if (reason := self.reason(stored)) is None:
            return stored
        changes = {"eligible": False, "reasons": [Finding(code=REJECTED, detail=reason)]}
        return replace(stored, record=stored.record.model_copy(update=changes))


def reviewed(attempts: Iterable[StoredAttempt], runs: Path) -> list[StoredAttempt]:
    """The attempts of a runs folder as they stand after review. They are for showing and counting, never for saving."""
    return list(map(Rejections(runs).applied, attempts))


def is_rejected(record: Attempt) -> bool:
    """Whether a record from `reviewed` passed the automatic check and failed review."""
    return any(reason.code == REJECTED for reason in record.reasons)
