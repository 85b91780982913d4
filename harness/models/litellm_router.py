"""Any provider that litellm can reach. It builds and serialises each request itself."""

import inspect
import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import cache
from typing import Any

from harness.errors import AccountError
from harness.models import catalog, wire
from harness.models.chat_format import ChatClient, chat_reply, tool_fields
from harness.models.chat_stream import StreamedMessage
from harness.models.client import host_of
from harness.models.discovery import published_limits
from harness.models.entry import ModelEntry
from harness.models.failures import Failure
from harness.models.protocol import Reply, Request
from harness.models.wire import Events, Json
from paragone_base import InputError
from paragone_base.errors import nearest

_MODEL_LISTS = {
    "gemini": "https://generativelanguage.googleapis.com/v1beta",
    "openrouter": "https://openrouter.ai/api/v1",
}
_NATIVE_FIELDS = {
    **dict.fromkeys(("finish_reason", "finishReason", "stopReason"), "finish_reason"),
    **dict.fromkeys(("model", "modelVersion"), "model"),
}


@cache
def _litellm() -> Any:
    # Otherwise the import downloads a price list and loads .env files from other folders.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    os.environ.setdefault("LITELLM_LOG", "CRITICAL")
    os.environ.setdefault(
        "MAX_BASE64_LENGTH_FOR_LOGGING", "0"
    )  # Or each call scans every image, for a log that is off.
    warnings.filterwarnings("ignore", message=".*`ReadOnly` qualifier")  # Pydantic's remarks on litellm's own types.
    import litellm

    litellm.suppress_debug_info = litellm.disable_streaming_logging = True
    litellm.disable_token_counter = True  # Its guesses would pass for the provider's counts, and be priced.
    return litellm


class LiteLLM(ChatClient):
    """The client for litellm/PROVIDER/ID."""

    prefix = "litellm"

    def __init__(self, model_id: str, entry: ModelEntry, base_url: str | None = None) -> None:
        self.owner = model_id.partition("/")[0] if "/" in model_id else catalog.owner_of(model_id)
        self.key_variable = f"{self.owner.upper() or 'the provider'}_API_KEY"
        super().__init__(model_id, entry, base_url)

    @property
    def provider(self) -> str:
        """The provider that litellm routes to, or "litellm" if the name does not tell."""
        return self.owner or self.prefix

    @property
    def listed_id(self) -> str:
        """The model's id without its PROVIDER/ prefix."""
        return self.model_id.removeprefix(f"{self.owner}/")

    @property
    def variables(self) -> set[str]:
        """The environment variables that litellm may read for this provider, guessed from its name."""
        owners = {self.owner.upper(), self.owner.upper().removesuffix("_AI"), self.owner.upper().replace("_", "")}
        if self.owner == "gemini":
            owners.add("GOOGLE")
        kinds = ("API_KEY", "API_TOKEN", "AUTH_TOKEN", "BASE_URL", "API_BASE", "API_VERSION")
        return super().variables | {f"{owner}_{kind}" for owner in owners for kind in kinds}

    @property
    def needs_key(self) -> bool:
        """True only if the model's table names `api_key_env`. Otherwise litellm finds the credentials."""
        return self.entry.api_key_env is not None

    @property
    def caps_by_default(self) -> bool:
        """False for Azure and for OpenAI's own server, and true for any other."""
        return self.owner not in ("openai", "azure") or (self.owner == "openai" and bool(self.base_url))

    def discover(self) -> dict[str, Any]:
        """Ask Gemini, OpenRouter or the server at `base_url` for the limits of a model that is not listed."""
        if self.limits.listed or not (url := self.base_url or _MODEL_LISTS.get(self.owner)):
            return {}
        if self.owner == "gemini":
            return published_limits(f"{url}/models/{self.listed_id}", self.listed_id, {"x-goog-api-key": self.key})
        login = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        return published_limits(f"{url}/models", self.listed_id, self.entry.sent_headers() | login)

    def load_sdk(self) -> None:
        """Import litellm, set up so that it downloads no price list and loads no .env file."""
        _litellm()

    def require_key(self) -> None:
        """Also refuse a provider that litellm does not know, and a missing key that it would look for."""
        litellm = _litellm()
        routes = [route.value for route in litellm.provider_list]
        if "/" in self.model_id and self.owner not in routes:
            raise InputError(
                f"litellm has no provider {self.owner!r}.{nearest(self.owner, routes)} Write litellm/PROVIDER/ID."
            )
        if not self.needs_key:
            found = litellm.validate_environment(self.model_id, api_base=self.base_url)
            # Cloud logins can come from files and roles, which litellm does not look for here.
            keys = [name for name in found["missing_keys"] if name.endswith("_API_KEY")]
            if keys and not found["keys_in_environment"]:
                raise AccountError(
                    f"{' or '.join(keys)} is not set, and litellm/{self.model_id} needs it. "
                    "Set it in the environment or in a .env file."
                )
        super().require_key()

    def stream(self, request: Request) -> Events:
        """Yield each of litellm's chunks, then one event with the provider's own finish reason, model and URL."""
        import openai

        litellm = _litellm()
        # A copy, because litellm changes messages in place. It shares their strings.
        system = {"role": "system", "content": request.system}
        fields = deepcopy(request.forwarded or {"messages": [system, *self.messages(request)]})
        try:
            stream = litellm.completion(model=self.model_id, **wire.overlaid(fields, self._arguments(request)))
            try:
                said = _listen(stream)
                for chunk in stream:
                    yield {"chunk": chunk}
            finally:
                stream.close()
        except openai.OpenAIError as error:
            raise _failure(error) from None
        yield {
            # litellm makes up a finish reason when a stream ends without one.
            "finished": bool(stream.received_finish_reason or stream.received_any_finish_reason),
            "finish_reason": said.get("finish_reason") or stream.received_finish_reason,
            "model": said.get("model"),
            # It finds the address by itself, in its own tables or in one of many variables.
            "url": stream.logging_obj.model_call_details["litellm_params"].get("api_base"),
        }

    def read(self, events: Iterator[Json], request: Request) -> Reply:
        """Rebuild the message from litellm's chunks. Raises Failure if the provider never finished it."""
        *received, end = events
        chunks = [event["chunk"] for event in received]
        if not end["finished"] or not chunks:
            raise Failure(wire.ENDED_EARLY)
        # litellm's own builder merges calls that share an index, and drops OpenRouter's reasoning_details.
        streamed = StreamedMessage()
        for choice in (choice for chunk in chunks for choice in chunk.choices):
            streamed.add(choice.delta.model_dump(mode="json", exclude_none=True, warnings=False))
        kept = {name: value for name, value in streamed.whole().items() if name in ("tool_calls", "reasoning_details")}
        named = (chunk._hidden_params.get("provider_response_model") for chunk in chunks)
        model = end["model"] or next(filter(None, named), None)
        whole = _litellm().stream_chunk_builder(chunks).model_dump(mode="json", exclude_none=True, warnings=False)
        choice = whole["choices"][0]
        usage = wire.served_usage(whole)
        reply = chat_reply(
            choice["message"] | kept, end["finish_reason"] or choice["finish_reason"], usage, model, request
        )
        return replace(reply, host=host_of(str(end["url"] or "")))

    def _arguments(self, request: Request) -> Json:
        arguments: Json = {
            "api_base": self.base_url.removesuffix("/v1")
            if self.base_url and self.owner == "anthropic"
            else self.base_url,
            "api_key": self.key if self.needs_key else None,
            "extra_headers": self.entry.sent_headers() or None,
            "max_tokens": request.max_output_tokens,
            "timeout": self.entry.idle_timeout,
            "stream_options": {"include_usage": True},
        }
        if control := self.cache_control().get("cache_control"):
            arguments["cache_control_injection_points"] = [
                {"location": "message", "control": control, **place} for place in ({"role": "system"}, {"index": -1})
            ]
        if self.owner == "openai" and self.limits.listed:
            arguments |= self.cache_key(request)
        arguments |= deepcopy(self.entry.options) | tool_fields(request)
        arguments.pop("cache_control", None)
        return arguments | {"stream": True, "num_retries": 0, "max_retries": 0}


