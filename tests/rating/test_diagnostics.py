"""The audit's tests, and the planner."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from rating import Attempts, diagnostics, rate
from rating.attempts import AttemptOutcome
from rating.planning import plan
from tests.rating.votes import FOUR, as_rows, codes, match, simulated, vote


def audit(votes, **options):
    return rate(votes, **options).audits[0]


def test_agreement_is_between_different_raters_on_the_same_two_entries():
    votes = as_rows(simulated(FOUR, 400, tasks=3, raters=5, tie_share=0.2))
    picks = [row for row in votes if row["winner"] != "tie"]
    same = [
        first[first["winner"]] == second[second["winner"]]
        for first, second in combinations(picks, 2)
        if first["rater"] != second["rater"]
        and len({(row["task"], frozenset([row["model_a"], row["model_b"]])) for row in (first, second)}) == 1
    ]
    found = audit(votes)
    assert (found.agreement.pairs, found.agreement.share) == (len(same), pytest.approx(np.mean(same)))
    assert found.tie_share == pytest.approx(1 - len(picks) / 400)
    assert audit(match("a", "b", 2, 1)).agreement is None


def test_agreement_among_many_votes_comes_from_a_sample(monkeypatch):
    votes = simulated(FOUR, 6000, tasks=40)
    whole = audit(votes).agreement
    monkeypatch.setattr(diagnostics, "_MOST_VOTES_COMPARED", 2000)
    sample = audit(votes).agreement
    assert sample.pairs < whole.pairs / 2 and sample.share == pytest.approx(whole.share, abs=0.02)


def test_a_cycle_is_found_and_named():
    votes = [row for a, b in ["ab", "bc", "ca"] for row in match(a, b, 60, 40)]
    test = audit([*votes, *match("d", "a", 50, 50)]).cycles
    assert "".join(test.cycle) in "abcab" and len(test.cycle) == 3
    assert (test.statistic, test.degrees) == pytest.approx((12, 1))
    assert test.p_value == pytest.approx(stats.chi2.sf(12, 1), abs=0.001)
    assert audit([*match("a", "b", 60, 40), *match("b", "c", 60, 40)]).cycles is None


@pytest.mark.parametrize("votes", [300, 3000])
def test_votes_from_one_scale_seldom_raise_an_alarm(votes):
    elo = {f"m{number}": 50 * number for number in range(8)}
    audits = [audit(simulated(elo, votes, seed, scene_sd=100), cluster="none") for seed in range(100)]
    assert sum(one.cycles.p_value < diagnostics.SIGNIFICANT for one in audits) <= 4
    assert sum(bool(one.side_shifts) for one in audits) <= 1


def test_a_side_bias_warns_only_if_it_moves_ratings():
    drawn = [row for a, b in ["ab", "ba", "bc", "cb", "ac", "ca"] for row in match(a, b, 300, 200)]
    fair = rate(drawn)
    assert fair.audits[0].side_bias.is_significant and codes(fair.board()) == []
    unfair = rate([*drawn, *(row for rival in "abc" for row in match("first", rival, 300, 200))])
    assert codes(unfair.board()) == ["side_bias"]
    assert unfair.audits[0].side_shifts["first"] == pytest.approx(unfair.board().ratings[0].elo - 1000, abs=2)


@pytest.mark.parametrize(("share", "is_found"), [(0.5, False), (0.65, True)])
def test_longer_tracks_are_tested_against_their_models_ratings(share, is_found):
    random = np.random.default_rng(1)
    lengths = {(model, f"t{task}"): random.uniform(100, 240) for model in "ab" for task in range(200)}
    votes = []
    for task in random.integers(200, size=1000):
        longer, shorter = sorted("ab", key=lambda model: -lengths[model, f"t{task}"])
        votes.append(vote(*(longer, shorter)[:: 1 if random.random() < share else -1], task=f"t{task}"))
    timed = [AttemptOutcome("vocal", *entry, "eligible", seconds=seconds) for entry, seconds in lengths.items()]
    bias = audit(votes, benchmark="vocal", attempts=Attempts(tuple(timed))).length_bias
    assert (bias.observed, bias.is_significant) == (pytest.approx(share, abs=0.03), is_found)
    assert audit(votes, benchmark="vocal").length_bias is None


def board(votes, tasks, scene_sd):
    elo = {f"m{number}": 25 * number for number in range(10)}
    return rate(simulated(elo, votes, tasks=tasks, raters=votes // 24, scene_sd=scene_sd)).board()


def test_the_planner_says_what_more_votes_buy():
    now = plan(board(3000, 55, 0), 15)
    assert plan(board(3000 + now.votes, 55, 0), 15).margin == pytest.approx(15, rel=0.15)
    assert plan(board(3000, 55, 0), 100).votes == 0
    assert plan(board(3000, 3, 0), 15).votes is None


def test_the_planner_says_when_only_more_tasks_help():
    now = plan(board(5000, 40, 150), 20)
    assert now.votes is None
    assert plan(board(10_000, 40, 150), 20).margin == pytest.approx(now.margin_with_twice_the_votes, rel=0.1)
    assert plan(board(60_000, 40, 150), 20).margin == pytest.approx(now.floor, rel=0.15)
    assert plan(board(125 * (40 + now.tasks), 40 + now.tasks, 150), 20).margin == pytest.approx(20, rel=0.15)
