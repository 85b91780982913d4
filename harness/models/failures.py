"""Sorts a provider's error by what should happen next.

Wording is only a hint for size: the agent loop tries a smaller request after any BadRequest.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from harness.errors import AccountError, BadRequest, Blocked, ContextOverflow, RequestRejected, Transient
from paragone_base.retry import retry_after


class NoVision(RequestRejected):
    """The server takes no images for this model."""


def _wording(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


_BAD_KEY = _wording("authentication_error", "invalid_api_key", "api key not valid", "incorrect api key")
_NO_CREDIT = _wording(
    "insufficient[_ ](quota|balance|credits)",
    "billing_(error|hard_limit|not_active)",
    "credit balance is too low",
    "reached your .{0,30}usage limits",
    "spend_limit",
    "credits are depleted",
)
_RATE_LIMIT = _wording("rate[_ ]limit")
_TOO_LARGE = _wording("(request|payload|body|entity)[_ ](is )?too[_ ]large")
_TOO_MANY_TOKENS = _wording(
    "ContextWindowExceeded",
    "context[_ ](length|window|size|limit)",
    "(prompt|input) is too long",
    "maximum (prompt|model) length",
    "input token count.{0,30} exceeds",
)
_TOO_MANY_IMAGES = _wording(
    "too (many images|much media)",
    r"at most [1-9]\d* image",
    "(maximum|number of) .{0,24}images",
    "many-image requests",
)
_NO_VISION = _wording(
    "image(s| input|_url)s? (is|are) (not|only) supported",
    "not support (image|vision|multimodal)",
    "no endpoints found that support image",
    "not a multimodal model",
    "unknown variant .image_url",
    "at most 0 image",
    "output of tool call should be .input text",
)
_MODERATION = _wording(
    "content_filter",
    "content filtering policy",
    "ContentPolicyViolation",
    "(content|misalignment)_policy_violation",
    "(bio|cyber)_policy",
    "(prompt|input) was flagged",
    "data_inspection_failed",
    "content exists risk",
    "unsafe or sensitive content",
)
_OUR_FAULT = _wording("invalid_request_error", "invalid_prompt", "invalid_(base64_)?image", "data_residency")


@dataclass
class Failure(Exception):
    """An error as the provider gave it. `status` is None for one that came inside a stream or an HTTP 200."""

    body: Any
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def error(self) -> Mapping[str, Any]:
        """The error object in the body, unwrapped from a list or an `error` key. Plain text becomes its `message`."""
        body = self.body[0] if isinstance(self.body, list) and self.body else self.body
        inner = body.get("error") or body if isinstance(body, Mapping) else body
        return inner if isinstance(inner, Mapping) else {"message": inner}

    @property
    def message(self) -> str:
        """The provider's explanation, or else the body as JSON. It may hold a key, so it is not safe to show."""
        said = str(self.error.get("message") or self.error.get("detail") or json.dumps(self.body, default=str))
        metadata = self.error.get("metadata")  # OpenRouter keeps the cause here.
        return f"{said}: {metadata['raw']}" if isinstance(metadata, Mapping) and metadata.get("raw") else said


def classified(failure: Failure, said: str, provider: str, key_variable: str, model_hint: str) -> Exception:
    """Convert a failure to the error that says what to do next. `said` is its message, made safe to show."""
    code = failure.error.get("code")
    status = failure.status or (code if isinstance(code, int) and 400 <= code < 600 else None)
    clues = f"{failure.error.get('type')} {code} {failure.message[:4000]}"
    told = f"HTTP {status}: {said}" if status else said
    if status == 402 or _NO_CREDIT.search(clues):
        return AccountError(f"The {provider} account has no credit ({told}). Add credit, then run the same command.")
    if status == 401 or _BAD_KEY.search(clues):
        return AccountError(f"{provider} refused the key ({told}). Set {key_variable} to a valid key.")
    if status == 413 or _TOO_LARGE.search(clues):
        return ContextOverflow(told, "tokens" if "token" in clues.lower() else "bytes")
    if status == 429 or _RATE_LIMIT.search(clues):
        return Transient(told, retry_after(failure.headers))
    if _NO_VISION.search(clues):
        return NoVision(f"The model takes no images ({told}). Set vision = false in its [models] table.")
    if _TOO_MANY_IMAGES.search(clues):
        return ContextOverflow(told, "images")
    if _TOO_MANY_TOKENS.search(clues):
        return ContextOverflow(told)
    if (status or 0) < 500 and _MODERATION.search(clues):
        return Blocked(told)
    if status == 403:
        return AccountError(f"{provider} denied access ({told}). Check what {key_variable} is allowed to use.")
    if status == 404 or code == "model_not_found":
        return RequestRejected(
            f"{provider} has no such model or address ({told}).{model_hint} Check the model's name and the base URL."
        )
    if status in (408, 409, 499) or (status or 0) >= 500 or not (status or _OUR_FAULT.search(clues)):
        return Transient(told, retry_after(failure.headers))
    remedy = "Check the model's options and the base URL."
    if "/v1/responses" in clues:
        remedy = "Name the model as openai/ID, which uses the Responses API."
    kind = BadRequest if status in (400, 422, None) else RequestRejected
    return kind(f"{provider} rejected the request ({told}). {remedy}")
