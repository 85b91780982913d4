"""What every client shares: settings, the key, prices, and errors that are safe to show."""

import hashlib
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from threading import Event, Lock
from typing import Any, ClassVar
from urllib.parse import urlsplit

from harness.errors import AccountError, BadRequest, CallError, OutOfTime, RequestRejected, Transient
from harness.models import catalog
from harness.models.entry import ModelEntry, server_url
from harness.models.failures import Failure, classified
from harness.models.names import same_model
from harness.models.output_cap import OutputCap
from harness.models.price import Price
from harness.models.protocol import Api, Image, ModelProfile, Reply, Request, Stop, ToolResult
from harness.models.sizes import estimated_usage
from harness.models.wire import Events, Json, reasoning_setting
from paragone_base import InputError
from paragone_base.errors import nearest
from paragone_base.text import one_line, without_secrets

_LONGEST_MESSAGE = 400
_MASKED_KEY = re.compile(r"[\w-]*\*{3,}[\w-]*")
_HOUR_CACHE: Json = {"type": "ephemeral", "ttl": "1h"}


class Client(ABC):
    """The base of every model client. A subclass opens a stream of events for a request, and reads a reply from it."""

    prefix: ClassVar[str]
    api: ClassVar[Api]
    owner: str
    key_variable: str
    url_variable: ClassVar[str] = ""
    default_url: ClassVar[str] = ""
    needs_cap: ClassVar[bool] = False  # Whether the API refuses a request with no output cap.
    takes_audio: ClassVar[bool] = False  # Whether the API has a form for it.

    def __init__(self, model_id: str, entry: ModelEntry, base_url: str | None = None) -> None:
        self.model_id, self.entry = model_id, entry
        self.base_url = base_url or entry.base_url or self._url_from_environment()
        self.key_variable = entry.api_key_env or self.key_variable
        self.limits = catalog.limits(self.owner, self.listed_id, self.base_url)
        self._discovery = Lock()
        self._has_discovered = False
        self._wrong_model: str | None = None
        self._apply_limits()

    def _apply_limits(self) -> None:
        window = self.entry.context_window or self.limits.context_window
        shares_window = catalog.owner_of(self.listed_id) != "openai"  # OpenAI's listed windows are for input alone.
        self._cap = OutputCap(self.entry, self.limits.max_output_tokens, window, shares_window, self.needs_cap)
        self.profile = self._profile(window)

    def _profile(self, window: int | None) -> ModelProfile:
        entry, price = self.entry, self._price()
        vision = self.limits.vision if entry.vision is None else entry.vision
        notes = []
        if self.limits.is_retired:
            notes.append("Its name is retired. A run takes it only with served_by in its [models] table.")
        if not window:
            notes.append(
                "Its context window is unknown, so each attempt learns it from its first overflow. "
                "Set context_window in its [models] table."
            )
        if self.reasoning in ("effort=none (default)", "thinking=off (default)"):
            notes.append("It does not reason unless asked to. To turn that on, set options in its [models] table.")
        return ModelProfile(
            provider=entry.provider or (urlsplit(entry.base_url).netloc if entry.base_url else self.provider),
            context_window=window,
            vision=vision,
            settings={
                "model": f"{self.prefix}/{self.model_id}",
                "context_window": window,
                "max_output_tokens": self._cap.chosen or self.limits.max_output_tokens,
                "vision": vision,
                **entry.model_dump(include={"options", "headers", "max_images", "max_image_bytes"}),
                **entry.model_dump(include={"served_by"}, exclude_none=True),
            },
            price=price.model_dump(exclude_defaults=True) if price else None,
            max_images=entry.max_images,
            max_image_bytes=entry.max_image_bytes,
            notes=notes,
            hearing=self.takes_audio and (self.limits.hearing if entry.hearing is None else entry.hearing),
            audio_price=None if entry.price else catalog.audio_price(self.owner, self.listed_id, self.base_url),
        )

    @abstractmethod
    def stream(self, request: Request) -> Events:
        """Send the request and yield its events. Raises Failure for whatever the provider or the network does."""

    @abstractmethod
    def read(self, events: Iterator[Json], request: Request) -> Reply:
        """Assemble the reply. Raises Failure if the events hold an error, or end before the reply does."""

    def discover(self) -> dict[str, Any]:
        """Ask the provider for the model's limits, as fields of `catalog.Limits`. By default nothing is asked."""
        return {}

    def adapt(self, refusal: BadRequest) -> bool:
        """Change the form of requests to suit a server that refused one. Returns True if that is worth a new try."""
        return False

    @property
    def reasoning(self) -> str | None:
        """The reasoning setting in the options, else the model's listed default, else None."""
        default = self.limits.default_reasoning
        return reasoning_setting(self.entry.options) or (default and f"{default} (default)")

    @property
    def caps_by_default(self) -> bool:
        """Whether the server may apply a small output cap of its own to a request that names none."""
        return True

    @property
    def provider(self) -> str:
        """The provider whose concurrency and back-off apply, unless the model's table names another or a URL."""
        return self.prefix

    @property
    def listed_id(self) -> str:
        """The model's name in its owner's list."""
        return self.model_id

    @property
    def key(self) -> str:
        """The API key, read from the environment each time. Empty if it is not set."""
        return os.environ.get(self.key_variable, "").strip()

    @property
    def variables(self) -> set[str]:
        """The environment variables that this route reads."""
        return {self.key_variable, self.url_variable, *self.entry.header_variables}

    @property
    def needs_key(self) -> bool:
        """Whether `require_key` fails when `key_variable` is not set."""
        return True

    def require_key(self) -> None:
        """Make the free checks before a call: the key, the headers and the model's name. It also loads the SDK.

        Raises AccountError for a missing or malformed key, and what `require_model` raises.
        """
        if not self.key and self.needs_key:
            raise AccountError(
                f"{self.key_variable} is not set, and {self.prefix}/{self.model_id} needs it. "
                "Set it in the environment or in a .env file."
            )
        if not re.fullmatch("[!-~]*", self.key):
            raise AccountError(f"{self.key_variable} holds a space or a character that no key has. Copy the key again.")
        self.entry.sent_headers()
        self.load_sdk()
        self.require_model()

    def require_model(self) -> None:
        """Complete the limits from the provider, once, and refuse a name that no longer means its model."""
        with self._discovery:
            if not self._has_discovered:
                self.limits = replace(self.limits, **self.discover())
                self._apply_limits()
                self._has_discovered = True
        if self._wrong_model:
            raise RequestRejected(self._wrong_model)
        if self.limits.is_retired and not self.entry.served_by:
            when = f" on {self.limits.retired_on}" if self.limits.retired_on else ""
            successor = f", such as {self.limits.successor}" if self.limits.successor else ""
            raise InputError(
                f"{self.prefix}/{self.model_id} was retired{when}, so it may fail or be served by another model. "
                f"Name a current one{successor}. To go on anyway, set served_by in its [models] table to the model "
                f'that answers, as in served_by = "{self.listed_id}".'
            )

    def load_sdk(self) -> None:
        """Import the provider's SDK. That takes seconds, so `require_key` does it before any attempt's clock runs."""
        import_module(self.owner)

    def complete(self, request: Request, cancel: Event) -> Reply:
        """Make one call and return its priced reply, or raise one of harness.errors.

        A refused request is sent again only if its form can be adapted or its output cap lowered.
        """
        self.require_key()
        cap = self._cap.for_request(request) if self.caps_by_default else self.entry.max_output_tokens
        while True:
            request = replace(request, max_output_tokens=cap)
            try:
                reply = self._send(request, cancel)
            except BadRequest as refusal:
                if not self.adapt(refusal) and not (cap := self._cap.lowered(request, str(refusal))):
                    raise
            else:
                if reply.stop is Stop.TOKEN_LIMIT and not cap:
                    self._cap.note_default_cut()
                return self._from_the_right_model(reply)

    def _from_the_right_model(self, reply: Reply) -> Reply:
        accepted = filter(None, (self.listed_id, self.entry.served_by))
        if not reply.model or any(same_model(name, reply.model) for name in accepted):
            return reply
        served = self._safe(reply.model)
        self._wrong_model = (
            f"{self.prefix}/{self.model_id} is served by {served}. Name the model that you mean, "
            f'or accept this one with served_by = "{served}" in its [models] table.'
        )
        return replace(reply, stop=Stop.OTHER_MODEL, stop_detail=self._wrong_model)

    def _send(self, request: Request, cancel: Event) -> Reply:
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
            return self._with_cost(replace(reply, host=host, reasoning=reply.reasoning or self.reasoning), request)
        if isinstance(error, CallError) and not isinstance(error, BadRequest):  # That comes before any work.
            error.may_be_billed = has_begun.is_set()
        # Raised out here so that the SDK's error, which may hold the key, is not chained to it.
        raise error

    def most_usd(self, input_tokens: int) -> float | None:
        """The most that a call can cost, with the longest reply allowed. None if the price is unknown."""
        price = self._price()
        return price.most(input_tokens, self._cap.largest) if price else None

    def shown(self, result: ToolResult) -> tuple[str, Image | None]:
        """A tool result's text and image for this model: the text is never empty, and an image needs vision."""
        text = result.text if result.text.strip() else "(no output)"
        if result.image and not self.profile.vision:
            return f"{text}\n(The image is left out, because you cannot see images.)", None
        return text, result.image

    def cache_key(self, request: Request) -> dict[str, str]:
        """The `prompt_cache_key` field, by which OpenAI routes a task's calls to one cache. Empty without caching."""
        digest = hashlib.sha256(ascii((request.task, request.system)).encode()).hexdigest()
        return {"prompt_cache_key": digest[:32]} if self.entry.prompt_caching else {}

    @property
    def is_claude(self) -> bool:
        """Whether the model is Claude, whose requests need `cache_control` to be cached."""
        return "claude" in self.model_id.lower()

    def cache_control(self) -> Json:
        """The `cache_control` field for Claude, which caches only what is marked. Empty for other models."""
        if not (self.entry.prompt_caching and self.is_claude):
            return {}
        return {"cache_control": self.entry.options.get("cache_control", self._default_cache)}

    @cached_property
    def _default_cache(self) -> Json:
        """The one-hour cache, unless only the five-minute one has a list price. One long reply can outlast that."""
        hour, usual = (
            catalog.list_price(self.owner, self.listed_id, self.base_url, options)
            for options in ({"cache_control": _HOUR_CACHE}, {})
        )
        return _HOUR_CACHE if hour or not usual else {"type": "ephemeral"}

    def _price(self, **served: object) -> Price | None:
        """The table's price or else the list's, looked up for each call because some change with the hour."""
        options = self.cache_control() | self.entry.options | served
        if price := self.entry.price:
            return price.with_hour_cache() if catalog.cache_lifetime(options) == "1h" else price
        return catalog.list_price(self.owner, self.listed_id, self.base_url, options)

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
            if request.forwarded is None or self.api == "chat":  # A chat reply's state is all that an agent needs.
                return self.read(events, request)
            kept = list(events)
            return replace(self.read(map(deepcopy, kept), request), events=kept)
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
    """A URL's host and port, without the login, path or query, any of which may hold a key."""
    return urlsplit(url or "").netloc.rpartition("@")[2] or None


def _until(cancel: Event, events: Iterator[Any], has_begun: Event) -> Iterator[Json]:
    for event in events:
        has_begun.set()
        if cancel.is_set():
            raise OutOfTime
        yield event
