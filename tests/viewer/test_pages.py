import re

import pytest
from playwright.sync_api import expect

from harness.audio.playback import playback_bytes
from harness.store import Finding, Status
from harness.usage import Usage
from tests.support.agents import started, until
from tests.support.attempts import planned, store_entry
from tests.support.panel import add_entry, scene, track
from tests.support.sandboxes import local_backend
from tests.support.scenes import cube
from viewer.model_stats import ModelStats

HOSTILE = "<img src=x onerror=\"document.title='owned'\"></pre><script>document.title='owned'</script>"
BLANK = {"eligible": False, "reasons": [Finding(code="blank", detail="One colour.")]}


@pytest.mark.sandbox
def test_the_grid_filters_failures_and_two_live_scenes_stand_side_by_side(store, viewer, page):
    toolchain = local_backend().prepare(print)
    store.keep_vendor(toolchain.vendor, toolchain.vendor_hash)
    files = {"index.html": cube("draw(); document.body.append('Drawn with r' + THREE.REVISION);").encode()}
    for model in ("alpha", "beta"):
        store_entry(store, files, model=model, vendor=toolchain.vendor_hash, cost_usd=1.5)
    store_entry(store, files, model="beta", task="sphere", **BLANK)

    page.goto(viewer.address)
    expect(page.locator("a.cell")).to_have_count(3)
    expect(page.locator("td").first).to_contain_text("$1.50")
    page.get_by_label("Show").select_option("failures")
    expect(page.locator("a.cell")).to_have_count(1)
    expect(page.locator("a.cell")).to_contain_text("blank")
    page.get_by_label("Show").select_option("all")
    for model in ("alpha", "beta"):
        page.get_by_label(f"Compare {model} at cube").check()
    page.get_by_role("button", name="Compare these two").click()
    for player in page.locator(".player").nth(0), page.locator(".player").nth(1):
        player.get_by_role("button", name="Play the scene").click()
        expect(player.frame_locator("iframe").locator("body")).to_contain_text("Drawn with r186")
    assert len({frame.evaluate("origin") for frame in page.frames}) == 3
    assert page.errors == []


def test_an_attempts_page_follows_it_and_keeps_text_as_text(store, viewer, page, add_turn):
    with store.hold("3d", "alpha", "cube") as hold:
        hold.save(planned(status=Status.RUNNING, text=HOSTILE, deviations=[HOSTILE]))
        add_turn(hold, 1, HOSTILE + "\ud800", "a" * 5000 + "THE MIDDLE" + "z" * 5000)
        add_turn(hold, 2, output=None)
        page.goto(viewer.address + "attempts/3d/alpha/cube")
        expect(page.get_by_text("no result yet")).to_be_visible()

        hold.log("tool_result", clock=2, waiting=0, turn=2, call=0, text=HOSTILE, is_error=True)
        add_turn(hold, 3, colour="red")
        expect(page.locator(".step")).to_have_count(3)
        expect(page.locator(".call.bad .result")).to_have_text(HOSTILE)
        page.get_by_alt_text("The image that the model saw").scroll_into_view_if_needed()
        expect(page.get_by_alt_text("The image that the model saw")).to_have_js_property("naturalWidth", 64)

        expect(page.get_by_text("THE MIDDLE")).to_have_count(0)
        page.get_by_role("button", name="more characters").click()
        expect(page.get_by_text("THE MIDDLE")).to_have_count(1)
        hold.update(status=Status.TURN_LIMIT, **BLANK)
    expect(page.get_by_text("blank One colour.")).to_be_visible()
    assert "owned" not in page.title()
    assert page.errors == []


def test_a_page_of_250_long_turns_stays_small(store, viewer, add_turn):
    with store.hold("3d", "alpha", "cube") as hold:
        hold.save(planned())
        for turn in range(1, 251):
            add_turn(hold, turn, "x" * 20_000, "y" * 20_000)
    html = viewer.get("/attempts/3d/alpha/cube").text
    assert len(re.findall(r"Turn \d+", html)) == 250
    assert len(html) < (hold.folder / "transcript.jsonl").stat().st_size / 10


