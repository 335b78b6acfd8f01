"""What the water does to a waveform: echoes that fade, a Doppler shift, and noise."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from modemtune_host.modems.codec2 import SAMPLE_HZ, Signal
from modemtune_host.modems.responses import read_responses

_NOISE_BAND_HZ = 3000  # in which codec2 states an SNR
_CENTRE_HZ = 1500  # of its signals
_BEFORE, _AFTER = SAMPLE_HZ // 8, SAMPLE_HZ // 2  # samples of noise alone
_GAIN_HZ = 100  # how often the echoes' gains are worked out
_MOST_TAPS = 32

# A mild shallow-water channel: a steady direct path, and two echoes that fade
_DELAYS_MS, _POWERS_DB = (0, 1.5, 3), (0, -6, -10)
_SPREAD_HZ, _MOST_SHIFT_HZ = 0.5, 2
_SCATTERERS = 8


@dataclass(frozen=True)
class Echoes:
    """Paths whose powers add up to 1 on average. `gains` gives [path, time] for times in s."""

    delays: NDArray[np.int64]  # in samples
    gains: Callable[[NDArray[np.float64], Generator], Signal]

    def carry(
        self, signal: Signal, start_s: float, snr_db: float, rng: Generator
    ) -> NDArray[np.float64]:
        """Return the sound at the receiver, for a signal of power 1."""
        times = start_s + np.arange(len(signal)) / SAMPLE_HZ
        knots = np.arange(times[0], times[-1] + 2 / _GAIN_HZ, 1 / _GAIN_HZ)
        sound = np.zeros(_BEFORE + len(signal) + self.delays.max() + _AFTER)
        for delay, gains in zip(self.delays, self.gains(knots, rng), strict=True):
            sound[_BEFORE + delay :][: len(signal)] += (
                signal * np.interp(times, knots, gains)
            ).real
        noise_power = 0.5 * 10 ** (-snr_db / 10) * SAMPLE_HZ / 2 / _NOISE_BAND_HZ
        return sound + rng.normal(0, np.sqrt(noise_power), len(sound))


def shallow_water() -> Echoes:
    amplitudes = 10 ** (np.array(_POWERS_DB) / 20)
    amplitudes /= np.linalg.norm(amplitudes)

    def gains(times: NDArray[np.float64], rng: Generator) -> Signal:
        angles, phases = rng.uniform(0, 2 * np.pi, (2, len(amplitudes), _SCATTERERS, 1))
        turns = 2 * np.pi * _SPREAD_HZ * np.cos(angles) * times + phases
        fading = np.exp(1j * turns).sum(axis=1) / np.sqrt(_SCATTERERS)
        fading[0] = 1
        shift = np.exp(2j * np.pi * rng.uniform(-_MOST_SHIFT_HZ, _MOST_SHIFT_HZ) * times)
        return np.asarray(amplitudes[:, None] * fading * shift)

    return Echoes(np.array([round(ms * SAMPLE_HZ / 1000) for ms in _DELAYS_MS]), gains)


def recorded(path: Path) -> Echoes:
    """Return the strongest paths at a recording's first hydrophone, played back and forth."""
    responses, delay_hz, time_hz = read_responses(path, 0)
    taps = np.argsort(-np.mean(abs(responses) ** 2, axis=0))[:_MOST_TAPS]
    delays = np.round((taps - taps.min()) / delay_hz * SAMPLE_HZ).astype(np.int64)
    # The recording is at baseband, so undo the turn that each delay gives our carrier.
    paths = responses[:, taps].T * np.exp(2j * np.pi * _CENTRE_HZ * delays / SAMPLE_HZ)[:, None]
    paths /= np.sqrt(np.mean(abs(paths) ** 2, axis=1).sum())
    last = len(responses) - 1

    def gains(times: NDArray[np.float64], rng: Generator) -> Signal:
        places = last - abs(times * time_hz % (2 * last) - last)
        return np.array([np.interp(places, np.arange(last + 1), each) for each in paths])

    return Echoes(delays, gains)
