"""What the bridge sends back: a whole reply, or an error, in the form that the agent asked for."""

import json
import secrets
import time
from dataclasses import dataclass

from harness.agent.external.rules import Admitted
from harness.models.protocol import Reply, Stop
from harness.models.wire import Json


@dataclass(frozen=True)
class HttpAnswer:
    """An HTTP response for the agent. Its body is always complete, even when it is an event stream."""

    status: int
    content: bytes
    content_type: str = "application/json"


def error_answer(message: str, code: str, status: int = 400) -> HttpAnswer:
    """Build an error response whose body both OpenAI's clients and Anthropic's can read."""
    error = {"type": "invalid_request_error", "code": code, "param": None, "message": message}
    return HttpAnswer(status, json.dumps({"type": "error", "error": error}).encode())


def reply_answer(request: Admitted, reply: Reply, model: str) -> HttpAnswer:
    """Encode a reply in the agent's API: as server-sent events if it asked for a stream, else as one JSON body.

    The provider always streams, so that body is assembled from the stream.
    """
    if not request.streams:
        whole = _completion(reply, model) if request.api == "chat" else _WHOLE[request.api](reply)
        return HttpAnswer(200, json.dumps(whole).encode())
    if request.api == "chat":
        chunks = _chunks(_completion(reply, model), request.wants_usage)
        frames = [f"data: {data}\n\n" for data in (*map(json.dumps, chunks), "[DONE]")]
    else:
        frames = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in reply.events]
    return HttpAnswer(200, "".join(frames).encode(), "text/event-stream")


def _completion(reply: Reply, model: str) -> Json:
    message = dict(reply.state)
    if calls := message.pop("tool_calls", None):
        message["tool_calls"] = [{"type": "function"} | call for call in calls]
    finish = "length" if reply.stop is Stop.TOKEN_LIMIT else "tool_calls" if calls else "stop"
    usage = reply.usage
    counts = {"prompt_tokens": usage.input_tokens, "completion_tokens": usage.output_tokens}
    return {
        "id": f"chatcmpl-{secrets.token_hex(12)}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": reply.model or model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {**reply.raw_usage, **counts, "total_tokens": usage.total_tokens},
    }


def _chunks(completion: Json, wants_usage: bool) -> list[Json]:
    (choice,) = completion["choices"]
    head = {name: completion[name] for name in ("id", "created", "model")} | {"object": "chat.completion.chunk"}
    delta = dict(choice["message"])
    if calls := delta.get("tool_calls"):
        delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(calls)]
    return [
        head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
        *([head | {"choices": [], "usage": completion["usage"]}] if wants_usage else []),
    ]


def _response(reply: Reply) -> Json:
    last: Json = next(event["response"] for event in reversed(reply.events) if "response" in event)
    return last | {"output": reply.state}


def _message(reply: Reply) -> Json:
    message: Json = {}
    for event in reply.events:
        message |= {"message_start": event.get("message"), "message_delta": event.get("delta")}.get(event["type"]) or {}
    return message | {"content": reply.state, "usage": dict(reply.raw_usage)}


_WHOLE = {"responses": _response, "messages": _message}
