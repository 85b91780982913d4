import json
from typing import Any

from harness.errors import Refused, RequestRejected
from harness.music.errors import JobFailed
from harness.music.provider import Job, MusicProvider, Request, Track, in_path, raw_track
from harness.music.wire import Reply

_AUDIO = "audio/*"


class Stability(MusicProvider):
    """Stable Audio, which answers with the audio itself or with a job."""

    address = "https://api.stability.ai"
    key_variables = ("STABILITY_API_KEY",)

    def request(self, fields: dict[str, Any]) -> Request:
        """Build the text-to-audio call. The Stable Audio 2 models have a route of their own."""
        route = "stable-audio-2" if self.model.id.startswith("stable-audio-2") else "stable-audio"
        return Request(f"/v2beta/audio/{route}/text-to-audio", {**fields, "model": self.model.id})

    def submit(self, request: Request) -> Track | Job:
        """Post the fields as a multipart form. An HTTP 202 gives a job, and any other success the track."""
        # Parts with no file name make a multipart form, the only kind of body that is taken.
        form = {name: (None, v if isinstance(v, str) else json.dumps(v)) for name, v in request.body.items()}
        reply = self.pay(request, files=form, accept=_AUDIO)
        return self.job(reply, "id") if reply.status == 202 else raw_track(reply)

    def collect(self, job: Job) -> Track | None:
        """Fetch the result, or None while it answers HTTP 202. A rejection here is a free failure."""
        try:
            reply = self.poll(f"/v2beta/audio/results/{in_path(job.id)}", accept=_AUDIO)
        except RequestRejected as error:
            raise JobFailed(str(error).rstrip("."), is_free=True) from None
        return None if reply.status == 202 else raw_track(reply)

    def failure(self, reply: Reply) -> Exception | None:
        """Classify an error. A 403 with the API's own body is moderation, and not an account problem."""
        # A 403 without the API's own body comes from a firewall.
        if (reply.status == 403 and reply.get("errors")) or reply.get("name") == "content_moderation":
            return Refused(reply.message)
        return super().failure(reply)
