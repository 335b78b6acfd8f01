"""Which packets of a log are replayed, and how often, so that the time taken is bounded."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from modemtune_host.replay.log import Log

Ints = NDArray[np.intp]

DRAWS = 100  # channels drawn from the posterior
MAX_STEPS = 2_000_000  # for one policy
_FITTED = 120_000  # packets of a long log that the channel is learned from


@dataclass(frozen=True)
class Plan:
    """The log is cut into equal stretches. A run is a fresh tuner on one of them."""

    packets: int  # in a stretch
    stretches: int
    starts: Ints  # each run's first packet, in rising order
    fitted: Ints  # the replayed packets and those around them

    @classmethod
    def of(
        cls, log: Log, seed: int = 1, runs: int | None = None, packets: int | None = None
    ) -> Self:
        # Steps for one policy, and the longest log to replay whole. A step on a big table is dear.
        budget, whole = (40_000, 10_000) if len(log.modem.schemes) <= 64 else (16_000, 2_000)
        if packets is None:
            packets = len(log) if len(log) <= whole else budget // 20
        stretches = -(-len(log) // packets)
        packets = len(log) // stretches
        if runs is None:
            runs = int(np.clip(budget // packets, 12, 32))
        if runs < 4 or runs * packets > MAX_STEPS:
            raise ValueError(
                f"{runs:,} runs of {packets:,} packets: give at least 4 runs, "
                f"and at most {MAX_STEPS:,} packets in all"
            )
        if stretches == 1:
            picked = np.zeros(runs + runs % 2, np.intp)
        elif stretches <= runs:
            picked = np.repeat(np.arange(stretches), runs // stretches)
        else:
            # One at random from each part of the log: even steps could keep time with the tide.
            bounds = np.arange(runs + 1) * stretches // runs
            picked = np.random.default_rng([seed, 3]).integers(bounds[:-1], bounds[1:])
        starts = picked * len(log) // stretches
        around = max(_FITTED // len(set(picked)) - packets, 0) // 2
        fitted = np.full(len(log), len(log) <= _FITTED)
        for start in starts:
            fitted[max(start - around, 0) : start + packets + around] = True
        return cls(packets, stretches, starts, np.flatnonzero(fitted))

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
