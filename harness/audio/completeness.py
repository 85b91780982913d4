"""Compares what FFmpeg read with what a file holds. FFmpeg itself is silent about a cut, and about audio it skips."""

import mmap
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

import av

from harness.audio.containers import open_audio
from harness.audio.errors import AudioError
from harness.audio.framing import Bytes, stated_end

# What a server writes for a WAV's length when it streams and does not know it yet.
_STREAMED_WAV_BYTES = 0x7FFF0000
_LONGEST_OGG_PAGE = 65_307
# Less than this after the end is padding or a short tag, and at most a few milliseconds of sound.
_HARMLESS_BYTES = 1024
_SEARCHED_BYTES = 32 * 2**20
_SECOND_RECORDING_SECONDS = 0.25

_CHUNK_ID = re.compile(rb"(?!RIFF|RF64|FORM|OggS|fLaC)[A-Za-z_(][ -~]{3}")
_TAG = re.compile(rb"\0*(ID3[\2-\4]|TAG|APETAGEX|LYRICSBEGIN|\Z)")
_FILE_START = re.compile(rb"RIFF|RF64|FORM|fLaC|OggS\0\x02|\x1aE\xdf\xa3|\0\0\0.ftyp|ID3[\2-\4]", re.DOTALL)
_MP3_FRAME_COUNTS = [
    re.compile(pattern + rb"(.{4})", re.DOTALL)
    for pattern in (rb"Xing\0\0\0[\x01\x03\x07\x0f]", rb"Info\0\0\0[\x01\x03\x07\x0f]", rb"VBRI\0\x01.{8}")
]


@dataclass
class Reach:
    """How far the decoder got: the packets that it decoded, and where the last of them starts.

    `gave_up` means that the demuxer stopped with an error.
    """

    packets: int = 0
    position: int = 0
    gave_up: bool = False


def is_tag(data: bytes) -> bool:
    """Whether bytes that hold no audio are a tag or padding, and so no loss."""
    return bool(_TAG.match(data))


def check_end(path: Path, kind: str, reach: Reach) -> bool:
    """Return whether the file breaks off. Raise AudioError if it holds audio that the decoder did not reach."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if kind in ("wav", "aiff"):
            return _check_chunks(data) or reach.gave_up
        end = stated_end(data, kind, reach.position)
        unread = max(end, reach.position + 1)
        if _holds_recording(data[unread : unread + _SEARCHED_BYTES]):
            raise AudioError("It is two files joined end to end, and only the first can be read. Export it as one.")
        if kind == "ogg":  # The demuxer also gives up on a long tag after the last page.
            return _lacks_last_ogg_page(data) or (reach.gave_up and data.rfind(b"OggS\0") > reach.position)
        return reach.gave_up or end > len(data) or (kind == "mp3" and _lacks_mp3_frames(data, reach.packets))


def _check_chunks(data: Bytes) -> bool:
    """Walk a WAV's or an AIFF's chunks. Only the size of the samples' chunk counts: writers get the others wrong."""
    order: Literal["big", "little"] = "big" if data[:4] in (b"FORM", b"RIFX") else "little"
    place, has_samples = 12, False
    while _CHUNK_ID.fullmatch(name := data[place : place + 4]):
        size = int.from_bytes(data[place + 4 : place + 8], order)
        if name in (b"data", b"SSND") and not has_samples:
            if data[12:16] == b"ds64":
                size = int.from_bytes(data[28:36], "little")
            elif size >= _STREAMED_WAV_BYTES:
                return False
            if size == 0:  # FFmpeg then reads to the end.
                return False
            if place + 8 + size > len(data):
                return True
            has_samples = True
        elif name in (b"data", b"SSND") or place + 8 + size > len(data):
            break
        place += 8 + size
        place += size % 2 and not _CHUNK_ID.fullmatch(data[place : place + 4])  # Some writers leave out the pad byte.
    rest = data[place : place + _SEARCHED_BYTES]
    is_metadata = is_tag(rest) or rest[:4] in (b"LIST", b"id3 ", b"ID3 ")
    if has_samples and len(rest) > _HARMLESS_BYTES and (not is_metadata or _holds_recording(rest)):
        raise AudioError(
            f"It has {len(data) - place:,} bytes past the length that its header gives, as two joined files or an "
            "unfinished recording have. Export it again as one file."
        )
    return False


def _holds_recording(rest: bytes) -> bool:
    """Whether the bytes after a file's last packet decode as audio of their own."""
    if len(rest) < _HARMLESS_BYTES:
        return False
    for start in [0, *(match.start() for match in islice(_FILE_START.finditer(rest), 8))]:
        seconds = 0.0
        with suppress(AudioError, av.FFmpegError), open_audio(rest[start:]) as container:
            stream = container.streams.audio[0]
            for packet in islice(container.demux(stream), 500) if stream.codec_context else ():
                with suppress(av.FFmpegError):
                    seconds += sum(frame.samples / max(frame.sample_rate, 1) for frame in stream.decode(packet))
                if seconds > _SECOND_RECORDING_SECONDS:
                    return True
    return False


def _lacks_mp3_frames(data: Bytes, packets: int) -> bool:
    """Each of several joined files counts its own frames. FFmpeg then guesses a length from the first bit rate."""
    counts = [int.from_bytes(match[1]) for pattern in _MP3_FRAME_COUNTS for match in pattern.finditer(data)]
    return packets < sum(count - 1 for count in counts)  # Encoders differ on whether the header's frame counts.


def _lacks_last_ogg_page(data: Bytes) -> bool:
    start = data.rfind(b"OggS\0")
    page = data[start + 5 : start + _LONGEST_OGG_PAGE]
    if start < 0 or len(page) < 22:
        return True
    is_last, segments = page[0] & 4, page[21]
    return not is_last or len(page) < 22 + segments + sum(page[22 : 22 + segments])
