import codecs
import csv
import json

import pytest

from harness.store import RunStore
from paragone_base import InputError
from rating import rate
from tests.support.cli import paragone
from tests.support.panel import MODELS, add_entries, add_entry, mark_checks, new_voter, open_panel, sit
from voting import simulate_votes
from voting.export import read_votes, write_votes
from voting.overview import overview

FORMATS = ["csv", "tsv", "json", "jsonl", "parquet", "xlsx"]


def left_out(path):
    return {reason: count for reason, count in rate(path).excluded.items() if count}


def test_every_vote_is_exported_in_every_format_and_rating_decides_what_counts(make_panel, tmp_path):
    panel = make_panel(models=3, tasks=4, session_length=8, public=True)
    for suffix in FORMATS:
        assert panel.export(path := tmp_path / f"votes.{suffix}") == 0
        assert rate(path).boards == ()
    mark_checks(panel, "3d", 2)
    sit(panel, new_voter(panel, name="Ada"))
    sit(panel, new_voter(panel), rightly=False)
    sit(panel, withdrawn := new_voter(panel))
    sit(panel, panel.raters.identify(panel.raters.join_public("3d").token))
    assert panel.withdrawals.of_rater(withdrawn.id, "=A bot") == 8
    for suffix in FORMATS:
        assert panel.export(path := tmp_path / f"votes.{suffix}") == 32
        assert left_out(path) == {"withdrawn": 8, "public": 8, "failed_session": 8, "check": 2}
        assert not rate(path).simulated

    text = (tmp_path / "votes.csv").read_text(encoding="utf-8-sig")
    assert (tmp_path / "votes.csv").read_bytes().startswith(codecs.BOM_UTF8 + b"vote_id,")
    rows = list(csv.DictReader(text.splitlines()))
    assert "Ada" not in text
    assert {row["withdrawn"] for row in rows} == {"", "'=A bot"}
    assert all(row[name][0].isalpha() for row in rows for name in ("vote_id", "rater", "session"))
    assert (rows[0]["time"], rows[0]["domain"], rows[0]["genre"]) == ("2027-01-15T08:01:00Z", "Space", "")
    assert rows[0]["entry_a"] == panel.catalog.find("3d", rows[0]["model_a"], rows[0]["task"]).record.entry_hash


@pytest.mark.parametrize("suffix", FORMATS)
def test_an_export_never_replaces_votes_that_it_lacks(make_panel, tmp_path, suffix):
    panel, path = make_panel(tasks=2), tmp_path / f"votes.{suffix}"
    sit(panel, new_voter(panel))
    older = read_votes(panel.database)
    path.touch()
    panel.export(path)
    sit(panel, new_voter(panel))
    assert panel.export(path) == 12
    before = path.read_bytes()
    with pytest.raises(InputError, match="holds 6 votes that this export lacks"):
        write_votes(older * 2, path)
    with pytest.raises(InputError, match="holds 12 votes"):
        panel.export(path, "vocal")
    assert path.read_bytes() == before
    path.write_bytes(before[:-100])
    with pytest.raises(InputError, match="may hold votes"):
        panel.export(path)
    assert path.read_bytes() == before[:-100]


def test_a_new_export_keeps_typed_withdrawals_and_follows_the_panels_own(make_panel, tmp_path):
    panel, path, news = make_panel(tasks=2), tmp_path / "votes.csv", []

    def read():
        return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))

    sit(panel, new_voter(panel))
    sit(panel, bot := new_voter(panel))
    panel.withdrawals.of_rater(bot.id, "=A  bot, surely")
    panel.export(path)
    rows = read()
    rows[0]["withdrawn"], rows[1]["withdrawn"] = "Asked us to remove it", "rejected: a decision since undone"
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(reversed(rows))
    panel.withdrawals.of_rater(bot.id, None)
    sit(panel, new_voter(panel))
    for _ in range(2):
        assert panel.export(path, log=news.append) == 18
        withdrawn = {row["vote_id"]: row["withdrawn"] for row in read() if row["withdrawn"]}
        assert withdrawn == {rows[0]["vote_id"]: "Asked us to remove it"}
    assert news == [f"Withdrawals that were typed into {path}, and are kept: 1."] * 2


def test_votes_from_elsewhere_are_not_replaced_but_other_text_is(make_panel, tmp_path):
    panel, path = make_panel(tasks=1), tmp_path / "votes.csv"
    sit(panel, new_voter(panel))
    path.write_text("Left;Right;Winner\na;b;left\n")
    with pytest.raises(InputError, match="holds 1 vote that"):
        panel.export(path)
    path.write_text("to do: export\n")
    assert panel.export(path) == 3


def test_an_unknown_format_leaves_the_file_alone(make_panel):
    panel = make_panel()
    with pytest.raises(InputError, match=r"\.csv"):
        panel.export(panel.database.path)
    assert panel.review.standings()


def test_the_votes_of_a_replaced_entry_can_be_withdrawn_and_restored(make_panel, runs, tmp_path):
    panel = make_panel(tasks=2)
    sit(panel, new_voter(panel))
    old = panel.catalog.find("3d", MODELS[0], "task-0")
    add_entry(runs, "3d", MODELS[0], "task-0", {"index.html": b"again"})
    panel.catalog.refresh()
    assert [(row["id"], row["votes"]) for row in panel.departed("3d")] == [(old.id, 2)]
    with pytest.raises(InputError, match=f"--hash.*{old.hash[:12]}"):
        panel.withdrawals.find_entry("3d", MODELS[0], "task-0")
    assert panel.withdrawals.of_entry(panel.withdrawals.find_entry("3d", MODELS[0], "task-0", old.hash[:8]), "Old") == 2
    assert panel.departed("3d") == []
    path = tmp_path / "votes.csv"
    assert panel.export(path) == 6
    assert left_out(path) == {"withdrawn": 2}
    panel.withdrawals.of_entry(old.id, None)
    panel.export(path)
    assert left_out(path) == {}