def _listen(stream: Any) -> Json:
    """A table that fills with the provider's own `finish_reason` and `model` as the stream is read.

    litellm turns errors and unknown reasons into "stop" while it parses a chunk, so we read each chunk first.
    """
    said: Json = {}
    source, name = stream.fetch_sync_stream(), "chunk_parser"
    if inspect.isgenerator(source):  # Bedrock's decoder.
        source, name = inspect.getgeneratorlocals(source).get("self"), "converse_chunk_parser"
    if not (parse := getattr(source, name, None)):
        return said  # OpenAI's SDK, whose chunks keep both.

    def listening(*arguments: Any, **named: Any) -> Any:
        chunk = next(iter((*arguments, *named.values())))
        if isinstance(chunk, dict):
            parts = [chunk, chunk.get("message"), *(chunk.get("choices") or chunk.get("candidates") or ())]
            for part in parts:
                if isinstance(part, dict):
                    said.update({ours: part[key] for key, ours in _NATIVE_FIELDS.items() if part.get(key)})
            if chunk.get("type") == "message_delta":  # Anthropic's. vLLM has another use for this name.
                said["finish_reason"] = chunk["delta"].get("stop_reason")
        return parse(*arguments, **named)

    setattr(source, name, listening)
    return said


def _failure(error: Any) -> Failure:
    """The provider's own answer, if the error still leads to it: litellm drops the codes that tell causes apart."""
    error = getattr(error, "original_exception", None) or error
    headers = getattr(error, "litellm_response_headers", None) or {}
    said = {"message": str(error)}
    causes: list[Any] = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
        with suppress(AttributeError, RuntimeError):  # It has no response, or one that was streamed.
            if body := wire.json_object(cause.response.text):
                said, headers = dict(Failure(body).error), cause.response.headers
    kinds = f"{type(error).__name__} {said.get('type')}"
    return Failure(said | {"type": kinds}, getattr(error, "status_code", None), headers)
