"""Finds the Docker engine, as the `docker` command would."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import docker
from docker.errors import APIError, DockerException

from paragone_base import MachineError

_GREETING_SECONDS = 20
_PATIENCE = 300
_ON_THIS_MACHINE = "http+docker://localhost"  # What the SDK calls a Unix socket.


class NoEngine(MachineError):
    """Docker cannot be used. `cause` says why, and `remedy` what the user can do about it."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"Docker cannot be used: {cause}. {remedy}")
        self.cause = cause
        self.remedy = remedy


@dataclass(frozen=True)
class Engine:
    """A client of the Docker engine, and what `docker info` reported when it connected."""

    api: docker.APIClient
    info: dict[str, Any]


def connect() -> Engine:
    """Connect to Docker. Raises NoEngine if it is absent, remote or rootless, or cannot enforce limits."""
    if sys.platform == "win32":
        raise NoEngine("sandboxes do not run on Windows itself", "Run Paragone in WSL 2.")
    try:
        api = docker.from_env(timeout=_GREETING_SECONDS).api
        if api.base_url != _ON_THIS_MACHINE:
            cause = "an engine reached over the network cannot mount this machine's folders"
            raise NoEngine(cause, "Point DOCKER_HOST at a unix:// socket, or use --sandbox local.")
        engine = Engine(api, api.info())
    except (DockerException, OSError, ValueError) as error:
        if "Permission denied" in str(error):
            raise NoEngine(
                "this user may not open its socket", "Join the docker group, or use --sandbox local."
            ) from None
        raise NoEngine("no engine answers", "Start Docker or set DOCKER_HOST, or use --sandbox local.") from None
    if "name=rootless" in (engine.info.get("SecurityOptions") or ()):
        cause = "in a rootless engine only a container's root could write to the workspace"
        raise NoEngine(cause, "Use an engine that runs as root, or --sandbox local.")
    # An engine without these cgroup controllers takes a limit and ignores it.
    if not all(engine.info.get(ability) for ability in ("MemoryLimit", "PidsLimit", "CpuCfsQuota")):
        cause = "its engine cannot limit memory, processes and CPU"
        raise NoEngine(cause, "Enable those cgroup controllers, or use --sandbox local.")
    api.timeout = _PATIENCE
    return engine


@contextmanager
def asking_engine(purpose: str) -> Iterator[None]:
    """Turn Docker's errors in the block into a MachineError that begins "Docker could not `purpose`"."""
    try:
        yield
    except (DockerException, OSError) as error:
        cause = " ".join(str(error.explanation if isinstance(error, APIError) else error).split())
        raise MachineError(f"Docker could not {purpose}: {cause.rstrip('.')}. Run `paragone doctor`.") from None
