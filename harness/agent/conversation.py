"""An attempt's state, as a fold over its transcript: a resumed attempt and an unbroken one run the same code."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from harness.agent.notices import notice
from harness.agent.tool_specs import TOOL_NAMES
from harness.models.protocol import Image, Message, Reply, Stop, ToolCall, ToolResult, ToolSpec, UserMessage
from harness.store.record import Status
from harness.store.transcript import Event
from harness.usage import Usage

OPENING_KINDS = ("brief", "no_vision")


def reply_fields(reply: Reply) -> dict[str, Any]:
    """A reply as the transcript stores it."""
    return {
        "text": reply.text,
        "thinking": reply.thinking,
        "calls": [asdict(call) for call in reply.tool_calls],
        "stop": reply.stop.value,
        "usage": asdict(reply.usage),
        "raw_usage": dict(reply.raw_usage),
        "cost_usd": reply.cost_usd,
        "rates": reply.rates and dict(reply.rates),
        "host": reply.host,
        "state": reply.state,
    }


def _reply(event: Event) -> Reply:
    calls = tuple(ToolCall(**call) for call in event["calls"])
    stop, usage = Stop(event["stop"]), Usage(**event["usage"])
    return Reply(event["text"], event["thinking"], calls, stop, usage, event["raw_usage"], None, event["state"])


@dataclass
class Totals:
    """Summaries and dropped turns were paid for, so they count here."""

    usage: Usage = field(default_factory=Usage)
    cost_usd: float | None = 0
    maybe_billed_usd: float = 0
    clock_seconds: float = 0
    waiting_seconds: float = 0
    stopped_seconds: float = 0
    tool_calls: Counter[str] = field(default_factory=Counter)
    first_look_turn: int | None = None
    hosts: list[str] = field(default_factory=list)

    def add(self, event: Event) -> None:
        self.clock_seconds, self.waiting_seconds = event["clock"], event["waiting"]
        self.stopped_seconds += event.get("stopped", 0)
        self.maybe_billed_usd += event.get("most_usd") or 0
        if event["type"] == "reply":
            self.tool_calls.update(call["name"] if call["name"] in TOOL_NAMES else "unknown" for call in event["calls"])
        if event.get("is_render") and self.first_look_turn is None:
            self.first_look_turn = event["turn"]
        if event.get("host") and event["host"] not in self.hosts:
            self.hosts.append(event["host"])
        if "usage" in event:
            self.usage += Usage(**event["usage"])
            cost = event["cost_usd"]
            self.cost_usd = None if cost is None or self.cost_usd is None else self.cost_usd + cost


class Conversation:
    def __init__(self, load_image: Callable[[str], Image]) -> None:
        self._load_image = load_image
        # As the attempt began with them: a provider may tie the model's reasoning to both.
        self.instructions = ""
        self.tools: list[ToolSpec] = []
        self.messages: list[Message] = []
        self.totals = Totals()
        self.turns = 0
        self.last_time: str | None = None
        self.ending: tuple[Status, str] | None = None
        # The newest reply, and how far its calls have got.
        self.reply = Reply()
        self.started: set[int] = set()
        self.cut_off = False
        self.results: dict[int, ToolResult] = {}
        self.finish_reason: str | None = None
        # Notices sent since the newest reply, and those still to be sent.
        self.told: set[str] = set()
        self.owed: set[str] = set()
        self.images_refused = False
        self.context_tokens = 0
        self.failed_summaries = 0
        self.overflowed = False
        # Overflows that took back every turn since the last summary. Any other ends in a summary, which keeps a turn.
        self.fruitless_overflows = 0
        self._opening = 0
        self._turn_starts: list[int] = []

    def apply(self, event: Event) -> None:
        self.totals.add(event)
        self.last_time = event["time"]
        match event["type"]:
            case "start":
                self.instructions = event["instructions"]
                self.tools = [ToolSpec(**spec) for spec in event["tools"]]
            case "user":
                self._add_notice(event["kind"], event["text"])
            case "reply":
                self._add_reply(_reply(event))
            case "tool_start":
                self.started.add(event["call"])
            case "tool_result":
                self._add_result(event)
            case "summary":
                self._summarise("" if event["stop"] == Stop.REFUSAL else event["text"])
            case "overflow":
                self._drop_newest_turn()
            case "images_refused":
                self._take_back_images()
            case "restart":
                self.owed |= {"restart"} - self.told
                self.cut_off |= bool(self.started - self.results.keys())
            case "end":
                self.ending = Status(event["status"]), event["detail"]

    @property
    def unanswered(self) -> list[int]:
        """The newest reply's calls that have no result, in the order of running: finish goes last."""
        calls = self.reply.tool_calls
        waiting = [index for index in range(len(calls)) if index not in self.results]
        return sorted(waiting, key=lambda index: calls[index].name == "finish")

    @property
    def turns_since_summary(self) -> int:
        return len(self._turn_starts)

    @property
    def images(self) -> list[Image]:
        held = [*self.messages, *(self.results.values() if self.unanswered else ())]
        return [message.image for message in held if isinstance(message, ToolResult) and message.image]

    def _add_notice(self, kind: str, text: str) -> None:
        self.messages.append(UserMessage(text))
        self.told.add(kind)
        self.owed.discard(kind)
        if kind in OPENING_KINDS:
            self._opening = len(self.messages)

    def _add_reply(self, reply: Reply) -> None:
        self._turn_starts.append(len(self.messages))
        self.messages.append(reply)
        self.turns += 1
        self.reply, self.started, self.results, self.told = reply, set(), {}, set()
        self.context_tokens = reply.usage.total_tokens
        self.overflowed = self.cut_off = False

    def _add_result(self, event: Event) -> None:
        call = self.reply.tool_calls[event["call"]]
        image = self._image(event["image"]) if "image" in event else None
        self.results[event["call"]] = ToolResult(call.id, call.name, event["text"], event["is_error"], image)
        self.finish_reason = event.get("finish_reason", self.finish_reason)
        if not self.unanswered:
            self.messages.extend(result for _, result in sorted(self.results.items()))

    def _image(self, name: str) -> Image:
        """A picture that is viewed again shares the first one's bytes and encoding."""
        return next((image for image in self.images if image.name == name), None) or self._load_image(name)

    def _take_back_images(self) -> None:
        self.images_refused = True
        for index, message in enumerate(self.messages):
            if isinstance(message, ToolResult) and message.image:
                self.messages[index] = replace(message, text=notice("no_vision"), is_error=True, image=None)

    def _summarise(self, text: str) -> None:
        if not text.strip():
            self.failed_summaries += 1
            return
        self.messages[self._opening :] = [UserMessage(notice("summary", summary=text))]
        self._turn_starts, self.told = [], set()
        self.context_tokens = self.failed_summaries = self.fruitless_overflows = 0

    def _drop_newest_turn(self) -> None:
        del self.messages[self._turn_starts.pop() :]
        self.turns -= 1
        self.owed |= {"dropped"} | (self.told & {"restart"})
        self.told, self.overflowed = set(), True
        self.fruitless_overflows += not self._turn_starts
