"""Shows a published site on this machine, with its scenes live on a second origin."""

from collections.abc import Callable, Mapping
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from paragone.publishing.pages import with_scene_host
from paragone_base import MachineError
from paragone_base.listening import listen
from sandboxes.inside.scene_server import Scene, SceneServer

_HOST = "127.0.0.1"
_SCENE_HOST = "localhost"  # Another name for the same machine, which a browser takes for another site.


class _Pages(StaticFiles):
    """Sends the files as they are, but for the address of the scenes in each page's head."""

    def __init__(self, site: Path, scene_url: str) -> None:
        super().__init__(directory=site, html=True)
        self._scene_url = scene_url

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        if isinstance(response, FileResponse) and str(response.path).endswith(".html"):
            return HTMLResponse(with_scene_host(Path(response.path).read_text(encoding="utf-8"), self._scene_url))
        return response


def serve(site: Path, scenes: Mapping[str, Scene], port: int, on_ready: Callable[[str], None]) -> None:
    """Serve until interrupted. Port 0 takes any that is free."""
    try:
        listener = listen(_HOST, port)
    except OSError as error:
        raise MachineError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None
    origin = f"http://{_HOST}:{listener.getsockname()[1]}"
    with listener, SceneServer(scenes.get, [origin]) as scene_server:
        app = Starlette(
            routes=[Mount("/", _Pages(site, f"http://{_SCENE_HOST}:{scene_server.port}/"))],
            middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=[_HOST])],
        )
        on_ready(f"{origin}/")
        uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1)).run([listener])
