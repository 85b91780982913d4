import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

from tests.support.browser import PHONE
from tests.support.cli import PARAGONE


@contextmanager
def plain_host(folder):
    """A host that sends no header of ours. Yields its port, and the paths that it was asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server.server_port, asked
        server.shutdown()


def run_live(page, url):
    page.goto(url)
    page.locator("a.poster").first.click()
    page.get_by_role("button", name="Run it live").click()
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("library loaded")
    return page.frames[1]


def test_from_a_disk_on_a_phone_by_keyboard(project, page):
    project.add_scenes()
    project.add_failure("alpha")
    project.add_tracks(2)
    project.publish()
    page.set_viewport_size(PHONE)
    for name in "index", "method", "3d/index", "3d/models/alpha", "vocal/compare", "3d/tasks/task-0":
        page.goto(f"{project.site.as_uri()}/{name}.html")
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], name

    page.locator("a.poster").first.press("Enter")
    page.keyboard.press("ArrowRight")
    page.locator("#player-strip button").first.press("Enter")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#player-caption")).to_have_text("30 s · held ArrowUp · approximate")
    expect(page.get_by_role("button", name="Run it live")).to_be_hidden()
    page.keyboard.press("Escape")
    expect(page.locator("a.poster").first).to_be_focused()

    page.goto(f"{project.site.as_uri()}/3d/compare.html?a=beta")
    expect(page.locator("#summary")).to_contain_text("beta is ahead on 0 and alpha on 3, with 0 level")
    page.get_by_label("Second model").select_option(index=2)
    expect(page.locator("#summary")).to_contain_text("beta is ahead on 3 and <b>Gamma</b> on 0")
    expect(page.locator(".duel").last.locator(".record")).to_have_text(["Won 3 of 4", "Won 1 of 4"])
    assert page.errors == []


def test_on_plain_hosts_a_scene_runs_confined_and_never_on_the_sites_host(project, page):
    project.add_scenes(1)
    with plain_host(project.root) as (site_port, asked), plain_host(project.root) as (scene_port, _):
        project.publish(scene_url=f"http://localhost:{scene_port}/site-scenes")
        assert not any(b"scene-0-0" in path.read_bytes() for path in project.site.rglob("*.*") if path.is_file())
        assert len(list(project.root.glob("site-scenes/**/three.js"))) == 1
        site = f"http://127.0.0.1:{site_port}"
        scene = run_live(page, f"{site}/site/3d/tasks/task-0.html")
        attempt = "url => fetch(url, {mode: 'no-cors'}).then(() => 'sent', () => 'blocked')"
        assert scene.evaluate(attempt, f"{site}/out") == "blocked"
        assert scene.evaluate("() => { try { return parent.document.title } catch { return 'blocked' } }") == "blocked"
        assert scene.evaluate("'serviceWorker' in navigator") is False
        with page.expect_event("framenavigated"):
            scene.evaluate("url => { setTimeout(() => (location = url)) }", f"{site}/out")
        assert "/out" not in asked

        page.goto(f"http://localhost:{scene_port}/site/3d/tasks/task-0.html")
        page.locator("a.poster").first.click()
        expect(page.locator("#player-caption")).to_be_visible()
        expect(page.get_by_role("button", name="Run it live")).to_be_hidden()


def test_serve_runs_scenes_that_the_site_does_not_hold(project, page):
    project.add_scenes(1)
    command = [*PARAGONE, "publish", project.vote_file(), "--out", "site", "--serve"]
    with subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(line.split()[2] for line in server.stdout if line.startswith("Serving"))
            assert run_live(page, url).url.startswith("http://localhost:")
        finally:
            server.terminate()
    assert b"localhost" not in project.everything()
