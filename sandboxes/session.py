"""The host's side of a sandbox: talks to the resident program, whichever back end started it."""

import base64
import json
import socket
import time
from contextlib import suppress
from threading import Event, Lock
from typing import Any, Protocol

from sandboxes.protocol import CommandResult, Outcome, SandboxLost, UnreadableFile

MAX_SCRIPT_BYTES = 16 * 2**20
_PATIENCE = 120  # Seconds that the resident program may take beyond what was asked of it.
_POLL = 0.05
_MAX_REPLY_BYTES = 2**20


class Enclosure(Protocol):
    """The resident program, running in isolation. This is all that a back end has to provide."""

    @property
    def socket(self) -> socket.socket:
        """The connection to the resident program's standard streams. It must close when the runner dies."""

    def unwrap(self, received: bytes) -> bytes:
        """Extract the resident program's standard output from the next bytes read from the socket."""

    def end(self) -> str:
        """Wait for the resident program to exit, by force if need be, and return its standard error.

        Call it once the program's input is closed.
        """


class Session:
    """The Sandbox of both back ends, which exchanges JSON lines with the resident program in an Enclosure."""

    def __init__(self, enclosure: Enclosure) -> None:
        self._enclosure = enclosure
        self._talking = Lock()
        self._closing = Lock()
        self._last_words: str | None = None
        self._exchange(None, 0)

    def run(self, script: str, timeout: float, cancel: Event | None = None) -> CommandResult:
        """Run a bash script for at most `timeout` seconds. One with a NUL or over 16 MiB is refused with code 2."""
        if cancel and cancel.is_set():
            return CommandResult(Outcome.CANCELLED, None, "", "", 0.0)
        if "\0" in script:
            return _refusal("it holds a NUL character. Write one as an escape")
        if len(script.encode(errors="replace")) > MAX_SCRIPT_BYTES:
            return _refusal(f"it is over {MAX_SCRIPT_BYTES // 2**20} MiB. Split it")
        reply = self._exchange({"script": script, "timeout": timeout}, timeout, cancel)
        return CommandResult(**reply | {"outcome": Outcome(reply["outcome"])})

    def read_file(self, path: str, max_bytes: int) -> bytes:
        """Read a regular file of at most `max_bytes`, or raise UnreadableFile. A relative path is in /workspace."""
        reply = self._exchange({"read": path, "max_bytes": max_bytes}, 0, payload_bytes=2 * max_bytes)
        if "error" in reply:
            raise UnreadableFile(f"{path[:500]} {reply['error']}.")
        return base64.b64decode(reply["data"])

    def close(self) -> None:
        """Close the resident program's input and wait for the sandbox to end. A second call does nothing."""
        with self._closing:
            if self._last_words is None:
                with suppress(OSError):
                    self._enclosure.socket.shutdown(socket.SHUT_WR)
                self._last_words = self._enclosure.end()

    def _exchange(self, request: object, seconds: float, cancel: Event | None = None, payload_bytes: int = 0) -> Any:
        with self._talking:
            try:
                if request:
                    self._send(request)
                return self._receive(seconds + _PATIENCE, cancel, payload_bytes + _MAX_REPLY_BYTES)
            except (OSError, ValueError) as error:
                self.close()
                cause = " ".join((self._last_words or str(error)).split())[-400:].rstrip(".")
                verb = "was lost" if request else "could not start"
                raise SandboxLost(f"The sandbox {verb}: {cause}. If it happens again, run `paragone doctor`.") from None
            except BaseException:
                self.close()  # The next reply would answer this request.
                raise

    def _send(self, request: object) -> None:
        self._enclosure.socket.settimeout(_PATIENCE)
        self._enclosure.socket.sendall(json.dumps(request).encode() + b"\n")

    def _receive(self, seconds: float, cancel: Event | None, most_bytes: int) -> Any:
        deadline = time.monotonic() + seconds
        reply = bytearray()
        while not reply.endswith(b"\n"):  # It answers each request with one line, and says nothing unasked.
            if cancel and cancel.is_set():
                self._send({"cancel": True})
                cancel, deadline = None, time.monotonic() + _PATIENCE
            self._enclosure.socket.settimeout(_POLL)
            try:
                received = self._enclosure.socket.recv(2**20)
            except TimeoutError:
                if time.monotonic() > deadline:
                    raise TimeoutError("it stopped answering") from None
                continue
            if not received:
                raise ConnectionError("its resident program ended")
            reply += self._enclosure.unwrap(received)
            if len(reply) > most_bytes:
                raise ValueError("it sent more than was asked for")
        return json.loads(reply)


def _refusal(cause: str) -> CommandResult:
    return CommandResult(Outcome.EXITED, 2, "", f"[sandbox] The command was not run: {cause}.\n", 0.0)
