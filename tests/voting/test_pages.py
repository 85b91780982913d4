"""The ballot and review pages in a real browser."""

import threading
from contextlib import ExitStack
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from playwright.sync_api import expect

from task_specs import BENCHMARKS, Submissions
from tests.support.browser import PHONE, opened_page
from tests.support.panel import (
    DRAW,
    MODELS,
    SECRET,
    FastClock,
    add_entries,
    add_entry,
    hurry,
    open_panel,
    scene,
    serving,
    sit,
    track,
)

HIDE = """hidden => {
    Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
    document.dispatchEvent(new Event("visibilitychange"));
}"""


@pytest.fixture
def site(runs):
    with open_panel(runs, FastClock(), public=True) as panel, serving(panel) as site:
        yield site


def begin(page, site, benchmark="3d"):
    site.panel.review.approve_all()
    page.goto(site.panel.raters.invite(benchmark)[0].url(site.origin))
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#place")).to_contain_text("Comparison 1")


def add_scenes(runs, script="", tasks=1, files=None, first=DRAW, **fields):
    for model in MODELS[:2]:
        for number in range(tasks):
            add_entry(
                runs, "3d", model, f"task-{number}", {"index.html": scene(0, script, first), **(files or {})}, **fields
            )


def live_scene(page):
    expect(page.locator("#stage")).to_have_attribute("data-state", "ready")
    return page.locator("#stage iframe").element_handle().content_frame()


def counted(page):
    return page.evaluate("JSON.parse(sessionStorage.getItem(location.pathname))?.seconds ?? [0, 0]")


def let_pass(page, seconds):
    """On the page's own clock, and in steps, as a long gap would count for little anyway."""
    page.evaluate(
        """async seconds => {
            const end = performance.now() + seconds * 1000;
            for (let steps = 0; steps < 20 || performance.now() < end; steps++) {
                await new Promise(go => setTimeout(go, 10));
            }
        }""",
        seconds,
    )


def test_a_scene_gets_keys_pointer_lock_restart_and_full_screen_and_a_reload_resumes(page, site, runs):
    script = """keys = ""; onkeydown = event => { keys += event.key; event.preventDefault() };
                onclick = () => document.body.requestPointerLock();"""
    add_scenes(runs, script, text="<b>Bold</b> is text")
    begin(page, site)
    expect(page.locator("#brief")).to_have_text("<b>Bold</b> is text")
    frame = live_scene(page)
    frame.wait_for_function("document.hasFocus()")
    page.keyboard.type("w2")
    frame.wait_for_function("keys === 'w2'")
    tab = page.get_by_role("button", name="Scene A")
    for _ in range(30):  # The two presses must fall within a second, which a busy machine can miss.
        page.keyboard.press("Escape")
        if tab.evaluate("button => button === document.activeElement"):
            break
    expect(tab).to_be_focused()
    page.keyboard.press("2")
    expect(page.get_by_role("button", name="Scene B")).to_have_attribute("aria-pressed", "true")

    live_scene(page).evaluate("keys = 'before the restart'")
    page.get_by_role("button", name="Restart").click()
    assert live_scene(page).evaluate("keys") == ""
    page.get_by_role("button", name="Full screen").click()
    page.wait_for_function("() => document.fullscreenElement?.id === 'stage'")
    page.get_by_role("button", name="Full screen").click()
    page.wait_for_function("() => !document.fullscreenElement")

    expect(page.locator("#left-b")).not_to_have_text("30 s to go")
    address, before = live_scene(page).url, counted(page)
    page.reload()
    frame = live_scene(page)
    assert frame.url == address
    assert counted(page)[1] >= before[1] >= 1
    frame.click("canvas")
    frame.wait_for_function("document.pointerLockElement !== null")
    assert page.errors == []


