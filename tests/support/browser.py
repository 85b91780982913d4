"""A real Chromium, for tests of pages. Import the fixtures into a conftest.py."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

DEADLINE_MS = 60_000
DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 390, "height": 780}

_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
_FLAGS = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-gpu-compositing",
    # A desktop browser gives each site a process of its own; the headless shell only when asked.
    "--site-per-process",
]


@contextmanager
def chromium():
    program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    assert program, f"These tests need one of {', '.join(_PROGRAMS)} on PATH."
    expect.set_options(timeout=DEADLINE_MS)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, args=_FLAGS)
        try:
            yield launched
        finally:
            launched.close()


@contextmanager
def opened_page(browser, viewport=DESKTOP, **options):
    """A page in a profile of its own. `page.errors` lists the exceptions that its scripts did not catch."""
    with browser.new_context(viewport=viewport, **options) as context:
        context.set_default_timeout(DEADLINE_MS)
        page = context.new_page()
        page.errors = []
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        yield page


# Playwright keeps an event loop running in this thread, so the browser must not outlive the module that uses it.
@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with opened_page(browser) as opened:
        yield opened
