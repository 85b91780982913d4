"""OpenAI's Responses API, which stores nothing."""

import re
from itertools import count

from tests.support.model_servers.openai_server import OpenAIServer
from tests.support.model_servers.server import digest, pieces, require

_CALLS = {"function_call": "arguments", "custom_tool_call": "input"}
_INCOMPLETE = {"token_limit": "max_output_tokens", "blocked": "content_filter", "unknown": "account_disabled"}


class ResponsesServer(OpenAIServer):
    model = "openai/gpt-5.4-mini"
    path = "/v1/responses"
    closing_events = 1
    fields = frozenset(
        {"model", "input", "instructions", "stream", "store", "include", "tools", "tool_choice", "max_output_tokens"}
        | {"reasoning", "text", "temperature", "top_p", "service_tier", "parallel_tool_calls", "metadata"}
        | {"prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"}
    )

    def read(self, seen):
        body = seen.body
        self.check_fields(body | {"tools": _tools(body)})
        require(body["stream"] is True and body["store"] is False, "This server only streams, and stores nothing.")
        for tool in _tools(body):
            is_function = tool["type"] == "function" and tool["parameters"]["type"] == "object"
            require(is_function or tool["type"] == "custom", "Invalid 'tools'.")
            self.check_name(tool["name"])
        seen.cap = body.get("max_output_tokens")
        has_one_context = re.fullmatch(r"gpt-5(\.[12])?", seen.model)
        require(not has_one_context or "context" not in body.get("reasoning", {}), "Unsupported: 'reasoning.context'.")
        seen.system = body.get("instructions") or ""
        seen.add_text(seen.system)
        items, waiting, ids, in_reply = body["input"], set(), set(), False
        for item, following in zip(items, [*items[1:], {"role": "user"}], strict=True):
            if _from_model(item):
                if not in_reply:
                    require(not waiting, f"No tool output found for function call {min(waiting, default='')}.")
                    seen.add_reply()
                require("id" not in item or item["id"] not in ids, f"Duplicate item found with id {item.get('id')}.")
                self._read_output(seen, item, following, ids, waiting)
                ids.add(item.get("id"))
            elif item.get("type") in ("function_call_output", "custom_tool_call_output"):
                require(item["call_id"] in waiting, f"No tool call found for function call output {item['call_id']}.")
                waiting.remove(item["call_id"])
                self._read_input(seen, item["output"], seen.results)
            elif item.get("type") != "additional_tools":
                self._read_input(seen, item["content"], seen.said)
            in_reply = _from_model(item)
        require(not waiting, f"No tool output found for function call {min(waiting, default='')}.")
        self.check_images(seen)

    def _read_input(self, seen, content, to):
        for part in [{"type": "input_text", "text": content}] if isinstance(content, str) else content:
            require(part["type"] in ("input_text", "input_image"), f"Invalid value: '{part['type']}'.")
            if part["type"] == "input_image":
                self.add_image_url(seen, part["image_url"])
            else:
                seen.add_text(part["text"], to)

    def _read_output(self, seen, item, following, ids, waiting):
        name = item.get("id", "")
        if name.endswith("_thought"):
            require(f"rs_{name.split('_')[1]}" in ids, f"Item '{name}' was provided without its 'reasoning' item.")
        if item.get("type") == "reasoning":
            require(item.get("encrypted_content"), f"Item '{name}' not found. Items are not persisted.", 404)
            sealed = item["encrypted_content"] == digest(name, item["summary"])
            require(sealed, f"The encrypted content for item {name} could not be verified.")
            require(_from_model(following), f"Item '{name}' was provided without its required following item.")
        elif item.get("type") in _CALLS:
            self.check_name(item["name"])
            waiting.add(item["call_id"])
            seen.add_text(item[_CALLS[item["type"]]])
        else:
            require(not name or item.get("phase"), f"Item '{name}' has lost its phase.")
            seen.add_text(str(item["content"]))

    def events(self, turn, seen):
        numbers = count()
        return [event | {"sequence_number": next(numbers)} for event in self._events(turn, seen)]

    def _events(self, turn, seen):
        response = {"id": f"resp_{seen.turn}", "object": "response", "created_at": 1, "model": self.model_for(seen)}
        response["reasoning"] = {"effort": "none", "context": "current_turn"} | seen.body.get("reasoning", {})
        response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "service_tier": self.service_tier}
        yield {"type": "response.created", "response": response | {"status": "in_progress", "output": []}}
        output = list(_output(turn, seen))
        for index, item in enumerate(output):
            yield from _item_events(item, {"output_index": index})
        usage = seen.usage
        response["output"] = output
        response["usage"] = {
            "input_tokens": usage.input_tokens,
            "input_tokens_details": {
                "cached_tokens": usage.cache_read_tokens,
                "cache_write_tokens": usage.cache_write_tokens,
            },
            "output_tokens": usage.output_tokens,
            "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
            "total_tokens": usage.total_tokens,
        }
        if turn.stop in _INCOMPLETE:
            response |= {"status": "incomplete", "incomplete_details": {"reason": _INCOMPLETE[turn.stop]}}
        response.setdefault("status", "completed")
        yield {"type": f"response.{response['status']}", "response": response}

    def stream_error(self):
        error = {"code": "server_error", "message": "The model failed to generate a response."}
        return {"type": "response.failed", "response": {"status": "failed", "error": error}}


