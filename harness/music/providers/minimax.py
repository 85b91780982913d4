from typing import Any

from harness.errors import Refused, Transient
from harness.music.errors import InDoubt
from harness.music.provider import MusicProvider, Request, Track
from harness.music.wire import Reply, excerpt

_PASSING = (1000, 1001, 1002, 1024, 1033, 1039)
_ACCOUNT = (1004, 1008, 2049, 2153)
_MODERATION = (1026, 1027)


class MiniMax(MusicProvider):
    """MiniMax Music, which answers the paid call with the audio in hex."""

    address = "https://api.minimax.io"
    key_variables = ("MINIMAX_API_KEY",)

    def request(self, fields: dict[str, Any]) -> Request:
        """Build the call to /v1/music_generation, asking for the audio in the reply and not as a link."""
        return Request("/v1/music_generation", {"model": self.model.id, **fields, "output_format": "hex"})

    def submit(self, request: Request) -> Track:
        """Make the paid call and decode its audio. Raises InDoubt if the reply has none."""
        reply = self.pay(request)
        try:
            return Track(bytes.fromhex(reply.get("data.audio")), reply.json)
        except (TypeError, ValueError):
            raise InDoubt(f"The reply holds no audio in hex ({reply.message})", reply.redacted) from None

    def failure(self, reply: Reply) -> Exception | None:
        """Classify an error by `base_resp.status_code`, which MiniMax sets even in an HTTP 200."""
        if not (code := reply.get("base_resp.status_code")):
            return super().failure(reply)
        message = excerpt(f"code {code}, {reply.get('base_resp.status_msg')}")
        if code in _PASSING:
            return Transient(message)
        if code in _MODERATION:
            return Refused(message)
        return self.account_error(message) if code in _ACCOUNT else self.rejection(message)
