"""Records an agent's requests without storing the history again each time, and reads what is new in each."""

import base64
import binascii
import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import dropwhile
from typing import Any

from harness.agent.events import AgentRequest, Notice, SceneEvent, ToolEnd
from harness.agent.external.rules import APIS, Admitted
from harness.agent.images import keep_image
from harness.agent.journal import Journal
from harness.events import read_transcript
from harness.models.protocol import Image, Message, Reply, ToolResult, UserMessage
from harness.models.wire import Json
from harness.usage import Usage
from paragone_base.files import hash_json
from sandboxes.protocol import ASSETS, UnreadableFile

_STORED = "paragone-file:"  # In a stored request, this and a name stand for an inline file.
_AN_IMAGE = ToolResult("", "", "", image=Image("", "", b""))
_SHOWN_CHARACTERS = 50_000


@dataclass
class _Said:
    """A message or a tool's result from the agent. `call_id` is None for a message."""

    call_id: str | None
    text: str
    images: list[str] = field(default_factory=list)
    is_error: bool = False


class History:
    """Writes an external agent's requests to the transcript, storing each distinct message or field only once."""

    def __init__(self, journal: Journal, task_text: str) -> None:
        self._journal, self._task_text = journal, task_text
        events = (logged.event for logged in read_transcript(journal.hold.folder, SceneEvent))
        stored = (part for event in events if isinstance(event, AgentRequest) for part in event.new)
        self._numbers = {hash_json(part): number for number, part in enumerate(stored)}
        self._files: dict[bytes, str] = {}
        self._sent: list[int] = []
        self._answered: tuple[list[int], Usage] = [], Usage()

    def add(self, request: Admitted) -> list[Message]:
        """Put a request on record. Returns messages of the same size, for the budget and the output cap."""
        history = self._without_files(request.history)
        fields = {name: value for name, value in request.fields.items() if name != APIS[request.api].history}
        new: list[Any] = []
        numbered = {name: self._number(value, new) for name, value in fields.items()}
        prompts = [fields[name] for name in ("system", "instructions") if name in fields and fields[name] in new]
        first_new = len(self._numbers)
        numbers = [self._number(item, new) for item in history]
        conversation = self._journal.conversation
        tools = sorted(set(_tool_names([fields, *new])) - conversation.tool_names)
        # What follows the model's last words is news even if it was said before, as a repeated nudge is.
        last = max((place for place, item in enumerate(history) if _is_from_model(item)), default=-1)
        is_repeat = self._sent == [*numbered.values(), *numbers]
        news = [
            item
            for place, item in enumerate(history)
            if numbers[place] >= first_new or (place > last and not is_repeat)
        ]
        self._show(
            [*(_Said(None, _text(prompt)) for prompt in prompts), *(one for item in news for one in _said(item))]
        )
        turn = conversation.turns + 1
        self._journal.log(AgentRequest(turn, request.api, new, numbered, _ranges(numbers), request.ignored, tools))
        self._sent = [*numbered.values(), *numbers]
        return self._sized([*fields.values(), *history])

    def add_results(self, request: Admitted) -> None:
        """Record only the results of the newest reply's calls, from a request that will not be sent."""
        said = (one for item in self._without_files(request.history) for one in _said(item))
        self._show([one for one in said if one.call_id])

    def add_reply(self, reply: Reply) -> None:
        """Remember the provider's token count for the last request, to size the next one if it extends it."""
        self._answered = self._sent, reply.usage

    def _number(self, part: Any, new: list[Any]) -> int:
        if (key := hash_json(part)) not in self._numbers:
            self._numbers[key] = len(self._numbers)
            new.append(part)
        return self._numbers[key]

    def _sized(self, parts: list[Any]) -> list[Message]:
        """Build stand-in messages of the request's size, for the budget and the output cap.

        The provider's token count stands for what the last request had too, and for its reply.
        """
        counted: list[Message] = []
        before, usage = self._answered
        if before and self._sent[: len(before)] == before and usage.input_tokens:
            added = parts[len(before) :]
            # Only the first reply among them can be the one that was counted.
            parts, counted = (
                list(dropwhile(lambda part: isinstance(part, dict) and _is_from_model(part), added)),
                [Reply(usage=usage)],
            )
        text = json.dumps(parts, ensure_ascii=False)
        return [*counted, UserMessage(text), *[_AN_IMAGE] * text.count(_STORED)]

    def _show(self, said: list[_Said]) -> None:
        """Record results and messages as our own loop would, for the viewer and the exports."""
        conversation = self._journal.conversation
        calls = conversation.reply.tool_calls
        waiting = {calls[index].id: index for index in conversation.unanswered}
        # Chat Completions has no images in results, so they follow in a message.
        loose = [image for one in said if one.call_id is None for image in one.images]
        results = [(waiting.pop(one.call_id), one) for one in said if one.call_id in waiting]
        for place, (index, result) in enumerate(results):
            images = result.images or (loose[:1] if place == len(results) - 1 else [])
            image, text = next(iter(images), None), result.text[:_SHOWN_CHARACTERS]
            is_render = (ASSETS not in calls[index].arguments) if image else None
            self._journal.log(
                ToolEnd(conversation.turns, index, text, result.is_error, image=image, is_render=is_render)
            )
        for one in said:
            if one.call_id is None and one.text.strip() not in ("", self._task_text.strip()):
                text = one.text.replace(self._task_text.strip(), "[the instructions and the brief]")
                self._journal.log(Notice("agent", text[:_SHOWN_CHARACTERS]))

    def _without_files(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._without_files(item) for item in value]
        if not isinstance(value, dict):
            return value
        kept = {name: self._without_files(item) for name, item in value.items()}
        for name in value.keys() & {"url", "image_url"}:
            if isinstance(url := value[name], str) and url.startswith("data:image/"):
                kept[name] = self._stored(url.partition(",")[2]) or url
        if value.get("type") == "base64" and isinstance(data := value.get("data"), str):
            kept["data"] = self._stored(data) or data
        return kept

    def _stored(self, text: str) -> str:
        """Store a base64 image and return its placeholder. Any other file gives "", and stays in the request."""
        if (key := hashlib.sha256(text.encode()).digest()) not in self._files:
            self._files[key] = ""
            with suppress(binascii.Error, ValueError, UnreadableFile):
                self._files[key] = _STORED + keep_image(self._journal.hold, base64.b64decode(text))
        return self._files[key]


