"""Status and the exports do the rest when something is damaged, name it, and write nothing in the runs folder."""

import json

import pytest

from harness.store import Finding, RunStore
from paragone import reporting
from paragone_base import InputError
from tests.product.frozen import thawed
from tests.support.attempts import edit_record, planned, store_conversation, store_entry
from tests.support.cli import paragone


@pytest.fixture
def store(tmp_path):
    return RunStore(tmp_path / "runs")


def test_each_command_does_the_rest_names_the_damage_and_exits_with_1(store, tmp_path):
    store_conversation(store, task="whole")
    (store_conversation(store, model="Beta/1").folder / "attempt.json").write_text('{"format": 1, "ben')
    for command, result in [
        (["status"], "1 of 1 final, 1 eligible"),
        (["status", "--json"], '"task": "whole"'),
        (["export", "attempts", "--out", "table.csv"], "Wrote 1 attempts to table.csv. Left out as damaged: 1."),
        (["export", "transcripts", "--out", "atif"], "Wrote 1 transcripts"),
    ]:
        done = paragone(*command, cwd=tmp_path, expect=1)
        assert result in done.stdout and "cube/attempt.json is damaged" in done.stderr
    assert [len(reporting.status(store.root, models=[name]).damaged) for name in ("alpha", "Beta/1")] == [0, 1]
    paragone("discard", "3d", "--model", "Beta/1", "--task", "cube", "--reason", "Cut.", cwd=tmp_path)
    assert "Discarded: 3d Beta/1 cube: Cut." in paragone("status", cwd=tmp_path).stdout


@pytest.mark.parametrize(("old", "new"), [(b'{"type": "reply"', b'?"type": "reply"'), (b'"calls"', b'"cells"')])
def test_a_bad_line_deep_in_a_large_transcript_stops_only_its_own_export(store, tmp_path, old, new):
    path = store_conversation(store, text="x" * 50_000).folder / "transcript.jsonl"
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    store_conversation(store, task="whole")
    done = reporting.export_transcripts(tmp_path / "atif", store.root)
    assert (done.written, [damage.task for damage in done.damaged]) == (1, ["cube"])
    assert [path.parent.name for path in tmp_path.glob("atif/*/*/trajectory.json")] == ["whole"]


def test_a_long_list_is_summed_up_by_model(store, tmp_path):
    for number in range(101):
        record = planned("vocal", "ab"[number % 2], f"t{number}", begun=True, cost_usd=0.5, status="refused")
        (folder := store.folder("vocal", record.model, record.task)).mkdir(parents=True)
        (folder / "attempt.json").write_text(record.model_dump_json())
    store_entry(store, {}, benchmark="vocal", model="a", begun=True, cost_usd=1, flags=[Finding(code="x", detail="")])
    edit_record(store.folder("vocal", "b", "t1"), maybe_billed_usd=2)
    lines = [" ".join(line.split()) for line in paragone("status", cwd=tmp_path).stdout.splitlines()]
    assert lines[1:3] == ["vocal a 52 52 1 1 $26.50 51 refused", "vocal b 50 50 0 0 $25.00 50 refused"]
    assert "Cost: $51.50, and up to $2.00 that may have been billed." in lines[4] and len(lines) == 6
    assert paragone("status", "--all", cwd=tmp_path).stdout.count("refused") == 101
    assert len(json.loads(paragone("status", "--json", cwd=tmp_path).stdout)) == 102


def test_a_damaged_panel_database_is_named_and_the_attempts_are_still_read(tmp_path):
    (thawed(tmp_path) / "runs/panel/panel.db").write_bytes(b"")
    found = reporting.status(tmp_path / "runs")
    assert len(found.attempts) == 11 and "panel.db" in found.review_problem


def test_a_table_of_attempts_replaces_an_earlier_one_but_never_votes(store, tmp_path):
    store_entry(store, {})
    for _ in range(2):
        assert reporting.export_attempts(tmp_path / "table.csv", store.root).written == 1
    (votes := tmp_path / "votes.csv").write_text("Round 1\nmodel_a;model_b;winner\nx;y;a\n")
    with pytest.raises(InputError, match="holds votes"):
        reporting.export_attempts(votes, store.root)


def test_commands_that_only_read_create_nothing(tmp_path):
    def times():
        return {path: path.stat().st_mtime_ns for path in [runs, *runs.rglob("*")]}

    runs = thawed(tmp_path) / "runs"
    before = times()
    for command in (
        "status",
        "export attempts --out table.csv",
        "export transcripts --out atif",
        "tasks list vocal",
        "tasks pending vocal",
        "status --runs none",
    ):
        paragone(*command.split(), cwd=tmp_path)
    assert times() == before and not (tmp_path / "none").exists()
