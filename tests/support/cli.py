"""Runs the real program, as a user would."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import unconfined

PARAGONE = [sys.executable, "-m", "paragone"]

# Imports take longer than most commands, so each command is forked from one process that has made them.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "pytest",
        "openai.resources",
        "anthropic.resources",
        "paragone.cli",
        "paragone.api.running",
        "paragone.reporting",
        "harness.agent.builtin",
        "harness.agent.entrant",
        "harness.audio.normalize",
        "harness.music.entrant",
    ]
)


def paragone(*arguments, cwd, env=None, expect=0, timeout=600, fresh=False):
    """Runs in a process of its own. `fresh` starts a new interpreter for it, which variables like PYTHONPATH need."""
    command, environment = [*PARAGONE, *map(str, arguments)], os.environ | (env or {})
    if fresh:
        done = subprocess.run(
            command, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=timeout
        )
    else:
        done = _run_forked(command, cwd, environment, timeout)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == expect, done.stdout + done.stderr
    return done


class Forked:
    """The program in a process and a session of its own, with the part of Popen's interface that tests use."""

    def __init__(self, arguments, cwd, environment, outputs):
        self._arguments = [*map(str, arguments)]
        for path in outputs:
            path.write_text("")
        self._process = _FORKS.Process(target=_main, args=(self._arguments, cwd, environment, outputs))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self._arguments, timeout)
        return self.poll()

    def send_signal(self, number):
        os.kill(self.pid, number)

    def kill(self):
        self._process.kill()
        self._process.join()


def _run_forked(command, cwd, environment, timeout):
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, "stdout"), Path(folder, "stderr")]
        process = Forked(command[len(PARAGONE) :], cwd, environment, outputs)
        try:
            status = process.wait(timeout)
        finally:
            process.kill()
        return subprocess.CompletedProcess(command, status, *(path.read_text() for path in outputs))


def _main(arguments, cwd, environment, outputs):
    from paragone.cli import main

    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update({name: str(value) for name, value in environment.items()})
    for descriptor, path in enumerate(outputs, 1):
        with path.open("w") as file:
            os.dup2(file.fileno(), descriptor)
    sys.argv = ["paragone", *arguments]
    unconfined.follow_the_test()
    main()
