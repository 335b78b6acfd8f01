"""The IRSA tuner's formulas in float64: Toni and Frossard's prior, and the finite-length model."""

from collections.abc import Mapping

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from modemtune.irsa import fitted

Floats = NDArray[np.float64]
Distribution = Mapping[int, float]
CELLS = 32


def polynomial(distribution: Distribution) -> Polynomial:
    shares = np.zeros(max(distribution) + 1)
    shares[list(distribution)] = list(distribution.values())
    return Polynomial(shares / shares.sum())


def success(distribution: Distribution, load: ArrayLike, rounds: int = 300) -> Floats:
    """Return the share decoded in an endless frame after so many rounds of cancellation."""
    degrees = polynomial(distribution)
    slope = degrees.deriv()
    stuck = np.ones_like(load, float)
    for _ in range(rounds):
        stuck = 1 - np.exp(-np.asarray(load) * slope(stuck))
    return np.asarray(1 - degrees(stuck))


def prior(packets: ArrayLike, decoded_share: ArrayLike) -> tuple[Floats, Floats]:
    """Return the paper's mean and variance of log(1 + decoded)."""
    share = np.asarray(decoded_share)
    expected = np.asarray(packets) * share
    return np.log1p(expected), expected * (1 - share) / (expected + 1) ** 2


def ucb_index(mean: Floats, count: Floats, frames: float, beta: float = 1) -> Floats:
    return np.asarray(mean + beta * np.sqrt(2 * np.log(frames) / count))


def bayes_index(mean: Floats, squares: Floats, count: Floats, beta: float = 1) -> Floats:
    """`squares` is the prior's variance plus the rewards' squared deviations from their mean."""
    return np.asarray(mean + beta * np.sqrt(squares) / count)


def stops(
    distribution: Distribution, slots: int, sent: float, fade: float = 0, jam: float = 0
) -> tuple[Floats, Floats]:
    """Return the chance that decoding stops in each cell or gets to the end, and the loss then."""
    kept = (1 - fade) * (1 - jam)
    degrees = polynomial(distribution)
    x = 1 - (np.arange(CELLS) + 0.5) / CELLS
    left, slope, bend = (kept**k * degrees.deriv(k)(1 - kept + kept * x) for k in range(3))
    mixed = np.maximum(1 / x + bend / slope - slope / left, 0)
    candidates = sent * slope
    c = {name: value / 1000 for name, value in vars(fitted).items() if name.isupper()}
    avoidance = c["SELF_AVOIDANCE"] + c["DEGREE_AVOIDANCE"] * degrees.deriv()(1)
    m = candidates / (slots * (1 - jam)) * (1 + avoidance / slots)
    w = np.exp(-m)
    spread = c["OCCUPANCY"] * w * (1 - w) + (c["JAMMING"] * jam - c["FIXED_TOTAL"]) * m * w**2
    spread += c["DEGREES"] * (m * w) ** 2 * mixed
    variance = candidates * np.clip(spread, 0, 1) + c["LEAST_VARIANCE"]
    margin = w - 1 + x
    h = np.clip((candidates * margin + c["HEAD_START"]) / np.sqrt(variance), -5, 5)
    above = ndtr(h)
    wandering = c["WANDER"] * ndtr(0.5 - h) * candidates / CELLS / variance
    stop = np.clip(1 - above / np.append(1, above[:-1]) + wandering, 0, 1)
    going = np.cumprod(np.append(1, 1 - stop))
    before, had = np.append(1, left[:-1]), np.append(w[0], margin[:-1])
    crosses = (margin < 0) & (had > 0)
    part = np.where(crosses, had / np.where(crosses, had - margin, 1), 0.5)
    return going * np.append(stop, 1), np.append(before - (before - left) * part, degrees(1 - kept))
