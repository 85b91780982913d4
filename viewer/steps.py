"""A transcript as people read it: each reply together with the results of its calls."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from harness.store import StoredAttempt
from harness.store.transcript import TRANSCRIPT_FILE, Event, read_events_from
from paragone_base import InputError


@dataclass
class Call:
    """A tool call, with its result once there is one."""

    id: str
    name: str
    arguments: str
    result: Event | None = None

    @property
    def parsed(self) -> dict[str, Any] | None:
        """None where the model did not write a JSON object."""
        try:
            arguments = json.loads(self.arguments, parse_constant=str)
        except (ValueError, RecursionError):
            return None
        return arguments if isinstance(arguments, dict) else None

    @property
    def image(self) -> str | None:
        return self.result.get("image") if self.result else None

    @property
    def shown(self) -> str:
        values = list((self.parsed or {}).values())
        return values[0] if len(values) == 1 and isinstance(values[0], str) else self.arguments


@dataclass
class Step:
    """An event with the calls that it made. `offset` is where it starts in the transcript."""

    offset: int
    event: Event
    calls: list[Call] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return str(self.event["type"])


def read_steps(stored: StoredAttempt, offset: int = 0) -> Iterator[Step]:
    """Read steps from `offset`, which is 0 or a step's own. A reply comes once no more of its results can follow."""
    held: list[Step] = []
    for at, event in read_events_from(stored.folder / TRANSCRIPT_FILE, offset):
        if event["type"] == "reply":
            yield from held
            held = [Step(at, event, [Call(call["id"], call["name"], call["arguments"]) for call in event["calls"]])]
        elif event["type"] == "tool_result":
            if held and held[0].calls:
                held[0].calls[event["call"]].result = event
        elif event["type"] not in ("tool_start", "request"):  # What is new in a request has events of its own.
            held.append(Step(at, event))
    yield from held


def readable_steps(stored: StoredAttempt, offset: int = 0, most: int | None = None) -> tuple[list[Step], str]:
    """The steps before any damage, and what that damage is."""
    steps: list[Step] = []
    try:
        for step in islice(read_steps(stored, offset), most):
            steps.append(step)
    except InputError as error:
        return steps, str(error)
    return steps, ""
