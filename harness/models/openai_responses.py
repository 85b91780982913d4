"""OpenAI's Responses API, with nothing stored at OpenAI. A reply's state is its list of output items."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from harness.models import wire
from harness.models.failures import Failure
from harness.models.openai_client import OpenAIClient
from harness.models.protocol import Audio, Image, Message, Reply, Request, Stop, ToolCall, ToolResult, UserMessage
from harness.models.wire import Events, Json, count
from harness.usage import Usage

_INCOMPLETE = {"max_output_tokens": Stop.TOKEN_LIMIT, "content_filter": Stop.BLOCKED}


class OpenAIResponses(OpenAIClient):
    """The client for openai/ID."""

    prefix = "openai"
    api = "responses"

    def stream(self, request: Request) -> Events:
        """Post to /responses with the whole conversation, since nothing is stored at OpenAI."""
        if request.forwarded is not None:
            ours = {name: value for name, value in self._fields(request).items() if name != "instructions"}
            return self.post("/responses", wire.encoded(wire.overlaid(request.forwarded, ours)))
        messages = self._with_notices_in_results(request) if self._user_hides_reasoning else request.messages
        items = wire.separated(item for message in messages for item in self._forms[message])
        return self.post("/responses", wire.body(self._fields(request), "input", items))

    def read(self, events: Iterator[Json], request: Request) -> Reply:
        """Collect the finished output items. Raises Failure if the response failed or never ended."""
        items: dict[int, Json] = {}
        response: Json = {}
        for event in events:
            match event["type"]:
                case "response.output_item.done":  # Only this copy of a reasoning item is sure to be whole.
                    items[event.get("output_index", len(items))] = event["item"]
                case "response.completed":
                    response = {"status": "completed"} | event["response"]
                case "response.incomplete":
                    response = event["response"] | {"status": "incomplete"}
                case "response.failed":
                    raise Failure(event["response"].get("error") or "the response failed")
                case "error":
                    raise Failure(event)
        if not response:
            raise Failure(wire.ENDED_EARLY)
        items = dict(enumerate(response.get("output") or ())) | items
        output = [items[index] for index in sorted(items)]
        parts = [part for item in output if item["type"] == "message" for part in item["content"]]
        thoughts = [
            part["text"]
            for item in output
            if item["type"] == "reasoning"
            for part in item.get("summary") or item.get("content") or ()
        ]
        usage = wire.served_usage(response)
        return Reply(
            text="\n\n".join(part.get("text") or part.get("refusal") or "" for part in parts),
            thinking="\n\n".join(thoughts),
            tool_calls=tuple(_call(item) for item in output if item["type"].endswith("_call") and item.get("call_id")),
            stop=_stop(response, parts),
            stop_detail=(response.get("incomplete_details") or {}).get("reason") or response["status"],
            model=response.get("model"),
            reasoning=wire.reasoning_setting({"reasoning": response.get("reasoning")}),
            usage=Usage(
                input_tokens=count(usage, "input_tokens"),
                output_tokens=count(usage, "output_tokens"),
                cache_read_tokens=count(usage, "input_tokens_details", "cached_tokens"),
                cache_write_tokens=count(usage, "input_tokens_details", "cache_write_tokens"),
                reasoning_tokens=count(usage, "output_tokens_details", "reasoning_tokens"),
            ),
            raw_usage=usage,
            state=output,
        )

    @property
    def _user_hides_reasoning(self) -> bool:
        """Whether the model loses its earlier reasoning at each user message, and cannot be told not to."""
        return bool(contexts := self.limits.reasoning_contexts) and "all_turns" not in contexts

    def _with_notices_in_results(self, request: Request) -> list[Message]:
        """Append each notice to the tool result before it. Only the request for a summary stays a user message."""
        messages: list[Message] = []
        for message in request.messages:
            asks_for_summary = request.purpose == "summary" and message is request.messages[-1]
            if (
                isinstance(message, UserMessage)
                and messages
                and isinstance(messages[-1], ToolResult)
                and not asks_for_summary
            ):
                messages[-1] = replace(messages[-1], text=f"{messages[-1].text}\n\n{message.text}")
            else:
                messages.append(message)
        return messages

    @cached_property
    def _forms(self) -> wire.Forms[list[bytes]]:
        return wire.Forms(lambda message: [wire.encoded(item) for item in self._items(message)])

    def _fields(self, request: Request) -> Json:
        fields: Json = {"model": self.model_id, "instructions": request.system, "stream": True, "store": False}
        if self.limits.reasoning:
            fields["include"] = ["reasoning.encrypted_content"]
        if request.max_output_tokens:
            fields["max_output_tokens"] = request.max_output_tokens
        fields |= self.cache_key(request) | self.entry.options
        if "all_turns" in self.limits.reasoning_contexts and isinstance(chosen := fields.get("reasoning", {}), dict):
            fields["reasoning"] = {"context": "all_turns"} | chosen  # Or each notice would hide earlier reasoning.
        if request.tools:
            fields["tools"] = [
                {
                    "type": "function",
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": dict(tool.parameters),
                    "strict": False,
                }
                for tool in request.tools
            ]
            if request.forbid_tools:
                fields["tool_choice"] = "none"
        return fields

    def _items(self, message: Message) -> list[Json]:
        if isinstance(message, UserMessage):
            parts = [_part(part) for part in (message.text, *message.parts)]
            return [{"role": "user", "content": parts if message.parts else message.text}]
        if isinstance(message, Reply):
            return _reply_items(message)
        text, image = self.shown(message)
        output = [_part(text), _part(image)] if image else text
        return [{"type": "function_call_output", "call_id": message.call_id, "output": output}]


def _part(part: str | Image | Audio) -> Json:
    assert not isinstance(part, Audio), "this API takes no audio"
    if isinstance(part, Image):
        return {"type": "input_image", "image_url": wire.data_url(part), "detail": "auto"}
    return {"type": "input_text", "text": part}


def _call(item: Json) -> ToolCall:
    """Make a ToolCall of any call item, including an external agent's free-text tools and the API's built-in ones."""
    written = next((item[name] for name in ("arguments", "input", "action", "operation") if item.get(name)), "")
    arguments = written if isinstance(written, str) else wire.encoded(written).decode()
    return ToolCall(item["call_id"], item.get("name", item["type"].removesuffix("_call")), arguments)


def _stop(response: Json, parts: list[Json]) -> Stop:
    if response["status"] != "completed":
        return _INCOMPLETE.get((response.get("incomplete_details") or {}).get("reason", ""), Stop.UNKNOWN)
    return Stop.REFUSAL if any(part["type"] == "refusal" for part in parts) else Stop.COMPLETE


def _reply_items(reply: Reply) -> list[Json]:
    items = reply.state or [
        {"type": "message", "role": "assistant", "content": reply.text or wire.EMPTY_REPLY},
        *(
            {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
            for call in reply.tool_calls
        ),
    ]
    # The API refuses a reasoning item that it would have to look up, and one that nothing follows.
    kept = [
        _valid_call(item) if item["type"] == "function_call" else item
        for item in items
        if item["type"] != "reasoning" or item.get("encrypted_content") or item.get("content")
    ]
    while kept and kept[-1]["type"] == "reasoning":
        kept.pop()
    return kept or [{"type": "message", "role": "assistant", "content": wire.EMPTY_REPLY}]


def _valid_call(item: Json) -> Json:
    return item | {
        "name": wire.valid_name(item["name"]),
        "arguments": wire.valid_arguments(item.get("arguments") or ""),
    }
