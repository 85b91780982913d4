"""Finds where a file's own sizes say that it ends. An end past the last byte means that the file was cut."""

import mmap
import re

Bytes = bytes | mmap.mmap

_BOX_NAME = re.compile(rb"(?!ftyp)[ -~]{4}")
_MEDIA_BOXES = (b"mdat", b"moof", b"moov")
_SEGMENT = b"\x18\x53\x80\x67"
# What a live WebM holds: the parts of a segment, and a cluster's timestamp and blocks.
_ELEMENT_ID = re.compile(
    rb"\x18\x53\x80\x67|\x1f\x43\xb6\x75|\x11\x4d\x9b\x74|\x15\x49\xa9\x66|\x16\x54\xae\x6b|\x12\x54\xc3\x67"
    rb"|\x1c\x53\xbb\x6b|[\xe7\xa3\xa0\xa7\xab\xec\xbf]"
)
# Layer III, by whether it is MPEG-1.
_KILOBITS = {
    True: (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0),
    False: (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0),
}
_MPEG_1_RATES = (44_100, 48_000, 32_000)
_RATE_DIVISORS = {3: 1, 2: 2, 0: 4}


def stated_end(data: Bytes, kind: str, last_packet: int) -> int:
    """The offset after a file's last box, element or frame, or 0 for a kind that states none."""
    match kind:
        case "m4a":
            return _end_of_boxes(data)
        case "webm":
            return _end_of_elements(data)
        case "mp3":
            return last_packet + _mp3_frame_bytes(data[last_packet : last_packet + 3])
    return 0


def _end_of_boxes(data: Bytes) -> int:
    place = 0
    while _BOX_NAME.fullmatch(name := data[place + 4 : place + 8]) or place == 0:
        size = int.from_bytes(data[place : place + 4]) or len(data) - place
        if size == 1:
            size = int.from_bytes(data[place + 8 : place + 16])
        if size < 8 or (place + size > len(data) and name not in _MEDIA_BOXES):  # A tag can look like a box.
            break
        place += size
    return place


def _end_of_elements(data: Bytes) -> int:
    """A live recording states no size for its segment or its clusters, so the walk goes into them."""
    place, name = 0, data[:4]
    while True:
        place += len(name)
        if place >= len(data):
            return place + 1
        width = 9 - data[place].bit_length()
        unknown = 2 ** (7 * width) - 1
        size = int.from_bytes(data[place : place + width]) & unknown
        place += width + (0 if size == unknown else size)
        if (name == _SEGMENT and size != unknown) or not (found := _ELEMENT_ID.match(data[place : place + 4])):
            return place
        name = found[0]


def _mp3_frame_bytes(header: bytes) -> int:
    """0 unless this starts a layer III frame that states its bit rate."""
    if len(header) < 3 or header[0] != 0xFF or header[1] & 0xE6 != 0xE2:
        return 0
    version, rate, is_padded = header[1] >> 3 & 3, header[2] >> 2 & 3, header[2] >> 1 & 1
    if version not in _RATE_DIVISORS or rate == len(_MPEG_1_RATES):
        return 0
    is_mpeg_1 = version == 3
    bits = _KILOBITS[is_mpeg_1][header[2] >> 4] * 1000 * (144 if is_mpeg_1 else 72)
    return bits * _RATE_DIVISORS[version] // _MPEG_1_RATES[rate] + is_padded
