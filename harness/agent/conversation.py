"""An attempt's state, as a fold over its transcript: a resumed attempt and an unbroken one run the same code."""

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import replace
from typing import Any, Self

from harness.agent import events
from harness.agent.limits import LearntLimits, TrimDetector
from harness.agent.notices import notice
from harness.events import Event
from harness.models.protocol import Image, Message, Reply, Stop, ToolResult, ToolSpec, UserMessage
from harness.models.sizes import Size
from harness.store.record import Status

OPENING_KINDS = ("brief", "no_vision")


class Conversation:
    """The messages to send next, and all else that decides the next step. `apply` adds an event."""

    def __init__(self, load_image: Callable[[str], Image], settings: Mapping[str, Any]) -> None:
        self._load_image = load_image
        self.settings = settings  # The model's, as they were at the start or the last correction.
        # As the attempt began with them: a provider may tie the model's reasoning to both.
        self.instructions = ""
        self.tools: list[ToolSpec] = []
        self.tool_names: set[str] = set()  # Of every tool that has been on offer.
        self.messages: list[Message] = []
        self.turns = 0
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
        # The size of the conversation, and what the server takes.
        self.limits = LearntLimits()
        self.trimming = TrimDetector()
        self.opening_tokens = 0
        self.context_tokens = 0
        self.images_refused = False
        self.overflowed = False
        # Since the last summary or restart: overflows that took back every turn.
        self.fruitless_overflows = 0
        # Since the last reply that was used. Only the first starts again at a restart.
        self.unused: list[str] = []
        self.declined_summaries = 0
        self.blocks: list[str] = []
        self._opening = 0
        self._turn_starts: list[int] = []

    def apply(self, event: Event) -> None:
        """Update the state with the transcript's next event. Events that do not affect it are ignored."""
        match event:
            case events.Start():
                self.instructions, self.tools = event.instructions, [ToolSpec(**spec) for spec in event.tools]
                self.tool_names = {tool.name for tool in self.tools}
            case events.AgentRequest():
                self.tool_names.update(event.new_tools)
            case events.Notice():
                self._add_notice(event.kind, event.text)
            case events.TurnReply():
                self._add_reply(event.as_reply())
            case events.ToolStart():
                self.started.add(event.call)
            case events.ToolEnd():
                self._add_result(event)
            # Format 1 stored summaries that were not used under this type too.
            case events.Summary() if event.text.strip() and event.stop != Stop.REFUSAL:
                self._summarise(event.as_reply())
            case events.UnusedReply():
                self.unused.append(event.detail)
                if event.during == "summary" and (event.calls or event.stop == Stop.REFUSAL):
                    self.declined_summaries += 1
            case events.Block():
                self.blocks.append(event.detail)
            case events.Overflow():
                self._drop_newest_turn()
            case events.Limit():
                self.limits.add(event)
                self.overflowed |= self.trimming.has_trimmed
                self.trimming = TrimDetector()
            case events.ImagesRefused():
                self._take_back_images()
            case events.Correction():
                self._correct(event.settings)
            case events.Restart():
                self.owed |= {"restart"} - self.told
                self.cut_off |= bool(self.started - self.results.keys())
                # Another server, with another tokeniser, may answer from here on.
                self.unused, self.fruitless_overflows, self.trimming = [], 0, TrimDetector()
            case events.End():
                self.ending = Status(event.status), event.detail

    def after(self, changes: Iterable[Event]) -> Self:
        """A copy with `changes` applied, to try them out before they go on record."""
        trial = copy(self)
        vars(trial).update({name: copy(value) for name, value in vars(self).items()})
        trial.limits = LearntLimits()
        for event in changes:
            trial.apply(event)
        return trial

    @property
    def unanswered(self) -> list[int]:
        """The newest reply's calls that have no result, in the order of running: finish goes last."""
        calls = self.reply.tool_calls
        waiting = [index for index in range(len(calls)) if index not in self.results]
        return sorted(waiting, key=lambda index: calls[index].name == "finish")

    @property
    def turns_since_summary(self) -> int:
        """How many turns are still in `messages`, and so could be summarised or dropped."""
        return len(self._turn_starts)

    @property
    def images(self) -> list[Image]:
        """The images that the next request will carry, including those of a turn that is only partly answered."""
        held = [*self.messages, *(self.results.values() if self.unanswered else ())]
        return [message.image for message in held if isinstance(message, ToolResult) and message.image]

    def _add_notice(self, kind: str, text: str) -> None:
        self.messages.append(UserMessage(text))
        self.told.add(kind)
        self.owed.discard(kind)
        if kind in OPENING_KINDS:
            self._opening = len(self.messages)

    def _note_accepted(self, reply: Reply) -> None:
        self.limits.accepted = self.limits.accepted.largest(Size.of(self.messages, reply.usage.input_tokens))
        self.opening_tokens = self.opening_tokens or reply.usage.input_tokens
        self.unused, self.blocks, self.declined_summaries = [], [], 0

    def _add_reply(self, reply: Reply) -> None:
        self._note_accepted(reply)
        self.trimming.add_reply(reply)
        self._turn_starts.append(len(self.messages))
        self.messages.append(reply)
        self.turns += 1
        self.reply, self.started, self.results, self.told = reply, set(), {}, set()
        self.context_tokens = reply.usage.total_tokens
        self.overflowed = self.cut_off = False

    def _add_result(self, event: events.ToolEnd) -> None:
        call = self.reply.tool_calls[event.call]
        image = self._image(event.image) if event.image else None
        self.results[event.call] = ToolResult(call.id, call.name, event.text, event.is_error, image)
        self.trimming.add_text(event.text)
        if event.finish_reason is not None:
            self.finish_reason = event.finish_reason
        if not self.unanswered:
            self.messages.extend(result for _, result in sorted(self.results.items()))

    def _image(self, name: str) -> Image:
        """Load an image by name, sharing the bytes and encoding of one that is already in the conversation."""
        return next((image for image in self.images if image.name == name), None) or self._load_image(name)

    def _take_back_images(self) -> None:
        self.images_refused, self.trimming = True, TrimDetector()
        for index, message in enumerate(self.messages):
            if isinstance(message, ToolResult) and message.image:
                self.messages[index] = replace(message, text=notice("no_vision"), is_error=True, image=None)

    def _summarise(self, summary: Reply) -> None:
        self._note_accepted(summary)
        self.messages[self._opening :] = [UserMessage(notice("summary", summary=summary.text))]
        self._turn_starts, self.told, self.trimming = [], set(), TrimDetector()
        self.context_tokens = self.fruitless_overflows = 0

    def _drop_newest_turn(self) -> None:
        del self.messages[self._turn_starts.pop() :]
        self.turns -= 1
        self.owed |= {"dropped"} | (self.told & {"restart"})
        self.told, self.overflowed, self.trimming = set(), True, TrimDetector()
        if not self._turn_starts:
            self.fruitless_overflows += 1

    def _correct(self, settings: Mapping[str, Any]) -> None:
        if settings.get("model") != self.settings.get("model"):
            self.messages, self.images_refused = _portable(self.messages), False
        self.settings, self.limits = settings, LearntLimits()


def _portable(messages: Iterable[Message]) -> list[Message]:
    """The messages without one API's signatures and call ids, which another would refuse."""
    portable: list[Message] = []
    waiting: list[str] = []
    for place, message in enumerate(messages):
        if isinstance(message, Reply):
            # Nine letters and digits, as Mistral demands.
            calls = [replace(call, id=f"c{place:05}{index:03}") for index, call in enumerate(message.tool_calls)]
            waiting = [call.id for call in calls]
            message = replace(message, tool_calls=tuple(calls), state=None)
        elif isinstance(message, ToolResult):
            message = replace(message, call_id=waiting.pop(0))
        portable.append(message)
    return portable