def _tools(body):
    """Codex puts its tools in namespaces, and for newer models among the input."""
    holders = [body, *(item for item in body["input"] if item.get("type") == "additional_tools")]
    offered = [tool for holder in holders for tool in holder.get("tools", ())]
    return [tool for one in offered for tool in (one["tools"] if one["type"] == "namespace" else [one])]


def _from_model(item):
    return item.get("role") == "assistant" or item.get("type") in ("reasoning", *_CALLS)


def _output(turn, seen):
    suffix = "_thought" if turn.thinking else ""
    status = "incomplete" if turn.stop in _INCOMPLETE else "completed"
    if turn.thinking:
        name, summary = f"rs_{seen.turn}", [{"type": "summary_text", "text": turn.thinking}]
        sealed = "reasoning.encrypted_content" in seen.body.get("include", ())
        yield {
            "type": "reasoning",
            "id": name,
            "summary": summary,
            "encrypted_content": digest(name, summary) if sealed else None,
        }
    if turn.text or turn.stop == "refusal":
        part = {"type": "output_text", "text": turn.text, "annotations": []}
        yield {
            "type": "message",
            "id": f"msg_{seen.turn}{suffix}",
            "role": "assistant",
            "status": status,
            "phase": "commentary" if turn.calls else "final_answer",
            "content": [{"type": "refusal", "refusal": turn.text} if turn.stop == "refusal" else part],
        }
    for place, call in enumerate(turn.calls):
        names = {"id": f"fc_{seen.turn}_{place}{suffix}", "call_id": f"call_{seen.turn}_{place}", "name": call.name}
        is_custom = any(tool["type"] == "custom" and tool["name"] == call.name for tool in _tools(seen.body))
        kind = "custom_tool_call" if is_custom else "function_call"
        yield {"type": kind, **names, _CALLS[kind]: call.arguments, "status": status}


def _item_events(item, where):
    # The first copy of a reasoning item is partial.
    start = {"reasoning": {"summary": [], "encrypted_content": "partial"}, "message": {"content": []}}
    start["custom_tool_call"] = {"input": ""}
    yield {"type": "response.output_item.added", **where, "item": item | start.get(item["type"], {"arguments": ""})}
    inside = where | {"item_id": item["id"]}
    for piece in pieces(item.get("arguments", "")):
        yield {"type": "response.function_call_arguments.delta", **inside, "delta": piece}
    for part in item.get("content", ()):
        if "text" in part:
            yield {"type": "response.content_part.added", **inside, "content_index": 0, "part": part | {"text": ""}}
            for piece in pieces(part["text"]):
                yield {
                    "type": "response.output_text.delta",
                    **inside,
                    "content_index": 0,
                    "delta": piece,
                    "logprobs": [],
                }
    yield {"type": "response.output_item.done", **where, "item": item}
