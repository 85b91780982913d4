"""Proofs that draw a scene. Each goes through the real checker, and logs what it measured in the browser."""

import json
import re
import shlex
import tempfile
from collections.abc import Mapping
from pathlib import Path

from harness.checker import Checker
from harness.toolchain_proof.proof import PATIENCE, Proof, ending, fresh_sandbox
from sandboxes import UnreadableFile
from sandboxes.inside.checking.report import CONSOLE_FILE
from sandboxes.inside.scene_server import IMPORT_MAP

_PAGES = Path(__file__).with_name("pages")
_MOST_MODEL_BYTES = 2**22
_EXPORT = """
import bpy, json
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.ops.mesh.primitive_monkey_add()
mesh = bpy.context.object.data
mesh.calc_loop_triangles()
bpy.ops.export_scene.gltf(filepath="model.glb")
with open("exported.json", "w") as file:
    json.dump({"blender": bpy.app.version_string, "triangles": len(mesh.loop_triangles)}, file)
"""


def prove_webgl(checker: Checker, out: Path) -> Proof:
    """Check a three.js scene that draws a WebGL2 frame. The evidence goes to `out`/webgl."""
    return _prove("WebGL2 frame", "webgl", {}, checker, out)


def prove_rapier(checker: Checker, out: Path) -> Proof:
    """Check a scene that steps a Rapier physics world. The evidence goes to `out`/rapier."""
    return _prove("Rapier step", "rapier", {}, checker, out)


def prove_blender(checker: Checker, out: Path) -> Proof:
    """Export a mesh from Blender as glTF, and check a scene that loads it. The evidence goes to `out`/blender."""
    name = "Blender export"
    with fresh_sandbox(checker.backend, checker.limits) as sandbox:
        result = sandbox.run(f"blender --background --python-expr {shlex.quote(_EXPORT)}", PATIENCE)
        if result.exit_code != 0:
            return Proof(name, False, ending(result))
        try:
            files = {file: sandbox.read_file(file, _MOST_MODEL_BYTES) for file in ("model.glb", "exported.json")}
        except UnreadableFile as error:
            return Proof(name, False, str(error))
    return _prove(name, "blender", files, checker, out)


def _prove(name: str, page: str, files: Mapping[str, bytes], checker: Checker, out: Path) -> Proof:
    index = (
        f'<!doctype html>\n<script type="importmap">{json.dumps(IMPORT_MAP)}</script>\n'
        f'<body style="margin: 0"><script type="module" src="{page}.js"></script>\n'
    )
    scripts = {script: (_PAGES / script).read_bytes() for script in ("stage.js", f"{page}.js")}
    with tempfile.TemporaryDirectory(prefix="paragone-") as scene:
        for file, content in {"index.html": index.encode(), **scripts, **files}.items():
            Path(scene, file).write_bytes(content)
        verdict = checker.check(Path(scene), out / page)
    if not verdict.eligible:
        return Proof(name, False, "; ".join(f"{reason.code}: {reason.detail}" for reason in verdict.reasons)[:500])
    seen = re.search(r"<proved>(.*)</proved>", (out / page / CONSOLE_FILE).read_text(encoding="utf-8"))
    return Proof(name, bool(seen), seen[1] if seen else "the scene drew, but never finished its trial")
