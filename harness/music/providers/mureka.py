import re
from typing import Any

from harness.errors import Refused
from harness.music.provider import MODERATION, Job, MusicProvider, Request, Track, failed_job, in_path
from harness.music.wire import Reply

_NO_CREDIT = re.compile("quota|billing", re.IGNORECASE)


class Mureka(MusicProvider):
    """Mureka's job API, which has separate routes for songs and instrumentals."""

    address = "https://api.mureka.ai"
    key_variables = ("MUREKA_API_KEY",)

    def request(self, fields: dict[str, Any]) -> Request:
        """Ask the song route or the instrumental route for exactly one track."""
        path = "/v1/song/easy-generate" if self.vocals else "/v1/instrumental/generate"
        return Request(path, {"model": self.model.id, **fields, "n": 1})  # Without n, two are made and billed.

    def submit(self, request: Request) -> Job:
        """Start the paid job, and return its id for polling."""
        return self.job(self.pay(request), "id")

    def collect(self, job: Job) -> Track | None:
        """Download the first choice once the job has succeeded. Raises Refused or JobFailed if it ended otherwise."""
        reply = self.poll(f"/v1/{'song' if self.vocals else 'instrumental'}/query/{in_path(job.id)}")
        if (status := reply.get("status")) in ("failed", "cancelled", "timeouted"):
            raise failed_job(reply.get("failed_reason") or status)
        return self.linked_track(reply, "choices") if status == "succeeded" else None

    def failure(self, reply: Reply) -> Exception | None:
        """Classify an error by its wording: a 429 can mean no credit, and a 200 or 400 can mean moderation."""
        if reply.status == 429 and _NO_CREDIT.search(reply.message):
            return self.account_error(reply.message)
        if reply.status in (200, 400) and reply.get("error") and MODERATION.search(reply.message):
            return Refused(reply.message)
        return super().failure(reply)
