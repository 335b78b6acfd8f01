"""A distribution over the SNR, on a lattice of levels, for each way in which the link may behave.

`mass` holds ROWS rows of LEVELS weights, which add up to between 2**27 and 2**29. The CLEAN
rows come first, then a link with collisions. `sums` holds marginals over the rows, in Q17.
"""

import sys
from array import array

from modemtune.fixed import sigmoid
from modemtune.viper import const, micropython, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LEVELS = const(32)
ROWS = const(4)
CLEAN = const(3)

# Words of `sums`, LEVELS of each
ANY = const(0)  # the probability of each level
FIRST = const(LEVELS)  # times the ceiling
SECOND = const(2 * LEVELS)  # times its square
HAUNTS = const(3 * LEVELS)  # where the SNR has been
SUMS = const(4 * LEVELS)

# Words of a forecast: the sigmoid s at each level in Q12, then expectations in Q29, for ceiling c
MEAN = const(LEVELS)  # of c s
SQUARE = const(LEVELS + 1)  # of (c s)**2
SLOPE = const(LEVELS + 2)  # of c s (1 - s), the derivative of c s by the sigmoid's argument
BEND = const(LEVELS + 3)  # of c s**2 (1 - s); the second derivative is SLOPE less twice this
FORECAST = const(LEVELS + 4)

_REACH = const(266)  # of the sigmoid's table, in steps of 1 / 32
TAILS = array("H", (max(1, sigmoid(-128 * step)) for step in range(_REACH + 1)))


def words(length: int) -> "array[int]":
    """Return zeros for these kernels. CPython works a list much faster than an array."""
    zeros: Any = [0] * length
    return zeros if sys.implementation.name == "cpython" else array("i", zeros)


@micropython.viper
def predict(sums: ptr32, tails: ptr16, z: int, step: int, forecast: ptr32) -> object:
    """Fill a forecast for a sigmoid whose argument, in Q12, is `z` and rises by `step` a level."""
    mean = 0
    square = 0
    slope = 0
    bend = 0
    for level in range(LEVELS):
        at = (z if z > 0 else 0 - z) + 64 >> 7
        s = tails[at] if at < _REACH else 1
        if z > 0:
            s = 4096 - s
        forecast[level] = s
        z += step
        part = sums[FIRST + level] * s
        if part:
            mean += part
            square += (sums[SECOND + level] * s >> 12) * s
            part = (part >> 12) * (4096 - s)
            slope += part
            bend += (part >> 12) * s
    forecast[MEAN] = mean
    forecast[SQUARE] = square
    forecast[SLOPE] = slope
    forecast[BEND] = bend
    return None


@micropython.viper
def weigh(mass: ptr32, start: int, stop: int, likelihood: ptr32, base: int, gain: int) -> int:
    """Multiply some rows by `base` + `gain` x each level's `likelihood`, all in Q12.

    Return their new total. No weight falls to 0, so that no level is ever ruled out.
    """
    total = 0
    end = stop * LEVELS
    for level in range(LEVELS):
        factor = base + (gain * likelihood[level] >> 12)
        factor = factor if factor > 0 else 1
        at = start * LEVELS + level
        while at < end:
            weight = mass[at]
            weight = (weight >> 12) * factor + ((weight & 4095) * factor >> 12) + 1
            mass[at] = weight
            total += weight
            at += LEVELS
    return total


@micropython.viper
def rescale(mass: ptr32, total: int) -> int:
    """Bring a total that has left its range back into it, and return it."""
    if total >= 1 << 27 and total < 3 << 27:
        return total
    up = 0
    while total << up < 3 << 27:  # one doubling too many, and then a halving that rounds up
        up += 1
    for at in range(ROWS * LEVELS):
        mass[at] = (mass[at] << up) + 1 >> 1
    return total << up >> 1


@micropython.viper
def diffuse(mass: ptr32, first: int, variance: int) -> int:
    """Spread the row that starts at `first`, in ever longer strides, and return its total.

    The variance is in Q12 of a level squared.
    """
    stride = 1
    while variance >= 0 and stride < LEVELS:
        share = variance // (2 * stride * stride)  # that moves each way, Q12
        share = share if share < 1024 else 1024
        variance -= 2048 * stride * stride
        total = 0
        for start in range(first, first + stride):
            at = start
            kept = mass[at]
            leaving = (kept >> 12) * share + ((kept & 4095) * share >> 12)
            while at + stride < first + LEVELS:
                above = mass[at + stride]
                coming = (above >> 12) * share + ((above & 4095) * share >> 12)
                flow = leaving - coming
                kept -= flow
                mass[at] = kept
                total += kept
                kept = above + flow
                leaving = coming
                at += stride
            mass[at] = kept
            total += kept
        stride += stride
    return total


@micropython.viper
def jump(mass: ptr32, at: int, total: int, sums: ptr32, chance: int) -> int:
    """Move a share, in Q18, of the row that starts `at` to the haunts. Return its new total."""
    moved = (total >> 18) * chance + ((total >> 7 & 2047) * chance >> 11)
    coarse = moved >> 17
    fine = moved >> 5 & 4095
    total = 0
    for word in range(HAUNTS, HAUNTS + LEVELS):
        weight = mass[at]
        share = sums[word]
        weight -= (weight >> 18) * chance + ((weight >> 7 & 2047) * chance >> 11)
        weight += coarse * share + (fine * share >> 12)
        mass[at] = weight
        total += weight
        at += 1
    return total


@micropython.viper
def marginalise(mass: ptr32, sums: ptr32, total: int, ceiling: int, lossy_ceiling: int) -> object:
    """Fill in the marginals, for ceilings in Q12."""
    unit = (total >> 17) + 1
    for level in range(LEVELS):
        clean = (mass[level] + mass[level + LEVELS] + mass[level + 2 * LEVELS]) // unit
        lossy = mass[level + CLEAN * LEVELS] // unit
        sums[ANY + level] = clean + lossy
        clean = clean * ceiling >> 12
        lossy = lossy * lossy_ceiling >> 12
        sums[FIRST + level] = clean + lossy
        sums[SECOND + level] = clean * ceiling + lossy * lossy_ceiling >> 12
    return None


@micropython.viper
def haunt(mass: ptr32, sums: ptr32, total: int, share: int) -> object:
    """Move the haunts towards where the SNR is now, by a share in Q12."""
    unit = (total >> 17) + 1
    for at in range(LEVELS):
        now = (mass[at] + mass[at + LEVELS] + mass[at + 2 * LEVELS] + mass[at + 3 * LEVELS]) // unit
        sums[HAUNTS + at] += (now - sums[HAUNTS + at]) * share + 2048 >> 12
    return None


@micropython.viper
def bell(forecast: ptr32) -> object:
    """Turn a forecast's sigmoid into its derivative, scaled to peak at 1."""
    for level in range(LEVELS):
        forecast[level] = forecast[level] * (4096 - forecast[level]) >> 10
    return None
