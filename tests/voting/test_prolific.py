"""Studies on Prolific, over real HTTP. A loopback server stands in for Prolific's keys."""

import json
import threading
from contextlib import ExitStack
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.panel import client_for, mark_checks, report, serving, sit
from voting.sessions import Comparison
from voting.studies import PLACE_HELD_SECONDS

CODE = "C0DE42"


@cache
def private_key(name):
    return rsa.generate_private_key(65537, 2048)


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    """`names` are the keys that it publishes, or None for an outage."""

    class Keys(BaseHTTPRequestHandler):
        def do_GET(self):
            server.fetches += 1
            if server.names is None:
                self.send_error(503)
                return
            listed = [
                jwt.algorithms.RSAAlgorithm.to_jwk(private_key(name).public_key(), as_dict=True)
                | {"kid": name, "alg": "RS256", "use": "sig"}
                for name in server.names
            ]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"keys": listed}).encode())

    with HTTPServer(("127.0.0.1", 0), Keys) as server:
        server.names, server.fetches = ["one"], 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr("voting.signed_links.KEYS_URL", f"http://127.0.0.1:{server.server_port}/jwks.json")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield server
        server.shutdown()


class Study:
    def __init__(self, panel, client, **options):
        self.panel, self.client = panel, client
        self.made = panel.studies.add("3d", CODE, **{"places": 1} | options)
        self.url = self.made.url(str(client.base_url))

    def enter(self, participant, token=None):
        query = self.ids(participant) | ({"prolific_token": token} if token else {})
        return self.client.get(self.url.partition("?")[0], params=query)

    def link(self, participant, token=None):
        return self.enter(participant, token).headers["location"]

    def voter(self, link):
        return self.panel.raters.identify(link.rpartition("/")[2])

    def turn(self, link, begin=False):
        return self.client.post(f"{link}/next", json={"begin": begin}).json()

    def ids(self, participant):
        return {"PROLIFIC_PID": participant, "STUDY_ID": "study1", "SESSION_ID": f"submission-{participant}"}

    def token(self, participant, key="one", kid=None, workspace="lab", **changes):
        now = int(self.panel.database.clock())
        claims = {"iss": "https://www.prolific.com", "iat": now, "exp": now + 120, "aud": self.url}
        claims |= {"sub": f"submission-{participant}", "prolific": self.ids(participant) | {"workspace_id": workspace}}
        return jwt.encode(claims | changes, private_key(key), "RS256", {"kid": kid or key})


@pytest.fixture
def new_study(make_panel):
    with ExitStack() as stack:
        site = stack.enter_context(serving(panel := make_panel(tasks=12, session_length=4, reports_per_session=3)))
        client = stack.enter_context(client_for(site.origin))
        yield lambda **options: Study(panel, client, **options)


def test_a_participant_who_fails_the_checks_still_leaves_with_the_code(new_study, tmp_path):
    study = new_study()
    mark_checks(study.panel, "3d", 1)
    assert study.url.endswith("?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}")
    assert study.client.get(study.url).status_code == 400
    link = study.link("5f1a2b3c")
    assert study.link("5f1a2b3c") == link
    assert "full" in study.enter("77aa").text
    assert CODE not in study.client.get(link).text + str(study.turn(link))
    sit(study.panel, study.voter(link), rightly=False)
    assert study.turn(link)["pause"]["completion_url"] == f"https://app.prolific.com/submissions/complete?cc={CODE}"
    assert study.panel.raters.listing()[0]["prolific_submission"] == "submission-5f1a2b3c"
    assert study.panel.export(tmp_path / "votes.csv") == 4
    assert "5f1a2b3c" not in (tmp_path / "votes.csv").read_text()


