"""A merge loses nothing, changes no source, and gives the same folder however often it is run or killed."""

import json
import os
import shutil
from itertools import count

import pytest

from harness.errors import AttemptHeld
from harness.ledger import Ledger
from harness.store import RunStore, Status
from harness.store.merge import merge
from paragone_base import InputError
from paragone_base.trees import hash_tree
from task_specs import Submissions
from tests.product.frozen import thawed
from tests.support.attempts import continue_conversation, edit_record, planned, store_conversation, store_track
from tests.support.cli import paragone

KEY = ("3d", "alpha", "cube")
WALTZ = "A slow waltz for a rainy harbour town"


@pytest.fixture
def here(tmp_path):
    return RunStore(tmp_path / "runs")


@pytest.fixture
def there(tmp_path):
    return RunStore(tmp_path / "there")


def merged(target, *sources):
    """Merge, and check what every merge promises. Returns the outcomes for attempts."""
    roots = [source.root for source in sources]
    before = [hash_tree(root) for root in (target.root, *roots)]
    dry = merge(roots, target.root, dry_run=True)
    assert hash_tree(target.root) == before[0]
    result = merge(roots, target.root)
    assert result.items == dry.items
    after = hash_tree(target.root)
    again = merge(roots, target.root)
    assert (again.problems, hash_tree(target.root)) == (result.problems, after)
    assert {item.outcome for item in again.items if item not in again.problems} <= {"unchanged"}
    assert [hash_tree(root) for root in roots] == before[1:]
    assert not (target.root / ".merging").exists()
    return [item.outcome for item in result.items if item.kind == "attempt"]


def copied(source, target):
    shutil.copytree(source.root, target.root, dirs_exist_ok=True)


def plan(store, spent=0, **fields):
    record = planned(**fields)
    with store.hold(record.benchmark, record.model, record.task) as hold:
        hold.save(record)
        if spent:
            hold.write("spending.jsonl", b'{"type": "reserved", "time": "now", "most_usd": %d}\n' % spent)


def library(store, tmp_path):
    (source := tmp_path / "three").mkdir(exist_ok=True)
    (source / "three.js").write_text("export {}")
    store.keep_vendor(source, name := hash_tree(source))
    return name


def same_files(one, other):
    return hash_tree(one.folder(*KEY)) == hash_tree(other.folder(*KEY))


def test_finished_work_beats_unbegun_work_in_either_direction(here, there):
    for task in "abcd":
        store_track(here, task.encode(), task=task)
    for task in "abe":
        plan(there, benchmark="vocal", task=task)
    assert merged(here, there) == ["unchanged", "unchanged", "added"]
    assert merged(there, here) == ["updated", "updated", "added", "added", "unchanged"]
    assert [stored.record.eligible for stored in there.attempts()] == [True] * 4 + [None]
    assert hash_tree(here.root) == hash_tree(there.root)


@pytest.mark.parametrize("finished", [True, False])
def test_two_real_attempts_clash_until_one_is_discarded(here, there, finished):
    store_conversation(here, {"index.html": b"mine"}, finished=finished)
    store_conversation(there, {"index.html": b"theirs"})
    store_conversation(there, task="sphere")
    mine = hash_tree(here.folder(*KEY))
    assert merged(here, there) == ["clash", "added"]
    (clash,) = merge([there.root], here.root).problems
    assert str(here.folder(*KEY)) in clash.detail and str(there.folder(*KEY)) in clash.detail
    assert hash_tree(here.folder(*KEY)) == mine

    here.discard(*KEY, "The other came first.")
    assert merged(here, there) == ["added", "unchanged"]
    assert same_files(here, there)


def test_a_clash_between_sources_brings_neither(here, there, tmp_path):
    store_track(there, b"one")
    store_track(third := RunStore(tmp_path / "third"), b"two")
    assert merged(here, there, third) == merged(here, third, there) == ["clash"]
    assert here.attempts() == []


@pytest.mark.parametrize("finished", [True, False])
def test_the_copy_that_got_further_wins(here, there, finished):
    record = store_conversation(here, finished=False).record
    copied(here, there)
    with (here.folder(*KEY) / "transcript.jsonl").open("ab") as file:
        file.write(b'{"type": "rep')
    continue_conversation(there, record, finished=finished)
    assert merged(there, here) == ["unchanged"]
    assert merged(here, there) == ["updated"]
    assert same_files(here, there)


