"""Integrated loudness and true peak (ITU-R BS.1770), measured block by block in constant memory."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from harness.audio.decode import Block

GATE_SECONDS = 0.4
SILENCE_LUFS = -70

_STEPS_IN_GATE = 4
_OFFSET_LU = -0.691
_RELATIVE_GATE = 0.1

_OVERSAMPLING = 4
_TAPS = 24
# The interpolator runs as a matrix product over spans of samples.
_SPAN = 32
# So many spans make a product that BLAS keeps on one thread, where it would otherwise spin on every core.
_SPANS_IN_PRODUCT = 32


class LoudnessMeter:
    """`weights` has one factor for each channel's power."""

    def __init__(self, rate: int, weights: Sequence[float]) -> None:
        self._sections = _k_weighting(rate)
        self._state = np.zeros((len(self._sections), len(weights), 2))
        self._weights = np.array(weights)
        self._step = round(rate * GATE_SECONDS / _STEPS_IN_GATE)
        self._rest = np.empty(0)
        self._step_powers: list[float] = []

    def add(self, block: Block) -> None:
        """Measure the next block of samples."""
        from scipy.signal import sosfilt

        # An offset far below hearing keeps the filter out of denormal numbers, which are very slow, in digital silence.
        weighted, self._state = sosfilt(self._sections, block + np.float64(1e-20), zi=self._state)
        power = np.concatenate([self._rest, np.einsum("c,cs,cs->s", self._weights, weighted, weighted)])
        whole = len(power) - len(power) % self._step
        self._step_powers += power[:whole].reshape(-1, self._step).mean(axis=1).tolist()
        self._rest = power[whole:]

    def lufs(self) -> float:
        """Minus infinity if nothing passes the gate."""
        if len(self._step_powers) < _STEPS_IN_GATE:
            return -math.inf
        powers = sliding_window_view(np.array(self._step_powers), _STEPS_IN_GATE).mean(axis=1)
        powers = powers[powers > 10 ** ((SILENCE_LUFS - _OFFSET_LU) / 10)]
        if not powers.size:
            return -math.inf
        return _OFFSET_LU + 10 * math.log10(powers[powers > _RELATIVE_GATE * powers.mean()].mean())


@cache
def _k_weighting(rate: int) -> NDArray[np.float64]:
    # pyloudnorm brings in scipy.signal, which takes a second: a dry run or a usage error should not wait for it.
    from pyloudnorm import Meter

    stages = Meter(rate, filter_class="DeMan")._filters.values()
    return np.array([[*stage.b, *stage.a] for stage in stages])


class TruePeakMeter:
    """The highest level between samples too, found by oversampling."""

    def __init__(self, channels: int) -> None:
        self._rest: Block = np.zeros((channels, _TAPS - 1), np.float32)
        self._peak = 0.0

    def add(self, block: Block) -> None:
        """Measure the next block of samples."""
        samples = np.concatenate([self._rest, block], axis=1)
        stride = _SPAN * _SPANS_IN_PRODUCT
        whole = (samples.shape[1] - _TAPS + 1) // stride * stride
        self._rest = samples[:, whole:]
        self._peak = max(self._peak, float(np.abs(block).max(initial=0)))
        if whole:
            windows = sliding_window_view(samples, _SPAN + _TAPS - 1, axis=1)[:, :whole:_SPAN]
            stacked = np.ascontiguousarray(windows).reshape(-1, _SPANS_IN_PRODUCT, windows.shape[2])
            between = stacked @ _interpolator()
            self._peak = max(self._peak, float(between.max()), -float(between.min()))

    def dbtp(self) -> float:
        """Call it once the track has ended."""
        self.add(np.zeros((len(self._rest), _SPAN * _SPANS_IN_PRODUCT + _TAPS), np.float32))
        return 20 * math.log10(self._peak) if self._peak else -math.inf


@cache
def _interpolator() -> NDArray[np.float32]:
    """Maps a span, with its neighbours, to the values between its samples: a Hann-windowed sinc."""
    times = _TAPS // 2 - 1 + np.arange(_SPAN)[:, None] + np.arange(1, _OVERSAMPLING) / _OVERSAMPLING
    distance = np.arange(_SPAN + _TAPS - 1)[:, None] - times.ravel()
    window = np.cos(np.pi * distance / _TAPS) ** 2 * (np.abs(distance) < _TAPS / 2)
    return np.asarray(np.sinc(distance) * window, np.float32)
