"""Keeps keys out of the settings that are stored with an attempt."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from paragone_base.files import hash_text

VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
FROM_ENVIRONMENT = "from the environment"

_HASH = re.compile(r"[0-9a-f]{64}")
_HASH_PREFIX = "sha256:"
_KEY_NAME = re.compile(r"(key|auth|query)$", re.IGNORECASE)
_SHORTEST_KEY = 16
_ADDRESS_WITH_KEY = re.compile(r"https?://([^/\s]*@|\S*\?\S*=)", re.IGNORECASE)


def named_strings(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Every string in nested tables and lists, with the name of the nearest key above it."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from named_strings(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from named_strings(item, name)
    elif isinstance(value, str):
        yield name, value


def stored_headers(headers: Mapping[str, Any]) -> dict[str, str]:
    """Replace each value with its hash, since any header may hold a key. Doing it twice changes nothing."""
    return {name: _stored_value(str(value)) for name, value in headers.items()}


def with_keys_hashed(value: Any, name: str = "") -> Any:
    """Hash what may be a key in nested settings, such as litellm's `extra_headers` option. `name` is the value's own.

    That is any header, an address with a login or a query, and a long text in a query or under a key's name.
    """
    is_header = name.lower().endswith("headers")
    if isinstance(value, list):
        return [with_keys_hashed(item, name) for item in value]
    if isinstance(value, Mapping):
        if is_header:
            return stored_headers(value)
        is_query = name.lower().endswith("query")
        return {key: with_keys_hashed(item, name if is_query else key) for key, item in value.items()}
    if isinstance(value, str):
        is_key = len(value) >= _SHORTEST_KEY and _KEY_NAME.search(name)
        if is_header or is_key or may_hold_key(value):
            return _stored_value(value)
    return value


def may_hold_key(text: str) -> bool:
    """Whether it is a web address with a login or a query."""
    return bool(_ADDRESS_WITH_KEY.match(text))


def _stored_value(value: str) -> str:
    if value == FROM_ENVIRONMENT or VARIABLE.search(value):
        return FROM_ENVIRONMENT
    is_hashed = value.startswith(_HASH_PREFIX) and _HASH.fullmatch(value.removeprefix(_HASH_PREFIX))
    return value if is_hashed else _HASH_PREFIX + hash_text(value)
