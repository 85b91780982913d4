"""`preview`, as a model runs it in its sandbox."""

import io
import json
import re
from contextlib import closing

import pytest
from PIL import Image

from harness.agent.environment import SceneEnvironment
from harness.store.comparison import differences
from paragone_base.settings import Settings
from tests.support.scenes import LOOP, cube, write_scene

pytestmark = pytest.mark.sandbox


def test_it_gives_the_verdict_then_takes_the_steps_in_order(sandbox, workspace):
    script = """
        for (const type of ['click', 'wheel', 'keydown', 'keyup'])
          addEventListener(type, event => console.log(type, event.code ?? event.deltaY ?? `${event.x},${event.y}`));
        addEventListener('keydown', ({key}) => { key === ' ' ? scene.background.set('red') : jump(); draw(); });"""
    write_scene(workspace / "output", cube(script + LOOP))
    result = sandbox.run("preview --click 10,20 --key space:0.2 --drag 1,1,50,60 --scroll -120 --wait 0.1 --key w", 800)
    assert result.exit_code == 1, result.stderr
    assert re.match(
        r"Opening the scene.\n((First frame|Loaded) after .*\n){2}A frame every .*\nVerdict: eligible", result.stdout
    )
    assert re.search(
        r"Step 6, key w: /tmp/preview/step-6.png .*\n  page_error: Uncaught ReferenceError: jump", result.stdout
    )
    logged = [line.removeprefix("[log] ") for line in result.stdout.splitlines() if line.startswith("[log]")]
    assert logged[:5] == ["click 10,20", "keydown Space", "keyup Space", "click 50,60", "wheel -120"]

    def corner(name):
        return Image.open(io.BytesIO(sandbox.read_file(f"/tmp/preview/{name}.png", 2**24))).getpixel((3, 3))[:3]

    assert [corner("screenshot"), corner("step-1"), corner("step-2")] == [(17, 34, 51), (17, 34, 51), (255, 0, 0)]

    result = sandbox.run("preview /tmp/nothing; echo $?; ls /tmp/preview; pgrep -cr RSD chromium", 800)
    assert result.stdout == "Verdict: NOT eligible\n  no_entry: There is no index.html.\n1\n0\n"


def test_it_names_links_which_the_entry_will_not_have(sandbox):
    links = "ln -s /etc/hosts models/ship.glb; ln -s /etc textures; ln -s /opt/vendor vendor"
    result = sandbox.run(f"mkdir -p /tmp/scene/models; cd /tmp/scene; touch own.js; {links}; preview .", 800)
    named = [line.split()[1] for line in result.stdout.splitlines() if "is a link" in line]
    assert named == ["/tmp/scene/textures", "/tmp/scene/models/ship.glb"]


def test_bad_usage_names_its_cause(sandbox):
    causes = {
        "--click 5": "X,Y",
        "--click 1280,0": "outside the window",
        "--key Jump": "no key",
        "--wait nan": "SECONDS",
        "--key w+:2": "no key",
        "--playthrough --wait 1": "steps of its own",
    }
    for arguments, cause in causes.items():
        result = sandbox.run(f"preview {arguments}", 800)
        assert result.exit_code == 2
        assert cause in result.stderr.splitlines()[-1]


def test_it_and_the_instructions_follow_the_settings_of_the_check(workspace):
    usual = SceneEnvironment.open(Settings(), "local")
    changed = SceneEnvironment.open(
        Settings({"check": {"timeout": 2, "console_errors_fail": False, "give_input": False}}), "local"
    )
    for words in ["within 60 seconds", "a click or a drag", "no console error"]:
        assert words in usual.instructions and words not in changed.instructions
    assert "within 2 seconds, and keep drawing, all without a click" in changed.instructions
    assert "check.timeout was unset and is now 2.0" in differences(usual.conditions, changed.conditions)

    write_scene(workspace / "output", cube("console.error('Forgiven'); onpointerdown = draw;"))
    with closing(changed.sandbox_on(workspace)) as sandbox:
        verdict = sandbox.run("preview", 800).stdout
    assert "Verdict: NOT eligible\n  no_first_frame: No WebGL frame was drawn to a canvas within 2 s" in verdict


