"""Delivery probabilities of OFDM schemes, from the physics of a channel."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from modemtune.schemes import Schemes

Floats = NDArray[np.float64]

DETECTED_DB = -2  # the margin of the sturdiest scheme from which a receiver notices a packet


@dataclass(frozen=True)
class Grid:
    """An OFDM table's settings as arrays, with one value for each scheme."""

    bandwidth_hz: int
    subcarriers: Floats
    prefixes: Floats
    bits: Floats  # payload bits for each subcarrier and symbol
    power: Floats  # as a share of the strongest mode's

    @classmethod
    def of(cls, schemes: Schemes) -> Self:
        if not schemes.bandwidth_hz:
            raise ValueError("this channel model needs an OFDM grid, not a rate table")
        settings = [(*schemes.ofdm(i), *schemes.mode(i)) for i in range(len(schemes))]
        subcarriers, prefixes, bits, code_milli, power = np.array(settings, float).T.copy()
        bits = bits * code_milli / 1000
        return cls(schemes.bandwidth_hz, subcarriers, prefixes, bits, power / power.max())


@dataclass(frozen=True)
class Receiver:
    """How delivery follows the signal to interference and noise ratio (SINR): a logistic curve."""

    gap_db: float = 11.0  # the curve's midpoint, above Shannon's limit for the mode
    width_db: float = 0.6
    ceiling: float = 0.95

    def needed_db(self, grid: Grid) -> Floats:
        return self.gap_db + decibels(2**grid.bits - 1)

    def curve(self, margin_db: Floats) -> Floats:
        return self.ceiling * logistic(margin_db / self.width_db)

    def delivery(self, grid: Grid, sinr: Floats) -> Floats:
        return self.curve(decibels(sinr) - self.needed_db(grid))


def decibels(ratio: Floats) -> Floats:
    return np.asarray(10 * np.log10(ratio))


def logistic(x: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.maximum(x, -700))))


def boundaries(bandwidth_hz: int, delay_spread_s: float, coherence_s: float) -> Floats:
    """Return the least subcarriers, least prefix and longest symbol: the paper's Eqs. 7 to 9."""
    spread = bandwidth_hz * delay_spread_s
    return np.array([spread / 0.423, spread, bandwidth_hz * coherence_s])


def bell(subcarriers: Floats, peak: float, width: float) -> Floats:
    """Return the delivery inside the viable region: the paper's Eq. 11."""
    return np.exp(-(((subcarriers - peak) / width) ** 2))


def viable(grid: Grid, edges: Floats) -> NDArray[np.bool_]:
    symbols = grid.subcarriers + grid.prefixes
    inside = (grid.subcarriers > edges[0]) & (grid.prefixes > edges[1]) & (symbols < edges[2])
    return np.asarray(inside)


def sharp_edges(
    grid: Grid, delay_spread_s: float, coherence_s: float, peak: float, width: float, height: float
) -> Floats:
    """Return the delivery in Anjangi and Chitre's channel: their Eq. 12."""
    edges = boundaries(grid.bandwidth_hz, delay_spread_s, coherence_s)
    return height * bell(grid.subcarriers, peak, width) * viable(grid, edges)


def sinr(
    grid: Grid, delays_s: ArrayLike, powers: ArrayLike, doppler_hz: float, snr_db: float
) -> Floats:
    """Return the SINR left by echoes past the prefix and by Doppler spread.

    Delays count from the start of the prefix, so a negative one arrives ahead of it.
    """
    delays = np.asarray(delays_s, float) * grid.bandwidth_hz
    weights = np.asarray(powers, float)
    prefixes, prefix_of = np.unique(grid.prefixes, return_inverse=True)
    outside = np.maximum(delays - prefixes[:, None], -delays).clip(min=0)
    missed = outside[prefix_of]  # [scheme, echo]: large, so it is worked on in place
    missed /= grid.subcarriers[:, None]
    np.minimum(missed, 1, out=missed)
    shares = weights / weights.sum()
    isi = 2 * (missed @ shares) - np.square(missed, out=missed) @ shares  # 1 - (1 - missed)**2
    ici = (np.pi * doppler_hz * grid.subcarriers / grid.bandwidth_hz) ** 2 / 6
    noise = 10 ** (-snr_db / 10) / grid.power
    return np.asarray(np.maximum(1 - isi, 1e-9) / (noise + isi + ici))


def decaying_profile(rms_delay_s: float) -> tuple[Floats, Floats]:
    """Return the delays and powers of echoes that die away exponentially."""
    delays = np.linspace(0, 8 * rms_delay_s, 200)
    return delays, np.exp(-delays / rms_delay_s)


def as_received(delays_s: Floats, powers: Floats) -> tuple[Floats, Floats]:
    """Return a measured profile in at most 256 bins, timed as a receiver would time it.

    The receiver locks to the first arrival within 10 dB of the strongest.
    """
    delays = delays_s - delays_s[powers >= powers.max() / 10].min()
    if len(delays) <= 256:
        return delays, powers
    binned, moments = (np.histogram(delays, 256, weights=w)[0] for w in (powers, powers * delays))
    return moments[binned > 0] / binned[binned > 0], binned[binned > 0]
