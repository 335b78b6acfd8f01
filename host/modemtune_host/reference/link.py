"""The link tuner's channel model and policy indices, in float64."""

from dataclasses import dataclass

import numpy as np


def softplus(x: float) -> float:
    return float(np.logaddexp(0, x))


def sigmoid(x: float) -> float:
    return float(np.exp(-softplus(-x)))


@dataclass(frozen=True)
class Channel:
    """One member of the ensemble, named as in `modemtune.link.channel`.

    A scheme enters as: `log_n`, the logarithm of its subcarriers less the grid's mean; `n`, its
    subcarriers on the scale of `peak`; `y`, its prefix in the unit of `c`; and `stretch`,
    ln(1 + prefix / subcarriers).
    """

    log_c: float
    decays: float  # c / decay
    d: float
    k: float
    log_slope: float
    r: float
    peak: float
    narrowness: float

    def _terms(self, log_n: float, y: float, stretch: float) -> tuple[float, float]:
        echo = self.decays * (1 - y / np.exp(self.log_c)) - log_n
        return echo, 2 * (log_n + self.k * stretch - self.d)

    def shortfall(self, log_n: float, n: float, y: float, stretch: float) -> float:
        """Return f, which is -ln(delivery probability)."""
        z = np.exp(self.log_slope) * np.logaddexp(*self._terms(log_n, y, stretch))
        return self.r**2 + (self.narrowness * (n - self.peak)) ** 2 + softplus(z)

    def gradient(self, log_n: float, n: float, y: float, stretch: float) -> dict[str, float]:
        """Return the derivatives of f by the fields that the firmware's moves follow."""
        echo, doppler = self._terms(log_n, y, stretch)
        slope = np.exp(self.log_slope)
        z = slope * np.logaddexp(echo, doppler)
        w = sigmoid(echo - doppler)
        return {
            "d": -2 * (1 - w) * slope * sigmoid(z),
            "log_slope": z * sigmoid(z),
            "r": 2 * self.r,
            "log_c": w * self.decays * y / np.exp(self.log_c) * slope * sigmoid(z),
            "peak": -2 * self.narrowness**2 * (n - self.peak),
        }


def agresti_coull(delivered: float, sent: float, z: float) -> float:
    trials = sent + z * z
    p = (delivered + z * z / 2) / trials
    return min(1.0, p + z * float(np.sqrt(p * (1 - p) / trials)))


def beta_moments(successes: float, failures: float) -> tuple[float, float]:
    """Return a Beta distribution's mean and variance."""
    total = successes + failures
    return successes / total, successes * failures / (total * total * (total + 1))


def bayes_ucb(delivered: float, sent: float, beta: float) -> float:
    mean, variance = beta_moments(delivered + 1, sent - delivered + 1)
    return min(1.0, mean + beta * float(np.sqrt(variance)))


def belief(
    predictions: list[float], delivered: float, lost: float, misfit: float, lift: float
) -> tuple[float, float]:
    """Return the mean and variance of one scheme's delivery, as in `modemtune.link.belief`."""
    modelled = float(np.mean(predictions))
    m = modelled + lift * (1 - modelled)
    strength = max(0.5, 1 / (misfit + 2 * lift * (1 - modelled) / (3 * m)) - 1)
    mean, variance = beta_moments(strength * m + delivered, strength * (1 - m) + lost)
    share = strength / (strength + delivered + lost)
    return mean, variance + share**2 * float(np.var(predictions))
