"""Runs the panel's pages on one port and the scenes on another."""

import errno
import gc
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import structlog
import uvicorn

from paragone_base import InputError, MachineError, ParagoneError
from paragone_base.listening import listen
from sandboxes.inside.scene_server import SceneServer
from task_specs import BENCHMARKS
from voting.address import announcing
from voting.backups import BACKUP_SECONDS, AutomaticBackups
from voting.panel import Panel
from voting.settings import host_name
from voting.web.app import create_app
from voting.web.players import player_of
from voting.web.site import Site

SHORTEST_SECRET = 16

_RESCAN_SECONDS = 60
_NO_BACKUP = "cannot back up the votes"
_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")


class Server(uvicorn.Server):
    """The panel's web server, on a socket that is already listening.

    `serve_forever` answers until a signal comes, or `should_exit` is set.
    """

    def __init__(self, site: Site, listener: socket.socket) -> None:
        config = uvicorn.Config(
            create_app(site),
            lifespan="off",
            ws="none",
            log_level="warning",
            access_log=False,  # A path holds a voter's link.
            server_header=False,
            forwarded_allow_ips=list(site.panel.settings.proxies),
            timeout_keep_alive=75,
            timeout_graceful_shutdown=3,
        )
        super().__init__(config)
        self.site = site
        self._listener = listener

    def serve_forever(self) -> None:
        """Answer requests until told to stop."""
        gc.freeze()  # Or each full collection walks every entry's record, while voters wait.
        try:
            self.run([self._listener])
        finally:
            gc.unfreeze()


@contextmanager
def listening(panel: Panel, staff_secret: str | None = None) -> Iterator[Server]:
    """Open both ports, and yield the server. With no `staff_secret`, a new one is made and not stored."""
    if staff_secret is not None and len(staff_secret) < SHORTEST_SECRET:
        raise InputError(f"The staff secret needs at least {SHORTEST_SECRET} characters. Choose a longer one.")
    settings = panel.settings
    with ExitStack() as stack:
        family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        with _explaining(settings.host, settings.port, "--port"):
            listener = stack.enter_context(listen(settings.host, settings.port, family))
        site = Site(panel, listener.getsockname()[1], staff_secret or secrets.token_urlsafe(24))
        origin = site.origin
        is_local = host_name(origin) in _LOOPBACK_NAMES
        has_scenes = any(player_of(name).needs_scene_host for name in panel.benchmarks)
        if has_scenes and not is_local and not settings.scene_url:
            raise InputError(f"Voters at {origin} need a second host name for the scenes. Give it with --scene-url.")

        scenes = stack.enter_context(_scene_server(site))
        other_name = "127.0.0.1" if host_name(origin) == "localhost" else "localhost"
        site.scene_origin = settings.scene_url or f"http://{other_name}:{scenes.port}"
        for benchmark in BENCHMARKS:  # So that the first voter does not wait for it.
            panel.pools.get(benchmark)
            panel.dealer.tally(benchmark, "panel")
        stack.enter_context(announcing(panel.store.root, site.port, origin))
        stack.enter_context(_watching(panel))
        yield Server(site, listener)


def _scene_server(site: Site) -> SceneServer:
    """Start the scene server on the next port up, so that open pages find it again after a restart.

    If that port is taken and no setting names the scenes' port or URL, any free one is used.
    """
    settings = site.panel.settings
    port = settings.scene_port or ((settings.port + 1) % 2**16 if settings.port else 0)
    with _explaining(settings.host, port, "--scene-port"):
        try:
            return SceneServer(site.scene_behind, [site.origin], settings.host, port)
        except OSError:
            if settings.scene_port or settings.scene_url:
                raise
            return SceneServer(site.scene_behind, [site.origin], settings.host)


@contextmanager
def _explaining(host: str, port: int, option: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise MachineError(f"Port {port} is in use. Use the panel if it runs there, or give {option}.") from None
        raise InputError(f"Cannot listen on {host} port {port}: {error.strerror}. Check --host and {option}.") from None


@contextmanager
def _watching(panel: Panel) -> Iterator[None]:
    """Take in what other processes do to the runs folder, and keep backups."""
    stop = threading.Event()
    backups = AutomaticBackups(panel.store.root, time.time)
    scanned = time.monotonic()

    def catch_up() -> None:
        nonlocal scanned
        panel.take_in_restore()
        if panel.catalog.is_behind or time.monotonic() - scanned > _RESCAN_SECONDS:
            scanned = time.monotonic()
            panel.catalog.refresh()

    def repeat(action: Callable[[], None], seconds: float, failure: str) -> None:
        _log_failure(action, failure)
        while not stop.wait(seconds):
            _log_failure(action, failure)

    jobs = [(catch_up, 1, "cannot read the runs folder"), (backups.make, BACKUP_SECONDS, _NO_BACKUP)]
    threads = [threading.Thread(target=repeat, args=job, daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()
        _log_failure(backups.make, _NO_BACKUP)


def _log_failure(action: Callable[[], None], failure: str) -> None:
    try:
        action()
    except (ParagoneError, OSError) as error:
        structlog.get_logger().error(failure, cause=str(error))
