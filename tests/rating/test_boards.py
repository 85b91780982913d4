import pickle

import pytest

from paragone_base import InputError
from rating import RatingSettings, rate
from tests.rating.votes import FOUR, as_rows, by_model, codes, match, simulated, vote


def slices(result):
    return [(board.benchmark, board.slice) for board in result.boards]


def test_each_benchmark_has_its_own_boards_and_estimator():
    result = rate(
        [
            *match("a", "b", 200, 100, benchmark="vocal", genre="Pop"),
            *match("a", "b", 100, 199, benchmark="instrumental", genre="Rock"),
            *match("a", "b", 2, 1, benchmark="3D", domain="Space"),
            *match("a", "b", 1, 3, benchmark="3d", domain="Machines"),
            *match("a", "b", 1, 1, benchmark="3d"),
        ]
    )
    assert [(board.benchmark, board.slice, board.estimator, board.votes) for board in result.boards] == [
        ("3d", "all", "sandwich", 9),
        ("3d", "Machines", "sandwich", 4),
        ("3d", "Space", "sandwich", 3),
        ("instrumental", "all", "hessian", 299),
        ("vocal", "all", "hessian", 300),
        ("vocal", "Pop", "hessian", 300),
    ]
    assert [board.ratings[0].model for board in result.boards] == ["b", "b", "a", "b", "a", "a"]
    assert result.audits[1].unlisted_genres == {"Rock": 299}


def test_a_domain_called_all_does_not_hide_the_overall_board():
    assert slices(rate(match("a", "b", 2, 1, domain="all"))) == [("3d", "all"), ("3d", "all (category)")]


def test_a_thin_music_model_is_unlisted_but_still_fitted():
    votes = [*match("a", "b", 150, 150), *match("c", "a", 20, 10), *match("d", "a", 20, 9), *match("e", "a", 60, 40)]
    votes = [row | {"genre": "Pop", "benchmark": "vocal"} for row in votes]
    overall, pop = rate(votes).boards
    assert [(item.model, item.reason, item.votes) for item in overall.unrated] == [
        ("c", "too_few_votes", 30),
        ("d", "too_few_votes", 29),
    ]
    assert [item.model for item in pop.unrated] == ["d"]
    everyone = by_model(rate(votes, min_votes=0).boards[0])
    assert by_model(overall) == {model: everyone[model] for model in "eab"}
    assert by_model(overall, "rank") == {"e": 1, "a": 2, "b": 2}


def test_the_group_with_most_votes_is_rated():
    result = rate([*match("a", "b", 2, 1), *match("b", "c", 2, 1), *match("x", "y", 4, 3)])
    board = result.board()
    assert list(by_model(board)) == ["x", "y"]
    assert {(item.model, item.reason) for item in board.unrated} == {(model, "disconnected") for model in "abc"}
    assert (result.rated_votes, result.excluded, codes(board)) == (7, {"disconnected": 6}, ["disconnected"])
    assert result.sessions.unchecked_votes == 7


def test_with_an_anchor_an_interval_is_that_of_the_gap_to_it():
    votes = [*match("a", "b", 60, 40, domain="Space"), *match("b", "c", 70, 30, domain="Machines")]
    result = rate(votes, anchor="a")
    a, b, c = result.board().ratings
    assert (a.elo, a.se, a.low, a.high) == (1000, 0, 1000, 1000)
    assert (b.se, c.se) == pytest.approx((173.72 / 24**0.5, 173.72 * (1 / 24 + 1 / 21) ** 0.5), abs=0.01)
    assert by_model(result.board(), "worst_rank") == by_model(rate(votes).board(), "worst_rank")
    assert by_model(result.board("3d", "Space"))["a"] == 1000
    assert "anchor_missing" in codes(result.board("3d", "Machines"))


def test_an_anchor_keeps_an_earlier_scale():
    earlier = as_rows(simulated(FOUR, 900))
    before = by_model(rate(earlier).board())
    after = by_model(rate([*earlier, *match("new", "beta", 40, 10)], anchor=f"Beta = {before['beta']}").board())
    assert after == pytest.approx(before | {"new": before["beta"] + 240.824}, abs=0.001)
    assert by_model(rate(match("t=1", "t", 2, 1), anchor="t=1").board())["t=1"] == 1000
    assert by_model(rate(match("t=1", "t", 2, 1), anchor="t=1=900").board())["t=1"] == 900


@pytest.mark.parametrize(
    ("anchor", "message"), [("gama=5", "Did you mean 'gamma'"), ("beta=nan", "not a rating"), ("beta=", "not a rating")]
)
def test_a_bad_anchor_is_refused(anchor, message):
    with pytest.raises(InputError, match=message):
        rate(match("beta", "gamma", 2, 1), anchor=anchor)


