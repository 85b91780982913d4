"""Attempts as flat, frozen rows, which a data frame takes as they are."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from harness.store import Damage, StoredAttempt
from task_specs import BENCHMARKS

DAMAGED = "damaged"


@dataclass(frozen=True)
class AttemptRow:
    """One model's attempt at one task. None means unknown, or that it does not apply.

    `status` is one of `run`'s, or "damaged" with the cause in `detail`. `reasons` and `flags` are codes.
    `path` is the attempt's folder, and `entry` its output folder, if it has an entry.
    """

    benchmark: str
    model: str
    task: str
    status: str
    path: Path
    detail: str = ""
    category: str | None = None
    origin: str | None = None
    eligible: bool | None = None
    reasons: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    deviations: tuple[str, ...] = ()
    turns: int | None = None
    clock_seconds: float | None = None
    waiting_seconds: float | None = None
    cost_usd: float | None = None
    maybe_billed_usd: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    started_at: str | None = None
    ended_at: str | None = None
    entry: Path | None = None
    screenshot: Path | None = None

    @classmethod
    def of(cls, stored: StoredAttempt) -> Self:
        """The row of a stored attempt."""
        record = stored.record
        measured: dict[str, Any] = {}
        if record.origin != "imported":
            measured = record.model_dump(include={"clock_seconds", "waiting_seconds", "cost_usd"})
            if BENCHMARKS[record.benchmark].has_turns:
                measured |= {"turns": record.turns, "maybe_billed_usd": record.maybe_billed_usd, **asdict(record.usage)}
        return cls(
            benchmark=record.benchmark,
            model=record.model,
            task=record.task,
            status=record.status.value,
            path=stored.folder,
            detail=record.detail,
            category=record.brief.category,
            origin=record.origin,
            eligible=record.eligible,
            reasons=tuple(dict.fromkeys(finding.code for finding in record.reasons)),
            flags=tuple(dict.fromkeys(finding.code for finding in record.flags)),
            deviations=tuple(record.deviations),
            started_at=record.started_at,
            ended_at=record.ended_at,
            entry=stored.output if record.entry_hash else None,
            screenshot=stored.screenshot,
            **measured,
        )


@dataclass(frozen=True)
class RunResult:
    """How a run ended. `faults` are those of a machine or a service, and `pauses` say why else it stopped short.

    `spent_usd` is what these attempts have cost in all, with earlier runs and discarded attempts.
    """

    attempts: tuple[AttemptRow, ...]
    faults: tuple[str, ...]
    pauses: tuple[str, ...]
    spent_usd: float

    @property
    def ok(self) -> bool:
        """Whether every attempt is final and eligible, as when the command exits with 0."""
        return not self.faults and all(row.eligible for row in self.attempts)


def rows(attempts: Iterable[StoredAttempt], damaged: Iterable[Damage] = ()) -> list[AttemptRow]:
    """The attempts' rows, and then one for each damaged attempt."""
    return [
        *map(AttemptRow.of, attempts),
        *(AttemptRow(one.benchmark, one.model, one.task, DAMAGED, one.folder, one.problem) for one in damaged),
    ]
