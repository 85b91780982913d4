"""The panel as it is hosted: over HTTPS, on two host names, behind Caddy, in Chromium and in Debian's Firefox."""

import io
import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

import pytest
from PIL import Image

from tests.support.browser import DEADLINE_MS, chromium, opened_page
from tests.support.firefox import firefox
from tests.support.panel import (
    MODELS,
    SECRET,
    FastClock,
    add_entries,
    add_entry,
    open_panel,
    scene,
    serving,
    serving_command,
)

pytestmark = pytest.mark.browser

# The manual's two sites, with a certificate of Caddy's own. Browsers resolve *.localhost to loopback themselves.
CADDYFILE = """{{
    admin off
    auto_https disable_redirects
    skip_install_trust
    local_certs
}}
{url} {{
    bind 127.0.0.1
    reverse_proxy 127.0.0.1:{port}
}}
{scene_url} {{
    bind 127.0.0.1
    reverse_proxy 127.0.0.1:{scene_port}
}}
"""
MODULE = """await Promise.all([fetch("part.png"), Object.assign(new Image(), {src: "part.png"}).decode()]);
    const gl = document.querySelector("canvas").getContext("webgl2");
    gl.clearColor(1, 0.5, 0, 1);
    (function draw() { gl.clear(gl.COLOR_BUFFER_BIT); requestAnimationFrame(draw) })();
    document.title = crypto.randomUUID();"""
# The page's clock runs 8 times as fast, and its tracks 4 times.
HURRY = """(now => {
    performance.now = () => now() * 8;
    for (const audio of document.querySelectorAll("audio")) Object.assign(audio, {playbackRate: 4, loop: true});
})(performance.now.bind(performance))"""


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@pytest.fixture(scope="module")
def addresses(tmp_path_factory):
    """The [panel] settings for a running proxy."""
    assert shutil.which("caddy"), "These tests need caddy on PATH. Run make setup."
    folder, (https, port, scene_port) = tmp_path_factory.mktemp("caddy"), free_ports(3)
    settings = {"url": f"https://panel.localhost:{https}", "scene_url": f"https://scenes.localhost:{https}"}
    settings |= {"port": port, "scene_port": scene_port}
    (folder / "Caddyfile").write_text(CADDYFILE.format(**settings))
    env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(["caddy", "run"], cwd=folder, env=env, stderr=log) as caddy,
    ):
        try:
            while (folder / "log").read_text().count("certificate obtained successfully") < 2:
                assert caddy.poll() is None, (folder / "log").read_text()
                time.sleep(0.05)
            yield settings
        finally:
            caddy.kill()


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def page(request, tmp_path_factory):
    if request.param == "firefox":
        with firefox(tmp_path_factory.mktemp("firefox")) as opened:
            yield opened
    else:
        with chromium() as browser, opened_page(browser, ignore_https_errors=True) as opened:
            yield opened


def add_scenes(runs):
    Image.new("RGB", (1, 1)).save(picture := io.BytesIO(), "png")
    for rank, model in enumerate(MODELS[:2]):
        page = scene(rank, first="") + b'<script type="module" src="main.js"></script>'
        files = {"index.html": page, "main.js": MODULE.encode(), "part.png": picture.getvalue()}
        add_entry(runs, "3d", model, "cube", files)


def wait_until(page, condition):
    deadline = time.monotonic() + DEADLINE_MS / 1000
    while not page.evaluate(condition):
        assert time.monotonic() < deadline, page.evaluate("document.body.innerText")
        time.sleep(0.1)


def wait_for_text(page, text, selector="body"):
    wait_until(page, f"document.querySelector({selector!r}).innerText.includes({text!r})")


def wait_for_scene(page):
    wait_until(page, "document.getElementById('stage').dataset.state === 'ready'")


def begin(page, url):
    page.goto(url)
    wait_for_text(page, "This session has")
    page.click("#begin")
    wait_for_text(page, "Comparison 1")


