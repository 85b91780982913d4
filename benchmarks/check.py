"""Times `paragone check` on a simple scene, with the start of the program and of its sandbox.

python -m benchmarks.check [--sandbox local|docker] [--repeats N]
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import PARAGONE, Targets, measure, median_run
from harness.checker import CheckSettings
from sandboxes.inside.scene_server import IMPORT_MAP

TARGET_SECONDS = 8
PAGE = f"""<!doctype html><script type="importmap">{json.dumps(IMPORT_MAP)}</script>
<body style="margin: 0; overflow: hidden"><script type="module">
import * as THREE from 'three';
const renderer = new THREE.WebGLRenderer({{antialias: true}});
renderer.setSize(innerWidth, innerHeight);
document.body.append(renderer.domElement);
const camera = new THREE.PerspectiveCamera(50, innerWidth / innerHeight);
camera.position.z = 3;
const cube = new THREE.Mesh(new THREE.BoxGeometry(), new THREE.MeshStandardMaterial({{color: 'orange'}}));
const scene = new THREE.Scene().add(cube, new THREE.HemisphereLight('white', 'navy', 3));
renderer.setAnimationLoop(time => {{ cube.rotation.set(time / 900, time / 700, 0); renderer.render(scene, camera); }});
</script>"""


def main() -> int:
    """Time the check after one warm-up. Returns 1 if the median is over TARGET_SECONDS."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sandbox", default="auto")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "cube").mkdir()
        (folder / "cube" / "index.html").write_text(PAGE)
        command = [*PARAGONE, "check", "cube", "--out", "out", "--sandbox", arguments.sandbox]
        measure(command, cwd=folder)  # It builds the toolchain if need be, and warms the disk cache.
        runs = []
        for _ in range(arguments.repeats):
            runs.append(measure(command, cwd=folder))
            verdict = json.loads((folder / "out" / "cube" / "verdict.json").read_text())
            print(
                f"{verdict['conditions']['sandbox']}: {runs[-1].wall_seconds:.2f} s, of which "
                f"{verdict['starved_seconds']:.2f} s waiting for a core; {verdict['frames_per_second']} frames a second"
            )
    seconds, watch = median_run(runs).wall_seconds, CheckSettings().watch
    print(f"That is {seconds / watch:.2f} times the {watch:g} s for which a scene must be watched.")
    targets = Targets()
    targets.at_most("A lit, turning cube that fills the window", seconds, TARGET_SECONDS, " s")
    return targets.exit_status


if __name__ == "__main__":
    sys.exit(main())
