"""Which nodes may run attempts, and how many each has room for."""

import os
import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from harness.scheduler.cluster.worker import Survey, Worker, WorkerSetup
from harness.scheduler.executor import NodeLost
from harness.store.comparison import binding, differences
from paragone_base import InputError, MachineError, ParagoneError
from paragone_base.trees import remove_tree

# What the driver must share with the nodes. It may be smaller than they are, so its limits do not count.
_SAME_AS_DRIVER = ("paragone", "toolchain", "library")
_RemoteWorker: Any = ray.remote(Worker)


@dataclass(eq=False)
class Node:
    """A Ray node. `slots` is how many attempts fit on it, and `busy` how many it has."""

    id: str
    name: str
    cpus: float
    slots: int = 0
    busy: int = 0

    @contextmanager
    def worker(self, cpus: float = 0) -> Iterator[Any]:
        """Start a worker on this node. Ray ends it, and with it any sandbox, when the driver dies."""
        placement = NodeAffinitySchedulingStrategy(self.id, soft=False)
        actor = _RemoteWorker.options(
            num_cpus=cpus, max_concurrency=2, max_restarts=0, max_task_retries=0, scheduling_strategy=placement
        ).remote()
        try:
            yield actor
        except RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise NodeLost(f"The worker on {self.name} was lost: {cause}") from None
        finally:
            ray.kill(actor)


def result_of(reference: Any) -> Any:
    """Wait for a worker's result, and raise it if it is an error."""
    if isinstance(result := ray.get(reference), Exception):
        raise result
    return result


def living_nodes() -> dict[str, Node]:
    """The live nodes by id, without those that offer Ray no CPU, as a head node often does not."""
    return {
        node["NodeID"]: Node(node["NodeID"], f"{node['NodeManagerHostname']} ({node['NodeID'][:8]})", cpus)
        for node in ray.nodes()  # type: ignore[no-untyped-call]
        if node["Alive"] and (cpus := node["Resources"].get("CPU", 0))
    }


class Admission:
    """Admits a node only if it shares the runs folder, and would give a model what the other nodes give."""

    def __init__(self, setup: WorkerSetup, driver: Survey, progress: Callable[[str], None]) -> None:
        self._setup, self._driver, self._progress = setup, driver, progress
        self._first: tuple[Node, Survey] | None = None
        self.cpus_for_attempt = 1

    def admit(self, nodes: list[Node]) -> dict[Node, ParagoneError]:
        """Sets each node's slots, and returns those that are refused."""
        self._progress(f"Checking the storage, toolchain and library of {len(nodes)} Ray nodes")
        with ThreadPoolExecutor(len(nodes)) as pool:
            surveys = {node: pool.submit(self._survey, node) for node in nodes}
        refused = {}
        for node, survey in surveys.items():
            try:
                self._compare(node, survey.result())
            except ParagoneError as error:
                refused[node] = error
        return refused

    def _survey(self, node: Node) -> Survey:
        runs = self._setup.spec.runs
        probe = runs / f".probe-{secrets.token_hex(8)}"
        (probe / "asked").mkdir(parents=True)
        try:
            with node.worker() as worker:
                if not result_of(worker.answer_probe.remote(probe)) or os.listdir(probe) != ["answered"]:
                    raise InputError(f"it cannot write to the driver's {runs}. Mount shared storage at that path.")
                survey: Survey = result_of(worker.survey.remote(self._setup))
                return survey
        except NodeLost as error:
            raise MachineError(f"{error} Check that Paragone is installed there.") from None
        except ParagoneError as error:
            raise InputError(f"Ray node {node.name} is refused: {error}") from None
        finally:
            remove_tree(probe)

    def _compare(self, node: Node, survey: Survey) -> None:
        def shared(of: Survey) -> dict[str, Any]:
            return binding({name: of.conditions.get(name) for name in _SAME_AS_DRIVER})

        def refuse(other: str, changes: list[str]) -> None:
            if changes:
                raise InputError(
                    f"Ray node {node.name} is refused: from {other} to it, {'; '.join(changes)}. Give every node the "
                    "same Paragone, toolchain and asset library, and [sandbox] limits that all can meet."
                )

        refuse("the driver", differences(shared(self._driver), shared(survey)))
        self._first = first, first_survey = self._first or (node, survey)
        refuse(first.name, differences(binding(first_survey.conditions), binding(survey.conditions)))
        self.cpus_for_attempt = survey.conditions.get("limits", {}).get("cores", 1)
        node.slots = int(min(node.cpus // self.cpus_for_attempt, survey.capacity or node.cpus))
