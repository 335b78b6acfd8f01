"""A posterior over the sigmoid's edge and ceiling, held as weights on a lattice of both.

In one cell a scheme is delivered with probability ceiling * (leak + (1 - leak) sigmoid(z)),
where z is the edge, less the scheme's position, plus its offset. The scheme's own packets then
update that as a Beta distribution, so the weights are the exact posterior until time passes.
"""

from array import array

from modemtune.fixed import decay
from modemtune.viper import const, micropython, ptr16, ptr32

EDGES = const(16)
CEILINGS = const(5)
CELLS = const(EDGES * CEILINGS)  # by edge, then by ceiling

# Words of a shape, which never changes
STRENGTH = const(0)  # the packets that the sigmoid's prediction is worth, Q8, below 2**15
SPACING = const(1)  # of the edges, in log-odds, Q8
LEAK = const(2)  # Q14
WANDER = const(3)  # the share of a weight that goes to each neighbouring edge in a step, Q12
JUMP = const(4)  # the chance in a step of starting again from the prior, Q20
HEIGHTS = const(5)  # each ceiling, Q12, at most 0.98
PRIOR = const(HEIGHTS + CEILINGS)  # each cell's, Q16
POSITIONS = const(PRIOR + CELLS)  # each scheme's, above the lowest edge, in log-odds, Q8

# Words of a lattice: each cell's weight, and then
_TOTAL = const(CELLS)  # their sum, from 2**23 to 2**24
_FIRST = const(_TOTAL + 1)  # for each edge, its probability times its mean ceiling, Q16
_SECOND = const(_FIRST + EDGES)  # and times its mean squared ceiling
WORDS = const(_SECOND + EDGES)

# Words of a forecast for one scheme: its sigmoid at each edge, Q14, and then
MEAN = const(EDGES)  # of its delivery probability, Q15
SQUARE = const(EDGES + 1)  # the mean of that probability's square, Q18
SLOPE = const(EDGES + 2)  # the mean's derivative by the scheme's offset, Q14
_SHARE = const(EDGES + 3)  # of the mean that is the sigmoid's to say, Q14
_OWN = const(EDGES + 4)  # what the scheme's own deliveries add, Q14
FORECAST = const(EDGES + 5)

_REACH = const(160)  # sixteenths of a log-odds, either way
_UPPER = [(1 << 29) // (32768 + decay(i * 256 + 128)) for i in range(_REACH)]
SIGMOID = array("H", [16384 - value for value in reversed(_UPPER)] + _UPPER)  # Q14
del _UPPER


@micropython.viper
def predict(
    lattice: ptr32, shape: ptr16, sigmoid: ptr16, z: int, delivered: int, lost: int, out: ptr32
) -> object:
    """Fill in a scheme's forecast, from its z at the lowest edge and its packets. All are Q8."""
    first = 0
    second = 0
    slope = 0
    for edge in range(EDGES):
        i = (z >> 4) + _REACH
        p = sigmoid[0 if i < 0 else i if i < 2 * _REACH else 2 * _REACH - 1]
        p += (16384 - p) * shape[LEAK] >> 14
        out[edge] = p
        first += lattice[_FIRST + edge] * p
        second += lattice[_SECOND + edge] * (p * p >> 14)
        slope += lattice[_FIRST + edge] * (p * (16384 - p) >> 14)  # sigmoid' = p (1 - p)
        z += shape[SPACING]
    first >>= 15
    variance = second - first * first if second > first * first else 0
    packets = shape[STRENGTH] + delivered + lost
    share = (shape[STRENGTH] << 14) // packets
    own = (delivered << 14) // packets
    mean = (first * share >> 14) + 2 * own
    mean = 8 if mean < 8 else mean if mean < 32512 else 32512
    square = mean * mean + ((variance >> 14) * share >> 14) * share
    if square < mean << 15:
        square += ((mean << 15) - square) // (packets + 256) << 8  # the Beta's own variance
    out[MEAN] = mean
    out[SQUARE] = square >> 12
    out[SLOPE] = (slope >> 16) * share >> 14
    out[_SHARE] = share
    out[_OWN] = own
    return None


@micropython.viper
def weigh(lattice: ptr32, shape: ptr16, forecast: ptr32, clear: int, delivered: int) -> int:
    """Weigh the cells by a packet, which met no outage with probability `clear`, in Q12.

    Return the new sum of the weights, for `normalise`.
    """
    total = 0
    cell = 0
    own = forecast[_OWN] >> 2
    for edge in range(EDGES):
        modelled = forecast[edge] * forecast[_SHARE] >> 14
        for ceiling in range(CEILINGS):
            p = (shape[HEIGHTS + ceiling] * modelled >> 14) + own
            likelihood = p + 1 if delivered else 4097 - (p * clear >> 12)
            weight = lattice[cell]
            weight = (weight >> 8) * likelihood + ((weight & 255) * likelihood >> 8)
            lattice[cell] = weight
            total += weight
            cell += 1
    return total


@micropython.viper
def normalise(lattice: ptr32, shape: ptr16, total: int) -> object:
    """Bring the weights, whose sum is `total`, back into range, and sum them by edge."""
    up = 0
    down = 0
    while total >> down >= 1 << 24:
        down += 1
    while total << up < 1 << 23:
        up += 1
    total = total << up >> down
    lattice[_TOTAL] = total
    cell = 0
    for edge in range(EDGES):
        first = 0
        second = 0
        for ceiling in range(CEILINGS):
            weight = (lattice[cell] << up >> down) | 1  # no cell is ever ruled out
            lattice[cell] = weight
            weight = (weight >> 6) * shape[HEIGHTS + ceiling]
            first += weight
            second += (weight >> 12) * shape[HEIGHTS + ceiling]
            cell += 1
        lattice[_FIRST + edge] = first // (total >> 10)
        lattice[_SECOND + edge] = second // (total >> 10)
    return None


@micropython.viper
def drift(lattice: ptr32, shape: ptr16) -> object:
    """Let a step of time pass, in which the edge may wander and the link may start afresh."""
    fresh = (lattice[_TOTAL] >> 10) * shape[JUMP] >> 10
    for ceiling in range(CEILINGS):
        cell = ceiling
        given = 0
        while cell < CELLS:
            giving = (lattice[cell] >> 6) * shape[WANDER] >> 6
            flow = 0
            if cell >= CEILINGS:
                flow = given - giving
                lattice[cell - CEILINGS] = lattice[cell - CEILINGS] - flow
            lattice[cell] = lattice[cell] + flow + (fresh * shape[PRIOR + cell] >> 16)
            given = giving
            cell += CEILINGS
    return None
