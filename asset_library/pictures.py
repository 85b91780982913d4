"""Decodes a pack's pictures, and makes thumbnails."""

import re
from collections.abc import Sequence
from io import BytesIO

import av
import numpy as np
from PIL import Image

from asset_library.errors import UnusableFile
from asset_library.gltf import Model, Surface
from asset_library.raster import GAMMA, draw

SIDE = 256
MAX_PIXELS = 8192 * 8192

_DRAWN_SIDE = 384  # Shrunk afterwards, which smooths the edges.
_TEXTURE_SIDE = 512
_HDR_FORMATS = {b"#?": "hdr_pipe", b"v/1\x01": "exr_pipe"}


def decoded(data: bytes, side: int = _TEXTURE_SIDE) -> tuple[Image.Image, tuple[int, int]]:
    """A picture in RGBA, shrunk to fit `side`, and its full size."""
    try:
        image = Image.open(BytesIO(data), formats=("PNG", "JPEG", "WEBP"))
        size = image.size
        if image.width * image.height <= MAX_PIXELS:
            image.draft("RGB", (side, side))
            small = image.convert("RGBA")
            # A palette's swatches may be a few pixels wide, and must not blend.
            small.thumbnail((side, side), Image.Resampling.NEAREST, reducing_gap=None)
            return small, size
    except Image.DecompressionBombError:
        pass
    except Exception:  # Pillow's decoders raise errors of many kinds for a damaged file.
        raise UnusableFile("One of its pictures is not a whole PNG, JPEG or WebP image.") from None
    raise UnusableFile(f"One of its pictures has more than {MAX_PIXELS:,} pixels.")


def model_thumbnail(model: Model, surfaces: Sequence[Surface]) -> bytes:
    """Draw a model as a JPEG. One with no surfaces is plain grey."""
    if not surfaces:
        return jpeg(Image.new("RGB", (SIDE, SIDE), "grey"))
    used = {surface.image for surface in surfaces if surface.image is not None}
    images = {number: np.asarray(decoded(model.image(number))[0]) for number in used}
    return jpeg(Image.fromarray(draw(surfaces, images, _DRAWN_SIDE)))


def hdr_format(data: bytes) -> str:
    """Tell Radiance HDR from OpenEXR by the first bytes. Raises UnusableFile for anything else."""
    for start, name in _HDR_FORMATS.items():
        if data.startswith(start):
            return name
    raise UnusableFile("It is not a Radiance HDR or OpenEXR image.")


def tone_mapped(data: bytes) -> tuple[Image.Image, tuple[int, int]]:
    """An HDRI as three.js would roughly show it at exposure 1, and its size."""
    try:
        with av.open(BytesIO(data), "r", format=hdr_format(data), options={"max_pixels": str(MAX_PIXELS)}) as file:
            frame = next(file.decode(video=0))
    except (av.FFmpegError, StopIteration, ValueError) as error:
        raise UnusableFile(f"It is not a whole HDR image ({error}).") from None
    step = max(1, frame.width // (4 * SIDE))
    # PyAV cannot convert half floats, so the planes are read as they lie: green, blue, red.
    if not (layout := re.fullmatch(r"gbra?pf(16|32)le", frame.format.name)):
        raise UnusableFile("It is not an HDR image in colour.")
    planes = [np.frombuffer(bytes(frame.planes[number]), f"<f{int(layout[1]) // 8}") for number in (2, 0, 1)]
    channels = [plane.reshape(frame.height, -1)[::step, : frame.width : step] for plane in planes]
    light = np.nan_to_num(np.dstack(channels).astype(np.float32)).clip(0, 1e4)
    shown = (1 - np.exp(-1.2 * light)) ** (1 / GAMMA) * 255
    return Image.fromarray(shown.astype(np.uint8)), (frame.width, frame.height)


def jpeg(image: Image.Image, width: int = SIDE) -> bytes:
    """Shrink a picture to a thumbnail, and encode it."""
    image = image.convert("RGB")
    image.thumbnail((width, SIDE), Image.Resampling.LANCZOS)
    encoded = BytesIO()
    image.save(encoded, "JPEG", quality=85)
    return encoded.getvalue()