def test_a_scene_cannot_read_or_move_the_ballot_or_reach_another_origin(page, site, runs):
    heard = []

    class Witness(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.path)
            self.send_error(404)

    add_scenes(runs)
    with ExitStack() as stack:
        witness = stack.enter_context(HTTPServer(("127.0.0.1", 0), Witness))
        threading.Thread(target=witness.serve_forever, args=(0.05,), daemon=True).start()
        stack.callback(witness.shutdown)
        elsewhere = f"http://127.0.0.1:{witness.server_port}"
        page.goto(f"{elsewhere}/before")
        begin(page, site)
        ballot, frame = page.url, live_scene(page)
        outcomes = frame.evaluate(
            """async ([ballot, elsewhere]) => {
                const tries = [
                    () => parent.document.title,
                    () => parent.location.href,
                    () => (top.location = elsewhere + "/top"),
                    () => open(elsewhere + "/window").closed,
                    () => fetch(elsewhere + "/fetch", {mode: "no-cors"}),
                    () => fetch(ballot + "/next", {method: "POST", mode: "no-cors", body: "{}"}),
                ];
                const settled = await Promise.allSettled(tries.map(async (attempt) => attempt()));
                history.back();
                return [settled.map(({status}) => status), document.referrer, parent.length];
            }""",
            [ballot, elsewhere],
        )
        assert outcomes == [["rejected"] * 6, "", 1]
        with page.expect_console_message(lambda message: "frame-src" in message.text):
            frame.evaluate("address => { location = address }", f"{elsewhere}/self")
        assert page.url == ballot
        assert set(heard) - {"/favicon.ico"} == {"/before"}


def test_a_scene_that_hangs_stops_its_clock_and_can_be_reported(page, site, runs):
    add_scenes(runs, "onkeydown = () => setTimeout(() => { for (;;); })", tasks=2)
    hurry(page)
    begin(page, site)
    live_scene(page).evaluate("onkeydown()")
    expect(page.get_by_text("This scene is not responding")).to_be_visible()
    before = counted(page)
    let_pass(page, 10)
    assert counted(page) == before
    page.get_by_role("button", name="This one is broken").click()
    page.get_by_label("What went wrong").fill("It froze")
    expect(page.get_by_role("button", name="Send report")).to_be_enabled()
    with page.expect_response("**/next"):
        page.get_by_role("button", name="Send report").press("Enter")
    expect(page.get_by_text("Your report on scene A is sent")).to_be_visible()
    assert live_scene(page).inner_text("#stars") == "★★★★"
    reported = site.panel.review.standings()[0]
    assert [report["note"] for report in site.panel.review.reports(reported.entry)] == ["It froze"]


def test_a_scene_loads_with_progress_is_timed_only_in_view_and_the_next_is_fetched_ahead(page, site, runs):
    script = "fetch('first.bin').then(file => file.blob()); fetch('second.bin').then(file => file.blob())"
    add_scenes(runs, script, tasks=2, files={"first.bin": bytes(3_000_000), "second.bin": bytes(1_000_000)})
    held, fetched = [], set()
    page.route("**/second.bin", lambda route: held.append(route), times=1)
    page.on("request", lambda request: request.url.endswith("first.bin") and fetched.add(request.url))
    hurry(page)
    begin(page, site)
    expect(page.get_by_text("3.0 of 4.0 MB")).to_be_visible()
    assert counted(page) == [0, 0]
    page.evaluate(HIDE, True)
    held[0].continue_()
    live_scene(page)
    let_pass(page, 10)
    assert counted(page) == [0, 0]
    page.evaluate(HIDE, False)
    expect(page.locator("#left-a")).to_have_text("Done")
    expect(page.locator("#left-b")).to_have_text("30 s to go")
    expect(page.get_by_role("button", name="A is better")).to_be_disabled()
    for _ in range(600):
        if len(fetched) < 4:
            page.wait_for_timeout(100)
    assert len(fetched) == 4