def test_rank_ranges_come_from_gaps_and_not_from_overlap():
    board = rate([*match("a", "b", 5500, 4500), *match("b", "c", 10, 20)]).board()
    c, a, b = board.ratings
    assert a.low < b.high
    assert [(one.best_rank, one.worst_rank) for one in (c, a, b)] == [(1, 3), (1, 2), (2, 3)]


def test_rank_ranges_and_neighbours_follow_the_intervals():
    votes = [*match("top", "a", 900, 100), *match("a", "b", 510, 490), *match("b", "last", 900, 100)]
    board = rate(votes).board()
    assert [(item.model, item.best_rank, item.worst_rank) for item in board.ratings] == [
        ("top", 1, 1),
        ("a", 2, 3),
        ("b", 2, 3),
        ("last", 4, 4),
    ]
    [close] = board.too_close
    assert (close.higher, close.lower) == ("a", "b")
    assert (close.gap, close.margin) == pytest.approx((6.95, 21.54), abs=0.01)


def test_pairs_set_wins_against_the_fit():
    board = rate([*match("a", "b", 7, 1, tied=2), *match("b", "c", 8, 2), *match("c", "a", 8, 2)]).board()
    assert {pair[:4] for pair in board.pairs} == {("a", "b", 10, 0.8), ("b", "c", 10, 0.8), ("a", "c", 10, 0.2)}
    assert [pair.expected for pair in board.pairs] == pytest.approx([0.5] * 3)


def split_tasks(won, lost):
    return [
        row for task in range(won + lost) for row in match("a", "b", *(90, 10)[:: 1 if task < won else -1], task=task)
    ]


def test_the_headline_interval_is_about_the_model_and_the_methods_stands_beside_it():
    board = rate(split_tasks(6, 4)).board()
    top = board.ratings[0]
    assert (board.estimator, board.other_estimator, codes(board)) == ("task", "sandwich", [])
    assert (round(top.high - top.elo), round(top.other.high - top.elo)) == (105, 11)
    assert (top.best_rank, top.worst_rank, len(board.too_close)) == (1, 2, 1)

    method = rate(split_tasks(6, 4), cluster="none").board()
    assert (method.estimator, method.other_estimator, codes(method)) == ("sandwich", "task", ["clustered_wider"])
    assert (method.ratings[0].high, method.ratings[0].other.high) == (top.other.high, top.high)
    assert (method.ratings[0].worst_rank, method.too_close) == (1, ())


@pytest.mark.parametrize("benchmark", ["3d", "vocal"])
@pytest.mark.parametrize("tasks", [2, 3, 55])
def test_the_headline_is_never_narrower_than_the_methods(benchmark, tasks):
    for seed in range(5):
        board = rate(simulated(FOUR, 600, seed, tasks=tasks), benchmark=benchmark).boards[0]
        assert board.estimator == "both"
        assert all(one.se >= one.other.se and one.low <= one.other.low for one in board.ratings)


def test_blank_cells_do_not_turn_clustering_off():
    few = rate([*split_tasks(6, 4), *match("a", "b", 2, 1)]).board()
    assert (few.ratings[0].high - few.ratings[0].elo, codes(few)) == (pytest.approx(105, abs=1), [])
    many = rate([*split_tasks(6, 4), *match("a", "b", 200, 200)]).board()
    assert (many.estimator, codes(many)) == ("task", ["not_clustered"])


def test_a_model_seen_on_few_tasks_has_a_wide_interval():
    field = as_rows(simulated(FOUR, 8000, tasks=40, scene_sd=150))

    def newcomer(*results):
        own = [row for task, result in enumerate(results) for row in match("new", "beta", *result, task=f"t{task}")]
        board = rate([*field, *own], cluster="task").board()
        return next(one for one in board.ratings if one.model == "new"), codes(board)

    alone, warnings = newcomer((200, 200))
    assert 90 < alone.se < 180 and warnings == ["cluster_fallback"]
    thrice, warnings = newcomer((60, 40), (40, 60), (70, 30))
    assert thrice.high - thrice.elo > 4.3 * thrice.se and warnings == []


def test_clustering_that_was_asked_for_needs_clusters():
    with pytest.raises(InputError, match="more than one rater"):
        rate(match("a", "b", 2, 2, rater="r"), cluster="rater")
    votes = [*match("a", "b", 2, 1, task="x", domain="Space"), *match("a", "b", 1, 2, task="y")]
    with pytest.raises(InputError, match="more than one task and rater"):
        rate(votes, cluster="both")
    assert [board.estimator for board in rate(votes, cluster="task").boards] == ["task", "sandwich"]


