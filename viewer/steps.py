"""A transcript as people read it: each reply together with the results of its calls."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from harness.agent.events import AgentRequest, ToolEnd, ToolStart, TurnReply
from harness.events import Logged
from harness.pipeline import read_events
from harness.store import StoredAttempt
from paragone_base import InputError


@dataclass
class Call:
    """A tool call, with its result once there is one."""

    id: str
    name: str
    arguments: str
    result: ToolEnd | None = None

    @property
    def parsed(self) -> dict[str, Any] | None:
        """The arguments as a dict, or None if the model did not write a JSON object."""
        try:
            arguments = json.loads(self.arguments, parse_constant=str)
        except (ValueError, RecursionError):
            return None
        return arguments if isinstance(arguments, dict) else None

    @property
    def image(self) -> str | None:
        """The name of the image that the model was shown, if any."""
        return self.result.image if self.result else None

    @property
    def shown(self) -> str:
        """The arguments for display: a lone string as it is, and anything else as the JSON that the model wrote."""
        values = list((self.parsed or {}).values())
        return values[0] if len(values) == 1 and isinstance(values[0], str) else self.arguments


@dataclass(frozen=True)
class Step(Logged):
    """An event with the calls that it made."""

    calls: list[Call] = field(default_factory=list)


def read_steps(stored: StoredAttempt, offset: int = 0) -> Iterator[Step]:
    """Read steps from `offset`, which is 0 or a step's own. A reply comes once no more of its results can follow."""
    held: list[Step] = []
    for logged in read_events(stored, offset):
        match event := logged.event:
            case TurnReply():
                yield from held
                held = [Step(**vars(logged), calls=[Call(call.id, call.name, call.arguments) for call in event.calls])]
            case ToolEnd():
                if held and held[0].calls:
                    held[0].calls[event.call].result = event
            case ToolStart() | AgentRequest():
                pass  # What is new in a request has events of its own.
            case _:
                held.append(Step(**vars(logged)))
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
