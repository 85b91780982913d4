"""One HTTP exchange with a provider or a download host, and what can be read from its reply."""

import json
import math
import re
import time
from dataclasses import dataclass
from functools import cache, cached_property
from ssl import SSLContext
from typing import Any

import httpx

from harness.errors import Transient
from harness.music.errors import InDoubt
from paragone_base import VERSION, MachineError
from paragone_base.text import one_line, without_secrets

LARGEST_REPLY_MIB = 256

_CONNECT_SECONDS = 20
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)
_SHORTEST_KEY = 8
_LONGEST_MESSAGE = 300
_LONGEST_KEPT_TEXT = 10_000
_MOST_KEPT_ITEMS = 50
_DEEPEST_KEPT = 8
_MESSAGE_FIELDS = "detail.message detail.0.msg error.message errors.0.message errors.0 detail error message".split()  # noqa: SIM905
_URL_QUERY = re.compile(r"(https?://[^\s?]+)\?\S+")


@dataclass
class Reply:
    """A complete HTTP response. `key` is the API key that was sent, kept so that it can be redacted."""

    status: int
    headers: httpx.Headers
    body: bytes
    key: str = ""

    @cached_property
    def redacted(self) -> bytes:
        """The body with the key blanked out, since providers echo keys in their errors."""
        return self.body.replace(self.key.encode(), b"[key]") if len(self.key) >= _SHORTEST_KEY else self.body

    @cached_property
    def json(self) -> Any:
        """The redacted body as JSON, or None if it is not JSON."""
        return parsed(self.redacted)

    def get(self, path: str) -> Any:
        """The value at a dotted path in the JSON body, such as data.0.status, or None."""
        return dig(self.json, path)

    @property
    def message(self) -> str:
        """The provider's error message, or else the start of the body, as one short line that is safe to show."""
        said = next((text for path in _MESSAGE_FIELDS if isinstance(text := self.get(path), str)), None)
        return excerpt(said or self.redacted[:_LONGEST_KEPT_TEXT].decode(errors="replace") or "an empty reply")


def exchange(method: str, url: str, seconds: float, *, paid: bool = False, key: str = "", **request: Any) -> Reply:
    """Make one HTTP request within `seconds`, and read the whole reply.

    A network error raises Transient, or InDoubt if the call is `paid` and may have been sent. Each exchange has a
    connection of its own: one that went stale would leave a paid call in doubt.
    """
    timeout = httpx.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS))
    deadline, chunks, size = time.monotonic() + seconds, [], 0
    try:
        with (
            httpx.Client(verify=_tls(), timeout=timeout, headers={"user-agent": f"paragone/{VERSION}"}) as client,
            client.stream(method, url, **request) as response,
        ):
            for chunk in response.iter_bytes():
                chunks.append(chunk)
                if (size := size + len(chunk)) > LARGEST_REPLY_MIB * 2**20:
                    raise (InDoubt if paid else MachineError)(f"The reply is over the limit of {LARGEST_REPLY_MIB} MiB")
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("timed out")
    except httpx.RequestError as error:
        host, cause = httpx.URL(url).netloc.decode(), excerpt(str(error) or type(error).__name__)
        if isinstance(error, _NEVER_SENT):
            raise Transient(f"{host} cannot be reached ({cause})") from None
        raise (InDoubt if paid else Transient)(f"The call to {host} broke off ({cause})") from None
    return Reply(response.status_code, response.headers, b"".join(chunks), key)


@cache
def _tls() -> SSLContext:
    return httpx.create_ssl_context()


def parsed(text: object) -> Any:
    """Parse JSON from a string or bytes. Returns None for invalid JSON, or for a value of any other type."""
    try:
        return json.loads(text) if isinstance(text, str | bytes) else None
    except (ValueError, RecursionError):
        return None


def dig(value: Any, path: str) -> Any:
    """What lies at a path such as choices.0.url, or None."""
    for step in path.split("."):
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        elif isinstance(value, dict):
            value = value.get(step)
        else:
            return None
    return value


def listed(value: Any) -> list[Any]:
    """The value if it is a list, or else an empty one, so that a malformed reply can still be iterated."""
    return value if isinstance(value, list) else []


def excerpt(text: object) -> str:
    """Shorten a provider's text to one line with no secrets and no final full stop, to quote in a message."""
    return one_line(without_secrets(str(text)).strip()[:_LONGEST_MESSAGE]).rstrip(".")


def for_the_record(value: Any, depth: int = 0) -> Any:
    """A reply without its audio, keys and URL signatures, and of a size to store."""
    if isinstance(value, dict | list) and depth >= _DEEPEST_KEPT:
        return "[nested too deeply]"
    if isinstance(value, dict):
        items = list(value.items())[:_MOST_KEPT_ITEMS]
        return {for_the_record(name): for_the_record(item, depth + 1) for name, item in items}
    if isinstance(value, list):
        return [for_the_record(item, depth + 1) for item in value[:_MOST_KEPT_ITEMS]]
    if isinstance(value, str):
        if len(value) > _LONGEST_KEPT_TEXT:
            return f"[{len(value)} characters]"
        return _URL_QUERY.sub(r"\1", without_secrets(value)).encode(errors="replace").decode()
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
