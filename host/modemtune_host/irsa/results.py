"""What a simulation measured, with 95% intervals.

Packets of one frame are lost together, so the frame is the unit of every variance.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from modemtune_host.irsa.degrees import mean_degree
from modemtune_host.irsa.model import Model

TAIL = 0.025

Interval = tuple[float, float]


class Totals(NamedTuple):
    """Sums over frames: irsa_totals in irsa.h."""

    frames: float = 0.0
    sent: float = 0.0
    lost: float = 0.0
    shortfall: float = 0.0
    sent_squared: float = 0.0
    lost_squared: float = 0.0
    sent_by_lost: float = 0.0
    shortfall_squared: float = 0.0

    def plus(self, other: "Totals") -> "Totals":
        return Totals(*[mine + theirs for mine, theirs in zip(self, other, strict=True)])


def share_interval(part: float, whole: float, squares: float, frames: float) -> Interval:
    """Return the interval of `part / whole`, given the frames' summed squared residuals.

    It is Clopper and Pearson's for the number of independent trials that would have the same
    variance (Korn and Graubard's method), so it stays honest when events are few. If the frames
    show no variance, each counts as one trial: all of its packets might go together.
    """
    from scipy.special import betainccinv, betaincinv, ndtri, stdtrit

    share, trials = min(max(part / whole, 0.0), 1.0), frames
    if frames > 1 and 0 < share < 1 and squares > 1e-11 * part**2 / frames:
        variance = squares / whole**2 * frames / (frames - 1)
        trials = share * (1 - share) / variance * (ndtri(TAIL) / stdtrit(frames - 1, TAIL)) ** 2
    hits, misses = share * trials, (1 - share) * trials
    low = betaincinv(hits, misses + 1, TAIL) if hits else 0.0
    high = betainccinv(hits + 1, misses, TAIL) if misses else 1.0
    return float(low), float(high)


@dataclass(frozen=True, repr=False)
class Result:
    model: Model
    totals: Totals

    def __repr__(self) -> str:
        return (
            f"Result(frames={self.frames}, loss_rate={self.loss_rate:.4g}, "
            f"throughput={self.throughput:.4g}, utility={self.utility:.4g})"
        )

    @property
    def frames(self) -> int:
        return int(self.totals.frames)

    @property
    def sent(self) -> int:
        return int(self.totals.sent)

    @property
    def lost(self) -> int:
        return int(self.totals.lost)

    @property
    def loss_rate(self) -> float:
        """The share of the packets sent that were not decoded; 0 if none was sent."""
        return self.lost / self.sent if self.sent else 0.0

    @property
    def throughput(self) -> float:
        """Packets decoded per slot."""
        return (self.sent - self.lost) / (self.frames * self.model.slots)

    @property
    def utility(self) -> float:
        """The mean of log(1 + packets decoded) over frames and sources, idle ones included."""
        shortfall = self.totals.shortfall / (self.frames * self.model.sources)
        return math.log1p(self.model.packets) - shortfall if self.sent > self.lost else 0.0

    @property
    def replicas_per_delivered(self) -> float:
        """The energy that a delivery costs, in replicas; infinite if nothing is delivered."""
        return self._replicas_at(self.loss_rate)

    @property
    def loss_interval(self) -> Interval:
        if not self.sent:
            return 0.0, 1.0
        sums, rate = self.totals, self.loss_rate
        squares = sums.lost_squared - 2 * rate * sums.sent_by_lost + rate**2 * sums.sent_squared
        return share_interval(sums.lost, sums.sent, squares, min(sums.frames, sums.sent))

    @property
    def throughput_interval(self) -> Interval:
        sums, most = self.totals, self.model.sources * self.model.packets
        squares = sums.lost_squared - sums.lost**2 / sums.frames
        if self.model.activity < 1:
            squares += sums.sent_squared - sums.sent**2 / sums.frames
            squares -= 2 * (sums.sent_by_lost - sums.sent * sums.lost / sums.frames)
        missing = most * self.frames - self.sent + self.lost
        low, high = share_interval(missing, most * self.frames, squares, sums.frames)
        return (1 - high) * most / self.model.slots, (1 - low) * most / self.model.slots

    @property
    def utility_interval(self) -> Interval:
        sums, most = self.totals, math.log1p(self.model.packets)
        squares = sums.shortfall_squared - sums.shortfall**2 / sums.frames
        whole = most * self.model.sources * sums.frames
        part = sums.shortfall if self.sent > self.lost else whole
        low, high = share_interval(part, whole, squares, sums.frames)
        return (1 - high) * most, (1 - low) * most

    @property
    def replicas_interval(self) -> Interval:
        low, high = self.loss_interval
        return self._replicas_at(low), self._replicas_at(high)

    @property
    def precision(self) -> float:
        """Half the width of the loss interval, over the loss rate; infinite before any loss."""
        low, high = self.loss_interval
        return (high - low) / (2 * self.loss_rate) if self.lost else math.inf

    def _replicas_at(self, loss_rate: float) -> float:
        return mean_degree(self.model.distribution) / (1 - loss_rate) if loss_rate < 1 else math.inf
