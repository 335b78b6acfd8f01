"""The Bayes-UCB index: a scheme's mean over the panel, and the bonus that a trial of it earns.

Take an estimator with mean m and variance v, and let h be the packets for which its answer would
pay, times the chance that it is the right estimator. The bonus that it makes a case for is the
lesser of two:

    m - mean + sqrt(v c ln(1 + h v / (m (1 - m))))    a quantile, which rises with the horizon
    (1 - mean) x / (1 + x),  where x = f h m          as if one delivery proved the scheme perfect

The scheme gets the largest of the estimators' bonuses. So an unlikely account of the link is still
tested, once the link has lasted long enough for that to pay.
"""

from array import array

from modemtune.fixed import log, sqrt
from modemtune.link import fitted
from modemtune.viper import const, micropython, ptr32

# As in panel.py: viper cannot use an imported constant
_SAY = const(0)
_MEAN = const(1)
_VARIANCE = const(2)
_HORIZON = const(3)
_SEAT = const(10)
_SILENT = const(32)

_CERTAIN = const(32768)
_LOG_256 = const(22713)  # Q12

# Words of an index
MEAN = const(0)  # Q15
_C = const(1)  # Q8
_F = const(2)  # Q8, and at most 1


def new_index() -> "array[int]":
    c, f = fitted.BOLDNESS * 256 // 1000, min(fitted.FORESIGHT, 1000) * 256 // 1000
    return array("i", (0, c, f))


@micropython.viper
def bonus(seats: ptr32, end: int, index: ptr32, ms: int) -> int:
    """Fill in an index's MEAN, and return the bonus in Q15 for a trial that takes `ms`."""
    mean = 0
    at = 0
    while at < end:
        if seats[at + _SAY] > _SILENT:
            mean += seats[at + _MEAN] * seats[at + _SAY]
        at += _SEAT
    mean = (mean >> 12) + 1
    index[MEAN] = mean
    best = 0
    at = 0
    while at < end:
        if seats[at + _SAY] > _SILENT:
            own = seats[at + _MEAN]
            horizon = seats[at + _HORIZON] // (ms >> 4)  # Q4
            horizon = (horizon if horizon < 1 << 17 else 1 << 17) * seats[at + _SAY] >> 12
            x = (horizon * index[_F] >> 7) * (own >> 4) >> 8  # Q8
            most = (_CERTAIN - mean) - (_CERTAIN - mean << 8) // (256 + x)
            if most > best:
                x = seats[at + _VARIANCE] // ((own * (_CERTAIN - own) >> 12) + 1)
                x = int(log(256 + (horizon * (x if x < 4096 else 4096) >> 8))) - _LOG_256
                x = (seats[at + _VARIANCE] >> 15) * (x * index[_C] >> 11)  # Q24
                x = own - mean + (int(sqrt(x if x > 0 else 0)) << 3)
                if x > best:
                    best = x if x < most else most
        at += _SEAT
    return best
