"""Degree distributions, packed for the kernels that the tuner and the sources share."""

from array import array

from modemtune.checks import whole
from modemtune.viper import const, micropython, ptr16

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    Distributions = Sequence[Mapping[int, float]]

MAX_SLOTS = const(32767)
MAX_DEGREE = const(64)


def shares(name: str, weights: "Sequence[float]") -> "array[int]":
    """Return relative weights in Q15, rounded so that they add up to exactly 1."""
    try:
        total = sum(weights)
        valid = 0 < total < 1 << 60 and min(weights) >= 0
    except TypeError:
        valid = False
    if not valid:
        raise ValueError(f"{name} must be numbers, none negative and not all zero")
    scaled = array("H", bytes(2 * len(weights)))
    running: float = 0
    given = 0
    for i, weight in enumerate(weights):
        running += weight
        scaled[i] = (int(running * 65536 // total) + 1 >> 1) - given
        given += scaled[i]
    return scaled


def pack(distributions: "Distributions", slots: int) -> "array[int]":
    """Return one array: entries d and d + 1 bound distribution d's (degree, Q15 share) pairs."""
    if not isinstance(distributions, (list, tuple)) or not all(
        isinstance(weights, dict) for weights in distributions
    ):
        raise ValueError("distributions must be a list of {degree: weight} dictionaries")
    packed = [0] * (whole("the number of distributions", len(distributions), 1, 255) + 1)
    packed[0] = len(packed)
    for position, weights in enumerate(distributions):
        degrees = sorted(whole("a degree", degree, 1, MAX_DEGREE) for degree in weights)
        scaled = shares("a distribution's weights", [weights[degree] for degree in degrees])
        for degree, share in zip(degrees, scaled):
            if share:
                packed += whole("a degree", degree, 1, slots), share
        packed[position + 1] = len(packed)
    return array("H", packed)


@micropython.viper
def series(terms: ptr16, d: int, q: int, slope: int) -> int:
    """Return distribution d's polynomial at q or, if `slope` is 1, its slope there. All Q15."""
    total = 0
    power = 1 << 15
    exponent = slope
    i = terms[d]
    while i < terms[d + 1]:
        degree = terms[i]
        while exponent < degree:
            power = (power * (q >> 1) + (power >> 1) * (q & 1) + 8192) >> 14
            exponent += 1
        term = (power * (terms[i + 1] >> 1) + (power >> 1) * (terms[i + 1] & 1)) >> 6
        total += term * (1 + slope * (degree - 1))
        i += 2
    return (total + 128) >> 8
