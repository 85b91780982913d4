"""What every client shares: settings, the key, prices, and errors that are safe to show."""

import hashlib
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from importlib import import_module
from threading import Event
from typing import Any, ClassVar
from urllib.parse import urlsplit

from harness.errors import AccountError, OutOfTime, Transient
from harness.models import catalog
from harness.models.entry import ModelEntry, server_url
from harness.models.failures import Failure, classified
from harness.models.price import Price
from harness.models.protocol import Image, ModelProfile, Reply, Request, ToolResult
from harness.models.wire import Events, Json, estimated_usage
from paragone_base import InputError
from paragone_base.errors import nearest
from paragone_base.text import one_line, without_secrets

_LONGEST_MESSAGE = 400
_MASKED_KEY = re.compile(r"[\w-]*\*{3,}[\w-]*")


class Client(ABC):
    """A subclass opens a stream of events for a request, and reads a reply from them."""

    prefix: ClassVar[str]
    owner: str
    key_variable: str
    url_variable: ClassVar[str] = ""
    default_url: ClassVar[str] = ""
    default_max_output: ClassVar[int | None] = None

    def __init__(self, model_id: str, entry: ModelEntry, base_url: str | None = None) -> None:
        self.model_id, self.entry = model_id, entry
        self.base_url = base_url or entry.base_url or self._url_from_environment()
        self.key_variable = entry.api_key_env or self.key_variable
        self.limits = catalog.limits(self.owner, self.listed_id)
        self.max_output_tokens = entry.max_output_tokens
        if self.default_max_output and not self.max_output_tokens:
            self.max_output_tokens = self.limits.max_output_tokens or self.default_max_output
        context_window = entry.context_window or self.limits.context_window
        vision = self.limits.vision if entry.vision is None else entry.vision
        price = self._price()
        self.profile = ModelProfile(
            provider=entry.provider or (urlsplit(entry.base_url).netloc if entry.base_url else self.provider),
            context_window=context_window,
            vision=vision,
            settings={
                "model": f"{self.prefix}/{model_id}",
                "context_window": context_window,
                "max_output_tokens": self.max_output_tokens,
                "vision": vision,
                **entry.model_dump(include={"options", "headers", "max_images", "max_image_bytes"}),
            },
            price=price.model_dump(exclude_defaults=True) if price else None,
            max_images=entry.max_images,
            max_image_bytes=entry.max_image_bytes,
        )

    @abstractmethod
    def stream(self, request: Request) -> Events:
        """Send the request and yield its events. Raises Failure for whatever the provider or the network does."""

    @abstractmethod
    def read(self, events: Iterator[Json], request: Request) -> Reply:
        """Raises Failure if the events hold an error, or end before the reply does."""

    @property
    def provider(self) -> str:
        return self.prefix

    @property
    def listed_id(self) -> str:
        """The model's name in its owner's list."""
        return self.model_id

    @property
    def key(self) -> str:
        return os.environ.get(self.key_variable, "").strip()

    @property
    def variables(self) -> set[str]:
        """The environment variables that this route reads."""
        return {self.key_variable, self.url_variable, *self.entry.header_variables}

    @property
    def needs_key(self) -> bool:
        return True

    def require_key(self) -> None:
        if not self.key and self.needs_key:
            raise AccountError(
                f"{self.key_variable} is not set, and {self.prefix}/{self.model_id} needs it. "
                "Set it in the environment or in a .env file."
            )
        if not re.fullmatch("[!-~]*", self.key):
            raise AccountError(f"{self.key_variable} holds a space or a character that no key has. Copy the key again.")
        self.entry.sent_headers()
        self.load_sdk()

    def load_sdk(self) -> None:
        """It takes seconds, so it is done with the check of the key, before any attempt's clock runs."""
        import_module(self.owner)

    def complete(self, request: Request, cancel: Event) -> Reply:
        self.require_key()
        has_begun = Event()
        try:
            with closing(self.stream(request)) as events:
                reply = self._read_or_fail(_until(cancel, events, has_begun), request)
        except Transient as transient:
            transient.may_be_billed = has_begun.is_set()
            raise
        except Failure as failure:
            error = classified(
                failure, self._safe(failure.message), self.profile.provider, self.key_variable, self._model_hint()
            )
        else:
            host = reply.host or host_of(self.base_url or self.default_url)
            return self._with_cost(replace(reply, host=host), request)
        if isinstance(error, Transient):
            error.may_be_billed = has_begun.is_set()
        # Raised out here so that the SDK's error, which may hold the key, is not chained to it.
        raise error

    def most_usd(self, input_tokens: int) -> float | None:
        caps = [self.entry.options.get(name) for name in ("max_tokens", "max_completion_tokens", "max_output_tokens")]
        caps += [self.max_output_tokens, self.limits.max_output_tokens, self.profile.context_window]
        most_output = next(cap for cap in caps if isinstance(cap, int) and cap > 0)
        price = self._price()
        return price.most(input_tokens, most_output) if price else None

    def shown(self, result: ToolResult) -> tuple[str, Image | None]:
        """A result as this model can take it. No API takes empty text."""
        text = result.text if result.text.strip() else "(no output)"
        if result.image and not self.profile.vision:
            return f"{text}\n(The image is left out, because you cannot see images.)", None
        return text, result.image

    def cache_key(self, request: Request) -> dict[str, str]:
        """OpenAI routes calls with the same key to the same cache."""
        digest = hashlib.sha256(ascii((request.task, request.system)).encode()).hexdigest()
        return {"prompt_cache_key": digest[:32]} if self.entry.prompt_caching else {}

    def cache_control(self) -> Json:
        """Claude caches only what is marked, whichever way it is reached."""
        mark = self.entry.options.get("cache_control", {"type": "ephemeral"})
        return {"cache_control": mark} if self.entry.prompt_caching else {}

    def _price(self, **served: object) -> Price | None:
        """Looked up for each call, because some prices change with the hour."""
        options = self.entry.options | served
        return self.entry.price or catalog.list_price(self.owner, self.listed_id, self.base_url, options)

    def _with_cost(self, reply: Reply, request: Request) -> Reply:
        if not reply.usage.input_tokens:
            return replace(reply, usage=estimated_usage(request, reply), raw_usage={"estimated": True})
        # A provider may serve a call in another tier than the one asked for, and bills the one that it served.
        served = {name: reply.raw_usage[name] for name in ("service_tier", "speed") if reply.raw_usage.get(name)}
        if price := self._price(**served) or self._price():
            return replace(reply, cost_usd=price.cost(reply.usage), rates=price.rates(reply.usage.input_tokens))
        return reply

    def _read_or_fail(self, events: Iterator[Json], request: Request) -> Reply:
        try:
            return self.read(events, request)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise Transient(f"the stream was malformed ({self._safe(repr(error))})") from None

    def _safe(self, text: str) -> str:
        text = self.entry.without_header_values(without_secrets(text))
        if self.key:
            text = re.sub(rf"(?<![^\W_]){re.escape(self.key)}(?![^\W_])", f"[{self.key_variable}]", text)
        text = _MASKED_KEY.sub("[key]", one_line(text[: 2 * _LONGEST_MESSAGE])).strip().rstrip(".")
        return text if len(text) <= _LONGEST_MESSAGE else text[:_LONGEST_MESSAGE] + "…"

    def _model_hint(self) -> str:
        return "" if self.limits.listed else nearest(self.listed_id, catalog.model_ids(self.owner))

    def _url_from_environment(self) -> str | None:
        text = os.environ.get(self.url_variable) if self.url_variable else None
        try:
            return server_url(text) if text else None
        except ValueError as error:
            raise InputError(f"{self.url_variable}: {error}") from None


def host_of(url: str | None) -> str | None:
    """With its port, and without a login, path or query, any of which may hold a key."""
    return urlsplit(url or "").netloc.rpartition("@")[2] or None


def _until(cancel: Event, events: Iterator[Any], has_begun: Event) -> Iterator[Json]:
    for event in events:
        has_begun.set()
        if cancel.is_set():
            raise OutOfTime
        yield event
