"""What the link tuner's estimators share, and its policies' indices, in float64."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from modemtune.link import fitted
from modemtune.schemes import Schemes

Floats = NDArray[np.float64]


def agresti_coull(delivered: float, sent: float, z: float) -> float:
    trials = sent + z * z
    p = (delivered + z * z / 2) / trials
    return min(1.0, p + z * float(np.sqrt(p * (1 - p) / trials)))


def bayes_ucb(delivered: float, sent: float, beta: float) -> float:
    mean = (delivered + 1) / (sent + 2)
    return min(1.0, mean + beta * float(np.sqrt(mean * (1 - mean) / (sent + 3))))


def modes(schemes: Schemes) -> Floats:
    """Return three rows: each mode's speed, code rate in thousandths and power."""
    return np.array([schemes.mode(i) for i in range(0, len(schemes), schemes.per_mode)], float).T


def weakness(schemes: Schemes) -> Floats:
    """Return how many dB each mode's power is below the highest."""
    powers = modes(schemes)[2]
    return np.asarray(10 * np.log10(powers.max() / powers))


def needs(schemes: Schemes, error_db: float) -> Floats:
    """Return the SNR that each mode is expected to need, in dB at the highest power."""
    speed, code_milli, _ = modes(schemes)
    law = 10 * np.log10(2 ** (speed * code_milli / 1000) - 1 if schemes.bandwidth_hz else speed)
    expected = law = law - law.mean()
    if schemes.needed_snr_db:
        sheet = np.array(schemes.needed_snr_db, float)
        slope = (law @ sheet + 36) / (law @ law + 36)  # ridge regression towards Shannon's slope
        gaps = sheet.mean() + slope * law - sheet
        expected = sheet + gaps * error_db**2 / (np.mean(gaps**2) + error_db**2)
    return np.asarray(expected + weakness(schemes))


def counts(schemes: Schemes, delivered: Floats, lost: Floats) -> tuple[Floats, Floats]:
    """Return each scheme's mean and variance, as in `modemtune.link.counts`."""
    sent, pool = delivered + lost, fitted.POOL_PACKETS / 100
    prior = pool * fitted.TYPICAL_DELIVERY / 1000 + (delivered / (sent + 1)).sum()
    prior, doubt, alike = prior / (pool + (sent / (sent + 1)).sum()), 0, len(schemes)
    if schemes.bandwidth_hz:
        rows, columns = _nearness(schemes.subcarriers), _nearness(schemes.prefixes)
        near = np.kron(np.eye(len(schemes) // schemes.per_mode), np.kron(rows, columns))
        near = (near - np.eye(len(schemes))) / (1 + sent * 100 / fitted.NEIGHBOUR_PACKETS)
        prior = (prior + near @ delivered) / (1 + near @ sent)
        doubt, alike = prior * (1 - prior) / (2 + near @ sent), schemes.per_mode
    own = fitted.OWN_PACKETS / 100 * alike**0.5
    mean = (own * prior + delivered) / (own + sent)
    variance = doubt * (own / (own + sent)) ** 2 + mean * (1 - mean) / (own + sent + 1)
    return mean, variance * fitted.COUNT_DOUBT / 1000 / max(len(schemes) / 16, 1) ** 0.5


def _nearness(axis: Sequence[int]) -> Floats:
    ranks = np.argsort(np.argsort(axis)) / (len(axis) * fitted.REACH / 1000)
    return np.asarray(np.exp(-(np.subtract.outer(ranks, ranks) ** 2)))


class Opinion(NamedTuple):
    """One estimator's view of one scheme."""

    say: float
    mean: float
    variance: float
    horizon: float  # in trials of that scheme


def index(opinions: Sequence[Opinion]) -> tuple[float, float]:
    """Return a scheme's mean and bonus, as in `modemtune.link.index`."""
    say, own, variance, horizon = np.array(opinions).T
    mean, trials = say @ own, say * horizon
    unknown = np.minimum(variance / (own * (1 - own)), 1)
    quantile = own + np.sqrt(variance * fitted.BOLDNESS / 1000 * np.log1p(trials * unknown))
    proof = fitted.FORESIGHT / 1000 * trials * own
    return mean, max(0, np.minimum(quantile - mean, (1 - mean) * proof / (1 + proof)).max())
