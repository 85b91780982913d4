import re
import shutil

import pytest

from harness.store import RunStore
from paragone_base import InputError
from tests.support.panel import (
    MODELS,
    add_entries,
    add_entry,
    entries_of,
    mark_checks,
    new_voter,
    open_panel,
    scene,
    sit,
)
from voting.eligibility import Rejections, reviewed
from voting.export import read_votes
from voting.giveaways import find_giveaways


def states(panel):
    return {(one.entry.model, one.entry.task): one.state for one in panel.review.standings()}


def test_only_eligible_entries_are_reviewed_and_only_approved_ones_are_dealt(runs):
    add_entries(runs, models=3, tasks=1)
    add_entry(runs, "3d", MODELS[3], "task-0", {"index.html": b""}, eligible=False)
    assert not any(map(Rejections(runs).reason, RunStore(runs).attempts())) and not (runs / "panel").exists()
    with open_panel(runs) as panel:
        assert states(panel) == {(model, "task-0"): "waiting" for model in MODELS[:3]}
        assert sit(panel, new_voter(panel)) == []
        first, second, third = (panel.catalog.find("3d", model, "task-0") for model in MODELS[:3])
        panel.review.approve(first)
        panel.review.approve(second)
        with pytest.raises(InputError, match="Give a reason"):
            panel.review.reject(third, "  ")
        panel.review.reject(third, "Blank")
        assert panel.review.approve_all().approved == []
        assert len(sit(panel, new_voter(panel))) == 1
    assert [Rejections(runs).reason(entry.stored) for entry in (first, third)] == [None, "Blank"]


def test_an_approval_belongs_to_the_hash(make_panel, runs):
    panel = make_panel(models=2, tasks=2)
    assert set(states(panel).values()) == {"unseen"}
    add_entry(runs, "3d", MODELS[0], "task-0", {"index.html": b"made again"})
    (panel.catalog.find("3d", MODELS[0], "task-1").stored.output / "index.html").write_text("edited in place")
    assert sit(panel, new_voter(panel)) == []
    panel.catalog.refresh()
    assert states(panel)[MODELS[0], "task-0"] == "waiting"
    assert (MODELS[0], "task-1") not in states(panel)
    assert "has changed since it was" in panel.catalog.problems[0]


@pytest.mark.parametrize(
    ("files", "word"),
    [
        ({"index.html": b"<p>Built by Claude</p>"}, "claude"),
        ({"js/main.js": b"// Kestrel 9 wrote this"}, "kestrel-9"),
        ({"gpt-texture.png": b"\0"}, "gpt"),
        ({"a.png": b"\x89PNG\0\0Software: OpenAI Images\0"}, "openai"),
        ({"index.html": b"<footer>made by Google</footer>"}, "google"),
        ({"index.html": b"<meta charset=utf-8><p>audio studio</p><script>import.meta.url; xaxis</script>"}, None),
    ],
)
def test_giveaways_in_files(runs, files, word):
    add_entry(runs, "3d", MODELS[0], "cube", files)
    found = find_giveaways(RunStore(runs).find("3d", MODELS[0], "cube"))
    assert {giveaway.word for giveaway in found} == ({word} if word else set())


def test_approve_all_holds_what_a_scene_shows_unless_the_brief_asks_for_it(runs):
    for task, text in [("stars", "Show the constellation Gemini."), ("cube", "A cube.")]:
        folder = add_entry(runs, "3d", MODELS[0], task, {"index.html": scene()}, text=text)
        (folder / "check").mkdir()
        (folder / "check" / "text.txt").write_text("Gemini")
    with open_panel(runs) as panel:
        assert [str(found) for (found,) in panel.review.approve_all().held.values()] == [
            "'gemini' in what the scene shows"
        ]
        assert states(panel) == {(MODELS[0], "stars"): "unseen", (MODELS[0], "cube"): "waiting"}


def test_entries_made_under_different_conditions_need_an_override(runs):
    def add(model, turns):
        add_entry(runs, "3d", model, "cube", {"index.html": scene()}, conditions={"max_turns": turns})
        panel.review.approve_all()

    with open_panel(runs) as panel:
        add(MODELS[0], 250)
        add(MODELS[1], 20)
        assert sit(panel, new_voter(panel)) == []
        assert "max_turns: 20 for" in panel.warnings("3d")[0]
        with pytest.raises(InputError, match="Did you mean 'cube'"):
            panel.pools.allow_mixed("3d", "A pilot", ["cueb"])
        panel.pools.allow_mixed("3d", "A pilot")
        sit(panel, new_voter(panel))
        assert [tuple(row) for row in read_votes(panel.database, columns=["mixed_conditions"])] == [("max_turns",)]
        add(MODELS[2], 5)
        assert sit(panel, new_voter(panel)) == []


