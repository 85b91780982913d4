"""The table of back ends."""

from collections.abc import Callable

from paragone_base import InputError, MachineError
from paragone_base.errors import nearest
from sandboxes.protocol import Backend
from sandboxes.settings import SandboxSettings


def _docker(settings: SandboxSettings) -> Backend:
    from sandboxes.docker.backend import DockerBackend

    return DockerBackend(settings)


def _local(settings: SandboxSettings) -> Backend:
    from sandboxes.local.backend import LocalBackend

    return LocalBackend(settings)


def _auto(settings: SandboxSettings) -> Backend:
    try:
        return _docker(settings)
    except MachineError:
        return _local(settings)


_BACKENDS: dict[str, Callable[[SandboxSettings], Backend]] = {"auto": _auto, "docker": _docker, "local": _local}


def choose_backend(name: str, settings: SandboxSettings) -> Backend:
    """Make the back end called `name`, without building it. "auto" is Docker if it is usable, else local."""
    if name not in _BACKENDS:
        raise InputError(f"There is no sandbox {name!r}.{nearest(name, _BACKENDS)} Use {', '.join(_BACKENDS)}.")
    return _BACKENDS[name](settings)
