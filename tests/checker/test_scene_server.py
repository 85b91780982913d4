import codecs
import os
from http.client import HTTPConnection

import pytest

from sandboxes.inside.checking.stage import staged
from sandboxes.inside.scene_server import PREFETCH_PAGE, Scene, SceneServer
from sandboxes.inside.serving.files import with_script
from tests.support.scenes import write_scene


@pytest.fixture
def scene(tmp_path):
    files = {"a b.bin": "0123456789", "deep/page.html": "<p>", "vendor/three/lib.js": "the scene's copy"}
    (tmp_path / "secret").write_text("secret")
    return Scene(
        write_scene(tmp_path / "scene", "<!DOCTYPE html><p>Hello", files),
        write_scene(tmp_path / "vendor", files={"three/lib.js": "bundled"}),
    )


@pytest.fixture
def get(scene):
    def get(path, **headers):
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        response.body = response.read()
        return response

    with SceneServer({"key": scene}.get, ["http://localhost:1"]) as server:
        connection = HTTPConnection("127.0.0.1", server.port)
        yield get
        connection.close()


def test_a_page_gets_the_guard_and_headers_that_do_not_identify_it(get):
    response = get("/key/?query")
    assert response.body.startswith(b'<!DOCTYPE html><script src=".paragone/guard.js"')
    assert response.body.endswith(b"</script><p>Hello")
    assert b'src="../.paragone/guard.js"' in get("/key/deep/page.html").body
    assert response.headers["Content-Security-Policy"].endswith("frame-ancestors 'self' http://localhost:1")
    assert not {"ETag", "Last-Modified", "Server"} & set(response.headers)


def test_the_bundled_libraries_are_laid_over_the_scene(get):
    response = get("/key/vendor/three/lib.js")
    assert (response.body, response.headers["Content-Type"]) == (b"bundled", "text/javascript; charset=utf-8")


def test_nothing_outside_the_scene_is_served(get, scene):
    (scene.folder / "link").symlink_to(scene.folder.parent / "secret")
    (scene.folder / "up").symlink_to(scene.folder.parent)
    os.mkfifo(scene.folder / "pipe")
    names = ["link", "up/secret", "pipe", "../secret", "%2e%2e/secret", "vendor/../secret", "deep", "%00"]
    for path in ["/", "/index.html", "/other/", *(f"/key/{name}" for name in names)]:
        assert get(path).status == 404, path


@pytest.mark.parametrize(
    ("asked", "status", "body"), [("2-4", 206, b"234"), ("8-", 206, b"89"), ("-3", 206, b"789"), ("10-", 416, b"")]
)
def test_ranges(get, asked, status, body):
    response = get("/key/a%20b.bin", Range=f"bytes={asked}")
    assert (response.status, response.body) == (status, body)


@pytest.mark.parametrize(
    ("mark", "codec"), [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")]
)
def test_the_guard_goes_after_the_doctype(mark, codec):
    start = "<!-- é -->\r\n<!doctype html>"
    assert with_script(mark + f"{start}<p>".encode(codec), "<s>") == mark + f"{start}<s><p>".encode(codec)


@pytest.fixture
def stage(scene, page):
    with staged(scene, print) as stage:
        page.goto(stage.url)
        page.evaluate("() => { window.heard = {}; onmessage = ({data}) => heard[data.paragone] = data }")
        yield stage


def show(page, frame):
    page.evaluate("frame => { heard = {}; document.body.innerHTML = frame }", frame)


def heard(page, kind):
    return page.wait_for_function("kind => heard[kind]", arg=kind).json_value()


def test_storage_is_empty_at_every_load(stage, page):
    use_storage = """async () => {
        const databases = await indexedDB.databases();
        const found = [localStorage.length, sessionStorage.length, document.cookie, databases.length];
        localStorage.best = sessionStorage.best = 1;
        document.cookie = 'a=1';
        await new Promise(done => indexedDB.open('scores').onsuccess = done);
        return [found, [localStorage.getItem('best'), document.cookie, (await indexedDB.databases())[0].name]];
    }"""
    for _ in range(2):
        show(page, stage.frame)
        heard(page, "load")
        assert page.frames[-1].evaluate(use_storage) == [[0, 0, "", 0], ["1", "a=1", "scores"]]


def test_the_frame_tells_of_input_and_of_a_double_escape(stage, page):
    show(page, stage.frame)
    assert heard(page, "load")["drawn"] is False
    page.frames[-1].click("p")
    page.keyboard.press("Escape")
    page.wait_for_function("heard.heartbeat?.inputs === 2")
    assert not page.evaluate("heard.leave")
    page.frames[-1].evaluate("for (const _ of 'ab') dispatchEvent(new KeyboardEvent('keydown', {key: 'Escape'}))")
    assert heard(page, "leave")["inputs"] == 2


@pytest.mark.parametrize(
    "script",
    [
        """const inner = document.body.appendChild(document.createElement('iframe'));
        inner.srcdoc = `<canvas></canvas><script>const gl = document.querySelector('canvas').getContext('webgl2');
          setInterval(() => gl.clear(gl.COLOR_BUFFER_BIT), 100)</script>`;""",
        """const pen = document.body.appendChild(document.createElement('canvas')).getContext('2d');
        createImageBitmap(new ImageData(8, 8)).then(bitmap => pen.drawImage(bitmap, 0, 0));""",
    ],
    ids=["a frame that a script fills", "a bitmap on a 2D canvas"],
)
def test_the_frame_tells_of_drawing_in_every_way_that_the_checker_accepts(stage, page, script):
    show(page, stage.frame)
    assert heard(page, "load")["drawn"] is False
    page.frames[-1].evaluate(f"() => {{ {script} }}")
    page.wait_for_function("heard.heartbeat?.drawn")


def test_prefetching_reads_every_file(stage, page):
    show(page, f'<iframe src="{stage.root}{PREFETCH_PAGE}"></iframe>')
    done = heard(page, "prefetched")
    assert done["loaded"] == done["total"] == len("<!DOCTYPE html><p>Hello0123456789<p>")
