"""Scenes that a careless checker would fail."""

import pytest

from tests.support.scenes import CUBE, LOOP, check_scene, cube, evidence, page, write_scene

pytestmark = pytest.mark.sandbox

TITLE = """<div id=title style="position: fixed; inset: 0; background: #000; color: #fff"><h1>Made for you</h1>
<a href="https://credits.invalid/" style="color: #fff">Go to the credits</a>
<button style="position: fixed; left: 40px; bottom: 40px">Start</button></div>"""

STARFIELD = """
scene.background = new THREE.Color('black');
const stars = Array.from({length: 30}, (_, n) => new THREE.Vector3(Math.sin(n * 7) * 2, Math.cos(n * 3), 0));
scene.add(new THREE.Points(new THREE.BufferGeometry().setFromPoints(stars),
                           new THREE.PointsMaterial({size: 1, sizeAttenuation: false, color: '#555'})));
cube.visible = false;
"""

WORKER = """
import * as THREE from './vendor/three/build/three.module.js';
const renderer = new THREE.WebGLRenderer({canvas: await new Promise(got => onmessage = event => got(event.data),
                                                                    postMessage('ready'))});
const scene = new THREE.Scene().add(new THREE.Mesh(new THREE.SphereGeometry(), new THREE.MeshNormalMaterial()));
const camera = new THREE.PerspectiveCamera();
camera.position.z = 5;
setInterval(() => renderer.render(scene, camera), 200);
"""

# Features that only have to work share a page, as a page costs seconds.
SCENES = {
    "post-processing and Rapier": cube("""
        import {EffectComposer} from 'three/addons/postprocessing/EffectComposer.js';
        import {RenderPass} from 'three/addons/postprocessing/RenderPass.js';
        import {UnrealBloomPass} from 'three/addons/postprocessing/UnrealBloomPass.js';
        import {OutputPass} from 'three/addons/postprocessing/OutputPass.js';
        import RAPIER from '@dimforge/rapier3d-compat';
        await RAPIER.init();
        const world = new RAPIER.World({x: 0, y: -0.01, z: 0});
        const body = world.createRigidBody(RAPIER.RigidBodyDesc.dynamic());
        world.createCollider(RAPIER.ColliderDesc.ball(1), body);
        const composer = new EffectComposer(renderer);
        for (const pass of [new RenderPass(scene, camera), new UnrealBloomPass(), new OutputPass()])
          composer.addPass(pass);
        setInterval(() => { world.step(); cube.position.copy(body.translation()); composer.render(); }, 500);"""),
    "a still, sparse starfield": cube(STARFIELD + LOOP),
    "drawing on demand": cube("""
        import {OrbitControls} from 'three/addons/controls/OrbitControls.js';
        new OrbitControls(camera, renderer.domElement).addEventListener('change', draw);
        draw();"""),
    "WebGPURenderer's fallback": page(
        CUBE.replace("'three'", "'three/webgpu'").replace("WebGLRenderer", "WebGPURenderer")
        + "await renderer.init();"
        + LOOP
    ),
    "white on a see-through canvas, in a shadow tree, with built-in names taken": cube(
        """scene.background = null;
        cube.material = new THREE.MeshBasicMaterial({color: 'white'});
        document.body.style.background = 'black';
        document.querySelector('div').attachShadow({mode: 'open'}).append(renderer.domElement);"""
        + LOOP,
        "<div></div><script>const innerWidth = 0, getComputedStyle = null; class Event {}</script>",
    ),
    "frames copied to a 2D canvas, four seconds apart": cube(
        """renderer.domElement.remove();
        const flat = document.querySelector('canvas').getContext('2d');
        const copy = () => { draw(); flat.drawImage(renderer.domElement, 0, 0); };
        copy();
        setInterval(copy, 4000);""",
        "<canvas></canvas>",
    ),
}


def assert_passes(folder, **settings):
    verdict = check_scene(folder, **settings)
    assert verdict.reasons == []
    return verdict


def console(folder):
    return (evidence(folder) / "console.log").read_text()


@pytest.mark.parametrize("name", SCENES)
def test_it_passes(name, tmp_path):
    assert_passes(write_scene(tmp_path / "scene", SCENES[name]))


