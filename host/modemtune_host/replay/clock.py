"""A log's own clock: how long its packets last, and when the modem was busy."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Clock:
    """Busy time holds the packets, and the idle time that usually follows each. The rest is pauses.

    Every policy gets the same busy time and the same pauses, so quicker packets are more packets.
    """

    idle_s: float  # after each packet
    starts_s: Floats  # of each row in busy time, and then the end
    pauses_s: Floats  # before each row

    @classmethod
    def of(cls, times_s: Floats, packets: NDArray[np.intp], packet_s: Floats) -> Self:
        """Take each row's time, its number of packets, and how long one of them lasts."""
        steps = np.diff(times_s)
        spare = steps / packets[:-1] - packet_s[:-1]
        idle_s = max(float(np.median(spare)), 0.0) if len(spare) else 0.0
        # Stamps may be rounded, but no packet is quicker for that.
        busy = np.clip(np.append(steps, np.inf), packets * packet_s, packets * (packet_s + idle_s))
        behind = np.append(0, np.maximum(steps - busy[:-1], 0))
        return cls(idle_s, np.append(0, np.cumsum(busy)), behind)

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