CLOCKS = """
    const began = [performance.now(), Date.now(), +new Date(), document.timeline.currentTime];
    const sound = new AudioContext(), held = new Set(), log = window.log = {frames: 0, both: 0, ticks: 0, repeats: 0};
    const heard = sound.currentTime;
    window.elapsed = () => [performance.now(), Date.now(), +new Date(), document.timeline.currentTime]
      .map((time, index) => (time - began[index]) / 1000).concat(sound.currentTime - heard);
    onkeydown = event => { held.add(event.code); log.repeats += event.repeat; log.down ??= event.timeStamp; };
    onkeyup = event => { held.delete(event.code); log.heldFor = Math.round(event.timeStamp - log.down); };
    setInterval(() => held.size && log.ticks++, 100);
    renderer.setAnimationLoop(() => { log.frames += held.size > 0; log.both += held.size == 2; draw(); });
    for (const end = performance.now() + 30; performance.now() < end; );"""


def values(output):
    return [json.loads(line.rpartition(": ")[2]) for line in output.splitlines() if ", eval " in line]


def test_steps_take_the_scenes_own_time_on_every_clock(sandbox, workspace):
    write_scene(workspace / "output", cube(CLOCKS))
    steps = "--eval 'elapsed()' --key ArrowUp:5 --key ArrowUp+ArrowLeft:2 --wait 20 --eval 'elapsed()' --eval log"
    result = sandbox.run(f"preview --quick {steps} --eval devicePixelRatio --eval nothing.here", 800)
    assert "Step 8, eval nothing.here: ReferenceError: nothing is not defined\n" in result.stdout
    before, after, log, ratio = values(result.stdout.partition("Step 8")[0])
    assert [late - early for early, late in zip(before, after, strict=True)] == pytest.approx([27] * 5, abs=0.01)
    assert (log["frames"], log["both"], log["heldFor"]) == (420, 120, 7000)
    assert log["ticks"] == pytest.approx(70, abs=1) and log["repeats"] == 180
    assert (result.exit_code, "Verdict" in result.stdout, ratio) == (0, False, 0.5)
    assert Image.open(io.BytesIO(sandbox.read_file("/tmp/preview/step-2.png", 2**24))).size == (640, 360)


def test_the_mouse_can_be_held_and_moved_with_and_without_pointer_lock(sandbox, workspace):
    script = """
        const log = window.log = {free: 0, locked: 0, shots: 0};
        document.onmousemove = ({movementX, buttons}) => buttons &&
          (log[document.pointerLockElement ? 'locked' : 'free'] += movementX);
        renderer.domElement.onmousedown = () => log.shots += !!document.pointerLockElement;
        onkeydown = () => renderer.domElement.requestPointerLock();"""
    write_scene(workspace / "output", cube(script + LOOP))
    held = "--hold MouseLeft --move {},0:1 --release MouseLeft"
    steps = f"--click 600,400 {held.format(-150)} --key e {held.format(3000)} --click 900,600 --eval log"
    assert values(sandbox.run(f"preview --quick --pictures none {steps}", 800).stdout) == [
        {"free": -150, "locked": 3000, "shots": 2}
    ]
    assert sandbox.run("ls /tmp/preview", 800).stdout == "console.log\n"


def test_it_ends_within_the_commands_limit_with_what_it_has(sandbox, workspace):
    write_scene(workspace / "output", cube("onkeydown = () => { for (;;); };"))
    result = sandbox.run("preview --wait 1 --key w", 20)
    assert (result.outcome, result.exit_code) == ("exited", 3)
    assert re.search(r"No verdict.*\nPlaying(.*\n)+Stopped here.*\nGive fewer steps", result.stdout)


def test_playwright_works_as_it_is_usually_called_on_what_serve_serves(sandbox, workspace):
    write_scene(workspace / "output", cube("draw(); document.title = `Drew ${renderer.info.render.triangles}`;"))
    script = """
import sys
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    page = playwright.chromium.launch().new_page()
    page.goto(sys.argv[1], timeout=300_000)
    print(page.title())
"""
    (workspace / "look.py").write_text(script)
    assert sandbox.run("serve", 800).stdout == "http://127.0.0.1:8000/\n"
    result = sandbox.run(
        "python3 look.py http://127.0.0.1:8000/ && python3 look.py $(serve)index.html; pkill -f inside.serve", 800
    )
    assert result.stdout == "Drew 12\nDrew 12\n", result.stderr
