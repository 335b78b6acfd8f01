"""The three views of a rate table's link, and what each expects before any packet.

A scheme's position is the logarithm of its rate per watt. A step of time is four packets.
"""

from array import array

from modemtune.fixed import log, sqrt
from modemtune.link.table.lattice import CEILINGS, EDGES
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.schemes import Schemes

_HEIGHTS = (3973, 3178, 1987, 993, 397)  # of the ceilings, Q12
_BELOW = const(410)  # how far the edges reach past the schemes' positions, Q12
_ABOVE = const(2850)
_RISE = const(4280)  # an edge's prior over the next lower one's, Q12
_MOST_WANDER = const(1229)


class Temper:
    """The constants of a view."""

    credit: int  # at the start, as a share of `view.CERTAIN`
    onset: int  # what a step adds to that
    slope: int  # the sigmoid's, Q8, on a table whose positions span 4
    leak: int  # the sigmoid's lower limit, Q14
    strength: int  # the packets that its prediction is worth, Q8
    lower: int  # a ceiling's prior over the next higher one's, Q12
    scatter = 0  # the variance of a scheme's offset, Q16, at most 2
    wander = 0  # half the variance that a step adds to the edge's position, Q20
    jump: int  # the chance that a step draws edge and ceiling afresh, Q20
    forgetting: int  # of the counts in a step, Q20
    outage = 0  # the chance that one begins in a step, Q12
    horizon: int  # the packets for which a discovery would pay, at most 100
    beta: int  # deviations of optimism, Q12


class Wandering(Temper):
    """Faster is frailer, and the edge keeps moving."""

    credit = 130_000
    onset = 296
    slope = 1190
    leak = 2
    strength = 2190
    lower = 2160
    scatter = 78_800
    wander = 1590
    jump = 42
    forgetting = 135_000
    horizon = 18
    beta = 2660


class Steady(Temper):
    """Faster is frailer, and the edge stays where it is while outages come and go."""

    credit = 81_000
    onset = 258
    slope = 1580
    leak = 25
    strength = 2050
    lower = 1220
    jump = 42
    forgetting = 126
    outage = 8
    horizon = 23
    beta = 5720


class Unordered(Temper):
    """The link is steady, and a scheme's rate says little about it."""

    credit = 41_000
    onset = 5
    slope = 114
    leak = 2850
    strength = 209
    lower = 3910
    jump = 42
    forgetting = 218
    outage = 3
    horizon = 100
    beta = 4710


TEMPERS = (Wandering(), Steady(), Unordered())


def shape(schemes: "Schemes", temper: Temper) -> "array[int]":
    """Return a view's shape, as lattice.py lays it out."""
    positions = [log(rate) - log(mw) for rate, _, mw in map(schemes.mode, range(len(schemes)))]
    lowest = min(positions) - _BELOW
    span = max(positions) + _ABOVE - lowest
    # Whoever chose close rates expected to tell them apart, so a narrow table's sigmoid is steep.
    slope = (temper.slope << 7) // sqrt(span)
    spacing = span // (EDGES - 1)
    wander = min(_MOST_WANDER, (temper.wander << 16) // (spacing * spacing))
    words = [temper.strength, spacing * slope >> 12, temper.leak, wander, temper.jump]
    edges, ceilings = _geometric(_RISE, EDGES), _geometric(temper.lower, CEILINGS)
    prior = [edge * ceiling >> 16 for edge in edges for ceiling in ceilings]
    return array(
        "H", words + list(_HEIGHTS) + prior + [(x - lowest) * slope >> 12 for x in positions]
    )


def _geometric(ratio: int, count: int) -> "list[int]":
    """Return probabilities in Q16, each `ratio`, in Q12, times the one before."""
    terms = [1 << 14]
    while len(terms) < count:
        terms.append(terms[-1] * ratio >> 12)
    return [(term << 16) // sum(terms) for term in terms]