def test_only_what_is_heard_counts_and_a_vote_outlasts_a_lost_answer(page, site, runs, tmp_path):
    add_entries(runs, "vocal", models=2, tasks=1, playable=True)
    hurry(page)
    begin(page, site, "vocal")
    first, second = page.locator("audio").all()
    for position in ("20", "5"):
        page.get_by_label("Position in track A").fill(position)
        let_pass(page, 3)
    assert first.evaluate("audio => audio.currentTime") == 5

    def play_unheard():
        first.evaluate(
            """async audio => {
                await audio.play();
                for (const start = audio.currentTime; audio.currentTime < start + 3 && !audio.ended; ) {
                    await new Promise(go => setTimeout(go, 10));
                }
                audio.pause();
                audio.currentTime = 0;
            }"""
        )
        let_pass(page, 1)

    for silence, undo in [
        ("muted = true", "muted = false"),
        ("volume = 0", "volume = 1"),
        # Firefox plays on like this where there is no sound device.
        (
            "__defineGetter__('error', () => ({message: 'OnMediaSinkAudioError'}))",
            "__defineGetter__('error', () => null)",
        ),
    ]:
        first.evaluate(f"audio => {{ audio.{silence} }}")
        play_unheard()
        first.evaluate(f"audio => {{ audio.{undo} }}")
    page.evaluate(HIDE, True)
    play_unheard()
    page.evaluate(HIDE, False)
    assert counted(page) == [0, 0]

    for audio, key, side in [(first, "1", "a"), (second, "2", "b")]:
        audio.evaluate("audio => { audio.loop = true }")
        page.keyboard.press(key)
        expect(page.locator(f"#left-{side}")).to_have_text("Done")
    assert first.evaluate("audio => audio.paused")

    page.route("**/vote", lambda route: (route.fetch(), route.abort()), times=1)
    page.get_by_role("button", name="B is better").click()
    expect(page.locator("#picked-b")).to_be_visible()
    assert site.panel.export(tmp_path / "votes.csv") == 1
    assert page.errors == []


def show_both(page, label="Scene"):
    for side in "AB":
        page.get_by_role("button", name=f"{label} {side}").click()
        expect(page.locator(f"#left-{side.lower()}")).to_have_text("Done")


def test_time_counts_only_while_a_scene_has_drawn_and_its_frame_rate_is_stored(page, site, runs):
    script = """gl = document.querySelector("canvas").getContext("webgl");
                draw = () => { gl.clear(gl.COLOR_BUFFER_BIT); gl.drawArrays(0, 0, 0) }"""
    add_scenes(runs, script, first="")
    hurry(page)
    begin(page, site)
    expect(page.get_by_text("Nothing is drawn yet")).to_be_visible()
    page.frames[1].click("h1")
    let_pass(page, 300)
    assert counted(page) == [0, 0]
    page.frames[1].evaluate("setInterval(draw, 200)")
    page.wait_for_function("() => JSON.parse(sessionStorage.getItem(location.pathname)).framesSeconds[0] > 2")
    live_scene(page).evaluate("gl.getExtension('WEBGL_lose_context').loseContext()")
    expect(page.get_by_text("Nothing is drawn yet")).to_be_visible()
    page.get_by_role("button", name="Scene B").click()
    expect(page.get_by_text("Nothing is drawn yet")).to_be_visible()
    page.frames[1].evaluate("draw()")
    page.get_by_role("button", name="B is better").click()
    expect(page.get_by_text("Your vote for scene B is saved")).to_be_visible()
    fps_a, fps_b = site.panel.database.row("SELECT fps_a, fps_b FROM comparisons WHERE state = 'voted'")
    assert 2 < fps_a < 6
    assert not fps_b


@pytest.mark.parametrize("load", ["fetch('part.png')", "new Image().src = 'part.png'"])
def test_a_file_that_failed_to_arrive_is_fetched_again_before_time_counts(page, site, runs, load):
    add_scenes(runs, load, files={"part.png": b"part"})
    statuses = []
    page.route("**/part.png", lambda route: route.abort(), times=1)
    page.on("response", lambda response: response.url.endswith("part.png") and statuses.append(response.url))
    begin(page, site)
    assert live_scene(page).url + "part.png" in statuses


