"""Looks at a scene's main picture, and tells it from a blank."""

import io
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image, ImageChops, ImageStat

from .canvases import View
from .report import WIDTH
from .tab import Tab

LOST = "The canvas lost its WebGL context."

# Behind a see-through canvas. Scenes are often drawn in black, white or grey, so it is none of those.
_BACKDROP = "#4b3a5e"

# A sparse starfield has a few dozen pixels that stand out, so no measure of spread would do.
_LEVELS = 8
_FEWEST_PIXELS = 10
_EDGE = 2
_CORNER = (0.2, 0.35)  # Shares of the width and the height. A gizmo or a minimap is drawn there.


@dataclass(frozen=True)
class Sight:
    """`canvas` is a screenshot of the main picture alone. `fault` says what is wrong with it, if anything is."""

    views: list[View]
    canvas: bytes
    fault: str


def look(tab: Tab, page: bytes) -> Sight:
    """Capture the main picture alone, and say if it is lost, hidden or blank. `page` is a fresh screenshot."""
    views = tab.canvases.main_views(tab.inspect("views()"))
    tab.inspect(f"isolate({[view.index for view in views]}, {json.dumps(_BACKDROP)})")
    canvas = tab.screenshot()
    tab.inspect("restore()")
    boxes = [view.box for view in views]
    if tab.canvases.is_lost(views):
        fault = LOST
    elif not views:
        fault = "No canvas is in sight: it is hidden, has no size, is outside the window or is not in the page."
    elif is_blank(canvas, boxes):
        fault = "The canvas shows only one colour."
    else:
        fault = "The page shows only one colour: something covers the canvas." if is_blank(page, boxes) else ""
    return Sight(views, canvas, fault)


def is_blank(png: bytes, boxes: Sequence[Sequence[float]]) -> bool:
    """Whether each of these parts of the window is as good as one colour, but for its corners."""
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    for box in boxes:
        left, top, right, bottom = (side * picture.width / WIDTH for side in box)
        inner = (math.ceil(left) + _EDGE, math.ceil(top) + _EDGE, int(right) - _EDGE, int(bottom) - _EDGE)
        if inner[0] < inner[2] and inner[1] < inner[3] and _standing_out(picture.crop(inner)) >= _FEWEST_PIXELS:
            return False
    return True


def _standing_out(picture: Image.Image) -> int:
    usual = Image.new("RGB", picture.size, tuple(ImageStat.Stat(picture).median))
    red, green, blue = ImageChops.difference(picture, usual).split()
    levels = ImageChops.lighter(red, ImageChops.lighter(green, blue))
    width, height = (int(side * share) for side, share in zip(picture.size, _CORNER, strict=True))
    for x in (0, picture.width - width):
        for y in (0, picture.height - height):
            levels.paste(0, (x, y, x + width, y + height))
    return sum(levels.histogram()[_LEVELS + 1 :])
