"""Takes one job as far as it will go, on the machine that runs it."""

from contextlib import suppress

from harness.errors import LeaseLost
from harness.scheduler.jobs import refuse_changed_resume
from harness.scheduler.lineup import Lineup
from harness.store import Attempt, Hold, Status
from harness.store.comparison import resume_deviations
from harness.store.record import timestamp
from harness.supervisor import Supervisor
from paragone_base.text import one_line

_LONGEST_DETAIL = 1000


def run_attempt(lineup: Lineup, planned: Attempt, supervisor: Supervisor) -> None:
    """Whatever this raises, the attempt is left ready to resume."""
    with lineup.store.hold(planned.benchmark, planned.model, planned.task) as hold:
        if hold.exists and hold.record.is_settled:
            return
        _begin(hold, planned)
        try:
            lineup.entrant(planned.model).work(hold, supervisor)
        except Exception as error:
            if not hold.record.status.is_final:
                with suppress(OSError, LeaseLost):
                    hold.update(status=Status.INTERRUPTED, detail=explained(error))
            raise


def explained(error: BaseException) -> str:
    return one_line(str(error) or type(error).__name__)[:_LONGEST_DETAIL]


def _begin(hold: Hold, planned: Attempt) -> None:
    if hold.exists and hold.record.status.is_final:
        return
    if hold.exists and hold.record.begun:
        refuse_changed_resume(hold.record, planned)  # Another runner may have begun it since the plan was made.
        deviations = [*hold.record.deviations, *planned.deviations, *resume_deviations(hold.record, planned)]
        hold.update(status=Status.RUNNING, detail="", deviations=list(dict.fromkeys(deviations)))
    else:
        hold.save(planned.changed(status=Status.RUNNING, started_at=timestamp()))
