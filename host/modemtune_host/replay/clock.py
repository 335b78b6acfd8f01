"""A log's own clock: how long its packets last, and when the modem was busy."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_PAUSE = 10  # usual rows. A shorter gap, such as the wait for a report, is part of being busy


@dataclass(frozen=True)
class Clock:
    """Busy time holds the packets, and the short gaps between them. The rest is pauses.

    Every policy gets the same busy time and the same pauses, so quicker packets are more packets.
    """

    idle_s: float  # the mean gap after a packet
    starts_s: Floats  # of each row in busy time, and then the end
    pauses_s: Floats  # before each row

    @classmethod
    def of(cls, times_s: Floats, packets: NDArray[np.intp], packet_s: Floats) -> Self:
        """Take each row's time, its number of packets, and how long one of them lasts."""
        sending = packets * packet_s
        # Stamps may be rounded, but no packet begins before the last has ended.
        waited = np.maximum.accumulate(times_s - (sending.cumsum() - sending))
        gaps = np.append(np.diff(waited), np.inf)
        short = gaps <= _PAUSE * np.median(sending + gaps)
        short[-1] = False
        idle_s = float(gaps[short].sum() / max(packets[short].sum(), 1))
        idle = np.where(short, gaps, np.minimum(packets * idle_s, gaps))
        return cls(
            idle_s, np.append(0, np.cumsum(sending + idle)), np.append(0, (gaps - idle)[:-1])
        )

    @property
    def busy_s(self) -> float:
        return float(self.starts_s[-1])


def pauses_among(steps: Floats, schemes: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Return which steps from one packet to the next are far longer than is usual for their scheme.

    Stamps in whole seconds make many steps 0, and the others are no pauses for that.
    """
    usual = pd.Series(steps).groupby(schemes).transform("median").to_numpy()
    resolution = steps[steps > 0].min() if steps.any() else 0
    return np.asarray(steps > 3 * np.maximum(usual, resolution))
