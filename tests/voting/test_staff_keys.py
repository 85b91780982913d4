"""In a real browser, keys meant for a scene decide nothing, and keys meant for the page reach no scene."""

import pytest
from playwright.sync_api import expect

from task_specs import Submissions
from tests.support.panel import MODELS, SECRET, add_entries, add_entry, open_panel, scene, serving

RECORD_KEYS = "keys = ''; onkeydown = event => { keys += event.key };"


@pytest.fixture
def site(runs):
    with open_panel(runs) as panel, serving(panel) as site:
        yield site


def open_review(page, site, runs, script=""):
    for task in ("cone", "cube"):
        add_entry(runs, "3d", MODELS[0], task, {"index.html": scene(0, RECORD_KEYS + script)})
    page.goto(f"{site.origin}/staff/review#{SECRET}")
    expect(page.locator("#approve")).to_be_enabled()
    return page.locator("#stage iframe").element_handle().content_frame()


def approve(page):
    page.keyboard.press("a")
    page.keyboard.press("Control+Enter")


def states(site):
    return [one.state for one in site.panel.review.standings()]


def watch_posts(page):
    posts = []
    page.on("request", lambda request: request.url.endswith("/staff/review") and posts.append(request.post_data))
    return posts


def test_a_double_a_approves_one_entry_and_u_undoes_it(page, site, runs):
    open_review(page, site, runs)
    page.route("**/staff-*/", lambda route: None)  # The next scene does not arrive.
    approve(page)
    expect(page.locator("#decided")).to_contain_text("You approved Cone")
    expect(page.locator("#stage iframe")).to_be_attached()
    posts = watch_posts(page)
    approve(page)
    page.keyboard.press("u")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("heading", name="Cone")).to_be_visible()
    assert (posts, states(site), page.errors) == ([], ["waiting"] * 2, [])


def test_keys_meant_for_a_scene_never_decide_even_when_it_stalls(page, site, runs):
    frame = open_review(page, site, runs)
    posts = watch_posts(page)
    page.keyboard.press("w")  # With no click first.
    frame.wait_for_function("document.hasFocus()")
    page.keyboard.type("asd")
    frame.wait_for_function("keys.endsWith('asd')")
    for key in ["Tab", "Space", "Enter", "a"] * 2:
        page.keyboard.press(key)

    frame.evaluate("setTimeout(() => { for (;;); }, 200)")
    expect(page.get_by_text("This scene is not responding")).to_be_visible()
    page.wait_for_function("() => document.activeElement.tagName !== 'IFRAME'")
    page.keyboard.type("wasdarj")
    expect(page.locator("#reason")).to_have_value("")
    assert posts == []
    for _ in range(2):
        page.keyboard.press("Escape")
    page.keyboard.type("rIt hangs")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#decided")).to_contain_text("You rejected Cone")
    assert (states(site), page.errors) == (["rejected", "waiting"], [])


@pytest.mark.parametrize("way_out", ["never played", "pause and resume", "the scene hands the keys back"])
def test_no_key_of_a_game_decides_once_the_page_has_the_keyboard(page, site, runs, way_out):
    frame = open_review(page, site, runs)
    posts = watch_posts(page)
    if way_out != "never played":
        page.keyboard.press("1")
        frame.wait_for_function("document.hasFocus()")
    while page.locator("#stage").get_attribute("data-keyboard") == "scene":
        if way_out == "pause and resume":
            page.keyboard.press("Escape")
        else:
            frame.evaluate("parent.postMessage({paragone: 'leave'}, '*')")
    for key in ["a", "Space", "Enter", "Shift+Enter", "j", "Enter", "r", "w", "Enter", "Escape", "a"]:
        page.keyboard.press(key)
    expect(page.locator("#chord")).to_have_text("Ctrl+Enter: Approve")
    assert (posts, page.get_by_role("heading", name="Cone").count()) == ([], 1)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#decided")).to_contain_text("You approved Cone")
    assert (states(site), page.errors) == (["approved", "waiting"], [])


