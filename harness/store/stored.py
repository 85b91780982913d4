"""Read access to one attempt."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from harness.store.lease import is_held
from harness.store.record import RECORD_FILE, Attempt, Status
from harness.store.transcript import TRANSCRIPT_FILE, Line, read_lines

OUTPUT = "output"
CHECK = "check"
IMAGES = "images"
ORIGINAL = "original"
PLAYTHROUGH = "playthrough"
TRACK = "track.mp3"
SCREENSHOT = "screenshot.png"


@dataclass(frozen=True)
class StoredAttempt:
    """An attempt's record, and the folder that holds its files."""

    record: Attempt
    folder: Path

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read the record. An attempt whose runner has died is read as interrupted."""
        record = Attempt.read(folder / RECORD_FILE)
        if record.status is Status.RUNNING and not is_held(folder):
            record = Attempt.read(folder / RECORD_FILE)  # It may have ended since the first read.
            if record.status is Status.RUNNING:
                record = record.changed(status=Status.INTERRUPTED, detail="Its runner stopped without warning.")
        return cls(record, folder)

    @property
    def output(self) -> Path:
        """The folder of the entry."""
        return self.folder / OUTPUT

    @property
    def track(self) -> Path:
        """The normalised track, which may not exist."""
        return self.output / TRACK

    @property
    def screenshot(self) -> Path | None:
        """The checker's screenshot, if there is one."""
        path = self.folder / CHECK / SCREENSHOT
        return path if path.exists() else None

    def events(self) -> Iterator[Line]:
        """Yield the transcript's events, oldest first. It is safe while a runner is still appending."""
        return read_lines(self.folder / TRANSCRIPT_FILE)

    def summary(self) -> dict[str, Any]:
        """The attempt as `run`, `import` and `status` print it with --json."""
        fields = ["benchmark", "model", "task", "status", "turns", "eligible"]
        extras = ["origin", "detail", "cost_usd", "clock_seconds", "reasons", "flags", "deviations"]
        stored = self.record.model_dump(mode="json", include={*fields, *extras})
        return {name: stored[name] for name in fields} | {"path": str(self.folder)} | stored
