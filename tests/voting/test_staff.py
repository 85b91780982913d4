"""The staff's pages, without a browser."""

import re
from contextlib import ExitStack
from html import unescape

import pytest

from task_specs import GENRES, Submissions
from tests.support.panel import (
    MODELS,
    SECRET,
    add_entries,
    add_entry,
    client_for,
    entries_of,
    mark_checks,
    new_voter,
    open_panel,
    report,
    scene,
    serving,
)
from tests.support.playthroughs import FLAGS, add_playthrough
from voting.claims import CLAIM_SECONDS
from voting.web.staff_prompts import genre_keys


@pytest.fixture
def site(runs):
    with open_panel(runs) as panel, serving(panel) as site:
        yield site


@pytest.fixture
def sign_in(site):
    """Gives a new reviewer's browser each time."""
    with ExitStack() as stack:

        def sign_in():
            client = stack.enter_context(client_for(site.origin))
            client.post("/staff/sign-in", json={"secret": SECRET})
            return client

        yield sign_in


@pytest.fixture
def staff(sign_in):
    return sign_in()


def form(page, path):
    """The hidden fields of a page's first form that posts to `path`."""
    html = re.search(f'data-post="{path}".*?</form>', page.text, re.DOTALL)[0]
    return {name: unescape(value) for name, value in re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', html)}


def send(client, page, path, **fields):
    return client.post(path, json=form(page, path) | fields)


def follow(client, answer):
    return client.get(answer.json()["go"])


def shown(page):
    return int(form(page, "/staff/review")["entry"])


def state(site, entry):
    return site.panel.review.standing(site.panel.catalog.get(entry)).state


def new_report(panel):
    """A new voter reports side A of their first comparison. Returns that entry."""
    comparison = panel.sessions.current(voter := new_voter(panel), begin=True)
    report(panel, voter, comparison, "a", "It is black")
    return entries_of(panel, comparison.id)[0]


def test_review_shows_the_playthrough_and_follows_no_link(runs, staff, tmp_path):
    folder = add_playthrough(add_entry(runs, "3d", MODELS[0], "cube", {"index.html": scene()}, flags=FLAGS))
    (tmp_path / "private").write_text("private")
    (folder / "frame-3.jpg").unlink()
    (folder / "frame-3.jpg").symlink_to(tmp_path / "private")
    html = staff.get("/staff/review").text
    pictures = re.findall(r'src="([^"]*frame-\d.jpg)"', html)
    assert [staff.get(picture).status_code for picture in pictures] == [200, 200, 200, 404]
    assert html.count("&lt;one&gt; colour") == 1


def test_a_decision_applies_only_to_the_state_that_its_page_showed(site, runs, staff, sign_in):
    add_entries(runs, models=2, tasks=1)
    mine = staff.get("/staff/review")
    theirs = (other := sign_in()).get(f"/staff/review?entry={shown(mine)}")
    assert "Another reviewer has this entry open" in theirs.text
    send(staff, mine, "/staff/review", verdict="reject", reason="Blank").raise_for_status()
    late = send(other, theirs, "/staff/review", verdict="approve")
    assert (late.status_code, state(site, shown(mine))) == (409, "rejected")
    assert "it was rejected (Blank)" in late.json()["message"]
    assert other.post("/staff/review", json={"entry": shown(mine), "verdict": "approve"}).status_code == 400


def test_an_approval_settles_no_report_that_its_page_did_not_show_and_undo_brings_reports_back(site, runs, staff):
    add_entries(runs, models=2, tasks=1)
    site.panel.review.approve_all()
    before = {entry: staff.get(f"/staff/review?entry={entry}") for entry in site.panel.catalog.entries}
    entry = new_report(site.panel)
    assert "a voter reported it" in send(staff, before[entry.id], "/staff/review", verdict="approve").json()["message"]

    after = follow(staff, send(staff, staff.get("/staff/review"), "/staff/review", verdict="reject", reason="<Black>"))
    assert f"You rejected <b>Task-0</b> by {entry.model}: &lt;Black&gt;" in after.text
    assert not site.panel.pools.get("3d").entries
    again = follow(staff, send(staff, after, "/staff/review/undo"))
    assert (shown(again), state(site, entry.id)) == (entry.id, "reported") and "It is black" in again.text
    assert entry.id in site.panel.pools.get("3d").entries
    assert send(staff, after, "/staff/review/undo").status_code == 409


def test_an_undo_does_not_take_back_anothers_later_decision(site, runs, staff):
    add_entries(runs, models=1, tasks=1)
    page = staff.get("/staff/review")
    after = follow(staff, send(staff, page, "/staff/review", verdict="approve"))
    site.panel.review.reject(site.panel.catalog.get(shown(page)), "Blank")
    assert send(staff, after, "/staff/review/undo").status_code == 409
    assert state(site, shown(page)) == "rejected"


def test_reviewers_are_handed_different_entries_until_a_claim_lapses(site, runs, staff, sign_in):
    add_entries(runs, models=3, tasks=1)
    other, third = sign_in(), sign_in()
    mine, theirs = staff.get("/staff/review"), other.get("/staff/review")
    assert shown(staff.get("/staff/review")) == shown(mine) != shown(theirs)
    last = follow(staff, send(staff, mine, "/staff/review", verdict="approve"))
    assert shown(last) not in (shown(mine), shown(theirs))
    assert "The rest are taken" in third.get("/staff/review").text

    site.panel.database.clock.advance(CLAIM_SECONDS - 1)
    other.post("/staff/claim", json={"subject": re.search('data-claim="(.*?)"', theirs.text)[1]})
    site.panel.database.clock.advance(2)
    assert shown(third.get("/staff/review")) == shown(last)


def test_skip_and_back_go_round_the_queue(runs, staff):
    def press(key, page):
        return staff.get(unescape(re.search(f'href="([^"]*)" data-key="{key}"', page.text)[1]))

    add_entries(runs, models=3, tasks=1)
    pages = [staff.get("/staff/review")]
    for key in "jjjkk":
        pages.append(press(key, pages[-1]))
    assert [re.search(r"(\d) of 3", page.text)[1] for page in pages] == list("123132")


def test_decided_entries_are_listed_and_searched(site, runs, staff):
    def listed(**query):
        return re.findall("<td>(vendor/.*?)</td>", staff.get("/staff/decided", params=query).text)

    add_entries(runs, models=3, tasks=1)
    site.panel.catalog.refresh()
    first, second, _ = (site.panel.catalog.find("3d", model, "task-0") for model in MODELS[:3])
    site.panel.review.approve(first)
    site.panel.database.clock.advance(1)
    site.panel.review.reject(second, "Shows a Logo, 100%")
    assert listed() == [second.model, first.model]
    assert listed(search=" LOGO  task-0") == listed(search="%") == listed(state="rejected") == [second.model]
    assert listed(search="kestrel") == listed(search=first.hash[:12]) == [first.model]
    assert listed(search="kestrel", state="rejected") == []


def test_staff_close_and_reopen_voting(site, runs, staff):
    add_entries(runs, models=2, tasks=1)
    for label, is_closed in [("Close", True), ("Reopen", False)]:
        page = staff.get("/staff")
        value = re.search(f'name="closed" value="(.*?)">{label} voting', page.text)[1]
        send(staff, page, "/staff/voting", closed=value).raise_for_status()
        assert site.panel.sessions.is_closed("3d") == is_closed


def test_correcting_a_check_keeps_its_retirement_and_works_with_a_rejected_entry(site, runs, staff):
    add_entries(runs, models=2, tasks=1)
    panel = site.panel
    panel.review.approve_all()
    best, worst = (panel.catalog.find("3d", model, "task-0") for model in MODELS[:2])
    unmarked = staff.get(f"/staff/checks?task=task-0&a={worst.id}&b={best.id}")
    mark_checks(panel, "3d", 1)
    assert send(staff, unmarked, "/staff/checks").status_code == 409

    (check,) = panel.checks.marked("3d")
    panel.checks.retire(check.id)
    panel.withdrawals.of_check(check.id, "Unclear")
    assert not panel.checks.mark(worst, best)
    panel.review.reject(worst, "Blank")
    assert [(one.winner, one.retired, one.withdrawn) for one in panel.checks.marked("3d")] == [(worst.id, 1, "Unclear")]
    for _ in range(2):
        send(staff, staff.get("/staff/checks"), "/staff/checks/correct", winner=best.id).raise_for_status()
        assert [(one.winner, one.loser, one.retired) for one in panel.checks.marked("3d")] == [(best.id, worst.id, 1)]

    panel.review.approve(worst)
    panel.withdrawals.of_check(check.id, None)
    send(staff, staff.get("/staff/checks"), "/staff/checks/retire", check=check.id).raise_for_status()
    assert len(panel.pools.get("3d").checks) == 1


def test_prompts_show_warnings_go_to_one_reviewer_each_and_can_be_undone(runs, staff, sign_in):
    submissions = Submissions(runs)
    texts = ["A slow instrumental waltz with no vocals at all", "A quick polka about the first tram of the day"]
    submissions.submit("vocal", texts)
    mine, theirs = staff.get("/staff/prompts"), (other := sign_in()).get("/staff/prompts")
    assert "no_voice" in mine.text and texts[1] in theirs.text

    after = follow(staff, send(staff, mine, "/staff/prompts", verdict="approve", genre="Pop"))
    assert "approved as Pop" in after.text
    assert send(other, mine, "/staff/prompts", verdict="approve", genre="Pop").status_code == 409
    assert texts[0] in follow(staff, send(staff, after, "/staff/prompts/undo")).text
    assert len(submissions.pending("vocal")) == 2

    later = follow(staff, send(staff, mine, "/staff/prompts", verdict="approve", genre="Rock"))
    assert "undone or replaced" in send(staff, after, "/staff/prompts/undo").json()["message"]
    add_entry(runs, "vocal", MODELS[0], submissions.approved("vocal")[0].id, {"track.mp3": b""})
    assert "has attempts" in send(staff, later, "/staff/prompts/undo").json()["message"]


def test_each_genre_has_a_key_of_its_own():
    keys = genre_keys([*GENRES, "Jazz fusion"])
    assert len(set(keys.values()) - {""}) == len(GENRES) + 1
    assert (keys["Jazz & Blues"], keys["African"]) == ("j", "a")


def test_raters_who_did_little_but_report_come_first(site, runs, staff):
    add_entries(runs, models=3, tasks=4)
    panel = site.panel
    panel.review.approve_all()
    new_voter(panel, name="Idle")
    voter = new_voter(panel, name="Reporter")
    for _ in range(3):
        report(panel, voter, panel.sessions.current(voter, begin=True))
    assert re.search("Reporter.*mostly reports</span> 3<.*Idle", staff.get("/staff/raters").text, re.DOTALL)


def test_a_damaged_prompt_is_named_and_does_not_stop_review(runs, staff):
    add_entries(runs, models=1, tasks=1)
    Submissions(runs).submit("vocal", ["A quick polka about the first tram of the day"])
    next(runs.glob("submissions/vocal/received/*")).write_text("{")
    assert re.search("is damaged.*Approve", staff.get("/staff/review").text, re.DOTALL)
