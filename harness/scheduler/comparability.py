"""Refuses to make entries that could not be voted on beside the others for their task."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Sequence

from harness.scheduler.context import RunContext
from harness.scheduler.jobs import Job
from harness.store import Attempt, Mismatch, StoredAttempt
from harness.store.comparison import ACCEPTED, compared_conditions, mismatches
from paragone_base import InputError


def require_comparable(context: RunContext, jobs: Sequence[Job], accept: Collection[str]) -> None:
    """Raise InputError for a difference that nobody has accepted, and put the accepted ones in the planned records.

    A name in `accept` is a condition, such as `limits.max_turns`, or a group of them, such as `limits`.
    """
    new: dict[str, list[Job]] = defaultdict(list)
    for job in jobs:
        if job.is_new:
            new[job.planned.task].append(job)
    stored, later = _stored_rivals(context, new), context.pipeline.entry_conditions()
    refused: list[Mismatch] = []
    for task, task_jobs in new.items():
        entries = {job: job.planned.changed(conditions=job.planned.conditions | later) for job in task_jobs}
        for mismatch in mismatches([*stored[task], *entries.values()]):
            concerned = [job for job, entry in entries.items() if mismatch.name in compared_conditions(entry)]
            if mismatch.accepted or any(f"{mismatch.name}.".startswith(f"{name}.") for name in accept):
                for job in concerned:
                    job.planned = _accepting(job.planned, mismatch)
            elif concerned:
                refused.append(mismatch)
    if refused:
        raise InputError(_refusal(context, refused))


def _stored_rivals(context: RunContext, tasks: Collection[str]) -> dict[str, list[Attempt]]:
    """The attempts that have an entry or will resume towards one, by task."""
    rivals = defaultdict(list)
    for folder in context.store.folders(context.benchmark.name) if tasks else ():
        stored = context.store.inspect(folder) if folder.name in tasks else None
        if isinstance(stored, StoredAttempt) and (stored.record.begun or stored.record.status.is_final):
            rivals[folder.name].append(stored.record)
    return rivals


def _accepting(planned: Attempt, mismatch: Mismatch) -> Attempt:
    accepted = planned.details.get(ACCEPTED, {}) | {mismatch.name: list(mismatch.values)}
    return planned.changed(
        details=planned.details | {ACCEPTED: accepted},
        deviations=[*planned.deviations, f"accepted beside entries that differ in {mismatch.name}"],
    )


def _refusal(context: RunContext, refused: Sequence[Mismatch]) -> str:
    examples = {mismatch.name: mismatch for mismatch in reversed(refused)}
    tasks = list(dict.fromkeys(mismatch.task for mismatch in refused))
    where = tasks[0] if len(tasks) == 1 else f"{len(tasks)} tasks, such as {tasks[0]}"
    details = ". ".join(examples[name].detail for name in sorted(examples))
    flags = " ".join(f"--accept {shlex.quote(name)}" for name in sorted(examples))
    return (
        f"The new entries could not be voted on beside the others in {context.store.root} for {where}, so nothing was "
        f"spent. They differ in {details}. Remove the difference, use another --runs, or add {flags} to let them meet."
    )