def test_copies_that_were_both_resumed_clash_and_discarding_one_keeps_the_other(here, there):
    record = store_conversation(here, finished=False).record
    copied(here, there)
    continue_conversation(here, record, finished=False, text="Mine.")
    continue_conversation(there, record, text="Theirs.")
    assert merged(here, there) == ["clash"]
    here.discard(*KEY, "Resumed twice.")
    assert merged(here, there) == ["added"]
    assert here.attempts()[0].record.eligible


def test_a_discard_reaches_every_copy_and_is_never_undone(here, there, tmp_path):
    store_conversation(here)
    copied(here, there)
    copied(here, stale := RunStore(tmp_path / "stale"))
    there.discard(*KEY, "The wrong model.")
    assert merged(here, there) == ["set_aside"]
    assert merged(here, stale) == []
    assert (here.attempts(), [one.reason for one in here.discards()]) == ([], ["The wrong model."])

    store_conversation(there, {"index.html": b"again"})
    assert merged(stale, there) == ["set_aside", "added"]
    assert same_files(stale, there)


def test_an_attempt_that_was_discarded_in_both_folders_counts_once(here, there):
    store_conversation(here)
    copied(here, there)
    for store in (here, there):
        store.discard(*KEY, "A trial.")
    merged(here, there)
    assert len(here.discards()) == 1


@pytest.mark.parametrize("loser_is_target", [True, False])
def test_what_an_unbegun_attempt_spent_is_kept(here, there, loser_is_target):
    loser, winner = (here, there) if loser_is_target else (there, here)
    plan(loser, spent=2)
    store_conversation(winner)
    merged(here, there)
    assert here.attempts()[0].record.eligible
    assert [Ledger.read(one.folder).most_usd for one in here.discards()] == [2]


def test_spending_that_the_winner_has_on_its_own_ledger_is_not_kept_twice(here, there):
    plan(here, spent=2)
    copied(here, there)
    store_conversation(there)
    assert (merged(here, there), here.discards()) == (["updated"], [])


def test_a_playthrough_and_a_newer_verdict_reach_the_other_copy(here, there):
    store_conversation(here)
    copied(here, there)
    with here.hold(*KEY) as hold:
        hold.write("playthrough/frame-1.jpg", b"picture")
    with there.hold(*KEY) as hold:
        hold.write("check/verdict.json", b"newer")
        hold.update(eligible=False)
    assert merged(here, there) == merged(there, here) == ["updated"]
    assert same_files(here, there)
    (stored,) = here.attempts()
    assert (stored.record.eligible, (stored.folder / "playthrough/frame-1.jpg").exists()) == (False, True)


def test_one_entry_imported_in_two_places_is_no_clash(here, there):
    for store in (here, there):
        store_track(store, b"song", origin="imported")
    assert merged(here, there) == ["unchanged"]


def test_a_scene_comes_with_its_library_or_not_at_all(here, there, tmp_path):
    name = library(there, tmp_path)
    store_conversation(there, vendor=name)
    (there.vendor(name) / "three.js").write_text("exp")
    assert (merged(here, there), here.attempts()) == (["damaged"], [])
    (there.vendor(name) / "three.js").write_text("export {}")
    assert merged(here, there) == ["added"]
    (here.vendor(name) / "three.js").unlink()
    merged(here, there)
    assert hash_tree(here.vendor(name)) == name


def test_damage_on_either_side_holds_up_only_its_own_attempt(here, there):
    store_track(there, b"x" * 100_000, task="a").track.write_bytes(b"y" * 100_000)
    (store_track(there, b"b", task="b").folder / "attempt.json").write_text("{")
    edit_record(store_track(there, b"c", task="c").folder, format=2)
    shutil.copytree(store_track(there, b"d", task="d").folder, cut := here.folder("vocal", "alpha", "d"))
    (cut / "output/track.mp3").write_bytes(b"")
    store_track(there, b"e", task="e")
    assert merged(here, there) == ["damaged"] * 4 + ["added"]
    here.discard("vocal", "alpha", "d", "Cut.")
    merged(here, there)
    assert [stored.record.task for stored in here.attempts()] == ["d", "e"]


@pytest.mark.parametrize("side", ["here", "there"])
def test_a_running_attempt_is_left_alone(here, there, side):
    plan(here)
    store_conversation(there, finished=False)
    with {"here": here, "there": there}[side].hold(*KEY):
        for dry_run in (True, False):
            assert [item.outcome for item in merge([there.root], here.root, dry_run=dry_run).items] == ["running"]
    assert not here.find(*KEY).record.begun


