"""What the harness needs from a sandbox, whichever back end makes it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from threading import Event
from typing import Protocol

from paragone_base import MachineError

WORKSPACE = "/workspace"
OUTPUT = "/workspace/output"
ASSETS = "/assets"
VENDOR = "/opt/vendor"  # three/ and rapier/, each the root of its npm package.
PROGRAMS = "/opt/paragone"  # Holds the `inside` package.


class SandboxLost(MachineError):
    """The sandbox died. Its workspace is intact, and another can be started on it."""


class UnreadableFile(Exception):
    """A file in the sandbox could not be read. The message says why, in words that a model can act on."""


@dataclass(frozen=True)
class Limits:
    """The resources that one sandbox may use. The defaults for cores and memory are the published method's."""

    cores: int = 4
    memory_mib: int = 8192
    processes: int = 2048
    disk_mib: int = 10240


@dataclass(frozen=True)
class SandboxSpec:
    """The folders, limits and environment variables to start a sandbox with.

    `workspace` is the host folder behind /workspace. `read_only` maps paths inside to host folders. Every command can
    read `environment`, so it must hold no secret.
    """

    workspace: Path
    read_only: Mapping[str, Path] = field(default_factory=dict)
    limits: Limits = Limits()
    environment: Mapping[str, str] = field(default_factory=dict)


class Outcome(StrEnum):
    """How a command ended. EXITED covers every exit code, not only 0."""

    EXITED = "exited"
    TIMED_OUT = "timed_out"
    OUT_OF_MEMORY = "out_of_memory"
    TOO_MANY_PROCESSES = "too_many_processes"
    DISK_FULL = "disk_full"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class CommandResult:
    """How a command ended, and what it printed. `exit_code` is None if the sandbox stopped it.

    A long stream keeps its start and its end, and says how much was left out between them.
    """

    outcome: Outcome
    exit_code: int | None
    stdout: str
    stderr: str
    seconds: float


@dataclass(frozen=True)
class Toolchain:
    """What a built back end really holds. `vendor` is a copy of VENDOR on the host."""

    versions: Mapping[str, str]
    vendor: Path
    vendor_hash: str


class Sandbox(Protocol):
    """A running, offline sandbox that takes one request at a time. A request raises SandboxLost if it has died."""

    def run(self, script: str, timeout: float, cancel: Event | None = None) -> CommandResult:
        """Run a script in a new bash in /workspace. What it puts in the background lives until `close`."""

    def read_file(self, path: str, max_bytes: int) -> bytes:
        """Read a regular file as the sandbox sees it, or raise UnreadableFile."""

    def close(self) -> None:
        """Return once every process in the sandbox has ended."""


class Backend(Protocol):
    """A way to build the toolchain and start sandboxes: Docker, or bubblewrap on the host."""

    @property
    def name(self) -> str:
        """The value of --sandbox that selects this back end."""

    def is_built(self) -> bool:
        """Whether the toolchain is already on this machine, so that `prepare` need not build it."""

    def rebuild(self, progress: Callable[[str], None]) -> None:
        """Build the toolchain from nothing, whether or not it is built."""

    def prepare(self, progress: Callable[[str], None]) -> Toolchain:
        """Build the toolchain if that has not been done. Quick otherwise, and safe to call from many runners."""

    def limits_in_force(self, asked: Limits) -> Limits:
        """Lower the cores and memory of `asked` to what this machine can give."""

    def start(self, spec: SandboxSpec) -> Sandbox:
        """Start a sandbox, building the toolchain first if need be. The caller must close it."""
