"""The rating in which a failed entry loses."""

from dataclasses import replace
from itertools import combinations

import pytest

from rating import Attempts, rate
from rating.attempts import AttemptOutcome, attempts_path
from tests.rating.votes import by_model, codes, match, write_csv

TASKS = {f"t{number}": 10 * (number + 1) for number in range(6)}
FAILED = {("c", "t0"), ("c", "t1"), ("c", "t5")}


def outcomes(failed=FAILED, models="abc"):
    return tuple(
        AttemptOutcome("3d", model, task, "failed" if (model, task) in failed else "eligible", domain(task))
        for model in models
        for task in TASKS
    )


def domain(task):
    return "Space" if task < "t3" else "Machines"


def votes(failed=FAILED):
    """Of each two models, the later wins 60%."""
    return [
        row
        for task, size in TASKS.items()
        for pair in combinations("abc", 2)
        if not any((model, task) in failed for model in pair)
        for row in match(*pair, size * 4 // 10, size * 6 // 10, task=task, domain=domain(task))
    ]


def with_failures(board):
    return {rating.model: rating.with_failures.elo for rating in board.ratings}


@pytest.mark.parametrize("anchor", [None, "a=1100"])
def test_a_failed_entry_loses_to_each_eligible_rival_by_its_tasks_mean_votes(anchor):
    losses = [
        row for _, task in FAILED for rival in "ab" for row in match(rival, "c", TASKS[task], 0, domain=domain(task))
    ]
    result = rate(votes(), attempts=Attempts(outcomes()), anchor=anchor)
    for board, alone, written_out in zip(
        result.boards, rate(votes(), anchor=anchor).boards, rate(votes() + losses, anchor=anchor).boards, strict=True
    ):
        assert by_model(board) == by_model(alone)
        assert with_failures(board) == pytest.approx(by_model(written_out))
    (warning,) = (one.detail for one in result.board().warnings if one.code == "failures_change_ranks")
    assert "c goes from 1 to 3" in warning


def test_with_no_failures_the_two_ratings_agree():
    board = rate(votes(()), attempts=Attempts(outcomes(()))).board()
    assert with_failures(board) == by_model(board) and "failures_change_ranks" not in codes(board)


def test_a_task_with_one_eligible_entry_takes_the_boards_mean():
    failed = {("b", "t0"), ("c", "t0")}
    board = rate(votes(failed), attempts=Attempts(outcomes(failed))).board()
    losses = [*match("a", "b", 40, 0), *match("a", "c", 40, 0)]
    assert with_failures(board) == pytest.approx(by_model(rate(votes(failed) + losses).board()))


def test_a_model_that_failed_everything_is_named():
    attempts = Attempts(outcomes({("d", task) for task in TASKS}, "abcd"))
    for board in rate(votes(()), attempts=attempts).boards:
        assert [(one.model, one.reason) for one in board.unrated] == [("d", "no_eligible_entry")]


def test_attempts_that_do_not_match_the_votes_draw_warnings():
    assert "stale_votes" not in codes(rate(votes(), attempts=Attempts(outcomes())).board())
    board = rate(votes(()), attempts=Attempts(outcomes(models="BC"))).board()
    assert [one.detail.split(" is ")[0] for one in board.warnings if one.code == "attempts_missing"] == [
        "No attempt by a"
    ]
    assert "stale_votes" in codes(rate(votes(()), attempts=Attempts(outcomes())).board())


def test_the_board_names_the_entrants_that_depart_from_the_methods_harness():
    assert "other_harness" not in codes(rate(votes(), attempts=Attempts(outcomes())).board())
    marked = tuple(replace(one, other_agent="mine") if one.model == "b" else one for one in outcomes())
    board = rate(votes(), attempts=Attempts(marked)).board()
    assert [one.detail.rpartition(": ")[2] for one in board.warnings if one.code == "other_harness"] == ["b."]


def test_the_later_exports_attempts_are_right(tmp_path):
    for name, attempts in [("new", Attempts(outcomes(), "2026-02")), ("old", Attempts(outcomes(()), "2026-01"))]:
        attempts_path(write_csv(tmp_path / f"{name}.csv", votes())).write_text(attempts.as_text())
    assert [one.eligible for one in rate([tmp_path / "new.csv", tmp_path / "old.csv"]).models] == [6, 6, 3]
