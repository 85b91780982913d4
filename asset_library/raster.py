"""Draws a model with numpy alone, so that a sync needs no browser, sandbox or GPU."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from asset_library.errors import UnusableFile
from asset_library.gltf import Floats, Integers, Surface

GAMMA = 2.2
MAX_PIXELS_DRAWN = 10**9

_BATCH_PIXELS = 1_000_000
_BACKGROUND = (0.45, 0.60, 0.82)  # Grey, white and black things all stand out from it.
_LIGHT = np.array([-0.35, 0.65, 0.675])  # From the viewer's upper left.


def _camera(turn: float, tilt: float) -> Floats:
    """The view matrix for these angles in radians.

    Its rows point right, up and toward the viewer, who looks at the model's front (+z) from its +x side.
    """
    toward = np.array([np.sin(turn) * np.cos(tilt), np.sin(tilt), np.cos(turn) * np.cos(tilt)])
    right = np.array([np.cos(turn), 0, -np.sin(turn)])
    return np.stack([right, np.cross(toward, right), toward])


_CAMERA = _camera(np.radians(35), np.radians(22))


def draw(surfaces: Sequence[Surface], images: Mapping[int, NDArray[np.uint8]], side: int) -> NDArray[np.uint8]:
    """A square RGB picture, in parallel projection. `images` are RGBA."""
    views = [surface.points @ _CAMERA.T for surface in surfaces]
    shown = np.concatenate([view[surface.triangles.ravel()] for view, surface in zip(views, surfaces, strict=True)])
    low, high = shown.min(axis=0), shown.max(axis=0)
    scale = 0.92 * side / max((high - low)[:2].max(), 1e-9)
    canvas = _Canvas(side)
    for view, surface in zip(views, surfaces, strict=True):
        screen = (view - (low + high) / 2) * scale + side / 2
        canvas.add(surface, screen, None if surface.image is None else images[surface.image])
    picture = np.clip(canvas.colors, 0, 1) ** (1 / GAMMA) * 255
    return picture.reshape(side, side, 3)[::-1].astype(np.uint8)


class _Canvas:
    def __init__(self, side: int) -> None:
        self.side = side
        self.colors = np.tile(np.array(_BACKGROUND, np.float32), (side * side, 1))
        self._nearest = np.full(side * side, -np.inf)
        self._work = 0.0

    def add(self, surface: Surface, screen: Floats, image: NDArray[np.uint8] | None) -> None:
        for triangles in self._batches(surface.triangles, screen):
            corners = screen[triangles]
            normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
            seen = np.abs(normals[:, 2]) > 1e-9
            triangles, corners, normals = triangles[seen], corners[seen], normals[seen]
            face, x, y = _covered(corners)
            slopes = -normals[:, :2] / normals[:, 2:]
            origins = corners[:, 0, 2] - (slopes * corners[:, 0, :2]).sum(axis=1)
            depth = origins[face] + slopes[face, 0] * x + slopes[face, 1] * y
            pixel = y * self.side + x
            if surface.is_cut_out:
                solid = _paint(surface, image, triangles[face], _weights(corners[face], x, y))[:, 3] >= 0.3
                face, x, y, depth, pixel = face[solid], x[solid], y[solid], depth[solid], pixel[solid]
            np.maximum.at(self._nearest, pixel, depth)
            front = np.flatnonzero(depth >= self._nearest[pixel])
            face = face[front]
            paint = _paint(surface, image, triangles[face], _weights(corners[face], x[front], y[front]))
            facing = normals @ _LIGHT * np.sign(normals[:, 2]) / np.linalg.norm(normals, axis=1)
            self.colors[pixel[front]] = paint[:, :3] * (0.3 + 0.8 * np.maximum(facing, 0))[face, None]

    def _batches(self, triangles: Integers, screen: Floats) -> Iterator[Integers]:
        """Runs of triangles that together cover a bounded number of pixels."""
        extents = [np.ptp(screen[:, axis][triangles], axis=1) + 2 for axis in (0, 1)]
        work = np.cumsum(extents[0] * extents[1])
        self._work += work[-1]
        if self._work > MAX_PIXELS_DRAWN:
            raise UnusableFile("It has too many large, overlapping triangles to draw.")
        yield from np.split(triangles, np.flatnonzero(np.diff(work // _BATCH_PIXELS)) + 1)


def _covered(corners: Floats) -> tuple[Integers, Integers, Integers]:
    """The triangle, x and y of each whole point inside a triangle, found row by row."""
    rising = np.take_along_axis(corners[..., :2], corners[..., 1].argsort(axis=1)[..., None], axis=1)
    face, y = _whole_numbers(rising[:, 0, 1], rising[:, 2, 1])
    low, middle, high = rising[face].transpose(1, 0, 2)
    below = (y < middle[:, 1])[:, None]
    ends = _crossing(low, high, y), _crossing(np.where(below, low, middle), np.where(below, middle, high), y)
    row, x = _whole_numbers(np.minimum(*ends), np.maximum(*ends))
    return face[row], x, y[row]


def _crossing(start: Floats, end: Floats, y: Integers) -> Any:
    return start[:, 0] + (end[:, 0] - start[:, 0]) * (y - start[:, 1]) / (end[:, 1] - start[:, 1])


def _whole_numbers(starts: Floats, ends: Floats) -> tuple[Integers, Integers]:
    """All integers of the half-open ranges, each with the number of its range."""
    first = np.ceil(starts).astype(np.int64)
    counts = np.ceil(ends).astype(np.int64) - first
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (first - (np.cumsum(counts) - counts))[owners]


def _weights(corners: Floats, x: Integers, y: Integers) -> Any:
    """Barycentric coordinates."""
    dx, dy = corners[..., 0] - x[:, None], corners[..., 1] - y[:, None]
    areas = dx[:, [1, 2, 0]] * dy[:, [2, 0, 1]] - dx[:, [2, 0, 1]] * dy[:, [1, 2, 0]]
    return areas / areas.sum(axis=1, keepdims=True)


def _paint(surface: Surface, image: NDArray[np.uint8] | None, triangles: Integers, weights: Floats) -> Any:
    paint = np.einsum("nc,nck->nk", weights, surface.colors[triangles])
    if image is not None and surface.uv is not None:
        u, v = np.einsum("nc,nck->kn", weights, surface.uv[triangles]) % 1
        height, width = image.shape[:2]
        paint *= (image[(v * height).astype(int) % height, (u * width).astype(int) % width] / 255) ** GAMMA
    return paint
