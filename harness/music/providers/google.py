"""Lyria: 3 and later through the Gemini API, and 2 through Vertex."""

import os
import re
from typing import Any

from harness.errors import AccountError, Refused
from harness.music.errors import InDoubt, JobFailed, NoAudio
from harness.music.provider import MODERATION, Job, MusicProvider, Request, Track, from_base64, in_path
from harness.music.wire import Reply, dig, excerpt, listed

# A passing rate limit also speaks of quota and billing, so only these mean that waiting is no use.
_NO_ACCOUNT = re.compile(r"API[ _]key[ _](not valid|invalid|expired)|limit: 0\b|credits are depleted", re.IGNORECASE)
_BLOCKED = re.compile(r"\b(safety|blocked|blocklist|spii)\b|content_blocked", re.IGNORECASE)


def _is_blocked(text: object) -> bool:
    return bool(MODERATION.search(str(text)) or _BLOCKED.search(str(text)))


class _Google(MusicProvider):
    def failure(self, reply: Reply) -> Exception | None:
        is_interaction = reply.status == 200 and reply.get("status")
        if is_interaction or not (error := reply.get("error")):
            return super().failure(reply)
        if _NO_ACCOUNT.search(str(error)):
            return self.account_error(reply.message)
        code = dig(error, "code")
        status = code if reply.status == 200 and isinstance(code, int) else reply.status
        if status in (200, 400) and _is_blocked([code, reply.message]):
            return Refused(reply.message)
        return super().failure(Reply(status, reply.headers, reply.redacted))


class Gemini(_Google):
    """Lyria 3 and later, through the Gemini API's interactions."""

    address = "https://generativelanguage.googleapis.com"
    key_variables = ("GOOGLE_API_KEY", "GEMINI_API_KEY")
    key_header = ("x-goog-api-key", "{}")

    @property
    def _route(self) -> str:
        return f"/{self.model.version or 'v1beta'}/interactions"

    def request(self, fields: dict[str, Any]) -> Request:
        """Build the call that creates an interaction, in the declared API version or else v1beta."""
        return Request(self._route, {"model": self.model.id, **fields})

    def submit(self, request: Request) -> Track | Job:
        """Create the interaction. Returns its track, or a job if it is still queued or running."""
        reply = self.pay(request)
        if not isinstance(reply.json, dict):
            raise InDoubt(f"The reply is not an interaction ({reply.message})", reply.redacted)
        return self._track(reply) or self.job(reply, "id")

    def collect(self, job: Job) -> Track | None:
        """Poll the interaction. Raises Refused, JobFailed or NoAudio if it ended without a track."""
        return self._track(self.poll(f"{self._route}/{in_path(job.id)}"))

    def _track(self, reply: Reply) -> Track | None:
        status, steps = reply.get("status"), listed(reply.get("steps"))
        if status in ("queued", "in_progress") or not isinstance(reply.json, dict):
            return None
        outputs = [step for step in steps if dig(step, "type") == "model_output"]
        items = [item for step in outputs for item in listed(dig(step, "content"))] + listed(reply.get("outputs"))
        if audio := [item["data"] for item in items if dig(item, "type") == "audio" and dig(item, "data")]:
            return Track(from_base64(audio[-1]), reply.json)
        errors = [*listed(reply.get("errors")), *(dig(step, "error") for step in steps), reply.get("error")]
        said = "; ".join(f"{dig(error, 'code')}: {dig(error, 'message')}" for error in errors if error)
        if (reason := reply.get("promptFeedback.blockReason")) or _is_blocked(said):
            raise Refused(excerpt(reason or said))
        if said or status in ("failed", "cancelled", "budget_exceeded"):
            raise JobFailed(excerpt(said or status))
        raise NoAudio(excerpt(" ".join(str(dig(item, "text") or "") for item in items)) or "it said nothing")


class Vertex(_Google):
    """Lyria 2 on Vertex AI, which takes a Google Cloud project and an OAuth access token."""

    key_variables = ("CLOUDSDK_AUTH_ACCESS_TOKEN", "GOOGLE_OAUTH_ACCESS_TOKEN")
    other_variables = ("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION")

    @property
    def base_url(self) -> str:
        """The model's own address, or else the endpoint of GOOGLE_CLOUD_LOCATION, by default us-central1."""
        return self.model.base_url or f"https://{self._location}-aiplatform.googleapis.com"

    @property
    def _location(self) -> str:
        location = os.environ.get("GOOGLE_CLOUD_LOCATION", "").strip() or "global"
        if not re.fullmatch(r"[a-z0-9-]+", location):
            raise AccountError("GOOGLE_CLOUD_LOCATION is not a region. Set it to one such as us-central1.")
        return "us-central1" if location == "global" else location  # Lyria 2 is served from a region.

    def require_key(self) -> str:
        """Return the access token. Raises AccountError if it or GOOGLE_CLOUD_PROJECT is not set."""
        if not os.environ.get("GOOGLE_CLOUD_PROJECT", "").strip():
            raise AccountError(f"{self.model.model} needs a project. Set GOOGLE_CLOUD_PROJECT.")
        return super().require_key()

    def account_error(self, message: str) -> AccountError:
        """The usual account error, with a reminder that an access token expires after an hour."""
        return super().account_error(f"{message} (an access token lasts an hour)")

    def request(self, fields: dict[str, Any]) -> Request:
        """Build the :predict call. With no project set, as in a dry run, the path has PROJECT in its place."""
        project = in_path(os.environ.get("GOOGLE_CLOUD_PROJECT", "").strip() or "PROJECT")
        path = f"/v1/projects/{project}/locations/{self._location}/publishers/google/models/{in_path(self.model.id)}"
        return Request(f"{path}:predict", {"instances": [fields], "parameters": {}})

    def submit(self, request: Request) -> Track:
        """Make the paid call and decode its audio. Raises Refused if it was filtered, or InDoubt if it has none."""
        reply = self.pay(request)
        if audio := reply.get("predictions.0.bytesBase64Encoded"):
            return Track(from_base64(audio), reply.json)
        if reason := reply.get("predictions.0.raiFilteredReason"):
            raise Refused(excerpt(reason))
        raise InDoubt(f"The reply holds no audio ({reply.message})", reply.redacted)