def test_every_model_is_accounted_for_on_every_board():
    votes = [*match("a", "b", 2, 1, domain="Space"), *match("a", "c", 2, 1), vote("a", "d", withdrawn="broken")]
    assert [[(one.model, one.reason) for one in board.unrated] for board in rate(votes).boards] == [
        [("d", "no_votes")],
        [("c", "no_votes"), ("d", "no_votes")],
    ]


def test_a_result_is_frozen_and_can_be_pickled():
    result = rate([*match("a", "b", 2, 1), vote(source="public")])
    assert pickle.loads(pickle.dumps(result)) == result
    with pytest.raises(TypeError):
        result.excluded["public"] = 0
    with pytest.raises(AttributeError):
        result.board("3d").ratings[0].elo = 0


@pytest.mark.parametrize(("votes", "warnings"), [(29, ["locked"]), (30, ["low_confidence"]), (100, [])])
def test_a_personal_board_unlocks_and_gains_confidence(votes, warnings):
    own = {"rater": "me", "source": "public"}
    rows = [*match("a", "b", 2, 1, genre="Pop", **own), *match("a", "b", 7, votes - 10, genre="Rock", **own)]
    result = rate([*rows, *match("a", "b", 500, 1, rater="other")], benchmark="vocal", rater="me")
    assert codes(result.boards[0]) == warnings
    if votes < 30:
        assert (len(result.boards), result.boards[0].ratings) == (1, ())
        assert result.excluded == {"other_rater": 501, "locked": 29}
    else:
        assert [(board.slice, board.ratings[0].model) for board in result.boards] == [
            ("all", "b"),
            ("Pop", "a"),
            ("Rock", "b"),
        ]
        assert codes(result.boards[1]) == ["low_confidence"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rater": "anne"}, "Did you mean 'anna'"),
        ({"rater": " "}, "is empty"),
        ({"benchmark": "vocal"}, "The votes are for 3d"),
        ({"benchmark": "music"}, "must be one of"),
        ({"cluster": "scene"}, "must be one of"),
        ({"min_votes": -1}, "0 or more"),
    ],
)
def test_options_that_fit_no_vote_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        rate([vote(rater="anna", benchmark="3d")], **options)


def test_simulated_votes_are_labelled_and_never_mix_with_real_ones():
    result = rate(match("a", "b", 2, 1, simulated=True, domain="Space"))
    assert result.simulated
    assert [codes(board) for board in result.boards] == [["simulated"]] * 2
    with pytest.raises(InputError, match=r"row 2, column simulated: .* row 1 is real"):
        rate([vote(simulated="false"), vote(simulated="true")])


def test_votes_under_mixed_conditions_count_and_warn():
    result = rate([*match("a", "b", 2, 1), vote("a", "b", mixed_conditions="three.js was upgraded", domain="Space")])
    assert result.rated_votes == 4
    for board in result.boards:
        [warning] = [warning for warning in board.warnings if warning.code == "mixed_conditions"]
        assert "1 vote" in warning.detail and "three.js was upgraded" in warning.detail


def test_the_audit_is_quiet_about_an_honest_panel():
    [audit] = rate(simulated(FOUR, 6000, tie_share=0.3)).audits
    assert (audit.raters, audit.tasks, audit.outlying_raters, audit.thin_pairs) == (30, 20, (), ())
    assert not audit.side_bias.is_significant


def test_the_audit_finds_a_contrarian_a_one_sided_rater_and_thin_pairs():
    votes = as_rows(simulated(FOUR, 3000))
    for row in votes:
        if row["rater"] == "r1":
            row["winner"] = "model_a" if FOUR[row["model_a"]] < FOUR[row["model_b"]] else "model_b"
        elif row["rater"] in ("r2", "r3"):
            row["winner"] = "model_a"
    [audit] = rate([*votes, *match("new", "alpha", 5, 4)]).audits
    found = {rater.rater: rater for rater in audit.outlying_raters}
    assert set(found) == {"r1", "r2", "r3"}
    assert (found["r1"].agreement, found["r2"].side_a) == (0, 1)
    assert audit.side_bias.is_significant and audit.side_bias.observed > audit.side_bias.expected
    assert (audit.thin_pair_count, audit.thin_pairs[-1]) == (4, ("alpha", "new", 9))


def test_settings_change_the_minimums():
    settings = RatingSettings(min_model_votes=3, min_genre_votes=3, min_genre_model_votes=4)
    overall, pop = rate(match("a", "b", 2, 1, genre="Pop"), benchmark="vocal", settings=settings).boards
    assert (len(overall.ratings), len(pop.unrated)) == (2, 2)


def test_a_name_typed_in_full_width_letters_is_the_same_model():
    result = rate([*match("alpha", "beta", 2, 1), *match("ａｌｐｈａ", "beta", 1, 0)])
    assert [(one.model, one.votes) for one in result.board().ratings] == [("alpha", 4), ("beta", 4)]
