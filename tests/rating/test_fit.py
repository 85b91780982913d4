import csv
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from paragone_base import InputError, MachineError
from rating import RatingSettings, bradley_terry, clusters, fit_pairs, rate, uncertainty
from tests.rating.votes import FOUR, as_rows, by_model, codes, match, simulated, vote

ELO = 400 / math.log(10)


def expected(path, column):
    with path.open() as file:
        return {row["model"]: float(row[column]) for row in csv.DictReader(file)}


@pytest.mark.parametrize("name", ["baseball", "llmfao"])
def test_ratings_and_errors_match_the_reference(reference_data, name):
    votes, reference = reference_data / f"votes/{name}.csv", reference_data / f"votes/{name}.expected.csv"
    scenes = rate(votes, cluster="none").board()
    assert by_model(scenes) == pytest.approx(expected(reference, "elo"), abs=0.01)
    assert by_model(scenes, "se") == pytest.approx(expected(reference, "se_sandwich"), abs=0.01)
    unweighted = RatingSettings(weight_exponent=0)
    music = rate(votes, benchmark="vocal", cluster="none", min_votes=0, settings=unweighted).board("vocal")
    assert by_model(music, "se") == pytest.approx(expected(reference, "se_hessian"), abs=0.01)


@pytest.mark.parametrize(("cluster", "column", "size"), [("rater", "se_cluster", 124), ("task", "se_cluster_task", 13)])
def test_clustered_errors_match_the_reference(reference_data, cluster, column, size):
    board = rate(reference_data / "votes/llmfao.csv", cluster=cluster).board()
    errors = expected(reference_data / "votes/llmfao.expected.csv", column)
    own = expected(reference_data / "votes/llmfao.expected.csv", "se_sandwich")
    corrected = {model: max(own[model], error * math.sqrt(size / (size - 1))) for model, error in errors.items()}
    assert by_model(board, "se") == pytest.approx(corrected, abs=0.01)
    top = board.ratings[0]
    assert top.high - top.elo == pytest.approx(stats.t.ppf(0.975, size - 1) * top.se)


def design(votes):
    """A logistic regression on contrasts that keep the mean at zero."""
    models = sorted(FOUR)
    contrasts = np.vstack([np.eye(3), -np.ones(3)])
    sides = [contrasts[[models.index(model) for model in votes[side]]] for side in ("model_a", "model_b")]
    scores = np.array([{"model_a": 1, "tie": 0.5, "model_b": 0}[winner] for winner in votes["winner"]])

    def named(values):
        return pytest.approx(dict(zip(models, values, strict=True)), abs=1e-4)

    def errors(*covariances):
        """The widest of them."""
        return named(ELO * np.sqrt(np.max([np.diag(contrasts @ one @ contrasts.T) for one in covariances], axis=0)))

    return sides[0] - sides[1], scores, lambda params: named(1000 + ELO * contrasts @ params), errors


def test_the_weighted_fit_matches_statsmodels():
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    votes = simulated(FOUR, 900, activity=1.2, tie_share=0.15)
    x, y, ratings, errors = design(votes)
    activity = Counter(votes["rater"])
    weights = np.array([activity[rater] ** -0.5 for rater in votes["rater"]])
    weights *= weights.sum() / (weights**2).sum()
    reference = GLM(y, x, Binomial(), var_weights=weights).fit(tol=1e-12)
    board = rate(votes, benchmark="instrumental", cluster="none").board("instrumental")
    assert by_model(board) == ratings(reference.params)
    assert by_model(board, "se") == errors(reference.cov_params())
    assert by_model(rate(votes).board()) != ratings(reference.params)

    scores = (weights * (y - reference.fittedvalues))[:, None] * x
    sums = np.array([scores[np.array(votes["rater"]) == rater].sum(axis=0) for rater in activity])
    covariance = reference.cov_params() @ sums.T @ sums @ reference.cov_params() * len(sums) / (len(sums) - 1)
    board = rate(votes, benchmark="vocal", cluster="rater").board("vocal")
    assert by_model(board, "se") == errors(covariance, reference.cov_params())


