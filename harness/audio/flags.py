"""What a reviewer should know about a track that was normalised."""

from harness.audio.normalize import Normalized
from harness.audio.settings import DEFAULTS
from harness.store import Finding
from paragone_base.text import duration

TRACK_FLAGS = ("length", "cut_short", "damaged", "mono", "downmixed", "duplicate")


def track_flags(
    track: Normalized, asked_seconds: float | None = None, tolerance: float = DEFAULTS.length_tolerance
) -> list[Finding]:
    """Flag a track's length, damage and channels."""
    source, found = track.source, {}
    if asked_seconds and abs(source.seconds - asked_seconds) > tolerance * asked_seconds:
        found["length"] = f"It lasts {duration(source.seconds)}, and {duration(asked_seconds)} was asked for."
    if source.is_cut_short:
        found["cut_short"] = f"The file breaks off after {source.seconds:.1f} s, before its end."
    if source.damaged_packets:
        found["damaged"] = f"{source.damaged_packets} of its packets could not be decoded, and were left out."
    if source.channels == 1 and not track.dual_mono:
        found["mono"] = "It is mono. Paragone turns it down, but other players make it about 3 LU louder."
    if source.channels > 2:
        found["downmixed"] = f"Its {source.channels} channels were mixed to stereo."
    return [Finding(code=code, detail=detail) for code, detail in found.items()]


def duplicate_flag(other: str) -> Finding:
    """Flag a track as a copy of the one that `other` names."""
    return Finding(code="duplicate", detail=f"Its normalised track is byte-identical to that of {other}.")
