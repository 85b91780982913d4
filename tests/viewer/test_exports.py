import csv
import json
import os
import subprocess

import pytest

from harness.store import Status
from tests.support.attempts import planned, store_entry
from tests.support.cli import paragone


def test_the_table_has_a_row_an_attempt_and_no_formula(store, tmp_path, viewer):
    store_entry(store, {}, model="=cmd|é", turns=7, cost_usd=0.00001, tool_calls={"code_exec": 6}, detail="@x,\n")
    store_entry(store, {}, model="suno", benchmark="vocal", origin="imported")
    paragone("export", "attempts", "--out", "table.csv", cwd=tmp_path)
    with (tmp_path / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        scene, track = csv.DictReader(file)
    assert (scene["model"], scene["detail"], scene["eligible"]) == ("'=cmd|é", "'@x,\n", "true")
    assert (scene["turns"], scene["cost_usd"], scene["code_exec_calls"]) == ("7", "0.00001", "6")
    assert (track["turns"], track["cost_usd"], track["input_tokens"]) == ("", "", "")
    assert len(viewer.get("/attempts.csv").text.split("\r\n")) == 4
    paragone(
        "export", "attempts", "--out", store.folder("vocal", "suno", "cube") / "attempt.json", cwd=tmp_path, expect=2
    )


@pytest.fixture
def trajectory(store, tmp_path, add_turn):
    with store.hold("3d", "alpha", "cube") as hold:
        hold.save(planned(status=Status.INTERRUPTED, begun=True))
        hold.log("start", instructions="Build.", tools=[{"name": "finish", "description": "", "parameters": {}}])
        hold.log("user", kind="brief", text="A cube.")
        add_turn(hold, 1, '{"cmd": "echo \\ud800", "n": NaN}')
        add_turn(hold, 2, '{"cmd": ')
        hold.log("provider_error", turn=3, detail="Overloaded.")
        add_turn(hold, 3, '{"path": "a.png"}', colour="red")
        add_turn(hold, 4, output=None)
    store_entry(store, {}, model="imported", origin="imported")
    assert "Wrote 1 transcripts" in paragone("export", "transcripts", "--out", "atif", cwd=tmp_path).stdout
    return tmp_path / "atif/alpha/cube/trajectory.json"


def test_a_transcript_keeps_its_calls_results_and_images(trajectory):
    steps = json.loads(trajectory.read_text())["steps"]
    assert [step["source"] for step in steps] == ["system", "user", "agent", "agent", "system", "agent", "agent"]
    assert steps[2]["observation"]["results"][0]["content"] == "listing"
    assert steps[3]["tool_calls"][0]["extra"] == {"unparsed_arguments": '{"cmd": '}
    assert (trajectory.parent / steps[5]["observation"]["results"][0]["content"][1]["source"]["path"]).is_file()


def test_harbors_own_validator_takes_it(trajectory):
    if not (python := os.environ.get("PARAGONE_HARBOR_PYTHON")):
        pytest.skip("PARAGONE_HARBOR_PYTHON does not name a Python that has harbor")
    validate = [python, "-m", "harbor.utils.trajectory_validator", trajectory]
    done = subprocess.run(validate, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    next(trajectory.parent.glob("images/*")).unlink()
    assert subprocess.run(validate, capture_output=True).returncode == 1
