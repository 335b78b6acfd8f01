"""Density evolution: what decoding achieves as the frame grows without limit.

The decoder's state is x, the mean number of undecoded replicas in a slot that a given replica
has to share it with. The slot blocks that replica with probability p(x) = P(Poisson(x) >= mud),
and one iteration turns x into load * L'(p(x)), where L is the distribution's polynomial. So x
falls until it meets a point whose *stalling load*, x / L'(p(x)), is no more than the load.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from modemtune_host.irsa.checks import number
from modemtune_host.irsa.degrees import Distribution, after_erasures, normalise
from modemtune_host.irsa.receiver import NO_CAP, check_mud, iteration_cap

Floats = NDArray[np.float64]

MAX_LOAD = 1e7
MAX_STEPS = 100_000  # later iterations change nothing, unless the load is within 1e-9 of stalling


def states(mud: int, points: int = 4000) -> Floats:
    """Return a grid of x from next to nothing up to where every replica is blocked."""
    top = mud + 10 * mud**0.5 + 20
    step = top / points
    return np.append(np.geomspace(1e-9, step, 60, endpoint=False), np.linspace(step, top, points))


def check_loads(load: ArrayLike) -> Floats:
    for value in np.ravel(load).tolist():
        number("load", value, 0, MAX_LOAD)
    return np.asarray(load, float)


@dataclass(frozen=True)
class Ensemble:
    """Checked probabilities by degree, and the receiver."""

    shares: dict[int, float]
    mud: int = 1
    jam: float = 0.0

    def polynomial(self, p: ArrayLike, derivative: int = 0) -> Floats:
        degrees, weights = np.array(list(self.shares.items())).T
        for _ in range(derivative):
            weights, degrees = weights * degrees, np.maximum(degrees - 1, 0)
        return np.asarray(np.power.outer(p, degrees) @ weights)

    def blocked(self, x: ArrayLike) -> Floats:
        from scipy.special import gammainc

        return np.asarray(self.jam + (1 - self.jam) * gammainc(self.mud, x))

    def loss(self, x: ArrayLike) -> Floats:
        return self.polynomial(self.blocked(x))

    def stalling_load(self, x: ArrayLike) -> Floats:
        with np.errstate(divide="ignore", over="ignore"):
            return np.asarray(np.divide(x, self.polynomial(self.blocked(x), 1)))

    @cached_property
    def folds(self) -> Floats:
        """The local minima of the stalling load, in the order that decoding meets them."""
        x = states(self.mud)
        loads = self.stalling_load(x)
        is_minimum = (loads[1:-1] < loads[:-2] * (1 - 1e-12)) & (loads[1:-1] <= loads[2:])
        folds = []
        for place in np.flatnonzero(is_minimum)[::-1]:
            around = x[place : place + 3]
            for _ in range(2):
                fine = np.linspace(around[0], around[-1], 201)
                best = self.stalling_load(fine[1:-1]).argmin()
                around = fine[best : best + 3]
            folds.append(around[1])
        return np.array(folds)

    def stall(self, loads: Floats) -> Floats:
        """Return the x at which decoding stops: the largest that stalls at each load."""
        start = float(loads.max(initial=0) * self.polynomial(1.0, 1))
        x = np.unique([*states(self.mud), *self.folds, start + 1])
        lowest_ahead = np.minimum.accumulate(self.stalling_load(x)[::-1])[::-1]
        place = np.searchsorted(lowest_ahead[:-1], loads, side="right")
        low, high = np.append(0.0, x)[place], x[place]
        for _ in range(70):
            middle = (low + high) / 2
            stalls = self.stalling_load(middle) <= loads
            low, high = np.where(stalls, middle, low), np.where(stalls, high, middle)
        return low

    def iterate(self, loads: Floats, iterations: int) -> Floats:
        """Return the x that the last of `iterations` starts from."""
        x = loads * self.polynomial(1.0, 1)
        for _ in range(min(iterations, MAX_STEPS) - 1):
            x, before = loads * self.polynomial(self.blocked(x), 1), x
            if np.array_equal(x, before):
                break
        return x


def threshold(distribution: Distribution, mud: int = 1) -> float:
    """Return the highest load, in packets per slot, at which an endless frame loses nothing."""
    ensemble = Ensemble(normalise(distribution), check_mud(mud))
    if 1 in ensemble.shares:
        return 0.0
    loads = ensemble.stalling_load(ensemble.folds).tolist()
    if mud == 1 and 2 in ensemble.shares:
        loads.append(1 / (2 * ensemble.shares[2]))  # the limit as x goes to 0: stability
    return float(min(loads))


def asymptotic_loss(
    distribution: Distribution,
    load: ArrayLike,
    *,
    mud: int = 1,
    iterations: int | None = None,
    cancellation: bool = True,
    fade: float = 0.0,
    jam: float = 0.0,
) -> Any:
    """Return the loss rate of an endless frame: a float, or an array if `load` is one."""
    shares = after_erasures(normalise(distribution), number("fade", fade, 0, 1))
    ensemble = Ensemble(shares, check_mud(mud), number("jam", jam, 0, 1))
    loads, cap = check_loads(load), iteration_cap(iterations, cancellation)
    x = ensemble.stall(loads) if cap == NO_CAP else ensemble.iterate(loads, cap)
    return ensemble.loss(x)[()]
