"""The library at work: in a real sandbox, in three.js, and through the checker."""

import json
import os
import re
import shlex
from contextlib import closing

import pytest

from harness.agent.environment import SceneEnvironment
from paragone_base.settings import Settings
from sandboxes import ASSETS, SandboxSpec
from tests.support.asset_files import CC0, glb, gltf, picture, sky
from tests.support.asset_project import Project, publish_reference_assets
from tests.support.asset_sites import running_sites
from tests.support.cli import paragone
from tests.support.sandboxes import local_backend
from tests.support.scenes import check_scene, evidence, page

pytestmark = pytest.mark.sandbox

STAGE = """
import * as THREE from 'three';
const renderer = new THREE.WebGLRenderer();
renderer.setSize(320, 180);
renderer.toneMapping = THREE.ACESFilmicToneMapping;
document.body.append(renderer.domElement);
const scene = new THREE.Scene();
const camera = new THREE.PerspectiveCamera(50, 16 / 9, 0.1, 100);
camera.position.set(2, 2, 5);
camera.lookAt(0, 1, 0);
"""


def publish_made_assets(sites):
    """The same kinds under the same ids as the real samples."""
    jpeg = picture("teal", "JPEG")
    maps = ["Color", "NormalGL", "Roughness", "Metalness", "AmbientOcclusion", "Displacement", "Emission", "Opacity"]
    heroes = {"LICENSE.txt": CC0, "Knight.glb": glb((1, 2, 0.5), clips=["Idle"]), "my skin.png": picture("red")}
    heroes |= gltf("sword #1.gltf", "sword.bin", texture="my%20skin.png")
    moves = {"LICENSE": CC0, "Moves.glb": glb(clips=["Idle_Loop", "Jog"])}
    return [
        sites.polyhaven_hdri("venice_sunset", sky()),
        sites.ambientcg_zip("Ice002", {f"Ice002_{name}.jpg": jpeg for name in maps}, tags=["frozen"]),
        sites.ambientcg_zip("NightSky", {"NightSky_1K_HDR.exr": sky("exr")}, "1K"),
        sites.repository("kaykit", "adventurers", heroes),
        sites.repository("quaternius", "animation-library", moves) | {"kind": "animation"},
    ]


@pytest.fixture(scope="module", params=["made", "real"])
def stocked(request, tmp_path_factory):
    with running_sites() as sites:
        if request.param == "real":
            entries = publish_reference_assets(sites, request.getfixturevalue("reference_data") / "assets")
        else:
            entries = publish_made_assets(sites)
        project = Project(tmp_path_factory.mktemp("stocked"), sites).list(*entries)
        assert {result.state for result in project.sync().values()} == {"fetched"}
    assert not project.notes
    return project


def page_around(pasted_by, ending):
    """A script that writes the entry, with the output of a command pasted into its module."""
    start, end = page(f"{STAGE}PASTED\n{ending}").split("PASTED")
    return f"{{ printf %s {shlex.quote(start)} && {pasted_by} && printf %s {shlex.quote(end)}; }} > output/index.html"


