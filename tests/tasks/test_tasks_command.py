import json
from functools import partial

import pytest

from task_specs import load_suite, sample
from tests.support.cli import paragone


@pytest.fixture
def tasks(tmp_path):
    return partial(paragone, "tasks", cwd=tmp_path, env={"PARAGONE_CACHE": str(tmp_path / "cache")})


def test_list_prints_the_sample_that_another_process_takes(tasks):
    listed = json.loads(tasks("list", "vocal", "--sample", 17, "--json").stdout)
    assert listed == [{"id": t.id, "category": t.category, "text": t.text} for t in sample(load_suite("vocal"), 17)]
    assert len({task["category"] for task in listed}) == 17


def test_show_prints_the_instructions_under_the_flags_of_a_run(tasks):
    shown = tasks("show", "pinball", "--sandbox", "local", "--max-turns", 37).stdout
    instructions, brief = shown.split("===== Brief =====\n")
    assert brief == load_suite("3d").task("pinball").text + "\n"
    assert "37 turns" in instructions and "importmap" in instructions


def test_show_offers_the_nearest_task(tasks):
    assert "Did you mean 'black-hole'" in tasks("show", "3d", "blackhole", expect=2).stderr


def test_lint_passes_the_built_in_suites(tasks):
    reports = json.loads(tasks("lint", "--json").stdout)
    assert [(one["benchmark"], one["passed"]) for one in reports] == [
        ("3d", True),
        ("instrumental", True),
        ("vocal", True),
    ]


def test_lint_fails_a_folder_on_errors_and_on_warnings_only_if_strict(tasks, folder_of):
    folder_of({"moon.md": "Domain: Furniture\nDrag the moon."})
    assert "warning" not in tasks("lint", "mine", "--strict").stdout
    folder_of({"star.md": "Domain: Space\nA star."})
    assert "warning: star" in tasks("lint", "mine").stdout
    tasks("lint", "mine", "--strict", expect=1)
    folder_of({"sun.md": "Domain: Space\nDrag the sun. ![](sun.png)"})
    assert "error: sun: It shows a picture, ![](sun.png)," in tasks("lint", "mine", expect=1).stdout


def test_from_a_file_of_prompts_to_the_rotation(tasks, tmp_path):
    (tmp_path / "ideas.txt").write_text(
        "Slow tuba music for a sleepy walrus\nshort\nA huge choir over pounding drums\n"
    )
    receipts = json.loads(tasks("submit", "instrumental", "ideas.txt", "--json", expect=1).stdout)
    assert [(one["line"], one["status"]) for one in receipts] == [(1, "accepted"), (2, "invalid"), (3, "accepted")]
    tuba, _, choir = (one["id"] for one in receipts)

    waiting = json.loads(tasks("pending", "instrumental", "--json").stdout)
    assert {one["id"]: one["warnings"] for one in waiting} == {tuba: [], choir: ["voice"]}

    tasks("approve", "instrumental", tuba, "--genre", "ambient")
    tasks("reject", "instrumental", choir, "--reason", "asks for voices")
    listed = json.loads(tasks("list", "instrumental", "--json").stdout)
    assert [(one["id"], one["category"]) for one in listed if one["id"] in (tuba, choir)] == [(tuba, "Ambient & Chill")]
