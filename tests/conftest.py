import os
import re
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.unconfined import unconfined  # noqa: F401

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")

_PROVIDER_VARIABLE = re.compile(r"(_API_KEY|_API_TOKEN|_AUTH_TOKEN|_BASE_URL|_API_BASE|^FAL_KEY|^PARAGONE_SETTINGS)$")

# `make quick` runs the tests in these folders that have none of these markers.
_QUICK_FOLDERS = {"agent", "base", "rating", "scheduler", "store", "tasks", "voting"}
_NOT_QUICK = {"sandbox", "browser", "slow"}
_MARKER_OF_FIXTURE = {"backend": "sandbox", "sandbox": "sandbox", "browser": "browser"}
_HEAVY_PROGRAMS = ("bwrap", "chromium-headless-shell", "firefox-esr")


def pytest_configure():
    # No test may reach a real provider with a developer's own key.
    for name in list(os.environ):
        if _PROVIDER_VARIABLE.search(name):
            del os.environ[name]
    os.environ.setdefault("DOCKER_HOST", "unix:///nonexistent/docker.sock")  # Tests use only an engine that is named.
    # A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_ignore_collect(collection_path, config):
    # The other folders import SDKs and browser drivers, which takes a tenth of `make quick`.
    is_other = collection_path.parent == Path(__file__).parent and collection_path.name not in _QUICK_FOLDERS
    return True if is_other and config.option.markexpr == "quick" else None


@pytest.hookimpl(tryfirst=True)  # Before -m selects.
def pytest_collection_modifyitems(items):
    for item in items:
        for fixture in _MARKER_OF_FIXTURE.keys() & item.fixturenames:
            item.add_marker(_MARKER_OF_FIXTURE[fixture])
        if item.path.parent.name in _QUICK_FOLDERS and _NOT_QUICK.isdisjoint(mark.name for mark in item.iter_markers()):
            item.add_marker("quick")


@pytest.fixture(scope="session")
def decoys(tmp_path_factory):
    """Programs that only leave a note of their start. On PATH, they reach every process that a test starts."""
    folder = tmp_path_factory.mktemp("decoys")
    for name in _HEAVY_PROGRAMS:
        (folder / name).write_text('#!/bin/sh\n: > "$0.started"\nexit 1\n')
        (folder / name).chmod(0o755)
    return folder


@pytest.fixture(autouse=True)
def quick_tests_start_no_sandbox_or_browser(request, decoys, monkeypatch):
    if request.node.get_closest_marker("quick"):
        monkeypatch.setenv("PATH", str(decoys), prepend=os.pathsep)
    yield
    for note in decoys.glob("*.started"):
        note.unlink()
        pytest.fail(f"This test started {note.stem}. Mark it `sandbox` or `browser`, or use the fixture `unconfined`.")


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("PARAGONE_REFERENCE_DATA")
    if not folder:
        pytest.skip("PARAGONE_REFERENCE_DATA is not set")
    return Path(folder).absolute()
