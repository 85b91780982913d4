"""Runs attempts on a Ray cluster. Ray only starts processes: the run store decides what runs, and what runs again."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec

from harness.scheduler.context import RunContext
from harness.scheduler.executor import Executor
from paragone_base import MachineError


@contextmanager
def joined_cluster(address: str, context: RunContext, models: Sequence[str]) -> Iterator[Executor]:
    """Join a cluster, check its nodes, and give an executor that runs `models` there."""
    if not find_spec("ray"):
        raise MachineError("--ray needs Ray. Install Paragone with its extra: pip install 'paragone[ray]'.")
    from harness.scheduler.cluster.connection import connected
    from harness.scheduler.cluster.executor import RayExecutor

    with connected(address):
        yield RayExecutor(context, models)