def test_three_js_loads_every_asset_as_the_index_describes_it(stocked, tmp_path):
    assets = stocked.assets()
    assert {asset.kind for asset in assets.values()} == {"hdri", "material", "model", "character", "animation"}
    (tmp_path / "output").mkdir()
    spec = SandboxSpec(tmp_path, {ASSETS: stocked.open().folder})
    with closing(local_backend().start(spec)) as sandbox:
        assert "Read-only" in sandbox.run("mkdir /assets/mine", 120).stderr
        copied = sandbox.run(f"assets copy {' '.join(assets)} > loading.js", 120)
        assert (copied.exit_code, copied.stderr) == (0, "")
        code = (tmp_path / "loading.js").read_text()
        variables = re.findall(r"^const (\w+(?:Gltf|Sky|Material)) ", code, re.MULTILINE)
        report = f"""
            const measured = [{", ".join(variables)}].map((loaded) => {{
                if (loaded.isMaterial) scene.add(new THREE.Mesh(new THREE.BoxGeometry(), loaded));
                const image = loaded.image ?? loaded.map?.image;
                if (image) return {{pixels: [image.width, image.height]}};
                let triangles = 0;
                loaded.scene.traverse((node) => {{ triangles += node.isMesh ? node.geometry.index.count / 3 : 0; }});
                loaded.scene.updateMatrixWorld(true);
                const box = new THREE.Box3().setFromObject(loaded.scene, true);
                const clips = loaded.animations.length;
                const metres = box.getSize(new THREE.Vector3()).toArray();
                return {{metres, corner: box.min.toArray(), triangles, clips}};
            }});
            measured.forEach((facts, number) => console.log(`measured ${{number}} ${{JSON.stringify(facts)}}`));
            setInterval(() => renderer.render(scene, camera), 1000);
        """
        assert sandbox.run(page_around("cat loading.js", report), 120).exit_code == 0
    assert check_scene(tmp_path / "output").reasons == []
    lines = re.findall(r"measured \d+ (\{.*\})", (evidence(tmp_path / "output") / "console.log").read_text())
    for asset, line in zip(assets.values(), lines, strict=True):
        indexed = vars(asset) | {"clips": len(asset.clips)}
        for name, value in json.loads(line).items():
            assert indexed[name] == pytest.approx(value, abs=2e-4), (asset.id, name)


@pytest.mark.parametrize("stocked", ["real" if os.environ.get("PARAGONE_REFERENCE_DATA") else "made"], indirect=True)
def test_a_scripted_model_builds_an_eligible_scene_from_what_it_finds(stocked, tmp_path):
    def turn(name, **arguments):
        return {"calls": [{"name": name, "arguments": arguments}]}

    queries = ["sunset sky", "frozen material", "animated knight"]
    searches = "\n".join(
        f"assets search {words} | tee -a seen | head -1 | cut -d' ' -f1 >> chosen" for words in queries
    )
    ending = """
        scene.add(new THREE.Mesh(new THREE.CircleGeometry(4, 32).rotateX(-Math.PI / 2), ice002Material));
        setInterval(() => { knightMixer.update(0.8); renderer.render(scene, camera); }, 800);
    """
    turns = [
        turn("code_exec", cmd=f"{searches}\ncat seen"),
        turn("view_image", path="/assets/thumbnails/kaykit/adventurers/knight.jpg"),
        turn("code_exec", cmd=page_around("assets copy $(cat chosen)", ending)),
        turn("finish", reason="Done."),
    ]
    script = tmp_path / "script.json"
    script.write_text(json.dumps({"turns": turns}))
    arguments = [
        "--model",
        f"replay/{script}",
        "--task",
        "colosseum",
        "--runs",
        tmp_path / "runs",
        "--sandbox",
        "local",
    ]
    (summary,) = json.loads(paragone("run", "3d", *arguments, "--json", cwd=stocked.folder).stdout)
    assert (summary["status"], summary["eligible"]) == ("finished", True)
    (record,) = (tmp_path / "runs").rglob("attempt.json")
    attempt = json.loads(record.read_text())
    assert attempt["conditions"]["library"] == stocked.open().hash
    assert not [line for line in attempt["deviations"] if "library" in line]
    assert attempt["assets"] == ["ambientcg/ice002", "kaykit/adventurers/knight", "polyhaven/venice_sunset"]
    assert (
        "thumbnail: /assets/thumbnails/kaykit/adventurers/knight.jpg"
        in record.with_name("transcript.jsonl").read_text()
    )
    assert len(list(record.with_name("images").iterdir())) == 1


def test_the_instructions_describe_a_library_and_having_none_is_a_deviation(stocked, project):
    with_one, without = (
        SceneEnvironment.open(Settings.load(own.folder / "paragone.toml"), "local") for own in (stocked, project)
    )
    assert "assets search" in with_one.instructions
    assert "hdri: 2" in with_one.instructions
    assert "asset" not in without.instructions.lower()
    assert "the asset library is empty" in without.deviations
