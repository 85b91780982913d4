from collections import Counter

import pytest

from tests.support.panel import MODELS, add_entries, cast, entries_of, mark_checks, new_voter, report, sit
from voting.errors import Refused
from voting.export import COLUMNS, read_votes
from voting.sessions import Pause


def exported(panel):
    return [dict(zip(COLUMNS, row, strict=True)) for row in read_votes(panel.database)]


def refusal(action, *arguments):
    with pytest.raises(Refused) as caught:
        action(*arguments)
    return caught.value.code


@pytest.mark.parametrize("benchmark", ["3d", "vocal"])
def test_a_session_is_32_comparisons_with_one_check_at_a_random_place_in_each_four(make_panel, benchmark):
    panel = make_panel(benchmark, models=4, tasks=24)
    mark_checks(panel, benchmark, 8)
    for _ in range(4):
        assert len(sit(panel, new_voter(panel, benchmark))) == 32
    places = [index % 32 for index, vote in enumerate(exported(panel)) if vote["check_answer"]]
    assert [place // 4 for place in places] == list(range(8)) * 4
    assert {place % 4 for place in places} == {0, 1, 2, 3}
    assert {vote["check_answer"] for vote in exported(panel)} == {None, "model_a", "model_b"}


def test_nobody_gets_a_pair_twice_and_every_pair_is_reached(make_panel):
    panel = make_panel(models=4, tasks=7)
    mark_checks(panel, "3d", 3)
    voter = new_voter(panel, sessions=3)
    pairs = [frozenset(entries_of(panel, one.id)) for one in sit(panel, voter) + sit(panel, voter)]
    assert len(pairs) == len(set(pairs)) == 6 * 7
    assert all(len({entry.task for entry in pair}) == 1 and len(pair) == 2 for pair in pairs)
    assert panel.sessions.current(voter, begin=True).reason == "exhausted"


def test_music_reveals_and_never_repeats_a_track_while_3d_never_reveals(make_panel, runs):
    add_entries(runs, "3d")
    panel = make_panel("vocal", models=4, tasks=5)
    mark_checks(panel, "vocal", 2)
    heard = [entry for one in sit(panel, new_voter(panel, "vocal")) for entry in entries_of(panel, one.id)]
    assert len(heard) == len(set(heard)) == 20

    for benchmark in ("vocal", "3d"):
        voter = new_voter(panel, benchmark)
        comparison = panel.sessions.current(voter, begin=True)
        models = tuple(entry.model for entry in entries_of(panel, comparison.id))
        assert cast(panel, voter, comparison).models == (models if benchmark == "vocal" else None)


def test_sides_are_random(make_panel):
    panel = make_panel(models=2, tasks=32)
    for _ in range(6):
        sit(panel, new_voter(panel))
    assert 70 < Counter(vote["model_a"] for vote in exported(panel))[MODELS[0]] < 122


@pytest.mark.parametrize(("benchmark", "gate"), [("3d", 30), ("instrumental", 10)])
def test_a_vote_sooner_than_is_possible_is_refused_and_times_are_stored(make_panel, benchmark, gate):
    panel = make_panel(benchmark, rating={"min_seconds_3d": 0, "min_seconds_music": 0})
    voter, clock, vote = new_voter(panel, benchmark), panel.database.clock, panel.sessions.vote
    comparison = panel.sessions.current(voter, begin=True).id
    clock.advance(2 * gate - 0.1)
    assert refusal(vote, voter, comparison, "a", gate, gate) == "too_soon"
    clock.advance(10)
    for seconds in [(gate - 0.01, gate), (gate, 0), (gate, gate + 20)]:
        assert refusal(vote, voter, comparison, "a", *seconds) == "too_soon"
    assert exported(panel) == []
    vote(voter, comparison, "b", gate + 1.5, gate + 4)
    (row,) = exported(panel)
    assert (row["winner"], row["seconds_a"], row["seconds_b"]) == ("model_b", gate + 1.5, gate + 4)


def test_the_comparison_that_was_fetched_ahead_comes_next_and_its_time_starts_then(make_panel):
    panel = make_panel()
    voter = new_voter(panel)
    first = panel.sessions.current(voter, begin=True)
    panel.database.clock.advance(1000)
    assert panel.sessions.current(voter) == first
    cast(panel, voter, first)
    second = panel.sessions.current(voter)
    assert second.media == first.ahead
    assert refusal(panel.sessions.vote, voter, second.id, "a", 30, 30) == "too_soon"


def test_a_repeated_vote_counts_once_even_after_close_and_nobody_votes_for_another(make_panel):
    panel = make_panel()
    voter, other = new_voter(panel), new_voter(panel)
    comparison, unfinished = (panel.sessions.current(one, begin=True) for one in (voter, other))
    assert refusal(cast, panel, other, comparison) == "moved_on"
    receipt = cast(panel, voter, comparison)
    panel.sessions.set_closed("3d", True)
    again, other_way = cast(panel, voter, comparison), cast(panel, voter, comparison, rightly=False)
    assert again == other_way == receipt
    assert (again.counted, other_way.counted) == (True, False)
    assert refusal(cast, panel, other, unfinished) == "closed"
    assert panel.sessions.current(other, begin=True).reason == "closed"
    assert len(exported(panel)) == 1
    panel.sessions.set_closed("3d", False)
    assert panel.sessions.current(other) == unfinished


def test_a_broken_entry_goes_to_review_casts_no_vote_and_is_not_dealt_to_that_voter_again(make_panel):
    panel = make_panel()
    voter = new_voter(panel)
    comparison = panel.sessions.current(voter, begin=True)
    broken = entries_of(panel, comparison.id)[1]
    panel.database.clock.advance(29)
    assert refusal(panel.sessions.report, voter, comparison.id, "b") == "too_soon"
    for _ in range(2):
        report(panel, voter, comparison, "b", "Black screen")
    assert refusal(report, panel, voter, comparison, "a") == "moved_on"
    assert refusal(cast, panel, voter, comparison) == "moved_on"
    assert exported(panel) == []
    assert (panel.review.standings()[0].entry, panel.review.standings()[0].state) == (broken, "reported")
    assert [report["note"] for report in panel.review.reports(broken)] == ["Black screen"]
    rest = sit(panel, voter)
    assert rest[0].place == 0
    assert len(rest) == 10
    assert all(broken not in entries_of(panel, one.id) for one in rest)


def test_reports_cannot_be_used_to_skip_checks(make_panel):
    panel = make_panel(models=4, tasks=12, session_length=4, reports_per_session=2)
    mark_checks(panel, "3d", 12)
    voter = new_voter(panel)
    is_check = "SELECT quality_check FROM comparisons WHERE id = ?"
    while not panel.database.value(is_check, (turn := panel.sessions.current(voter, begin=True)).id):
        cast(panel, voter, turn)
    report(panel, voter, turn)
    turn = panel.sessions.current(voter)
    assert panel.database.value(is_check, turn.id)
    report(panel, voter, turn)
    assert panel.sessions.current(voter).reason == "reports"


def test_an_entry_that_leaves_voting_takes_its_open_comparison_with_it(make_panel):
    panel = make_panel()
    voter = new_voter(panel)
    comparison = panel.sessions.current(voter, begin=True)
    rejected = entries_of(panel, comparison.id)[0]
    panel.review.reject(rejected, "Blank")
    assert panel.sessions.entry_behind(comparison.media[0]) is None
    assert refusal(cast, panel, voter, comparison) == "moved_on"
    assert all(rejected not in entries_of(panel, one.id) for one in sit(panel, voter))


def test_a_link_has_only_its_sessions_and_an_empty_pool_uses_none(make_panel, runs):
    panel = make_panel("vocal", session_length=4)
    voter = new_voter(panel, "3d", sessions=1)
    assert panel.sessions.current(voter) == Pause("ready", True, 0, None)
    assert panel.sessions.current(voter, begin=True) == Pause("exhausted", True, 0, None)
    add_entries(runs)
    panel.review.approve_all()
    assert len(sit(panel, voter)) == 4
    assert panel.sessions.current(voter, begin=True) == Pause("complete", False, 4, None)


@pytest.mark.parametrize("benchmark", ["3d", "vocal"])
@pytest.mark.parametrize(("checks", "sessions"), [(1, 1), (2, 1), (3, 1), (4, 2), (7, 3)])
def test_by_default_a_link_gives_the_sessions_that_the_checks_can_vouch_for(make_panel, benchmark, checks, sessions):
    panel = make_panel(benchmark, models=4, tasks=24, session_length=8)
    mark_checks(panel, benchmark, checks)
    voter = new_voter(panel, benchmark)
    assert [len(sit(panel, voter)) for _ in range(sessions + 1)] == [8] * sessions + [0]
    assert panel.sessions.current(voter) == Pause("complete", False, 8 * sessions, None)
    assert len({vote["session"] for vote in exported(panel) if vote["check_answer"]}) == sessions
    asked_for = new_voter(panel, benchmark, sessions=4)
    assert all(sit(panel, asked_for) for _ in range(4))


def test_a_link_has_no_limit_until_there_are_checks_and_more_checks_extend_it(make_panel):
    panel = make_panel(models=4, tasks=24, session_length=4)
    voter = new_voter(panel)
    assert all(sit(panel, voter) for _ in range(3))
    mark_checks(panel, "3d", 1)
    assert sit(panel, voter)
    assert not sit(panel, voter)
    mark_checks(panel, "3d", 8)
    assert sit(panel, voter)


@pytest.mark.parametrize(("benchmark", "models", "length"), [("3d", 3, 15), ("vocal", 3, 5), ("vocal", 4, 10)])
def test_the_stated_length_is_what_this_voter_gets(make_panel, benchmark, models, length):
    panel = make_panel(benchmark, models=models, tasks=5)
    mark_checks(panel, benchmark, 2)
    voter = new_voter(panel, benchmark)
    assert panel.sessions.comparisons_left(voter, 32) == length
    assert [one.length for one in sit(panel, voter)] == [length] * length
    assert panel.sessions.comparisons_left(voter, 32) == 0


def test_a_retired_check_judges_nobody_whether_dealt_ahead_or_on_screen(make_panel):
    panel = make_panel(models=4, tasks=12, session_length=4)
    mark_checks(panel, "3d", 1)
    voters = [new_voter(panel) for _ in range(12)]
    for voter in voters:
        panel.sessions.current(voter, begin=True)
    dealt = panel.database.rows("SELECT shown_at IS NULL FROM comparisons WHERE quality_check NOTNULL")
    assert {is_ahead for (is_ahead,) in dealt} == {0, 1}
    panel.checks.retire(panel.pools.get("3d").checks[0].id)
    assert all(len(sit(panel, voter, rightly=False)) == 4 for voter in voters)
    assert {vote["check_answer"] for vote in exported(panel)} == {None}


def test_public_votes_have_no_checks_and_do_not_steer_the_panel(make_panel):
    panel = make_panel(public=True)
    mark_checks(panel, "3d", 4)
    sit(panel, panel.raters.identify(panel.raters.join_public("3d").token))
    assert Counter((vote["source"], vote["check_answer"]) for vote in exported(panel)) == {("public", None): 12}
    assert panel.dealer.tally("3d", "panel").votes == 0
