"""The routes, over real HTTP."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from harness.checker.verdict import VERDICT_FILE, Verdict
from paragone_base import InputError, MachineError
from rating import rate
from task_specs import Submissions
from tests.support.panel import (
    MODELS,
    SECRET,
    add_entries,
    add_entry,
    better_side,
    client_for,
    mark_checks,
    new_voter,
    open_panel,
    report,
    serving,
    sit,
)
from voting.web.server import listening

STAFF_PAGES = ["", "/review", "/review?state=unseen", "/prompts", "/checks", "/checks?task=task-1", "/raters"]
STAFF_PAGES += ["/decided"]
STAFF_POSTS = ["/review", "/prompts", "/checks", "/checks/retire", "/withdraw", "/revoke"]
STAFF_POSTS += ["/review/undo", "/prompts/undo", "/checks/correct", "/claim", "/voting"]


@pytest.fixture
def start(make_panel):
    with ExitStack() as stack:

        def start(*arguments, **settings):
            site = stack.enter_context(serving(panel := make_panel(*arguments, **settings)))
            return panel, stack.enter_context(client_for(site.origin))

        yield start


def next_turn(client, link):
    return client.post(f"{link}/next", json={"begin": True}).json()


def ballot_for(panel, comparison, rightly=True):
    panel.database.clock.advance(60)
    winner = "a" if (better_side(panel, comparison["id"]) == "a") == rightly else "b"
    return {"comparison": comparison["id"], "winner": winner, "seconds_a": 30, "seconds_b": 30}


def sign_in(client):
    return client.post("/staff/sign-in", json={"secret": SECRET})


@pytest.mark.parametrize("benchmark", ["3d", "vocal"])
def test_nothing_sent_names_a_model_or_links_two_comparisons(start, benchmark):
    panel, client = start(benchmark, tasks=2)
    mark_checks(panel, benchmark, 1)
    link = panel.raters.invite(benchmark)[0].url()
    sent, names, media_headers, shapes = [client.get(link)], [], set(), set()
    while comparison := (reply := client.post(f"{link}/next", json={"begin": True})).json().get("comparison"):
        early = client.post(f"{link}/vote", json=ballot_for(panel, comparison) | {"seconds_a": 1})
        media = [client.get(url) for url in comparison["media"]]
        assert [one.status_code for one in (early, *media)] == [409, 200, 200]
        sent += [reply, early, *media, client.get(comparison["media"][0] + "missing")]
        names += [comparison["id"], *comparison["media"]]
        shapes.add(tuple(comparison))
        for one in media:
            media_headers.add(str([item for item in one.headers.items() if item[0] not in ("date", "content-length")]))
        receipt = client.post(f"{link}/vote", json=ballot_for(panel, comparison))
        if benchmark == "3d":
            sent.append(receipt)
            assert client.get(comparison["media"][0]).status_code == 404
    text = "".join(f"{one.url} {one.headers} {one.text}" for one in sent)
    hashes = [entry.hash[:12] for entry in panel.catalog.entries.values()]
    assert not re.search("|".join(["kestrel", "heron", "plover", *hashes]), text)
    assert len(names) == len(set(names)) == (18 if benchmark == "3d" else 6)
    assert len(media_headers) == len(shapes) == 1


def test_a_fault_tells_a_voter_nothing_of_its_cause(start, monkeypatch):
    panel, client = start()

    def fail(*arguments, **options):
        raise InputError(f"runs/3d/{MODELS[0]} is damaged.")

    monkeypatch.setattr(panel.sessions, "current", fail)
    reply = client.post(f"{panel.raters.invite('3d')[0].url()}/next", json={})
    assert (reply.status_code, "kestrel" in reply.text) == (503, False)


def test_tracks_can_be_sought(start):
    panel, client = start("vocal")
    url = next_turn(client, panel.raters.invite("vocal")[0].url())["comparison"]["media"][0]
    part = client.get(url, headers={"Range": "bytes=10-19"})
    assert (part.status_code, part.headers["content-range"], len(part.content)) == (206, "bytes 10-19/1000", 10)
    assert client.get(url, headers={"Range": "bytes=5000-"}).status_code == 416


def test_votes_sent_at_once_count_once_and_bad_ones_are_explained(start, tmp_path):
    panel, client = start()
    link = panel.raters.invite("3d")[0].url()
    ballot = ballot_for(panel, next_turn(client, link)["comparison"])
    for change in [{"winner": "tie"}, {"seconds_a": "NaN"}, {"seconds_b": -1}, {"comparison": 7}]:
        reply = client.post(f"{link}/vote", json=ballot | change)
        assert reply.status_code == 400
        assert reply.json()["message"].startswith(f"The value of “{next(iter(change)).replace('_', ' ')}” ")
    for body, status in [(b"{", 400), (b"[" * 9000, 400), (b'{"comparison": "\\ud800"}', 400), (b" " * 20_000, 413)]:
        assert (
            client.post(f"{link}/vote", content=body, headers={"Content-Type": "application/json"}).status_code
            == status
        )
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: client.post(f"{link}/vote", json=ballot).status_code, range(8))) == {200}
    assert panel.export(tmp_path / "votes.csv") == 1


def test_staff_pages_need_the_secret_and_show_text_as_text(start):
    panel, client = start()
    voter = new_voter(panel, name="<img src=x>")
    report(panel, voter, panel.sessions.current(voter, begin=True), "a", "<img src=x>")
    sit(panel, voter)
    Submissions(panel.store.root).submit("vocal", ["A song about <img src=x> and other tags"])
    assert client.post("/staff/sign-in", json={"secret": "wrong"}).status_code == 401
    assert {client.get(f"/staff{path}").status_code for path in [*STAFF_PAGES, "/pictures/1/check/screenshot.png"]} == {
        401
    }
    assert {client.post(f"/staff{path}", json={}).status_code for path in STAFF_POSTS} == {401}
    assert re.search("HttpOnly.*SameSite=strict", sign_in(client).headers["set-cookie"])
    pages = [client.get(f"/staff{path}") for path in STAFF_PAGES]
    assert {page.status_code for page in pages} == {200}
    assert sum("&lt;img src=x&gt;" in page.text for page in pages) == 3
    assert not any("<img src=x" in page.text for page in pages)

    url = re.search(r'http://[^"]+/staff-\d+-\w+/', pages[1].text)[0]
    assert client.get(url).status_code == 200
    assert client.get(re.sub(r"staff-(\d+)", lambda match: f"staff-{int(match[1]) % 12 + 1}", url)).status_code == 404


def test_review_shows_the_checkers_findings_even_if_they_are_damaged(start, runs):
    _, client = start()
    check = add_entry(runs, "3d", MODELS[3], "cube", {"index.html": b"new"}, status="turn_limit") / "check"
    check.mkdir()
    (check / VERDICT_FILE).write_text(Verdict(first_frame_seconds=2.5, frames_per_second=7).model_dump_json())
    (check / "screenshot.png").write_bytes(b"picture")
    sign_in(client)
    text = client.get("/staff/review").text
    assert all(words in text for words in ["Make cube.", "after 2.5 s", ">7 frames", "ended as turn_limit"])
    assert client.get(re.search(r"/staff/pictures/\S+png", text)[0]).content == b"picture"
    (check / VERDICT_FILE).write_text("{")
    assert re.search("is damaged.*Approve", client.get("/staff/review").text, re.DOTALL)


def test_the_dashboard_counts_sessions_and_staff_withdraw_and_revoke(start):
    panel, client = start(session_length=8)
    mark_checks(panel, "3d", 2)
    (invitation,) = panel.raters.invite("3d", sessions=2)
    sit(panel, panel.raters.identify(invitation.token))
    sit(panel, new_voter(panel), rightly=False)
    sign_in(client)
    text = client.get("/staff?margin=10").text
    tiles = dict(re.findall(r"<dt>(.*?)</dt><dd>(.*?)</dd>", text))
    assert (tiles["Panel votes"], tiles["Sessions passed"], tiles["Sessions failed"]) == ("16", "1", "1")
    assert "Votes rated: 6." in text
    assert re.search(r"The median interval is ±\d+", text)

    assert (
        client.post("/staff/withdraw", json={"rater": invitation.rater}).json()["message"].startswith("Give a reason")
    )
    client.post("/staff/withdraw", json={"rater": invitation.rater, "reason": "A bot"})
    assert "No vote counts yet" in client.get("/staff").text
    media = next_turn(client, invitation.url())["comparison"]["media"][0]
    client.post("/staff/revoke", json={"rater": invitation.rater})
    assert client.get(invitation.url()).status_code == client.get(media).status_code == 404


def test_the_answers_to_an_unclear_check_can_be_withdrawn_so_that_they_fail_no_session(start, tmp_path):
    def left_out():
        panel.export(tmp_path / "votes.csv")
        return rate(tmp_path / "votes.csv").excluded

    panel, client = start(session_length=8)
    mark_checks(panel, "3d", 2)
    unclear = panel.checks.marked("3d")[0]
    panel.checks.mark(panel.catalog.get(unclear.loser), panel.catalog.get(unclear.winner))
    sit(panel, new_voter(panel))
    sign_in(client)
    client.post("/staff/checks/retire", json={"check": unclear.id}).raise_for_status()
    assert len(panel.pools.get("3d").checks) == 1
    assert left_out() == {"failed_session": 8}
    client.post("/staff/withdraw", json={"check": unclear.id, "reason": "Too close"}).raise_for_status()
    assert left_out() == {"withdrawn": 1, "check": 1}
    assert "Too close" in client.get("/staff/checks").text
    client.post("/staff/withdraw", json={"check": unclear.id, "undo": True}).raise_for_status()
    assert left_out() == {"failed_session": 8}


def test_posts_from_other_sites_and_other_host_names_are_turned_away(start):
    panel, client = start()
    sign_in(client)
    ruling = {"entry": 1, "verdict": "reject", "reason": "No"}
    for origin in ["http://localhost:1", "null"]:
        assert client.post("/staff/review", json=ruling, headers={"Origin": origin}).status_code == 403
    assert client.post("/staff/review", data=ruling).status_code == 403
    assert {one.state for one in panel.review.standings()} == {"unseen"}
    moved = client.get("/staff?margin=5", headers={"Host": "localhost"})
    assert moved.headers["location"] == str(client.base_url.join("/staff?margin=5"))


def test_guesses_and_busy_links_are_rate_limited_without_harm_to_others(start):
    panel, client = start()
    busy, calm = (one.url() for one in panel.raters.invite("3d", 2))
    assert [client.get(f"/vote/{number}").status_code for number in range(31)] == [404] * 30 + [429]
    assert sign_in(client).status_code == 429
    assert [client.post(f"{busy}/next", json={}).status_code for _ in range(121)] == [200] * 120 + [429]
    assert client.get(calm).status_code == 200
    panel.database.clock.advance(60)
    assert client.get(busy).status_code == sign_in(client).status_code == 200


def test_public_voting_is_off_unless_enabled(start):
    panel, client = start("vocal")
    assert "by invitation" in client.get("/").text
    assert client.post("/join/vocal", json={}).status_code == 403
    prompt = {"text": "A slow waltz about the last tram of the night"}
    assert client.post(f"{panel.raters.invite('vocal')[0].url()}/prompt", json=prompt).status_code == 403


def test_the_public_come_back_as_themselves_and_submit_prompts_for_review(start):
    panel, client = start("vocal", public=True)
    link = client.post("/join/vocal", json={}).json()["go"]
    assert client.post("/join/vocal", json={}).json()["go"] == link
    prompt = {"text": "A slow waltz about the last tram of the night"}
    assert [client.post(f"{link}/prompt", json=one).status_code for one in ({"text": "Hi"}, prompt, prompt)] == [
        400,
        200,
        200,
    ]
    other = panel.raters.join_public("vocal").url()
    assert client.post(f"{other}/prompt", json=prompt).json()["message"] == "We already have that prompt."
    submissions = Submissions(panel.store.root)
    (waiting,) = submissions.pending("vocal")
    sign_in(client)
    client.post(
        "/staff/prompts", json={"benchmark": "vocal", "prompt": waiting.id, "verdict": "approve", "genre": "Pop"}
    )
    assert [(task.text, task.category) for task in submissions.approved("vocal")] == [(prompt["text"], "Pop")]
    for _ in range(10):
        client.cookies.clear()
        status = client.post("/join/vocal", json={}).status_code
    assert status == 429


def test_a_personal_board_unlocks_warns_and_hides_which_votes_were_checks(start):
    panel, client = start("vocal", models=2, tasks=32, session_length=16)
    mark_checks(panel, "vocal", 8)
    (invitation,) = panel.raters.invite("vocal")
    voter, board = panel.raters.identify(invitation.token), f"{invitation.url()}/board"
    assert "You have cast 0." in client.get(board).text
    sit(panel, voter, rightly=False)
    assert "unlocks at 30 votes. You have cast 16." in client.get(board).text
    assert "vendor/" not in client.get(board).text
    sit(panel, voter, rightly=False)
    text = client.get(board, params={"genre": "Pop"}).text
    assert re.findall(r'<th scope="row">(.*?)<', text) == [MODELS[1], MODELS[0]]
    assert "your 32 Pop votes" in text
    assert "Confidence is low" in text
    assert '<option value="Pop" selected>' in text
    assert client.get(f"{panel.raters.invite('3d')[0].url()}/board").status_code == 404


def test_voters_never_see_the_path_in_a_models_name(runs):
    for task in ("one", "two"):
        for rank, model in enumerate(["/home/kim/step-9", "other"]):
            add_entry(runs, "vocal", model, task, {"track.mp3": f"{rank} {task}".encode()})
    with open_panel(runs, rating={"personal_unlock_votes": 2}) as panel, serving(panel) as site:
        panel.review.approve_all()
        (invitation,) = panel.raters.invite("vocal")
        voter, shown = panel.raters.identify(invitation.token), []
        for winner in "ab":
            comparison = panel.sessions.current(voter, begin=True)
            panel.database.clock.advance(60)
            shown.append(" ".join(panel.sessions.vote(voter, comparison.id, winner, 30, 30).models))
        with client_for(site.origin) as client:
            shown.append(client.get(f"{invitation.url()}/board").text)
    assert all("step-9" in text and "kim" not in text for text in shown)


def test_a_personal_board_promises_only_what_this_voter_can_reach_and_counts_each_genre(start, runs):
    for model in MODELS[:2]:
        for number in range(3):
            add_entry(
                runs, "vocal", model, f"jazz-{number}", {"track.mp3": f"{model}{number}".encode()}, category="Jazz"
            )
    panel, client = start("vocal", models=2, tasks=29, session_length=16)
    short, long = (panel.raters.invite("vocal", sessions=sessions)[0] for sessions in (1, 2))
    assert "Your link has only 16 more" in client.get(f"{short.url()}/board").text
    assert "unlocks at 30" in client.get(f"{long.url()}/board").text
    for _ in range(2):
        sit(panel, panel.raters.identify(long.token))
    assert "by your 3 Jazz votes alone" in client.get(f"{long.url()}/board?genre=Jazz").text
    assert "by your 32 votes alone" in client.get(f"{long.url()}/board").text


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), MachineError("disk is full"), KeyError()])
def test_staff_get_a_sentence_for_a_storage_fault(start, monkeypatch, error):
    panel, client = start()

    def fail(*arguments):
        raise error

    monkeypatch.setattr(panel.raters, "revoke", fail)
    sign_in(client)
    reply = client.post("/staff/revoke", json={"rater": "r1"})
    assert reply.status_code == 503
    assert reply.json()["message"].startswith("The panel could not do that just now. Its disk may be full")


def test_behind_a_proxy_it_uses_the_two_public_names(runs):
    add_entries(runs)
    names = {"url": "https://panel.example", "scene_url": "https://scenes.example"}
    with open_panel(runs, url=names["url"]) as panel, pytest.raises(InputError, match="--scene-url"), listening(panel):
        pass
    with pytest.raises(InputError, match="another host name"):
        open_panel(runs, url=names["url"], scene_url=names["url"] + ":8443")
    with (
        open_panel(runs, **names) as panel,
        serving(panel) as site,
        client_for(f"http://127.0.0.1:{site.port}") as client,
    ):
        panel.review.approve_all()
        link = panel.raters.invite("3d")[0].url()
        assert "frame-src https://scenes.example;" in client.get(link).headers["content-security-policy"]
        assert next_turn(client, link)["comparison"]["media"][0].startswith("https://scenes.example/")
        assert client.get(link, headers={"Host": "scenes.example"}).status_code == 307
        assert "Secure" in sign_in(client).headers["set-cookie"]
        for address, status in [*[("192.0.2.1", 404)] * 30, ("192.0.2.1", 429), ("192.0.2.2", 404)]:
            assert client.get("/vote/x", headers={"X-Forwarded-For": address}).status_code == status


def test_a_large_panel_is_rated_in_another_process_with_the_same_figures(start, monkeypatch):
    panel, client = start()
    sit(panel, new_voter(panel))
    sign_in(client)
    expected = client.get("/staff").text
    monkeypatch.setattr("voting.overview._MOST_VOTES_IN_PROCESS", 0)
    assert "Votes rated: 12." in expected
    assert client.get("/staff").text == expected
