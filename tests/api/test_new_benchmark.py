"""A benchmark is a row in one table and a suite: nothing else has to know its name."""

from dataclasses import replace

import paragone
from task_specs import BENCHMARKS
from tests.support.panel import open_panel
from voting.sessions import Comparison

MODELS = ["synth/maestro", "synth/novice"]


def test_a_fourth_benchmark_goes_from_a_run_to_a_board(tmp_path, monkeypatch):
    row = replace(BENCHMARKS["instrumental"], name="jingle", title="Jingles", has_vote_minimums=False)
    monkeypatch.setitem(BENCHMARKS, "jingle", row)
    (tmp_path / "suite").mkdir()
    (tmp_path / "suite/prompts.csv").write_text(
        "id,genre,prompt\nsoap,Pop,A bright jingle for soap\ntea,Folk,A calm jingle for tea\n"
    )

    assert paragone.run("jingle", MODELS, suite="suite").ok

    with open_panel(tmp_path / "runs") as panel:
        panel.review.approve_all()
        for invitation in panel.raters.invite("jingle", count=4):
            voter, begin = panel.raters.identify(invitation.token), True
            while isinstance(turn := panel.sessions.current(voter, begin=begin), Comparison):
                a = panel.catalog.get(panel.database.value("SELECT entry_a FROM comparisons WHERE id = ?", turn.id))
                panel.database.clock.advance(2 * row.min_seconds)
                panel.sessions.vote(voter, turn.id, "a" if a.model == MODELS[0] else "b", *[row.min_seconds] * 2)
                begin = False
        panel.export(tmp_path / "votes.csv")

    board = paragone.rate("votes.csv").board("jingle")
    assert ([rating.model for rating in board.ratings], board.votes) == (MODELS, 8)
    assert [one.model for one in paragone.rate("votes.csv", runs="runs").models if one.eligible == 2] == MODELS
