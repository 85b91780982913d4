"""Anthropic's Messages API."""

import re

from tests.support.model_servers.server import ModelServer, Refusal, digest, pieces, require

_FIELDS = {
    *("model", "max_tokens", "messages", "system", "stream", "tools", "tool_choice", "thinking", "output_config"),
    *("cache_control", "metadata", "service_tier", "speed", "inference_geo", "stop_sequences"),
}
_BLOCK_FIELDS = {
    "text": {"text", "citations", "cache_control"},
    "image": {"source", "cache_control"},
    "thinking": {"thinking", "signature"},
    "tool_use": {"id", "name", "input", "caller", "cache_control"},
    "tool_result": {"tool_use_id", "content", "is_error", "cache_control"},
}
_STOPS = {"token_limit": "max_tokens", "blocked": "refusal", "incomplete": "pause_turn", "unknown": "account_disabled"}
_ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


class AnthropicServer(ModelServer):
    """A signature covers its thinking and all that came before it, and holds at any instance of this server."""

    model = "anthropic/claude-sonnet-4-6"
    key_variable = "ANTHROPIC_API_KEY"
    path = "/v1/messages"
    closing_events = 2
    max_output_tokens = 128_000

    def key_in(self, headers):
        return headers.get("x-api-key") or super().key_in(headers)

    def read(self, seen):
        body = seen.body
        require("anthropic-version" in seen.headers, "anthropic-version: header is required")
        require(body.keys() <= _FIELDS, f"{min(body.keys() - _FIELDS, default='')}: Extra inputs are not permitted")
        seen.cap = body["max_tokens"]
        require(seen.cap > 0, "max_tokens: must be positive")
        require(body["stream"] is True, "This server only streams")
        for tool in body.get("tools", ()):
            require(tool["name"] and tool["input_schema"]["type"] == "object", "tools: input_schema must be an object")
        seen.system = "".join(block["text"] for block in _blocks(body.get("system", [])))
        seen.add_text(seen.system)
        roles = [message["role"] for message in body["messages"]]
        require(roles and roles[0] == roles[-1] == "user", "The conversation must start and end with a user message")
        require(_marks(body) <= 4, "A maximum of 4 blocks with cache_control may be provided")
        seen.history, waiting, used = digest(seen.system), [], set()
        for place, message in enumerate(body["messages"]):
            blocks = _blocks(message["content"])
            require(blocks, f"messages.{place}: all messages must have non-empty content")
            answered = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
            require(
                set(answered) == set(waiting),
                f"messages.{place}: `tool_use` ids were found without `tool_result` blocks immediately after",
            )
            results = [block for block in blocks if block["type"] == "tool_result"]
            require(len(results) == len(waiting), f"messages.{place}: unexpected `tool_use_id` in `tool_result` blocks")
            for block in blocks:
                _check_block(block)
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
            require(not used & set(waiting), f"messages.{place}: `tool_use` ids must be unique")
            used.update(waiting)
            (self._read_reply if message["role"] == "assistant" else self._read_user)(seen, blocks)
            seen.history = digest(seen.history, _unmarked(blocks))
        require(not used or body.get("tools"), "Requests which include `tool_use` blocks must define `tools`")
        require(len(seen.images) <= self.max_images, f"too much media: {len(seen.images)} images > {self.max_images}")

    def _read_user(self, seen, blocks, to=None):
        for block in blocks:
            if block["type"] == "text":
                seen.add_text(block["text"], seen.said if to is None else to)
            elif block["type"] == "image":
                self.add_image(seen, block["source"]["media_type"], block["source"]["data"])
            else:
                content = _blocks(block["content"])
                for part in content:
                    _check_block(part)
                    require(part["type"] == "text" or not block.get("is_error"), "all content must be type `text`")
                self._read_user(seen, content, seen.results)

    def _read_reply(self, seen, blocks):
        seen.add_reply()
        require(blocks[-1]["type"] != "thinking", "The final block in an assistant message cannot be `thinking`")
        for block in blocks:
            seen.add_text(block.get("text") or block.get("thinking") or str(block.get("input")))
            if block["type"] == "thinking":
                signed = block["signature"] == digest(seen.history, block["thinking"])
                require(signed, "Invalid `signature` in `thinking` block")
            if block["type"] == "tool_use" and block["id"].endswith("_thought"):
                require(blocks[0]["type"] == "thinking", "Expected `thinking` before `tool_use`")

    def caches(self, seen):
        return "cache_control" in seen.body or _marks(seen.body["messages"][-1]) > 0

    def cache_lifetime(self, seen):
        """Five minutes, unless the marks ask for an hour."""
        return (
            3600 if seen.body.get("system", [{}])[0].get("cache_control", {}).get("ttl") == "1h" else self.cache_seconds
        )

    def cache_writes(self, seen, read):
        return seen.tokens - read if self.caches(seen) else 0

    def events(self, turn, seen):
        usage = seen.usage
        counts = {
            "input_tokens": usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens,
            "cache_creation_input_tokens": usage.cache_write_tokens,
            "cache_read_input_tokens": usage.cache_read_tokens,
            "output_tokens": 1,
            "service_tier": "standard",
        }
        message = {
            "id": f"msg_{seen.turn}",
            "type": "message",
            "role": "assistant",
            "model": self.model_for(seen),
            "content": [],
        }
        yield {"type": "message_start", "message": message | {"stop_reason": None, "usage": counts}}
        yield {"type": "ping"}
        for index, (block, deltas) in enumerate(_content(turn, seen)):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            for delta in deltas:
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        stop = _STOPS.get(turn.stop, "tool_use" if turn.calls else "end_turn")
        output = {
            "output_tokens": usage.output_tokens,
            "output_tokens_details": {"thinking_tokens": usage.reasoning_tokens},
        }
        yield {"type": "message_delta", "delta": {"stop_reason": stop, "stop_sequence": None}, "usage": output}
        yield {"type": "message_stop"}

    def error(self, status, message, code=None):
        return {"type": "error", "error": {"type": _ERRORS.get(status, "api_error"), "message": message}}

    def stream_error(self):
        return self.error(529, "Overloaded")

    def refusal_for(self, kind, seen):
        return {
            "bad_key": Refusal("invalid x-api-key", 401),
            "no_credit": Refusal("Your credit balance is too low to access the Anthropic API."),
            "overflow": Refusal(f"prompt is too long: {seen.tokens} tokens > {self.context_window} maximum"),
        }[kind]


