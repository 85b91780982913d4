"""Anthropic's Messages API. A reply's state is its list of content blocks."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import Any

from harness.models import wire
from harness.models.client import Client
from harness.models.discovery import published_limits
from harness.models.failures import Failure
from harness.models.protocol import Audio, Image, Message, Reply, Request, Stop, ToolCall, UserMessage
from harness.models.wire import Events, Json, count
from harness.usage import Usage

_STOPS = {
    "end_turn": Stop.COMPLETE,
    "tool_use": Stop.COMPLETE,
    "stop_sequence": Stop.COMPLETE,
    "max_tokens": Stop.TOKEN_LIMIT,
    "model_context_window_exceeded": Stop.TOKEN_LIMIT,
    "pause_turn": Stop.INCOMPLETE,
    "schema_enforcement_failed": Stop.INCOMPLETE,
    "refusal": Stop.BLOCKED,  # Anthropic's classifiers give this. A model that declines ends its turn as usual.
}
_STREAMED_FIELDS = ("text", "thinking", "signature", "partial_json")


class AnthropicMessages(Client):
    """The client for anthropic/ID."""

    prefix = owner = "anthropic"
    api = "messages"
    key_variable = "ANTHROPIC_API_KEY"
    url_variable = "ANTHROPIC_BASE_URL"
    default_url = "https://api.anthropic.com"
    needs_cap = is_claude = True

    def discover(self) -> dict[str, Any]:
        """Ask /v1/models about a model that is not listed, or that is retired but served at another URL."""
        if self.limits.listed and not (self.limits.is_retired and self.base_url):
            return {}
        url = f"{(self.base_url or self.default_url).removesuffix('/v1')}/v1/models/{self.model_id}"
        headers = {**self.entry.sent_headers(), "x-api-key": self.key, "anthropic-version": "2023-06-01"}
        return published_limits(url, self.model_id, headers)

    def stream(self, request: Request) -> Events:
        """Post to /v1/messages. An external agent's request is forwarded with our fields laid over it."""
        import anthropic

        content = self._body(request) if request.forwarded is None else self._forwarded_body(request)
        return wire.post(
            anthropic, self._sdk.with_options(api_key=self.key), "/v1/messages", content, self.entry.sent_headers()
        )

    def _forwarded_body(self, request: Request) -> bytes:
        fields = wire.overlaid(request.forwarded or {}, self._fields(request))
        if system := fields.pop("system", None):
            *blocks, last = [{"type": "text", "text": system}] if isinstance(system, str) else system
            fields["system"] = [*blocks, last | self.cache_control()]
        return wire.encoded(fields)

    def _body(self, request: Request) -> bytes:
        pieces: list[bytes] = []
        for is_reply, messages in groupby(request.messages, lambda message: isinstance(message, Reply)):
            blocks = wire.separated(block for message in messages for block in self._forms[message])
            role = b"assistant" if is_reply else b"user"
            pieces += [b",", b'{"role":"%s","content":[' % role, *blocks, b"]}"]
        return wire.body(self._fields(request), "messages", pieces[1:])

    def read(self, events: Iterator[Json], request: Request) -> Reply:
        """Join the deltas into content blocks. Raises Failure if the stream ends with no stop reason."""
        blocks: dict[int, Json] = {}
        deltas: dict[tuple[int, str], list[str]] = defaultdict(list)
        usage: Json = {}
        stop_reason = model = None
        for event in events:
            match event["type"]:
                case "message_start":
                    usage |= event["message"].get("usage") or {}
                    model = event["message"].get("model")
                case "content_block_start":
                    blocks[event["index"]] = event["content_block"]
                case "content_block_delta":
                    for name in event["delta"].keys() & _STREAMED_FIELDS:
                        deltas[event["index"], name].append(event["delta"][name])
                case "message_delta":
                    stop_reason = event["delta"].get("stop_reason") or stop_reason
                    usage |= {name: value for name, value in (event.get("usage") or {}).items() if value is not None}
        if not stop_reason:
            raise Failure(wire.ENDED_EARLY)
        for (index, name), parts in deltas.items():
            blocks[index][name] = (blocks[index].get(name) or "") + "".join(parts)
        calls = tuple(_take_call(block) for block in blocks.values() if block["type"] == "tool_use")
        return Reply(
            text="".join(block["text"] for block in blocks.values() if block["type"] == "text"),
            thinking="\n\n".join(block["thinking"] for block in blocks.values() if block.get("thinking")),
            tool_calls=calls,
            stop=_STOPS.get(stop_reason, Stop.UNKNOWN),
            stop_detail=stop_reason,
            model=model,
            usage=_usage(usage),
            raw_usage=usage,
            state=list(blocks.values()),
        )

    @cached_property
    def _sdk(self) -> Any:
        import anthropic

        url = (self.base_url or self.default_url).removesuffix("/v1")
        options = wire.connection_options(anthropic, self.entry.idle_timeout)
        return anthropic.Anthropic(api_key=self.key, base_url=url, **options)

    @cached_property
    def _forms(self) -> wire.Forms[list[bytes]]:
        return wire.Forms(lambda message: [wire.encoded(block) for block in self._blocks(message)])

    def _fields(self, request: Request) -> Json:
        # One mark follows the end of the conversation. The other keeps the instructions cached past a summary.
        mark = self.cache_control()
        fields: Json = {"model": self.model_id, "max_tokens": request.max_output_tokens, "stream": True, **mark}
        if request.system:
            fields["system"] = [{"type": "text", "text": request.system, **mark}]
        fields |= self.entry.options
        if request.tools:
            fields["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": dict(tool.parameters)}
                for tool in request.tools
            ]
            if request.forbid_tools:
                fields["tool_choice"] = {"type": "none"}
        return fields

    def _blocks(self, message: Message) -> list[Json]:
        if isinstance(message, UserMessage):
            return [_block(part) for part in (message.text, *message.parts)]
        if isinstance(message, Reply):
            return _reply_blocks(message)
        text, image = self.shown(message)
        content = [_block(text), _block(image)] if image else [_block(text)]
        is_error = message.is_error and not image  # An error result may hold only text.
        return [{"type": "tool_result", "tool_use_id": message.call_id, "content": content, "is_error": is_error}]


