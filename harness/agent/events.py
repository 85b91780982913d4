"""The events of a scene's transcript, and their JSON form. docs/formats.md describes each."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

from harness.events import Event
from harness.models.protocol import Reply, Stop, ToolCall
from harness.usage import Usage


@dataclass(frozen=True)
class SceneEvent(Event):
    """Any event of a scene's transcript."""


@dataclass(frozen=True)
class Start(SceneEvent):
    """The instructions and tools that the attempt keeps to its end."""

    type = "start"
    instructions: str
    tools: list[dict[str, Any]]


@dataclass(frozen=True)
class Notice(SceneEvent):
    """The brief, or anything else that the harness tells the model."""

    type = "user"
    kind: str
    text: str


@dataclass(frozen=True)
class Answer(SceneEvent):
    """A call that the provider answered, and billed."""

    turn: int
    text: str
    thinking: str
    calls: tuple[ToolCall, ...]
    stop: Stop
    usage: Usage
    raw_usage: dict[str, Any]
    cost_usd: float | None
    rates: dict[str, float] | None
    host: str | None
    state: Any
    model: str | None = None
    reasoning: str | None = None

    @classmethod
    def of(cls, turn: int, reply: Reply, **more: Any) -> Self:
        """The event for a model's reply. `more` has the fields that a subclass adds."""
        return cls(
            turn=turn,
            text=reply.text,
            thinking=reply.thinking,
            calls=tuple(reply.tool_calls),
            stop=reply.stop,
            usage=reply.usage,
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
        """The reply as it is sent back to the model."""
        return Reply(self.text, self.thinking, self.calls, self.stop, self.usage, self.raw_usage, state=self.state)

    def as_json(self) -> dict[str, Any]:
        """The event as JSON, with calls and usage as objects and the stop reason as a string."""
        plain = {"calls": [asdict(call) for call in self.calls], "stop": self.stop.value, "usage": asdict(self.usage)}
        return super().as_json() | plain

    @classmethod
    def from_json(cls, line: Mapping[str, Any]) -> Self:
        """The inverse of `as_json`."""
        calls = tuple(ToolCall(**call) for call in line["calls"])
        return super().from_json({**line, "calls": calls, "stop": Stop(line["stop"]), "usage": Usage(**line["usage"])})


@dataclass(frozen=True)
class TurnReply(Answer):
    """A reply that uses a turn."""

    type = "reply"


@dataclass(frozen=True)
class Summary(Answer):
    """The model's summary, which replaces the conversation after the brief."""

    type = "summary"


@dataclass(frozen=True)
class UnusedReply(Answer):
    """A reply that could not be used as a turn or a summary, and is not sent back. `during` says which was wanted."""

    type = "unused_reply"
    during: str = "turn"
    detail: str = ""


@dataclass(frozen=True)
class ToolStart(SceneEvent):
    """A command is about to run. `call` is an index into the calls of the newest reply."""

    type = "tool_start"
    turn: int
    call: int


@dataclass(frozen=True)
class ToolEnd(SceneEvent):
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
        """The event as JSON. A command always has an `exit_code`, which is null if it was killed."""
        return super().as_json() | ({"exit_code": self.exit_code} if self.outcome else {})


@dataclass(frozen=True)
class ProviderError(SceneEvent):
    """A try that failed. `most_usd` is set if it may have been billed."""

    type = "provider_error"
    turn: int
    detail: str
    most_usd: float | None = None


@dataclass(frozen=True)
class Block(SceneEvent):
    """The provider's moderation stopped a call."""

    type = "blocked"
    turn: int
    detail: str


@dataclass(frozen=True)
class Overflow(SceneEvent):
    """A request was too large, so the newest turn is dropped and no longer counts against the turn limit."""

    type = "overflow"
    during: str
    detail: str


@dataclass(frozen=True)
class Limit(SceneEvent):
    """A limit on requests that was learnt from the server. One that is not `in_force` awaits a second refusal."""

    type = "limit"
    measure: str
    value: int
    in_force: bool
    detail: str


@dataclass(frozen=True)
class ImagesRefused(SceneEvent):
    """The server takes no images, so they are taken out of the conversation."""

    type = "images_refused"
    detail: str


@dataclass(frozen=True)
class Correction(SceneEvent):
    """The attempt goes on with another route or other limits."""

    type = "correction"
    settings: dict[str, Any]


@dataclass(frozen=True)
class Pause(SceneEvent):
    """The runner paused, or was suspended for `stopped` seconds."""

    type = "pause"
    stopped: float | None = None


@dataclass(frozen=True)
class Restart(SceneEvent):
    """A new sandbox took over, after `stopped` seconds."""

    type = "restart"
    stopped: float | None = None


@dataclass(frozen=True)
class AgentStart(SceneEvent):
    """An external agent's command is started, with what is left of the limits."""

    type = "agent_start"
    detail: str
    turns_left: int
    seconds_left: float


@dataclass(frozen=True)
class AgentRequest(SceneEvent):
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
class RequestRefused(SceneEvent):
    """An external agent was answered with an error. `by` is bridge or provider."""

    type = "request_refused"
    turn: int
    by: str
    detail: str


@dataclass(frozen=True)
class AgentExit(SceneEvent):
    """An external agent's command has ended. `output` is the end of what it printed."""

    type = "agent_exit"
    detail: str
    exit_code: int | None
    output: str


@dataclass(frozen=True)
class End(SceneEvent):
    """The attempt's final status."""

    type = "end"
    status: str
    detail: str
