"""Describes the JSON that is allowed, and copies a value if it fits. Whatever is not described is refused."""

import re
from collections.abc import Callable, Mapping
from typing import Any

Shape = Callable[[Any, str], Any]  # Takes a value and its path in the request.


class NotAllowed(Exception):
    """The bridge will not pass a request on. The message is for the agent's author."""


def refusal(path: str, what: str) -> NotAllowed:
    """Build the error for `what` at `path` in a request. It also tells the agent's author what is allowed."""
    return NotAllowed(
        f"The bridge does not allow {what} at {path[:200] or 'the top of the request'}. It passes on only text, inline "
        "files and tools that the agent runs itself: nothing that has the provider fetch, search, run or store."
    )


def anything(value: Any, path: str) -> Any:
    """Accept any value. For data that no provider acts on, such as a tool's arguments."""
    return value


def json_schema(value: Any, path: str) -> Any:
    """Accept a JSON schema with no `$ref` to another document, which a server that constrains output may fetch."""
    if isinstance(value, dict):
        target = value.get("$ref")
        if isinstance(target, str) and not target.startswith("#"):
            raise refusal(path, "a $ref that leads out of the schema")
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        json_schema(child, path)
    return value


def scalar(value: Any, path: str) -> Any:
    """Accept a string, number, boolean or null. Raises NotAllowed for an object or a list."""
    if isinstance(value, dict | list):
        raise refusal(path, "an object or a list")
    return value


def matching(pattern: str, otherwise: str) -> Shape:
    """A shape for strings that match `pattern` in full. `otherwise` describes any other value in the error."""
    compiled = re.compile(pattern)

    def check(value: Any, path: str) -> Any:
        if not isinstance(value, str) or not compiled.fullmatch(value):
            raise refusal(path, otherwise)
        return value

    return check


def list_of(item: Shape) -> Shape:
    """A shape for a list whose elements all fit `item`. An error gives the element's index."""

    def check(value: Any, path: str) -> Any:
        if not isinstance(value, list):
            raise refusal(path, "anything but a list")
        return [item(one, f"{path}[{index}]") for index, one in enumerate(value)]

    return check


def text_or(other: Shape) -> Shape:
    """A shape that accepts any string as it is, and checks every other value against `other`."""
    return lambda value, path: value if isinstance(value, str) else other(value, path)


def record(scalars: str = "", *, dropped: str = "", **shapes: Shape) -> Shape:
    """An object with these fields. Those in `dropped` are left out, as is an unknown one that is null or empty."""
    known = dict.fromkeys(scalars.split(), scalar) | shapes
    left_out = set(dropped.split())

    def check(value: Any, path: str) -> Any:
        if not isinstance(value, dict):
            raise refusal(path, "anything but an object")
        for name in sorted(value.keys() - known.keys() - left_out):
            if value[name] not in (None, False, [], ""):  # An empty object can turn a feature on.
                raise refusal(path, f"the field {name[:80]!r}")
        return {
            name: item if item is None else known[name](item, f"{path}.{name}".lstrip("."))
            for name, item in value.items()
            if name in known and (item is not None or name == "content")
        }

    return check


def tagged(kinds: Mapping[str, Shape], *, default: str | None = None) -> Shape:
    """An object whose `type` chooses its shape. The keys of `kinds` are regular expressions."""

    def check(value: Any, path: str) -> Any:
        if not isinstance(value, dict):
            raise refusal(path, "anything but an object")
        kind = value.get("type") or default
        for pattern, shape in kinds.items():
            if isinstance(kind, str) and re.fullmatch(pattern, kind):
                return shape(value, path)
        raise refusal(path, f"the type {str(kind)[:80]!r}")

    return check
