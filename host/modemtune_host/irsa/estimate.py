"""The loss rate of a finite frame, where analysis has it within a factor of 2.

Both parts of the estimate hold as the frame grows. The waterfall's normal law fails in its far
tail, and sooner if a stall strands few packets. The floor's small sets merge into large ones near
the stability bound. An estimate is refused if allowing for either fault would move it much.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from modemtune_host.irsa.degrees import Distribution, mean_degree
from modemtune_host.irsa.evolution import Floats, check_loads
from modemtune_host.irsa.finite import Stall, Waterfall, checked_ensemble, error_floor

TOLERATED = 1.6  # the factor by which the doubts may move an estimate that is given
WORST_FLOOR = 12  # times itself that the floor may be short, at the stability bound


class Doubts(NamedTuple):
    """How far the approximations may be off. tools/fit_estimate.py fits these."""

    stretch: float  # a margin's relative error, per standard deviation, if one packet is stranded
    relief: float  # the power of the load by which that error fades at light loads
    shift: float  # a fold's offset's relative error
    unevenness: float  # standard deviations of load that a frame with no stall may feel
    window: float  # slots at which the floor is short by itself, at a distance of 1 from stability


FITTED = Doubts(stretch=1.4, relief=1, shift=0.5, unevenness=1, window=0.5)


class Estimate:
    def __init__(self, distribution: Distribution, slots: int, load: ArrayLike, mud: int) -> None:
        self._ensemble = checked_ensemble(distribution, slots, mud)
        self._slots, self._loads = slots, check_loads(load)
        self._floor = error_floor(distribution, slots, self._loads, mud)
        self._waterfall = Waterfall(self._ensemble, slots, self._loads)
        self.loss = np.minimum(self._waterfall.loss() + self._floor, 1)

    def is_trusted(self, doubts: Doubts) -> NDArray[np.bool]:
        mud = self._ensemble.mud

        def margins(stall: Stall) -> tuple[Floats, Floats]:
            stretch = 1 + doubts.stretch * np.abs(stall.margin) * (mud / stall.stranded) ** 0.5
            ends = stall.margin / stretch / stall.nearness**doubts.relief, stall.margin * stretch
            shift = doubts.shift * stall.offset
            return np.minimum(*ends) - shift, np.maximum(*ends) + shift

        most = self._waterfall.loss(lambda stall: margins(stall)[0]) + self._most_floor(doubts)
        most += doubts.unevenness * (self._waterfall.passed_crowded - self._waterfall.passed)
        least = self._waterfall.loss(lambda stall: margins(stall)[1]) + self._floor
        return np.asarray(
            (np.minimum(most, 1) <= self.loss * TOLERATED)
            & (least >= self.loss / TOLERATED)
            # Both parts take a packet's rivals to be many, and its slots to be few of the frame's.
            & (self._loads * self._slots >= 2 * mud * (mud + 1))
            & (self._slots >= 2 * mean_degree(self._ensemble.shares))
        )

    def _most_floor(self, doubts: Doubts) -> Floats:
        """Only degree-2 packets that are decoded one at a time have a stability bound."""
        pairs = self._ensemble.shares.get(2, 0) if self._ensemble.mud == 1 else 0
        clearance = self._slots * np.abs(1 - 2 * pairs * self._loads) ** 3 / doubts.window
        return np.asarray(self._floor * (1 + 1 / (clearance + 1 / WORST_FLOOR)))


def estimated_loss(distribution: Distribution, slots: int, load: ArrayLike, mud: int = 1) -> Any:
    """Return the waterfall plus the error floor, or NaN where that may be off by a factor of 2."""
    estimate = Estimate(distribution, slots, load, mud)
    return np.where(estimate.is_trusted(FITTED), estimate.loss, np.nan)[()]
