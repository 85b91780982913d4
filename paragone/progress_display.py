"""Shows a run's progress on standard error: a live table in a terminal, and plain lines elsewhere."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from harness.scheduler.progress import Progress, Working
from harness.store import StoredAttempt
from paragone.terminal import note
from paragone.verdicts import ended_line
from paragone_base.text import dollars, duration, one_line, without_secrets

_SECONDS_BETWEEN_TOTALS = 30
_LINES_AROUND_THE_TABLE = 4


def totals_line(progress: Progress) -> str:
    """One line about a whole run."""
    spent = dollars(progress.spent_usd)
    if progress.has_unknown_cost:
        spent = f"at least {spent}" if progress.spent_usd else "unknown"
    budget = "" if progress.budget_usd is None else f" of {dollars(progress.budget_usd)}"
    left = "not known yet" if progress.seconds_left is None else f"about {duration(progress.seconds_left)}"
    return (
        f"{progress.benchmark}: {progress.done} of {progress.total} done, {len(progress.working)} running, "
        f"{progress.queued} queued. Cost {spent}{budget}. Time {duration(progress.elapsed_seconds)}, "
        + ("pausing." if progress.pausing else f"left {left}.")
    )


def working_line(working: Working) -> str:
    """One line about an attempt that is under way."""
    turn = f"turn {working.turns}, " if working.turns else ""
    spent = f"{duration(working.clock_seconds)}, cost {dollars(working.cost_usd)}"
    return f"{working.model} {working.task}: {turn}{spent}, {working.activity}"


def _text(text: str) -> Text:
    return Text(one_line(without_secrets(text)))


class PlainLines:
    """A Watcher for a log file or a pipe."""

    def __init__(self, write: Callable[[str], None] = note) -> None:
        self._write = write
        self._shown: dict[tuple[str, str], tuple[int, str]] = {}
        self._totals_due = 0.0

    def show(self, progress: Progress) -> None:
        """Print a line for each attempt that has reached a new turn or stage, and the totals every 30 seconds."""
        for working in progress.working:
            # One line a turn, and one for each wait or later stage.
            routine = working.activity.startswith(("running", "waiting for a reply"))
            state = working.turns, "" if routine else working.activity
            if self._shown.get((working.model, working.task)) != state:
                self._shown[working.model, working.task] = state
                self._print(working_line(working))
        if time.monotonic() >= self._totals_due:
            self._totals_due = time.monotonic() + _SECONDS_BETWEEN_TOTALS
            self._print(totals_line(progress))

    def ended(self, stored: StoredAttempt, cause: str | None) -> None:
        """Print an attempt's status, with its verdict or the `cause` that stopped it."""
        self._print(ended_line(stored, cause))

    def _print(self, line: str) -> None:
        with suppress(OSError):  # A closed pipe must not stop paid work.
            self._write(line)


class LiveTable:
    """A Watcher for a terminal."""

    def __init__(self, live: Live) -> None:
        self._live = live

    def show(self, progress: Progress) -> None:
        """Redraw the table of running attempts, cut to the terminal's height, and the totals below it."""
        table = Table(box=None, pad_edge=False)
        for name in ("Model", "Task", "Turn", "Time", "Cost"):
            table.add_column(name, justify="left" if name in ("Model", "Task") else "right", no_wrap=True)
        table.add_column("Doing", no_wrap=True, max_width=max(12, self._live.console.width // 3))
        for row in progress.working[: max(1, self._live.console.height - _LINES_AROUND_THE_TABLE)]:
            cells = row.model, row.task, str(row.turns or "-"), duration(row.clock_seconds), dollars(row.cost_usd)
            table.add_row(*map(_text, cells), _text(row.activity))
        with suppress(OSError):
            self._live.update(Group(table, _text(totals_line(progress))), refresh=True)

    def ended(self, stored: StoredAttempt, cause: str | None) -> None:
        """Print an attempt's status and its verdict or `cause` above the table, where the line stays."""
        with suppress(OSError):
            self._live.console.print(_text(ended_line(stored, cause)))


@contextmanager
def progress_display(quiet: bool = False) -> Iterator[PlainLines | LiveTable]:
    """Give the Watcher that suits standard error."""
    console = Console(stderr=True)
    if quiet or not console.is_interactive:
        yield PlainLines(lambda line: None) if quiet else PlainLines()
        return
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield LiveTable(live)
