"""The Chat Completions form of a conversation, which litellm speaks too. A reply's state is its assistant message."""

import json
import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import groupby
from typing import Any, TypeVar

from harness.errors import BadRequest
from harness.models import wire
from harness.models.client import Client
from harness.models.failures import Failure
from harness.models.protocol import Audio, Image, Message, Reply, Request, Stop, ToolCall, ToolResult, UserMessage
from harness.models.wire import Json, count
from harness.usage import Usage

T = TypeVar("T")

# In lower case, in the words of the compatible servers and of the APIs behind litellm.
_STOPS = {
    **dict.fromkeys(("stop", "stop_sequence", "eos", "eos_token", "end_turn", "complete"), Stop.COMPLETE),
    **dict.fromkeys(("tool_calls", "tool_call", "tool_use", "function_call"), Stop.COMPLETE),
    **dict.fromkeys(("length", "model_length", "max_tokens", "model_context_window_exceeded"), Stop.TOKEN_LIMIT),
    **dict.fromkeys(("malformed_function_call", "too_many_tool_calls", "unexpected_tool_call"), Stop.INCOMPLETE),
    **dict.fromkeys(("malformed_tool_use", "pause_turn", "recitation", "language"), Stop.INCOMPLETE),
    **dict.fromkeys(
        ("content_filter", "content_filtered", "refusal", "sensitive", "guardrail_intervened"), Stop.BLOCKED
    ),
    **dict.fromkeys(("safety", "image_safety", "blocklist", "prohibited_content", "spii"), Stop.BLOCKED),
}
_SERVER_FAULTS = ("error", "abort", "insufficient_system_resource", "network_error", "malformed_response")
_MISTRAL = re.compile("stral|mixtral|pixtral", re.IGNORECASE)
_ABOUT_ROLES = re.compile("after role|roles must alternate", re.IGNORECASE)
_BRIDGE = {"role": "assistant", "content": "(continued)"}


class ChatClient(Client):
    """What the clients that speak Chat Completions share."""

    takes_audio = True
    api = "chat"

    @cached_property
    def alternates_roles(self) -> bool:
        """Whether a user message may follow only an assistant's, as Mistral's models require on any server."""
        return bool(_MISTRAL.search(self.model_id))

    def adapt(self, refusal: BadRequest) -> bool:
        """Switch to alternating roles if the server refused their order. Returns True if that is a change."""
        if self.alternates_roles or not _ABOUT_ROLES.search(str(refusal)):
            return False
        self.alternates_roles = True
        return True

    def messages(self, request: Request) -> list[Json]:
        """The conversation, without the instructions."""
        messages = list(in_order(request.messages, self._forms.__getitem__))
        return list(_alternating(messages)) if self.alternates_roles else messages

    @cached_property
    def _forms(self) -> wire.Forms[list[Json]]:
        # By way of our own encoding, which mends the text that the APIs refuse.
        return wire.Forms(lambda message: json.loads(wire.encoded(chat_messages(self, message))))


def _alternating(messages: list[Json]) -> Iterator[Json]:
    """Join user messages that follow each other, and put a word from the assistant between a tool's and a user's."""
    before = None
    for role, group in groupby(messages, lambda message: message["role"]):
        if role != "user":
            yield from group
        else:
            if before == "tool":
                yield _BRIDGE
            contents = [message["content"] for message in group]
            parts = [[{"type": "text", "text": part}] if isinstance(part, str) else part for part in contents]
            joined = contents[0] if len(contents) == 1 else [part for some in parts for part in some]
            yield {"role": "user", "content": joined}
        before = role


def chat_messages(client: Client, message: Message) -> list[Json]:
    """Convert one message to Chat Completions form.

    A tool message holds only text, so a result with an image becomes two messages, the second from the user.
    """
    if isinstance(message, UserMessage):
        parts = [_part(part) for part in (message.text, *message.parts)]
        return [{"role": "user", "content": parts if message.parts else message.text}]
    if isinstance(message, Reply):
        # DeepSeek wants the field on every reply, even if it was empty.
        wanted = {"reasoning_content": message.thinking} if "deepseek" in client.model_id.lower() else {}
        return [wanted | _assistant_message(message)]
    text, image = client.shown(message)
    messages: list[Json] = [{"role": "tool", "tool_call_id": message.call_id, "content": text}]
    if image:
        messages.append({"role": "user", "content": [_part(f"The image from {message.name}:"), _part(image)]})
    return messages