def test_a_page_that_a_scene_frames_is_loaded_again_and_its_drawing_counts(page, site, runs):
    files = {"inner.html": scene(first="") + b'<script src="draw.js"></script>', "draw.js": DRAW.encode()}
    framing = "document.body.append(Object.assign(document.createElement('iframe'), {src: 'inner.html'}))"
    add_scenes(runs, first=framing, files=files)
    page.route("**/draw.js", lambda route: route.abort(), times=1)
    begin(page, site)
    expect(page.locator("#stage")).to_have_attribute("data-state", "ready")


def test_a_scene_that_hangs_at_once_is_not_taken_for_an_outage(page, site, runs):
    add_scenes(runs, first="for (;;);")
    begin(page, site)
    expect(page.get_by_text("This scene is not responding")).to_be_visible()
    assert counted(page) == [0, 0]


def test_a_device_without_webgl_is_turned_away_and_takes_no_place(page, site, runs):
    add_scenes(runs)
    site.panel.review.approve_all()
    study = site.panel.studies.add("3d", "C0DE", places=1)
    page.add_init_script("HTMLCanvasElement.prototype.getContext = () => null")
    with page.expect_response("**/unfit-device"):
        page.goto(f"{site.origin}/prolific/{study.token}?PROLIFIC_PID=first")
    expect(page.get_by_role("heading", name="this device cannot play the scenes")).to_be_visible()
    expect(page.get_by_role("button", name="Start")).to_be_hidden()
    assert site.panel.studies.enter(study.token, {"PROLIFIC_PID": "second"}, site.origin)


def test_a_report_names_the_track_that_did_not_load_and_needs_a_real_try(page, site, runs):
    add_entries(runs, "vocal", models=2, tasks=1, playable=True)
    site.panel.review.approve_all()
    (invitation,) = site.panel.raters.invite("vocal")
    comparison = site.panel.sessions.current(site.panel.raters.identify(invitation.token), begin=True)
    is_down = True
    page.route(f"**/{comparison.media[1]}", lambda route: route.abort() if is_down else route.fulfill(body="noise"))
    hurry(page)
    page.goto(invitation.url(site.origin))
    expect(page.get_by_text("No connection. Trying again")).to_be_visible()
    page.get_by_role("button", name="Play track A").click()
    page.get_by_role("button", name="This one is broken").click()
    expect(page.get_by_role("radio", name="Track B")).to_be_checked()
    let_pass(page, 20)
    expect(page.get_by_role("button", name="Send report")).to_be_disabled()
    is_down = False
    page.get_by_role("button", name="Send report").click()
    expect(page.get_by_text("Your report on track B is sent")).to_be_visible()


