"""How far a run has got. It is kept in the runs folder, so that `status` can show it from anywhere."""

import time
from pathlib import Path

from pydantic import BaseModel, ValidationError

LOGS = "logs"
PROGRESS_SUFFIX = ".progress.json"
_STALE_SECONDS = 30


class Working(BaseModel, frozen=True):
    """An attempt that is under way. `activity` says in a few words what it is doing."""

    model: str
    task: str
    turns: int
    clock_seconds: float
    cost_usd: float | None
    activity: str


class Progress(BaseModel, frozen=True):
    """A run at one moment. With a budget, `spent_usd` counts a call of unknown cost as the most that it can be."""

    benchmark: str
    total: int
    done: int
    queued: int
    working: tuple[Working, ...]
    spent_usd: float
    has_unknown_cost: bool
    budget_usd: float | None
    elapsed_seconds: float
    seconds_left: float | None
    pausing: bool


def live_progress(runs: Path) -> list[Progress]:
    """Read the progress of each run under way. A file that is stale, as a killed runner's becomes, is skipped."""
    found = []
    for file in sorted((runs / LOGS).glob(f"*{PROGRESS_SUFFIX}")):
        try:
            if time.time() - file.stat().st_mtime < _STALE_SECONDS:
                found.append(Progress.model_validate_json(file.read_bytes()))
        except (FileNotFoundError, ValidationError):
            continue
    return found
