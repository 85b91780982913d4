"""A thinly measured model moves nobody else, and a win never lowers a rating."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from rating import RatingSettings, rate
from rating.bradley_terry import fit_around
from tests.rating.votes import FOUR, as_rows, by_model, codes, match, simulated, vote

LADDER = [row for step in range(5) for row in match(f"m{step}", f"m{step + 1}", 45, 5)]


@pytest.mark.parametrize("benchmark", ["3d", "vocal"])
@pytest.mark.parametrize("result", [(1, 0), (0, 1), (2, 1), (20, 9), (50, 0)])
def test_a_provisional_model_changes_no_other_rating_or_interval(benchmark, result):
    field = as_rows(simulated(FOUR, 900, scene_sd=100, activity=1))
    newcomer = [row | {"task": f"t{n}", "rater": f"r{n}"} for n, row in enumerate(match("new", "beta", *result), 18)]
    before, after = (rate(votes, benchmark=benchmark, min_votes=0).boards[0] for votes in (field, field + newcomer))
    assert by_model(after, "provisional") == dict.fromkeys(FOUR, False) | {"new": True}
    for name in "elo", "se", "high":
        assert {model: by_model(after, name)[model] for model in FOUR} == pytest.approx(by_model(before, name))
    assert np.mean(list(by_model(before).values())) == pytest.approx(1000)


def test_thirty_votes_make_a_model_well_measured():
    def is_provisional(won, lost):
        return by_model(rate([*LADDER, *match("new", "m2", won, lost)]).board(), "provisional")["new"]

    assert [is_provisional(*result) for result in [(15, 14), (15, 15), (29, 1), (30, 0)]] == [True, False, False, True]


def test_an_unbeaten_newcomer_stands_above_its_rival_and_does_not_shrink_the_scale():
    board = rate([*LADDER, vote("new", "m0")]).board()
    elo = by_model(board)
    assert elo["m0"] - elo["m5"] == pytest.approx(5 * 400 * np.log10(9))
    assert elo["new"] > elo["m0"] and "unbeaten" in codes(board)
    assert by_model(rate([*LADDER, *match("new", "m0", 1, 1)]).board())["new"] < elo["new"]


def test_with_no_well_measured_model_all_are_fitted_together():
    board = rate([*match("a", "b", 3, 1), *match("b", "c", 3, 1)]).board()
    assert by_model(board) == pytest.approx({"a": 1190.85, "b": 1000, "c": 809.15}, abs=0.01)
    assert all(rating.provisional for rating in board.ratings)


def test_two_models_that_hardly_met_do_not_set_the_scale():
    thin = [row for rival in "wxyz" for model in "ab" for row in match(model, rival, 4, 3)]
    assert all(rating.provisional for rating in rate([*thin, *match("a", "b", 1, 1)]).board().ratings)


def test_a_provisional_interval_covers():
    covered = []
    for seed in range(150):
        wins = int(np.random.default_rng(seed).binomial(20, 1 / (1 + 10 ** (-50 / 400))))
        board = rate([*as_rows(simulated(FOUR, 200, seed)), *match("new", "beta", wins, 20 - wins)]).board()
        covered += [one.low < 1100 < one.high for one in board.ratings if one.provisional]
    assert len(covered) == 150 and 0.92 < np.mean(covered) < 0.995


RESULTS = st.lists(st.sampled_from([0, 0, 0, 0.5, 1, 2, 40]), min_size=36, max_size=36)


@given(RESULTS, st.integers(2, 6), st.permutations(range(6)), st.sampled_from([0.1, 1, 3]))
def test_a_win_never_lowers_a_rating_against_any_other_and_a_loss_never_raises_it(results, size, order, weight):
    wins, core = np.reshape(results, (6, 6)) * (1 - np.eye(6)), np.arange(6) < size
    wins[:size, :size] += np.roll(np.eye(size), 1, axis=1)
    winner, loser, *_ = order
    before = fit_around(wins, core, RatingSettings().prior_votes).elo
    wins[winner, loser] += weight
    change = fit_around(wins, core, RatingSettings().prior_votes).elo - before
    assert change[winner] >= change.max() - 1e-6 and change[loser] <= change.min() + 1e-6


MODELS = st.sampled_from(["m0", "m3", "m5", "x", "y", "z"])


@given(st.lists(st.builds(vote, MODELS, MODELS), min_size=1, max_size=12), MODELS, MODELS)
def test_a_win_never_lowers_a_rating_on_a_board(extra, winner, loser):
    before = by_model(rate([*LADDER, *extra]).board())
    assume(winner in before and loser in before)
    after = by_model(rate([*LADDER, *extra, vote(winner, loser)]).board())
    change = {model: after[model] - elo for model, elo in before.items()}
    assert change[winner] >= max(change.values()) - 1e-6 and change[loser] <= min(change.values()) + 1e-6
