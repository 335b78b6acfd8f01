"""The filter over a table's SNR, in float64. `modemtune.link.table.level` gives the model."""

import numpy as np
from scipy.special import expit

from modemtune.link.table import fitted
from modemtune.schemes import Schemes
from modemtune_host.reference.link import Floats, needs

_LEVELS, _MARGIN_DB = 32, 10
_UNKNOWN_SCALE_DB2 = 400
_LOSSY = np.array([0, 0, 0, 1], bool)
_CALMNESS = np.array([2, 1, 0, 1])


class Filter:
    """`mass` is the probability of each way of behaving, then of each level in `levels`, in dB."""

    def __init__(self, schemes: Schemes) -> None:
        self.needs = needs(schemes, fitted.SHEET_ERROR / 1000)
        self.variances = np.full(len(schemes), (fitted.SCATTER / 1000) ** 2)
        self.offset = self.offset_variance = self.life_s = 0.0
        self.zero: float | None = None  # what the receiver reads at a level of 0 dB
        self.bias_variance: float = _UNKNOWN_SCALE_DB2
        if schemes.needed_snr_db:
            self.bias_variance = (fitted.REPORT_BIAS / 1000) ** 2
        low, high = self.needs.min(), self.needs.max()
        self.levels, self.step = np.linspace(
            low - _MARGIN_DB, high + _MARGIN_DB, _LEVELS, retstep=True
        )
        self.width = max(fitted.WIDTH / 1000, self.step / 3)
        loss = fitted.CEILING_LOSS / 1000
        self.clean_packets = fitted.CEILING_PACKETS / 10 * np.array([1 - loss, loss])
        self.walks = fitted.RESTLESS / 1e6 / (fitted.CALMER / 1000) ** _CALMNESS  # dB squared / s
        odds = np.where(_LOSSY, fitted.LOSSY, 1000)
        corners = low - 4, low + (high - low) * fitted.PEAK / 1000, high + 8
        self.haunts = np.maximum(np.interp(self.levels, corners, [0, 1, 0]), 1 / 64)
        self.haunts /= self.haunts.sum()
        self.mass = np.outer(odds / odds.sum(), self.haunts)

    def _ceilings(self) -> Floats:
        clean = self.clean_packets[0] / self.clean_packets.sum()
        return np.where(_LOSSY, fitted.LOSSY_CEILING / 1000, clean)[:, None]

    def _scale(self, scheme: int) -> float:
        variance = self.variances[scheme] + self.offset_variance
        return float(np.sqrt(self.width**2 + np.pi / 8 * variance))

    def _delivery(self, scheme: int, shift: float = 0) -> Floats:
        margins = self.levels - self.needs[scheme] - self.offset - shift
        return np.asarray(self._ceilings() * expit(margins / self._scale(scheme)))

    def predict(self, scheme: int) -> tuple[float, float]:
        """Return the mean, and the variance that is worth a trial."""
        delivery = self._delivery(scheme)
        mean = (self.mass * delivery).sum()
        of_level = (self.mass * delivery**2).sum() - mean**2
        slope = (self.mass * delivery * (1 - delivery / self._ceilings())).sum()
        of_need = slope * (1 - self.width / self._scale(scheme))
        level_doubt = fitted.LEVEL_DOUBT if self.zero is None else 0
        return mean, (of_level * level_doubt + of_need * fitted.NEED_DOUBT) / 1000

    def learn(self, scheme: int, delivered: int) -> None:
        """The derivatives are finite differences, so they check the firmware's algebra."""
        h = 1e-3
        outcomes = [abs(1 - delivered - self._delivery(scheme, shift)) for shift in (-h, 0, h)]
        below, at, above = (np.log((self.mass * each).sum()) for each in outcomes)
        first, second = (above - below) / (2 * h), (above - 2 * at + below) / h**2
        ceiling = self._ceilings()[0, 0]
        enough = min(self.predict(scheme)[0] / ceiling, 1)
        self.needs[scheme] += self.variances[scheme] * first
        self.offset += self.offset_variance * first
        self.variances[scheme] *= 1 + np.clip(self.variances[scheme] * second, -3 / 4, 1 / 8)
        self.offset_variance *= 1 + np.clip(self.offset_variance * second, -3 / 4, 1 / 8)
        self._weigh(outcomes[1])
        blame = 1 if delivered else enough * (1 - ceiling) / (1 - enough * ceiling)
        self.clean_packets[1 - delivered] += self.mass[~_LOSSY].sum() * blame

    def hear(self, snr_db: float) -> None:
        if self.zero is None:
            self.zero = self._calibrate(snr_db)
        level = np.clip(snr_db - self.zero, self.levels[0], self.levels[-1])
        above = expit((self.levels - level) / max(fitted.REPORT_WIDTH / 1000, self.step / 4))
        self._weigh(np.maximum(4 * above * (1 - above), 1 / 1024))

    def _calibrate(self, snr_db: float) -> float:
        """One Kalman step shares the first reading between the SNR and the receiver's scale."""
        mean = self.mass.sum(axis=0) @ self.levels
        variance = self.mass.sum(axis=0) @ (self.levels - mean) ** 2
        bias = self.bias_variance
        if (snr_db - mean) ** 2 > 9 * (variance + bias):
            bias = _UNKNOWN_SCALE_DB2
        self.offset_variance = variance * bias / (variance + bias)
        return float((snr_db - mean) * bias / (variance + bias))

    def _weigh(self, likelihood: Floats) -> None:
        self.mass = self.mass * likelihood
        self.mass /= self.mass.sum()

    def elapse(self, seconds: float) -> None:
        brief, now = min(seconds, fitted.HAUNT_S / 8), self.mass.sum(axis=0)
        self.life_s += brief
        memory_s = min(self.life_s + fitted.HAUNT_S / 16, fitted.HAUNT_S)
        self.haunts += (now - self.haunts) * brief / memory_s
        for row, walk in zip(self.mass, self.walks, strict=True):
            jumps = min(walk * seconds, 1024) / fitted.JUMP_DB2
            row[:] = _spread(row, min(walk * seconds, 1024) / self.step**2)
            row += (row.sum() * self.haunts - row) * jumps / (1 + jumps)


def _spread(weights: Floats, variance: float) -> Floats:
    """Add a variance, in levels squared, by steps of 1, 2, 4 ... levels that stop at the ends."""
    for stride in 1, 2, 4, 8, 16:
        flow = np.clip(variance / (2 * stride**2), 0, 1 / 4) * (
            weights[:-stride] - weights[stride:]
        )
        weights = weights - np.pad(flow, (0, stride)) + np.pad(flow, (stride, 0))
        variance -= stride**2 / 2
    return weights
