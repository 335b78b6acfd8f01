"""Which stretches of a log are replayed, and how often, so that the time taken is bounded."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from modemtune_host.replay.log import Log
from modemtune_host.replay.modem import Ints

DRAWS = 100  # channels drawn from the posterior
MAX_STEPS = 2_000_000  # for one policy
_FITTED = 12_000  # ticks of a long log that the channel is learned from, if its runs cover fewer
_TICKS_A_ROW = 3  # at most, on average


@dataclass(frozen=True)
class Plan:
    """The log's busy time is cut into ticks, and those into equal stretches.

    A run is a fresh tuner on one stretch.
    """

    tick_s: float
    ticks: Ints  # each row's
    length: int  # of a stretch, in ticks
    packets: int  # about as many as a good policy sends in it
    stretches: int
    starts: Ints  # each run's first tick, in rising order
    fitted: Ints  # the replayed ticks and those around them

    @classmethod
    def of(
        cls,
        log: Log,
        seed: int = 1,
        runs: int | None = None,
        packets: int | None = None,
        share: float = 1,
    ) -> Self:
        """`share` is the log's part of the rows of a file that holds several links."""
        # Steps for one policy, and the longest log to replay whole. A step on a big table is dear.
        budget, whole = (24_000, 10_000) if len(log.sent) <= 64 else (16_000, 2_000)
        edges, busy_s = log.clock.starts_s, log.clock.busy_s
        count = min(round(busy_s / np.median(np.diff(edges))), _TICKS_A_ROW * len(log))
        best = np.argmax(log.arrived / np.maximum(log.sent, 1) * log.blank.worth)
        total = max(round(busy_s / (log.packet_s[best] + log.clock.idle_s)), log.sent.sum())
        if packets is None:
            stretch = int(np.clip(budget * share / 8, 500, budget // 16))
            packets = total if total <= max(whole * share, 2_000) else stretch
        stretches = -(-total // packets)
        count = max(count, stretches)
        packets, length = int(total // stretches), count // stretches
        if runs is None:
            runs = int(np.clip(budget * share // packets, 12 if share > 0.5 else 6, 32))
        if runs < 4 or runs * packets > MAX_STEPS:
            raise ValueError(
                f"{runs:,} runs of {packets:,} packets: give at least 4 runs, "
                f"and at most {MAX_STEPS:,} packets in all"
            )
        starts = _picked(stretches, runs, seed) * count // stretches
        enough = int(_FITTED * max(share, 0.25))
        around = max(enough // len(set(starts)) - length, 0) // 2
        fitted = np.full(count, count <= enough)
        for start in starts:
            fitted[max(start - around, 0) : start + length + around] = True
        ticks = ((edges[:-1] + edges[1:]) / 2 / busy_s * count).astype(np.intp)
        return cls(
            busy_s / count, ticks, length, packets, int(stretches), starts, np.flatnonzero(fitted)
        )

    @property
    def runs(self) -> int:
        return len(self.starts)

    @property
    def draws(self) -> Ints:
        """Each run's channel. On a whole log runs come in twins, to tell luck from doubt."""
        return np.arange(self.runs) // (2 if self.stretches == 1 else 1) % DRAWS

    @property
    def sampled(self) -> int:
        """The number of stretches that are replayed."""
        return len(set(self.starts))

    @property
    def stretch_of_run(self) -> Ints:
        """Counted among those that are replayed."""
        return np.unique(self.starts, return_inverse=True)[1]

    @property
    def fitted_rows(self) -> Ints:
        return np.flatnonzero(np.isin(self.ticks, self.fitted))

    def rows(self, start: int) -> slice:
        """Return the log's rows in the stretch that starts at a tick."""
        return slice(*self.ticks.searchsorted([start, start + self.length]))


def _picked(stretches: int, runs: int, seed: int) -> Ints:
    if stretches == 1:
        return np.zeros(runs + runs % 2, np.intp)
    if stretches <= runs:
        return np.repeat(np.arange(stretches), runs // stretches)
    # One at random from each part of the log: even steps could keep time with the tide.
    bounds = np.arange(runs + 1) * stretches // runs
    return np.random.default_rng([seed, 3]).integers(bounds[:-1], bounds[1:])
