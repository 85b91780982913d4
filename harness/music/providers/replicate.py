from typing import Any
from urllib.parse import quote

from harness.music.errors import JobLost
from harness.music.provider import Job, MusicProvider, Request, Track, failed_job, in_path


class Replicate(MusicProvider):
    """Any model on Replicate, named as OWNER/NAME or OWNER/NAME:VERSION."""

    address = "https://api.replicate.com"
    key_variables = ("REPLICATE_API_TOKEN",)

    def request(self, fields: dict[str, Any]) -> Request:
        """Build a prediction for the version in the id or the declaration, or else for the model's latest."""
        name, _, version = self.model.id.partition(":")
        if version := version or self.model.version or "":
            return Request("/v1/predictions", {"version": version, "input": fields})
        return Request(f"/v1/models/{quote(name)}/predictions", {"input": fields})

    def submit(self, request: Request) -> Job:
        """Create the prediction, and return its id as a job."""
        return self.job(self.pay(request), "id")

    def collect(self, job: Job) -> Track | None:
        """Download a finished prediction's output. Raises JobLost if it was deleted, as it is after an hour."""
        reply = self.poll(f"/v1/predictions/{in_path(job.id)}")
        if (status := reply.get("status")) in ("failed", "canceled", "aborted"):
            raise failed_job(reply.get("error") or status)
        if status != "succeeded":
            return None
        if not reply.get("output"):
            raise JobLost("Replicate has deleted the track, as it does after an hour")
        return self.linked_track(reply, "output")
