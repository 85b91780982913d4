"""Verifies the token that Prolific adds to a secure study link.

It makes the four checks of docs.prolific.com/api-reference/well-known-endpoints/get-study-jwks: the signature, the
expiry, the audience, and the ids in the `prolific` claim.
"""

import math
import threading
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import structlog

from voting.database import Clock
from voting.errors import Refused

KEYS_URL = "https://api.prolific.com/.well-known/study/jwks.json"

_KEYS_KEPT_SECONDS = 86_400
_SECONDS_BETWEEN_FETCHES = 30
_CLOCK_SKEW_SECONDS = 30


class SignedLinks:
    """Verifies signed study links against Prolific's public keys.

    The keys are fetched at the first signed link, then daily, and when a link names a new one.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._keys: dict[str, Any] = {}
        self._fetched_at = self._tried_at = -math.inf
        self._lock = threading.Lock()

    def verify(self, token: str, url: str, ids: Mapping[str, str]) -> str:
        """Return the workspace that signed `token` for the study at `url` and these query values, or raise Refused."""
        import jwt

        try:
            key = self._key(jwt.get_unverified_header(token).get("kid", ""))
            # The times are held against the panel's clock below.
            unchecked: Any = {f"verify_{claim}": False for claim in ("exp", "iat", "nbf", "aud")}
            claims = jwt.decode(token, key, ["RS256"], unchecked | {"require": ["exp", "aud", "prolific"]})
        except jwt.PyJWTError:
            raise not_signed() from None
        audiences = claims["aud"] if isinstance(claims["aud"], list) else [claims["aud"]]
        signed = claims["prolific"]
        if not any(_names(audience, url) for audience in audiences) or not signed.get("workspace_id"):
            raise not_signed()
        if any(signed.get(name, "") != value for name, value in ids.items()):
            raise not_signed()
        if claims["exp"] + _CLOCK_SKEW_SECONDS < self._clock():
            raise Refused("expired", "This link has expired. Open the study from Prolific again.", HTTPStatus.FORBIDDEN)
        return str(signed["workspace_id"])

    def _key(self, key_id: str) -> Any:
        with self._lock:
            now = self._clock()
            is_due = key_id not in self._keys or now - self._fetched_at >= _KEYS_KEPT_SECONDS
            if is_due and now - self._tried_at >= _SECONDS_BETWEEN_FETCHES:
                self._tried_at = now
                if keys := _fetch_keys():
                    self._keys, self._fetched_at = keys, now
            if key_id in self._keys:
                return self._keys[key_id]
            if self._fetched_at == self._tried_at:
                raise not_signed()
        message = "The panel cannot check your link with Prolific just now. Open the study again in a minute."
        raise Refused("unavailable", message, HTTPStatus.SERVICE_UNAVAILABLE)


def not_signed() -> Refused:
    """The refusal for a link with no valid signature."""
    message = "Prolific did not sign this link for this study. Open the study from Prolific again."
    return Refused("not_signed", message, HTTPStatus.FORBIDDEN)


def _fetch_keys() -> dict[str, Any]:
    import httpx
    import jwt

    try:
        listed = httpx.get(KEYS_URL, timeout=10).raise_for_status().json()
        return {key.key_id: key.key for key in jwt.PyJWKSet(listed["keys"]).keys if key.key_id}
    except (httpx.HTTPError, jwt.PyJWTError, ValueError, KeyError, TypeError) as error:
        structlog.get_logger().error("cannot fetch Prolific's keys", cause=str(error))
        return {}


def _names(audience: str, url: str) -> bool:
    """Whether an audience, which is a domain or a whole address, is that of `url`."""
    theirs, ours = urlsplit(audience if "//" in audience else f"//{audience}"), urlsplit(url)
    return theirs.hostname == ours.hostname and theirs.path in ("", "/", ours.path)
