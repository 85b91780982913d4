import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Barrier

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import AttemptHeld, LeaseLost
from harness.store import RunStore, Status, pooling_mismatches
from harness.store.lease import Lease, is_held
from harness.store.names import model_folder
from harness.store.transcript import TRANSCRIPT_FILE, read_lines
from paragone_base import InputError
from tests.support.attempts import planned, store_entry
from tests.support.cli import paragone

KEY = ("3d", "alpha", "cube")


@pytest.fixture
def store(tmp_path):
    return RunStore(tmp_path / "runs")


def move_holder_to_another_machine(folder, seconds_since_renewal):
    (file,) = folder.glob("lease/*/holder.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"host": "elsewhere"}))
    os.utime(file, (time.time() - seconds_since_renewal,) * 2)


names = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=300)


@given(names, names)
def test_a_models_folder_is_safe_and_its_own(first, second):
    folder = model_folder(first)
    assert folder.isascii() and len(folder) <= 64 and not set(folder) & set('/\\:*?"<>| ')
    assert not folder.startswith(".") and not folder.endswith(".")
    for other in {second, first.swapcase(), folder} - {first}:
        assert len(other) > 300 or model_folder(other).casefold() != folder.casefold()


def test_only_one_of_many_rivals_gets_an_attempt(store):
    barrier = Barrier(8)

    def compete(_):
        with ExitStack() as stack:
            barrier.wait()
            try:
                return bool(stack.enter_context(store.hold(*KEY)))
            except AttemptHeld:
                return False
            finally:
                barrier.wait()

    with ThreadPoolExecutor(8) as pool:
        for _ in range(10):
            assert sum(pool.map(compete, range(8))) == 1


def test_a_lease_that_is_released_while_it_is_looked_at_is_not_held(tmp_path, monkeypatch):
    lease, scandir = Lease(tmp_path), os.scandir
    assert is_held(tmp_path)
    monkeypatch.setattr(os, "scandir", lambda path: lease.close() or scandir(path))
    assert not is_held(tmp_path)


def test_a_killed_holder_on_this_machine_is_replaced_at_once(store):
    with store.hold(*KEY) as hold:
        hold.save(planned(status=Status.RUNNING))
    code = f"from harness.store import *\nwith RunStore({str(store.root)!r}).hold(*{KEY}): print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert store.find(*KEY).record.status == "running"
        with pytest.raises(AttemptHeld, match=str(holder.pid)), store.hold(*KEY):
            pass
        holder.kill()
    assert store.find(*KEY).record.status == "interrupted"
    with store.hold(*KEY) as hold:
        assert hold.exists


def test_a_holder_elsewhere_is_replaced_when_its_lease_expires_and_can_no_longer_write(store):
    with store.hold(*KEY) as old:
        old.save(planned())
        old.log("reply", by="old")
        (old.folder / "workspace").mkdir()
        with (old.folder / "workspace/work.txt").open("w", buffering=1) as still_open:
            still_open.write("before\n")
            move_holder_to_another_machine(old.folder, 1)
            with pytest.raises(AttemptHeld, match="elsewhere"), store.hold(*KEY):
                pass
            move_holder_to_another_machine(old.folder, 61)
            with store.hold(*KEY) as new:
                still_open.write("after\n")
                for write in (lambda: old.log("reply"), lambda: old.update(turns=9)):
                    with pytest.raises(LeaseLost):
                        write()
                old.remove("workspace")
                new.log("reply", by="new")
    stored = store.find(*KEY)
    assert [event["by"] for event in stored.events()] == ["old", "new"]
    assert stored.record.turns == 0
    assert (stored.folder / "workspace/work.txt").read_text() == "before\n"


