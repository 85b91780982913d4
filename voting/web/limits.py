"""Rate limits, as a bucket of tokens for each client."""

import threading
from collections import OrderedDict
from http import HTTPStatus
from ipaddress import IPv6Address, ip_address, ip_network

from starlette.requests import Request

from voting.database import Clock
from voting.errors import Refused

_MOST_CLIENTS = 100_000


class Limit:
    """A token bucket for each client."""

    def __init__(self, clock: Clock, burst: int, per_second: float) -> None:
        self._clock = clock
        self._burst = burst
        self._per_second = per_second
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()
        self._lock = threading.Lock()

    def spend(self, client: str, cost: int = 1) -> None:
        """Take tokens from a client's bucket. Raises Refused if it has too few."""
        with self._lock:
            now = self._clock()
            tokens, then = self._buckets.pop(client, (self._burst, now))
            tokens = min(self._burst, tokens + max(0, now - then) * self._per_second)
            self._buckets[client] = (tokens - cost if tokens >= cost else tokens, now)
            if len(self._buckets) > _MOST_CLIENTS:
                self._buckets.popitem(last=False)
        if tokens < cost:
            raise Refused("too_fast", "Too many requests. Wait a minute and try again.", HTTPStatus.TOO_MANY_REQUESTS)


class Limits:
    """The panel's rate limits.

    `link` is by voter, so that a room of them can share an address. The rest are by address.
    """

    def __init__(self, clock: Clock) -> None:
        self.link = Limit(clock, burst=120, per_second=10)
        self.pages = Limit(clock, burst=3000, per_second=200)
        self.guesses = Limit(clock, burst=30, per_second=0.5)
        self.study_entries = Limit(clock, burst=60, per_second=1)
        self.public_joins = Limit(clock, burst=10, per_second=1 / 60)
        self.prompts = Limit(clock, burst=10, per_second=1 / 60)


def address_of(request: Request) -> str:
    """The client that a limit counts: an IPv4 address, or an IPv6 subscriber's whole /64."""
    host = request.client.host if request.client else ""
    try:
        address = ip_address(host)
    except ValueError:
        return host
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or ip_network((int(address), 64), strict=False))
    return host
