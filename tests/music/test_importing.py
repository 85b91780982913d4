import json

import pytest

from harness.music import MusicSettings
from harness.music.importing import import_tracks, match_files
from harness.store import RunStore
from paragone_base import InputError
from paragone_base.trees import hash_tree
from task_specs import Suite, Task, load_suite
from tests.support.cli import paragone
from tests.support.music_audio import encoded, tone, tone_bytes, wav

SUITE = Suite("test", "1", "vocal", tuple(Task("vocal", f"song-{n}", "Pop", f"Song {n}") for n in range(1, 4)))


@pytest.fixture
def store(tmp_path):
    return RunStore(tmp_path / "runs")


@pytest.fixture
def take_in(tmp_path, store):
    def imported(files):
        (folder := tmp_path / "downloads").mkdir(exist_ok=True)
        for name, data in files.items():
            (folder / name).write_bytes(data)
        return import_tracks(store, SUITE, "Suno v5", match_files(SUITE, folder), MusicSettings())

    return imported


def test_names_are_matched_as_people_type_them(take_in):
    misnamed = wav(tone())
    beside = {"song-1.txt": b"La la", "song_2.txt": b"La", "._song-1.mp3": b"\0"}
    attempts = take_in({"Song 1.MP3": tone_bytes(300), "song_2.mp3": misnamed, "song-3": tone_bytes(500), **beside})
    assert [(s.record.task, s.record.origin, s.record.eligible) for s in attempts] == [
        (f"song-{n}", "imported", True) for n in (1, 2, 3)
    ]
    assert (attempts[1].folder / "original.wav").read_bytes() == misnamed


def test_a_file_that_is_not_audio_uses_up_nothing(take_in, store):
    broken, silent, good = take_in({"song-1.mp3": b"<html>", "song-2.wav": wav(tone() * 0), "song-3.mp3": tone_bytes()})
    assert ("not audio" in broken.record.detail, store.find("vocal", "Suno v5", "song-1")) == (True, None)
    assert (silent.record.eligible, good.record.eligible) == (False, True)
    assert take_in({"song-1.mp3": tone_bytes(300)})[0].record.eligible


def test_a_damaged_attempt_is_left_alone_and_the_rest_are_imported(take_in):
    (first,) = take_in({"song-1.mp3": tone_bytes(300)})
    (first.folder / "attempt.json").write_text("{")
    damaged, good = take_in({"song-2.mp3": tone_bytes(500)})
    assert ("attempt.json is damaged" in damaged.record.detail, good.record.eligible) == (True, True)
    assert (first.folder / "attempt.json").read_text() == "{"


def test_the_same_import_changes_nothing_and_another_track_is_refused(take_in, store):
    (first,) = take_in({"song-2.mp3": tone_bytes()})
    assert take_in({})[0].record == first.record
    with pytest.raises(InputError, match="paragone discard"):
        take_in({"song-1.mp3": tone_bytes(300), "song-2.mp3": tone_bytes(500)})
    assert store.attempts() == [first]


def test_two_tracks_for_one_prompt_are_refused_before_any_work(take_in, store):
    with pytest.raises(InputError, match="both for song-2"):
        take_in({"song-1.mp3": tone_bytes(), "song-2.mp3": tone_bytes(), "SONG-2.wav": wav(tone())})
    assert not store.root.exists()


def test_a_copy_with_other_tags_is_flagged(take_in):
    attempts = take_in({f"song-{n}.mp3": encoded(tone(), tags={"title": f"Take {n}"}) for n in (1, 2)})
    assert sum(flag.code == "duplicate" for stored in attempts for flag in stored.record.flags) == 1


def test_the_demo_takes_no_imports(take_in, store):
    store.mark_as_demo()
    with pytest.raises(InputError, match="holds the demo"):
        take_in({"song-1.mp3": tone_bytes()})


def test_the_command_lists_what_is_left_over_and_mono_can_be_corrected_later(tmp_path, store):
    first, second, *_ = (task.id for task in load_suite("vocal").tasks)
    (folder := tmp_path / "downloads").mkdir()
    (folder / f"{second} (1).mp3").write_bytes(tone_bytes())
    command = ["import", "vocal", "--model", "Udio 1.5", "downloads", "--json"]
    assert "No file in downloads is named after a prompt" in paragone(*command, cwd=tmp_path, expect=2).stderr

    (folder / f"{first}.wav").write_bytes(wav(tone(channels=1)))
    done = paragone(*command, cwd=tmp_path)
    (row,) = json.loads(done.stdout)
    assert (row["model"], row["task"], row["status"], row["origin"]) == ("Udio 1.5", first, "finished", "imported")
    assert [flag["code"] for flag in row["flags"]] == ["length", "mono"]
    assert f"{second} (1).mp3 matches no prompt. If it is for {second}, give" in done.stderr
    assert done.stderr.partition("Prompts with no file")[2].partition(": ")[2].startswith(second)

    paragone("normalize", "--stored", "--dual-mono", cwd=tmp_path)
    (stored,) = store.attempts()
    assert ([flag.code for flag in stored.record.flags], stored.record.eligible) == (["length"], True)
    assert stored.record.details["audio"]["gain_db"] == pytest.approx(7, abs=0.1)
    assert stored.record.entry_hash == hash_tree(stored.output)
