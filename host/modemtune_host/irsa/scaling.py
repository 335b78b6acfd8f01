"""The finite-length scaling law at a fold of the density evolution, for any distribution.

Decode one packet at a time. At time t a packet of degree d is left with probability u^d, where
u = exp(-t), and the replicas in decodable slots number slots * x * (u - p(x)), where
x = load * L'(u). At a fold this *reserve* touches zero. In a finite frame it is a parabola plus
Gaussian noise there, and decoding stalls if it dips to zero: with probability

    Phi((load - fold's load + shift * slots^(-2/3)) * sqrt(slots) / spread).

The spread comes from the noise gathered on the way to the fold, and the shift from the noise at it.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtrc, gammaln, xlogy

from modemtune_host.irsa.evolution import Ensemble, Floats

MEAN_DIP = 0.9962  # the mean maximum of W(t) - t^2 / 2, for a two-sided Brownian motion W


class _Fold:
    def __init__(self, ensemble: Ensemble, x: float) -> None:
        self.ensemble, self.x = ensemble, x
        self.degrees, self.shares = np.array(list(ensemble.shares.items())).T
        self.u = float(ensemble.blocked(x))
        self.load = float(ensemble.stalling_load(x))
        most = self.state(1.0)
        self.occupancy = np.arange(int(most + 10 * most**0.5 + 20))
        self.blocking_slope = float(_poisson(x, ensemble.mud - 1))

    def state(self, u: float) -> float:
        return float(self.load * self.ensemble.polynomial(u, 1))

    def reserve(self, u: float) -> float:
        return float(self.state(u) * (u - self.ensemble.blocked(self.state(u))))

    def packet_worth(self, u: float) -> Floats:
        """Return, by degree, what one more packet at u adds to the reserve at the fold.

        It adds its own replicas if it lasts, and changes the rate at which others are cancelled.
        """
        lasts = (self.u / u) ** self.degrees
        hastens = self.degrees * (1 / (u * self.state(u)) - lasts / (self.u * self.x))
        blocked_by_log_x = self.x * (self.u + self.x * self.blocking_slope)
        return np.asarray(self.degrees * lasts + blocked_by_log_x * hastens)

    def slot_burden(self, u: float) -> Floats:
        """Return, by a slot's occupancy at u, the blocked replicas that it holds at the fold."""
        lasts = min(self.x / self.state(u), 1.0)
        others = np.maximum(self.occupancy - 1, self.ensemble.mud - 1)
        return np.asarray(self.occupancy * lasts * bdtrc(self.ensemble.mud - 1, others, lasts))

    def initial_variance(self) -> float:
        """Return the variance per slot that drawing the degrees and the slots causes."""
        mean = self.state(1.0)
        chances, burden = _poisson(mean, self.occupancy), self.slot_burden(1.0)
        per_replica = chances[:-1] @ np.diff(burden)
        by_degree = self.packet_worth(1.0) - self.degrees * per_replica
        by_slot = _variance(burden, chances) - per_replica**2 * mean  # their total is not free
        return float(self.load * _variance(by_degree, self.shares) + by_slot)

    def variance_rate(self, u: float) -> float:
        """Return the variance per slot and unit of time that decoding at u adds."""
        # A decoded packet's other replicas are cancelled in slots picked by their occupancy.
        chances = _poisson(self.state(u), self.occupancy[:-1]) / u
        relief = np.diff(self.slot_burden(u))
        mean, twins = chances @ relief, self.degrees - 1
        jumps = (twins * mean - self.packet_worth(u)) ** 2 + twins * (chances @ relief**2 - mean**2)
        return float(self.load * (self.degrees * self.shares * u**self.degrees) @ jumps)


def _poisson(mean: float, count: ArrayLike) -> Floats:
    return np.asarray(np.exp(xlogy(count, mean) - mean - gammaln(np.add(count, 1))))


def _variance(values: Floats, chances: Floats) -> float:
    return float(chances @ (values - chances @ values) ** 2)


def scaling_law(ensemble: Ensemble, x: float) -> tuple[float, float]:
    """Return the spread and the shift of the fold at state `x`."""
    fold = _Fold(ensemble, x)
    length = -np.log(fold.u)
    nodes, weights = np.polynomial.legendre.leggauss(64)
    rates = [fold.variance_rate(np.exp(-length * (node + 1) / 2)) for node in nodes]
    variance = fold.initial_variance() + length / 2 * weights @ rates
    step = 1e-3 * min(length, 1)
    curvature = sum(fold.reserve(fold.u * np.exp(side * step)) for side in (-1, 1)) / step**2
    dip = MEAN_DIP * (fold.variance_rate(fold.u) ** 2 / curvature) ** (1 / 3)
    reserve_per_load = x**2 * fold.blocking_slope / fold.load
    return float(variance**0.5 / reserve_per_load), float(dip / reserve_per_load)
