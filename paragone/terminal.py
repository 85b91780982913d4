"""Results go to standard output; progress and notes go to standard error."""

import json
import sys
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.cells import cell_len

from paragone_base.progress import Progress
from paragone_base.text import one_line, without_secrets

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_LINE_SECONDS = 5.0


def print_json(value: object) -> None:
    """Print a result as indented JSON. Raises ValueError for NaN or infinity, which JSON cannot hold."""
    print(json.dumps(value, indent=2, allow_nan=False))


def print_line(text: str = "") -> None:
    """Print a result on standard output as one line with no control characters, and flush it."""
    print(one_line(text), flush=True)


def note(text: str) -> None:
    """Print progress or a warning on standard error, as one line with secrets removed."""
    print(one_line(without_secrets(text)), file=sys.stderr, flush=True)


@contextmanager
def progress_shown(label: str) -> Iterator[Progress]:
    """Give a progress callback that writes to standard error. Work that ends within a second shows nothing.

    A terminal gets one line that is redrawn and then erased. Anything else gets a line every five seconds.
    """
    is_terminal, is_drawn = sys.stderr.isatty(), False
    due = 0.0

    def show(done: int, total: int) -> None:
        nonlocal due, is_drawn
        now = time.monotonic()
        due = due or now + _QUIET_SECONDS
        if now < due:
            return
        due, is_drawn = now + (_REDRAW_SECONDS if is_terminal else _LINE_SECONDS), is_terminal
        line = f"{label}: {done:,} of {total:,}"
        print(f"\r{line}\x1b[K" if is_terminal else f"{line}\n", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if is_drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], right: Collection[str] = ()) -> None:
    """Print aligned columns, never wrapped or cut, so that a path can be copied. `right` names the numeric ones."""
    lines = [list(header), *([one_line(str(cell)) for cell in row] for row in rows)]
    widths = [max(cell_len(line[column]) for line in lines) for column in range(len(header))]
    for line in lines:
        cells = []
        for name, width, cell in zip(header, widths, line, strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if name in right else cell + padding)
        print("  ".join(cells).rstrip())
