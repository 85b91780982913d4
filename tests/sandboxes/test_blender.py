"""The `blender` command."""

import io
from contextlib import closing

import pytest
from PIL import Image

from sandboxes import SandboxSpec
from sandboxes.inside.blender import parse
from tests.sandboxes.helpers import LONG
from tests.support.sandboxes import local_backend

pytestmark = pytest.mark.sandbox

SCRIPT = """cat >make.py <<'END'
import sys, bpy
scene = bpy.context.scene
scene.render.resolution_x = scene.render.resolution_y = int(sys.argv[sys.argv.index("--") + 1])
scene.cycles.samples = 1
scene.cycles.use_denoising = False
END
blender -b -P make.py -E CYCLES -o frame -f 1 --python-expr 'raise KeyError("mistake")' -- 24"""


def test_a_script_gets_its_arguments_a_frame_renders_and_an_exception_fails_the_command(workspace):
    with closing(local_backend().start(SandboxSpec(workspace))) as sandbox:
        result = sandbox.run(SCRIPT, LONG)
        assert result.exit_code == 1 and "KeyError: 'mistake'" in result.stderr
        assert Image.open(io.BytesIO(sandbox.read_file("frame0001.png", 2**20))).size == (24, 24)


def test_options_are_taken_in_order_and_an_unknown_one_is_named():
    assert parse(["-b", "a.blend", "-P", "a.py", "--", "-x"]) == [("open", "a.blend"), ("--python", "a.py")]
    for arguments, message in ((["--window-geometry"], "is not available"), (["-P"], "needs a value")):
        with pytest.raises(SystemExit, match=message):
            parse(arguments)
