"""The run store: attempts as plain files."""

from harness.store.comparison import Mismatch, pooling_mismatches
from harness.store.damage import Damage, DamagedAttempt
from harness.store.discards import Discard
from harness.store.hold import Hold
from harness.store.record import Attempt, Finding, Status
from harness.store.run_store import RunStore, Scan
from harness.store.stored import StoredAttempt

__all__ = [
    "Attempt",
    "Damage",
    "DamagedAttempt",
    "Discard",
    "Finding",
    "Hold",
    "Mismatch",
    "RunStore",
    "Scan",
    "Status",
    "StoredAttempt",
    "pooling_mismatches",
]
