"""Keeps keys out of the settings that are stored with an attempt."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from paragone_base.files import hash_text

VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
FROM_ENVIRONMENT = "from the environment"

_HASH = re.compile(r"[0-9a-f]{64}")
_HASH_PREFIX = "sha256:"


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


def with_headers_hashed(value: Any) -> Any:
    """Hash every table of headers in nested settings, such as litellm's `extra_headers` option."""
    if isinstance(value, list):
        return [with_headers_hashed(item) for item in value]
    if not isinstance(value, Mapping):
        return value
    return {
        name: stored_headers(item)
        if name.lower().endswith("headers") and isinstance(item, Mapping)
        else with_headers_hashed(item)
        for name, item in value.items()
    }


def _stored_value(value: str) -> str:
    if value == FROM_ENVIRONMENT or VARIABLE.search(value):
        return FROM_ENVIRONMENT
    is_hashed = value.startswith(_HASH_PREFIX) and _HASH.fullmatch(value.removeprefix(_HASH_PREFIX))
    return value if is_hashed else _HASH_PREFIX + hash_text(value)
