"""Serves the viewer on this machine only. It has no login."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Thread

import uvicorn

from harness.store import RunStore
from paragone_base import MachineError
from paragone_base.listening import listen
from paragone_base.progress import Progress, no_progress
from viewer.app import create_app
from viewer.index import Index
from viewer.stages import HOSTS, Stages


@contextmanager
def serving(store: RunStore, port: int, progress: Progress = no_progress) -> Iterator[str]:
    """Serve the viewer, and yield its address. Scenes take the next two ports; with port 0, any three are used."""
    with ExitStack() as stack:
        try:
            listener = stack.enter_context(listen(HOSTS[0], port))
            stages = Stages(stack, listener.getsockname()[1], [port and port + 1, port and port + 2])
        except OSError as error:
            raise MachineError(
                f"The viewer needs ports {port} to {port + 2}: {error.strerror}. Choose others with --port."
            ) from None
        index = Index(store)
        index.scan(progress)
        stack.enter_context(index.watching())
        config = uvicorn.Config(create_app(index, stages), log_level="warning", timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        thread = Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield f"http://{HOSTS[0]}:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()
