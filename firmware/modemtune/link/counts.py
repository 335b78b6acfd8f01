"""The estimator with no model: a steady link, on which each scheme is judged by its own packets.

A scheme's delivery is Beta-distributed about what the tried schemes deliver on average or, on a
grid, about what its neighbours do. It is slow to learn, but nothing about a link can mislead it.
"""

from array import array

from modemtune.fixed import decay, sqrt, zeros
from modemtune.link import fitted
from modemtune.link.estimator import Estimator
from modemtune.link.tally import Tally
from modemtune.viper import const, micropython, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from modemtune.schemes import Schemes

_ROOM = const(128)  # schemes with counts of their own
_FEW = const(16)  # schemes: with more, each is less worth a trial of its own
_LONGEST_AGE = const(1 << 27)  # ms: knowledge that has held longer is worth no more
_CELL = const(3)  # as in tally.py: viper cannot use an imported constant

# Words of `_state`
_POOLED = const(0)  # Q15
_AGE = const(1)  # ms, with the horizon that it began with

# Words of `_shape`. A grid's axes follow: each value's rank, then the kernel by distance in rank.
_OWN = const(0)  # packets, Q8
_NEIGHBOUR = const(1)  # packets, Q8
_DOUBT = const(2)  # Q8
_ROWS = const(3)  # 0 in a table
_COLUMNS = const(4)
_AXES = const(5)


@micropython.viper
def _pool(cells: ptr16, typical: int, packets: int) -> int:
    """Return the tried schemes' mean delivery in Q15. Each counts as one packet at most."""
    delivered = typical * packets >> 15
    at = 1
    while at < cells[0] * _CELL:
        sent = cells[at + 1] + cells[at + 2]
        delivered += (cells[at + 1] << 8) // (sent + 256)
        packets += (sent << 8) // (sent + 256)
        at += _CELL
    return (delivered << 13) // packets << 2


@micropython.viper
def _predict(cells: ptr16, shape: ptr32, scheme: int, prior: int, out: ptr32) -> int:
    """Return the mean, and put the variance and the share of it that is unknown, Q12, in `out`."""
    rows = shape[_ROWS]
    columns = shape[_COLUMNS]
    row = shape[_AXES + scheme // columns % rows] if rows else 0
    column = shape[_AXES + 2 * rows + scheme % columns] if rows else 0
    first = scheme - scheme % (rows * columns) if rows else 0  # of its mode
    delivered = 0
    own = 0
    near = 256  # packets in Q8, of which the prior is one
    near_delivered = prior >> 7
    at = 1
    while at < cells[0] * _CELL:
        other = cells[at] - first
        if cells[at] == scheme:
            delivered = cells[at + 1]
            own = delivered + cells[at + 2]
        elif other >= 0 and other < rows * columns:
            apart = shape[_AXES + other // columns] - row
            weight = shape[_AXES + rows + (apart if apart > 0 else 0 - apart)]
            if weight:
                apart = shape[_AXES + 2 * rows + other % columns] - column
                weight *= shape[_AXES + 2 * rows + columns + (apart if apart > 0 else 0 - apart)]
                sent = cells[at + 1] + cells[at + 2]
                weight = (weight >> 4) * shape[_NEIGHBOUR] // (shape[_NEIGHBOUR] + sent)  # Q12
                near += weight * sent >> 12
                near_delivered += weight * cells[at + 1] >> 12
        at += _CELL
    variance = 0
    if rows:
        prior = (near_delivered << 10) // near << 5
        prior = prior if prior < 32768 else 32767
        variance = prior * (32768 - prior) // (near + 256) << 8
    packets = shape[_OWN] + own
    mean = ((shape[_OWN] * prior >> 3) + (delivered << 12)) // (packets + 4 >> 3)
    mean = 8 if mean < 8 else 32760 if mean > 32760 else mean
    share = (shape[_OWN] << 8) // packets  # the prior's, Q8
    spread = mean * (32768 - mean)
    variance = ((variance >> 8) * share >> 8) * share + (spread // (packets + 256) << 8)
    out[0] = (variance >> 8) * shape[_DOUBT]
    out[1] = variance // ((spread >> 12) + 1)
    return mean


def _axis(values: "Sequence[int]") -> "list[int]":
    """Return each value's rank, then a Gaussian kernel in Q8 for each distance in rank."""
    ranks = [0] * len(values)
    for rank, place in enumerate(sorted(range(len(values)), key=lambda place: values[place])):
        ranks[place] = rank
    steps = (64_000 * apart // (fitted.REACH * len(values)) for apart in range(len(values)))
    return ranks + [decay(min(step, 256) ** 2) >> 7 for step in steps]


class Counts(Estimator):
    def __init__(self, schemes: "Schemes", birth_millionths: int) -> None:
        self.birth = (min(birth_millionths, 1_000_000) << 15) // 1_000_000
        # With many schemes one's own packets say less of its worth, and pay back later (MOSS).
        crowd = sqrt(max(len(schemes), _FEW) << 12)  # the root of their number over _FEW, Q8
        self._patience = 65536 // crowd
        alike = schemes.per_mode if schemes.bandwidth_hz else len(schemes)
        own = fitted.OWN_PACKETS * sqrt(alike << 16) // 100  # the closer they lie, the more alike
        shape = [own, fitted.NEIGHBOUR_PACKETS * 256 // 100]
        shape += [(fitted.COUNT_DOUBT << 16) // (1000 * crowd)]
        shape += [len(schemes.subcarriers), len(schemes.prefixes)]
        self._shape = array("i", shape + _axis(schemes.subcarriers) + _axis(schemes.prefixes))
        self._typical = (fitted.TYPICAL_DELIVERY << 15) // 1000
        self._pool_packets = fitted.POOL_PACKETS * 256 // 100
        self.tally = Tally(min(len(schemes), _ROOM))
        self._state = array("i", (self._typical, 1000 * fitted.FIRST_HORIZON_S))
        self._out = zeros("i", 2)
        self.memory, self.variance = [self.tally.cells, self._state], 0

    def predict(self, scheme: int) -> int:
        mean = _predict(self.tally.cells, self._shape, scheme, self._state[_POOLED], self._out)
        self.variance = self._out[0]
        return mean

    def learn(self, scheme: int, delivered: int, packets: int, clear: int, say: int) -> int:
        self.count(scheme, packets * delivered, 0 if delivered else packets * clear >> 8)
        return self._out[1] >> 3

    def count(self, scheme: int, delivered: int, lost: int) -> None:
        """Add packets, in Q8."""
        self.tally.add(scheme, delivered, lost)
        self._state[_POOLED] = _pool(self.tally.cells, self._typical, self._pool_packets)

    def elapse(self, ms: int) -> int:
        state = self._state
        if state[_AGE] < _LONGEST_AGE:
            state[_AGE] += ms
        return (state[_AGE] >> 8) * self._patience
