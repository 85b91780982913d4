"""Serves scenes to the preview, the checker, the viewer and the panel alike. Standard library only.

A page frames `ORIGIN/PREFIX/` with FRAME_SANDBOX and FRAME_ALLOW, from another host name than ORIGIN's, under
`framing_policy(ORIGIN)`. Frames of one origin can script each other, so it keeps one live scene to an origin.
serving/guard.js describes the messages that the frame posts to it.
"""

import html
import json
import os
import re
import secrets
import socket
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from typing import Any, BinaryIO, Self
from urllib.parse import quote, unquote

from .serving.files import ENTRY_PAGE, VENDOR_NAME, content_type, list_files, open_file, with_script

IMPORT_MAP = {
    "imports": {
        "three": "./vendor/three/build/three.module.js",
        "three/webgpu": "./vendor/three/build/three.webgpu.js",
        "three/tsl": "./vendor/three/build/three.tsl.js",
        "three/addons/": "./vendor/three/examples/jsm/",
        "@dimforge/rapier3d-compat": "./vendor/rapier/dist/rapier.mjs",
    }
}

# Workers and IndexedDB need allow-same-origin. A form's submit handler needs allow-forms; form-action keeps it home.
FRAME_SANDBOX = "allow-scripts allow-same-origin allow-pointer-lock allow-forms"
FRAME_ALLOW = "autoplay; fullscreen; gamepad"

# Framed out of sight at ORIGIN/PREFIX/PREFETCH_PAGE, it fills the browser's cache without running the scene.
PREFETCH_PAGE = ".paragone/prefetch"

_GUARD = ".paragone/guard.js"
_SCRIPTS = Path(__file__).with_name("serving")
CONTENT_POLICY = (
    "default-src 'self' data: blob:; "
    "script-src 'self' 'unsafe-inline' 'unsafe-eval' 'wasm-unsafe-eval' data: blob:; "
    "style-src 'self' 'unsafe-inline' data: blob:; "
    "form-action 'none'"
)
_HTML = content_type(ENTRY_PAGE)
_KEEP = "private, max-age=86400, immutable"  # A prefix is never used for other content.
_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})")
_IDLE_SECONDS = 120


@dataclass(frozen=True)
class Scene:
    """An entry's folder and its libraries. `vendor` holds three/ and rapier/, and replaces the folder's vendor/."""

    folder: Path
    vendor: Path


def new_prefix() -> str:
    """Make an unguessable first path segment to serve a scene under."""
    return secrets.token_hex(16)


def framing_policy(*scene_origins: str) -> str:
    """The directive for the framing page's Content-Security-Policy. Without it a scene can navigate away."""
    return f"frame-src {' '.join(scene_origins)}"


def frame_element(url: str) -> str:
    """The HTML of the sandboxed iframe that shows the scene at `url`."""
    return f'<iframe src="{html.escape(url)}" sandbox="{FRAME_SANDBOX}" allow="{FRAME_ALLOW}" title="Scene"></iframe>'


class SceneServer(ThreadingHTTPServer):
    """An HTTP server for scenes. It listens at once, and serves from a thread of its own inside `with`.

    `resolve` maps a prefix to its scene, and is called from many threads. `framed_by` lists the origins that may frame
    a scene. `on_missing` is given each path that was asked for and not found.
    """

    request_queue_size = 256

    def __init__(
        self,
        resolve: Callable[[str], Scene | None],
        framed_by: Sequence[str],
        host: str = "127.0.0.1",
        port: int = 0,
        on_missing: Callable[[str], None] = lambda path: None,
    ) -> None:
        self.resolve = resolve
        self.framed_by = framed_by
        self.on_missing = on_missing
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), SceneHandler)

    @property
    def port(self) -> int:
        """The port that it listens on, which the system chose if 0 was asked for."""
        return int(self.server_address[1])

    def server_bind(self) -> None:
        """Bind the socket without looking up the host's name."""
        TCPServer.server_bind(self)  # HTTPServer would also look its own name up, which stalls offline.

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Print a request's traceback, unless the client only disconnected or timed out."""
        if not isinstance(sys.exception(), ConnectionError | TimeoutError):
            super().handle_error(request, client_address)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()


