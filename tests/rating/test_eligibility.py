from dataclasses import astuple

import numpy as np
import pytest

from paragone_base import InputError
from rating import RatingSettings, judge_sessions, rate
from rating.reading.sheets import Sheet
from tests.rating.votes import codes, match, panel_export, vote


def session(name, right, wrong, votes=4, **cells):
    checks = match("a", "b", right, wrong, check_answer="model_a")
    return [row | {"session": name} | cells for row in [*checks, *match("a", "b", votes // 2, votes // 2)]]


def test_a_vote_is_counted_under_the_first_reason_that_applies():
    faults = {
        "withdrawn": {"withdrawn": "broken"},
        "public": {"source": "Public"},
        "failed_session": {"session": "bad"},
        "check": {"check_answer": "model_b"},
        "too_short": {"seconds_b": 3},
        "same_model": {"system_b": "a"},
        "no_preference": {"preference": "BOTH_BAD"},
    }
    rows = [{"system_a": "a", "system_b": "b", "preference": "A"}]
    for fault in reversed(faults.values()):
        rows.append(rows[-1] | fault | {"vote_id": f"v{len(rows)}"})
    result = rate([*rows, rows[-1]])
    assert list(result.excluded.items()) == [(reason, 1) for reason in ["duplicate", *faults]]
    assert (result.rated_votes, result.rows) == (1, 9)


def test_a_panels_export():
    result = rate(panel_export())
    assert result.excluded == {"withdrawn": 1, "public": 16, "failed_session": 16, "check": 40, "too_short": 1}
    assert (result.sessions.passed, result.sessions.failed, result.sessions.unchecked) == (10, 1, 0)
    public = rate(panel_export(), include_public=True)
    assert public.rated_votes == result.rated_votes + 12
    assert all("public_counted" in codes(board) for board in public.boards)


def test_a_session_needs_three_quarters_of_the_checks_that_it_answered():
    votes = [*session("a", 6, 2), *session("b", 5, 3), *session("c", 1, 0), *session("d", 2, 1), *session("e", 0, 0)]
    assert [(one.session, one.right, one.checks, one.votes, one.verdict) for one in judge_sessions(votes)] == [
        ("a", 6, 8, 12, "passed"),
        ("b", 5, 8, 12, "failed"),
        ("c", 1, 1, 5, "passed"),
        ("d", 2, 3, 7, "failed"),
        ("e", 0, 0, 4, "unchecked"),
    ]
    result = rate([*votes, vote("a", "b")])
    assert result.excluded == {"failed_session": 19, "check": 9}
    assert [one.session for one in result.sessions.failures] == ["b", "d"]
    assert (result.sessions.unchecked, result.sessions.unchecked_votes) == (1, 5)


def test_the_pass_mark_is_exact():
    settings = RatingSettings(pass_share=0.28)
    assert settings.passes(7, 25) and not settings.passes(6, 25)


def test_raters_who_share_a_session_number_are_judged_apart():
    votes = [*session("1", 4, 0, rater="good"), *session("1", 0, 4, rater="poor")]
    assert [(one.rater, one.verdict) for one in judge_sessions(votes)] == [("good", "passed"), ("poor", "failed")]


def test_withdrawn_and_repeated_checks_do_not_fail_a_session():
    wrong = vote("a", "b", "model_b", check_answer="model_a", session="s")
    votes = [*session("s", 3, 0), *[wrong | {"vote_id": "v"}] * 2, wrong | {"withdrawn": "broken"}]
    assert [(one.checks, one.verdict) for one in judge_sessions(votes)] == [(4, "passed")]


def test_checks_without_a_session_fail_nothing_and_warn():
    result = rate(session("", 0, 4))
    assert (result.excluded, codes(result.board())) == ({"check": 4}, ["checks_without_session"])


@pytest.mark.parametrize(("benchmark", "gate"), [("3d", 30), ("vocal", 10), ("instrumental", 10)])
def test_each_side_needs_the_minimum_time(benchmark, gate):
    times = [(gate, gate), (gate - 0.01, 99), (99, 0), (None, None), (None, 1)]
    result = rate([vote(seconds_a=a, seconds_b=b, benchmark=benchmark) for a, b in times])
    assert (result.rated_votes, result.excluded) == (2, {"too_short": 3})


@pytest.mark.parametrize("empty", ["", "NA", "null", None, float("nan")])
def test_empty_cells_exclude_nothing(empty):
    cells = dict.fromkeys(["source", "check_answer", "seconds_a", "withdrawn", "benchmark", "simulated"], empty)
    assert rate([vote(**cells), vote(**cells | {"withdrawn": "FALSE"})]).rated_votes == 2


def test_a_vote_id_counts_once_and_rows_without_one_always():
    result = rate([vote(vote_id="v1", time="2026-01-02T03:04:05Z"), vote(vote_id="v1", time="2026-01-02 03:04:05")] * 2)
    assert result.excluded == {"duplicate": 3}
    assert rate([vote(vote_id=""), vote(vote_id=""), vote()]).rated_votes == 3


@pytest.mark.parametrize(
    "change", [{"winner": "tie"}, {"seconds_a": 41}, {"withdrawn": "x"}, {"time": "2026-01-03"}, {"entry_a": "f0"}]
)
def test_rows_with_one_vote_id_must_agree(change):
    row = vote(vote_id="v1", seconds_a=40, time="2026-01-02", entry_a="e1")
    with pytest.raises(InputError, match=f"row 3, column {next(iter(change))}: .* row 1, .* 'v1'"):
        rate([row, vote(vote_id="v2"), row | change])


def test_ids_whose_hashes_collide_are_not_duplicates(monkeypatch):
    monkeypatch.setattr(Sheet, "vote_ids", lambda sheet, beside_scans: np.ones(sheet.rows, dtype=np.uint64))
    assert rate([vote(vote_id=name) for name in "abca"]).excluded == {"duplicate": 1}


def test_the_benchmark_option_filters_and_fills_in():
    votes = [vote(benchmark="3d"), vote(benchmark="vocal"), vote()]
    result = rate(votes, benchmark="vocal")
    assert (result.board("vocal").votes, result.excluded) == (2, {"other_benchmark": 1})
    with pytest.raises(InputError, match="row 3, column benchmark"):
        rate(votes)


def test_no_votes_are_not_an_error():
    assert rate([]).boards == rate([], rater="anna", anchor="a", cluster="both").boards == judge_sessions([]) == ()
    assert codes(rate([vote(source="public")]).board()) == ["no_votes"]


def test_a_session_with_no_checks_takes_the_verdict_of_its_raters_other_checks():
    checks = {"good": [(4, 0)], "poor": [(0, 4)], "slipped": [(8, 0), (1, 1)], "lucky": [(1, 0), (2, 6)], "new": []}
    votes = [
        row
        for rater, results in checks.items()
        for number, result in enumerate([(0, 0), *results])
        for row in session(str(number), *result, rater=rater)
    ]
    verdicts = {one.rater: one.verdict for one in judge_sessions(votes) if not one.checks}
    assert verdicts == {"good": "passed", "poor": "failed", "slipped": "passed", "lucky": "failed", "new": "unchecked"}
    result = rate(votes)
    assert (result.rated_votes, result.sessions.unchecked_votes) == (24, 4)


@pytest.mark.parametrize(
    "respelled",
    [
        "3/4/26 10:15",
        "04.03.2026 10:15",
        "46085.4273",
        "2026-03-04 10:15",
        "2026-03-04",
        "2026-03-04 15:45:20",
        "4 Mar",
    ],
)
def test_a_respelled_date_is_the_same_vote(respelled):
    votes = [vote(vote_id="v1", time="2026-03-04T10:15:20Z", simulated="true")]
    votes.append(votes[0] | {"time": respelled, "simulated": "TRUE"})
    assert rate(votes).excluded == {"duplicate": 1}


def test_votes_left_out_are_counted_by_benchmark_with_staffs_reasons():
    votes = [
        *match("a", "b", 2, 0, benchmark="vocal", withdrawn="rejected: silent"),
        vote(benchmark="vocal", withdrawn="A bot"),
        vote(benchmark="3d", source="public"),
    ]
    assert [astuple(one) for one in rate(votes).left_out] == [
        ("3d", "public", 1, ""),
        ("vocal", "withdrawn", 2, "rejected: silent"),
        ("vocal", "withdrawn", 1, "A bot"),
    ]