def test_a_track_can_be_sought_in(store, viewer):
    store_entry(store, {"track.mp3": b"0123456789"}, benchmark="vocal")
    assert "<audio" in viewer.get("/attempts/vocal/alpha/cube").text
    assert viewer.get("/attempts/vocal/alpha/cube/track.mp3", headers={"Range": "bytes=2-4"}).text == "234"
    assert "100%" in viewer.get("/models").text


@pytest.mark.parametrize("name", ["output/index.html", "attempt.json", "check/console.log", "%2e%2e/%2e%2e/x"])
def test_nothing_that_a_model_built_is_served_from_the_viewers_origin(store, viewer, tmp_path, name):
    stored = store_entry(store, {"index.html": b"<script></script>"})
    (tmp_path / "private").write_text("private")
    (stored.folder / "check").mkdir()
    (stored.folder / "check/console.log").symlink_to(tmp_path / "private")
    assert viewer.get(f"/attempts/3d/alpha/cube/files/{name}").status_code == 404


def test_another_host_name_is_refused_and_an_empty_folder_says_so(viewer):
    assert viewer.get("/", headers={"Host": "rebound.test"}).status_code == 400
    assert "holds no attempts" in viewer.get("/").text


def test_the_command_serves_until_ctrl_c(store, tmp_path, viewer):
    with started(["view", "--port", 0], tmp_path) as process:
        address = until(lambda: (tmp_path / "out.txt").read_text().strip())
        assert viewer.get(address).status_code == 200
        process.send_signal(2)
        assert process.wait(120) == 0


def test_a_models_stats():
    def final(**fields):
        return planned(**{"status": Status.FINISHED, "begun": True, "eligible": True, "cost_usd": 1} | fields)

    no_entry = {"eligible": False, "reasons": [Finding(code="no_entry", detail="")]}
    stats = ModelStats.of(
        "alpha",
        [
            final(turns=10, first_look_turn=4, assets=["oak"], tool_calls={"code_exec": 9}, usage=Usage(5, 1)),
            final(turns=30, first_look_turn=8, tool_calls={"code_exec": 1, "finish": 1}, **BLANK),
            final(turns=1, status=Status.REFUSED, cost_usd=None, **no_entry),
            final(turns=99, status=Status.INTERRUPTED, eligible=None, usage=Usage(5, 1)),
            final(origin="imported", cost_usd=None),
        ],
    )
    assert (stats.eligible, stats.ruled, stats.failures) == (2, 4, {"blank": 1, "refused": 1})
    assert (stats.cost_usd, stats.unpriced, stats.usage) == (3, 1, Usage(10, 2))
    assert (stats.turns, stats.tool_calls) == ([1, 10, 30], {"code_exec": 10, "finish": 1})
    assert (stats.median_first_look, stats.never_looked, stats.used_assets) == (4, 1, 1)


def test_a_long_grid_has_pages_that_keep_the_filters(store, viewer, monkeypatch):
    monkeypatch.setattr("viewer.grid.CELLS_ON_A_PAGE", 2)
    for task in ("cone", "cube", "ring", "sphere"):
        store_entry(store, {"index.html": b"<p>"}, task=task, **({} if task == "cube" else BLANK))
    first = viewer.get("/?show=failures").text
    (link,) = re.findall(r'href="([^"]*page=\d)"', first)
    second = viewer.get(link.replace("&amp;", "&")).text
    tasks = [re.findall(r'class="cell" href=".*/(\w+)"', page) for page in (first, second)]
    assert tasks == [["cone", "ring"], ["sphere"]]


