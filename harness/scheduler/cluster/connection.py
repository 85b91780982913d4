"""Joins an existing cluster, and never starts one."""

import logging
import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from urllib.parse import urlsplit

import ray

from harness.scheduler.attempt import explained
from paragone_base import InputError, MachineError

_CONNECT_SECONDS = 10


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Stay joined to the cluster at HOST:PORT, or at auto, for the length of the block."""
    if address != "auto":
        _require_listener(address)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    on_terminate = signal.getsignal(signal.SIGTERM)
    with redirect_stdout(sys.stderr):  # Ray reports a dead node on standard output, where it would spoil --json.
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL)
        except Exception as error:  # Ray has no one class for a wrong token, a wrong version and no cluster.
            raise MachineError(f"Cannot join the Ray cluster at {address}: {explained(error)}") from None
        if signal.getsignal(signal.SIGTERM) is not on_terminate:  # Ray takes it over, in the main thread.
            signal.signal(signal.SIGTERM, on_terminate)
        try:
            yield
        finally:
            ray.shutdown()


def _require_listener(address: str) -> None:
    """Raise unless something listens at HOST:PORT, because Ray itself retries a wrong address for minutes."""
    try:
        url = urlsplit(f"//{address}")
        host, port = url.hostname, url.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise InputError("--ray takes the head node's HOST:PORT, or auto. Run the command on a node of the cluster.")
    try:
        socket.create_connection((host, port), _CONNECT_SECONDS).close()
    except OSError as error:
        raise MachineError(f"No Ray cluster answers at {address}: {error}. Check it with ray status.") from None
