"""Shows a sync's progress on standard error: a bar for each source in a terminal, else a line for each pack."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn
from rich.text import Text

from asset_library.packs import Entry
from asset_library.sources import SOURCES
from asset_library.sync import Result, State
from paragone_base.text import one_line


class SyncDisplay:
    """Shows a sync's progress: a bar for each source in a terminal, and plain lines elsewhere."""

    def __init__(self, bars: Progress) -> None:
        self._bars = bars
        self._tasks: dict[str, TaskID] = {}
        self._counting = Lock()
        self._done = self._total = 0

    def planned(self, entries: list[Entry]) -> None:
        """Add a bar for each source."""
        self._total = len(entries)
        for source, count in Counter(entry.source for entry in entries).items():
            self._tasks[source] = self._bars.add_task(SOURCES[source].title, total=count, activity="")

    def working(self, entry: Entry, activity: str) -> None:
        """Show the activity beside its source's bar."""
        self._bars.update(self._tasks[entry.source], activity=f"{entry.id}: {activity}")

    def noted(self, entry: Entry, text: str) -> None:
        """Print a line about a pack."""
        self._print(f"{entry.key}: {text}")

    def ended(self, result: Result) -> None:
        """Count a pack as done."""
        self._bars.update(self._tasks[result.entry.source], advance=1, activity="")
        with self._counting:
            self._done += 1
            if result.state in (State.FETCHED, State.FAILED) and self._bars.disable:
                self._print(f"[{self._done}/{self._total}] {result.entry.key}: {result.state}")

    def _print(self, line: str) -> None:
        self._bars.console.print(Text(one_line(line)), soft_wrap=True)


@contextmanager
def sync_display() -> Iterator[SyncDisplay]:
    """Open a display on standard error."""
    console = Console(stderr=True)
    activity = TextColumn("{task.fields[activity]}", markup=False)
    columns = TextColumn("{task.description}"), BarColumn(bar_width=20), MofNCompleteColumn(), activity
    with Progress(*columns, console=console, transient=True, disable=not console.is_interactive) as bars:
        yield SyncDisplay(bars)