def test_following_keeps_the_end_in_view_and_what_was_unfolded_and_says_what_is_going_on(store, viewer, page, add_turn):
    tall = "a line\n" * 200
    with store.hold("3d", "alpha", "cube") as hold:
        hold.save(planned(status=Status.RUNNING, begun=True))
        add_turn(hold, 1, "a" * 5000 + "THE MIDDLE" + "z" * 5000, output=None)
        page.goto(viewer.address + "attempts/3d/alpha/cube")
        page.get_by_text("Thinking").click()
        page.get_by_role("button", name="more characters").scroll_into_view_if_needed()
        passage = page.locator("[data-passage=call-1]").first
        top = passage.bounding_box()["y"]
        page.get_by_role("button", name="more characters").dispatch_event("click")
        expect(passage).to_contain_text("THE MIDDLE")
        assert passage.bounding_box()["y"] == top

        hold.log("tool_result", clock=1, waiting=0, turn=1, call=0, text="The first result", is_error=False)
        expect(page.get_by_text("The first result")).to_be_attached()
        page.keyboard.press("End")
        expect(page.get_by_text("The first result")).to_be_in_viewport()
        page.wait_for_function("() => innerHeight + scrollY >= document.documentElement.scrollHeight - 1")
        for turn in (2, 3):
            add_turn(hold, turn, tall, tall)
            add_turn(hold, turn, output=f"Result {turn}")
            expect(page.get_by_text(f"Result {turn}")).to_be_in_viewport()

        page.route("**/news?*", lambda route: route.abort())
        expect(page.get_by_text("connection to the viewer is lost")).to_be_in_viewport()
        page.unroute("**/news?*")
        expect(page.locator("#progress")).to_contain_text("follows the attempt")
        page.mouse.wheel(0, -1000)
        expect(page.get_by_text("Result 3")).not_to_be_in_viewport()
        hold.update(status=Status.FINISHED)
        expect(page.get_by_text("The check is under way")).to_be_in_viewport()
        hold.update(**BLANK)
    expect(page.locator("#progress")).to_contain_text("It has ended: not eligible")
    expect(page.get_by_text("Result 3")).not_to_be_in_viewport()
    expect(passage).to_contain_text("THE MIDDLE")
    expect(page.locator(".step details").first).to_have_attribute("open", "")
    assert page.errors == []


def test_back_restores_the_grids_filter_and_position(store, viewer, page):
    for number in range(30):
        add_entry(store.root, "3d", "alpha", f"task-{number:02}", {"index.html": b"<p>"}, **(BLANK if number else {}))
    page.goto(viewer.address)
    page.get_by_label("Show").select_option("failures")
    expect(page.locator("a.cell")).to_have_count(29)
    page.locator("a.cell[href$=task-20]").click()
    expect(page.get_by_text("One colour.").first).to_be_visible()
    page.go_back()
    expect(page.locator("a.cell[href$=task-20]")).to_be_in_viewport()
    expect(page.get_by_label("Show")).to_have_value("failures")
    page.go_back()
    expect(page.locator("a.cell")).to_have_count(30)
    expect(page.get_by_label("Show")).to_have_value("all")


def test_a_scene_keeps_the_keyboard_in_full_screen(store, viewer, page):
    (store.root / "vendor/none").mkdir(parents=True)
    files = {"index.html": scene(0, "onkeydown = ({key}) => (stars.textContent = key)")}
    add_entry(store.root, "3d", "alpha", "cube", files, vendor="none")
    page.goto(viewer.address + "attempts/3d/alpha/cube")
    page.get_by_role("button", name="Play the scene").click()
    expect(stars := page.frame_locator("iframe").locator("#stars")).to_be_visible()
    page.get_by_role("button", name="Full screen").click()
    page.wait_for_function("() => document.fullscreenElement && document.fullscreenElement === document.activeElement")
    page.keyboard.press("w")
    expect(stars).to_have_text("w")


def test_one_track_pauses_the_other_and_mono_is_turned_down(store, viewer, page):
    level = {"loudness_lufs": -16}
    audio = {"source": {"channels": 1}, "before": level, "after": level, "gain_db": 0, "capped": False}
    for model in ("alpha", "beta"):
        add_entry(store.root, "vocal", model, "song", {"track.mp3": track()}, details={"audio": audio})
    page.goto(viewer.address + "compare?entry=vocal/alpha/song&entry=vocal/beta/song")
    first, second = page.locator("audio").all()
    page.locator("h1").click()
    for player in (first, second):
        player.evaluate("audio => audio.play()")
    expect(first).to_have_js_property("paused", True)
    expect(second).to_have_js_property("paused", False)
    heard = viewer.get(first.get_attribute("src")).content
    assert heard == playback_bytes(store.find("vocal", "alpha", "song")) != track()
