"""The one rule by which every player makes mono and stereo tracks equally loud.

The method meters a mono track as one channel, but players send it to two, where it is 3.01 LU louder. An MP3 stores
its level in steps of 1.505 dB, so lowering that number undoes the difference with no new encoding, and with no help
from the player: a phone's browser ignores a page's volume setting.
"""

import math

from harness.audio.normalize import TARGET_LUFS
from harness.store import Attempt, StoredAttempt
from task_specs.method import SAMPLE_RATE

STEP_DB = 5 * math.log10(2)
_STEPS_FOR_TWO_SPEAKERS = 2

# MPEG-1 Layer III (ISO/IEC 11172-3), with no checksum, as `encode` writes it.
_SYNC = b"\xff\xfb"
_KILOBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MONO = 0b11
_HEADER_BYTES = 4
_SIDE_INFO_BYTES = 17
# Each of a mono frame's two granules has an 8-bit global_gain, so many bits before the end of the side information.
_GAIN_SHIFTS = (89, 30)


def steps_down(record: Attempt) -> int:
    """How many steps of STEP_DB to take off a stored track as it is played.

    A mono track that lacked the headroom to reach the target loses less, and ends within half a step of it.
    """
    audio = record.details.get("audio")
    if not audio or audio["source"]["channels"] != 1 or audio.get("dual_mono"):
        return 0
    steps: int = _STEPS_FOR_TWO_SPEAKERS + round((audio["after"]["loudness_lufs"] - TARGET_LUFS) / STEP_DB)
    return max(0, min(_STEPS_FOR_TWO_SPEAKERS, steps))


def playback_bytes(stored: StoredAttempt) -> bytes:
    """The MP3 to give a listener, as long as the stored one."""
    track = stored.track.read_bytes()
    return _turned_down(track, steps) if (steps := steps_down(stored.record)) else track


def _turned_down(track: bytes, steps: int) -> bytes:
    changed, start = bytearray(track), 0
    while track.startswith(_SYNC, start) and (end := start + _HEADER_BYTES + _SIDE_INFO_BYTES) <= len(track):
        kilobits, padding, mode = _KILOBITS[track[start + 2] >> 4], track[start + 2] >> 1 & 1, track[start + 3] >> 6
        if not kilobits or mode != _MONO:
            break
        side_info = int.from_bytes(track[start + _HEADER_BYTES : end])
        for shift in _GAIN_SHIFTS:
            side_info -= min(steps, side_info >> shift & 0xFF) << shift
        changed[start + _HEADER_BYTES : end] = side_info.to_bytes(_SIDE_INFO_BYTES)
        start += 144_000 * kilobits // SAMPLE_RATE + padding
    return bytes(changed)
