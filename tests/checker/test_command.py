"""`paragone check` and `paragone import 3d`, and the checker's own faults."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path
from threading import Event, Timer

import pytest

from harness.checker import Checker, Verdict
from harness.checker.importing import import_scenes
from harness.errors import Paused
from harness.store import RunStore
from paragone_base import InputError, MachineError
from paragone_base.trees import hash_tree
from sandboxes import Limits
from task_specs.tasks import Suite, Task
from tests.support.attempts import store_entry
from tests.support.cli import paragone
from tests.support.sandboxes import local_backend
from tests.support.scenes import LOOP, cube, local_checker, page, write_scene

pytestmark = pytest.mark.sandbox

THROWS = "<script>throw new Error('\\x1b[2J broken')</script>"
SUITE = Suite(
    "test", "1", "3d", tuple(Task("3d", name, "space", "A brief.", title=name) for name in ("black-hole", "moon"))
)


def test_check_rules_in_argument_order_and_leaves_the_scenes_alone(tmp_path):
    before = hash_tree(write_scene(tmp_path / "a" / "scene"))
    (tmp_path / "b" / "scene").mkdir(parents=True)
    os.truncate(write_scene(tmp_path / "big") / "index.html", 201 * 2**20)
    arguments = ["a/scene", "b/scene", "big", "--json", "--jobs", 2, "--out", "out", "--sandbox", "local"]
    results = json.loads(paragone("check", *arguments, cwd=tmp_path, expect=1).stdout)
    assert [(item["scene"], item["eligible"], [reason["code"] for reason in item["reasons"]]) for item in results] == [
        ("a/scene", True, []),
        ("b/scene", False, ["no_entry"]),
        ("big", False, ["too_large"]),
    ]
    kept = {file.name for file in (tmp_path / results[0]["evidence"]).iterdir()}
    assert kept == {"verdict.json", "screenshot.png", "canvas.png", "console.log", "text.txt"}
    assert hash_tree(tmp_path / "a" / "scene") == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Name one or more"),
        (["scene/index.html"], "Name its folder"),
        (["scene", "--timeout", "0"], "greater than 0"),
        (["scene", "--out", "."], "written into a scene"),
        (["--stored"], "holds no 3D entry"),
    ],
)
def test_bad_usage(arguments, cause, tmp_path):
    write_scene(tmp_path / "scene")
    assert cause in paragone("check", *arguments, cwd=tmp_path, expect=2).stderr


def test_stored_entries_are_ruled_on_again_with_the_libraries_that_they_were_built_on(tmp_path):
    store = RunStore(tmp_path / "runs")
    old = write_scene(tmp_path / "old", files={"three/build/three.module.js": "throw new Error('\\x1b[2J old three')"})
    store.keep_vendor(old, hash_tree(old))
    files = {"index.html": page("import 'three';").encode()}
    store_entry(store, files, model="old", vendor=hash_tree(old))
    edited = store_entry(store, files, model="edited")
    (edited.output / "index.html").write_text(cube())

    done = paragone("check", "--stored", "--sandbox", "local", cwd=tmp_path, expect=1)
    assert "has changed since it was stored" in done.stderr
    assert "ineligible (was eligible)" in done.stdout and done.stdout.endswith("Verdicts that changed: 1.\n")
    assert "\\x1b[2J old three" in done.stdout
    assert store.find("3d", "edited", "cube").record == edited.record
    ruled = store.find("3d", "old", "cube")
    assert ruled.record.eligible is False
    assert Verdict.read(ruled.folder / "check").reasons == ruled.record.reasons

    (store.vendor(hash_tree(old)) / "index.html").unlink()
    done = paragone("check", "--stored", "--model", "old", "--sandbox", "local", cwd=tmp_path, expect=2)
    assert "Restore it" in done.stderr


class BrokenBrowser:
    """The real back end, with another script in place of `chromium`."""

    def __init__(self, folder, script):
        shutil.copytree(Path(__file__).parents[2] / "sandboxes/inside/bin", folder)
        shutil.copy(folder / "chromium", folder / "real-chromium")
        (folder / "chromium").write_text(f"#!/bin/sh\n{script}\n")
        self.folder = folder

    def start(self, spec):
        return local_backend().start(
            replace(spec, read_only={**spec.read_only, "/opt/paragone/inside/bin": self.folder})
        )

    def __getattr__(self, name):
        return getattr(local_backend(), name)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo 'libnss3.so is missing' >&2; exit 127", "libnss3.so is missing"),
        ('exec real-chromium "$@" --use-gl=disabled', "cannot draw"),
    ],
    ids=["no browser", "no WebGL"],
)
def test_a_fault_of_the_checker_is_never_a_verdict(script, cause, tmp_path):
    checker = Checker(BrokenBrowser(tmp_path / "bin", script), local_checker().toolchain, Limits())
    store = RunStore(tmp_path / "runs")
    write_scene(tmp_path / "scenes" / "moon", THROWS)
    with pytest.raises(MachineError, match=cause):
        import_scenes(store, SUITE, "other", tmp_path / "scenes", lambda: checker)
    stored = store.find("3d", "other", "moon")
    assert stored.record.eligible is None
    assert Verdict.read(stored.folder / "check") is None


def test_a_fault_is_exit_3(tmp_path):
    write_scene(tmp_path / "scene")
    (tmp_path / "paragone.toml").write_text("[sandbox]\nprocesses = 16\n")
    done = paragone("check", "scene", "--json", "--sandbox", "local", "--out", "out", cwd=tmp_path, expect=3)
    assert "there is no verdict" in done.stderr
    assert not done.stdout
    assert not (tmp_path / "out").exists()


def test_a_check_can_be_cancelled(tmp_path):
    cancel = Event()
    Timer(0.5, cancel.set).start()
    with pytest.raises(Paused):
        local_checker().check(write_scene(tmp_path / "scene", "<p>"), tmp_path / "out", cancel=cancel)
    assert not (tmp_path / "out").exists()


def test_import_stores_checks_and_marks_scenes_once(tmp_path):
    write_scene(tmp_path / "in" / "Black Hole", cube(LOOP), {"vendor/three/copy.js": "not stored"})
    write_scene(tmp_path / "in" / "__MACOSX")
    (tmp_path / "in" / "pinball").mkdir()
    command = ["import", "3d", "--model", "Someone's model", "in", "--sandbox", "local", "--json"]
    first = json.loads(paragone(*command, cwd=tmp_path, expect=1).stdout)
    assert [(item["task"], item["status"], item["origin"], item["eligible"]) for item in first] == [
        ("black-hole", "finished", "imported", True),
        ("pinball", "finished", "imported", False),
    ]
    store = RunStore(tmp_path / "runs")
    stored = store.attempts()[0]
    assert stored.screenshot
    assert [file.name for file in stored.output.iterdir()] == ["index.html"]
    assert stored.record.entry_hash == hash_tree(stored.output)
    assert (store.vendor(stored.record.vendor) / "three/build/three.module.js").exists()

    paragone(*command, cwd=tmp_path, expect=1)
    write_scene(tmp_path / "in" / "pinball")
    assert "already has another attempt" in paragone(*command, cwd=tmp_path, expect=2).stderr
    assert store.attempts()[0].record == stored.record


def test_an_import_that_is_too_large_keeps_only_its_reason(tmp_path):
    os.truncate(write_scene(tmp_path / "in" / "moon") / "index.html", 201 * 2**20)
    [stored] = import_scenes(RunStore(tmp_path / "runs"), SUITE, "other", tmp_path / "in", local_checker)
    assert (stored.record.eligible, stored.record.reasons[0].code) == (False, "too_large")
    assert not stored.output.exists()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("black-hol/index.html", "Did you mean 'black-hole'"),
        ("black-hole.html", "is a bare page"),
        ("black-hole/dist/index.html", "Rename or move that page"),
        ("black-hole/vendor/gui.js", "would be lost"),
        ("MOON/index.html", "a second folder"),
    ],
)
def test_a_slip_in_an_import_is_refused_before_anything_is_stored(name, cause, tmp_path):
    write_scene(tmp_path / "in", files={"moon/index.html": cube(), name: cube()})
    with pytest.raises(InputError, match=cause):
        import_scenes(RunStore(tmp_path / "runs"), SUITE, "other", tmp_path / "in", local_checker)
    assert not (tmp_path / "runs").exists()
