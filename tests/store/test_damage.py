"""Damage and mixing are noticed and named, and stay with the attempt that has them."""

import json
import shutil

import pytest

from harness.store import DamagedAttempt, RunStore, Status
from tests.product.frozen import thawed
from tests.support.attempts import edit_record, planned, store_conversation, store_entry, store_track

KEY = ("3d", "alpha", "cube")
LARGE = b"x" * 100_000


@pytest.fixture
def store(tmp_path):
    return RunStore(tmp_path / "runs")


@pytest.fixture
def other(tmp_path):
    return RunStore(tmp_path / "other")


def cut(path, share):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])


def keep_lines(path, count):
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:count]))


def problem(store, **options):
    (damage,) = store.scan(**options).damaged
    return damage.problem


HARMS = {
    "cut record": (lambda folder: cut(folder / "attempt.json", 0.5), "attempt.json is damaged"),
    "empty record": (lambda folder: cut(folder / "attempt.json", 0), "attempt.json is damaged"),
    "not a record": (lambda folder: (folder / "attempt.json").write_text("[1]"), "attempt.json is damaged"),
    "wrong field": (lambda folder: edit_record(folder, turns="many"), "its turns is missing or invalid"),
    "no record": (lambda folder: (folder / "attempt.json").unlink(), "attempt.json is missing"),
    "another's record": (lambda folder: edit_record(folder, task="sphere"), "belongs in"),
    "cut transcript": (lambda folder: cut(folder / "transcript.jsonl", 1 / 3), "shorter than its record says"),
    "cut at a line": (lambda folder: keep_lines(folder / "transcript.jsonl", -1), "shorter than its record says"),
    "no transcript": (lambda folder: (folder / "transcript.jsonl").unlink(), "transcript.jsonl is missing"),
    "no image": (lambda folder: shutil.rmtree(folder / "images"), "lacks images/"),
    "cut entry": (lambda folder: cut(folder / "output/index.html", 0.5), "output has changed"),
    "no entry": (lambda folder: shutil.rmtree(folder / "output"), "output is missing"),
}