def test_a_voter_is_told_what_became_of_each_vote(browser, site, runs):
    add_entries(runs, "vocal", models=2, tasks=3, playable=True)
    with opened_page(browser, {"width": 390, "height": 420}) as page:
        other = page.context.new_page()
        hurry(page.context)
        begin(page, site, "vocal")
        show_both(page, "Play track")
        # The second tab's storage is blocked, as in a browser that refuses cookies.
        other.add_init_script("Object.defineProperty(window, 'sessionStorage', {get() { throw Error('denied') }})")
        other.goto(page.url)
        show_both(other, "Play track")

        page.route("**/vote", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"))
        page.get_by_role("button", name="A is better").click()
        expect(page.get_by_text("Your vote is not saved yet")).to_be_in_viewport(ratio=1)
        assert page.evaluate("scrollY") > 0
        address = page.url
        page.goto("about:blank")
        page.unroute("**/vote")
        page.goto(address)
        expect(page.get_by_text("Your vote for track A is saved")).to_be_visible()
        page.reload()
        expect(page.locator("#picked-a")).to_be_visible()
        expect(page.locator("#model-b")).to_contain_text("vendor/")

        other.get_by_role("button", name="B is better").click()
        expect(other.get_by_text("This vote was not counted. You already voted for track A")).to_be_visible()

        page.get_by_role("button", name="Continue").click()
        expect(page.locator("#place")).to_have_text("Comparison 2 of 3")
        show_both(page, "Play track")
        site.panel.sessions.set_closed("vocal", True)
        page.get_by_role("button", name="A is better").click()
        expect(page.get_by_text("Your vote was not counted. Voting has closed.")).to_be_visible()
        assert [row["votes"] for row in site.panel.raters.listing()] == [1]
        assert page.errors == []


@pytest.mark.parametrize(("like", "label"), [("3d", "Exhibit"), ("vocal", "Play exhibit")])
def test_a_new_row_in_the_table_is_voted_on_with_its_mediums_player(page, runs, monkeypatch, like, label):
    reveals = not BENCHMARKS[like].reveals_models
    row = replace(BENCHMARKS[like], name="fourth", title="Fourth", entry_noun="exhibit", reveals_models=reveals)
    monkeypatch.setitem(BENCHMARKS, "fourth", row)
    for rank, model in enumerate(MODELS[:2]):
        add_entry(runs, "fourth", model, "task", {"index.html": scene(rank), "track.mp3": track(rank)})
    with open_panel(runs, FastClock()) as panel, serving(panel) as site:
        hurry(page)
        begin(page, site, "fourth")
        show_both(page, label)
        page.get_by_role("button", name="A is better").click()
        expect(page.get_by_text("Your vote for exhibit A is saved")).to_be_visible()
        expect(page.locator("#reveal" if reveals else "#pause")).to_be_visible()
        assert ("vendor/" in page.content()) == reveals
    assert page.errors == []


def test_the_personal_board_fits_a_small_phone(browser, site, runs):
    add_entries(runs, "vocal", models=4, tasks=16)
    site.panel.review.approve_all()
    (invitation,) = site.panel.raters.invite("vocal")
    with open_panel(runs) as panel:
        sit(panel, panel.raters.identify(invitation.token))
    with opened_page(browser, PHONE | {"width": 320}) as page:
        page.goto(f"{invitation.url(site.origin)}/board")
        assert page.get_by_role("region", name="Ratings").evaluate("box => box.scrollWidth <= box.clientWidth")


def test_staff_reject_an_entry_and_approve_a_prompt_from_the_public_by_keyboard(page, site, runs):
    add_entries(runs, "vocal", models=2, tasks=1)
    site.panel.review.approve_all()
    page.goto(site.origin)
    page.get_by_role("button", name="Vote on Vocal").click()
    page.get_by_role("button", name="Submit a prompt").click()
    page.get_by_label("Describe the music").fill("A slow waltz about the last tram of the night")
    page.get_by_role("button", name="Submit", exact=True).dblclick()
    expect(page.get_by_text("waiting for review")).to_be_visible()

    add_entry(runs, "3d", MODELS[0], "cube", {"index.html": scene(0, "// made by Claude")})
    page.goto(f"{site.origin}/staff/review#{SECRET}")
    expect(page.get_by_text("It may give its model away")).to_be_visible()
    assert live_scene(page).inner_text("#stars") == "★★★★"
    assert SECRET not in page.url
    page.keyboard.type("rNames a vendor")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("heading", name="Nothing to review")).to_be_visible()
    assert [(one.state, one.reason) for one in site.panel.review.standings("3d")] == [("rejected", "Names a vendor")]

    page.goto(f"{site.origin}/staff/prompts")
    page.keyboard.type("gLa")
    expect(page.get_by_text("None is waiting")).to_be_visible()
    assert [task.category for task in Submissions(runs).approved("vocal")] == ["Latin"]
    assert page.errors == []
