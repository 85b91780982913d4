"""Opens the listening socket of a web server."""

import socket


def listen(host: str, port: int, family: socket.AddressFamily = socket.AF_INET) -> socket.socket:
    """Listen on a port, or on any free one for 0. Raises OSError if it is taken."""
    listener = socket.create_server((host, port), family=family)
    # asyncio does not set this on a socket that it is given, and each reply's body would wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