def test_visitors_who_are_turned_away_or_never_begin_take_no_place(new_study):
    study = new_study()
    panel = study.panel
    panel.sessions.set_closed("3d", True)
    for link in [study.link("early"), study.link("earlier")]:
        assert study.turn(link)["pause"]["completion_code"] is None
    panel.sessions.set_closed("3d", False)
    study.client.post(f"{study.link('phone')}/unfit-device", json={}).raise_for_status()
    idle = study.link("idle")
    panel.database.clock.advance(PLACE_HELD_SECONDS)
    assert "comparison" in study.turn(study.link("keen"), begin=True)
    panel.database.clock.advance(PLACE_HELD_SECONDS)
    assert study.turn(idle, begin=True)["pause"]["reason"] == "full"
    assert study.enter("late").status_code == 403
    turned_away = {row["prolific_id"]: row["turned_away"] for row in panel.raters.listing()}
    assert turned_away == {"early": "closed", "earlier": "closed", "phone": "device", "idle": "full", "keen": None}


def test_whoever_has_finished_can_always_get_the_code_again(new_study):
    study = new_study(places=2, signed=True)
    panel = study.panel
    done, cut_short = (study.link(name, study.token(name)) for name in ("done", "cut"))
    sit(panel, voter := study.voter(done))
    study.turn(cut_short, begin=True)
    panel.sessions.set_closed("3d", True)
    assert study.turn(cut_short)["pause"]["completion_code"] == CODE
    panel.sessions.set_closed("3d", False)
    panel.raters.revoke(study.made.id)
    assert study.enter("new", study.token("new")).status_code == 404
    for name in ("done", "cut"):
        assert study.turn(study.link(name), begin=True)["pause"]["completion_code"] == CODE
    panel.raters.revoke(voter.id)
    assert CODE in study.enter("done").text


def test_reporting_everything_takes_time_and_shows(new_study):
    study = new_study()
    panel, voter = study.panel, study.voter(link := study.link("lazy"))
    while isinstance(turn := panel.sessions.current(voter, begin=True), Comparison):
        hasty = study.client.post(f"{link}/report", json={"comparison": turn.id, "side": "a"})
        assert hasty.json()["code"] == "too_soon"
        report(panel, voter, turn)
    sit(panel, panel.raters.identify(panel.raters.invite("3d")[0].token))
    rows = [(row["votes"], row["reports"], row["mostly_reports"]) for row in panel.raters.listing()]
    assert rows == [(0, 3, True), (4, 0, False)]


def test_a_signed_study_lets_in_only_its_own_signed_links(new_study, keys):
    study = new_study(places=9, workspace="lab")
    refused = {
        "none": None,
        "not a token": "abc",
        "another key": study.token("p1", key="two", kid="one"),
        "an unknown key": study.token("p1", key="two"),
        "expired": study.token("p1", exp=int(study.panel.database.clock()) - 60),
        "another site": study.token("p1", aud="https://survey.example/"),
        "another study": study.token("p1", aud=new_study().url),
        "another participant": study.token("p2"),
        "another workspace": study.token("p1", workspace="other"),
    }
    assert {why: study.enter("p1", token).status_code for why, token in refused.items()} == dict.fromkeys(refused, 403)
    assert study.panel.raters.listing() == []
    assert study.enter("p1", study.token("p1")).status_code == 303
    assert study.enter("p2", study.token("p2", aud=str(study.client.base_url))).status_code == 303
    assert keys.fetches == 1


def test_the_first_signed_link_makes_a_study_signed(new_study, keys):
    study = new_study(places=9)
    assert (study.enter("p1").status_code, keys.fetches) == (303, 0)
    assert study.enter("p2", study.token("p2")).status_code == 303
    assert study.enter("p3").status_code == study.enter("p3", study.token("p3", workspace="other")).status_code == 403


def test_keys_are_renewed_and_an_outage_is_not_blamed_on_the_link(new_study, keys):
    study = new_study(places=9, signed=True)

    def status_after(seconds, names, key):
        study.panel.database.clock.advance(seconds)
        keys.names = names
        return study.enter("p1", study.token("p1", key)).status_code

    assert status_after(0, None, "one") == 503
    assert status_after(60, ["one"], "one") == 303
    assert status_after(60, ["one", "two"], "two") == 303
    assert status_after(86_400, None, "one") == 303
    assert status_after(60, ["two"], "one") == 403
