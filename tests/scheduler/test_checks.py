"""What `run` checks and estimates before it spends, and how it meets damage."""

import json
import random

import pytest

import paragone
from harness.scheduler.estimate import total_range
from harness.store import RunStore, pooling_mismatches
from harness.store.comparison import accepted_mismatches
from paragone_base.settings import Settings
from tests.scheduler.test_scheduling import TALK, THREE, define
from tests.support.agents import only_attempt, run_scenes
from tests.support.attempts import edit_record, planned
from tests.support.cli import paragone as command
from tests.support.model_servers import ChatServer
from tests.support.panel import open_panel

pytestmark = pytest.mark.usefixtures("unconfined")


def records(folder):
    return [stored.record for stored in RunStore(folder / "runs").attempts()]


def test_entries_that_could_not_meet_are_refused_until_the_difference_is_accepted(tmp_path):
    with ChatServer(lambda seen: TALK) as server:
        define(tmp_path, old=server, new=server, third=server)
        run_scenes(tmp_path, "--model=old", "--max-turns=1", env=server.env)
        stored = only_attempt(tmp_path)
        conditions = stored.record.conditions
        drifted = conditions["toolchain"] | {"chromium": "1.0.0.0", "python": "3.11.0"}
        edit_record(stored.folder, conditions=conditions | {"instructions": "0" * 64, "toolchain": drifted})

        refused = run_scenes(tmp_path, "--model=new", "--max-turns=1", env=server.env, expect=2).stderr
        assert "instructions: 000000000000 for old; " in refused
        assert "add --accept instructions to" in refused
        assert (len(server.requests), len(records(tmp_path))) == (1, 1)

        run_scenes(tmp_path, "--model=new", "--max-turns=1", "--accept=instructions", env=server.env)
        (row,) = run_scenes(tmp_path, "--model=third", "--max-turns=1", env=server.env).rows
    assert "accepted beside entries that differ in instructions" in row["deviations"]
    assert pooling_mismatches(records(tmp_path)) == []
    assert [mismatch.name for mismatch in accepted_mismatches(records(tmp_path))] == ["instructions"]
    assert "Not comparable" not in command("status", cwd=tmp_path).stdout


def test_an_acceptance_covers_only_the_values_that_it_saw():
    def entry(model, turns, **details):
        conditions = {"limits": {"max_turns": turns}}
        return planned(model=model, status="finished", conditions=conditions, details=details)

    pair = [entry("a", 1), entry("b", 2, accepted={"limits.max_turns": ["1", "2"]})]
    assert not pooling_mismatches(pair)
    assert pooling_mismatches([*pair, entry("c", 3)])


def test_a_changed_rule_of_the_checker_differs_from_the_default_that_is_not_on_record():
    usual = planned(model="a", status="finished", conditions={"instructions": "x"})
    changed = usual.changed(model="b", conditions={"instructions": "x", "check": {"timeout": 5}})
    assert [one.detail for one in pooling_mismatches([usual, changed])] == [
        "check: default rules for a; timeout = 5 for b"
    ]


def test_tracks_that_would_be_normalised_otherwise_are_refused(tmp_path):
    paragone.run("vocal", "synth/novice", sample=1, runs=tmp_path)
    other = Settings({"music": {"hold_hot_tracks": False}})
    with pytest.raises(paragone.InputError, match="--accept hold_hot_tracks"):
        paragone.run("vocal", "synth/student", sample=1, runs=tmp_path, settings=other)


def test_a_dry_run_estimates_from_a_pilot_here_or_elsewhere(tmp_path):
    def dry_run(*more, expect=0):
        return run_scenes(tmp_path, *arguments, "--dry-run", *more, tasks=THREE, expect=expect)

    with ChatServer(lambda seen: TALK) as server:
        arguments = [*define(tmp_path, one=server), "--max-turns=2"]
        assert "Run a pilot with --sample 3" in dry_run().stderr
        run_scenes(tmp_path, *arguments, env=server.env)
    here, elsewhere = dry_run(), dry_run("--runs=next", "--like=runs")
    for done, left in ((here, 2), (elsewhere, 3)):
        estimate = done.rows[0]["estimate"]
        assert (estimate["attempts"], estimate["based_on"]) == (left, 1)
        assert estimate["usd"][0] < 2 * left < estimate["usd"][1]
        assert 0 < estimate["hours"][0] < estimate["hours"][1]
        assert "Estimate for the run: $" in done.stderr
    assert "other turn or time limits" in dry_run("--max-turns=200").stderr
    assert "no runs folder at nowhere" in dry_run("--like=nowhere", expect=2).stderr
    assert not (tmp_path / "next").exists()


