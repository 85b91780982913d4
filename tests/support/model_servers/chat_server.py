"""Chat Completions: OpenAI's rules, with those of the compatible servers that reason or fill a chat template."""

import json

from tests.support.model_servers.openai_server import OpenAIServer
from tests.support.model_servers.server import digest, pieces, require

_STOPS = {"token_limit": "length", "blocked": "content_filter", "unknown": "account_disabled"}


class ChatServer(OpenAIServer):
    """A call's id holds a digest of the reasoning before it, which must come back. It also answers unstreamed."""

    model = "openai-chat/gpt-5.4-mini"
    path = "/v1/chat/completions"
    closing_events = 3
    reports_usage = True
    fields = frozenset(
        {"model", "messages", "stream", "stream_options", "tools", "tool_choice", "max_completion_tokens", "max_tokens"}
        | {
            "reasoning_effort",
            "temperature",
            "top_p",
            "seed",
            "service_tier",
            "parallel_tool_calls",
            "prompt_cache_key",
        }
    )

    def read(self, seen):
        body = seen.body
        self.check_fields(body)
        for tool in body.get("tools", ()):
            require(tool["type"] == "function" and tool["function"]["parameters"]["type"] == "object", "Invalid tools.")
            self.check_name(tool["function"]["name"])
        seen.cap = body.get("max_completion_tokens") or body.get("max_tokens")
        require(  # BerriAI/litellm 34569
            not (seen.model.startswith("gpt-5.6") and body.get("tools")) or body.get("reasoning_effort") == "none",
            f"Function tools with reasoning_effort are not supported for {seen.model} in /v1/chat/completions. "
            "Please use /v1/responses instead.",
        )
        waiting = set()
        for message in body["messages"]:
            role = message["role"]
            if role == "tool":
                require(message["tool_call_id"] in waiting, "A 'tool' message must answer preceding 'tool_calls'.")
                waiting.remove(message["tool_call_id"])
            else:
                require(not waiting, "An assistant message with 'tool_calls' must be followed by tool messages.")
            if role == "assistant":
                waiting = self._read_reply(seen, message)
            else:
                self._read_content(seen, role, message["content"])
        require(not waiting, "An assistant message with 'tool_calls' must be followed by tool messages.")
        self.check_images(seen)

    def _read_content(self, seen, role, content):
        for part in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if part["type"] == "image_url":
                require(role == "user", "Image URLs are only allowed for messages with role 'user'.")
                self.add_image_url(seen, part["image_url"]["url"])
            elif part["type"] == "input_audio":
                require(
                    role == "user" and "audio" in seen.model, "Content blocks are expected to be text or image_url."
                )
                require(part["input_audio"]["format"] == "mp3", "Invalid 'input_audio.format'.")
                self.add_track(seen, part["input_audio"]["data"])
            else:
                seen.add_text(part["text"], {"user": seen.said, "tool": seen.results, "system": None}[role])
                seen.system += part["text"] if role == "system" else ""

    def _read_reply(self, seen, message):
        seen.add_reply()
        calls = message.get("tool_calls") or []
        require(calls or message.get("tool_calls") is None, "Invalid 'tool_calls': empty array.")
        require(calls or message.get("content"), "An assistant message must have 'content' or 'tool_calls'.")
        seen.add_text(str(message.get("content")))
        for call in calls:
            require(
                call["type"] == "function" and isinstance(json.loads(call["function"]["arguments"]), dict), "Bad call."
            )
            self.check_name(call["function"]["name"])
            seen.add_text(call["function"]["arguments"])
            if seal := call["id"].partition("_thought")[2]:
                returned = digest(message.get("reasoning_content")).startswith(seal)
                require(returned, "The `reasoning_content` in the thinking mode must be passed back to the API.")
        require(len({call["id"] for call in calls}) == len(calls), "Duplicate tool call ids.")
        return {call["id"] for call in calls}

    def framed(self, event):
        return f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n"

    def events(self, turn, seen):
        chunk = {"id": f"chatcmpl-{seen.turn}", "object": "chat.completion.chunk", "created": 1}
        chunk |= {"model": self.model_for(seen), "service_tier": self.service_tier}
        for delta in self._deltas(turn, seen):
            yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
        yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": _finish_reason(turn)}]}
        asked = self.reports_usage and seen.body.get("stream_options", {}).get("include_usage")
        yield chunk | {"choices": [], "usage": _usage(seen.usage) if asked else None}
        yield "[DONE]"

    def _deltas(self, turn, seen):
        yield {"role": "assistant", "content": ""}
        yield from ({"reasoning_content": piece} for piece in pieces(turn.thinking))
        yield from ({"refusal" if turn.stop == "refusal" else "content": piece} for piece in pieces(turn.text))
        for index, call in enumerate(_calls(turn, seen)):
            yield {"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]}
            for piece in pieces(call["function"]["arguments"]):
                yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}

    def unstreamed(self, turn, seen):
        if seen.body.get("stream"):
            return None
        message = {"role": "assistant", "content": turn.text, "tool_calls": _calls(turn, seen) or None}
        message |= {"reasoning_content": turn.thinking} if turn.thinking else {}
        choice = {"index": 0, "message": message, "finish_reason": _finish_reason(turn)}
        head = {"id": f"chatcmpl-{seen.turn}", "object": "chat.completion", "created": 1, "model": seen.model}
        return head | {"choices": [choice], "usage": _usage(seen.usage)}


def _calls(turn, seen):
    seal = f"_thought{digest(turn.thinking)[:8]}" if turn.thinking else ""
    return [
        {
            "id": f"call_{seen.turn}_{place}{seal}",
            "type": "function",
            "function": {"name": call.name, "arguments": call.arguments},
        }
        for place, call in enumerate(turn.calls)
    ]


def _finish_reason(turn):
    if turn.stop in ("complete", "refusal"):
        return "tool_calls" if turn.calls else "stop"
    return _STOPS.get(turn.stop, turn.stop)


def _usage(usage):
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.total_tokens,
        "prompt_tokens_details": {
            "cached_tokens": usage.cache_read_tokens,
            "cache_write_tokens": usage.cache_write_tokens,
        },
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
    }
