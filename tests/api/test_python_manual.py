"""docs/python.md, from top to bottom."""

import re
from pathlib import Path

import pytest

import paragone
from tests.rating.votes import panel_export, write_csv
from tests.support.agents import FINISH, writing
from tests.support.judging import fair, script, store_scenes
from tests.support.model_servers import AnthropicServer
from tests.support.music_audio import tone_bytes
from tests.support.scenes import CUBE, LOOP, page

MANUAL = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
# It needs two models' entries, which the others do not make.
(JUDGING,) = [example for example in EXAMPLES if "paragone.judge(" in example]


@pytest.mark.sandbox
def test_every_example_runs(tmp_path, monkeypatch, capsys):
    write_csv(tmp_path / "votes.csv", panel_export())
    (tmp_path / "downloads").mkdir()
    (tmp_path / "downloads/vocal-001.wav").write_bytes(tone_bytes())
    names = {}
    with AnthropicServer([writing(page(CUBE + LOOP)), FINISH]) as server:
        for name, value in (server.env | {"ANTHROPIC_BASE_URL": server.url}).items():
            monkeypatch.setenv(name, value)
        for example in EXAMPLES:
            if example != JUDGING:
                exec(example, names)
    printed = capsys.readouterr().out
    for expected in (
        "['finished']",
        "The run was paused.",
        "turn_limit 0.02",
        "1 alpha ",
        "anthropic/claude'",
    ):
        assert expected in printed
    assert names["checked"].verdict.eligible and names["played"].playthrough.frames
    assert names["table"]["eligible"].tolist() == [True]
    assert names["plan"].usd.low < 19 * names["table"]["cost_usd"][0] < names["plan"].usd.high
    assert "Suno v5" in {row.model for row in paragone.attempts()}


def test_the_judging_example_runs(tmp_path, monkeypatch, capsys):
    store_scenes(tmp_path / "runs", {"step-900": 40, "step-600": 20})
    with AnthropicServer(script(fair)) as server:
        for name, value in (server.env | {"ANTHROPIC_BASE_URL": server.url}).items():
            monkeypatch.setenv(name, value)
        exec(JUDGING, {"paragone": paragone})
    assert "step-900 is better than step-600" in capsys.readouterr().out


def test_every_public_name_is_in_the_manual_and_has_a_docstring():
    assert [name for name in paragone.__all__ if f"paragone.{name}" not in MANUAL] == []
    public = [name for name in paragone.__all__ if name != "__version__"]
    docstrings = {name: getattr(paragone, name).__doc__ or "" for name in public}
    assert [name for name, text in docstrings.items() if not text or text.startswith(f"{name}(")] == []
