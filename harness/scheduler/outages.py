"""Waits out an outage that outlasts a call's own tries. An attempt that rests holds no place and no sandbox."""

import time
from collections import Counter
from collections.abc import Iterable

from harness.scheduler.jobs import Job

MOST_FAULTS_IN_A_ROW = 3
# After each time that an attempt's tries run out: about nine hours in all.
REST_SECONDS = (300, 600, 1200, 2400, *[3600] * 8)
# A younger run ends when it could only wait. Its user is likely still there, and the cause may be a wrong address.
UNATTENDED_AFTER_SECONDS = 900


class Outages:
    """Keeps the times until which jobs, and models whose jobs keep failing, rest."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._in_a_row: Counter[str] = Counter()
        self._model_rests_until: dict[str, float] = {}

    def rest(self, job: Job) -> bool:
        """Returns False if the job has had all its rests."""
        if job.rests == len(REST_SECONDS):
            return False
        model, now = job.planned.model, time.monotonic()
        if job.is_first_try:
            self._in_a_row[model] += 1
        if self.is_down(model):
            self._model_rests_until[model] = now + REST_SECONDS[0]
        job.rests_until = now + REST_SECONDS[job.rests]
        job.rests += 1
        return True

    def forget(self, model: str) -> None:
        self._in_a_row[model] = 0
        self._model_rests_until.pop(model, None)

    def is_down(self, model: str) -> bool:
        return self._in_a_row[model] >= MOST_FAULTS_IN_A_ROW

    def is_resting(self, job: Job, now: float) -> bool:
        return job.needs_provider and now < max(job.rests_until, self._model_rests_until.get(job.planned.model, 0))

    def is_worth_waiting_for(self, queued: Iterable[Job]) -> bool:
        now = time.monotonic()
        return any(now - self._began >= UNATTENDED_AFTER_SECONDS or not self.is_resting(job, now) for job in queued)
