"""Streams a file as blocks of samples at the method's rate, in one or two channels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import av
import numpy as np
import soxr
from av.container import InputContainer
from numpy.typing import NDArray

from harness.audio.completeness import Reach, check_end, is_tag
from harness.audio.containers import extension, open_audio, promised_seconds
from harness.audio.errors import AudioError
from task_specs.method import SAMPLE_RATE

# Channels by samples.
Block = NDArray[np.float32]

LONGEST_MINUTES = 60
SAMPLE_RATES = range(4_000, 768_001)

_BLOCK_SAMPLES = 65_536
# Headers count the encoder's padding, which the decoder drops. FLAC has none.
_PADDING_SECONDS = 0.25
_ROUNDING_SECONDS = 0.001


@dataclass
class Source:
    """What a file holds. `channels` and `sample_rate` are the highest met, as they can change midstream."""

    format: str = ""
    codec: str = ""
    sample_rate: int = 0
    channels: int = 0
    seconds: float = 0
    damaged_packets: int = 0
    is_cut_short: bool = False


class Decoder:
    """Each iteration reads the file once. `source` is complete when it ends."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.source = Source()
        self._reach = Reach()

    def __iter__(self) -> Iterator[Block]:
        with open_audio(self._path) as container:
            if (codec := container.streams.audio[0].codec_context) is None:
                raise AudioError("Its audio is in a codec that cannot be decoded. Export it again as WAV or MP3.")
            self.source = source = Source(extension(container), codec.codec.canonical_name)
            self._reach = Reach()
            promised = promised_seconds(container) or 0
            _refuse_too_long(promised)
            for (rate, _, _), frames in groupby(self._frames(container), _shape):
                for block in _resampled(_blocks(frames), rate):
                    if not np.isfinite(block).all():
                        raise AudioError("It has samples that are not numbers. Render it again.")
                    if block.size:
                        yield block
            if source.seconds < promised - (_ROUNDING_SECONDS if source.format == "flac" else _PADDING_SECONDS):
                source.is_cut_short = True
            source.is_cut_short |= check_end(self._path, source.format, self._reach)

    def _frames(self, container: InputContainer) -> Iterator[av.AudioFrame]:
        source = self.source
        for frame in self._decoded(container):
            if frame.sample_rate not in SAMPLE_RATES:
                raise AudioError(f"Its sample rate of {frame.sample_rate} Hz is outside 4 to 768 kHz. Export it again.")
            source.sample_rate = max(source.sample_rate, frame.sample_rate)
            source.channels = max(source.channels, frame.layout.nb_channels)
            source.seconds += frame.samples / frame.sample_rate
            _refuse_too_long(source.seconds)
            yield frame

    def _decoded(self, container: InputContainer) -> Iterator[av.AudioFrame]:
        """Packet by packet, so that one bad packet does not lose all that follows it."""
        stream = container.streams.audio[0]
        try:
            for packet in container.demux(stream):
                try:
                    frames = stream.decode(packet)
                except av.FFmpegError:
                    self.source.damaged_packets += not is_tag(bytes(packet))
                    continue
                if packet.size:
                    self._reach.packets += 1
                    self._reach.position = max(self._reach.position, packet.pos or 0)
                yield from frames
        except av.FFmpegError:
            self._reach.gave_up = True


def _refuse_too_long(seconds: float) -> None:
    if seconds > LONGEST_MINUTES * 60 + _PADDING_SECONDS:
        raise AudioError(f"It is longer than the limit of {LONGEST_MINUTES} minutes. Give one track a file.")


def _shape(frame: av.AudioFrame) -> tuple[int, str, str]:
    return frame.sample_rate, frame.layout.name, frame.format.name


def _blocks(frames: Iterable[av.AudioFrame]) -> Iterator[Block]:
    """Frames of one shape as floats. More than two channels are mixed to stereo."""
    converter = None
    try:
        for frame in frames:
            layout = "mono" if frame.layout.nb_channels == 1 else "stereo"
            converter = converter or av.AudioResampler("fltp", layout, frame_size=_BLOCK_SAMPLES)
            frame.pts = None
            yield from map(_samples, converter.resample(frame))
        yield from map(_samples, converter.resample(None) if converter else ())
    except av.FFmpegError:
        raise AudioError("Its channels are in a layout that cannot be mixed. Export it in stereo.") from None


def _samples(frame: av.AudioFrame) -> Block:
    return np.asarray(frame.to_ndarray(), np.float32)


def _resampled(blocks: Iterable[Block], rate: int) -> Iterator[Block]:
    if rate == SAMPLE_RATE:
        yield from blocks
        return
    resampler, channels = None, 0
    for block in blocks:
        channels = len(block)
        resampler = resampler or soxr.ResampleStream(rate, SAMPLE_RATE, channels)
        yield np.ascontiguousarray(resampler.resample_chunk(np.ascontiguousarray(block.T)).T)
    if resampler:
        yield np.ascontiguousarray(resampler.resample_chunk(np.empty((0, channels), np.float32), last=True).T)
