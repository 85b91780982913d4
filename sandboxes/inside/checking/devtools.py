"""A Chromium of our own, driven over its DevTools pipe.

Playwright would let a worker start before the probe is in it, and would give the page a user's gesture at every call.
"""

import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .report import HEIGHT, WIDTH, CheckerFault

Json = dict[str, Any]

_FLAGS = [
    "--remote-debugging-pipe",
    f"--window-size={WIDTH},{HEIGHT}",
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-gpu-compositing",  # Else frames queue up, and a screenshot waits for them all.
    "--disable-gpu-watchdog",  # It takes a slow frame for a hang, and drops the context.
    "--disable-hang-monitor",
    # With the frame in the process of its page, a screenshot is never stale.
    "--disable-site-isolation-trials",
    "--disable-features=OriginAgentClusterDefaultEnabled,IsolateSandboxedIframes",
    "--autoplay-policy=no-user-gesture-required",  # A voter has clicked the framing page.
    "--disable-audio-output",
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-dev-shm-usage",
    "--force-color-profile=srgb",
    "--no-first-run",
    "--no-proxy-server",
]


class BrowserGone(Exception):
    """Chromium closed its DevTools pipe, as it does when it exits or is killed."""


@dataclass
class Reply:
    """The answer to a command, filled in when it arrives. `result` is None if the browser gave an error."""

    arrived: bool = False
    result: Json | None = None
    error: str = ""


class Browser:
    """A Chromium process with a temporary profile and software WebGL, in a process group of its own."""

    def __init__(self) -> None:
        self._profile = Path(tempfile.mkdtemp(prefix="browser-"))
        self._replies: dict[int, Reply] = {}
        self._sent = 0
        self._unread = bytearray()
        commands, self._commands = os.pipe()
        self._messages, messages = os.pipe()
        with (self._profile / "stderr").open("wb") as errors:
            # Chromium looks for the pipe at descriptors 3 and 4.
            launch = ["bash", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >&2', "chromium"]
            self._process = subprocess.Popen(
                [*launch, *_FLAGS, f"--user-data-dir={self._profile}", "about:blank"],
                stdin=commands,
                stdout=messages,
                stderr=errors,
                process_group=0,
            )
        os.close(commands)
        os.close(messages)
        self.process_group = self._process.pid

    def send(self, session: str | None, method: str, **params: Any) -> Reply:
        """Send a DevTools command without waiting. `events` fills in the reply. Session None is the browser's."""
        self._sent += 1
        message = {"id": self._sent, "method": method, "params": params} | ({"sessionId": session} if session else {})
        data = json.dumps(message).encode() + b"\0"
        with suppress(BrokenPipeError):  # The next read says so.
            while data:
                data = data[os.write(self._commands, data) :]
        return self._replies.setdefault(self._sent, Reply())

    def events(self, seconds: float) -> Iterator[Json]:
        """Wait up to `seconds` for messages, fill in replies, and yield the events. May raise BrowserGone."""
        if not select.select([self._messages], [], [], seconds)[0]:
            return
        if not (received := os.read(self._messages, 2**20)):
            raise BrowserGone
        self._unread += received
        if b"\0" not in received:
            return
        *whole, self._unread = self._unread.split(b"\0")
        for text in whole:
            message = json.loads(text.decode(errors="replace"))
            if reply := self._replies.pop(message.get("id"), None):
                reply.arrived, reply.result = True, message.get("result")
                reply.error = message.get("error", {}).get("message", "")
            elif "method" in message:
                yield message

    def fault(self, what: str) -> CheckerFault:
        """Make a CheckerFault that says `what`, followed by the last line of Chromium's standard error."""
        last_words = (self._profile / "stderr").read_text(errors="replace").strip().splitlines()[-1:]
        return CheckerFault(": ".join([what, *last_words]))

    def close(self) -> None:
        """Kill Chromium's process group and delete its profile."""
        with suppress(ProcessLookupError):
            os.killpg(self.process_group, signal.SIGKILL)
        self._process.wait()
        os.close(self._commands)
        os.close(self._messages)
        shutil.rmtree(self._profile, ignore_errors=True)
