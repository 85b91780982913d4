from typing import Any

from harness.errors import Refused, Transient
from harness.music.provider import MusicProvider, Request, Track, raw_track
from harness.music.wire import Reply
from paragone_base.retry import retry_after


class ElevenLabs(MusicProvider):
    """Eleven Music, which answers the paid call with the audio itself."""

    address = "https://api.elevenlabs.io"
    key_variables = ("ELEVENLABS_API_KEY",)
    key_header = ("xi-api-key", "{}")

    def request(self, fields: dict[str, Any]) -> Request:
        """Build the call to /v1/music, with `output_format` moved from the body to the query."""
        body = {**fields, "model_id": self.model.id}
        query = {"output_format": body.pop("output_format")} if "output_format" in body else {}
        return Request("/v1/music", body, query)

    def submit(self, request: Request) -> Track:
        """Make the paid call, and take the reply's body as the track."""
        return raw_track(self.pay(request))

    def failure(self, reply: Reply) -> Exception | None:
        """Classify an error by `detail.status`: a refused prompt, an account problem or a busy service."""
        match reply.get("detail.status"):
            case "bad_prompt":  # It comes with a reworded prompt, which the method does not allow.
                return Refused(reply.message)
            case "invalid_api_key" | "quota_exceeded" | "limited_access":
                return self.account_error(reply.message)
            case "too_many_concurrent_requests" | "system_busy":
                return Transient(reply.message, retry_after(reply.headers))
        return super().failure(reply)