def test_pairs_with_strong_agreement_are_proposed_as_checks(make_panel):
    panel = make_panel(models=2, tasks=2)
    assert "no 3d check pairs" in panel.warnings("3d")[0]
    for _ in range(4):
        sit(panel, new_voter(panel))
    assert panel.checks.proposals("3d") == []
    sit(panel, new_voter(panel))
    assert [(one.winner.model, one.evidence) for one in panel.checks.proposals("3d")] == [
        (MODELS[0], "5 of 5 votes on this pair agree.")
    ] * 2
    mark_checks(panel, "3d", 1)
    assert [one.winner.task for one in panel.checks.proposals("3d")] == ["task-1"]
    sit(panel, new_voter(panel), rightly=False)
    assert panel.checks.proposals("3d") == []
    assert [(check.asked, check.agreed) for check in panel.checks.marked("3d")] == [(1, 0)]
    with pytest.raises(InputError, match="one task"):
        panel.checks.mark(panel.catalog.find("3d", MODELS[0], "task-0"), panel.catalog.find("3d", MODELS[1], "task-1"))


def test_a_report_from_a_voter_who_still_had_it_open_does_not_reopen_a_rejected_entry(make_panel):
    panel = make_panel(models=2, tasks=1)
    sit(panel, new_voter(panel))
    comparison = panel.sessions.current(voter := new_voter(panel), begin=True)
    panel.review.reject(rejected := entries_of(panel, comparison.id)[0], "Names its model")
    panel.database.clock.advance(30)
    panel.sessions.report(voter, comparison.id, "a")
    assert states(panel)[rejected.model, rejected.task] == "rejected"


def test_staff_are_warned_of_links_that_outlast_the_check_pairs(make_panel):
    panel = make_panel(tasks=5, session_length=8)
    mark_checks(panel, "3d", 5)
    assert panel.warnings("3d", sessions=2) == []
    assert panel.warnings("3d", sessions=None) == []
    assert "last a panelist 2 sessions" in panel.warnings("3d", sessions=3)[0]


def test_a_rejected_entry_is_not_eligible_until_it_is_made_again(make_panel, runs):
    def rulings():
        records = [stored.record for stored in reviewed(RunStore(runs).attempts(), runs)]
        return {record.task: (record.eligible, [reason.detail for reason in record.reasons]) for record in records}

    add_entry(runs, "3d", MODELS[0], "unhashed", {"index.html": b"old"}, entry_hash=None)
    panel = make_panel(models=1, tasks=2)
    for task in ("task-0", "unhashed"):
        panel.review.reject(panel.catalog.find("3d", MODELS[0], task), "No cube")
    assert rulings() == {"task-0": (False, ["No cube"]), "task-1": (True, []), "unhashed": (False, ["No cube"])}
    add_entry(runs, "3d", MODELS[0], "task-0", {"index.html": b"made again"})
    assert rulings()["task-0"] == (True, [])


def test_approve_all_names_damage_reports_progress_and_does_the_rest(runs, monkeypatch):
    monkeypatch.setattr("voting.catalog._BATCH", 2)
    add_entries(runs, models=1, tasks=6)
    add_entry(runs, "3d", MODELS[0], "task-6", {"index.html": scene()}, begun=True, started_at="2026-01-01T00:00:00Z")
    store, steps = RunStore(runs), []
    cut, lost, discarded = (store.folder("3d", MODELS[0], f"task-{number}") for number in (0, 3, 6))
    (cut / "attempt.json").write_text("{")
    (lost / "attempt.json").unlink()
    shutil.copytree(discarded, runs.parent / "copy")
    store.discard("3d", MODELS[0], "task-6", "A fault of ours")
    shutil.copytree(runs.parent / "copy", discarded)
    with open_panel(runs) as panel:
        approved = panel.review.approve_all(progress=lambda *step: steps.append(step)).approved
        assert [entry.task for entry in approved] == ["task-1", "task-2", "task-4", "task-5"]
        assert [re.search(r"task-\d", problem)[0] for problem in panel.catalog.problems] == [
            "task-0",
            "task-3",
            "task-6",
        ]
    assert steps == [(done, 4) for done in range(1, 5)]
