"""Playthroughs: of folders, and of stored entries."""

import json
import shutil

import pytest
from PIL import Image

from harness.checker import Checker, Playthrough
from harness.checker.importing import import_scenes
from harness.store import RunStore
from paragone_base import MachineError
from task_specs import load_suite
from tests.support.cli import paragone
from tests.support.scenes import LOOP, cube, evidence, local_checker, write_scene

pytestmark = pytest.mark.sandbox

GAME = """
    const gl = renderer.getContext();
    const name = gl.getParameter(gl.getExtension('WEBGL_debug_renderer_info').UNMASKED_RENDERER_WEBGL);
    if (/SwiftShader/.test(name)) slow();
    start.onclick = () => { start.remove(); scene.background.set('green'); };
    onkeydown = ({code}) => code == 'ArrowLeft' && scene.background.set('blue');
    colour.onclick = () => scene.background.set('red');
    setTimeout(() => { cube.visible = false; cube.explode(); }, 26_000);"""
BUTTONS = "<button id=start>Start</button><button id=colour>Colour</button>"


def test_it_tries_what_a_voter_would_and_finds_what_comes_late(tmp_path):
    scene = write_scene(tmp_path / "scene", cube(GAME + LOOP, BUTTONS))
    result = paragone("play", scene, "--out", tmp_path / "out", "--json", "--sandbox", "local", cwd=tmp_path, expect=1)
    assert "Played 15 of 30 s." in result.stderr
    [played] = json.loads(result.stdout)
    assert played["scene"] == str(scene)
    assert [finding["code"] for finding in played["findings"]] == ["page_error", "blank"]
    assert played["findings"][0]["detail"].startswith("In the playthrough, between 23 and 30 s: Uncaught TypeError")
    pixels = [Image.open(frame).getpixel((20, 100)) for frame in played["frames"]]
    assert ["rgb"[pixel.index(max(pixel))] for pixel in pixels] == list("bgbbrr")
    stored = Playthrough.read(tmp_path / "out" / "scene")
    assert [(frame.seconds, frame.approximate) for frame in stored.frames] == [
        (s, False) for s in (4, 9, 15, 19, 23, 30)
    ]


def test_a_scene_that_reloads_and_then_stops_is_noted_and_flagged(tmp_path):
    script = """
        if (location.search) draw();
        else { setInterval(draw, 200); setTimeout(() => location.search = 'again', 6000); }
        new Worker(URL.createObjectURL(new Blob(['postMessage(1)'])));"""
    played = local_checker().play(write_scene(tmp_path / "scene", cube(script)), tmp_path / "out")
    assert ([finding.code for finding in played.findings], played.complete) == (["stopped_rendering"], True)
    assert [note[:27] for note in played.notes] == ["The page loaded anew after "]


def test_one_that_runs_out_of_time_keeps_what_it_has_and_blames_nobody(tmp_path):
    script = "new Worker(URL.createObjectURL(new Blob(['setInterval(() => {}, 16)'])));"
    scene = write_scene(tmp_path / "scene", cube(script + LOOP))
    played = local_checker(timeout=1).play(scene, evidence(scene))
    assert (played.findings, played.complete) == ([], False)
    assert played.frames and all(frame.approximate for frame in played.frames)
    assert "keeps real time" in played.notes[0] and "ran out of time" in played.notes[1]


def test_stored_entries_get_one_and_keep_their_verdicts(tmp_path, monkeypatch):
    def fail(*arguments):
        raise MachineError("The scene could not be played: no browser.")

    write_scene(tmp_path / "scenes" / "pinball", cube("setTimeout(() => late(), 28_000);" + LOOP))
    write_scene(tmp_path / "scenes" / "black-hole", cube("early();"))
    store = RunStore(tmp_path / "runs")
    with monkeypatch.context() as patch:
        patch.setattr(Checker, "play", fail)
        import_scenes(store, load_suite("3d"), "model", tmp_path / "scenes", local_checker)
    good, bad = (store.find("3d", "model", task) for task in ("pinball", "black-hole"))
    assert (good.record.eligible, good.record.flags, bad.record.eligible) == (True, [], False)
    assert "no browser" in Playthrough.read(good.folder / "playthrough").notes[0]
    shutil.rmtree(good.folder / "playthrough")
    verdict = (good.folder / "check" / "verdict.json").read_bytes()

    def play(expect):
        return json.loads(
            paragone("play", "--stored", "--json", "--sandbox", "local", cwd=tmp_path, expect=expect).stdout
        )

    assert [(played["task"], len(played["frames"])) for played in play(1)] == [("pinball", 6)]
    record = store.find("3d", "model", "pinball").record
    assert (record.eligible, record.reasons, [flag.code for flag in record.flags]) == (True, [], ["page_error"])
    assert (good.folder / "check" / "verdict.json").read_bytes() == verdict
    assert play(0) == []
    assert not (bad.folder / "playthrough").exists()
