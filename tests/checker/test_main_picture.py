"""A widget, minimap or frame meter neither saves a scene nor fails one."""

import pytest

from sandboxes.inside.checking.canvases import Canvases
from tests.support.scenes import LOOP, check_scene, cube, write_scene

pytestmark = pytest.mark.sandbox

WIDGET = """
    const widget = new THREE.WebGLRenderer(), dial = new THREE.Scene().add(cube.clone());
    widget.setSize(80, 80);
    widget.domElement.style.cssText += 'position: fixed; right: 0; bottom: 0';
    document.body.append(widget.domElement);
    const spin = setInterval(() => widget.render(dial, camera), 200);"""
METER = """
    const meter = new (await import('three/addons/libs/stats.module.js')).default();
    document.body.append(meter.dom);
    setInterval(() => meter.update(), 100);"""

SCENES = {
    "a meter, and a canvas that was never attached": (METER + "renderer.domElement.remove();" + LOOP, ["blank"]),
    "a widget beside a blank picture": (WIDGET + "cube.visible = false;" + LOOP, ["blank"]),
    "a widget beside a frozen picture": (WIDGET + "draw();", ["stopped_rendering"]),
    "a widget that loses its context": (WIDGET + "setTimeout(() => widget.forceContextLoss(), 900);" + LOOP, []),
}


@pytest.mark.parametrize("name", SCENES)
def test_the_verdict_is_on_the_main_picture(name, tmp_path):
    script, codes = SCENES[name]
    assert check_scene(write_scene(tmp_path / "scene", cube(script)), timeout=8).codes == codes


WINDOW, HALF, SMALL = [0, 0, 1280, 720], [0, 0, 640, 720], [0, 0, 80, 80]


def main_of(views, drawn=None):
    canvases = Canvases()
    for name, (pixels, frames) in (drawn or {}).items():
        for _ in range(frames):
            canvases.drew(name, pixels, at=len(name))
    found = canvases.main_views([{"canvas": name, "box": box} for name, box in views])
    return canvases, found


@pytest.mark.parametrize(
    ("views", "drawn", "main"),
    [
        ([("left", HALF), ("right", HALF), ("map", SMALL)], {}, ["left", "right"]),
        ([("copy", WINDOW), ("scene", WINDOW)], {}, ["scene"]),
        ([("copy", WINDOW), ("gizmo", SMALL)], {}, ["copy"]),
        ([("gizmo", SMALL)], {"gizmo": (6400, 50), "unattached": (921_600, 50)}, []),
        ([("small", SMALL)], {"small": (6400, 50), "baker": (4_000_000, 3)}, ["small"]),
        ([("scene", WINDOW)], {"scene": (57_600, 50), "texture": (4_000_000, 50)}, ["scene"]),
    ],
)
def test_the_main_picture_is_what_is_large(views, drawn, main):
    assert [view.canvas for view in main_of(views, drawn)[1]] == main


def test_frames_count_for_the_canvas_behind_the_main_picture():
    drawn = {"a": (6400, 50), "hidden": (921_600, 7)}
    canvases, main = main_of([("copy", WINDOW), ("a", SMALL)], drawn)
    assert (canvases.frames(main), canvases.frames(), canvases.first_frame_at(main)) == (7, 57, 6)
