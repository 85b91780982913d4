"""The page that frames a scene, as the panel's does."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from ..scene_server import Scene, SceneServer, frame_element, framing_policy, new_prefix

_PAGE = b"""<!doctype html><link rel="icon" href="data:,">
<style>html, body, iframe { display: block; width: 100%; height: 100%; margin: 0; border: 0 }</style><body>"""


@dataclass(frozen=True)
class Stage:
    """The addresses of a served scene: `url` is an empty page, `frame` the iframe for it, and `root` the scene."""

    url: str
    frame: str
    root: str


class _Server(ThreadingTCPServer):
    daemon_threads = True
    policy = ""


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Security-Policy", self.server.policy)
        self.end_headers()
        self.wfile.write(_PAGE)

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def staged(scene: Scene, on_missing: Callable[[str], None]) -> Iterator[Stage]:
    """Serve a scene and its framing page on two loopback origins. `on_missing` is given each path not found."""
    prefix = new_prefix()
    with _Server(("127.0.0.1", 0), _Handler) as framer:
        url = f"http://localhost:{framer.server_address[1]}"
        with SceneServer({prefix: scene}.get, [url], on_missing=on_missing) as server:
            origin = f"http://127.0.0.1:{server.port}"
            framer.policy = framing_policy(origin)
            threading.Thread(target=framer.serve_forever, args=(0.05,), daemon=True).start()
            try:
                yield Stage(url, frame_element(f"{origin}/{prefix}/"), f"{origin}/{prefix}/")
            finally:
                framer.shutdown()