@pytest.mark.parametrize(("pilot", "left"), [(1, 20), (3, 17), (3, 1), (20, 20), (100, 900)])
def test_the_range_holds_about_nine_runs_in_ten(pilot, left):
    chance = random.Random(1)

    def is_inside():
        costs = [chance.lognormvariate(1, 0.6) for _ in range(pilot + left)]
        low, high = total_range(costs[:pilot], left)
        return low <= sum(costs[pilot:]) <= high

    assert 0.85 <= sum(is_inside() for _ in range(400)) / 400 < 0.995


def test_a_damaged_record_is_named_and_the_rest_of_its_model_runs(tmp_path):
    (row,) = paragone.run("vocal", "synth/novice", sample=1, runs=tmp_path / "runs").attempts
    (row.path / "attempt.json").write_text('{"format": 1, "ben')
    done = command("run", "vocal", "--model=synth/novice", "--sample=2", "--json", cwd=tmp_path, expect=1)
    assert [one["eligible"] for one in json.loads(done.stdout)] == [True]
    assert f"Damaged: vocal synth/novice {row.task}" in done.stderr
    assert (row.path / "attempt.json").read_text() == '{"format": 1, "ben'
    assert [one.status for one in paragone.attempts(tmp_path / "runs")] == ["finished", "damaged"]


def test_a_cut_transcript_does_not_resume_and_its_cost_still_counts(tmp_path):
    with ChatServer(lambda seen: TALK) as server:
        arguments = [*define(tmp_path, one=server), "--max-turns=9"]
        run_scenes(tmp_path, *arguments, "--budget=3", env=server.env)
        transcript = only_attempt(tmp_path).folder / "transcript.jsonl"
        transcript.write_bytes(b"".join(transcript.read_bytes().splitlines(keepends=True)[:3]))
        done = run_scenes(tmp_path, *arguments, "--budget=4", tasks=THREE[1:], env=server.env)
    assert "shorter than its record says" in done.stderr
    assert ([(row["task"], row["turns"]) for row in done.rows], len(server.requests)) == ([("colosseum", 1)], 4)


def test_the_panel_lets_accepted_entries_meet_and_marks_their_votes(tmp_path):
    other = Settings({"music": {"hold_hot_tracks": False}})
    paragone.run("vocal", "synth/novice", sample=1, runs=tmp_path)
    paragone.run("vocal", "synth/student", sample=1, runs=tmp_path, settings=other, accept="hold_hot_tracks")
    with open_panel(tmp_path) as panel:
        panel.review.approve_all()
        pool = panel.pools.get("vocal")
    assert (pool.held, list(pool.mixed.values())) == ([], ["hold_hot_tracks"])


@pytest.mark.sandbox
def test_an_import_of_scenes_leaves_a_damaged_attempt_alone_and_does_the_rest(tmp_path):
    store = RunStore(tmp_path / "runs")
    for task in ("black-hole", "pinball"):
        (tmp_path / "scenes" / task).mkdir(parents=True)
        (tmp_path / "scenes" / task / "index.html").write_text("<script>throw new Error('Ruled on at once')</script>")
    store.folder("3d", "made", "black-hole").mkdir(parents=True)
    (store.folder("3d", "made", "black-hole") / "attempt.json").write_text("{")
    damaged, other = paragone.import_entries("3d", tmp_path / "scenes", "made", runs=store.root, sandbox="local")
    assert ("attempt.json is damaged" in damaged.detail, other.status) == (True, "finished")
