"""Builds a request's body from pieces that are each serialised once, and streams the answer through an SDK."""

import json
import re
from collections.abc import Callable, Generator, Iterable, Mapping
from functools import cache
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

from harness.errors import RequestRejected
from harness.models.failures import Failure
from harness.models.protocol import Image, Message

T = TypeVar("T")
Json = dict[str, Any]
Events = Generator[Json, None, None]

EMPTY_REPLY = "(no reply)"
ENDED_EARLY = "the stream ended before the reply did"


class Forms(Generic[T]):
    """A cache of each message's encoding for one API, made once and kept for as long as the message lives."""

    def __init__(self, make: Callable[[Message], T]) -> None:
        self._make = make
        self._made: WeakKeyDictionary[Message, T] = WeakKeyDictionary()

    def __getitem__(self, message: Message) -> T:
        try:
            return self._made[message]
        except KeyError:
            return self._made.setdefault(message, self._make(message))


def encoded(value: object) -> bytes:
    """Compact JSON, as UTF-8."""
    # A lone surrogate becomes a question mark: the APIs refuse one, even when escaped.
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def separated(items: Iterable[bytes]) -> list[bytes]:
    """The items with commas between them."""
    return [piece for item in items for piece in (b",", item)][1:]


def body(fields: Mapping[str, Any], name: str, pieces: Iterable[bytes]) -> bytes:
    """Encode a JSON object of `fields` plus an array `name`, whose contents `pieces` are already encoded.

    They are joined in one step, so that images are copied only once.
    """
    return b"".join([encoded(fields)[:-1], f',"{name}":['.encode(), *pieces, b"]}"])


def overlaid(fields: Mapping[str, Any], ours: Mapping[str, Any]) -> Json:
    """Merge our request fields over an external agent's. A table that both have, such as `text`, is merged too."""
    tables = (name for name in ours if isinstance(ours[name], dict) and isinstance(fields.get(name), dict))
    return {**fields, **ours, **{name: fields[name] | ours[name] for name in tables if name != "tool_choice"}}


def data_url(image: Image) -> str:
    """An image as a base64 data URL."""
    return f"data:{image.media_type};base64,{image.base64}"


def json_object(text: str) -> Json | None:
    """Parse a JSON object, or return None for anything else."""
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def valid_arguments(text: str) -> str:
    """Make a tool call's arguments safe to send back: "{}" unless they are a JSON object.

    Servers that fill a chat template parse past arguments, and would refuse every later turn over broken ones.
    """
    if (arguments := json_object(text)) is None:
        return "{}"
    mended = encoded(arguments)
    return text if json.loads(mended) == arguments else mended.decode()


def reasoning_setting(fields: Mapping[str, Any]) -> str | None:
    """The request fields that set how a model reasons, in any API's spelling, as `name=value` pairs."""

    def pairs(table: Mapping[str, Any], prefix: str) -> Iterable[str]:
        for name, value in table.items():
            if isinstance(value, Mapping):
                yield from pairs(value, f"{prefix}{name}.")
            elif value is not None and re.search("reason|think|effort", prefix + name, re.IGNORECASE):
                yield f"{prefix}{name}={value}"

    return ", ".join(pairs(fields, "")) or None


def served_usage(source: Mapping[str, Any]) -> Json:
    """A response's token counts, with the billed `service_tier` added, which OpenAI gives beside them."""
    usage: Json = source.get("usage") or {}
    return usage | {"service_tier": source["service_tier"]} if usage and source.get("service_tier") else usage


def valid_name(name: str) -> str:
    """Make a tool name safe to send back, since a model can make up one that its own API refuses."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "unnamed"


def count(usage: Mapping[str, Any], *path: str) -> int:
    """A token count from nested tables, or 0 if it is missing."""
    value: Any = usage
    for name in path:
        value = (value or {}).get(name)
    return int(value or 0)


def connection_options(sdk: Any, idle_timeout: float) -> Json:
    """Options for either SDK's client: no retries of its own, and no redirects, which would carry the key away."""
    return {
        "max_retries": 0,
        "timeout": sdk.Timeout(idle_timeout, connect=min(30, idle_timeout)),
        "http_client": _connections(sdk),
    }


@cache
def _connections(sdk: Any) -> Any:
    import httpx2

    # None is kept open: llama.cpp closes one just after a stream, and a request sent on it would count as an outage.
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
    return sdk.DefaultHttpxClient(follow_redirects=False, limits=limits)


def post(sdk: Any, client: Any, path: str, content: bytes, headers: Mapping[str, Any]) -> Events:
    """Post an encoded body and yield the stream's events. Raises Failure for an error of the API or the network.

    `sdk` is the anthropic or openai module. Their typed methods would walk the whole history on every turn.
    """
    import httpx2

    try:
        with client.post(
            path,
            cast_to=object,
            content=content,
            options={"headers": headers},
            stream=True,
            stream_cls=sdk.Stream[object],
        ) as stream:
            _require_stream(stream.response)
            yield from stream
    except sdk.APIStatusError as error:
        status = None if error.status_code == 200 else error.status_code
        raise Failure(error.body or error.response.reason_phrase, status, error.response.headers) from None
    except (sdk.APIConnectionError, httpx2.RequestError) as error:
        cause = error.__cause__ or error
        raise Failure(f"the connection to {client.base_url.netloc.decode()} failed: {cause}") from None
    except sdk.APIError as error:
        raise Failure(error.body or error.message) from None


def _require_stream(response: Any) -> None:
    kind = response.headers.get("content-type", "").partition(";")[0].strip()
    if kind in ("application/json", "text/html"):
        answer = json_object(response.read().decode(errors="replace")) or {}
        if answer.get("error") or (kind == "application/json" and not answer.keys() & {"choices", "content", "output"}):
            raise Failure(answer or ENDED_EARLY, None, response.headers)
        raise RequestRejected(
            f"The server answered with {kind}, not a stream. Check the base URL, and that it streams."
        )
