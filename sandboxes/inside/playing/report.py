"""What a playthrough leaves. The host reads this module too, so it needs only the standard library."""

from dataclasses import dataclass, field

from ..checking.report import Reason, Rules

SECONDS = 30
FRAME_FILES = [f"frame-{number}.jpg" for number in range(1, 7)]
FLAG_PREFIX = "In the playthrough"


def time_allowed(rules: Rules) -> float:
    """Seconds on the fair clock. A scene whose every frame takes the whole timeout still gets all its pictures."""
    return 10 * rules.timeout


@dataclass(frozen=True)
class Frame:
    file: str
    seconds: float
    input: str
    approximate: bool


@dataclass
class PlayReport:
    frames: list[Frame] = field(default_factory=list)
    findings: list[Reason] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    complete: bool = False