@pytest.mark.parametrize("sizes_on_record", [True, False])
@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_attempt_is_named_bars_no_other_and_can_be_discarded(store, harm, sizes_on_record):
    folder = store_conversation(store, model="Alpha/1").folder
    store_conversation(store, model="Alpha/1", task="sphere")
    if not sizes_on_record:
        edit_record(folder, entry_bytes=None, transcript_bytes=None)
    assert not store.scan(thorough=True).damaged
    do, words = HARMS[harm]
    do(folder)

    scan = store.scan()
    assert [stored.record.task for stored in scan.attempts] == ["sphere"]
    assert [(damage.model, damage.task, damage.folder) for damage in scan.damaged] == [("Alpha/1", "cube", folder)]
    assert words in problem(store) and str(folder) in problem(store)
    with pytest.raises(DamagedAttempt, match=words):
        store.attempts()
    with pytest.raises(DamagedAttempt, match=words), store.hold("3d", "Alpha/1", "cube"):
        pass

    files = {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    aside = store.discard("3d", "Alpha/1", "cube", "The disk failed.")
    assert all((aside / name).read_bytes() == data for name, data in files.items())
    (discard,) = store.discards()
    assert (discard.model, discard.task, discard.reason) == ("Alpha/1", "cube", "The disk failed.")
    assert words in discard.damage
    store_conversation(store, model="Alpha/1")
    assert len(store.attempts()) == 2


def test_a_model_with_no_readable_record_is_discarded_by_either_name(store):
    for task in ("cube", "sphere"):
        cut(store_entry(store, {}, model="Alpha/1", task=task).folder / "attempt.json", 0.5)
    assert {damage.model for damage in store.scan(model="Alpha/1").damaged} == {"Alpha/1"}
    store.discard("3d", store.scan().damaged[0].model, "cube", "Cut.")
    store.discard("3d", "Alpha/1", "sphere", "Cut.")
    assert not store.scan().damaged and len(store.discards()) == 2


@pytest.mark.parametrize("lines", range(9))
def test_every_cut_of_the_first_releases_unfinished_transcript_is_damage(tmp_path, lines):
    store = RunStore(thawed(tmp_path) / "runs")
    keep_lines(store.folder("3d", "alpha", "pinball") / "transcript.jsonl", lines)
    with pytest.raises(DamagedAttempt, match="shorter than its record"), store.hold("3d", "alpha", "pinball"):
        pass


def test_a_transcript_that_is_cut_while_it_is_written_stays_damaged(store):
    store_conversation(store, finished=False)
    with store.hold(*KEY) as hold:
        keep_lines(hold.folder / "transcript.jsonl", 1)
        hold.log("pause")
        hold.update(status=Status.INTERRUPTED)
    assert "shorter" in problem(store)


def test_what_a_kill_leaves_is_not_damage(store):
    folder = store_conversation(store, finished=False).folder
    with (folder / "transcript.jsonl").open("ab") as file:
        file.write(b'{"type": "pause"}\n{"type": "rep')
    store.folder("3d", "alpha", "claimed").joinpath(".claim-1").mkdir(parents=True)
    with store.hold("3d", "alpha", "import") as hold:
        hold.save(planned(task="import", origin="imported"))
        hold.write("output/index.html", b"scene")
    with store.hold(*KEY) as hold:
        hold.update(status=Status.RUNNING)
    with store.hold(*KEY) as hold:
        hold.log("restart")
    assert len(store.attempts()) == 2


def test_large_files_are_read_only_when_their_size_is_wrong_or_the_check_is_thorough(store):
    scene = store_conversation(store, {"index.html": LARGE}, text=LARGE.decode())
    track = store_track(store, LARGE)
    for path in (
        scene.output / "index.html",
        scene.folder / "transcript.jsonl",
        track.track,
        track.folder / "original.wav",
    ):
        whole = path.read_bytes()
        path.write_bytes(b"?" + whole[1:])
        assert not store.scan().damaged
        assert path.name in problem(store, thorough=True) or "output has changed" in problem(store, thorough=True)
        path.write_bytes(whole[:-10])
        assert len(store.scan().damaged) == 1
        path.write_bytes(whole)


def test_a_large_track_of_the_first_release_must_fit_its_length(store):
    track = store_track(store, LARGE, details={"audio": {"source": {"seconds": 2.45}}})
    edit_record(track.folder, entry_bytes=None)
    track.track.write_bytes(b"?" + LARGE[1:])
    assert not store.scan().damaged
    cut(track.track, 0.9)
    assert "output has changed" in problem(store)


def test_a_large_transcript_of_the_first_release_must_have_its_end(store):
    folder = store_conversation(store, text=LARGE.decode()).folder
    edit_record(folder, transcript_bytes=None)
    assert not store.scan().damaged
    keep_lines(folder / "transcript.jsonl", -1)
    assert "shorter" in problem(store)


@pytest.mark.parametrize("sizes_on_record", [True, False])
def test_two_scenes_copied_into_one_folder_are_not_an_entry(store, other, sizes_on_record):
    store_conversation(store, {"index.html": LARGE, "mine.js": b"1"})
    theirs = store_conversation(other, {"index.html": LARGE, "theirs.js": b"2"})
    if not sizes_on_record:
        edit_record(theirs.folder, entry_bytes=None, transcript_bytes=None)
    shutil.copytree(other.root, store.root, dirs_exist_ok=True)
    assert "mixed with another entry's files" in problem(store)


MINE = {
    "track": lambda store: store_track(store, b"song"),
    "scene": lambda store: store_conversation(store),
    "unfinished scene": lambda store: store_conversation(store, finished=False),
}


@pytest.mark.parametrize("mine", MINE)
def test_an_unbegun_record_copied_over_work_is_noticed(store, other, mine):
    record = MINE[mine](store).record
    with other.hold(record.benchmark, record.model, record.task) as hold:
        hold.save(planned(record.benchmark, record.model, record.task))
    shutil.copytree(other.root, store.root, dirs_exist_ok=True)
    assert "mixes two attempts" in problem(store) and "paragone merge" in problem(store)


@pytest.mark.parametrize("sizes_on_record", [True, False])
def test_another_attempts_transcript_is_noticed(store, other, sizes_on_record):
    mine = store_conversation(store)
    if not sizes_on_record:
        edit_record(mine.folder, transcript_bytes=None)
    shutil.copy(store_conversation(other, turns=9, text="Longer.").folder / "transcript.jsonl", mine.folder)
    assert "its transcript is not the one" in problem(store)


def test_other_mixtures_are_noticed(store, other):
    store_track(store, b"one", task="two-originals")
    store_track(other, b"two", task="two-originals", extension="flac")
    store_track(store, b"one", task="refused")
    with other.hold("vocal", "alpha", "refused") as hold:
        hold.save(planned("vocal", task="refused", status=Status.REFUSED, eligible=False))
    store_conversation(store, task="resumed")
    store_conversation(other, task="resumed", finished=False)
    shutil.copytree(store_conversation(store, task="discarded").folder, other.folder("3d", "alpha", "discarded"))
    store.discard("3d", "alpha", "discarded", "The wrong model.")

    shutil.copytree(other.root, store.root, dirs_exist_ok=True)
    found = {damage.task: damage.problem for damage in store.scan().damaged}
    assert "both original.flac and original.wav" in found["two-originals"]
    assert "it has no entry, but it holds output" in found["refused"]
    assert "it has not finished, but it holds check" in found["resumed"]
    assert "a copy of the attempt that was discarded" in found["discarded"]


def test_a_lost_workspace_is_damage(store):
    shutil.rmtree(store_conversation(store, finished=False).folder / "workspace")
    assert "workspace is missing" in problem(store)


def test_a_newer_record_is_named_and_bars_no_other(store):
    edit_record(store_entry(store, {}).folder, format=2)
    store_entry(store, {}, task="sphere")
    assert len(store.scan().attempts) == 1 and "Upgrade Paragone" in problem(store)


def test_a_discard_whose_record_is_lost_still_counts(store):
    store_entry(store, {})
    (store.discard(*KEY, "A trial.") / "attempt.json").write_text(json.dumps({}))
    assert [(discard.model, discard.record) for discard in store.discards()] == [("alpha", None)]
    assert store.discarded() == []