def test_a_torn_last_line_is_dropped_but_damage_elsewhere_is_named(store):
    with store.hold(*KEY) as hold:
        hold.save(planned())
        hold.log("one")
    transcript = hold.folder / "transcript.jsonl"
    transcript.write_bytes(transcript.read_bytes() + b'{"type": "tw')
    with store.hold(*KEY) as hold:
        hold.log("three")
        assert [event["type"] for event in read_lines(hold.folder / TRANSCRIPT_FILE)] == ["one", "three"]
    transcript.write_bytes(b"oops\n" + transcript.read_bytes())
    with pytest.raises(InputError, match="Line 1"):
        list(store.find(*KEY).events())


def test_a_folder_is_replaced_whole_or_not_at_all(store):
    stored = store_entry(store, {"a": b"old"})
    with store.hold(*KEY) as hold, pytest.raises(RuntimeError), hold.replacing("output") as output:
        (output / "a").write_text("half")
        raise RuntimeError
    assert (stored.output / "a").read_text() == "old"

    shutil.copytree(stored.output, stored.folder / ".next-output")  # As a crash between the two renames leaves it.
    shutil.rmtree(stored.output)
    with store.hold(*KEY):
        assert (stored.output / "a").read_text() == "old"


def test_folders_from_two_machines_merge_but_a_renamed_copy_is_refused(store, tmp_path):
    store_entry(store, {})
    other = store_entry(RunStore(tmp_path / "other"), {}, model="Beta/2")
    shutil.copytree(tmp_path / "other", store.root, dirs_exist_ok=True)
    assert [stored.record.model for stored in store.attempts()] == ["Beta/2", "alpha"]
    shutil.copytree(other.folder, store.folder(*KEY).with_name("cube-copy"))
    with pytest.raises(InputError, match="belongs in"):
        store.attempts()


def test_discard_keeps_the_attempt_and_its_reason(store, tmp_path):
    store_entry(store, {"index.html": b"scene"})
    typed = ["discard", "3d", "--task", "cube", "--reason", "The provider served the wrong model."]
    assert "Did you mean 'alpha'" in paragone(*typed, "--model", "alpah", cwd=tmp_path, expect=2).stderr
    with store.hold(*KEY):
        paragone(*typed, "--model", "alpha", cwd=tmp_path, expect=3)
    paragone(*typed, "--model", "alpha", cwd=tmp_path)
    assert store.find(*KEY) is None
    assert (store.discarded()[0].output / "index.html").read_text() == "scene"
    assert "served the wrong model" in paragone("status", "--model", "alpha", cwd=tmp_path).stdout


def test_status_names_entries_made_under_different_conditions(store, tmp_path):
    for model, turns in [("alpha", 250), ("beta", 40)]:
        store_entry(store, {}, model=model, conditions={"limits": {"max_turns": turns}})
    store_entry(store, {}, model="beta", task="sphere", conditions={"limits": {"max_turns": 40}})
    assert [mismatch.task for mismatch in pooling_mismatches(one.record for one in store.attempts())] == ["cube"]
    assert "limits.max_turns: 250 for alpha; 40 for beta" in paragone("status", cwd=tmp_path).stdout


def test_imported_scenes_pool_only_with_each_other_and_on_the_same_libraries():
    def details(*others, benchmark="3d"):
        attempts = [
            planned(benchmark, model, status=Status.FINISHED, origin=origin, vendor=vendor)
            for model, (origin, vendor) in zip(["alpha", "beta"], [("imported", "old"), *others], strict=True)
        ]
        return [mismatch.detail for mismatch in pooling_mismatches(attempts)]

    assert details(("imported", "old")) == details(("generated", None), benchmark="vocal") == []
    assert details(("generated", "old")) == ["entries: imported for alpha; generated for beta"]
    assert details(("imported", "new")) == ["libraries: old for alpha; new for beta"]


def test_a_models_words_cannot_drive_the_terminal(store, tmp_path):
    store_entry(store, {}, status=Status.FAILED, detail="\x1b[2Jgone\nnext", started_at="2026-01-01")
    assert r"\x1b[2Jgone next" in paragone("status", cwd=tmp_path).stdout
