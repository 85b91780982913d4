"""The canvases that a scene draws on, and which of them are its main picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .report import HEIGHT, WIDTH

_COPY = "copy"
_WIDGET = 1 / 4  # A view with less than this share of another's area is a widget beside it.


@dataclass(frozen=True)
class View:
    """A part of the window that shows 3D. `canvas` is the probe's name for it, unless it shows a copy."""

    index: int
    canvas: str
    box: tuple[float, float, float, float]

    @property
    def area(self) -> float:
        """The area of `box`, in square CSS pixels."""
        left, top, right, bottom = self.box
        return (right - left) * (bottom - top)


@dataclass
class _Canvas:
    first_frame_at: float
    pixels: int = 0
    frames: int = 0


class Canvases:
    """The frames drawn to each canvas, and which canvases lost their WebGL context.

    A method that takes `views` considers the canvases behind those, or all canvases if there are none.
    """

    def __init__(self) -> None:
        self._drawn: dict[str, _Canvas] = {}
        self._lost: set[str] = set()
        self._seen: set[str] = set()

    def __contains__(self, name: str) -> bool:
        return name in self._drawn

    def drew(self, name: str, pixels: int, at: float) -> None:
        """Record one frame on a canvas of `pixels` pixels, at time `at` on the fair clock."""
        canvas = self._drawn.setdefault(name, _Canvas(at))
        canvas.pixels = pixels
        canvas.frames += 1

    def lose(self, name: str) -> None:
        """Record that a canvas lost its WebGL context."""
        self._lost.add(name)

    def counts(self) -> dict[str, int]:
        """The frames drawn so far to each canvas, which `frames` takes as `since`."""
        return {name: canvas.frames for name, canvas in self._drawn.items()}

    def frames(self, views: Sequence[View] = (), since: Mapping[str, int] | None = None) -> int:
        """Count the frames drawn, in all or since an earlier result of `counts`."""
        return sum(self._drawn[name].frames - (since or {}).get(name, 0) for name in self._behind(views))

    def first_frame_at(self, views: Sequence[View] = ()) -> float | None:
        """The time of the earliest frame on the fair clock, or None if there has been none."""
        return min((self._drawn[name].first_frame_at for name in self._behind(views)), default=None)

    def is_lost(self, views: Sequence[View]) -> bool:
        """Whether the main picture lost its WebGL context.

        With no views, any canvas counts that was once in sight or drew more than one frame.
        """
        if views:
            return any(view.canvas in self._lost for view in views) or set() < set(self._behind(views)) <= self._lost
        return any(name in self._seen or self.counts().get(name, 0) > 1 for name in self._lost)

    def main_views(self, found: list[dict[str, Any]] | None) -> list[View]:
        """Pick the main picture from the inspector's views, leaving out widgets, minimaps and frame meters."""
        views = [View(index, view["canvas"], tuple(view["box"])) for index, view in enumerate(found or [])]
        self._seen |= {view.canvas for view in views}
        largest = max((view.area for view in views), default=0)
        main = [view for view in views if view.area >= _WIDGET * largest]
        # A HUD may be a copy of something too.
        if own := [view for view in main if view.canvas != _COPY]:
            return [view for view in own if not self._is_beside_hidden_picture(view)]
        return main

    def _is_beside_hidden_picture(self, view: View) -> bool:
        shown = self._drawn.get(view.canvas)
        return bool(
            shown
            and view.area < _WIDGET * WIDTH * HEIGHT
            and any(
                shown.pixels < _WIDGET * other.pixels and other.frames > max(1, shown.frames / 2)
                for name, other in self._drawn.items()
                if name not in self._seen and name not in self._lost
            )
        )

    def _behind(self, views: Sequence[View]) -> list[str]:
        names = {view.canvas for view in views}
        return [
            name for name in self._drawn if not views or name in names or (_COPY in names and name not in self._seen)
        ]
