"""Serves live scenes from two origins, so that two which stand side by side cannot script each other."""

from collections import OrderedDict
from collections.abc import Sequence
from contextlib import ExitStack
from threading import Lock

from sandboxes.inside.scene_server import Scene, SceneServer, new_prefix

HOSTS = ("127.0.0.1", "localhost")
_MOST_OPEN_SCENES = 256


class Stages:
    """Two scene servers, and the scenes that are open on them."""

    def __init__(self, stack: ExitStack, viewer_port: int, ports: Sequence[int]) -> None:
        self._scenes: OrderedDict[str, Scene] = OrderedDict()
        self._lock = Lock()
        framed_by = [f"http://{host}:{viewer_port}" for host in HOSTS]
        self._ports = [stack.enter_context(SceneServer(self._scenes.get, framed_by, port=port)).port for port in ports]

    def origins(self, viewer_host: str | None) -> list[str]:
        """The two origins of scenes. They use the loopback name that the viewer was not opened by."""
        host = next(host for host in HOSTS if host != viewer_host)
        return [f"http://{host}:{port}" for port in self._ports]

    def open(self, scene: Scene, viewer_host: str | None, stage: int) -> str:
        """Serve a scene under a new random address, and return that."""
        prefix = new_prefix()
        with self._lock:
            self._scenes[prefix] = scene
            if len(self._scenes) > _MOST_OPEN_SCENES:
                self._scenes.popitem(last=False)
        return f"{self.origins(viewer_host)[stage]}/{prefix}/"