def _part(part: str | Image | Audio) -> Json:
    if isinstance(part, Audio):
        return {"type": "input_audio", "input_audio": {"data": b64encode(part.data).decode(), "format": "mp3"}}
    if isinstance(part, Image):
        return {"type": "image_url", "image_url": {"url": wire.data_url(part)}}
    return {"type": "text", "text": part}


def in_order(messages: Iterable[Message], forms: Callable[[Message], list[T]]) -> Iterator[T]:
    """Yield each message's forms, holding back tool results' images until all calls of the reply are answered."""
    images: list[T] = []
    for message in messages:
        if not isinstance(message, ToolResult):
            yield from images
            images.clear()
        first, *rest = forms(message)
        yield first
        images += rest
    yield from images


def tool_fields(request: Request) -> Json:
    """The request fields that offer the tools."""
    tools = [
        {
            "type": "function",
            "function": {"name": tool.name, "description": tool.description, "parameters": dict(tool.parameters)},
        }
        for tool in request.tools
    ]
    return {"tools": tools} if tools else {}  # Never tool_choice: Bedrock and Z.AI refuse "none".


def chat_reply(message: Json, finish_reason: str | None, usage: Json, model: str | None, request: Request) -> Reply:
    """Read a whole assistant message. Raises Failure if the server broke it off."""
    if not finish_reason:
        raise Failure(wire.ENDED_EARLY)
    if finish_reason.lower() in _SERVER_FAULTS:
        raise Failure(f"the server ended the reply with {finish_reason!r}")
    calls = message.get("tool_calls") or []
    for place, call in enumerate(calls):
        # Some servers give no id, or the same one to every call.
        if not call.get("id") or any(call["id"] == earlier["id"] for earlier in calls[:place]):
            call["id"] = f"call_{request.turn}_{place}"
    text, thinking = content_texts(message.get("content"))
    return Reply(
        text=text or message.get("refusal") or "",
        thinking=thinking or message.get("reasoning_content") or message.get("reasoning") or "",
        tool_calls=tuple(
            ToolCall(call["id"], call["function"].get("name") or "", call["function"].get("arguments") or "")
            for call in calls
        ),
        stop=Stop.REFUSAL if message.get("refusal") else _STOPS.get(finish_reason.lower(), Stop.UNKNOWN),
        stop_detail=finish_reason,
        model=model,
        usage=_usage(usage),
        raw_usage=usage,
        state=message,
    )


def content_texts(content: str | list[Json] | None) -> tuple[str, str]:
    """The text and the thinking. Mistral gives both in `content`, as a list of typed parts."""
    if not isinstance(content, list):
        return content or "", ""
    thoughts = (content_texts(part["thinking"])[0] for part in content if part["type"] == "thinking")
    return "".join(part["text"] for part in content if part["type"] == "text"), "".join(thoughts)


def _usage(raw: Json) -> Usage:
    sent, written = count(raw, "prompt_tokens"), count(raw, "completion_tokens")
    return Usage(
        input_tokens=sent,
        # Some servers count reasoning in the total alone, and bill it as output.
        output_tokens=max(written, count(raw, "total_tokens") - sent),
        cache_read_tokens=count(raw, "prompt_tokens_details", "cached_tokens") or count(raw, "prompt_cache_hit_tokens"),
        cache_write_tokens=count(raw, "prompt_tokens_details", "cache_write_tokens")
        or count(raw, "cache_creation_input_tokens"),
        reasoning_tokens=count(raw, "completion_tokens_details", "reasoning_tokens"),
    )


def _assistant_message(reply: Reply) -> Json:
    message: dict[str, Any] = {"role": "assistant", "content": reply.text} | (reply.state or {})
    stored = message.pop("tool_calls", None) or [{} for _ in reply.tool_calls]
    if reply.tool_calls:
        message["tool_calls"] = [
            {**state, "id": call.id, "type": "function", "function": state.get("function", {}) | _function(call)}
            for state, call in zip(stored, reply.tool_calls, strict=True)
        ]
    elif not reply.text.strip() or not message["content"]:
        message["content"] = wire.EMPTY_REPLY
    return message


def _function(call: ToolCall) -> Json:
    return {"name": wire.valid_name(call.name), "arguments": wire.valid_arguments(call.arguments)}
