import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness.store import RunStore, Status
from harness.usage import Usage
from paragone_base import InputError
from rating import ModelStats, rate
from tests.rating.votes import match, panel_export, write_csv
from tests.support.attempts import store_entry
from tests.support.cli import paragone
from voting.outcomes import RunOutcomes

SCENE = {"index.html": b"<canvas></canvas>"}


@pytest.mark.slow
def test_it_prints_the_boards_and_writes_the_same_report_every_time(tmp_path):
    reports = []
    for seed in "12":
        (folder := tmp_path / seed).mkdir()
        votes = write_csv(folder / "votes.csv", panel_export())
        done = paragone("rate", votes, "--out", "a/report", cwd=folder, env={"PYTHONHASHSEED": seed}, fresh=True)
        reports.append({file.name: file.read_bytes() for file in (folder / "a/report").iterdir()})
    assert reports[0] == reports[1]
    assert set(reports[0]) == {"index.html", "leaderboards.json", "leaderboards.csv", "pairs.csv"}
    assert done.stdout.startswith("3D: 118 votes, intervals clustered by task and rater\nRank")
    assert "3D, Space" in done.stdout
    assert "Left out: withdrawn 1, public 16, failed_session 16, check 40, too_short 1." in done.stdout
    assert "index.html" in done.stderr


def test_json_with_options_and_settings(tmp_path):
    write_csv(tmp_path / "votes.csv", panel_export())
    (tmp_path / "paragone.toml").write_text("[rating]\nmin_seconds_3d = 0\n")
    options = "--json", "--cluster", "task", "--anchor", "beta", "--min-votes", "40", "--include-public"
    result = json.loads(paragone("rate", "votes.csv", "--benchmark", "3D", *options, cwd=tmp_path).stdout)
    overall, domain = result["boards"][:2]
    assert result["excluded"] == {"withdrawn": 1, "failed_session": 16, "check": 44}
    assert (overall["benchmark"], overall["slice"], overall["estimator"]) == ("3d", "all", "task")
    assert {"model", "elo", "se", "low", "high", "rank", "votes"} <= set(overall["ratings"][0])
    assert {rating["model"]: rating["elo"] for rating in overall["ratings"]}["beta"] == 1000
    assert domain["unrated"][0]["reason"] == "too_few_votes"
    assert set(overall["warnings"][0]) == {"code", "detail"}


def test_bad_input_is_one_line_and_writes_nothing(tmp_path):
    (tmp_path / "votes.csv").write_text("model_a,model_b,winner\na,b,tie\na,b,modle_a\n")
    done = paragone("rate", "votes.csv", "--out", "report", cwd=tmp_path, expect=2)
    assert re.fullmatch(r"paragone: votes.csv, row 3, column winner: .*Did you mean 'model_a'\?\n", done.stderr)
    assert not (tmp_path / "report").exists()


def test_an_export_with_no_votes_is_refused(tmp_path):
    (tmp_path / "votes.jsonl").touch()
    assert "no votes in votes.jsonl" in paragone("rate", "votes.jsonl", cwd=tmp_path, expect=2).stderr


def test_the_report_never_replaces_a_vote_file(tmp_path):
    before = write_csv(tmp_path / "pairs.csv", match("a", "b", 2, 1)).read_bytes()
    assert "would replace" in paragone("rate", "pairs.csv", "--out", ".", cwd=tmp_path, expect=2).stderr
    assert (tmp_path / "pairs.csv").read_bytes() == before


