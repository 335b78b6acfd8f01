"""A log's rows on an even clock, in the forms that the fit needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import csr_array

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Path = NDArray[np.int8]  # the level, as [chain, tick]

LEVELS = 16
HEIGHTS = np.linspace(-1, 1, LEVELS)
_FEWEST_REPORTS = 10


@dataclass(frozen=True, eq=False)
class Evidence:
    """A tick may hold any number of rows. Its length is the number of ticks."""

    worth: Floats  # by scheme
    pauses: Floats  # by tick: the ticks' worth of silence before it, or infinity after a cut
    ticks: Ints  # by row, as are the rest
    schemes: Ints
    sent: Ints
    arrived: Ints
    snr_db: Floats  # NaN where there was no report

    def __len__(self) -> int:
        return len(self.pauses)

    @cached_property
    def has_snr(self) -> bool:
        return bool(np.isfinite(self.snr_db).sum() >= _FEWEST_REPORTS)

    @cached_property
    def _outcomes(self) -> csr_array:
        """The packets that arrived with each scheme and then those lost, by tick."""
        counts = np.concatenate([self.arrived, self.sent - self.arrived]).astype(np.float32)
        kinds = np.concatenate([self.schemes, self.schemes + len(self.worth)])
        return csr_array(
            (counts, (np.tile(self.ticks, 2), kinds)), (len(self), 2 * len(self.worth))
        )

    def tally(self, path: Path) -> Floats:
        """Return the packets that arrived and were lost, as [2, chain, level, scheme]."""
        shape = len(path), LEVELS, len(self.worth)
        cells = (path[:, self.ticks] + LEVELS * np.arange(len(path))[:, None]) * shape[2]
        cells = (cells + self.schemes).ravel()
        return np.array([
            np.bincount(cells, np.tile(count, len(path)), np.prod(shape)).reshape(shape)
            for count in (self.arrived, self.sent - self.arrived)
        ])  # fmt: skip

    def log_likelihood(self, delivery: Floats) -> NDArray[np.float32]:
        """Return that of the outcomes as [tick, chain, level], from [chain, level, scheme]."""
        logs = np.log(np.concatenate([delivery, 1 - delivery], axis=2), dtype=np.float32)
        by_tick = self._outcomes @ logs.reshape(-1, logs.shape[2]).T
        return np.asarray(by_tick).reshape(len(self), -1, LEVELS)

    def guess(self, spell: float, by_snr: bool) -> NDArray[np.int8]:
        """Return a level for each tick, by how much better than usual it went around then."""
        if by_snr:
            weights = np.isfinite(self.snr_db).astype(float)
            better, spell = np.nan_to_num(self.snr_db - np.nanmean(self.snr_db)), spell / 8
        else:
            usual = np.bincount(self.schemes, self.arrived) / np.bincount(self.schemes, self.sent)
            weights, better = (
                self.sent.astype(float),
                self.arrived - self.sent * usual[self.schemes],
            )
        total, weight = (
            gaussian_filter1d(np.bincount(self.ticks, values, len(self)), spell / 2)
            for values in (better, weights)
        )
        smooth = total / (weight + 1e-3)
        low, high = np.quantile(smooth, [0.01, 0.99])
        return np.asarray(np.linspace(low, high, LEVELS + 1)[1:-1].searchsorted(smooth), np.int8)
