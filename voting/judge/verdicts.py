"""What a judge said, as the runs folder keeps it: judged/BENCHMARK/VERSION/calls/TASK.FIRST.SECOND/verdict.json."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict

from harness.store.layout import JUDGED
from harness.usage import Usage
from paragone_base import InputError
from paragone_base.errors import require_format
from paragone_base.files import json_bytes, subfolders, write_atomically

FORMAT = 1
VERDICT_FILE = "verdict.json"

Answer = Literal["first", "second", "tie", "refused", "unusable"]

_CARD_FILE = "judge.json"
_PROMPT_FILE = "prompt.md"
_SWAPPED = {"first": "second", "second": "first", "tie": "tie"}


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT


_S = TypeVar("_S", bound=_Stored)


class Card(_Stored):
    """judge.json: who the judge is. Its hash is the judge's version."""

    name: str
    model_settings: dict[str, Any]
    prompt_hash: str
    scripted: bool


class Verdict(_Stored):
    """verdict.json: the answer to one pair in one order. `models` and `entries` are in the order shown."""

    models: tuple[str, str]
    entries: tuple[str, str]
    answer: Answer
    reason: str
    # What the judge wrote before it called the tool.
    text: str = ""
    served_by: str | None = None
    usage: Usage = Usage()
    cost_usd: float | None = None
    time: str


@dataclass(frozen=True)
class Ruling:
    """A pair's result from both orders. `first` is the entry that the forward verdict saw first."""

    answer: Answer
    # None if either order got no verdict.
    order_changed: bool | None

    @classmethod
    def of(cls, forward: Verdict, backward: Verdict) -> Self:
        """Combine both orders' verdicts. Disagreement is a tie. A refused or unusable one leaves the pair with none."""
        answers = forward.answer, backward.answer
        if "refused" in answers or "unusable" in answers:
            return cls("refused" if "refused" in answers else "unusable", None)
        has_changed = forward.answer != _SWAPPED[backward.answer]
        return cls("tie" if has_changed else forward.answer, has_changed)


@dataclass(frozen=True)
class JudgeFolder:
    """One judge's verdicts on one benchmark. A call is named TASK.FIRST.SECOND, by the two entries' keys."""

    path: Path

    @classmethod
    def at(cls, runs: Path, benchmark: str, version: str) -> Self:
        """The folder of one version of a judge. It need not exist yet."""
        return cls(runs / JUDGED / benchmark / version)

    @classmethod
    def all_in(cls, runs: Path, benchmark: str) -> list[Self]:
        """The folder of every judge of a benchmark."""
        return [cls(path) for path in subfolders(runs / JUDGED / benchmark) if (path / _CARD_FILE).exists()]

    def create(self, card: Card, prompt: str) -> None:
        """Make the folder, and record the judge and its prompt."""
        (self.path / "calls").mkdir(parents=True, exist_ok=True)
        write_atomically(self.path / _PROMPT_FILE, prompt.encode())
        write_atomically(self.path / _CARD_FILE, json_bytes(card.model_dump(mode="json")))

    def card(self) -> Card:
        """Read who the judge is."""
        return _read(Card, self.path / _CARD_FILE, "Run paragone judge again to restore it.")

    def calls(self) -> set[str]:
        """The calls that were begun. Most have a verdict."""
        try:
            return {name for name in os.listdir(self.path / "calls") if name.count(".") == 2}
        except FileNotFoundError:
            return set()

    def folder(self, call: str) -> Path:
        """Where a call's verdict and its ledger lie."""
        return self.path / "calls" / call

    def verdict(self, call: str) -> Verdict | None:
        """A call's verdict, if it has one."""
        try:
            return _read(Verdict, self.folder(call) / VERDICT_FILE, "Delete it to have that pair judged again.")
        except FileNotFoundError:
            return None


def reversed_call(call: str) -> str:
    """The call for the same pair in the other order."""
    task, first, second = call.split(".")
    return f"{task}.{second}.{first}"


def _read(kind: type[_S], path: Path, remedy: str) -> _S:
    try:
        fields = dict(json.loads(path.read_bytes()))
        require_format(fields.get("format"), FORMAT, path)
        return kind.model_validate(fields)
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{path} is damaged. {remedy}") from None
