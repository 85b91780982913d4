"""The one definition of eligible: an entry passed the automatic check, and review has not rejected it."""

from collections.abc import Mapping

from harness.store.record import Attempt, Finding

REJECTED = "rejected"

# The reviewer's reason, by the entry's benchmark, model, task and hash.
Rejections = Mapping[tuple[str, str, str, str], str]


def after_review(record: Attempt, rejections: Rejections) -> Attempt:
    """The record with review's verdict applied. A rejected entry is ineligible, with the reviewer's reason."""
    reason = rejections.get((record.benchmark, record.model, record.task, record.entry_hash or ""))
    if reason is None or not record.eligible:
        return record
    return record.changed(eligible=False, reasons=[Finding(code=REJECTED, detail=reason)])
