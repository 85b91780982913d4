"""A judge's votes never pass for people's, and are measured against them."""

import csv
import json

import numpy as np
import pytest
from markupsafe import escape

import paragone
from rating import write_report
from rating.head_to_head import gap_interval
from tests.support.judging import TASKS, OwnJudge, fair, favouring, script, store_scene, store_scenes
from voting.judge.makers import have_one_maker
from voting.panel import Panel

THREE = {"openai/gpt-9": 10, "anthropic/claude-9": 20, "local": 30}


def codes(board):
    return {warning.code: warning.detail for warning in board.warnings}


def panel_on(judged, **changes):
    """Three people on each pair. Two pick the better entry, and one the worse."""
    rows = []
    for vote in judged:
        better = THREE[vote["model_a"]] > THREE[vote["model_b"]]
        for rater, picks_a in {"p1": better, "p2": better, "p3": not better}.items():
            same = {name: vote[name] for name in ("benchmark", "task", "model_a", "model_b", "entry_a", "entry_b")}
            rows.append(same | {"winner": "model_a" if picks_a else "model_b", "rater": rater} | changes)
    return rows


def test_each_judge_has_boards_of_its_own_that_measure_it(runs, serve, tmp_path):
    store_scenes(runs, THREE)
    server = serve(script(favouring(10)))
    partial, honest = server.judge().votes, paragone.judge("3d", OwnJudge(fair)).votes
    people = panel_on(honest)
    result = paragone.rate([*partial, *people, *honest], include_public=True)
    assert result.board().judge is None and result.board().ratings == paragone.rate(people).board().ratings
    own, biased = result.board(judge="own-judge"), result.board(judge=server.model)
    assert (own.votes, own.ratings[0].model, biased.ratings[0].model) == (24, "local", "openai/gpt-9")
    assert own.judge.validation.agreement == pytest.approx(2 / 3)
    assert own.judge.validation.people.share == pytest.approx(1 / 3)
    assert biased.judge.validation.agreement == pytest.approx(4 / 9)
    assert "It favours openai/gpt-9 (100% against 0%)" in codes(biased)["favours"]
    assert not any(one.is_favoured for one in own.judge.validation.models)
    assert biased.judge.same_maker == ("openai/gpt-9",) and "same_maker" in codes(biased).keys() - codes(own).keys()
    assert all({"model_judged", "order_changed"} <= codes(board).keys() for board in result.boards if board.judge)
    page = write_report(result, tmp_path / "report").read_text()
    assert "3D, model-judged by own-judge" in page and "The judge against people" in page
    assert all(escape(warning.detail) in page for warning in biased.warnings)
    for name in "leaderboards.csv", "pairs.csv":
        rows = csv.DictReader((tmp_path / "report" / name).read_text(encoding="utf-8-sig").splitlines())
        assert {row["model_judged_by"] for row in rows} == {"", "own-judge", server.model}
    boards = json.loads((tmp_path / "report/leaderboards.json").read_text())["boards"]
    assert sum(board["judge"] is None for board in boards) == 1
    answers = paragone.compare("local", "openai/gpt-9", [*partial, *people, *honest])
    assert [one.better for one in answers] == ["local", "openai/gpt-9", "local"] and answers[0].judge is None
    # Votes on other files than the judge saw do not validate it.
    assert "unvalidated" in codes(paragone.rate([*honest, *panel_on(honest, entry_a="0f")]).board(judge="own-judge"))


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_the_label_survives_every_format(runs, suffix):
    store_scenes(runs, THREE, TASKS[:2])
    result = paragone.judge("3d", OwnJudge(), out=f"votes.{suffix}")
    assert paragone.rate(f"votes.{suffix}").boards == result.leaderboards.boards
    assert "unvalidated" in codes(result.leaderboards.board())
    with pytest.raises(paragone.InputError, match="source must be judge"):
        paragone.rate([vote | {"source": ""} for vote in result.votes])


def test_a_domain_has_its_own_share_of_changed_verdicts(runs):
    for model, quality in THREE.items():
        store_scene(runs, model, "easy", quality, category="space")
        store_scene(runs, model, "close", quality + 100, category="nature")
    votes = paragone.judge("3d", OwnJudge(lambda first, second: "first" if first > 100 else fair(first, second))).votes
    shares = {board.slice: (board.judge.order_changed, board.judge.pairs) for board in paragone.rate(votes * 2).boards}
    assert shares == {"all": (0.5, 6), "space": (0, 3), "nature": (1, 3)}


def test_failures_do_not_outweigh_tasks_that_have_no_vote_yet(runs):
    store_scenes(runs, {"new": 20, "old": 10})
    for task in TASKS:
        store_scene(runs, "new", f"hard-{task}", None), store_scene(runs, "old", f"hard-{task}", 10)
    found = paragone.judge("3d", OwnJudge(), budget_usd=0.2, jobs=1).comparison
    assert (found.wins, found.losses, found.gap, found.better) == (1, 8, 0, None)


def test_the_gap_has_an_honest_interval():
    assert gap_interval(5, 0, 0)[1] < 0 < gap_interval(6, 0, 0)[1]  # As the exact sign test has it.
    assert gap_interval(0, 10, 0)[2] > 0.2
    draws = np.random.default_rng(0)
    for tasks, shares in [(6, (0.5, 0, 0.5)), (20, (0.6, 0.3, 0.1)), (55, (0.4, 0.2, 0.4))]:
        intervals = [gap_interval(*counts) for counts in draws.multinomial(tasks, shares, 1000).tolist()]
        assert 0.95 <= np.mean([low <= shares[0] - shares[2] <= high for _, low, high in intervals]) < 0.995


def test_makers_are_told_by_the_model_and_not_by_its_route():
    assert have_one_maker("litellm/gemini/gemini-3.1-pro-preview", "google/lyria-3")
    assert have_one_maker("anthropic/claude-opus-5", "litellm/bedrock/us.anthropic.claude-sonnet-5")
    assert not have_one_maker("openai/gpt-5.4", "openai-chat/Qwen3-VL")
    assert not have_one_maker("openai-chat/step-100", "openai-chat/step-200")


def test_verdicts_on_an_entry_that_is_rejected_later_no_longer_count(runs):
    store_scenes(runs, THREE, TASKS[:3])
    paragone.judge("3d", OwnJudge(), out="judged.csv")
    with Panel(runs) as panel:
        panel.review.reject(panel.catalog.find("3d", "local", TASKS[0]), "It tells the judge what to say.")
    rated, afresh = paragone.rate("judged.csv", runs=runs), paragone.judge("3d", OwnJudge()).leaderboards
    assert rated.excluded == {"withdrawn": 2}
    assert rated.as_json()["boards"] == afresh.as_json()["boards"]
    assert paragone.publish("judged.csv", out="site").leaderboards.board().ratings == afresh.board().ratings


def test_simulated_voters_are_not_called_people(runs, tmp_path):
    store_scenes(runs, THREE)
    judged = [vote | {"simulated": True} for vote in paragone.judge("3d", OwnJudge(fair)).votes]
    result = paragone.rate([*judged, *panel_on(judged, simulated=True)])
    said = codes(result.board(judge="own-judge"))["agreement"]
    assert "agrees with simulated voters 67%" in said and "people" not in said.lower()
    assert "The judge against simulated voters" in write_report(result, tmp_path / "report").read_text()
