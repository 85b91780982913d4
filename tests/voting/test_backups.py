"""Damage, reading without writing, backups and restores."""

import json
import os
import shutil
import time

import pytest

from paragone_base import InputError
from paragone_base.trees import hash_tree
from tests.support.cli import paragone
from tests.support.panel import add_entries, client_for, new_voter, open_panel, serving, sit
from voting import Panel
from voting.backups import AutomaticBackups, back_up, restore
from voting.database_file import DATABASE, DamagedDatabase
from voting.eligibility import Rejections
from voting.simulation import ManualClock

DAMAGE = {
    "emptied": lambda path: os.truncate(path, 0),
    "cut at a page": lambda path: os.truncate(path, 4096 * 5),
    "cut in a page": lambda path: os.truncate(path, path.stat().st_size - 100),
    "deleted": lambda path: path.unlink(),
}


def votes_in(runs):
    with Panel(runs, read_only=True) as panel:
        return sum(row["votes"] for row in panel.raters.listing())


@pytest.fixture
def voted(make_panel, runs):
    """A closed panel with 12 votes."""
    with make_panel() as panel:
        sit(panel, new_voter(panel))
    return runs


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_never_taken_for_no_votes_and_the_newest_whole_backup_mends_it(voted, damage):
    whole = back_up(voted)
    os.truncate(back_up(voted).path, 8192)
    DAMAGE[damage](voted / DATABASE)
    before = hash_tree(voted)
    for use in (Panel, votes_in, Rejections, back_up):
        with pytest.raises(DamagedDatabase, match="paragone panel restore"):
            use(voted)
    assert hash_tree(voted) == before
    assert restore(voted).backup == whole.path
    assert votes_in(voted) == 12


@pytest.mark.parametrize("left", [["db", "db-wal", "db-shm"], ["db", "db-wal"]])
def test_after_a_kill_a_reader_sees_the_log_and_changes_nothing(make_panel, runs, tmp_path, left):
    sit(panel := make_panel(), new_voter(panel))
    (killed := tmp_path / "killed" / "panel").mkdir(parents=True)
    for suffix in left:
        shutil.copy(runs / f"panel/panel.{suffix}", killed)
    before = hash_tree(killed)
    assert votes_in(killed.parent) == back_up(killed.parent, tmp_path / "copy.db").votes == 12
    assert hash_tree(killed) == before


def test_a_reader_makes_no_panel(runs):
    add_entries(runs)
    before = sorted(runs.rglob("*"))
    assert votes_in(runs) == 0
    with pytest.raises(InputError, match="no panel to back up"):
        back_up(runs)
    assert sorted(runs.rglob("*")) == before


def test_a_restore_after_a_kill_ignores_the_stale_log_and_keeps_the_later_votes(make_panel, runs, tmp_path):
    sit(panel := make_panel(), new_voter(panel))
    backup = back_up(runs, tmp_path / "copy.db")
    sit(panel, new_voter(panel))
    killed = shutil.copytree(runs, tmp_path / "killed")
    done = restore(killed, backup.path)
    assert (done.votes, done.votes_left_behind, votes_in(killed)) == (12, 12, 12)
    assert restore(killed, done.replaced).votes_left_behind == 0
    assert votes_in(killed) == 24


@pytest.mark.parametrize("damage", [None, "emptied", "deleted"])
def test_a_running_server_goes_on_from_a_restore(voted, damage):
    with open_panel(voted) as panel, serving(panel) as site, client_for(site.origin) as client:
        link = panel.raters.invite("3d")[0].url()
        backup = back_up(voted)
        sit(panel, panel.raters.identify(link.rpartition("/")[2]))
        if damage:
            DAMAGE[damage](voted / DATABASE)
            assert client.post(f"{link}/next", json={"begin": True}).status_code == 503
        restore(voted, backup.path)
        deadline = time.monotonic() + 60
        while (reply := client.post(f"{link}/next", json={"begin": True})).status_code != 200:
            assert time.monotonic() < deadline
            time.sleep(0.1)
        assert reply.json()["comparison"]["place"] == 0
        assert len(sit(panel, panel.raters.identify(link.rpartition("/")[2]))) == 12
    assert votes_in(voted) == 24


def test_a_bad_request_changes_nothing(voted, tmp_path):
    (text := tmp_path / "notes.db").write_text("Not a database.")
    before = hash_tree(voted)
    for action, message in [
        (lambda: back_up(voted, text), "replaces nothing"),
        (lambda: back_up(voted, voted / "panel/panel.db-wal"), "Paragone keeps"),
        (lambda: restore(voted, text), "The backup .* is damaged"),
        (lambda: restore(voted, tmp_path / "missing.db"), "no backup at"),
        (lambda: restore(voted), "is whole"),
    ]:
        with pytest.raises(InputError, match=message):
            action()
    assert (hash_tree(voted), text.read_text()) == (before, "Not a database.")


def test_the_server_keeps_recent_and_daily_backups(make_panel, runs):
    panel = make_panel()
    backups = AutomaticBackups(runs, clock := ManualClock(0))
    manual = back_up(runs, clock=clock).path
    for _ in range(10 * 4):
        new_voter(panel)
        backups.make()
        backups.make()
        clock.advance(6 * 3600)
    kept = [path.name[8:13] for path in sorted(manual.parent.glob("*-automatic.db"))]
    assert kept == ["04T18", "05T18", "06T18", "07T18", "08T18", "09T12", "09T18", "10T00", "10T06", "10T12", "10T18"]
    assert manual.exists()


def test_the_commands_restore_what_a_server_backed_up_by_itself(make_panel, runs):
    with make_panel() as panel, serving(panel):
        sit(panel, new_voter(panel))
    os.truncate(runs / DATABASE, 0)
    assert "it is empty" in paragone("panel", "raters", cwd=runs.parent, expect=2).stderr
    assert json.loads(paragone("panel", "restore", "--json", cwd=runs.parent).stdout)["votes"] == 12
    assert "copy.db: 12." in paragone("panel", "backup", "--out", "copy.db", cwd=runs.parent).stdout
