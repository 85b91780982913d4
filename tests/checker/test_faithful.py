"""A picture from the virtual clock is the one that drawing every frame gives, for a small share of the draws."""

import json

import pytest

from tests.support.scenes import cube, write_scene

pytestmark = pytest.mark.sandbox

# Runs in the sandbox. The count is of the draws that reach the browser.
COMPARE = """
import io, json, sys
from pathlib import Path
from PIL import Image, ImageChops
from inside.checking.report import Rules
from inside.playing.controls import CONTROLS, Controls
from inside.playing.player import ExactPlayer, Player
from inside.scene_server import Scene

COUNT = '''globalThis.draws = 0;
for (const name of ['drawArrays', 'drawElements', 'drawArraysInstanced', 'drawElementsInstanced']) {
  const real = WebGL2RenderingContext.prototype[name];
  WebGL2RenderingContext.prototype[name] = function (...all) { draws++; return real.apply(this, all); };
}'''

def play(kind, spare):
    counting = type('Counting', (kind,), {'probe': COUNT + kind.probe})
    with counting.opened(Scene(Path('/workspace/output'), Path('/opt/vendor')), Rules()) as player:
        player.load(60, 10, planned=2, spare=spare)
        player.evaluate('dispatchEvent(new Event("begin"))')
        controls, pictures = Controls(player), []
        for act in (lambda: controls.press([CONTROLS['w']], 0.5), lambda: controls.click(160, 90)):
            act()
            controls.wait(0.5)
            pictures.append(player.picture())
        return pictures, int(player.evaluate('draws')), [reason.detail for reason in player.findings.reasons]

def differing(first, second):
    images = [Image.open(io.BytesIO(picture.png)).convert('RGB') for picture in (first, second)]
    return sum(ImageChops.difference(*images).convert('L').histogram()[3:])

exact, all_draws, _ = play(ExactPlayer, 1e6)
quick, draws, faults = play(Player, float(sys.argv[1]))
print(json.dumps({
    'differing': [differing(*pair) for pair in zip(exact, quick)], 'change': differing(*exact), 'faults': faults,
    'approximate': [picture.approximate for picture in quick], 'share': draws / all_draws,
}))
"""

# Loading takes a varying number of frames, so a scene stands still until it is told to begin.
SETUP = """
    const {Mesh, PlaneGeometry, ShaderMaterial, WebGLRenderTarget} = THREE;
    const flat = new THREE.OrthographicCamera(-1, 1, 1, -1, -1, 1);
    const quad = (fragment, uniforms = {}) => new Mesh(new PlaneGeometry(2, 2), new ShaderMaterial({uniforms,
      vertexShader: 'varying vec2 at; void main() { at = uv; gl_Position = vec4(position, 1.); }',
      fragmentShader: `varying vec2 at; ${fragment}`}));
    const into = (target, what, view = flat) => { renderer.setRenderTarget(target); renderer.render(what, view);
    renderer.setRenderTarget(null); };
    const turn = () => { cube.rotation.x = cube.rotation.y += 0.03; };
    const loop = step => { draw(); addEventListener('begin', () => renderer.setAnimationLoop(step)); };
"""
COMPOSER = """
    const load = async name => (await import(`three/addons/postprocessing/${name}.js`))[name];
    const composer = new (await load('EffectComposer'))(renderer, new WebGLRenderTarget(320, 180, {samples: 4}));
    composer.addPass(new (await load('RenderPass'))(scene, camera));
    composer.addPass(%s);
    composer.addPass(new (await load('OutputPass'))());
    loop(() => { turn(); composer.render(); });"""
SHADOWS = """
    renderer.shadowMap.enabled = true;
    const sun = new THREE.DirectionalLight('white', 3), wall = new Mesh(new PlaneGeometry(9, 9),
      new THREE.MeshLambertMaterial());
    sun.position.set(3, 1, 4); wall.position.z = -1; sun.castShadow = cube.castShadow = wall.receiveShadow = true;
    scene.add(sun, wall); renderer.shadowMap.autoUpdate = false; renderer.shadowMap.needsUpdate = true;"""
SIMULATION = """
    let [old, next] = [0, 1].map(() => new WebGLRenderTarget(16, 16, {type: THREE.HalfFloatType}));
    const step = quad(`uniform sampler2D last;
      void main() { gl_FragColor = texture2D(last, at) + vec4(at * .01, 0., 1.); }`, {last: {}});
    cube.material = new THREE.MeshBasicMaterial({map: old.texture});
    for (let more = 0; more < 20; more++) scene.add(cube.clone());
    loop(() => {
      step.material.uniforms.last.value = old.texture; into(next, step); [old, next] = [next, old];
      cube.material.map = old.texture; renderer.render(scene, camera);
    });"""

