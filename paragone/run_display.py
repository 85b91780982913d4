"""A run in the terminal: its progress, Ctrl-C, its table and its exit status."""

from harness.scheduler.launch import Launch
from harness.scheduler.run import Outcome
from paragone.attempt_table import name_damage, print_attempts
from paragone.interrupts import INTERRUPTED_STATUS, pausing_on_signals
from paragone.progress_display import progress_display
from paragone.terminal import note
from paragone_base import MachineError


def run_in_terminal(launch: Launch, quiet: bool = False) -> tuple[Outcome, bool]:
    """Run with a display of progress, unless `quiet`. Returns the outcome, and whether a signal paused the run."""
    with launch.prepared() as run, pausing_on_signals(run.stop.set) as signals, progress_display(quiet) as display:
        return run.go(display), bool(signals)


def print_outcome(outcome: Outcome, was_signalled: bool, as_json: bool) -> int:
    """Print the attempts and what went wrong. Returns the exit status."""
    status = max(print_attempts(outcome.attempts, as_json), name_damage(outcome.damaged))
    for line in [*outcome.pauses, *outcome.faults]:
        note(f"paragone: {line}")
    if was_signalled and not all(stored.record.is_settled for stored in outcome.attempts):
        return INTERRUPTED_STATUS
    return MachineError.exit_status if outcome.faults else status
