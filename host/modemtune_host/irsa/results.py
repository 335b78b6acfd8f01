"""What a simulation measured, with 95% intervals."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from modemtune_host.irsa.degrees import mean_degree
from modemtune_host.irsa.extremes import missed_frames
from modemtune_host.irsa.intervals import Interval, Share, interval
from modemtune_host.irsa.model import Model
from modemtune_host.irsa.native import Totals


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
        return self._interval(self._lost) if self.sent else (0.0, 1.0)

    @property
    def throughput_interval(self) -> Interval:
        low, high = self._interval(self._undelivered)
        most = self.model.sources * self.model.packets / self.model.slots
        return (1 - high) * most, (1 - low) * most

    @property
    def utility_interval(self) -> Interval:
        low, high = self._interval(self._shortfall)
        most = math.log1p(self.model.packets)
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

    def _interval(self, share_of: Callable[[Totals], Share]) -> Interval:
        return interval(share_of, self.totals, missed_frames(self.model, self.frames))

    def _lost(self, sums: Totals) -> Share:
        rate = sums.lost / sums.sent
        squares = sums.lost_squared - 2 * rate * sums.sent_by_lost + rate**2 * sums.sent_squared
        return Share(sums.lost, sums.sent, squares, min(sums.frames, sums.sent))

    def _undelivered(self, sums: Totals) -> Share:
        """Count what was lost or never sent, of all that the sources could send."""
        whole = self.model.sources * self.model.packets * sums.frames
        squares = sums.lost_squared - sums.lost**2 / sums.frames
        if self.model.activity < 1:
            squares += sums.sent_squared - sums.sent**2 / sums.frames
            squares -= 2 * (sums.sent_by_lost - sums.sent * sums.lost / sums.frames)
        return Share(whole - sums.sent + sums.lost, whole, squares, sums.frames)

    def _shortfall(self, sums: Totals) -> Share:
        whole = math.log1p(self.model.packets) * self.model.sources * sums.frames
        squares = sums.shortfall_squared - sums.shortfall**2 / sums.frames
        return Share(
            sums.shortfall if sums.sent > sums.lost else whole, whole, squares, sums.frames
        )
