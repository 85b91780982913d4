"""Places attempts on Ray nodes, and serves their calls to the supervisor."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import Any

import ray

from harness.scheduler.cluster.nodes import Admission, Node, living_nodes, result_of
from harness.scheduler.cluster.worker import WorkerSetup, survey
from harness.scheduler.context import RunContext
from harness.scheduler.jobs import Job
from harness.scheduler.metering import RunSupervisor
from harness.store import Attempt
from paragone_base import MachineError
from task_specs import Suite, Task

_POLL_SECONDS = 1
_LONGEST_WAIT_WITHOUT_NODES = 600


class RayExecutor:
    """Runs each attempt on a node. An unfit node stops the run at the start; one that joins later is left out."""

    def __init__(self, context: RunContext, models: Sequence[str]) -> None:
        spec, progress = context.spec, context.log
        settings = replace(spec.settings, path=spec.settings.path.absolute())
        variables = variables_for_nodes(context, models)
        self._setup = WorkerSetup(replace(spec, runs=spec.runs.absolute(), settings=settings), Path.cwd(), variables)
        self._admission = Admission(self._setup, survey(context), progress)
        self._progress = progress
        self._is_limited_by_machines = context.pipeline.capacity() is not None
        self._nodes: dict[str, Node] = {}
        self._lock = Lock()
        for refusal in self._look_for_nodes():
            raise refusal
        self._capacity = sum(node.slots for node in self._nodes.values())
        if not self._capacity:
            cpus = self._admission.cpus_for_attempt
            raise MachineError(f"No Ray node offers the {cpus} CPUs that an attempt needs. Check it with ray status.")

    def plan(self, models: Sequence[str], suite: Suite, tasks: Sequence[Task]) -> list[Job]:
        """Plan the jobs on one of the nodes, so that they record a node's conditions and not the driver's."""
        with next(iter(self._nodes.values())).worker() as worker:
            jobs: list[Job] = result_of(worker.plan.remote(self._setup, models, suite, tasks))
        return jobs

    def capacity(self) -> int | None:
        """The slots of the nodes admitted at the start, or None if only providers limit the attempts."""
        return self._capacity if self._is_limited_by_machines else None

    def run(self, planned: Attempt, supervisor: RunSupervisor, at_once: int) -> None:
        """Run an attempt on the least busy node, and answer its calls to `supervisor` until it ends."""
        crowding = max(1, at_once / self._capacity)
        # Ray would queue what --jobs allows beyond the CPUs, so a crowded run reserves none.
        cpus = self._admission.cpus_for_attempt if crowding == 1 else 0
        with self._slot(supervisor, crowding) as node, node.worker(cpus) as worker:
            supervisor.report(f"starting on {node.name}")
            ending, call = worker.run.remote(self._setup, planned), worker.first_call.remote()
            has_started = False
            while ending not in (ready := ray.wait([ending, call], timeout=_POLL_SECONDS)[0]):
                if ready:
                    has_started, call = True, worker.next_call.remote(_serve(supervisor, *ray.get(call)))
                elif not has_started:  # Other users of the cluster may hold the CPUs.
                    supervisor.check()
            result_of(ending)

    @contextmanager
    def _slot(self, supervisor: RunSupervisor, crowding: float) -> Iterator[Node]:
        deadline = time.monotonic() + _LONGEST_WAIT_WITHOUT_NODES
        while not (node := self._take_node(crowding)):
            supervisor.check()
            if any(other.slots for other in list(self._nodes.values())):
                deadline = time.monotonic() + _LONGEST_WAIT_WITHOUT_NODES
            elif time.monotonic() > deadline:
                raise MachineError("The Ray cluster has no node left. Add one, then run the same command to resume.")
            time.sleep(_POLL_SECONDS)
        try:
            yield node
        finally:
            with self._lock:
                node.busy -= 1

    def _take_node(self, crowding: float) -> Node | None:
        for refusal in self._look_for_nodes():
            self._progress(str(refusal))
        with self._lock:
            free = [node for node in self._nodes.values() if node.busy < node.slots * crowding]
            if node := min(free, key=lambda node: node.busy / node.slots, default=None):
                node.busy += 1
            return node

    def _look_for_nodes(self) -> list[Exception]:
        """Drop dead nodes and admit new ones. Returns the errors of those that are refused.

        Admission is done outside the lock, because a new node may take minutes to build its toolchain.
        """
        living = living_nodes()
        with self._lock:
            new = [node for node in living.values() if node.id not in self._nodes]
            self._nodes = {id: self._nodes.get(id, node) for id, node in living.items()}
        return list(self._admission.admit(new).values()) if new else []


def variables_for_nodes(context: RunContext, models: Sequence[str]) -> dict[str, str]:
    """The part of this machine's environment that the nodes are sent: only what the run's models read."""
    names = {name for model in models for name in context.entrant(model).variables}
    return {name: value for name, value in os.environ.items() if name in names and context.run_settings.send_keys}


def _serve(supervisor: RunSupervisor, method: str, arguments: tuple[Any, ...]) -> object:
    """Make a worker's call, and return its result or its error."""
    try:
        return getattr(supervisor, method)(*arguments)
    except Exception as error:
        return error
