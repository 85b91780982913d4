"""Makes audio for tests, and measures it without the product's code."""

import io
import math
from functools import cache

import av
import numpy as np
import pyebur128
import soundfile


def tone(seconds=1.0, dbfs=-23.0, hertz=1000, rate=44_100, channels=2):
    """Channels by samples."""
    wave = 10 ** (dbfs / 20) * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)
    return np.tile(wave.astype(np.float32), (channels, 1))


def wav(samples, rate=44_100, subtype="FLOAT"):
    file = io.BytesIO()
    soundfile.write(file, samples.T, rate, format="WAV", subtype=subtype)
    return file.getvalue()


def encoded(samples, container="mp3", codec="libmp3lame", rate=44_100, tags=None, video=False, options=None):
    file, layout = io.BytesIO(), {1: "mono", 2: "stereo", 6: "5.1"}[len(samples)]
    with av.open(file, "w", format=container, options=options) as output:
        output.metadata.update(tags or {})
        picture = output.add_stream("mpeg4", 5, width=32, height=32) if video else None
        stream = output.add_stream(codec, rate, layout=layout) if codec else None
        if picture:
            for _ in range(5):
                output.mux(picture.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))))
            output.mux(picture.encode(None))
        if stream:
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), format="fltp", layout=layout)
            frame.sample_rate, frame.pts = rate, 0
            output.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


@cache
def tone_bytes(hertz=440, seconds=0.6):
    """A short stereo MP3."""
    return encoded(tone(seconds, hertz=hertz))


def decoded(path):
    """Channels by samples, and the rate."""
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return samples.T, rate


def reference_level(samples, rate):
    """LUFS and dBTP, by libebur128."""
    mode = pyebur128.MeasurementMode
    state = pyebur128.R128State(len(samples), rate, mode.MODE_I | mode.MODE_TRUE_PEAK)
    state.add_frames(samples.T.astype(np.float64).ravel(), samples.shape[1])
    peak = max(pyebur128.get_true_peak(state, channel) for channel in range(len(samples)))
    return pyebur128.get_loudness_global(state), 20 * math.log10(peak)
