"""The `serve` command: a scene at an address of the sandbox's own, for scripts that drive a browser."""

import argparse
import os
import re
import sys
from http import HTTPStatus
from pathlib import Path

from .scene_server import Scene, SceneHandler, SceneServer, new_prefix


class _Handler(SceneHandler):
    def do_GET(self) -> None:
        path, mark, query = self.path.partition("?")
        if path not in ("/", "/index.html"):
            return super().do_GET()
        # Browsers keep what lies under a prefix, so each visit has a new one and sees the latest edits.
        return self._reply(HTTPStatus.FOUND, headers={"Location": f"/{new_prefix()}/{mark}{query}"})


def main() -> None:
    """Print the scene's address, and leave a forked process serving it in the background."""
    parser = argparse.ArgumentParser(
        prog="serve",
        description="Serve a scene as voters get it, with ./vendor/, in the background. Prints its address.",
    )
    parser.add_argument("folder", metavar="DIR", nargs="?", default="/workspace/output", help="default: %(default)s")
    parser.add_argument("--port", type=int, default=8000, help="default: %(default)s; another is taken if it is in use")
    arguments = parser.parse_args()
    if not (folder := Path(arguments.folder).absolute()).is_dir():
        parser.error(f"{folder} is not a folder")
    if not 0 <= arguments.port < 2**16:
        parser.error(f"there is no port {arguments.port}")
    scene = Scene(folder, Path("/opt/vendor"))

    def resolve(prefix: str) -> Scene | None:
        return scene if re.fullmatch("[0-9a-f]{32}", prefix) else None

    try:
        server = SceneServer(resolve, ["'self'"], port=arguments.port)
    except OSError:
        server = SceneServer(resolve, ["'self'"])
    server.RequestHandlerClass = _Handler
    print(f"http://127.0.0.1:{server.port}/", flush=True)
    if os.fork():
        return
    os.setsid()
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    server.serve_forever()


if __name__ == "__main__":
    main()
