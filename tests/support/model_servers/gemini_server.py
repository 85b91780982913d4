"""Google's Gemini API, which only litellm speaks."""

import json

from tests.support.model_servers.server import ModelServer, Refusal, digest, pieces, require

_STOPS = {
    "complete": "STOP",
    "token_limit": "MAX_TOKENS",
    "blocked": "SAFETY",
    "incomplete": "MALFORMED_FUNCTION_CALL",
    "unknown": "ACCOUNT_DISABLED",
}
_STATUSES = {400: "INVALID_ARGUMENT", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}


class GeminiServer(ModelServer):
    """The first call of each reply is signed. Unlike the real API, it takes no dummy in place of the signature."""

    model = "litellm/gemini/gemini-3.1-pro-preview"
    key_variable = "GEMINI_API_KEY"
    path = r"/v1/models/[\w.-]+:streamGenerateContent\?alt=sse"
    closing_events = 1

    def key_in(self, headers):
        return headers.get("x-goog-api-key")

    def read(self, seen):
        body = seen.body
        seen.system = "".join(part["text"] for part in body["system_instruction"]["parts"])
        seen.add_text(seen.system)
        seen.cap = body.get("generationConfig", {}).get("max_output_tokens")
        waiting = 0
        for content in body["contents"]:
            parts = content["parts"]
            answers = [part["function_response"] for part in parts if "function_response" in part]
            require(len(answers) == waiting, "The number of function responses must equal that of function calls.")
            calls = [part for part in parts if "function_call" in part]
            waiting = len(calls)
            if content.get("role") == "model":
                seen.add_reply()
                seen.add_text(str(parts))
                signed = not calls or calls[0].get("thoughtSignature") == digest(calls[0]["function_call"]["name"])
                require(signed, "Function call is missing a valid thought_signature.")
                continue
            for answer in answers:
                seen.add_text(answer["response"]["content"], seen.results)
            for part in parts:
                if "text" in part:
                    seen.add_text(part["text"], seen.said)
                if part.get("inline_data", {}).get("mime_type") in ("audio/mp3", "audio/mpeg"):
                    self.add_track(seen, part["inline_data"]["data"])
                elif "inline_data" in part:
                    self.add_image(seen, part["inline_data"]["mime_type"], part["inline_data"]["data"])
        require(not waiting, "A function call must be followed by its response.")

    def framed(self, event):
        return f"data: {json.dumps(event)}\r\n\r\n"

    def events(self, turn, seen):
        parts = [{"text": piece, "thought": True} for piece in pieces(turn.thinking)]
        parts += [{"text": piece} for piece in pieces(turn.text)]
        for place, call in enumerate(turn.calls):
            signature = {} if place else {"thoughtSignature": digest(call.name)}
            parts.append({"functionCall": {"name": call.name, "args": json.loads(call.arguments)}, **signature})
        for part in parts:
            yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "index": 0}]}
        usage = seen.usage
        end = {"content": {"role": "model", "parts": [{"text": ""}]}, "index": 0, "finishReason": _STOPS[turn.stop]}
        counts = {
            "promptTokenCount": usage.input_tokens,
            "cachedContentTokenCount": usage.cache_read_tokens,
            "candidatesTokenCount": usage.output_tokens - usage.reasoning_tokens,
            "thoughtsTokenCount": usage.reasoning_tokens,
            "totalTokenCount": usage.total_tokens,
        }
        yield {
            "candidates": [end],
            "usageMetadata": counts,
            "modelVersion": self.served_by or self.model.split("/")[-1],
        }

    def error(self, status, message, code=None):
        if status == 429 and "depleted" not in message:  # OpenAI's words for an account without credit.
            message = "You exceeded your current quota, please check your plan and billing details."
        return {"error": {"code": status, "message": message, "status": _STATUSES.get(status, "INTERNAL")}}

    def refusal_for(self, kind, seen):
        return {
            "bad_key": Refusal("API key not valid. Please pass a valid API key."),
            "no_credit": Refusal("Your prepayment credits are depleted.", 429),
            "overflow": Refusal(f"The input token count ({seen.tokens}) exceeds the maximum number of tokens allowed."),
        }[kind]
