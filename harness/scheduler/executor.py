"""Where attempts run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from harness.scheduler.attempt import run_attempt
from harness.scheduler.context import RunContext
from harness.scheduler.jobs import Job, plan_jobs
from harness.scheduler.metering import RunSupervisor
from harness.store import Attempt
from paragone_base import MachineError
from task_specs import Suite, Task


class NodeLost(MachineError):
    """The machine or process that ran an attempt died. The attempt can resume on another."""


class Executor(Protocol):
    """Runs attempts on one machine or many."""

    def plan(self, models: Sequence[str], suite: Suite, tasks: Sequence[Task]) -> list[Job]:
        """The jobs, under the conditions of the machines that will run them."""

    def capacity(self) -> int | None:
        """How many attempts fit side by side, or None if only providers limit them."""

    def run(self, planned: Attempt, supervisor: RunSupervisor, at_once: int) -> None:
        """Call `run_attempt` somewhere, and raise what it raises. The supervisor stays in this process.

        `at_once` is how many the run has under way at the most, which --jobs can set above the capacity.
        """


@dataclass(frozen=True)
class LocalExecutor:
    """Runs each attempt in the calling thread."""

    context: RunContext

    def plan(self, models: Sequence[str], suite: Suite, tasks: Sequence[Task]) -> list[Job]:
        """Plan the jobs under this machine's conditions."""
        return plan_jobs(self.context, models, suite, tasks)

    def capacity(self) -> int | None:
        """How many attempts fit on this machine, or None if only providers limit them."""
        return self.context.pipeline.capacity()

    def run(self, planned: Attempt, supervisor: RunSupervisor, at_once: int) -> None:
        """Run the attempt in this thread. `at_once` is not used."""
        run_attempt(self.context, planned, supervisor)
