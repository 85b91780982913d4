"""The method's normalisation of one track: measure, apply one gain, encode, and measure what was written."""

import math
import os
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from threading import BoundedSemaphore

import numpy as np

from harness.audio.decode import Block, Decoder, Source
from harness.audio.encode import encode, read_back
from harness.audio.errors import AudioError
from harness.audio.meter import GATE_SECONDS, SILENCE_LUFS, LoudnessMeter, TruePeakMeter
from harness.audio.settings import DEFAULTS, AudioSettings
from task_specs.method import SAMPLE_RATE

TARGET_LUFS = -16.0
CEILING_DBTP = -1.0
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

# A longer track is decoded a second time, so memory does not grow with length.
_KEPT_SAMPLES = 6 * 60 * SAMPLE_RATE
# A run has far more threads waiting on providers than the machine has cores or memory for.
_FREE_CORES = BoundedSemaphore(CORES)


@dataclass(frozen=True)
class Level:
    """Integrated loudness and true peak, by ITU-R BS.1770."""

    loudness_lufs: float
    true_peak_dbtp: float


@dataclass(frozen=True)
class Normalized:
    """`before` is measured at 44.1 kHz after any mix to stereo, and `after` on the decoded MP3."""

    source: Source
    before: Level
    after: Level
    gain_db: float
    capped: bool
    dual_mono: bool


def static_gain(level: Level, hold_hot_tracks: bool = True) -> tuple[float, bool]:
    """The gain in dB, and whether the ceiling held it back. The ceiling applies only to a boost."""
    wanted = TARGET_LUFS - level.loudness_lufs
    headroom = CEILING_DBTP - level.true_peak_dbtp
    if hold_hot_tracks or wanted <= 0:
        headroom = max(0.0, headroom)
    return min(wanted, headroom), wanted > headroom


def normalize(source: Path, target: Path, settings: AudioSettings = DEFAULTS) -> Normalized:
    """Write `target` whole or not at all."""
    dual_mono = settings.dual_mono
    if source.exists() and target.exists() and source.samefile(target):
        raise AudioError("It would be overwritten by its own output. Choose another place for that.")
    partial = target.with_name(f".{secrets.token_hex(8)}.partial")
    with _FREE_CORES:
        decoder = Decoder(source)
        first = _read(decoder, dual_mono, keep=_KEPT_SAMPLES)
        if (channels := decoder.source.channels) > 2 and not settings.downmix:
            raise AudioError(f"It has {channels} channels, and downmix is off in [music]. Export it in stereo.")
        before = first.level()
        gain_db, capped = static_gain(before, settings.hold_hot_tracks)
        factor = np.float32(10 ** (gain_db / 20))
        blocks = first.kept or _spread(decoder, first.channels)
        try:
            encode((block * factor for block in blocks), first.channels, partial)
            after = _read(read_back(partial), dual_mono, channels=first.channels).level()
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    return Normalized(decoder.source, before, after, gain_db, capped, dual_mono and first.channels == 1)


class _Reading:
    def __init__(self, channels: int, dual_mono: bool, keep: int) -> None:
        self.channels = channels
        self.kept: list[Block] = []
        self._keep = keep
        self._samples = 0
        self._loudness = LoudnessMeter(SAMPLE_RATE, [2 / channels if dual_mono else 1] * channels)
        self._peak = TruePeakMeter(channels)

    def add(self, block: Block) -> None:
        self._loudness.add(block)
        self._peak.add(block)
        self._samples += block.shape[1]
        self.kept.append(block)
        if self._samples > self._keep:
            self.kept.clear()

    def level(self) -> Level:
        if (seconds := self._samples / SAMPLE_RATE) < GATE_SECONDS:
            raise AudioError(f"It lasts {int(seconds * 1000)} ms, and loudness needs 400 ms. Give the whole track.")
        level = Level(self._loudness.lufs(), self._peak.dbtp())
        if not math.isfinite(level.loudness_lufs):
            raise AudioError(f"It is silent: nothing in it reaches {SILENCE_LUFS} LUFS. Check the export.")
        if level.true_peak_dbtp > 200:
            raise AudioError("Its samples are too far above full scale to be sound. Render it again.")
        return level


def _read(blocks: Iterable[Block], dual_mono: bool, keep: int = 0, channels: int = 1) -> _Reading:
    """Starts again in stereo at the first stereo block, which in joined files can come late."""
    reading = _Reading(channels, dual_mono, keep)
    for block in _spread(blocks, channels):
        if len(block) > channels:
            return _read(blocks, dual_mono, keep, len(block))
        reading.add(block)
    return reading


def _spread(blocks: Iterable[Block], channels: int) -> Iterator[Block]:
    """A mono stretch of a stereo track goes to both channels at full level, as players send it."""
    return (np.repeat(block, channels, axis=0) if len(block) < channels else block for block in blocks)
