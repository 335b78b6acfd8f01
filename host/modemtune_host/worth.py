"""The firmware's objective, in floating point."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from modemtune.schemes import Schemes


@lru_cache(maxsize=16)
def worth(schemes: Schemes) -> NDArray[np.float64]:
    """Return each scheme's bit/s, or bit/J, if every packet arrived."""
    fractions = map(schemes.worth_fraction, range(len(schemes)))
    values = np.array([earned / spent for earned, spent in fractions])
    values.flags.writeable = False
    return values
