"""Each kind of fault, in a real page."""

import pytest

from sandboxes import Limits
from tests.support.scenes import LOOP, check_scene, cube, evidence, local_checker, page, write_scene

pytestmark = pytest.mark.sandbox

HUD = """<h1 style="position: fixed; top: 0; color: white; visibility: visible">Score: 0</h1>
<canvas id=map style="position: fixed; right: 0"></canvas>
<style>html, canvas { background: linear-gradient(red, blue) }
canvas { border: 9px solid green; border-radius: 40px }</style>
<script>map.getContext('2d').fillRect(9, 9, 50, 50)</script>"""

# The page, its only code, and words of the detail.
SCENES = {
    "drawing only off screen": (
        cube("renderer.setRenderTarget(new THREE.WebGLRenderTarget(8, 8));" + LOOP),
        "no_first_frame",
        "within 4 s",
    ),
    "an endless loop at the start": (cube("for (;;);"), "no_first_frame", "within 4 s"),
    "an endless loop later": (
        cube("draw(); setTimeout(() => { for (;;); }, 500);"),
        "stopped_rendering",
        "endless loop",
    ),
    "a loop that stops, while animation frames go on": (
        cube("let left = 5; renderer.setAnimationLoop(() => left-- > 0 && draw());"),
        "stopped_rendering",
        "after frame 5",
    ),
    "a blank canvas under a HUD": (cube("cube.visible = false;" + LOOP, HUD), "blank", "canvas shows only one colour"),
    "an exception after two seconds": (
        cube("draw(); setTimeout(() => cube.explode(), 2000);" + LOOP),
        "page_error",
        "TypeError: cube.explode is not a function at index.html:",
    ),
    "an exception before the first frame": (cube("await Promise.reject('No luck');"), "page_error", "No luck"),
    "a shader that does not compile, with three.js told not to look": (
        cube(
            "renderer.debug.checkShaderErrors = false;"
            "cube.material = new THREE.ShaderMaterial({fragmentShader: 'void main() { oops; }'});" + LOOP
        ),
        "page_error",
        "'oops' : undeclared identifier",
    ),
    "a missing file": (
        cube("new THREE.TextureLoader().load('maps/wood.png');" + LOOP),
        "missing_file",
        "'maps/wood.png'",
    ),
    "a library from another origin": (
        page("import 'http://127.0.0.1:9/three.js';"),
        "network",
        "http://127.0.0.1:9/three.js",
    ),
    "leaving for another origin": (cube("location = 'http://127.0.0.1:9/';"), "network", "127.0.0.1:9"),
    "a lost context": (
        cube("draw(); setTimeout(() => renderer.forceContextLoss(), 300);" + LOOP),
        "crashed",
        "context",
    ),
}


@pytest.mark.parametrize("name", SCENES)
def test_it_fails(name, tmp_path):
    html, code, words = SCENES[name]
    verdict = check_scene(write_scene(tmp_path / "scene", html), timeout=4)
    assert verdict.codes == [code]
    assert words in verdict.reasons[0].detail
    assert not verdict.eligible


def test_every_kind_of_request_to_another_origin_counts_even_when_caught(tmp_path):
    script = """
        const away = 'http://127.0.0.1:9';
        fetch(`${away}/fetch`).catch(() => {});
        new Image().src = `${away}/image`;
        navigator.sendBeacon(`${away}/beacon`);
        new WebSocket('ws://127.0.0.1:9/socket');
        open(`${away}/popup`);
        try { new RTCPeerConnection(); } catch {}
        new Worker('worker.js');"""
    worker = (
        "fetch('http://127.0.0.1:9/worker-fetch').catch(() => {}); new WebSocket('ws://127.0.0.1:9/worker-socket');"
    )
    verdict = check_scene(write_scene(tmp_path / "scene", cube(script + LOOP), {"worker.js": worker}))
    assert verdict.codes == ["network"]
    reached = {reason.detail.split()[-1].split("/")[-1] for reason in verdict.reasons}
    assert reached == {"fetch", "image", "beacon", "socket", "popup", "peer", "worker-fetch", "worker-socket"}


def test_errors_of_every_source_are_kept_through_a_flood_of_messages(tmp_path):
    script = """
        for (let n = 0; n < 5000; n++) console.log(n);
        console.log('x'.repeat(5e6));
        console.error('Logged %s', 'error');
        Promise.reject(new RangeError('Unhandled'));
        new Worker('worker.js');
        scene.add(new THREE.Mesh(cube.geometry, new THREE.ShaderMaterial({vertexShader: 'broken'})));
        fetch('/absolute.json');"""
    scene = write_scene(tmp_path / "scene", cube(script + LOOP), {"worker.js": "throw new Error('In a worker')"})
    verdict = check_scene(scene)
    details = "\n".join(f"{reason.code}: {reason.detail}" for reason in verdict.reasons)
    for words in ["Logged error", "RangeError: Unhandled", "In a worker", "Shader Error", "'/absolute.json'"]:
        assert words in details
    assert "127.0.0.1" not in details
    log = (evidence(scene) / "console.log").read_text()
    assert "Logged error" in log
    assert "more messages are left out" in log
    assert len(log) < 100_000
    assert (evidence(scene) / "screenshot.png").exists()


@pytest.mark.parametrize(
    ("hog", "limits"),
    [
        ("for (const kept = []; ; ) kept.push(new Uint8Array(2 ** 25).fill(1));", Limits(memory_mib=700)),
        ("'x'.repeat(2 ** 28).split('');", None),
    ],
    ids=["the sandbox's memory", "the engine's own limit"],
)
def test_a_crashed_tab_fails(hog, limits, tmp_path):
    scene = write_scene(tmp_path / "scene", cube(f"draw(); setTimeout(() => {{ {hog} }}, 200);"))
    assert check_scene(scene, limits=limits).codes == ["crashed"]


def test_settings_can_forgive_console_errors_and_withhold_input(tmp_path):
    settings = {"timeout": 4, "console_errors_fail": False, "give_input": False}
    scene = write_scene(tmp_path / "scene", cube("console.error('Forgiven'); onpointerdown = draw;"))
    assert check_scene(scene, **settings).codes == ["no_first_frame"]
    assert "[error] Forgiven" in (evidence(scene) / "console.log").read_text()
    assert "give_input = false, not true" in local_checker(**settings).deviations()[0]


def test_a_fault_after_early_input_stands_if_the_scene_cannot_start_without_input(tmp_path):
    scene = write_scene(tmp_path / "scene", cube("onpointerdown = () => { draw(); start(); };"))
    verdict = check_scene(scene, timeout=6)
    assert (verdict.codes, verdict.given_input) == (["page_error"], True)
