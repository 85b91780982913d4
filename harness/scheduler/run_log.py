"""A run's JSON log and its progress file. Neither may stop a run, so a write that fails is dropped."""

import secrets
import time
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

import structlog

from harness.scheduler.progress import LOGS, PROGRESS_SUFFIX, Progress
from paragone_base.text import without_secrets


class _LineFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = Lock()

    def info(self, line: str) -> None:
        with self._lock, suppress(OSError), self._path.open("a", encoding="utf-8") as file:
            file.write(without_secrets(line) + "\n")

    error = info


class RunLog:
    """One run's files under logs/."""

    def __init__(self, runs: Path) -> None:
        name = f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{secrets.token_hex(2)}"
        self.path = runs / LOGS / f"{name}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._progress = self.path.with_suffix(PROGRESS_SUFFIX)
        processors: list[Any] = [
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            structlog.processors.JSONRenderer(),
        ]
        self.events = structlog.wrap_logger(_LineFile(self.path), processors=processors).bind()

    def publish(self, progress: Progress) -> None:
        """Replace the progress file atomically, for other processes to read."""
        with suppress(OSError):
            partial = self._progress.with_suffix(".partial")
            partial.write_text(without_secrets(progress.model_dump_json()), encoding="utf-8")
            partial.replace(self._progress)

    def close(self) -> None:
        """Delete the progress file, so that the run no longer shows as live. The log stays."""
        with suppress(OSError):
            self._progress.unlink()