def test_simulated_votes_are_labelled_kept_to_the_demo_and_recover_their_ratings(runs, tmp_path):
    elo = dict(zip(MODELS, [1300, 1100, 900, 700], strict=True))
    add_entries(runs, models=4, tasks=6)
    with pytest.raises(InputError, match="cannot mix"):
        simulate_votes(runs, "3d", elo)
    RunStore(runs).mark_as_demo()
    with open_panel(runs) as panel:
        panel.review.approve_all()
        assert simulate_votes(runs, "3d", elo) == panel.export(tmp_path / "votes.csv") == 12 * 32
    rated = rate(tmp_path / "votes.csv")
    assert rated.simulated
    assert (rated.sessions.passed, rated.sessions.failed) == (11, 1)
    assert [rating.model for rating in rated.board().ratings] == MODELS


def test_votes_on_a_rejected_or_discarded_entry_are_withdrawn_with_the_reason(make_panel, runs, tmp_path):
    panel, path = make_panel(tasks=3), tmp_path / "votes.csv"
    sit(panel, new_voter(panel))
    rejected = panel.catalog.find("3d", MODELS[0], "task-0")
    panel.review.reject(rejected, "Shows a logo")
    aside = panel.store.discard("3d", MODELS[1], "task-1", "Wrong settings")
    add_entry(runs, "3d", MODELS[1], "task-1", {"index.html": b"again"})
    panel.catalog.refresh()
    assert (panel.export(path), panel.departed("3d")) == (9, [])
    result = rate(path)
    assert {one.detail: one.votes for one in result.left_out} == {
        "rejected: Shows a logo": 2,
        "discarded: Wrong settings": 2,
    }
    shares = {one.model: (one.eligible, one.attempts, one.discards) for one in result.models}
    assert [shares[model] for model in MODELS[:3]] == [(2, 3, 0), (3, 3, 1), (3, 3, 0)]
    assert overview(panel.database, panel.catalog, "3d", panel.rating_settings).leaderboards.rated_votes == 5

    (aside / "attempt.json").write_text("{")
    panel.review.approve(rejected)
    panel.export(path)
    assert left_out(path) == {"withdrawn": 2}


def test_the_command_withdraws_what_failed_a_later_check_and_names_damage(make_panel, runs, tmp_path):
    panel = make_panel(tasks=2)
    sit(panel, new_voter(panel))
    with panel.store.hold("3d", MODELS[0], "task-0") as hold:
        hold.update(eligible=False, reasons=[{"code": "blank", "detail": "Only a widget shows."}])
    (panel.store.folder("3d", MODELS[1], "task-1") / "attempt.json").write_text("{")
    done = paragone("panel", "export", "--runs", runs, "--out", "votes.csv", cwd=tmp_path, expect=1)
    assert f"Damaged: 3d {MODELS[1]} task-1" in done.stderr
    result = rate(tmp_path / "votes.csv")
    assert (result.rated_votes, [one.detail for one in result.left_out]) == (4, ["failed: blank"])
    assert "damaged_attempts" in [warning.code for warning in result.board().warnings]


def test_the_attempts_go_beside_the_votes_and_a_vote_file_still_rates_alone(make_panel, tmp_path):
    panel = make_panel(tasks=2)
    sit(panel, new_voter(panel))
    panel.database.rows("UPDATE comparisons SET fps_a = 58.5")
    (shown,) = panel.database.rows("UPDATE comparisons SET state = 'reported' WHERE place = 0 RETURNING *")
    panel.database.rows(
        "INSERT INTO reports (comparison, rater, entry, note) VALUES (?, ?, ?, '')",
        *(shown["id"], shown["rater"], shown["entry_a"]),
    )
    (folder := tmp_path / "out").mkdir()
    panel.export(folder / "votes.json")
    assert [(row["fps_a"], row["fps_b"]) for row in json.loads((folder / "votes.json").read_text())] == [
        (58.5, None)
    ] * 5
    result = rate(sorted(folder.glob("*.json")))
    assert [source.name for source in result.inputs] == ["votes.json", "votes.attempts.json"]
    assert {one.model: (one.reports, one.shown) for one in result.models} == {
        model: (model == panel.catalog.get(shown["entry_a"]).model, 4) for model in MODELS[:3]
    }
    (folder / "votes.attempts.json").write_text('{"format": 1, "outcomes": [{"model": 3}]}')
    with pytest.raises(InputError, match=r"attempts\.json is damaged"):
        rate(folder / "votes.json")
    (folder / "votes.attempts.json").unlink()
    alone = rate(folder / "votes.json")
    assert (alone.rated_votes, alone.models, alone.board().ratings[0].with_failures) == (5, (), None)


@pytest.mark.parametrize("reason", ["-", "n/a", " None ", "no", "0"])
def test_a_reason_that_would_be_read_as_no_withdrawal_is_refused(make_panel, reason):
    panel = make_panel(models=2, tasks=1)
    with pytest.raises(InputError, match="would still count"):
        panel.withdrawals.of_rater(new_voter(panel).id, reason)
    assert panel.raters.listing()[0]["withdrawn"] is None
