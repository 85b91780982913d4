"""Reads what the index needs from a glTF 2.0 model: its files, its clips, and its surfaces in the rest pose."""

import base64
import json
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from asset_library.errors import UnusableFile

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]

MAX_ELEMENTS = 20_000_000  # In one accessor; also the most triangles, and the most vertices, in a model.

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_TRIANGLES, _STRIP = 4, 5  # Lower modes are points and lines; the next is a fan.
# GLTFLoader reads these only when it is given a decoder.
_NEEDS_DECODER = re.compile("draco|meshopt|basisu")


@dataclass(frozen=True)
class Surface:
    """One primitive, in the scene's coordinates. `colors` are linear RGBA, to be multiplied by the image."""

    part: str
    points: Floats
    triangles: Integers
    colors: Floats
    image: int | None
    uv: Floats | None
    is_cut_out: bool


@contextmanager
def malformed_reported() -> Iterator[None]:
    """Turn the errors of reading a malformed glTF file into UnusableFile."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError, struct.error) as error:
        raise UnusableFile(f"It is not valid glTF 2.0 ({type(error).__name__}: {str(error)[:100]}).") from None


class Model:
    """A parsed .gltf or .glb file.

    `read` gives a file by the path that the model names. Use a model within `malformed_reported`.
    """

    def __init__(self, data: bytes, read: Callable[[str], bytes]) -> None:
        self._read = read
        self._chunk = b""
        if data.startswith(b"glTF"):
            (length,) = struct.unpack_from("<I", data, 12)
            data, self._chunk = data[20 : 20 + length], data[28 + length :]
        self._document = json.loads(data)
        if not self._document["asset"]["version"].startswith("2"):
            raise ValueError("another version")
        if extension := next(filter(_NEEDS_DECODER.search, self._all("extensionsRequired")), None):
            raise UnusableFile(f"It needs a decoder for {extension}.")
        self._buffer = cache(lambda number: self._content(self._document["buffers"][number]))

    def _all(self, name: str) -> list[Any]:
        return list(self._document.get(name, []))

    @property
    def needs(self) -> list[str]:
        """The other files that the model refers to."""
        uris = (item["uri"] for item in self._all("buffers") + self._all("images") if "uri" in item)
        return sorted({unquote(uri) for uri in uris if not uri.startswith("data:")})

    @property
    def joints(self) -> int:
        """The number of distinct joints in its skins."""
        return len({joint for skin in self._all("skins") for joint in skin["joints"]})

    @property
    def clips(self) -> dict[str, float]:
        """Each clip's name in three.js, and its seconds."""
        return {
            str(clip.get("name") or f"animation_{number}"): max(map(self._last_time, clip["samplers"]), default=0)
            for number, clip in enumerate(self._all("animations"))
        }

    def _last_time(self, sampler: dict[str, Any]) -> float:
        stated = self._document["accessors"][sampler["input"]].get("max")
        return float(stated[0] if stated else self._accessor(sampler["input"]).max())

    def image(self, number: int) -> bytes:
        """The encoded bytes of one of its images."""
        image = self._document["images"][number]
        return bytes(self._view(image["bufferView"])) if "bufferView" in image else self._content(image)

    def surfaces(self) -> list[Surface]:
        """The triangle meshes of its scene, one for each primitive."""
        nodes, places = self._all("nodes"), self._places()
        surfaces, triangles, points = [], 0, 0
        for number in (number for number in places if "mesh" in nodes[number]):
            for primitive in self._document["meshes"][nodes[number]["mesh"]]["primitives"]:
                if "POSITION" in primitive["attributes"] and primitive.get("mode", _TRIANGLES) >= _TRIANGLES:
                    surfaces.append(surface := self._surface(number, primitive, places))
                    triangles, points = triangles + len(surface.triangles), points + len(surface.points)
                    if max(triangles, points) > MAX_ELEMENTS:
                        raise UnusableFile(f"It has more than {MAX_ELEMENTS:,} triangles or vertices.")
        return [surface for surface in surfaces if len(surface.triangles)]

    def _places(self) -> dict[int, Floats]:
        """The world matrix of each node of the default scene."""
        scene = self._document["scenes"][self._document.get("scene", 0)]
        waiting = [(number, np.eye(4)) for number in scene.get("nodes", [])]
        places: dict[int, Floats] = {}
        for number, parent in waiting:
            if number in places:
                raise ValueError("a node has two parents")
            node = self._document["nodes"][number]
            places[number] = place = parent @ _matrix(node)
            waiting.extend((child, place) for child in node.get("children", []))
        return places

    def _surface(self, number: int, primitive: dict[str, Any], places: dict[int, Floats]) -> Surface:
        node, attributes = self._document["nodes"][number], primitive["attributes"]
        local = self._accessor(attributes["POSITION"])
        if "skin" in node and "JOINTS_0" in attributes:
            points = self._skinned(local, attributes, self._document["skins"][node["skin"]], places)
        else:
            points = local @ places[number][:3, :3].T + places[number][:3, 3]
        order = self._accessor(primitive["indices"])[:, 0] if "indices" in primitive else np.arange(len(points))
        triangles = _triangles(order.astype(np.int64), primitive.get("mode", _TRIANGLES))
        if not np.isfinite(points).all() or triangles.max(initial=-1) >= len(points):
            raise ValueError("a vertex is missing or not finite")
        material = self._document["materials"][primitive["material"]] if "material" in primitive else {}
        base = material.get("pbrMetallicRoughness", {})
        colors = np.tile(np.array(base.get("baseColorFactor", [1, 1, 1, 1]), np.float32), (len(points), 1))
        if "COLOR_0" in attributes:
            painted = self._accessor(attributes["COLOR_0"])
            colors[:, : painted.shape[1]] *= painted
        image, uv = self._texture(base.get("baseColorTexture"), attributes)
        part = re.sub(r"[\[\].:/]", "", re.sub(r"\s", "_", node.get("name", "")))  # As three.js names it.
        return Surface(part, points, triangles, colors, image, uv, material.get("alphaMode", "OPAQUE") != "OPAQUE")

    def _skinned(
        self, local: Floats, attributes: dict[str, int], skin: dict[str, Any], places: dict[int, Floats]
    ) -> Floats:
        bones = np.stack([places.get(joint, np.eye(4)) for joint in skin["joints"]])
        if "inverseBindMatrices" in skin:
            bones = bones @ self._accessor(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1)
        joints, weights = self._accessor(attributes["JOINTS_0"]), self._accessor(attributes["WEIGHTS_0"])
        weights = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
        points = np.zeros(local.shape)
        for slot in range(4):
            bone = bones[joints[:, slot], :3]
            points += weights[:, slot, None] * (np.einsum("nij,nj->ni", bone[..., :3], local) + bone[..., 3])
        return points

    def _texture(self, use: dict[str, Any] | None, attributes: dict[str, int]) -> tuple[int | None, Floats | None]:
        if not use or (channel := f"TEXCOORD_{use.get('texCoord', 0)}") not in attributes:
            return None, None
        texture = self._document["textures"][use["index"]]
        image = texture.get("extensions", {}).get("EXT_texture_webp", texture).get("source")
        moved = use.get("extensions", {}).get("KHR_texture_transform", {})
        cos, sin = np.cos(moved.get("rotation", 0)), np.sin(moved.get("rotation", 0))
        scaled = self._accessor(attributes[channel]) * moved.get("scale", [1, 1])
        return image, np.nan_to_num(scaled @ [[cos, -sin], [sin, cos]] + moved.get("offset", [0, 0]))

    def _content(self, item: dict[str, Any]) -> bytes:
        if "uri" not in item:
            return self._chunk
        uri = item["uri"]
        return base64.b64decode(uri.partition(",")[2]) if uri.startswith("data:") else self._read(unquote(uri))

    def _view(self, number: int) -> memoryview:
        view = self._document["bufferViews"][number]
        start = view.get("byteOffset", 0)
        return memoryview(self._buffer(view["buffer"]))[start : start + view["byteLength"]]

    def _accessor(self, number: int) -> NDArray[Any]:
        accessor = self._document["accessors"][number]
        kind, shape = np.dtype(_COMPONENTS[accessor["componentType"]]), (accessor["count"], _WIDTHS[accessor["type"]])
        if shape[0] > MAX_ELEMENTS:
            raise UnusableFile(f"It has an array of more than {MAX_ELEMENTS:,} elements.")
        values = self._array(accessor, kind, shape) if "bufferView" in accessor else np.zeros(shape, kind)
        if sparse := accessor.get("sparse"):
            indices, count = sparse["indices"], sparse["count"]
            rows = self._array(indices, np.dtype(_COMPONENTS[indices["componentType"]]), (count, 1))
            values = values.copy()
            values[rows[:, 0]] = self._array(sparse["values"], kind, (count, shape[1]))
        return np.maximum(values / np.iinfo(kind).max, -1) if accessor.get("normalized") else values

    def _array(self, where: dict[str, Any], kind: np.dtype[Any], shape: tuple[int, int]) -> NDArray[Any]:
        stride = self._document["bufferViews"][where["bufferView"]].get("byteStride") or kind.itemsize * shape[1]
        view = self._view(where["bufferView"])
        return np.ndarray(shape, kind, view, where.get("byteOffset", 0), (stride, kind.itemsize))


def _matrix(node: dict[str, Any]) -> Floats:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    x, y, z, w = node.get("rotation", [0, 0, 0, 1])
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]], float)
    matrix = np.eye(4)
    matrix[:3, :3] = (np.eye(3) + 2 * w * cross + 2 * cross @ cross) * node.get("scale", [1, 1, 1])
    matrix[:3, 3] = node.get("translation", [0, 0, 0])
    return matrix


def _triangles(order: Integers, mode: int) -> Integers:
    if mode == _TRIANGLES:
        return order[: len(order) // 3 * 3].reshape(-1, 3)
    first = order[:-2] if mode == _STRIP else order[:1].repeat(len(order[2:]))
    return np.column_stack([first, order[1:-1], order[2:]])
