"""Servers that offer Chat Completions with rules of their own, as their SDKs and users' reports describe them."""

import json
import re
from itertools import pairwise

from tests.support.model_servers.chat_server import ChatServer
from tests.support.model_servers.server import Refusal, digest, pieces, require


class CompatibleServer(ChatServer):
    """It knows none of OpenAI's newer fields, and has its own words for an overflow."""

    model = "openai-chat/local"
    fields = ChatServer.fields - {"prompt_cache_key", "max_completion_tokens"}
    overflow_words = "total message size 9 exceeds limit"

    def refusal_for(self, kind, seen):
        return Refusal(self.overflow_words) if kind == "overflow" else super().refusal_for(kind, seen)


class ZaiServer(CompatibleServer):
    """vectorize-io/hindsight 4246."""

    model = "openai-chat/glm-5"
    overflow_words = "Prompt exceeds max length"

    def read(self, seen):
        require(seen.body.get("tool_choice", "auto") == "auto", "Tool choice must be auto")
        super().read(seen)


class FireworksServer(CompatibleServer):
    """Fireworks' FAQ: without a cap, a reply ends at about 2,000 tokens."""

    model = "openai-chat/accounts/fireworks/models/qwen4-max"
    default_cap = 2048


class DeepSeekServer(CompatibleServer):
    """craft-ai-agents/craft-agents-oss 703: it sends reasoning that is empty, and wants even that back."""

    model = "openai-chat/deepseek-v4-pro"
    fields = CompatibleServer.fields | {"thinking"}

    def _read_reply(self, seen, message):
        returned = not message.get("tool_calls") or "reasoning_content" in message
        require(returned, "The `reasoning_content` in the thinking mode must be passed back to the API.")
        return super()._read_reply(seen, message)

    def _deltas(self, turn, seen):
        yield {"role": "assistant", "content": None, "reasoning_content": ""}
        yield from super()._deltas(turn, seen)


class MistralServer(CompatibleServer):
    """NousResearch/hermes-agent 20154 for the order of roles, and mistralai/client-python 511 for typed content."""

    model = "openai-chat/mistral-large-4"
    max_images = 8
    overflow_words = "Prompt contains 9 tokens, too large for model with 8 maximum context length"

    def read(self, seen):
        messages = seen.body["messages"]
        for before, message in pairwise(messages):
            require((before["role"], message["role"]) != ("tool", "user"), "Unexpected role 'user' after role 'tool'")
            extra = message.keys() - {"role", "content", "tool_calls", "tool_call_id", "name", "prefix"}
            require(not extra, f"Extra inputs are not permitted: {extra}", 422)
            ids = [call["id"] for call in message.get("tool_calls") or ()]
            require(all(re.fullmatch("[a-zA-Z0-9]{9}", one) for one in ids), "Tool call id must have a length of 9.")
        super().read(seen)

    def _read_reply(self, seen, message):
        if message.get("content") == "(continued)":  # No turn of the script.
            return set()
        return super()._read_reply(seen, message)

    def _deltas(self, turn, seen):
        for piece in pieces(turn.thinking):
            yield {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": piece}]}]}
        for place, piece in enumerate(pieces(turn.text)):
            yield {"content": piece if place else [{"type": "text", "text": piece}]}
        for index, call in enumerate(turn.calls):
            yield {"tool_calls": [{"id": digest(seen.turn, index)[:9], "index": index, "function": vars(call)}]}


class OpenRouterServer(CompatibleServer):
    """Gemini there: OpenRouterTeam/ai-sdk-provider 381. The cause of an error is in `metadata.raw`."""

    model = "openai-chat/google/gemini-3.1-pro-preview"
    fields = CompatibleServer.fields | {"usage"}
    overflow_words = "The input token count (9) exceeds the maximum number of tokens allowed (8)."

    def _read_reply(self, seen, message):
        if calls := message.get("tool_calls"):
            signatures = [detail.get("data") for detail in message.get("reasoning_details") or ()]
            require(digest(calls[0]["id"]) in signatures, "Function call is missing a thought_signature.")
        return super()._read_reply(seen, {"reasoning_content": message.get("reasoning")} | message)

    def _deltas(self, turn, seen):
        for delta in super()._deltas(turn, seen):
            if (call := delta.get("tool_calls", [{}])[0]).get("id") and not call["index"]:
                yield {"reasoning_details": [{"type": "reasoning.encrypted", "data": digest(call["id"]), "index": 0}]}
            yield {"reasoning": delta["reasoning_content"]} if "reasoning_content" in delta else delta

    def error(self, status, message, code=None):
        if status != 400:
            return {"error": {"message": message, "code": status}}
        raw = json.dumps({"error": {"message": message}})
        return {"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw}}}


class OneIndexServer(CompatibleServer):
    """NousResearch/hermes-agent 62940: parallel calls all have index 0, and one id."""

    def _deltas(self, turn, seen):
        for delta in super()._deltas(turn, seen):
            for call in delta.get("tool_calls", ()):
                call |= {"index": 0} | ({"id": "call_0"} if "id" in call else {})
            yield delta
