from typing import Any
from urllib.parse import quote, urlsplit

from harness.errors import Refused, RequestRejected
from harness.music.errors import JobFailed
from harness.music.provider import Job, MusicProvider, Request, Track, failed_job, in_path
from harness.music.wire import Reply, dig, excerpt, listed

_MODERATION = "content_policy_violation"


class Fal(MusicProvider):
    """Any model on fal.ai's queue API. The model's id is its endpoint."""

    address = "https://queue.fal.run"
    key_variables = ("FAL_KEY",)
    key_header = ("authorization", "Key {}")

    def request(self, fields: dict[str, Any]) -> Request:
        """Post the fields unchanged to the model's endpoint."""
        return Request(f"/{quote(self.model.id)}", fields)

    def submit(self, request: Request) -> Job:
        """Queue the request, and return a job with the paths of its status and its result."""
        reply = self.pay(request)
        job_id = self.job(reply, "request_id").id
        usual = "/".join([*request.path.split("/")[:3], "requests", in_path(job_id)])
        status, response = self._own_path(reply.get("status_url")), self._own_path(reply.get("response_url"))
        return Job(job_id, {"status": status or f"{usual}/status", "response": response or usual})

    def _own_path(self, url: object) -> str | None:
        """The path of a URL that fal gave, or None. The host is dropped, so the key cannot be led to another."""
        path = urlsplit(url.removeprefix(self.base_url)).path if isinstance(url, str) else ""
        return path if path.startswith("/") else None

    def collect(self, job: Job) -> Track | None:
        """Download the track once the job has completed. Input that fal rejects in the queue is a free failure."""
        status = self.poll(job.paths["status"])
        if status.get("status") != "COMPLETED":
            return None
        if error := status.get("error"):
            raise Refused(excerpt(error)) if status.get("error_type") == _MODERATION else failed_job(error)
        try:
            result = self.poll(job.paths["response"])
        except RequestRejected as rejection:  # The input is checked only when its turn in the queue comes.
            raise JobFailed(str(rejection).rstrip("."), is_free=True) from None
        return self.linked_track(result, "audio")

    def failure(self, reply: Reply) -> Exception | None:
        """Classify an error by its `detail`: moderation, an exhausted balance or an invalid field."""
        details = listed(reply.get("detail"))
        if any(dig(detail, "type") == _MODERATION for detail in details):
            return Refused(reply.message)
        if reply.get("detail") and "exhausted balance" in reply.message.lower():
            return self.account_error(reply.message)
        if reply.status == 422 and (place := listed(reply.get("detail.0.loc"))):
            return self.rejection(excerpt(f"{place[-1]}: {reply.message}"))
        return super().failure(reply)
