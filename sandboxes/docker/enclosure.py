"""A running container, attached to through the engine's socket."""

import socket
import struct
import time
from contextlib import suppress
from typing import Any

from docker.errors import APIError, DockerException, NotFound
from docker.types import LogConfig, Mount

from sandboxes.docker.engine import Engine, asking_engine
from sandboxes.layout import memory_folders, resident_command
from sandboxes.protocol import WORKSPACE, SandboxSpec

LABEL = "paragone.sandbox"
_HEADER = struct.Struct(">BxxxL")  # Before each piece of output: its stream and its length.
_STDOUT = 1
_KEPT_ERROR_BYTES = 2**16
_PATIENCE = 30
_ABANDONED_AFTER = 600


class DockerEnclosure:
    """A container that runs the resident program with no network, no capabilities and a read-only root."""

    def __init__(self, engine: Engine, image: str, user: str, spec: SandboxSpec) -> None:
        limits = spec.limits
        self._api = api = engine.api
        self._unread = bytearray()
        self._errors = b""
        memory = limits.memory_mib * 2**20
        mounts = [Mount(inside, str(source), type="bind", read_only=True) for inside, source in spec.read_only.items()]
        sizes = memory_folders(limits)
        host_config = api.create_host_config(
            auto_remove=True,
            init=False,  # The resident program must be process 1, whatever the engine's default.
            network_mode="none",
            ipc_mode="private",
            userns_mode="host",  # The workspace's owner must be the same inside and out.
            read_only=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            nano_cpus=limits.cores * 10**9,
            mem_limit=memory,
            memswap_limit=memory,
            pids_limit=limits.processes,
            shm_size=sizes["/dev/shm"],
            tmpfs={"/tmp": f"exec,mode=1777,size={sizes['/tmp']}"},
            mounts=[*mounts, Mount(WORKSPACE, str(spec.workspace), type="bind")],
            log_config=LogConfig(type="none"),
        )
        with asking_engine("start a sandbox"):
            # The engine closes its input when this one attachment ends, as it does when the runner is killed.
            self._id = api.create_container(
                image,
                resident_command(limits, spec.environment),
                hostname="sandbox",
                user=user,
                working_dir="/",
                stdin_open=True,
                labels=[LABEL],
                host_config=host_config,
                use_config_proxy=False,  # A proxy's address may hold a password.
            )["Id"]
            try:
                self._attachment: Any = api.attach_socket(self._id, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
                api.start(self._id)
            except BaseException:
                self._remove()
                raise
        self.socket: socket.socket = self._attachment._sock

    def unwrap(self, received: bytes) -> bytes:
        """Demultiplex Docker's stream: return standard output, and keep the end of standard error for `end`."""
        self._unread += received
        output = bytearray()
        while len(self._unread) >= _HEADER.size:
            stream, length = _HEADER.unpack_from(self._unread)
            if len(self._unread) < (end := _HEADER.size + length):
                break
            if stream == _STDOUT:
                output += self._unread[_HEADER.size : end]
            else:
                self._errors = (self._errors + self._unread[_HEADER.size : end])[-_KEPT_ERROR_BYTES:]
            del self._unread[:end]
        return bytes(output)

    def end(self) -> str:
        """Wait for the output to end, remove the container by force, and return its standard error."""
        with suppress(OSError):
            self.socket.settimeout(_PATIENCE)
            while received := self.socket.recv(2**20):
                self.unwrap(received)
        self._attachment._response.close()
        self.socket.close()
        self._remove()
        return self._errors.decode(errors="replace")

    def _remove(self) -> None:
        """If the engine has gone, so has the container's input, and the resident program ends it."""
        with suppress(DockerException, OSError):
            try:
                self._api.remove_container(self._id, force=True)
            except NotFound:
                return
            except APIError:  # The engine is removing it already.
                self._api.wait(self._id, timeout=_PATIENCE, condition="removed")


def remove_abandoned(engine: Engine, older_than: float = _ABANDONED_AFTER) -> None:
    """Remove containers that were created over `older_than` seconds ago and never started.

    A runner that is killed between those two steps leaves one behind.
    """
    with suppress(DockerException, OSError):
        for container in engine.api.containers(all=True, filters={"label": LABEL, "status": "created"}):
            if time.time() - container["Created"] > older_than:
                engine.api.remove_container(container["Id"])
