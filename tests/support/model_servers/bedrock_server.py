"""Bedrock's ConverseStream, which only litellm speaks."""

import json
import struct
import zlib

from tests.support.model_servers.server import ModelServer, Refusal, digest, pieces, require

_STOPS = {"token_limit": "max_tokens", "blocked": "content_filtered", "unknown": "account_disabled"}


class BedrockServer(ModelServer):
    """BerriAI/litellm 41529: without a cap, Claude gets 4,096 tokens a reply. No tool choice turns tools off."""

    model = "litellm/bedrock/us.anthropic.claude-sonnet-4-6"
    key_variable = "AWS_BEARER_TOKEN_BEDROCK"
    path = r"/v1/model/[\w.%-]+/converse-stream"
    closing_events = 2
    default_cap = 4096

    @property
    def env(self):
        return super().env | {"AWS_REGION_NAME": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}

    def read(self, seen):
        body = seen.body
        seen.cap = body.get("inferenceConfig", {}).get("maxTokens")
        require(body.get("toolConfig", {}).get("toolChoice", {}).keys() <= {"auto", "any", "tool"}, "Bad toolChoice.")
        seen.system = "".join(block.get("text", "") for block in body["system"])
        seen.add_text(seen.system)
        waiting = set()
        for place, message in enumerate(body["messages"]):
            require(message["role"] == ("user", "assistant")[place % 2], "Roles must alternate.")
            blocks = message["content"]
            answered = {block["toolResult"]["toolUseId"] for block in blocks if "toolResult" in block}
            require(answered == waiting, "Expected toolResult blocks for each toolUse.")
            waiting = {block["toolUse"]["toolUseId"] for block in blocks if "toolUse" in block}
            require(not waiting or "toolConfig" in body, "The toolConfig field must be defined.")
            if place % 2:
                seen.add_reply()
                seen.add_text(str(blocks))
                thought = blocks[0].get("reasoningContent", {}).get("reasoningText", {})
                signed = thought.get("signature") == digest(thought.get("text"))
                require(signed or not any(name.endswith("_thought") for name in waiting), "Invalid `signature`.")
            else:
                self._read_user(seen, blocks, seen.said)

    def _read_user(self, seen, blocks, to):
        for block in blocks:
            if "toolResult" in block:
                self._read_user(seen, block["toolResult"]["content"], seen.results)
            elif "image" in block:
                self.add_image(seen, f"image/{block['image']['format']}", block["image"]["source"]["bytes"])
            elif "text" in block:
                seen.add_text(block["text"], to)

    def events(self, turn, seen):
        yield "messageStart", {"role": "assistant"}
        thought = [{"text": piece} for piece in pieces(turn.thinking)] + [{"signature": digest(turn.thinking)}]
        blocks = [(None, [{"reasoningContent": part} for part in thought])] if turn.thinking else []
        blocks += [(None, [{"text": piece} for piece in pieces(turn.text)])] if turn.text else []
        for place, call in enumerate(turn.calls):
            start = {"toolUseId": f"tooluse_{seen.turn}_{place}{'_thought' * bool(turn.thinking)}", "name": call.name}
            blocks.append(({"toolUse": start}, [{"toolUse": {"input": piece}} for piece in pieces(call.arguments)]))
        for index, (start, deltas) in enumerate(blocks):
            where = {"contentBlockIndex": index}
            if start:
                yield "contentBlockStart", where | {"start": start}
            yield from (("contentBlockDelta", where | {"delta": delta}) for delta in deltas)
            yield "contentBlockStop", where
        yield "messageStop", {"stopReason": _STOPS.get(turn.stop, "tool_use" if turn.calls else "end_turn")}
        usage = seen.usage
        counts = {
            "inputTokens": usage.input_tokens - usage.cache_read_tokens,
            "cacheReadInputTokens": usage.cache_read_tokens,
            "outputTokens": usage.output_tokens,
            "totalTokens": usage.total_tokens,
        }
        yield "metadata", {"usage": counts}

    def framed(self, event):
        """AWS's binary event stream."""
        kind, payload = event[0], json.dumps(event[1]).encode()
        headers = b"".join(
            struct.pack(f"!B{len(name)}sBH{len(value)}s", len(name), name.encode(), 7, len(value), value.encode())
            for name, value in {
                ":event-type": kind,
                ":content-type": "application/json",
                ":message-type": "event",
            }.items()
        )
        prelude = struct.pack("!II", 16 + len(headers) + len(payload), len(headers))
        frame = prelude + struct.pack("!I", zlib.crc32(prelude)) + headers + payload
        return frame + struct.pack("!I", zlib.crc32(frame))

    def error(self, status, message, code=None):
        return {"message": message}

    def refusal_for(self, kind, seen):
        return Refusal("Input is too long for requested model.") if kind == "overflow" else Refusal("Forbidden", 403)