def test_a_scene_that_calls_focus_does_not_get_the_reason(page, site, runs):
    frame = open_review(page, site, runs)
    page.keyboard.type("rToo")
    frame.evaluate("parent.postMessage({paragone: 'leave'}, '*')")
    page.keyboard.type(" ")
    frame.evaluate("setInterval(() => focus(), 20)")
    expect(page.get_by_text("took the keyboard unasked")).to_be_visible()
    page.keyboard.type("dark and sad")
    expect(page.locator("#reason")).to_have_value("Too dark and sad")

    page.get_by_text("took the keyboard unasked").click(force=True)
    expect(page.locator("#stage")).to_have_attribute("data-state", "ready")
    assert page.errors == []


def test_a_scene_that_takes_the_focus_as_it_loads_leaves_the_keys_to_the_page(page, site, runs):
    open_review(page, site, runs, "focus()")
    approve(page)
    expect(page.locator("#decided")).to_contain_text("You approved Cone")


def test_g_j_a_approves_a_prompt_as_jazz(page, site, runs):
    Submissions(runs).submit("vocal", ["A slow waltz about the last tram", "A quick polka about the first tram"])
    page.goto(f"{site.origin}/staff/prompts#{SECRET}")
    for keys, genre in [("gja", "Jazz & Blues"), ("gaa", "African")]:
        page.wait_for_function("() => document.querySelector('#genre')?.ariaKeyShortcuts")
        page.keyboard.type(keys)
        expect(page.locator("#decided")).to_contain_text(f"approved as {genre}")
    assert [task.category for task in Submissions(runs).approved("vocal")] == ["Jazz & Blues", "African"]


def test_the_answer_goes_to_the_pair_that_the_menus_name(page, site, runs):
    add_entries(runs, models=3, tasks=1)
    site.panel.review.approve_all()
    page.goto(f"{site.origin}/staff/checks?task=task-0#{SECRET}")
    expect(page.locator("#stage iframe")).to_be_attached()
    page.get_by_label("B", exact=True).select_option(label=MODELS[2])
    page.get_by_role("button", name=f"The answer is B ({MODELS[2]})").press("Control+Enter")
    expect(page.get_by_role("button", name="Retire")).to_be_visible()
    assert [check.winner_model for check in site.panel.checks.marked("3d")] == [MODELS[2]]


def test_tab_passes_through_the_scene_to_the_last_button(page, site, runs):
    for rank, model in enumerate(MODELS[:2]):
        page_with_a_stop = scene(rank, "document.querySelector('canvas').tabIndex = 0")
        add_entry(runs, "3d", model, "task-0", {"index.html": page_with_a_stop})
    site.panel.review.approve_all()
    page.goto(f"{site.origin}/staff/checks?task=task-0#{SECRET}")
    expect(page.locator("#stage")).to_have_attribute("data-state", "ready")
    page.get_by_role("button", name="Look").focus()
    for _ in range(12):
        page.keyboard.press("Tab")
        page.wait_for_timeout(400)
        if "The answer is B" in page.locator("#chord").inner_text():
            break
    expect(page.get_by_role("button", name="The answer is B")).to_be_focused()


def test_arrow_keys_go_on_through_a_menu_of_tasks(page, site, runs):
    add_entries(runs, models=2, tasks=3)
    site.panel.review.approve_all()
    page.goto(f"{site.origin}/staff/checks?task=task-0#{SECRET}")
    expect(page.locator("#stage iframe")).to_be_attached()
    page.get_by_label("Task", exact=True).focus()
    for task in ("task-1", "task-2"):
        page.keyboard.press("ArrowDown")
        page.wait_for_url(f"**/*task={task}*")
        expect(page.get_by_label("Task", exact=True)).to_be_focused()
