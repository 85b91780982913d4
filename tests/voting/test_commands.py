import json
import os
import shutil
import signal
from urllib.parse import urlsplit

from tests.support.cli import paragone
from tests.support.panel import MODELS, add_entries, add_entry, client_for, new_voter, serving_command, sit
from voting import Panel
from voting.simulation import ManualClock


def test_staff_work_from_the_command_line(runs):
    def command(*arguments, expect=0):
        return paragone(*arguments, cwd=runs.parent, expect=expect)

    command("panel", "export", "--out", "votes.csv")
    assert (runs.parent / "votes.csv").read_text().count("\n") == 1
    add_entries(runs, tasks=2)
    add_entry(runs, "3d", MODELS[3], "task-0", {"index.html": b"<h1>By Avocet-1</h1>"})
    approvals = json.loads(command("review", "--approve-all", "--json", expect=1).stdout)
    assert [one["approved"] for one in approvals] == [True] * 6 + [False]
    invited = command("panel", "invite", "3d", "--port", 9000, "--json")
    assert json.loads(invited.stdout)[0]["url"].startswith("http://127.0.0.1:9000/vote/")
    assert "no 3d check pairs" in invited.stderr
    command("panel", "mark-check", "3d", "--task", "task-0", "--winner", MODELS[0], "--loser", MODELS[2])
    with Panel(runs, clock=ManualClock(0)) as panel:
        sit(panel, new_voter(panel))
    withdraw = ["panel", "withdraw", "3d", "--task", "task-1", "--reason", "Copied", "--model"]
    assert f"Did you mean '{MODELS[1]}'" in command(*withdraw, "vendor/heron", expect=2).stderr
    assert "Votes withdrawn: 2." in command(*withdraw, MODELS[1]).stdout
    assert [one["votes"] for one in json.loads(command("panel", "raters", "--json").stdout)] == [0, 6]


def test_an_acknowledged_vote_survives_sigkill_on_a_host_with_only_a_copy_of_the_runs(make_panel, runs, tmp_path):
    # The comparison was shown long ago, as `panel serve` has no clock but the real one.
    with make_panel("vocal", clock=ManualClock(1_000_000_000)) as panel:
        (invitation,) = panel.raters.invite("vocal")
        comparison = panel.sessions.current(panel.raters.identify(invitation.token), begin=True)
    shutil.copytree(runs, tmp_path / "host" / "runs")
    shutil.rmtree(runs)
    ballot = {"comparison": comparison.id, "winner": "a", "seconds_a": 10, "seconds_b": 10}
    bare = {"cwd": tmp_path / "host", "env": os.environ | {"PATH": ""}}

    def invited():
        return json.loads(paragone("panel", "invite", "vocal", "--json", **bare).stdout)[0]["url"]

    with serving_command("panel", "serve", "--port", 0, **bare) as (process, staff_link):
        address = urlsplit(staff_link)
        assert address.hostname == "127.0.0.1"
        assert invited().startswith(f"http://{address.netloc}/vote/")
        with client_for(f"http://{address.netloc}") as client:
            assert client.post("/staff/sign-in", json={"secret": address.fragment}).status_code == 200
            assert client.post(f"{invitation.url()}/vote", json=ballot).status_code == 200
            process.kill()

    assert invited().startswith("http://127.0.0.1:8765/")  # A killed server's address is not used.
    with serving_command("review", "--port", 0, **bare) as (process, staff_link):
        with client_for(f"http://{urlsplit(staff_link).netloc}") as client:
            following = client.post(f"{invitation.url()}/next", json={}).json()["comparison"]
            assert following["place"] == 1
            hasty = client.post(
                f"{invitation.url()}/vote", json=ballot | {"comparison": following["id"], "seconds_a": 900}
            )
            assert hasty.json()["code"] == "too_soon"
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
