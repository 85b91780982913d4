"""The part that runs on a node, in a process of its own for each survey, plan and attempt."""

import os
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from harness.errors import Paused
from harness.scheduler.attempt import explained, run_attempt
from harness.scheduler.context import RunContext, RunSpec
from harness.scheduler.executor import LocalExecutor
from harness.scheduler.jobs import Job
from harness.store import Attempt
from harness.store.comparison import binding, differences
from paragone_base import VERSION, MachineError, ParagoneError
from paragone_base.text import without_secrets
from task_specs import Suite, Task

T = TypeVar("T")
Call = tuple[str, tuple[Any, ...]]


@dataclass(frozen=True)
class WorkerSetup:
    """What a worker needs to open the run on its node.

    `variables` holds keys, so it travels only as an argument: Ray logs and shows a runtime environment.
    """

    spec: RunSpec
    folder: Path
    variables: Mapping[str, str] = field(repr=False)


@dataclass(frozen=True)
class Survey:
    """A machine's conditions, and how many attempts fit on it."""

    conditions: dict[str, Any]
    capacity: int | None


def survey(context: RunContext) -> Survey:
    """What this machine would give a model, and how many attempts fit on it."""
    return Survey({"paragone": VERSION, **context.pipeline.machine_conditions()}, context.pipeline.capacity())


class _RemoteSupervisor:
    """A proxy for the driver's supervisor, which fetches each call and sends back its result or error."""

    def __init__(self) -> None:
        self.calls: SimpleQueue[Call] = SimpleQueue()
        self.answers: SimpleQueue[object] = SimpleQueue()

    def _call(self, method: str, *arguments: Any) -> object:
        self.calls.put((method, arguments))
        if isinstance(answer := self.answers.get(), Exception):
            raise answer
        return answer

    def check(self) -> None:
        self._call("check")

    def reserve(self, most_usd: float | None) -> None:
        self._call("reserve", most_usd)

    def is_within_budget(self) -> bool:
        return bool(self._call("is_within_budget"))

    def settle(self, cost_usd: float | None) -> None:
        self._call("settle", cost_usd)

    def back_off(self, seconds: float) -> None:
        self._call("back_off", seconds)

    def wait_for_provider(self) -> None:
        self._call("wait_for_provider")

    def report(self, activity: str) -> None:
        self._call("report", without_secrets(activity))


class Worker:
    """The Ray actor that surveys, plans or runs an attempt on a node.

    Errors are returned, not raised, so that they reach the driver as they are and stay out of Ray's logs.
    """

    def __init__(self) -> None:
        self._supervisor = _RemoteSupervisor()

    def answer_probe(self, probe: Path) -> bool:
        """Prove that this node shares the driver's storage by renaming `probe`/asked. False if that fails."""
        try:
            (probe / "asked").rename(probe / "answered")
        except OSError:
            return False
        return True

    def survey(self, setup: WorkerSetup) -> Survey | Exception:
        """This node's conditions and capacity, or the error that kept it from opening the run."""
        return _in_context(setup, survey)

    def plan(
        self, setup: WorkerSetup, models: Sequence[str], suite: Suite, tasks: Sequence[Task]
    ) -> list[Job] | Exception:
        """Plan the jobs under this node's conditions, or return the error."""
        return _in_context(setup, lambda context: LocalExecutor(context).plan(models, suite, tasks))

    def run(self, setup: WorkerSetup, planned: Attempt) -> Exception | None:
        """Run one attempt here, unless the node's conditions have changed. Returns its error, or None."""

        def work(context: RunContext) -> None:
            here = planned.conditions | context.pipeline.machine_conditions()
            if changes := differences(binding(planned.conditions), binding(here)):
                raise MachineError(f"{socket.gethostname()} has changed since the run began: {'; '.join(changes)}.")
            run_attempt(context, planned.changed(conditions=here), self._supervisor)

        return _in_context(setup, work)

    def first_call(self) -> Call:
        """Wait for the attempt's first call to its supervisor, and return the method's name and arguments."""
        return self._supervisor.calls.get()

    def next_call(self, answer: object) -> Call:
        """Give the attempt the result or error of its last call, and wait for its next."""
        self._supervisor.answers.put(answer)
        return self._supervisor.calls.get()


def _in_context(setup: WorkerSetup, work: Callable[[RunContext], T]) -> T | Exception:
    os.environ.update(setup.variables)
    with suppress(OSError):  # Only a relative path in a model's name needs it.
        os.chdir(setup.folder)
    try:
        return work(RunContext(setup.spec, lambda line: None))
    except (ParagoneError, Paused) as error:
        error.args = (without_secrets(str(error)),)
        return error
    except Exception as error:
        return MachineError(without_secrets(f"{type(error).__name__} on {socket.gethostname()}: {explained(error)}"))