def _block(part: str | Image | Audio) -> Json:
    assert not isinstance(part, Audio), "this API takes no audio"
    if isinstance(part, Image):
        return {"type": "image", "source": {"type": "base64", "media_type": part.media_type, "data": part.base64}}
    return {"type": "text", "text": part}


def _take_call(block: Json) -> ToolCall:
    """Make a ToolCall of a block's arguments as written, even if cut off.

    The block is left with an object as its `input`, which the API requires when it is sent back.
    """
    arguments = block.pop("partial_json", "") or wire.encoded(block.get("input") or {}).decode()
    block["input"] = wire.json_object(arguments) or {}
    return ToolCall(block["id"], block["name"], arguments)


def _reply_blocks(reply: Reply) -> list[Json]:
    blocks = reply.state or [
        {"type": "text", "text": reply.text},
        *(
            {"type": "tool_use", "id": call.id, "name": call.name, "input": wire.json_object(call.arguments) or {}}
            for call in reply.tool_calls
        ),
    ]
    # The API refuses blank text, thinking that was cut before its signature, and a reply that ends in thinking.
    kept = [
        block
        for block in blocks
        if (block["type"] != "text" or block["text"].strip())
        and (block["type"] != "thinking" or block.get("signature"))
    ]
    if not kept or kept[-1]["type"] in ("thinking", "redacted_thinking"):
        kept.append({"type": "text", "text": wire.EMPTY_REPLY})
    return kept


def _usage(raw: Json) -> Usage:
    read, written = count(raw, "cache_read_input_tokens"), count(raw, "cache_creation_input_tokens")
    return Usage(
        input_tokens=count(raw, "input_tokens") + read + written,
        output_tokens=count(raw, "output_tokens"),
        cache_read_tokens=read,
        cache_write_tokens=written,
        reasoning_tokens=count(raw, "output_tokens_details", "thinking_tokens"),
    )
