"""Recorded impulse responses in the uwa-channels format, reduced to echoes and Doppler spread."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from modemtune_host.modems.responses import Responses, read_responses
from modemtune_host.sim.link.physics import Floats


@dataclass(frozen=True)
class Window:
    """The channel over a short stretch of a recording."""

    delays_s: Floats
    powers: Floats
    doppler_hz: float
    gain_db: float  # over the whole recording's mean power


def read_windows(
    path: Path, hydrophone: int, window_s: float, dynamic_range_db: float
) -> list[Window]:
    responses, delay_hz, time_hz = read_responses(path, hydrophone)
    mean_power = np.mean(np.abs(responses) ** 2)
    count = max(1, len(responses) // max(2, round(window_s * time_hz)))
    windows = []
    for part in np.array_split(responses, count):
        powers = np.mean(np.abs(part) ** 2, axis=0) / mean_power + 1e-30
        taps = np.flatnonzero(powers >= powers.max() * 10 ** (-dynamic_range_db / 10))
        doppler_hz = _doppler_hz(part[:, taps], time_hz)
        gain_db = 10 * np.log10(powers.mean())
        windows.append(Window(taps / delay_hz, powers[taps], doppler_hz, gain_db))
    return windows


def _doppler_hz(responses: Responses, time_hz: float) -> float:
    """Return the Doppler spread that explains how fast successive responses lose correlation.

    For a small lag t, |correlation| = exp(-(pi f t)^2), where f is the edge of a Jakes spectrum,
    or 1.41 times the RMS spread of any other. The magnitude ignores a shift of the whole channel.
    """
    earlier, later = responses[:-1], responses[1:]
    energy = np.linalg.norm(earlier) * np.linalg.norm(later)
    correlation = abs(np.vdot(earlier, later)) / energy if energy else 0
    return float(np.sqrt(-np.log(np.clip(correlation, 1e-3, 1))) * time_hz / np.pi)
