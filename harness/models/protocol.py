"""What the agent loop needs from a language model. Messages compare by identity, so a client can cache their forms."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from threading import Event
from typing import Any, Literal, Protocol

from harness.usage import Usage


@dataclass(frozen=True, eq=False)
class Image:
    """An image in a message. `name` is its file in the attempt's folder."""

    name: str
    media_type: str
    data: bytes = field(repr=False)

    @cached_property
    def base64(self) -> str:
        """The data in base64, encoded once however many requests send it."""
        return base64.b64encode(self.data).decode()


@dataclass(frozen=True, eq=False)
class Audio:
    """An MP3."""

    seconds: float
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class ToolSpec:
    """A tool on offer. `parameters` is a JSON schema."""

    name: str
    description: str
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class ToolCall:
    """A model's call of a tool. `arguments` is the text that it wrote, which may not be valid JSON."""

    id: str
    name: str
    arguments: str


class Stop(StrEnum):
    """Why a reply ended. The first four are the model's own acts, and the rest are the provider's."""

    COMPLETE = "complete"
    TOKEN_LIMIT = "token_limit"
    INCOMPLETE = "incomplete"
    REFUSAL = "refusal"
    BLOCKED = "blocked"
    UNKNOWN = "unknown"
    OTHER_MODEL = "other_model"


@dataclass(frozen=True, eq=False)
class UserMessage:
    """What the user says. `parts` follow the text, in order: only a judge is sent any."""

    text: str
    parts: tuple[str | Image | Audio, ...] = ()


@dataclass(frozen=True, eq=False)
class Reply:
    """A model's answer. `state` is the provider's own form of it, as JSON data, which is stored and sent back."""

    text: str = ""
    thinking: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    stop: Stop = Stop.COMPLETE
    usage: Usage = field(default_factory=Usage)
    raw_usage: Mapping[str, Any] = field(default_factory=dict)
    cost_usd: float | None = None
    state: Any = None
    rates: Mapping[str, float] | None = None  # The dollars for a million tokens that gave `cost_usd`.
    host: str | None = None  # The server that the request went to.
    model: str | None = None  # The model that answered, as the server names it.
    reasoning: str | None = None  # The reasoning setting in force.
    stop_detail: str = ""  # The provider's own word for `stop`.
    events: Sequence[Any] = ()  # The stream as it came. It is kept only for a forwarded request.


@dataclass(frozen=True, eq=False)
class ToolResult:
    """The answer to one tool call."""

    call_id: str
    name: str
    text: str
    is_error: bool = False
    image: Image | None = None


Message = UserMessage | Reply | ToolResult
Api = Literal["chat", "responses", "messages"]


@dataclass(frozen=True)
class Request:
    """The input of one call to a model. Each tool call in `messages` has its result after it. `turn` starts at 1."""

    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec]
    task: str
    turn: int
    purpose: Literal["turn", "summary"] = "turn"
    forbid_tools: bool = False  # Honoured only where the API is known to take it. It voids Claude's cache.
    max_output_tokens: int | None = None  # Set by the client, for the room that is left in the window.
    # An external agent's conversation and tools, in the API's own form. `messages` then only stands for its size.
    forwarded: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class ModelProfile:
    """A model's limits, abilities and price.

    `settings` is all that shapes the model's answers, with no key and no price. `context_window` is None where nobody
    has stated it. `notes` are for the user, before a run.
    """

    provider: str
    context_window: int | None
    vision: bool
    settings: Mapping[str, Any]
    price: Mapping[str, Any] | None = None
    max_images: int = 100
    max_image_bytes: int = 20_000_000
    scripted: bool = False
    notes: Sequence[str] = ()
    hearing: bool = False
    audio_price: float | None = None  # Dollars for a million tokens of audio, where that is not the input rate.


class Model(Protocol):
    """A language model, as the agent loop calls it."""

    @property
    def profile(self) -> ModelProfile:
        """The model's limits, and the settings that are stored with each attempt."""

    def require_key(self) -> None:
        """The free checks before a first call: raise if the key is missing or the name is retired.

        It may complete `profile` with what the provider says.
        """

    def complete(self, request: Request, cancel: Event) -> Reply:
        """One try, from any thread. Raises one of harness.errors, and drops the stream once `cancel` is set."""

    def most_usd(self, input_tokens: int) -> float | None:
        """The most that a call with so much input can cost, or None if the price is unknown."""