def _ranges(numbers: list[int]) -> list[list[int]]:
    ranges: list[list[int]] = []
    for number in numbers:
        if ranges and ranges[-1][1] == number:
            ranges[-1][1] += 1
        else:
            ranges.append([number, number + 1])
    return ranges


def _is_from_model(item: Json) -> bool:
    kind = str(item.get("type"))
    return item.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call")


def _tool_names(holders: list[Any]) -> Iterator[str]:
    for holder in holders:
        tools = holder.get("tools", []) if isinstance(holder, dict) else []
        yield from _tool_names(tools)
        yield from (
            str(tool.get("function", tool).get("name") or tool.get("type")) for tool in tools if "tools" not in tool
        )


def _said(item: Json) -> Iterator[_Said]:
    if _is_from_model(item):
        return
    content = item.get("content") or item.get("output") or ""
    parts = [{"text": content}] if isinstance(content, str) else content
    for part in parts:
        if part.get("type") == "tool_result":
            inner = part.get("content") or ""
            yield _Said(str(part.get("tool_use_id")), _text(inner), _images(inner), bool(part.get("is_error")))
    rest = [part for part in parts if part.get("type") != "tool_result"]
    yield _Said(item.get("tool_call_id") or item.get("call_id"), _text(rest), _images(rest))


def _text(content: Any) -> str:
    if not isinstance(content, list):
        return str(content)
    return "\n".join(str(part["text"]) for part in content if "text" in part)


def _images(content: str | list[Json]) -> list[str]:
    sources = (
        []
        if isinstance(content, str)
        else [part.get("image_url") or part.get("source") for part in content if "image" in str(part.get("type"))]
    )
    names = (one.get("url") or one.get("data") if isinstance(one, dict) else one for one in sources if one)
    # Text that the agent wrote cannot pose as a name: the rules allow only base64 in these places.
    return [name.removeprefix(_STORED) for name in names if isinstance(name, str) and name.startswith(_STORED)]