def test_rating_needs_nothing_but_the_vote_file(tmp_path):
    write_csv(tmp_path / "votes.csv", match("a", "b", 2, 1))
    command = [sys.executable, "-X", "importtime", "-m", "paragone", "rate", "votes.csv"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    imported = set(re.findall(r"\| +(\w+)", log))
    assert "rating" in imported
    assert not imported & {"harness", "sandboxes", "voting", "playwright", "scipy", "pandas"}


@pytest.fixture
def store(tmp_path):
    store = RunStore(tmp_path / "runs")
    store_entry(store, SCENE, task="one", cost_usd=1, turns=10, usage=Usage(900, 100))
    store_entry(store, SCENE, task="two", cost_usd=2, turns=20, usage=Usage(1800, 200))
    store_entry(store, SCENE, task="three", cost_usd=6, turns=60, eligible=False)
    store_entry(store, SCENE, task="four", cost_usd=50, status=Status.INTERRUPTED, eligible=None)
    store_entry(store, SCENE, model="beta", task="one", origin="imported")
    return store


def model_stats(store):
    return list(rate(match("alpha", "beta", 2, 1), attempts=RunOutcomes(store.root).attempts).models)


def test_a_damaged_attempt_is_named_and_the_rest_are_rated(store, tmp_path):
    (store.folder("3d", "alpha", "three") / "attempt.json").write_text('{"format": 1, "ben')
    write_csv(tmp_path / "votes.csv", match("alpha", "beta", 2, 1))
    done = paragone("rate", "votes.csv", "--runs", "runs", "--out", "report", cwd=tmp_path, expect=1)
    assert "Damaged: 3d alpha three" in done.stderr and "2/2, 1 damaged" in done.stdout
    for name, text in [("index.html", "alpha at three"), ("leaderboards.json", '"damaged": 1')]:
        assert text in Path(tmp_path, "report", name).read_text()
    assert "damaged_attempts" in Path(tmp_path, "report/leaderboards.csv").read_text()
    compared = paragone("compare", "alpha", "beta", "votes.csv", "--runs", "runs", "--json", cwd=tmp_path, expect=1)
    assert "Damaged: 3d alpha three" in compared.stderr and "damaged: alpha at three" in compared.stdout


def test_a_discard_does_not_erase_a_failure(store):
    store.discard("3d", "alpha", "three", "Try again")
    assert [(one.eligible, one.attempts, one.discards) for one in model_stats(store)] == [(2, 3, 1), (1, 1, 0)]
    store_entry(store, SCENE, task="three")
    assert [(one.eligible, one.attempts, one.discards) for one in model_stats(store)] == [(3, 3, 1), (1, 1, 0)]


def test_runs_add_each_models_share_and_cost(store, tmp_path):
    assert model_stats(store) == [
        ModelStats("3d", "alpha", 3, 2, 3, 1000, 30, pending=1),
        ModelStats("3d", "beta", 1, 1),
    ]
    write_csv(tmp_path / "votes.csv", match("alpha", "beta", 2, 1))
    done = paragone("rate", "votes.csv", "--runs", "runs", "--out", "report", cwd=tmp_path)
    assert re.search(r"alpha .* 67% 2/3, 1 pending +0 +0 +\$3.00\n.* beta .* 1/1 +0 +0 +unknown", done.stdout)
    assert "Elo against mean cost" in Path(tmp_path, "report/index.html").read_text()


def test_an_entry_that_review_rejected_is_not_eligible(store):
    from voting import Panel

    with Panel(store.root) as panel:
        panel.review.reject(panel.catalog.find("3d", "alpha", "two"), "It shows the vendor's logo.")
    assert [item.eligible for item in model_stats(store)] == [1, 1]


def test_a_runs_folder_that_is_not_these_votes_is_refused(store, tmp_path):
    votes = match("alpha", "beta", 2, 1)
    with pytest.raises(InputError, match="no runs folder"):
        RunOutcomes(tmp_path / "typo")
    with pytest.raises(InputError, match="no finished vocal attempt"):
        rate(votes, benchmark="vocal", attempts=RunOutcomes(store.root).attempts)
    store.mark_as_demo()
    with pytest.raises(InputError, match="demo's folder"):
        rate(votes, attempts=RunOutcomes(store.root).attempts)