def test_a_draco_model_passes(tmp_path, draco_model):
    script = """
        import {GLTFLoader} from 'three/addons/loaders/GLTFLoader.js';
        import {DRACOLoader} from 'three/addons/loaders/DRACOLoader.js';
        const model = await new GLTFLoader().setDRACOLoader(new DRACOLoader()).loadAsync('model.glb');
        model.scene.traverse(part => part.isMesh && (cube.geometry = part.geometry));
        console.log(model.parser.json.extensionsRequired[0], cube.geometry.type);"""
    scene = write_scene(tmp_path / "scene", cube(script + LOOP), {"model.glb": draco_model})
    assert_passes(scene)
    assert "KHR_draco_mesh_compression BufferGeometry" in console(scene)


def test_a_fade_in_gets_ten_seconds_even_under_a_short_timeout(tmp_path):
    script = "cube.visible = false; draw(); setTimeout(() => cube.visible = true, 8500);"
    assert_passes(write_scene(tmp_path / "scene", cube(script + LOOP)), timeout=5)


def test_a_scene_that_starts_by_itself_is_not_failed_for_input_that_came_as_it_loaded(tmp_path):
    script = """
        let ball;
        addEventListener('pointerdown', () => ball.position.y++);
        await new Promise(done => setTimeout(done, 3500));
        ball = cube;"""
    assert not assert_passes(write_scene(tmp_path / "scene", cube(script + LOOP))).given_input


def test_click_to_start_with_pointer_lock_passes_and_no_link_is_followed(tmp_path):
    script = """
        import {PointerLockControls} from 'three/addons/controls/PointerLockControls.js';
        const controls = new PointerLockControls(camera, document.body);
        document.querySelector('button').onclick = () => controls.lock();
        controls.addEventListener('lock', () => title.remove());
        setInterval(() => controls.isLocked && draw(), 200);"""
    scene = write_scene(tmp_path / "scene", cube(script, TITLE))
    assert assert_passes(scene).given_input
    assert "Made for you" in (evidence(scene) / "text.txt").read_text()


def test_a_worker_that_draws_on_an_offscreen_canvas_passes(tmp_path):
    script = """
        const canvas = document.querySelector('canvas').transferControlToOffscreen();
        const worker = new Worker('worker.js', {type: 'module'});
        worker.onmessage = () => worker.postMessage(canvas, [canvas]);"""
    assert_passes(write_scene(tmp_path / "scene", page(script, "<canvas></canvas>"), {"worker.js": WORKER}))


def test_a_scene_behind_a_redirect_and_in_a_frame_of_its_own_passes(tmp_path):
    files = {"outer.html": '<iframe src="inner.html" style="margin: 300px" width=400 height=250></iframe>'}
    files["inner.html"] = cube()
    assert_passes(write_scene(tmp_path / "scene", "<script>location = 'outer.html'</script>", files))


def test_storage_warnings_and_what_automation_causes_do_not_count(tmp_path):
    script = """
        import {VRButton} from 'three/addons/webxr/VRButton.js';
        localStorage.best = 7; sessionStorage.setItem('a', 1); document.cookie = 'b=2';
        await new Promise((done, fail) => Object.assign(indexedDB.open('scores'), {onsuccess: done, onerror: fail}));
        console.log('best', localStorage.getItem('best'));
        console.warn('Only a warning');
        document.body.append(VRButton.createButton(renderer));
        addEventListener('deviceorientation', () => {});
        document.body.requestFullscreen();
        document.body.requestFullscreen().catch(error => console.error(`No full screen: ${error.message}`));
        navigator.wakeLock.request().catch(error => console.error('No wake lock:', error));
        navigator.keyboard.lock();
        document.body.requestPointerLock();
        navigator.clipboard.writeText('x');
        alert('Welcome');
        const sound = new AudioContext(), tone = sound.createOscillator();
        tone.connect(sound.destination); tone.start();
        const baker = new THREE.WebGLRenderer();
        baker.render(scene, camera);
        baker.forceContextLoss();
        document.createElement('canvas').getContext('2d').fillText('A painted sign', 0, 0);"""
    scene = write_scene(tmp_path / "scene", cube(script + LOOP, "<input autofocus>"))
    verdict = assert_passes(scene)
    assert not verdict.given_input
    assert verdict.first_frame_seconds > 0
    assert 0 < verdict.frames_per_second < 8
    assert "[log] best 7\n[warning] Only a warning" in console(scene)
    assert "A painted sign" in (evidence(scene) / "text.txt").read_text()


def test_a_heavy_scene_that_needs_40_seconds_passes(tmp_path):
    script = """
        const stall = seconds => { for (const end = Date.now() + 1000 * seconds; Date.now() < end; ); };
        stall(40);
        setInterval(() => { stall(0.3); draw(); });"""
    scene = write_scene(tmp_path / "scene", cube(script))
    assert_passes(scene)
