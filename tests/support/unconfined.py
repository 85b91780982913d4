"""Stands in for the sandbox, in tests of the loop and the scheduler. The test's own commands run on the host."""

import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from paragone_base.trees import hash_tree
from sandboxes import CommandResult, Outcome, Toolchain, UnreadableFile, choice, wanted_versions
from sandboxes.local.backend import LocalBackend

_VENDOR_VARIABLE = "PARAGONE_TEST_VENDOR"


class UnconfinedBackend(LocalBackend):
    def prepare(self, progress):
        vendor = Path(os.environ[_VENDOR_VARIABLE])
        return Toolchain(wanted_versions(self._settings) | {"chromium": "156.0.1"}, vendor, hash_tree(vendor))

    def start(self, spec):
        return Shell(spec.workspace)


_STAND_INS = {"auto": UnconfinedBackend, "local": UnconfinedBackend}


@dataclass
class Shell:
    workspace: Path

    def run(self, script, timeout, cancel=None):
        start = time.monotonic()
        done = subprocess.run(
            ["bash", "-c", script],
            cwd=self.workspace,
            env={"PATH": os.environ["PATH"]},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        return CommandResult(Outcome.EXITED, done.returncode, done.stdout, done.stderr, time.monotonic() - start)

    def read_file(self, path, max_bytes):
        try:
            return (self.workspace / path).read_bytes()
        except OSError as error:
            raise UnreadableFile(error.strerror) from None

    def close(self):
        pass


@pytest.fixture
def unconfined(request, monkeypatch, tmp_path_factory):
    """Replaces the local back end, here and in forked commands, unless the test is marked `sandbox`."""
    if not request.node.get_closest_marker("sandbox"):
        vendor = tmp_path_factory.mktemp("vendor")
        (vendor / "three.js").write_text("export {};")
        monkeypatch.setenv(_VENDOR_VARIABLE, str(vendor))
        monkeypatch.setattr(choice, "_BACKENDS", choice._BACKENDS | _STAND_INS)


def follow_the_test():
    """In a forked command, use the back end that the test uses."""
    if _VENDOR_VARIABLE in os.environ:
        choice._BACKENDS |= _STAND_INS
