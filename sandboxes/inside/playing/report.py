"""What a playthrough leaves. The host reads this module too, so it needs only the standard library."""

from dataclasses import dataclass, field

from ..checking.report import Reason, Rules

SECONDS = 30
FRAME_FILES = [f"frame-{number}.jpg" for number in range(1, 7)]
FLAG_PREFIX = "In the playthrough"


def time_allowed(rules: Rules) -> float:
    """A playthrough's limit in seconds on the fair clock: enough even if each picture takes the whole timeout."""
    return 10 * rules.timeout


@dataclass(frozen=True)
class Frame:
    """One picture of a playthrough: its file, its virtual time, and the input that led to it in words."""

    file: str
    seconds: float
    input: str
    approximate: bool


@dataclass
class PlayReport:
    """The pictures, flags and caveats of a playthrough. `complete` is false if it was cut short."""

    frames: list[Frame] = field(default_factory=list)
    findings: list[Reason] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    complete: bool = False
