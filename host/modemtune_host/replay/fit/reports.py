"""What SNR the receiver reports at each level of the channel.

A report is the level's mean, plus an offset for its scheme, plus one for being lost, plus a normal
error. The means lie near a line in the level's height, so the scale and any saturation are learned.
"""

import numpy as np
from numpy.typing import NDArray

from modemtune_host.replay.fit.evidence import HEIGHTS, LEVELS, Evidence, Floats, Ints, Path

# Prior deviations, in dB
_LINE_DB, _BEND_DB, _SCHEME_DB, _LOST_DB = 15.0, 0.5, 1.0, 2.0
_LEAST_ERROR_DB = 0.3  # about that of rounding to whole dB
_LEVEL_PRECISION = np.linalg.inv(
    _LINE_DB**2 * (1 + np.outer(HEIGHTS, HEIGHTS)) + _BEND_DB**2 * np.eye(LEVELS)
)


class Reports:
    """The terms of several chains, each drawn in turn given the others."""

    def __init__(self, chains: int, evidence: Evidence, rng: np.random.Generator) -> None:
        heard = np.isfinite(evidence.snr_db)
        self.rng, self.length = rng, len(evidence)
        self.ticks, self.schemes = evidence.ticks[heard], evidence.schemes[heard]
        self.lost = (evidence.arrived[heard] == 0).astype(np.intp)
        self.centre_db = evidence.snr_db[heard].mean() if heard.any() else 0.0
        self.reports = evidence.snr_db[heard] - self.centre_db
        self.by_level = np.zeros((chains, LEVELS))
        self.by_scheme = np.zeros((chains, len(evidence.worth)))
        self.if_lost = np.zeros((chains, 1))
        self.error_db = np.full(chains, 2.0)

    def means(self) -> Floats:
        """Return the mean report as [chain, level, scheme]."""
        return np.asarray(self.centre_db + self.by_level[:, :, None] + self.by_scheme[:, None])

    def update(self, path: Path) -> None:
        if not len(self.reports):
            return
        levels, weight = path[:, self.ticks].astype(np.intp), self.error_db[:, None] ** -2
        counts = _totals(levels, np.ones(levels.shape), LEVELS) * weight
        pull = _totals(levels, self._plain(), LEVELS) * weight
        precision = _LEVEL_PRECISION + counts[:, None] * np.eye(LEVELS)
        shaken = pull[..., None] + np.linalg.cholesky(precision) @ self._noise(pull)[..., None]
        self.by_level = np.linalg.solve(precision, shaken)[..., 0]

        rest = self.reports - np.take_along_axis(self.by_level, levels, axis=1)
        pull = _totals(self.schemes, rest - self.if_lost * self.lost, self.by_scheme.shape[1])
        counts = np.bincount(self.schemes, minlength=pull.shape[1]).astype(float)
        self.by_scheme = self._normal(pull * weight, counts * weight + _SCHEME_DB**-2)
        rest -= self.by_scheme[:, self.schemes]
        pull = (rest @ self.lost)[:, None]
        self.if_lost = self._normal(pull * weight, self.lost.sum() * weight + _LOST_DB**-2)
        squares = ((rest - self.if_lost * self.lost) ** 2).sum(axis=1)
        variance = squares / self.rng.chisquare(len(self.reports), len(squares))
        self.error_db = np.maximum(np.sqrt(variance), _LEAST_ERROR_DB)

    def log_likelihood(self) -> NDArray[np.float32]:
        """Return that of the reports as [tick, chain, level], up to a constant for each tick."""
        sums = _totals(self.ticks, self._plain(), self.length).T[..., None].astype(np.float32)
        counts = np.bincount(self.ticks, minlength=self.length)[:, None, None].astype(np.float32)
        pull = self.by_level / self.error_db[:, None] ** 2
        slope, square = np.array([pull, pull * self.by_level / 2], np.float32)
        return np.asarray(sums * slope - counts * square)

    def _plain(self) -> Floats:
        """Return the reports less their offsets, as [chain, report]."""
        return np.asarray(self.reports - self.by_scheme[:, self.schemes] - self.if_lost * self.lost)

    def _normal(self, pull: Floats, precision: Floats) -> Floats:
        return np.asarray(pull / precision + self._noise(pull) / np.sqrt(precision))

    def _noise(self, like: Floats) -> Floats:
        return self.rng.standard_normal(like.shape)


def _totals(groups: Ints, values: Floats, count: int) -> Floats:
    """Sum each chain's values by group."""
    cells = groups + count * np.arange(len(values))[:, None]
    totals = np.bincount(cells.ravel(), values.ravel(), len(values) * count)
    return np.asarray(totals, float).reshape(-1, count)
