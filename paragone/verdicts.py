"""An attempt's verdict in a few words, for tables and logs."""

from collections.abc import Sequence

from harness.store import Attempt, Finding, StoredAttempt


def verdict(record: Attempt) -> str:
    """Whether the entry is eligible, or that it has not been ruled on."""
    if record.eligible is None:
        return "not checked" if record.status.is_final else "-"
    return ruling(record.reasons) if record.eligible or record.reasons else "ineligible"


def ruling(reasons: Sequence[Finding]) -> str:
    """The verdict that these reasons amount to, with their codes."""
    return f"ineligible: {', '.join(dict.fromkeys(reason.code for reason in reasons))}" if reasons else "eligible"


def ended_line(stored: StoredAttempt, cause: str | None) -> str:
    """The news that an attempt has ended, with its verdict, or with the `cause` that stopped it."""
    record = stored.record
    return f"{record.model} {record.task}: {record.status}" + (f". {cause}" if cause else f", {verdict(record)}")
