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
_ABOVE = const(3320)
_RISE = const(4270)  # an edge's prior over the next lower one's, Q12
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
    fading = 0  # how readily the link fades, Q8
    horizon: int  # the packets for which a discovery would pay, at most 100
    beta: int  # deviations of optimism, Q12


class Wandering(Temper):
    """Faster is frailer, and the edge keeps moving."""

    credit = 150_000
    onset = 791
    slope = 1150
    leak = 2
    strength = 3480
    lower = 716
    scatter = 95_200
    wander = 1690
    jump = 22
    forgetting = 231_000
    horizon = 12
    beta = 2130


class Steady(Temper):
    """Faster is frailer, and the edge stays where it is while the link fades and recovers."""

    credit = 70_000
    onset = 367
    slope = 1520
    leak = 25
    strength = 1370
    lower = 2080
    jump = 42
    forgetting = 126
    fading = 256
    horizon = 27
    beta = 4240


class Unordered(Temper):
    """The link is steady, and a scheme's rate says little about it."""

    credit = 31_000
    onset = 5
    slope = 119
    leak = 1210
    strength = 252
    lower = 3440
    jump = 84
    forgetting = 377
    fading = 48
    horizon = 77
    beta = 3860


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
