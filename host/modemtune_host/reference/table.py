"""What the rate-table policy's lattice should believe, in float64 and all at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, expit

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Lattice:
    """A steady link, as in `modemtune.link.table.lattice`. Edges and positions are log-odds."""

    edges: Floats
    ceilings: Floats
    prior: Floats  # [edge, ceiling]
    positions: Floats
    leak: float
    strength: float

    def moments(self, delivered: Floats, lost: Floats) -> tuple[Floats, Floats]:
        """Return the mean of each scheme's delivery probability, and of its square."""
        curve = self.leak + (1 - self.leak) * expit(self.edges[:, None] - self.positions)
        a = self.strength * curve[:, None, :] * self.ceilings[:, None]  # [edge, ceiling, scheme]
        b = self.strength - a
        fit = (betaln(a + delivered, b + lost) - betaln(a, b)).sum(axis=2)
        weights = self.prior * np.exp(fit - fit.max())
        packets = self.strength + delivered + lost
        mean = (a + delivered) / packets
        square = mean * (a + delivered + 1) / (packets + 1)
        weights /= weights.sum()
        return np.tensordot(weights, mean), np.tensordot(weights, square)


def look_ahead(mean: float, square: float, horizon: float) -> float:
    """Return the known probability that is as good as one trial, and `horizon` more if it works."""
    return (mean + horizon * square) / (1 + horizon * mean)
