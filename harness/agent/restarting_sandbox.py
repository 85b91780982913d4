"""An attempt's workspace, and the sandbox that is running on it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from paragone_base.trees import flush_tree
from sandboxes.protocol import Backend, CommandResult, Sandbox, SandboxLost, SandboxSpec

_FILE_TIME_SLACK = 2  # File systems stamp coarsely.


class RestartingSandbox:
    """A sandbox that starts on first use. After SandboxLost, the next call starts a new one on the same workspace."""

    def __init__(self, backend: Backend, spec: SandboxSpec) -> None:
        self._backend = backend
        self._spec = spec
        self._sandbox: Sandbox | None = None
        self._flushed_at = 0.0
        self.losses_in_a_row = 0

    @property
    def output(self) -> Path:
        """The host's path to /workspace/output, where the model builds its entry."""
        return self._spec.workspace / "output"

    def start(self) -> Sandbox:
        """Return the running sandbox, starting one if there is none."""
        if not self._sandbox:
            self._sandbox = self._backend.start(self._spec)
        return self._sandbox

    def run(self, script: str, timeout: float, cancel: Event | None = None) -> CommandResult:
        """Run a bash script for at most `timeout` seconds. If the sandbox dies, raises SandboxLost with no retry."""
        with self._running() as sandbox:
            return sandbox.run(script, timeout, cancel)

    def flush(self) -> None:
        """Make what the commands wrote survive a power cut."""
        since, self._flushed_at = self._flushed_at, time.time()
        flush_tree(self._spec.workspace, since - _FILE_TIME_SLACK)

    def read_file(self, path: str, max_bytes: int) -> bytes:
        """Read a file by its path in the sandbox. Raises UnreadableFile if it is missing or over `max_bytes`."""
        with self._running() as sandbox:
            return sandbox.read_file(path, max_bytes)

    def close(self) -> None:
        """Stop the sandbox, if one is running. The workspace stays, and a later call starts a new sandbox on it."""
        sandbox, self._sandbox = self._sandbox, None
        if sandbox:
            sandbox.close()

    @contextmanager
    def _running(self) -> Iterator[Sandbox]:
        sandbox = self.start()
        try:
            yield sandbox
        except SandboxLost:
            self.losses_in_a_row += 1
            self.close()
            raise
        self.losses_in_a_row = 0
