"""A model writes a heavy game, plays it within a command's limit, and hands it in."""

import re

from harness.checker import Playthrough
from tests.support.agents import FINISH, events_of, only_attempt, run_scenes, shell, write_script, writing


def test_a_heavy_game_is_played_in_preview_and_ends_eligible_with_its_playthrough(tmp_path, pytestconfig):
    game = (pytestconfig.rootpath / "benchmarks/heavy_scene/index.html").read_text().replace("= 2500", "= 300")
    turns = [writing(game), shell("preview --key ArrowUp+ArrowLeft:11 --eval game.time"), FINISH]
    run_scenes(tmp_path, "--model", f"replay/{write_script(tmp_path / 'script.json', turns)}", expect=0)

    stored = only_attempt(tmp_path)
    previewed = events_of(stored, "tool_result")[1]["text"]
    assert "Verdict: eligible" in previewed
    assert round(float(re.search(r"eval game.time: (.*)", previewed)[1]), 1) == 11
    played = Playthrough.read(stored.folder / "playthrough")
    assert (played.complete, played.findings, [frame.approximate for frame in played.frames]) == (True, [], [False] * 6)
