"""What a check is given and what it leaves. The host reads this module too, so it needs only the standard library."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

REPORT_FILE = "report.json"
CONSOLE_FILE = "console.log"
SCREENSHOT_FILE = "screenshot.png"
CANVAS_FILE = "canvas.png"
TEXT_FILE = "text.txt"
EVIDENCE = (SCREENSHOT_FILE, CANVAS_FILE, CONSOLE_FILE, TEXT_FILE)
PROGRESS_FILE = "progress.txt"  # Begun once the browser has proved itself. No failure before that is the scene's.
RULES_VARIABLE = "PARAGONE_CHECK_RULES"  # Gives `preview` the run's rules, as JSON.

WIDTH, HEIGHT = 1280, 720
LONGEST_STRETCH = 40  # How far a loaded machine can lengthen a check. Past that there is no verdict.


class Code(StrEnum):
    """The rule that a scene broke. docs/checker.md describes each."""

    NO_ENTRY = "no_entry"
    TOO_LARGE = "too_large"
    NO_FIRST_FRAME = "no_first_frame"
    STOPPED_RENDERING = "stopped_rendering"
    BLANK = "blank"
    PAGE_ERROR = "page_error"
    MISSING_FILE = "missing_file"
    NETWORK = "network"
    CRASHED = "crashed"


class CheckerFault(Exception):
    """The check could not be made, which says nothing about the scene."""


@dataclass(frozen=True)
class Reason:
    """One reason that a scene fails: the rule, and a sentence that says how it was broken."""

    code: Code
    detail: str


@dataclass(frozen=True)
class Rules:
    """The settings of a check. The defaults are the published method's, and times are in seconds."""

    timeout: float = 60
    watch: float = 3
    patience: float = 10
    console_errors_fail: bool = True
    give_input: bool = True

    @property
    def longest_wait(self) -> float:
        """The seconds that a busy page gets to answer any one request."""
        return max(self.timeout, self.patience)


@dataclass
class Report:
    """The result of a check. The scene passed if `reasons` is empty.

    `died` says that the tab or the browser went down, which the machine may have caused. `hurried` says that the fault
    came after input that was given before the scene had shown a picture.
    """

    reasons: list[Reason] = field(default_factory=list)
    first_frame_seconds: float | None = None
    frames_per_second: float | None = None
    given_input: bool = False
    starved_seconds: float = 0
    died: bool = False
    hurried: bool = False


def note_progress(out: Path, line: str) -> None:
    """Append a line to the progress file in `out`, for the host to read."""
    with (out / PROGRESS_FILE).open("a", encoding="utf-8") as file:
        print(line, file=file)
