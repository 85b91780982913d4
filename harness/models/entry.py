"""A language model's [models.NAME] table."""

import os
import re
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue, field_serializer, field_validator

from harness.errors import AccountError
from harness.keys import VARIABLE, named_strings, stored_headers, with_keys_hashed
from harness.models.price import Price
from paragone_base.settings import Section

_OWN_FIELDS = frozenset({"input", "instructions", "messages", "model", "n", "stream", "system", "tools"})
_SECRET = re.compile(r"(api|access)[-_]?key|authorization|credential|password|secret|(^|[-_])token$", re.IGNORECASE)
_SHORTEST_SECRET = 8
_ENDPOINT = re.compile(r"(/chat/completions|/responses|/messages)?/*$")


def server_url(text: str) -> str:
    """Validate a base URL, and strip an endpoint such as /chat/completions from its end.

    Raises ValueError with a message that never repeats the text, which may hold a key.
    """
    try:
        url = urlsplit(text.strip())
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable or not text.strip().isprintable() or " " in text.strip():
        raise ValueError("give the server's address in full, such as http://localhost:8000/v1.")
    if "@" in url.netloc or url.query or url.fragment:
        raise ValueError("give the address without a login or a query, and put the key in an environment variable.")
    return _ENDPOINT.sub("", url.geturl(), count=1)


class ModelEntry(Section):
    """A [models.NAME] table. Its dump, which attempts store, has hashes in place of the headers' values."""

    model: str | None = None
    base_url: Annotated[str, AfterValidator(server_url)] | None = None
    api_key_env: str | None = None
    served_by: str | None = Field(default=None, min_length=1)
    provider: str | None = Field(default=None, min_length=1)
    options: dict[str, JsonValue] = Field(default_factory=dict)
    headers: dict[str, str] = Field(default_factory=dict)
    price: Price | None = None
    context_window: int | None = Field(default=None, ge=1000)
    max_output_tokens: int | None = Field(default=None, ge=1)
    vision: bool | None = None
    hearing: bool | None = None
    max_images: int = Field(default=100, ge=1)
    max_image_bytes: int = Field(default=20_000_000, ge=100_000)
    prompt_caching: bool = True
    idle_timeout: float = Field(default=900, gt=0, le=86_400)

    @field_validator("api_key_env")
    @classmethod
    def _name_a_variable(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError("give the name of the variable that holds the key, such as MY_API_KEY, not the key.")
        return name

    @field_validator("options")
    @classmethod
    def _leave_the_conversation_alone(cls, options: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if options.keys() & {"api_base", "base_url"}:
            raise ValueError("give the server's address as base_url, beside the options and not among them.")
        if taken := sorted(_OWN_FIELDS & options.keys()):
            raise ValueError(f"Paragone sets {taken[0]!r} itself. Remove it.")
        return options

    @field_validator("headers")
    @classmethod
    def _fit_a_header(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if name.lower() == "authorization":
                raise ValueError(f"Paragone sets {name!r} itself. Name the key's variable in api_key_env.")
            if not re.fullmatch(r"[A-Za-z0-9_-]+", name) or not re.fullmatch(r"[!-~]([ -~]*[!-~])?", value):
                raise ValueError(f"{name!r} is not a valid HTTP header. Use plain ASCII on one line.")
        return headers

    @field_validator("options")
    @classmethod
    def _hold_no_key(cls, options: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for name, _ in named_strings(options):
            if _SECRET.search(name):
                raise ValueError(f"{name!r} would be stored with every attempt. Name its variable in api_key_env.")
        return options

    @field_serializer("headers")
    def _store_headers(self, headers: dict[str, str]) -> dict[str, str]:
        return stored_headers(headers)

    @field_serializer("options")
    def _store_options(self, options: dict[str, JsonValue]) -> Any:
        return with_keys_hashed(options)

    @property
    def header_variables(self) -> list[str]:
        """The environment variables that the headers name."""
        return [name for value in self.headers.values() for name in VARIABLE.findall(value)]

    def sent_headers(self) -> dict[str, str]:
        """The headers with each ${NAME} filled in. Raises AccountError if such a variable is not set."""
        return {name: VARIABLE.sub(_header_part, value) for name, value in self.headers.items()}

    def without_header_values(self, text: str) -> str:
        """Blank out the headers' values, which a gateway may repeat in an error."""
        for name, value in self.headers.items():
            filled = VARIABLE.sub(lambda match: os.environ.get(match[1], "").strip(), value)
            for word in filled.split():
                if len(word) >= _SHORTEST_SECRET:
                    text = text.replace(word, f"[{name}]")
        return text


def _header_part(variable: re.Match[str]) -> str:
    name = variable[1]
    if not (value := os.environ.get(name, "").strip()):
        raise AccountError(f"{name} is not set, and a header needs it. Set it in the environment or in a .env file.")
    if not re.fullmatch(r"[ -~]+", value):
        raise AccountError(f"{name} holds a character that no header can have. Copy its value again.")
    return value
