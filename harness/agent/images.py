"""Images for a model: shrunk and encoded once, then kept in the attempt under the hash of their source."""

import hashlib
import math
from io import BytesIO
from pathlib import Path

import PIL.Image

from harness.models.protocol import Image
from harness.store import Hold
from sandboxes.protocol import UnreadableFile

MAX_FILE_BYTES = 32 * 2**20
MAX_SOURCE_PIXELS = 40_000_000
MAX_PIXELS = 1_000_000  # Stirrup's.
MAX_SIDE = 2000  # Anthropic's, in a request with over 20 images.
MIN_SIDE = 32  # Qwen's servers refuse a tiny or very thin image, and with it every later request.
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF")


def keep_image(hold: Hold, source: bytes) -> str:
    """Encode an image for the model and store it, once. Returns its name in the attempt's folder."""
    name = f"images/{hashlib.sha256(source).hexdigest()[:24]}.jpg"
    if not (hold.folder / name).exists():
        hold.write(name, encode_for_model(source))
    return name


def stored_image(folder: Path, name: str) -> Image:
    """Load an image that `keep_image` stored."""
    return Image(name, "image/jpeg", (folder / name).read_bytes())


def encode_for_model(source: bytes) -> bytes:
    """Scale an image to a size that every server takes, as a JPEG."""
    image = _decoded(source)
    width, height = image.size
    wanted = max(1, MIN_SIDE / min(width, height))
    scale = min(wanted, math.sqrt(MAX_PIXELS / (width * height)), MAX_SIDE / max(width, height))
    size = max(MIN_SIDE, int(width * scale)), max(MIN_SIDE, int(height * scale))
    image = image.resize(size, PIL.Image.Resampling.HAMMING)
    if image.mode == "RGBA":  # Mid grey shows both dark and light things.
        image = PIL.Image.alpha_composite(PIL.Image.new("RGBA", image.size, "grey"), image).convert("RGB")
    encoded = BytesIO()
    image.save(encoded, "JPEG", quality=88)
    return encoded.getvalue()


def _decoded(source: bytes) -> PIL.Image.Image:
    try:
        image = PIL.Image.open(BytesIO(source), formats=_FORMATS)
        if image.width * image.height <= MAX_SOURCE_PIXELS:
            return image.convert("RGBA" if image.has_transparency_data else "RGB")
    except PIL.Image.DecompressionBombError:
        pass
    except Exception:  # Pillow's decoders raise errors of many kinds for a damaged file.
        raise UnreadableFile("it is not a whole PNG, JPEG, WebP or GIF image") from None
    raise UnreadableFile(f"it has over {MAX_SOURCE_PIXELS // 10**6} megapixels")