# The script, and the largest share of the draws that it may take.
SCENES = {
    "an environment map baked during play": (
        """const {RoomEnvironment} = await import('three/addons/environments/RoomEnvironment.js');
        cube.material = new THREE.MeshStandardMaterial({metalness: 1, roughness: 0.2});
        let frames = 0;
        loop(() => {
          if (++frames == 9) scene.environment = new THREE.PMREMGenerator(renderer).fromScene(new RoomEnvironment(),
            0, .1, 100, {size: 16}).texture;
          draw();
        });""",
        0.5,
    ),
    "a shadow map drawn once, and once more": (
        SHADOWS + "let frames = 0; loop(() => { renderer.shadowMap.needsUpdate = ++frames == 70; draw(); });",
        0.1,
    ),
    "a simulation in render targets": (SIMULATION, 0.1),
    "bloom": (COMPOSER % "new (await load('UnrealBloomPass'))(new THREE.Vector2(320, 180), 1, 0.4, 0.2)", 0.03),
    "trails in a pass": (COMPOSER % "new (await load('AfterimagePass'))(0.97)", 1),
    "trails on the canvas": (
        """const painter = new THREE.WebGLRenderer({preserveDrawingBuffer: true});
        painter.setSize(320, 180); painter.autoClearColor = false; scene.background = null;
        renderer.domElement.replaceWith(painter.domElement);
        loop(() => { cube.position.x += 0.01; turn(); painter.render(scene, camera); });""",
        1,
    ),
    "picking on every frame": (
        """const target = new WebGLRenderTarget(8, 8), pixel = new Uint8Array(4), alone = cube.clone();
        for (let more = 0; more < 20; more++) scene.add(cube.clone());
        let sum = 0;
        loop(() => {
          alone.rotation.y += 0.1; into(target, alone, camera);
          renderer.readRenderTargetPixels(target, 4, 4, 1, 1, pixel);
          sum += pixel[0]; scene.background.setHSL(sum % 97 / 97, 1, 0.5); draw();
        });""",
        0.12,
    ),
    "drawing only on input": ("draw(); onkeydown = onclick = () => { cube.rotation.y += 0.5; draw(); };", 0.7),
    "CSS animation, and what waits for its end": (
        """const sign = document.body.appendChild(document.createElement('div'));
        sign.innerHTML = '<style>@keyframes slide { to { left: 1000px } }</style>';
        sign.style = 'position: fixed; left: 0; width: 50px; height: 50px; background: red';
        sign.style.transition = 'width 2s linear';
        addEventListener('begin', () => sign.style.animation = 'slide 1.25s linear forwards');
        sign.onanimationend = () => sign.style.width = '650px';
        loop(draw);""",
        0.05,
    ),
    "buffers and canvas textures that change": (
        """const paper = Object.assign(document.createElement('canvas'), {width: 32, height: 32}),
          pen = paper.getContext('2d');
        const map = new THREE.CanvasTexture(paper), baked = new WebGLRenderTarget(32, 32),
          {position} = cube.geometry.attributes;
        const copy = quad('uniform sampler2D map; void main() { gl_FragColor = texture2D(map, at); }',
          {map: {value: map}});
        cube.material = new THREE.MeshBasicMaterial({map: baked.texture});
        let frames = 0;
        loop(() => {
          pen.fillStyle = `hsl(${frames * 7} 100% 50%)`; pen.fillRect(0, 0, 32, 32);
          map.needsUpdate = position.needsUpdate = true;
          position.array[0] += 0.01;
          if (++frames % 50 == 0) into(baked, copy);
          draw();
        });""",
        0.1,
    ),
    "the WebGPU renderer on its WebGL fallback": (
        """const GPU = await import('three/webgpu'), other = new GPU.WebGPURenderer({forceWebGL: true});
        other.setSize(320, 180); await other.init(); renderer.domElement.replaceWith(other.domElement);
        other.render(scene, camera);
        addEventListener('begin', () => other.setAnimationLoop(() => { turn(); other.render(scene, camera); }));""",
        0.1,
    ),
}


def compared(sandbox, workspace, script, spare=1e6):
    write_scene(workspace / "output", cube(SETUP + script))
    (workspace / "compare.py").write_text(COMPARE)
    result = sandbox.run(f"python3 compare.py {spare}", 1600)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("name", SCENES)
def test_the_picture_is_that_of_drawing_every_frame(sandbox, workspace, name):
    script, share = SCENES[name]
    result = compared(sandbox, workspace, script)
    assert (result["faults"], result["differing"], result["approximate"]) == ([], [0, 0], [False, False])
    assert result["change"] > 100
    assert result["share"] <= share


def test_draws_that_do_not_fit_in_the_time_are_skipped_and_the_picture_says_so(sandbox, workspace):
    result = compared(sandbox, workspace, SIMULATION, spare=0)
    assert result["approximate"] == [True, True]
    assert min(result["differing"]) > 100
