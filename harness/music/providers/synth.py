"""A scripted stand-in for a music model, which needs no key or network. The lower its skill, the worse it plays."""

import io
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.music.provider import MusicProvider, Request, Track
from task_specs.method import SAMPLE_RATE

Sound = NDArray[np.float32]

_PENTATONIC = (0, 2, 4, 7, 9, 12, 14)
_PROGRESSIONS = ((0, 7, 9, 5), (9, 5, 0, 7), (0, 9, 5, 7), (0, 5, 9, 7))
_FORMANTS_HZ = (700, 1150, 2600)


class Synth(MusicProvider):
    """A local synthesiser that stands in for a music model. Its attempts are marked as scripted."""

    address = "synth:"
    scripted = True

    def request(self, fields: dict[str, Any]) -> Request:
        """Wrap the fields as a request, which is recorded but never sent."""
        return Request(f"/{self.model.id}", fields)

    def submit(self, request: Request) -> Track:
        """Synthesise the track as FLAC. The same fields always give the same audio."""
        import soundfile

        file = io.BytesIO()
        soundfile.write(file, _perform(**request.body).T, SAMPLE_RATE, format="FLAC")
        return Track(file.getvalue())


def _perform(prompt: str, seconds: int, seed: int, voice: bool, skill: float) -> Sound:
    """Synthesise a stereo track.

    The prompt decides the tune. Skill decides tuning, timing, wrong notes, hiss and how full the band is.
    """
    tune = np.random.default_rng([seed, zlib.crc32(prompt.encode())])
    slips, flaw = np.random.default_rng(tune.integers(2**32)), 1 - skill
    key, step, roots = tune.integers(52, 62), 30 / tune.integers(88, 132), tune.choice(_PROGRESSIONS)
    motif = tune.choice(_PENTATONIC, 16)
    mix = np.zeros((2, seconds * SAMPLE_RATE), np.float32)

    def play(when: float, pitch: float, steps: int, level: float, pan: float, sung: bool = False) -> None:
        start = max(0, int((when + slips.normal(0, 0.05 * flaw)) * SAMPLE_RATE))
        note = level * _note(pitch + slips.normal(0, 0.45 * flaw), steps * step, sung)[: max(0, mix.shape[1] - start)]
        mix[:, start : start + len(note)] += np.outer([1 - pan, pan], note)

    for count in range(int(seconds / step)):
        root, when = roots[count // 8 % 4], count * step
        if count % 2 == 0 or (count % 8 in (3, 7) and not voice):
            wrong = slips.choice([-1, 1, 6]) if slips.random() < 0.4 * flaw else 0
            play(when, key + 12 * (not voice) + motif[count % 16] + wrong, 2, 0.5, 0.5, sung=voice)
        if count % 4 == 0 and skill > 0.25:
            play(when, key + root - 24, 4, 0.7, 0.5)
        if skill > 0.55:
            chord = (0, 3 if root == 9 else 4, 7, 12)
            play(when, key + root - 12 + chord[count % 4], 3, 0.25, 0.2 + 0.6 * (count % 2))
    mix += slips.normal(0, 0.02 * flaw**2, mix.shape)
    mix[:, -SAMPLE_RATE:] *= np.linspace(1, 0, SAMPLE_RATE)
    # Each player has a level of its own, which leaves the normaliser something to do.
    return np.asarray(mix / np.abs(mix).max() * (0.95 - 0.7 * skill), np.float32)


def _note(pitch: float, seconds: float, sung: bool) -> Sound:
    time = np.arange(int(seconds * SAMPLE_RATE), dtype=np.float32) / SAMPLE_RATE
    hertz = 440 * 2 ** ((float(pitch) - 69) / 12)
    phase = 2 * np.pi * hertz * (time + sung * 0.0003 * np.sin(2 * np.pi * 5.5 * time))
    harmonics = np.arange(1, 13 if sung else 6, dtype=np.float32)
    levels = harmonics**-1.6
    if sung:
        levels = levels / 2 + sum(np.exp(-(((harmonics * hertz - formant) / 160) ** 2)) for formant in _FORMANTS_HZ) / 3
    envelope = np.minimum(1, np.minimum(time * (20 if sung else 200), (seconds - time) * 25))
    wave = np.einsum("h,hs->s", levels, np.sin(np.outer(harmonics, phase)))
    return np.asarray(wave * envelope * np.exp(-time * (0.5 if sung else 3.5)), np.float32)
