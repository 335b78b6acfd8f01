"""The firmware's objective, in floating point."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from modemtune.schemes import ASSUMED_PACKET_MS, Schemes


@lru_cache(maxsize=16)
def worth(schemes: Schemes) -> NDArray[np.float64]:
    """Return each scheme's bit/s, or bit/J, if every packet arrived."""
    fractions = map(schemes.worth_fraction, range(len(schemes)))
    return _read_only([bits / cost for bits, cost in fractions])


@lru_cache(maxsize=16)
def spent(schemes: Schemes) -> NDArray[np.float64]:
    """Return the seconds, or joules, that one packet of each scheme takes."""
    frames = map(schemes.frame_fraction, range(len(schemes)))
    return _read_only([bits / parts for bits, _, parts in frames] / worth(schemes))


def assumption(schemes: Schemes) -> str:
    """Return what must be assumed about packets in order to count seconds, if anything."""
    if schemes.sized:
        return ""
    return (
        f"every packet lasts {ASSUMED_PACKET_MS / 1000:g} s and a faster scheme carries more bits,"
        " since no payload size is given"
    )


def _read_only(values: ArrayLike) -> NDArray[np.float64]:
    shared = np.array(values, float)
    shared.flags.writeable = False
    return shared
