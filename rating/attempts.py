"""Reads the attempts file that accompanies a vote export, and summarises each model's attempts."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Literal

from paragone_base import InputError
from paragone_base.errors import require_format
from paragone_base.files import hash_file, read_limited
from rating.results import Input, ModelStats

FORMAT = 1
SUFFIX = ".attempts.json"
MAX_MIB = 256

Outcome = Literal["eligible", "failed", "rejected", "discarded", "pending", "damaged"]


@dataclass(frozen=True)
class AttemptOutcome:
    """One model at one task. The outcome is `discarded` if a finished attempt was set aside and none replaced it."""

    benchmark: str
    model: str
    task: str
    outcome: Outcome
    category: str = ""
    # The codes of the checker's reasons.
    reasons: tuple[str, ...] = ()
    discards: int = 0
    # The comparisons in which panelists met it, and those in which they reported it as broken.
    shown: int = 0
    reports: int = 0
    cost_usd: float | None = None
    tokens: int | None = None
    turns: int | None = None
    # A track's length.
    seconds: float | None = None
    # The external agent that made it, if that is not the method's harness.
    other_agent: str = ""

    @property
    def is_failure(self) -> bool:
        """Whether the attempt counts against its model: it failed, was rejected or was discarded."""
        return self.outcome in ("failed", "rejected", "discarded")


@dataclass(frozen=True)
class Attempts:
    """The outcomes in a runs folder at one time."""

    outcomes: tuple[AttemptOutcome, ...]
    # In ISO 8601 and UTC.
    time: str = ""
    simulated: bool = False
    format: int = FORMAT

    def as_text(self) -> str:
        """The file's JSON, with an attempt on each line."""
        head = json.dumps({"format": self.format, "time": self.time, "simulated": self.simulated})
        lines = ",\n".join(json.dumps(asdict(outcome)) for outcome in self.outcomes)
        return f'{head[:-1]}, "outcomes": [\n{lines}\n]}}\n'


def attempts_path(votes: Path) -> Path:
    """Where the attempts file of a vote file lies. It stays the same if the votes are saved in another format."""
    return votes.with_name(votes.stem + SUFFIX)


def is_attempts_file(source: object) -> bool:
    """Whether `source` is a path that ends in `.attempts.json`."""
    return isinstance(source, str | os.PathLike) and os.fspath(source).endswith(SUFFIX)


def read_beside(vote_files: Iterable[Path]) -> tuple[list[AttemptOutcome], list[Input]]:
    """Read the attempts files beside the vote files. Where two describe one attempt, the later export is right."""
    files = {path: _read(path) for path in dict.fromkeys(map(attempts_path, vote_files)) if os.path.exists(path)}
    outcomes = {
        (outcome.benchmark, outcome.model, outcome.task): outcome
        for attempts in sorted(files.values(), key=lambda attempts: attempts.time)
        for outcome in attempts.outcomes
    }
    inputs = [Input(path.name, hash_file(path), "attempts", len(found.outcomes)) for path, found in files.items()]
    return list(outcomes.values()), inputs


def model_stats(outcomes: Iterable[AttemptOutcome]) -> list[ModelStats]:
    """Summarise the attempts of each model on each benchmark."""
    by_model = defaultdict(list)
    for outcome in outcomes:
        by_model[outcome.benchmark, outcome.model].append(outcome)
    return [_summary(by_model[name]) for name in sorted(by_model)]


def _read(path: Path) -> Attempts:
    from pydantic import TypeAdapter

    try:
        fields = dict(json.loads(read_limited(path, MAX_MIB)))
        require_format(fields.get("format"), FORMAT, path)
        return TypeAdapter(Attempts).validate_python(fields)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{path} is damaged. Export the votes again, or move it away to rate them alone.") from None


def _summary(outcomes: Sequence[AttemptOutcome]) -> ModelStats:
    settled = [one for one in outcomes if one.is_failure or one.outcome == "eligible"]
    costs = [one.cost_usd for one in settled]
    return ModelStats(
        outcomes[0].benchmark,
        outcomes[0].model,
        attempts=len(settled),
        eligible=sum(one.outcome == "eligible" for one in settled),
        cost_usd=None if None in costs else _mean(costs),
        tokens=_mean([one.tokens for one in settled]),
        turns=_mean([one.turns for one in settled]),
        discards=sum(one.discards for one in outcomes),
        shown=sum(one.shown for one in outcomes),
        reports=sum(one.reports for one in outcomes),
        pending=sum(one.outcome == "pending" for one in outcomes),
        damaged=sum(one.outcome == "damaged" for one in outcomes),
    )


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
