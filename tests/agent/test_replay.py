import json

import pytest

from harness.store import RunStore
from paragone_base.trees import hash_tree
from tests.support.agents import FINISH, only_attempt, run_scenes, shell, write_script, writing
from tests.support.asset_library import small_library
from tests.support.cli import paragone
from tests.support.scenes import LOOP, cube


@pytest.mark.sandbox
def test_replay_shows_a_verdict_that_changed_with_the_library_and_leaves_the_attempt_alone(tmp_path):
    (tmp_path / "paragone.toml").write_text(small_library(tmp_path))
    needs_a_file = cube(f"await fetch('./copied.hdr').then((response) => response.blob()); {LOOP}")
    copy = shell("cp \"$(find /assets -name '*.hdr' | head -1)\" output/copied.hdr")
    write_script(tmp_path / "script.json", [copy, writing(needs_a_file), FINISH])
    run_scenes(tmp_path, "--model", "replay/script.json", expect=0)
    assert only_attempt(tmp_path).record.assets == ["polyhaven/dusk"]
    stored = hash_tree(tmp_path / "runs")

    (tmp_path / "paragone.toml").write_text('[assets]\nfolder = "no-library"\nlock = "no.lock"\n[check]\ntimeout = 50')
    (row,) = json.loads(paragone("replay", "--sandbox=local", "--json", cwd=tmp_path, expect=1).stdout)
    assert (row["changed"], row["stored"]["eligible"]) == (True, True)
    assert [reason["code"] for reason in row["replayed"]["reasons"]] == ["missing_file"]
    assert [(one["turn"], one["before"], one["after"]) for one in row["changed_commands"]] == [
        (1, "exit code 0", "exit code 1")
    ]
    assert {"check.timeout", "library"} <= {line.split()[0] for line in row["conditions"]}
    report = (tmp_path / "replay/index.html").read_text()
    assert "1 of 1 verdicts changed" in report
    for picture in ("stored.png", "screenshot.png"):
        assert (tmp_path / row["path"] / picture).exists()
        assert f'/pinball/{picture}"' in report
    assert hash_tree(tmp_path / "runs") == stored


@pytest.mark.sandbox
def test_a_transcript_plays_back_as_a_scripted_model_and_replays_unchanged(tmp_path):
    write_script(tmp_path / "script.json", [shell("echo a > output/a"), shell("false")])
    run_scenes(tmp_path, "--model", "replay/script.json", "--max-turns", 2)
    first = only_attempt(tmp_path)
    (row,) = run_scenes(tmp_path, "--model", f"replay/{first.folder}", "--runs", "again").rows
    assert (row["status"], row["turns"], row["origin"]) == ("failed", 2, "scripted")
    assert RunStore(tmp_path / "again").attempts()[0].record.entry_hash == first.record.entry_hash
    assert "0 of 1 verdicts changed" in paragone("replay", "--sandbox=local", cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("typed", "said"), [([], "no checked 3D attempt"), (["--out", "runs/3d/x"], "which Paragone keeps")]
)
def test_replay_refuses(tmp_path, typed, said):
    assert said in paragone("replay", *typed, cwd=tmp_path, expect=2).stderr
