"""Takes one job as far as it will go, on the machine that runs it."""

import errno
from contextlib import suppress

from harness.entrant import Entrant
from harness.errors import LeaseLost
from harness.keys import with_keys_hashed
from harness.ledger import LedgerWriter, WriteError
from harness.scheduler.context import RunContext
from harness.scheduler.jobs import refuse_changed_resume
from harness.scheduler.metering import MeteredSupervisor, RunSupervisor
from harness.store import Attempt, Hold, Status
from harness.store.comparison import resume_deviations
from harness.store.record import timestamp
from paragone_base.text import one_line

_LONGEST_DETAIL = 1000
# Not a denied permission, which a model can cause in its own workspace.
_STORAGE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)


def run_attempt(context: RunContext, planned: Attempt, supervisor: RunSupervisor) -> None:
    """Take one attempt as far as it will go. Whatever this raises, the attempt is left ready to resume."""
    key = planned.benchmark, planned.model, planned.task
    try:
        with context.store.hold(*key) as hold:
            if not (hold.exists and hold.record.is_settled):
                _work(context.entrant(planned.model), hold, planned, supervisor)
    except OSError as error:
        if error.errno in _STORAGE_ERRORS:
            raise WriteError.from_error(context.store.folder(*key), error) from None
        raise


def _work(entrant: Entrant, hold: Hold, planned: Attempt, supervisor: RunSupervisor) -> None:
    stored = hold.record if hold.exists else None
    # First, since an attempt that has not begun is about to lose its record and its transcript.
    ledger = LedgerWriter(hold)
    ledger.take_over((stored and stored.cost_usd) or 0, entrant.most_spent_usd(hold.folder, stored))
    _begin(hold, planned)
    try:
        entrant.work(hold, MeteredSupervisor(supervisor, ledger))
    except Exception as error:
        if not hold.record.status.is_final:
            with suppress(OSError, LeaseLost):
                hold.update(status=Status.INTERRUPTED, detail=explained(error))
        raise


def explained(error: BaseException) -> str:
    """An error's message, as one line of bounded length."""
    return one_line(str(error) or type(error).__name__)[:_LONGEST_DETAIL]


def _begin(hold: Hold, planned: Attempt) -> None:
    if hold.exists and hold.record.status.is_final:
        return
    if hold.exists and hold.record.begun:
        refuse_changed_resume(hold.record, planned)  # Another runner may have begun it since the plan was made.
        deviations = [*hold.record.deviations, *planned.deviations, *resume_deviations(hold.record, planned)]
        hold.update(
            status=Status.RUNNING,
            detail="",
            deviations=list(dict.fromkeys(deviations)),
            model_settings=with_keys_hashed(hold.record.model_settings),  # Format 1 records may have the values.
        )
    else:
        hold.save(planned.changed(status=Status.RUNNING, started_at=timestamp()))
