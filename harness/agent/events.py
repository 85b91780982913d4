"""The events of a scene's transcript, and their JSON form. docs/formats.md describes each."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar, Self

from harness.models.protocol import Reply, Stop, ToolCall
from harness.usage import Usage

_KINDS: dict[str, type["Event"]] = {}


@dataclass(frozen=True)
class Event:
    """A field whose default is None is left out of the JSON while it is None."""

    type: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "type" in vars(cls):
            _KINDS[cls.type] = cls

    def as_json(self) -> dict[str, Any]:
        optional = {field.name for field in fields(self) if field.default is None}
        return {name: value for name, value in vars(self).items() if value is not None or name not in optional}


def parse(line: Mapping[str, Any]) -> Event | None:
    """The event on a transcript's line, or None if it is of a kind that the agent loop does not write."""
    if kind := _KINDS.get(line["type"]):
        return kind(**{field.name: line[field.name] for field in fields(kind) if field.name in line})
    return None


@dataclass(frozen=True)
class Start(Event):
    """The instructions and tools that the attempt keeps to its end."""

    type = "start"
    instructions: str
    tools: list[dict[str, Any]]


@dataclass(frozen=True)
class Notice(Event):
    """The brief, or anything else that the harness tells the model."""

    type = "user"
    kind: str
    text: str


@dataclass(frozen=True)
class Answer(Event):
    """A call that the provider answered, and billed."""

    turn: int
    text: str
    thinking: str
    calls: list[dict[str, str]]
    stop: str
    usage: dict[str, int]
    raw_usage: dict[str, Any]
    cost_usd: float | None
    rates: dict[str, float] | None
    host: str | None
    state: Any
    model: str | None = None
    reasoning: str | None = None

    @classmethod
    def of(cls, turn: int, reply: Reply, **more: Any) -> Self:
        return cls(
            turn=turn,
            text=reply.text,
            thinking=reply.thinking,
            calls=[asdict(call) for call in reply.tool_calls],
            stop=reply.stop.value,
            usage=asdict(reply.usage),
            raw_usage=dict(reply.raw_usage),
            cost_usd=reply.cost_usd,
            rates=dict(reply.rates) if reply.rates else None,
            host=reply.host,
            state=reply.state,
            model=reply.model,
            reasoning=reply.reasoning,
            **more,
        )

    def as_reply(self) -> Reply:
        calls = tuple(ToolCall(**call) for call in self.calls)
        stop, usage = Stop(self.stop), Usage(**self.usage)
        return Reply(self.text, self.thinking, calls, stop, usage, self.raw_usage, state=self.state)


@dataclass(frozen=True)
class TurnReply(Answer):
    """A reply that uses a turn."""

    type = "reply"


@dataclass(frozen=True)
class Summary(Answer):
    """A reply that replaces the conversation."""

    type = "summary"


@dataclass(frozen=True)
class UnusedReply(Answer):
    """A reply that is no turn and no summary, and is not sent back. `during` is turn or summary."""

    type = "unused_reply"
    during: str = "turn"
    detail: str = ""


@dataclass(frozen=True)
class ToolStart(Event):
    """A command is about to run. `call` is an index into the calls of the newest reply."""

    type = "tool_start"
    turn: int
    call: int


@dataclass(frozen=True)
class ToolEnd(Event):
    """A tool call's result."""

    type = "tool_result"
    turn: int
    call: int
    text: str
    is_error: bool
    outcome: str | None = None
    exit_code: int | None = None
    seconds: float | None = None
    image: str | None = None
    is_render: bool | None = None
    finish_reason: str | None = None

    def as_json(self) -> dict[str, Any]:
        """A command that was killed has an `exit_code` of null."""
        return super().as_json() | ({"exit_code": self.exit_code} if self.outcome else {})


@dataclass(frozen=True)
class ProviderError(Event):
    """A try that failed. `most_usd` is set if it may have been billed."""

    type = "provider_error"
    turn: int
    detail: str
    most_usd: float | None = None


@dataclass(frozen=True)
class Block(Event):
    """The provider's moderation stopped a call."""

    type = "blocked"
    turn: int
    detail: str


@dataclass(frozen=True)
class Overflow(Event):
    """The newest turn is dropped, and given back."""

    type = "overflow"
    during: str
    detail: str


@dataclass(frozen=True)
class Limit(Event):
    """A limit on requests that was learnt from the server. One that is not `in_force` awaits a second refusal."""

    type = "limit"
    measure: str
    value: int
    in_force: bool
    detail: str


@dataclass(frozen=True)
class ImagesRefused(Event):
    """The server takes no images, so they are taken out of the conversation."""

    type = "images_refused"
    detail: str


@dataclass(frozen=True)
class Correction(Event):
    """The attempt goes on with another route or other limits."""

    type = "correction"
    settings: dict[str, Any]


@dataclass(frozen=True)
class Pause(Event):
    """The runner paused, or was suspended for `stopped` seconds."""

    type = "pause"
    stopped: float | None = None


@dataclass(frozen=True)
class Restart(Event):
    """A new sandbox took over, after `stopped` seconds."""

    type = "restart"
    stopped: float | None = None


@dataclass(frozen=True)
class AgentStart(Event):
    """An external agent's command is started, with what is left of the limits."""

    type = "agent_start"
    detail: str
    turns_left: int
    seconds_left: float


@dataclass(frozen=True)
class AgentRequest(Event):
    """A request from an external agent. Each distinct part of a request is stored once, and numbered from 0.

    `new` has the parts that no earlier request had. `fields` and `history` give the request by those numbers:
    `history` is its messages, as ranges that include their start and not their end.
    """

    type = "request"
    turn: int
    api: str
    new: list[Any]
    fields: dict[str, int]
    history: list[list[int]]
    ignored: list[str]
    new_tools: list[str]


@dataclass(frozen=True)
class RequestRefused(Event):
    """An external agent was answered with an error. `by` is bridge or provider."""

    type = "request_refused"
    turn: int
    by: str
    detail: str


@dataclass(frozen=True)
class AgentExit(Event):
    """An external agent's command has ended. `output` is the end of what it printed."""

    type = "agent_exit"
    detail: str
    exit_code: int | None
    output: str


@dataclass(frozen=True)
class End(Event):
    """The attempt's final status."""

    type = "end"
    status: str
    detail: str
