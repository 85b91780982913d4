"""Debian's Firefox, driven over Marionette, its own protocol. Playwright needs commands that this release lacks."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

from tests.support.x_keyboard import keyboard_of

PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,  # It looks up no outside name, and still knows *.localhost.
    "network.proxy.type": 0,
    "webgl.force-enabled": True,  # Or it refuses software rendering.
}


class Firefox:
    """One tab. Its methods are named as those of Playwright's page."""

    def __init__(self, stream, keyboard):
        self.keyboard = keyboard
        self._stream = stream
        self._receive()
        self.command("NewSession", acceptInsecureCerts=True)

    def command(self, name, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        *_, error, result = self._receive()
        assert not error, error
        return result.get("value") if isinstance(result, dict) else result

    def goto(self, url):
        self.command("Navigate", url=url)

    def click(self, selector):
        (element,) = self.command("FindElement", using="css selector", value=selector).values()
        self.command("ElementClick", id=element)

    def evaluate(self, expression):
        return self.command("ExecuteScript", script=f"return {expression}", args=[])

    def _receive(self):
        length = b""
        while (byte := self._stream.read(1)).isdigit():
            length += byte
        return json.loads(self._stream.read(int(length)))


@contextmanager
def firefox(profile):
    """It has WebGL only on a display, so it gets a virtual one."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "These tests need firefox-esr on PATH. Run make setup."
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items()]
    (profile / "user.js").write_text("".join(lines))
    (profile / ".asoundrc").write_text("pcm.!default { type null }\n")  # It plays nothing without a sound device.
    with ExitStack() as stack:

        def start(*command, **options):
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options))
            stack.callback(process.terminate)
            return process

        display = start("Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1400x1000x24")
        env = {"PATH": os.environ["PATH"], "HOME": str(profile), "DISPLAY": f":{display.stdout.readline().strip()}"}
        browser = start(program, "--marionette", "--no-remote", "--profile", profile, env=env)
        port_file = profile / "MarionetteActivePort"
        while not (port_file.exists() and (port := port_file.read_text())):
            assert browser.poll() is None, "Firefox did not start."
            time.sleep(0.1)
        connection = stack.enter_context(socket.create_connection(("127.0.0.1", int(port)), timeout=120))
        stream = stack.enter_context(connection.makefile("rwb"))
        yield Firefox(stream, stack.enter_context(keyboard_of(env["DISPLAY"])))
