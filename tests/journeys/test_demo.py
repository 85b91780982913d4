import json
import re

from harness.store import RunStore
from tests.support.agents import events_of, run_scenes
from tests.support.cli import paragone
from tests.support.model_servers import ChatServer


def test_the_demo_goes_from_scripted_models_to_labelled_boards(tmp_path):
    store = RunStore(tmp_path / "paragone-demo/runs")
    store.mark_as_demo()
    (store.root / "left-by-an-earlier-demo").touch()
    done = paragone("demo", "--sandbox", "local", cwd=tmp_path, timeout=850)
    printed = done.stdout + done.stderr
    assert len(printed.splitlines()) <= 24
    paragone("publish", "--verify", "paragone-demo/site", cwd=tmp_path)
    assert not (store.root / "left-by-an-earlier-demo").exists()

    scenes = store.attempts("3d")
    assert [(one.record.model, one.record.task) for one in scenes if not one.record.eligible] == [
        ("scripted-apprentice", "pinball")
    ]
    for stored in store.attempts("3d", "scripted-master"):
        previews = re.findall(r"Verdict: (.*)", "\n".join(event["text"] for event in events_of(stored, "tool_result")))
        assert previews == ["NOT eligible", "eligible"]

    report = json.loads((tmp_path / "paragone-demo/report/leaderboards.json").read_text())
    overall = [board for board in report["boards"] if board["slice"] == "all"]
    assert [board["judge"]["name"] for board in overall if board["judge"]] == ["scripted-judge"]
    ranked = {board["benchmark"]: [r["model"] for r in board["ratings"]] for board in overall if not board["judge"]}
    assert ranked["3d"] == ["scripted-master", "scripted-journeyman", "scripted-apprentice"]
    assert len(ranked["instrumental"]) == len(ranked["vocal"]) == 4
    assert report["simulated"] and report["excluded"]["failed_session"]
    assert all(word in printed for word in ("site/index.html", "report/index.html", "paragone view", "/vote/"))

    with ChatServer() as server:
        refused = run_scenes(tmp_path, *server.arguments, "--runs", store.root, env=server.env, expect=2)
    assert "takes no real results" in refused.stderr


def test_the_demo_removes_nothing_that_is_not_its_own(tmp_path):
    (tmp_path / "votes.csv").write_text("real votes")
    assert "not the demo's" in paragone("demo", "--out", ".", cwd=tmp_path, expect=2).stderr
    assert (tmp_path / "votes.csv").read_text() == "real votes"
