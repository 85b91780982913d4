"""Writes the method's MP3, and reads it back."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import numpy as np
import soundfile

from harness.audio.decode import Block
from task_specs.method import SAMPLE_RATE

BIT_RATE = 320_000

_BLOCK_SAMPLES = 65_536


def encode(blocks: Iterable[Block], channels: int, target: Path, bit_rate: int = BIT_RATE) -> None:
    """No tag is written. The Info frame stays, as players need it to get the length exact."""
    layout = "mono" if channels == 1 else "stereo"
    options = {"id3v2_version": "0", "fflags": "+bitexact"}
    with target.open("xb") as file, av.open(file, "w", format="mp3", container_options=options) as container:
        stream = container.add_stream("libmp3lame", SAMPLE_RATE, bit_rate=bit_rate, layout=layout, format="fltp")
        assert isinstance(stream, av.AudioStream)
        written = 0
        for block in blocks:
            frame = av.AudioFrame.from_ndarray(block, format="fltp", layout=layout)
            frame.sample_rate, frame.pts = SAMPLE_RATE, written
            written += frame.samples
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def read_back(path: Path) -> Iterator[Block]:
    """Quicker than the general decoder, but only for our own files: soundfile loses parts of irregular ones."""
    with path.open("rb") as file, soundfile.SoundFile(file.fileno(), closefd=False) as sound:
        while len(block := sound.read(_BLOCK_SAMPLES, "float32", always_2d=True)):
            yield np.ascontiguousarray(block.T)
