"""What a verdict and a playthrough cost on a heavy scene, in drawn frames of that scene.

python -m benchmarks.heavy [SCENE_DIR] [--sandbox local|docker]
"""

import argparse
import json
import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.measuring import Targets
from harness.checker import Checker
from paragone_base.settings import Settings
from sandboxes import SandboxSpec
from sandboxes.inside.playing.report import FRAME_FILES


def main() -> int:
    """Run heavy_costs.py on the scene in a sandbox, and compare its figures. Returns 1 if a target is missed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", nargs="?", type=Path, default=Path(__file__).with_name("heavy_scene"))
    parser.add_argument("--sandbox", default="auto")
    arguments = parser.parse_args()
    checker = Checker.open(Settings(), arguments.sandbox)
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(Path(__file__).with_name("heavy_costs.py"), scratch)
        with closing(checker.backend.start(SandboxSpec(Path(scratch), {"/entry": arguments.scene}))) as sandbox:
            result = sandbox.run("python3 heavy_costs.py", 7200)
    if result.exit_code:
        sys.exit(result.stderr)
    costs = json.loads(result.stdout)
    frame, rest, pictures = costs["frame"], costs["loading_and_scripts"], costs["pictures"]
    print(
        f"CPU seconds: {frame:.1f} for a frame, {rest:.1f} for loading and 30 s of the scene's scripts, "
        f"{costs['verdict']:.1f} for the verdict and {costs['playthrough']:.1f} for the playthrough."
    )
    targets = Targets()
    targets.holds(
        "The scene is eligible, and every picture is exact", costs["eligible"] and pictures == len(FRAME_FILES)
    )
    targets.at_least("A verdict really draws", costs["verdict"] / frame, 1, " frames")
    targets.at_most("A verdict, loading included", costs["verdict"] / frame, 5, " frames")
    share = (costs["playthrough"] - rest) / (len(FRAME_FILES) * frame)
    targets.at_most("A playthrough, less loading and scripts", share, 1.5, " times its kept frames")
    return targets.exit_status


if __name__ == "__main__":
    sys.exit(main())