def test_staff_sign_in_and_a_panelist_votes_on_scenes_and_tracks(page, runs, addresses):
    add_scenes(runs)
    add_entries(runs, "vocal", models=2, tasks=1, playable=True)
    with open_panel(runs, FastClock(), **addresses) as panel, serving(panel) as site:
        page.goto(f"{site.origin}/staff/sign-in")
        sign_in = {
            "method": "POST",
            "headers": {"Content-Type": "application/json"},
            "body": json.dumps({"secret": SECRET}),
        }
        assert page.evaluate(f"fetch('/staff/sign-in', {json.dumps(sign_in)}).then(reply => reply.status)") == 200
        page.goto(f"{site.origin}/staff/review?benchmark=3d")
        wait_for_scene(page)
        panel.review.approve_all()

        begin(page, panel.raters.invite("3d")[0].url(site.origin))
        page.evaluate(HURRY)
        page.evaluate("void (window.failed = 0, window.onmessage = ({data}) => (window.failed += data.failed ?? 0))")
        for number, side in enumerate("ab", 1):
            page.click(f"[data-side]:nth-child({number})")
            wait_for_text(page, "Done", f"#left-{side}")
            assert page.evaluate("document.querySelector('iframe').src").startswith(addresses["scene_url"])
        assert page.evaluate("window.failed") == 0
        page.click("#vote-b")
        wait_for_text(page, "Your vote for scene B is saved")
        assert min(panel.database.row("SELECT fps_a, fps_b FROM comparisons")) > 0

        begin(page, panel.raters.invite("vocal")[0].url(site.origin))
        page.evaluate(HURRY)
        for number, side in enumerate("ab", 1):
            page.click(f".player:nth-child({number}) button")
            wait_for_text(page, "Done", f"#left-{side}")
        page.click("#vote-a")
        wait_for_text(page, "vendor/", "#model-a")


def test_tab_and_space_in_a_game_cast_no_vote(page, runs, addresses):
    add_scenes(runs)
    with open_panel(runs, FastClock(), **addresses) as panel, serving(panel) as site:
        panel.review.approve_all()
        begin(page, panel.raters.invite("3d")[0].url(site.origin))
        page.evaluate(HURRY)
        for number, side in enumerate("ab", 1):
            page.click(f"[data-side]:nth-child({number})")
            wait_for_text(page, "Done", f"#left-{side}")
        wait_until(page, "document.activeElement.tagName === 'IFRAME'")
        page.evaluate("void (window.clicks = 0, window.onclick = () => window.clicks++)")
        for _ in range(5):  # The scene does not keep Tab, so the focus leaves it.
            page.keyboard.press("Tab")
            time.sleep(0.5)
            if page.evaluate("document.activeElement.id") == "vote-a":
                break
        for key in ("Space", "Enter", "Tab"):
            page.keyboard.press(key)
        wait_for_text(page, "Ctrl+Enter: B is better", "#chord")
        assert page.evaluate("window.clicks") == 0
        page.keyboard.press("Control+Enter")
        wait_for_text(page, "Your vote for scene B is saved")


def test_a_scene_that_takes_back_the_focus_does_not_trap_a_voter(page, runs, addresses):
    script = """const canvas = document.querySelector("canvas");
        canvas.tabIndex = 0;
        canvas.onblur = () => setTimeout(() => { focus(); canvas.focus() });
        canvas.onkeydown = ({key}) => parent.postMessage({key}, "*");
        onfocus = () => canvas.focus();"""
    for rank, model in enumerate(MODELS[:2]):
        add_entry(runs, "3d", model, "cube", {"index.html": scene(rank, script)})
    with open_panel(runs, FastClock(), **addresses) as panel, serving(panel) as site:
        panel.review.approve_all()
        begin(page, panel.raters.invite("3d")[0].url(site.origin))
        page.evaluate("void (window.heard = '', window.onmessage = ({data}) => window.heard += data.key ?? '')")
        wait_until(page, "document.activeElement.tagName === 'IFRAME'")
        page.click("#broken")
        page.click("[name=note]")
        time.sleep(0.5)
        for key in "wasd":
            page.keyboard.press(key)
        wait_until(page, "document.querySelector('[name=note]').value === 'wasd'")
        page.click("#report [data-closes]")
        page.click("[data-side]")
        time.sleep(0.5)
        page.keyboard.press("w")
        wait_until(page, "window.heard === 'w'")


def test_a_server_killed_before_a_scene_loads_costs_no_time_and_the_scene_no_blame(page, runs, addresses):
    add_scenes(runs)
    with open_panel(runs) as panel:
        panel.review.approve_all()
        (invitation,) = panel.raters.invite("3d")

    @contextmanager
    def server():
        options = [f"--{name.replace('_', '-')}={value}" for name, value in addresses.items()]
        with serving_command("panel", "serve", *options, cwd=runs.parent):
            yield

    with server():
        begin(page, invitation.url(addresses["url"]))
        wait_for_scene(page)
    page.click("[data-side]:nth-child(2)")
    wait_for_text(page, "The scene is not at fault")
    wait_for_text(page, "30 s to go", "#left-b")
    page.click("#broken")
    wait_for_text(page, "Give scene B a try")
    page.click("#report [data-closes]")
    with server():
        wait_for_scene(page)
        wait_until(page, "document.getElementById('meter-b').value > 0")