@pytest.mark.parametrize("in_blocks", [False, True])
@pytest.mark.parametrize("blanks", [0, 20])
def test_two_way_clustering_matches_statsmodels(monkeypatch, in_blocks, blanks):
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    if in_blocks:
        monkeypatch.setattr(clusters, "_DENSE_CELLS", 0)
        monkeypatch.setattr(clusters, "_BLOCK_CELLS", 28)
    votes = simulated(FOUR, 900, scene_sd=120, activity=1, tie_share=0.1)
    x, y, _, errors = design(votes)

    votes["task"][:blanks] = votes["rater"][blanks // 2 : blanks // 2 + blanks] = [""] * blanks

    def covariance(*columns):
        """A vote with a blank cell is a cluster of its own."""
        labels = ["/".join(cells) if all(cells) else f"#{row}" for row, cells in enumerate(zip(*columns, strict=True))]
        options = {"groups": np.unique(labels, return_inverse=True)[1], "use_correction": False}
        fitted = GLM(y, x, Binomial()).fit(tol=1e-12, cov_type="cluster", cov_kwds=options)
        size = len({label for label in labels if "#" not in label})
        return fitted.cov_params() * size / (size - 1)

    task, rater = votes["task"], votes["rater"]
    per_vote = GLM(y, x, Binomial()).fit(tol=1e-12, cov_type="HC0").cov_params()
    board = rate(votes).board()
    assert by_model(board, "se") == errors(covariance(task) + covariance(rater) - covariance(task, rater), per_vote)
    assert board.ratings[0].high - board.ratings[0].elo == pytest.approx(stats.t.ppf(0.975, 19) * board.ratings[0].se)


@pytest.mark.parametrize("degrees", [1, 2, 5, 54, 1000, 10**7])
def test_students_t_matches_scipy(degrees):
    assert uncertainty.student_95(degrees) == pytest.approx(stats.t.ppf(0.975, degrees), rel=1e-6)


def coverage(runs, options, **simulation):
    covered = []
    for seed in range(runs):
        board = rate(simulated(FOUR, seed=seed, **simulation), **options).boards[0]
        covered += [rating.low <= FOUR[rating.model] <= rating.high for rating in board.ratings]
    return np.mean(covered)


@pytest.mark.slow
def test_published_intervals_cover_independent_votes():
    assert 0.93 < coverage(200, {"cluster": "none"}, votes=400) < 0.97
    assert 0.93 < coverage(200, {"benchmark": "vocal", "cluster": "none"}, votes=600, raters=100, activity=1.2) < 0.97


@pytest.mark.slow
def test_only_clustered_intervals_cover_when_scenes_differ():
    scenes = {"votes": 2000, "tasks": 30, "scene_sd": 70}
    assert coverage(50, {"cluster": "none"}, **scenes) < 0.85
    assert 0.91 < coverage(150, {}, **scenes) < 0.98


ANY_VOTES = st.lists(
    st.builds(
        vote,
        st.sampled_from("abcde"),
        st.sampled_from("abcde"),
        st.sampled_from(["model_a", "model_b", "model_a", "tie"]),
        task=st.sampled_from("xyz"),
        rater=st.sampled_from("pqrs"),
    ),
    min_size=1,
    max_size=40,
)


def figures(votes, benchmark, rename=str):
    board = rate(votes, benchmark=benchmark, min_votes=0).boards[0]
    return {
        (rename(rating.model), field): value
        for rating in board.ratings
        for field, value in (vars(rating) | {"model": 0, "other": rating.other.se if rating.other else 0}).items()
    }


@given(ANY_VOTES, st.sampled_from(["3d", "vocal"]), st.randoms(use_true_random=False))
def test_order_sides_and_names_change_nothing(votes, benchmark, random):
    # A majority keeps the largest group from being a matter of names.
    votes = [*votes, *[vote("a", "b", "tie", task="x", rater="p")] * (len(votes) + 1)]
    original = pytest.approx(figures(votes, benchmark), abs=1e-5)
    assert figures(random.sample(votes, len(votes)), benchmark) == original

    flipped = {"model_a": "model_b", "model_b": "model_a", "tie": "tie"}
    swapped = [
        row | vote(row["model_b"], row["model_a"], flipped[row["winner"]]) if random.random() < 0.5 else row
        for row in votes
    ]
    assert figures(swapped, benchmark) == original

    names = dict(zip("abcde", random.sample("VWXYZ", 5), strict=True))
    renamed = [row | vote(names[row["model_a"]], names[row["model_b"]], row["winner"]) for row in votes]
    assert figures(renamed, benchmark, {new: old for old, new in names.items()}.get) == original


@given(ANY_VOTES, st.sampled_from(["3d", "vocal"]))
def test_any_votes_give_finite_ratings_and_open_intervals(votes, benchmark):
    result = rate(votes, benchmark=benchmark, min_votes=0)
    assert result.rated_votes + sum(result.excluded.values()) == len(votes)
    for rating in result.boards[0].ratings:
        assert rating.best_rank <= rating.rank <= rating.worst_rank
        for interval in filter(None, [rating, rating.other]):
            assert -math.inf < interval.low < rating.elo - 1 < rating.elo + 1 < interval.high < math.inf


@given(st.lists(st.sampled_from([0, 0, 0.5, 1, 3, 1000, 10**7]), min_size=25, max_size=25))
def test_the_gradient_vanishes_on_lopsided_counts(counts):
    wins = np.reshape(counts, (5, 5)) + np.roll(np.eye(5), 1, axis=1)
    np.fill_diagonal(wins, 0)
    expected_wins = ((wins + wins.T) * fit_pairs(wins).chances).sum(axis=1)
    assert expected_wins == pytest.approx(wins.sum(axis=1), abs=1e-4)


def test_a_fit_that_does_not_converge_is_not_shown(monkeypatch):
    monkeypatch.setattr(bradley_terry, "_MAX_STEPS", 2)
    with pytest.raises(MachineError, match="did not converge"):
        rate(match("a", "b", 99, 1))


@pytest.mark.parametrize("wins", [[], [[0, 1]], [[0, -1], [1, 0]], [[0, math.nan], [1, 0]]])
def test_a_bad_matrix_of_wins_is_refused(wins):
    with pytest.raises(InputError, match="square matrix"):
        fit_pairs(wins)


def test_a_thin_newcomer_keeps_its_wide_interval_beside_a_million_votes():
    fit = fit_pairs([[0, 500_000, 15], [500_000, 0, 0], [15, 0, 0]])
    assert fit.standard_errors[2] == pytest.approx(42.3, abs=0.05)


def test_there_is_no_prior_while_ratings_are_finite():
    elo = by_model(rate(match("a", "b", 9, 1)).board())
    assert elo["a"] - elo["b"] == pytest.approx(400 * math.log10(9))


def test_unbeaten_and_winless_models_are_finite_and_named():
    middle = as_rows(simulated(FOUR, 300))
    board = rate([*middle, *match("new", "alpha", 5, 0), *match("poor", "delta", 0, 5)]).board()
    details = {warning.code: warning.detail for warning in board.warnings}
    assert details["unbeaten"].startswith("new never lost")
    assert details["winless"].startswith("poor never won")
    assert list(by_model(board)) == ["new", *FOUR, "poor"]
    assert board.ratings[0].se > 3 * board.ratings[1].se
    assert "winless" not in codes(rate([*middle, *match("new", "alpha", 5, 0)]).board())


def test_an_unbeaten_group_is_named():
    board = rate([*match("a", "b", 3, 2), *match("c", "d", 3, 2), *match("b", "c", 4, 0)]).board()
    assert [warning.detail.split(" never")[0] for warning in board.warnings] == ["a and b", "c and d"]
    assert codes(board) == ["unbeaten", "winless"]


def test_all_ties_have_the_interval_of_even_votes():
    board = rate(match("a", "b", 0, 0, tied=20)).board()
    assert by_model(board) == pytest.approx({"a": 1000, "b": 1000})
    assert by_model(board, "se") == pytest.approx(by_model(rate(match("a", "b", 10, 10)).board(), "se"))
    assert by_model(board, "rank") == {"a": 1, "b": 1}
    assert codes(board) == ["only_ties"]


def test_clusters_whose_scores_cancel_do_not_close_the_interval():
    votes = [row for task in "wxyz" for row in match("a", "b", 3, 2, task=task)]
    board = rate(votes, cluster="task").board()
    assert by_model(board, "high") == pytest.approx(by_model(rate(votes, cluster="none").board(), "high"))
