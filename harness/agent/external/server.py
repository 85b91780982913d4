"""The bridge's HTTP side. Its threads only read requests and write answers: the attempt's own thread does the rest."""

import json
import socket
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from queue import Empty, SimpleQueue
from threading import BoundedSemaphore, Event, Thread
from typing import Any

from harness.agent.external.answers import HttpAnswer, error_answer

MAX_REQUEST_MIB = 64
MAX_CONNECTIONS = 16  # More wait their turn, so the host's memory is bounded whatever the sandbox sends.
_POLL = 0.1
_IDLE_SECONDS = 120
_LONGEST_LINE = 100


@dataclass(frozen=True)
class HttpRequest:
    """A POST from the agent. Its connection's thread waits until `answer` is set or cancelled."""

    path: str
    content: bytes
    connection: socket.socket
    answer: Future[HttpAnswer] = field(default_factory=Future)

    def is_abandoned(self) -> bool:
        """Whether the agent has hung up, as it does when its own timeout passes."""
        try:
            return not self.connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except BlockingIOError:
            return False
        except OSError:
            return True


class BridgeServer:
    """Accepts the agent's connections in background threads, and queues each POST for the attempt's thread."""

    def __init__(self, listener: socket.socket, model: str) -> None:
        self.model = model
        self.closed = Event()
        self.requests: SimpleQueue[HttpRequest] = SimpleQueue()
        self._room = BoundedSemaphore(MAX_CONNECTIONS)
        listener.settimeout(_POLL)
        self._thread = Thread(target=self._accept, args=(listener,), daemon=True)
        self._thread.start()

    def next_request(self, seconds: float) -> HttpRequest | None:
        """Take the oldest queued request, or return None if none comes within `seconds`."""
        try:
            return self.requests.get(timeout=seconds)
        except Empty:
            return None

    def close(self) -> None:
        """Stop accepting connections. Requests that are still waiting get no answer."""
        self.closed.set()
        self._thread.join()

    def _accept(self, listener: socket.socket) -> None:
        while not self.closed.is_set():
            if self._room.acquire(timeout=_POLL):
                try:
                    Thread(target=self._serve, args=listener.accept(), daemon=True).start()
                except OSError as error:
                    self._room.release()
                    self.closed.wait(0 if isinstance(error, TimeoutError) else _POLL)

    def _serve(self, connection: socket.socket, address: Any) -> None:
        try:
            with connection, suppress(OSError, CancelledError):
                _Handler(connection, address, self)  # type: ignore[arg-type]
        finally:
            self._room.release()


class _Handler(BaseHTTPRequestHandler):
    server: Any
    protocol_version = "HTTP/1.1"
    timeout = _IDLE_SECONDS
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if self._path.removeprefix("/v1") == "/models":
            model = {"id": self.server.model, "object": "model", "type": "model", "created": 0, "owned_by": "paragone"}
            self._send(HttpAnswer(200, json.dumps({"object": "list", "data": [model], "has_more": False}).encode()))
        else:
            self._send(error_answer("The bridge leads only to the run's model. POST to its API.", "not_found", 404))

    def do_POST(self) -> None:
        try:
            request = HttpRequest(self._path, self._content(), self.connection)
        except ValueError:
            self._send(error_answer("The request's length is not a number.", "bad_length"))
        except OverflowError:
            self._send(error_answer(f"The request is over {MAX_REQUEST_MIB} MiB.", "request_too_large", 413))
        else:
            self.connection.settimeout(None)  # With a timeout, a look at the connection would wait for data.
            self.server.requests.put(request)
            while not self.server.closed.is_set():
                with suppress(TimeoutError):
                    answer = request.answer.result(_POLL)
                    break
            else:
                raise CancelledError
            self.connection.settimeout(_IDLE_SECONDS)
            self._send(answer)

    @property
    def _path(self) -> str:
        return self.path.partition("?")[0].rstrip("/")

    def _content(self) -> bytes:
        if self.headers.get("transfer-encoding", "").lower() != "chunked":
            return self._read(int(self.headers.get("content-length", 0)), 0)
        content = bytearray()
        while size := int(self.rfile.readline(_LONGEST_LINE).partition(b";")[0], 16):
            content += self._read(size, len(content))
            self.rfile.readline(_LONGEST_LINE)
        self.rfile.readline(_LONGEST_LINE)
        return bytes(content)

    def _read(self, size: int, so_far: int) -> bytes:
        if size < 0:
            raise ValueError(size)
        if so_far + size > MAX_REQUEST_MIB * 2**20:
            raise OverflowError(size)
        return self.rfile.read(size)

    def _send(self, answer: HttpAnswer) -> None:
        self.send_response(answer.status)
        self.send_header("content-type", answer.content_type)
        self.send_header("content-length", str(len(answer.content)))
        self.send_header("connection", "close")
        self.end_headers()
        self.wfile.write(answer.content)

    def log_message(self, format: str, *args: Any) -> None:
        """Print nothing, since the transcript records the requests."""
