"""Hands a command's standard streams to the host, and then becomes the command: attach.py SOCKET STREAMS PORT ARG...

STREAMS is `pipes`, `merged` (one pipe for output and errors) or `terminal`. Unless PORT is 0, the host also gets a
socket that listens there, on the sandbox's loopback. So no relay runs inside, for the command to kill or starve.
"""

import fcntl
import os
import signal
import socket
import sys
import termios


def main(address: str, streams: str, port: str, *command: str) -> None:
    """Send the streams' descriptors to the Unix socket at `address`, then replace this process with `command`."""
    if streams == "terminal":
        master, terminal = os.openpty()
        fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
        ours, theirs = [terminal] * 3, [master] * 3
    else:
        given, output, errors = os.pipe(), os.pipe(), os.pipe()
        ours = [given[0], output[1], output[1] if streams == "merged" else errors[1]]
        theirs = [given[1], output[0], errors[0]]
    if int(port):
        theirs.append(socket.create_server(("127.0.0.1", int(port)), backlog=128).detach())
    with socket.socket(socket.AF_UNIX) as host:
        host.connect(address)
        socket.send_fds(host, [b"!"], theirs)
        host.recv(1)  # The host hangs up once nothing else can connect.
    for target, descriptor in enumerate(ours):
        os.dup2(descriptor, target)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the command would too.
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)


if __name__ == "__main__":
    main(*sys.argv[1:])
