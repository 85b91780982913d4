"""A run's jobs, and the checks that come before any money is spent."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from harness.scheduler.context import RunContext
from harness.store import Attempt, Damage, RunStore, StoredAttempt
from harness.store.comparison import model_differences, resume_differences, settings_corrections
from paragone_base import InputError
from task_specs import Suite, Task


@dataclass(eq=False)
class Job:
    """One model at one task. `stored` is what the runs folder held when the run began."""

    planned: Attempt
    provider: str
    stored: Attempt | None
    damage: Damage | None = None
    activity: str = ""
    lost_nodes: int = 0
    held_since: float | None = None
    not_before: float = 0
    outages: int = 0  # How often a call of its has run out of tries.
    outage: str | None = None  # The last such error, while the job waits in the queue.

    @property
    def name(self) -> str:
        """The model and the task, as messages name the job."""
        return f"{self.planned.model} {self.planned.task}"

    @property
    def has_work(self) -> bool:
        """Whether the attempt is still to be made, resumed or ruled on."""
        return not self.damage and not (self.stored and self.stored.is_settled)

    @property
    def needs_provider(self) -> bool:
        """Whether the attempt is still to be made or resumed."""
        return not self.damage and not (self.stored and self.stored.status.is_final)

    @property
    def is_new(self) -> bool:
        """Whether the attempt starts from nothing, under today's conditions."""
        return self.needs_provider and not (self.stored and self.stored.begun)

    @property
    def is_first_try(self) -> bool:
        """Whether the job has no stored attempt and has met no outage.

        Only a first try's fault counts against the model, so a few tasks that always fail cannot stop it.
        """
        return self.stored is None and not self.outages

    def latest(self, store: RunStore) -> StoredAttempt:
        """The attempt as it is now, or as planned if it has not started or is damaged."""
        key = self.planned.benchmark, self.planned.model, self.planned.task
        stored = None
        try:
            stored = None if self.damage else store.find(*key)
        except (InputError, OSError) as error:
            self.mark_damaged(store, str(error))
        return stored or StoredAttempt(self.planned.changed(detail="Not started."), store.folder(*key))

    def mark_damaged(self, store: RunStore, problem: str) -> None:
        """Leave the attempt out of the rest of the run."""
        key = self.planned.benchmark, self.planned.model, self.planned.task
        self.damage = Damage(*key, store.folder(*key), problem)


def plan_jobs(context: RunContext, models: Sequence[str], suite: Suite, tasks: Sequence[Task]) -> list[Job]:
    """List the jobs task by task, so that a run which stops early leaves whole tasks to vote on. It writes nothing."""
    entrants = {model: context.entrant(model) for model in models}
    scans = {model: context.store.scan(suite.benchmark, model) for model in entrants}
    stored = {model: {found.record.task: found.record for found in scan.attempts} for model, scan in scans.items()}
    damaged = {(model, damage.task): damage for model, scan in scans.items() for damage in scan.damaged}
    jobs = [
        Job(entrant.plan(suite, task), entrant.provider, stored[model].get(task.id), damaged.get((model, task.id)))
        for task in tasks
        for model, entrant in entrants.items()
    ]
    for job in jobs:
        if job.stored:
            refuse_changed_resume(job.stored, job.planned)
        if not (job.stored and job.stored.begun):
            job.planned = _with_corrections(job.planned, stored[job.planned.model].values())
    for model, planned in {job.planned.model: job.planned for job in jobs if job.needs_provider}.items():
        _refuse_changed_model(list(stored[model].values()), planned)
        if context.store.is_demo and planned.origin != "scripted":
            raise InputError(f"{context.store.root} holds the demo, so it takes no real results. Use another --runs.")
    return jobs


def require_keys(context: RunContext, models: Sequence[str], tasks: Sequence[Task]) -> None:
    """Raise AccountError for a missing key. A model with nothing left to make needs none."""
    store, benchmark = context.store, context.benchmark.name

    def is_left(model: str, task: Task) -> bool:
        found = store.inspect(store.folder(benchmark, model, task.id))
        return found is None or (isinstance(found, StoredAttempt) and not found.record.status.is_final)

    for model in models:
        if any(is_left(model, task) for task in tasks):
            context.entrant(model).require_key()


def refuse_changed_resume(stored: Attempt, planned: Attempt) -> None:
    """Raise InputError if `stored` began under conditions that `planned` no longer has."""
    if stored.begun and not stored.status.is_final and (changes := resume_differences(stored, planned)):
        raise InputError(
            f"{stored.model} cannot resume {stored.task}: {'; '.join(changes)}. "
            "Restore what it began with, or set it aside with paragone discard."
        )


def _with_corrections(planned: Attempt, others: Iterable[Attempt]) -> Attempt:
    """Record where a new attempt's limits or route differ from those of the model's other attempts."""
    changes = {change for other in others if other.begun for change in settings_corrections(other, planned)}
    corrections = [f"corrected since the model's other attempts: {change}" for change in sorted(changes)]
    return planned.changed(deviations=[*planned.deviations, *corrections]) if corrections else planned


def _refuse_changed_model(stored: Sequence[Attempt], planned: Attempt) -> None:
    if found := model_differences(stored, planned):
        other, changes = found
        raise InputError(
            f"{planned.model} made {other.task} with other settings: {'; '.join(changes)}. "
            "Restore them, or give the new settings a model name of their own in paragone.toml."
        )
