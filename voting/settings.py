"""The [panel] section of paragone.toml."""

import re
from ipaddress import ip_network
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from paragone_base.settings import Section

DEFAULT_PORT = 8765
CHECK_EVERY = 4

_ORIGIN = re.compile(r"(https?)://([a-z0-9.-]+|\[[0-9a-f:]+\])(?::(\d{1,5}))?/?")


def _origin(url: str) -> str:
    """Validate an origin and spell it as a browser does, since it is compared with the Origin header."""
    match = _ORIGIN.fullmatch(url.strip().lower())
    if not match or int(match[3] or 0) > 65535:
        raise ValueError(f"{url!r} must be a scheme and a host with no path, such as https://panel.example.org")
    scheme, host, port = match.groups()
    return f"{scheme}://{host}" + (f":{port}" if port not in (None, {"http": "80", "https": "443"}[scheme]) else "")


def _network(address: str) -> str:
    ip_network(address)
    return address


def host_name(origin: str) -> str:
    """The host of an origin, without its port."""
    return urlsplit(origin).hostname or ""


Origin = Annotated[str, AfterValidator(_origin)]


class PanelSettings(Section):
    """Where the panel listens, and how its sessions run."""

    host: str = "127.0.0.1"
    port: int = Field(DEFAULT_PORT, ge=0, le=65535)
    scene_port: int | None = Field(None, ge=1, le=65535)
    url: Origin | None = None
    scene_url: Origin | None = None
    proxies: tuple[Annotated[str, AfterValidator(_network)], ...] = ("127.0.0.1", "::1")
    public: bool = False
    session_length: int = Field(32, ge=CHECK_EVERY, le=400, multiple_of=CHECK_EVERY)
    reports_per_session: int = Field(8, ge=1, le=400)
    uniform_share: float = Field(0.2, gt=0, le=1)
    giveaway_words: tuple[Annotated[str, Field(min_length=3)], ...] = ()

    @model_validator(mode="after")
    def _keep_scenes_apart(self) -> Self:
        if self.scene_url and host_name(self.scene_url) == host_name(self.origin):
            raise ValueError("scene_url needs another host name than the panel's, or a scene could reach its cookies")
        return self

    @property
    def origin(self) -> str:
        """Where people open the panel."""
        host = "127.0.0.1" if self.host in ("localhost", "0.0.0.0") else "::1" if self.host == "::" else self.host
        return self.url or _origin(f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}")
