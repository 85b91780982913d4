"""attempt.json: all that is needed to audit one attempt."""

import json
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from harness.store.damage import REMEDY, DamagedAttempt
from harness.usage import Usage
from paragone_base import VERSION, InputError
from paragone_base.errors import NewerFormat, require_format
from paragone_base.files import read_limited
from task_specs import BenchmarkName, Suite, Task

FORMAT = 1
RECORD_FILE = "attempt.json"
_LARGEST_RECORD_MIB = 64

Origin = Literal["generated", "imported", "scripted"]


class Status(StrEnum):
    """Where an attempt stands. docs/running.md describes each status."""

    FINISHED = "finished"
    TURN_LIMIT = "turn_limit"
    TIME_LIMIT = "time_limit"
    REFUSED = "refused"
    FAILED = "failed"
    RUNNING = "running"
    INTERRUPTED = "interrupted"

    @property
    def is_final(self) -> bool:
        """Whether the attempt has ended, so that no run resumes it."""
        return self not in (Status.RUNNING, Status.INTERRUPTED)

    @property
    def is_limit(self) -> bool:
        """Whether it ran out of turns or time."""
        return self in (Status.TURN_LIMIT, Status.TIME_LIMIT)


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow")


class Finding(_Stored):
    """A reason for a verdict, or a flag for review: a fixed code, and a sentence."""

    code: str
    detail: str


class Brief(_Stored):
    """The task as the model got it."""

    title: str
    category: str
    text: str
    hash: str


class SuiteStamp(_Stored):
    """The suite that the task came from."""

    name: str
    version: str
    hash: str


class Attempt(_Stored):
    """The record of one model's attempt at one task. docs/formats.md describes each field."""

    format: int = FORMAT
    version: str = VERSION
    benchmark: BenchmarkName
    model: str
    task: str
    origin: Origin = "generated"
    status: Status = Status.INTERRUPTED
    detail: str = ""
    # True once a model has answered or a paid call may have gone out. Until then nothing is used up.
    begun: bool = False
    brief: Brief
    suite: SuiteStamp
    # What must be the same for all models' entries for a task, apart from the brief.
    conditions: dict[str, Any] = {}
    # What must stay the same for this model.
    model_settings: dict[str, Any] = {}
    hosts: list[str] = []
    served_by: list[str] = []
    reasoning: list[str] = []
    cut_replies: int = 0
    deviations: list[str] = []
    vendor: str | None = None
    turns: int = 0
    tool_calls: dict[str, int] = {}
    first_look_turn: int | None = None
    assets: list[str] = []
    usage: Usage = Usage()
    cost_usd: float | None = None
    maybe_billed_usd: float = 0
    clock_seconds: float = 0
    waiting_seconds: float = 0
    stopped_seconds: float = 0
    started_at: str | None = None
    updated_at: str | None = None
    ended_at: str | None = None
    entry_hash: str | None = None
    # The sizes that Hold found when it saved the record. They let a reader notice damage without reading everything.
    entry_bytes: int | None = None
    transcript_bytes: int | None = None
    eligible: bool | None = None
    reasons: list[Finding] = []
    flags: list[Finding] = []
    details: dict[str, Any] = {}
    discarded: dict[str, str] | None = None

    @classmethod
    def new(cls, suite: Suite, task: Task, model: str, **fields: Any) -> Self:
        """Make the record of an attempt that has not begun."""
        return cls(
            benchmark=task.benchmark,
            model=model,
            task=task.id,
            brief=Brief(title=task.title, category=task.category, text=task.text, hash=task.hash),
            suite=SuiteStamp(name=suite.name, version=suite.version, hash=suite.hash),
            **fields,
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read an attempt.json. Raises DamagedAttempt, or NewerFormat for a record that a later release wrote."""
        try:
            fields = dict(json.loads(read_limited(path, _LARGEST_RECORD_MIB)))
            require_format(fields.get("format"), FORMAT, path)
            return cls.model_validate(fields)
        except NewerFormat:
            raise
        except ValidationError as error:
            field = ".".join(map(str, error.errors()[0]["loc"]))
            raise DamagedAttempt(f"{path} is damaged: its {field} is missing or invalid. {REMEDY}") from None
        except (InputError, ValueError, TypeError, RecursionError):
            raise DamagedAttempt(f"{path} is damaged. {REMEDY}") from None

    def is_same_attempt(self, other: Self) -> bool:
        """Whether two records for one model and task are copies of one attempt, perhaps at different stages."""
        if self.entry_hash and other.entry_hash:
            if self.entry_hash != other.entry_hash:
                return False
            if self.origin == other.origin == "imported" and not (self.discarded or other.discarded):
                return True  # One entry, imported in two places.
        return self.started_at is not None and self.started_at == other.started_at

    def changed(self, **changes: Any) -> Self:
        """Return a validated copy with some fields changed."""
        return self.model_validate(dict(self) | changes)

    @property
    def model_alone(self) -> str:
        """The entrant's name, without the +AGENT that an external agent adds."""
        return self.model.rpartition("+")[0] if "agent" in self.model_settings else self.model

    @property
    def is_settled(self) -> bool:
        """Final and ruled on: nothing is left to do."""
        return self.status.is_final and self.eligible is not None


def timestamp() -> str:
    """The time now, in ISO 8601 and UTC."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")
