"""ACE-Step 1.5 on a server of one's own."""

from typing import Any

from harness.music.errors import JobFailed
from harness.music.provider import Job, MusicProvider, Request, Track
from harness.music.wire import Reply, dig, excerpt, parsed
from harness.store import Finding
from task_specs.method import SEED

_DONE, _FAILED = 1, 2


class AceStep(MusicProvider):
    """A self-hosted ACE-Step server. It needs no key by default, and reports an unknown job as still pending."""

    address = "http://localhost:8001"
    key_variables = ("ACESTEP_API_KEY",)
    needs_key = False
    forgets_jobs = True

    def request(self, fields: dict[str, Any]) -> Request:
        """Ask /release_task for one track, with a random seed only if the fields give none."""
        return Request("/release_task", {**fields, "batch_size": 1, "use_random_seed": "seed" not in fields})

    def cautions(self, prompt: str) -> list[Finding]:
        """Flag a vocal prompt that has "instrumental" or ends in "solo", which ACE-Step takes to mean no vocals."""
        words = prompt.strip().lower()
        if self.vocals and ("instrumental" in words or words.endswith(" solo")):
            return [Finding(code="may_lack_vocals", detail="ACE-Step takes this wording as asking for no vocals.")]
        return []

    def submit(self, request: Request) -> Job:
        """Queue the task on the server, and return its id as a job."""
        return self.job(self.pay(request), "data.task_id")

    def collect(self, job: Job) -> Track | None:
        """Download a finished task's file, flagged if the server used another seed. A failed task is free."""
        reply = self.checked(self.call("POST", "/query_result", json={"task_id_list": [job.id]}))
        status, result = reply.get("data.0.status"), dig(parsed(reply.get("data.0.result")), "0")
        if status not in (_DONE, _FAILED):
            return None
        if status == _FAILED or not isinstance(path := dig(result, "file"), str) or not path.startswith("/"):
            raise JobFailed(excerpt(dig(result, "error") or "see the server's log"), is_free=True)
        flags = []
        if self.model.seed_field and (seed := dig(result, "seed_value")) and str(seed) != str(SEED):
            flags.append(Finding(code="seed_ignored", detail=f"The server used seed {excerpt(seed)}, not {SEED}."))
        return Track(self.poll(path).body, result, flags)

    def failure(self, reply: Reply) -> Exception | None:
        """Classify an error, including one whose status comes as `code` in the body of an HTTP 200."""
        code = reply.get("code")
        if reply.status == 200 and isinstance(code, int) and code >= 400:
            reply = Reply(code, reply.headers, reply.redacted)
        return super().failure(reply)