def _content(turn, seen):
    if turn.thinking:
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(turn.thinking)]
        if turn.text or turn.calls or turn.stop == "complete":  # Thinking that is cut short has no signature.
            deltas.append({"type": "signature_delta", "signature": digest(seen.history, turn.thinking)})
        yield {"type": "thinking", "thinking": "", "signature": ""}, deltas
    if turn.text:
        yield {"type": "text", "text": ""}, [{"type": "text_delta", "text": piece} for piece in pieces(turn.text)]
    for place, call in enumerate(turn.calls):
        call_id = f"toolu_{seen.turn}_{place}{'_thought' if turn.thinking else ''}"
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in ["", *pieces(call.arguments)]]
        yield {"type": "tool_use", "id": call_id, "name": call.name, "input": {}}, deltas


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _check_block(block):
    extra = block.keys() - _BLOCK_FIELDS[block["type"]] - {"type"}
    require(not extra, f"{block['type']}.{min(extra, default='')}: Extra inputs are not permitted")
    if block["type"] == "text":
        require(block["text"].strip(), "text content blocks must contain non-whitespace text")
    if block["type"] == "tool_use":
        require(isinstance(block["input"], dict), "tool_use.input: Input should be a valid dictionary")
        require(re.fullmatch(r"[\w-]+", block["id"]), "tool_use.id: String should match pattern")
        require(0 < len(block["name"]) <= 200, "tool_use.name: String should have 1 to 200 characters")


def _marks(value):
    if isinstance(value, list):
        return sum(map(_marks, value))
    if not isinstance(value, dict):
        return 0
    return ("cache_control" in value) + sum(_marks(value.get(name)) for name in ("system", "messages", "content"))


def _unmarked(blocks):
    """Moving a cache mark does not change a conversation."""
    return [
        {
            name: _unmarked(_blocks(value)) if name == "content" else value
            for name, value in block.items()
            if name != "cache_control"
        }
        for block in blocks
    ]