class SceneHandler(BaseHTTPRequestHandler):
    """Serves a scene's files under the content policy, with the guard script added to each HTML page."""

    server: SceneServer
    protocol_version = "HTTP/1.1"
    timeout = _IDLE_SECONDS
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        """Answer a GET or HEAD of /PREFIX/NAME. An unknown prefix gets 404, and a service worker's script 403."""
        path = unquote(self.path.partition("?")[0], errors="surrogateescape")
        prefix, slash, name = path.removeprefix("/").partition("/")
        scene = self.server.resolve(prefix) if prefix else None
        if scene is None:
            self._missing(path)
        elif not slash:
            self._reply(HTTPStatus.FOUND, headers={"Location": f"{quote(prefix)}/"})
        elif "Service-Worker" in self.headers:  # It would outlive the scene.
            self._reply(HTTPStatus.FORBIDDEN)
        elif name == _GUARD:
            self._reply(HTTPStatus.OK, (_SCRIPTS / "guard.js").read_bytes(), content_type(name))
        elif name == PREFETCH_PAGE:
            self._reply(HTTPStatus.OK, _prefetch_page(scene), _HTML)
        else:
            self._send_file(scene, name + ENTRY_PAGE if not name or name.endswith("/") else name)

    do_HEAD = do_GET

    def _send_file(self, scene: Scene, name: str) -> None:
        top, _, rest = name.partition("/")
        file = open_file(scene.vendor.resolve(), rest) if top == VENDOR_NAME else open_file(scene.folder, name)
        if file is None:
            self._missing(name)
            return
        with file:
            size = os.fstat(file.fileno()).st_size
            if content_type(name) == _HTML:
                self._send_page(scene, name, file, size)
            else:
                self._send_range(content_type(name), file, size)

    def _send_page(self, scene: Scene, name: str, file: BinaryIO, size: int) -> None:
        total = sum(size for _, size in list_files(scene.folder))
        tag = f'<script src="{"../" * name.count("/")}{_GUARD}" data-total="{total}"></script>'
        start = with_script(file.read(2**16), tag)
        rest = max(0, size - file.tell())
        self._start(HTTPStatus.OK, _HTML, len(start) + rest, {"Cache-Control": _KEEP})
        self._send(start)
        self._copy(file, file.tell(), rest)

    def _send_range(self, kind: str, file: BinaryIO, size: int) -> None:
        headers = {"Accept-Ranges": "bytes", "Cache-Control": _KEEP}
        status, first, last = HTTPStatus.OK, 0, size - 1
        asked = _RANGE.fullmatch(self.headers.get("Range", ""))
        if asked and any(asked.groups()):
            if asked[1]:
                first, last = int(asked[1]), min(int(asked[2] or last), last)
            else:
                first = max(0, size - int(asked[2]))
            if first > last:
                self._reply(HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE, headers={"Content-Range": f"bytes */{size}"})
                return
            status = HTTPStatus.PARTIAL_CONTENT
            headers["Content-Range"] = f"bytes {first}-{last}/{size}"
        self._start(status, kind, last + 1 - first, headers)
        self._copy(file, first, last + 1 - first)

    def _missing(self, path: str) -> None:
        self.server.on_missing(path)
        self._reply(HTTPStatus.NOT_FOUND, b"Not found\n")

    def _reply(
        self, status: HTTPStatus, body: bytes = b"", kind: str = "text/plain", headers: Mapping[str, str] | None = None
    ) -> None:
        self._start(status, kind, len(body), {"Cache-Control": "no-store", **(headers or {})})
        self._send(body)

    def _start(self, status: HTTPStatus, kind: str, length: int, headers: Mapping[str, str]) -> None:
        # No ETag or Last-Modified: either would tell a voter that two servings are one entry.
        self.send_response_only(status)
        ancestors = " ".join(["'self'", *self.server.framed_by])
        for name, value in {
            "Date": self.date_time_string(),
            "Content-Type": kind,
            "Content-Length": str(length),
            "Content-Security-Policy": f"{CONTENT_POLICY}; sandbox {FRAME_SANDBOX}; frame-ancestors {ancestors}",
            "Origin-Agent-Cluster": "?1",
            "Referrer-Policy": "no-referrer",
            "X-Content-Type-Options": "nosniff",
            "X-DNS-Prefetch-Control": "off",
            **headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()

    def _send(self, data: bytes) -> None:
        if self.command != "HEAD":
            self.wfile.write(data)

    def _copy(self, file: BinaryIO, offset: int, count: int) -> None:
        if self.command != "HEAD" and count and self.connection.sendfile(file, offset, count) < count:
            self.close_connection = True  # The file shrank.

    def log_message(self, format: str, *args: Any) -> None:
        """A prefix is a secret, so requests are not logged."""


def _prefetch_page(scene: Scene) -> bytes:
    files = [[quote(os.fsencode("" if name == ENTRY_PAGE else name)), size] for name, size in list_files(scene.folder)]
    script = (_SCRIPTS / "prefetch.js").read_text(encoding="utf-8")
    return f'<!doctype html><script type="module">const files = {json.dumps(files)};\n{script}</script>'.encode()