def test_a_killed_runners_attempt_moves_without_its_litter(here, there):
    folder = store_conversation(there, finished=False).folder
    edit_record(folder, status="running")
    (folder / "lease/token").mkdir(parents=True)
    (folder / "workspace/link").symlink_to("/etc/hostname")
    assert merged(here, there) == ["added"]
    (stored,) = here.attempts()
    assert (stored.record.status, (stored.folder / "lease").exists()) == (Status.INTERRUPTED, False)
    assert (stored.folder / "workspace/link").is_symlink()


def test_prompts_come_with_their_decisions_and_those_that_disagree_clash(here, there):
    mine, theirs = Submissions(here.root), Submissions(there.root)
    texts = [WALTZ, "A fast polka for a crowded beer hall", "A lullaby for a tired lighthouse keeper"]
    waltz, polka, lullaby = (receipt.id for receipt in theirs.submit("vocal", texts))
    mine.submit("vocal", [WALTZ.lower(), texts[1]])
    theirs.approve("vocal", waltz, "folk")
    theirs.approve("vocal", polka, "folk")
    mine.reject("vocal", polka, "Too fast.")
    merged(here, there)
    assert [task.text for task in mine.approved("vocal")] == [WALTZ]
    assert [one.id for one in mine.pending("vocal")] == [lullaby]
    assert [(item.task, item.outcome) for item in merge([there.root], here.root).problems] == [(polka, "clash")]


class Killed(BaseException):
    pass


def test_a_merge_that_is_killed_at_any_rename_ends_the_same(here, there, tmp_path, monkeypatch):
    record = store_conversation(here, finished=False).record
    store_conversation(here, task="discarded")
    copied(here, there)
    plan(here, spent=1, task="planned")
    continue_conversation(there, record)
    there.discard("3d", "alpha", "discarded", "A trial.")
    store_conversation(there, task="planned", vendor=library(there, tmp_path))
    store_track(there, b"song")
    copied(here, whole := RunStore(tmp_path / "whole"))
    merge([there.root], whole.root)

    rename = os.rename
    for fatal in count(1):
        copied(here, killed := RunStore(tmp_path / f"killed-{fatal}"))
        calls, left = count(1), tmp_path / f"left-{fatal}"

        def dying(*arguments, calls=calls, fatal=fatal, killed=killed, left=left):
            if next(calls) == fatal:  # What a kill leaves is what is there before any handler runs.
                shutil.copytree(killed.root, left, ignore=shutil.ignore_patterns("holder.json"))
                raise Killed
            rename(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(os, "rename", dying)
            try:
                merge([there.root], killed.root)
                break
            except Killed:
                pass
        for root in (left, killed.root):
            assert not RunStore(root).scan(thorough=True).damaged
            assert not merge([there.root], root).problems
            assert hash_tree(root) == hash_tree(whole.root)
    assert fatal > 10


def test_two_merges_do_not_share_a_target(here, there):
    store_track(there, b"song")
    with pytest.raises(AttemptHeld):
        merge([there.root], here.root, progress=lambda done, total: merge([there.root], here.root))


def test_what_is_not_a_source_is_refused_before_anything_is_written(here, there, tmp_path):
    store_track(there, b"song")
    (demo := RunStore(tmp_path / "demo")).mark_as_demo()
    store_track(demo, b"tone")
    for sources, cause in [
        ([there.root, tmp_path / "gone"], "no runs folder at"),
        ([there.root / "vocal"], "Did you mean .*there"),
        ([there.root, demo.root], "holds the demo"),
    ]:
        with pytest.raises(InputError, match=cause):
            merge(sources, here.root)
    assert not here.root.exists()
    with pytest.raises(InputError, match="both a source and the target"):
        merge([there.root / "vocal/.."], there.root)
    with pytest.raises(InputError, match="holds the demo"):
        merge([demo.root], there.root)


def test_the_command_leaves_a_first_release_panel_alone_and_names_a_clash(there, tmp_path):
    runs = RunStore(thawed(tmp_path) / "runs")
    votes, old = hash_tree(runs.root / "panel"), runs.attempts("vocal")[0].record
    store_track(there, b"rival", model=old.model, task=old.task)
    store_track(there, b"song", model="new")
    done = paragone("merge", "there", cwd=tmp_path, expect=1)
    assert f"Clash: vocal {old.model} {old.task}" in done.stdout
    assert hash_tree(runs.root / "panel") == votes and runs.find("vocal", "new", "cube")

    done = paragone("merge", "runs", "--runs", "copy", "--json", cwd=tmp_path, expect=1)
    # The frozen scene has no library.
    assert [item["task"] for item in json.loads(done.stdout) if item["outcome"] != "added"] == ["black-hole"]
    assert "panel.db stay there" in done.stderr and not (tmp_path / "copy/panel").exists()
