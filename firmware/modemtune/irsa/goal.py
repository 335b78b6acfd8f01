"""The strategies on offer and what each is worth.

Arm (level - 1) * count + d sends with distribution d at a level: the packets per source, or the
number of sources where that is chosen. Worth is a Q14 fraction of the utility of decoding
everything at the top level, so that any utility fits the same bits.
"""

from array import array

from modemtune.fixed import from_milli, log, whole, zeros
from modemtune.irsa.degrees import MAX_SLOTS, pack, shares
from modemtune.viper import const, micropython, ptr16

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from modemtune.irsa.degrees import Distributions

FULL = const(16384)  # the worth of everything decoded at the top level


@micropython.viper
def scale(a: int, b: int, c: int) -> int:
    """Return a * b // c, or 2**28 if that is less, for 0 <= a, b <= 2**28 and 1 <= c <= 2**28."""
    times = b // c
    b -= times * c
    quotient = 0
    rest = 0
    bit = 1
    while bit <= a:
        bit <<= 1
    while bit > 1:  # long multiplication, dividing as it goes
        bit >>= 1
        quotient <<= 1
        rest <<= 1
        if a & bit:
            quotient += times
            rest += b
        while rest >= c:
            rest -= c
            quotient += 1
        if quotient >> 28:
            return 1 << 28
    return quotient


@micropython.viper
def _tally(decoded: object, most: int, worth: ptr16, weights: ptr16, weighted: int) -> int:
    """Return the packets decoded << 15 | their worth, or -1 for a count outside 0..most."""
    total = 0
    reward = 0
    i = 0
    for count in decoded:  # type: ignore[attr-defined]
        packets = int(count & count)  # a fraction raises TypeError on every port
        if packets < 0 or packets > most:
            return -1
        total += packets
        reward += worth[packets] * weights[i]
        i += weighted
    if weighted:
        return total << 15 | (reward + 16384) >> 15
    return total << 15 | (reward + (weights[1] >> 1)) // weights[1]


class Goal:
    def __init__(
        self,
        slots: int,
        distributions: "Distributions",
        utility: "str | Sequence[int]",
        price_milli: int,
        choose_sources: int,
        cancellation: int,
    ) -> None:
        self.slots = whole("slots", slots, 1, MAX_SLOTS)
        self.terms = terms = pack(distributions, self.slots)
        self.count = len(distributions)
        self.degrees = array("H", bytes(2 * self.count))  # each distribution's mean, Q9
        for d in range(self.count):
            edges = sum(terms[i] * terms[i + 1] for i in range(terms[d], terms[d + 1], 2))
            self.degrees[d] = edges + 32 >> 6
        self.price = from_milli(whole("price_milli", price_milli, 0, 100_000))
        self.choose_sources = whole("choose_sources", choose_sources, 0, 1)
        self.cancellation = whole("cancellation", cancellation, 0, 1)
        self.utility = utility if str(utility) in ("log", "linear") else _table(utility)
        self.worth = zeros("H", 2 if choose_sources else self.slots + 1)  # by packets decoded
        self._equal = array("H", (1, 1))  # every source's weight, and their number

    def resize(self, sources: int, weights: "Sequence[float] | None") -> None:
        """Serve a new number of sources. Without weights this allocates nothing."""
        sources = whole("sources", sources, 1, self.slots)
        if weights is not None and len(weights) != sources:
            raise ValueError(f"{sources} sources need {sources} weights, not {len(weights)}")
        self.weights = None if weights is None else shares("weights", weights)
        self.sources = self._equal[1] = sources
        self.levels = sources if self.choose_sources else self.slots // sources
        self.most = most = 1 if self.choose_sources else self.levels
        self.unit = unit = max(self._utility(most), 1)  # what FULL stands for, Q12
        for packets in range(most + 1):
            self.worth[packets] = scale(self._utility(packets), 2 * FULL, unit) + 1 >> 1

    def _utility(self, packets: int) -> int:
        if isinstance(self.utility, str):
            return log(packets + 1) if self.utility == "log" else packets << 12
        return self.utility[min(packets, len(self.utility) - 1)]

    def packets(self, level: int) -> int:
        return 1 if self.choose_sources else level

    def senders(self, level: int) -> int:
        return level if self.choose_sources else self.sources

    def cost(self, level: int, d: int) -> int:
        """Return the price of a strategy's replicas as worth, at most 3 FULL."""
        if not self.price:
            return 0
        replicas = scale(level * self.most, self.degrees[d], self.levels)  # per source, Q9
        return min(scale(scale(replicas, self.price, 128), FULL >> 2, self.unit), 3 * FULL)

    def tally(self, decoded: "Sequence[int]", most: int) -> int:
        """Return the packets decoded << 15 | the frame's worth."""
        weights = self.weights
        try:
            tally = _tally(
                decoded, most, self.worth, weights or self._equal, 0 if weights is None else 1
            )
        except (TypeError, OverflowError):
            tally = -1
        if tally < 0:
            raise ValueError(f"each source's decoded packets must be a whole number, 0 to {most}")
        return tally


def _table(utility: "str | Sequence[int]") -> "array[int]":
    if isinstance(utility, str) or len(utility) < 2:
        raise ValueError("utility must be 'log', 'linear' or thousandths for 0, 1, ... packets")
    table = zeros("i", len(utility))
    before = first = whole("a utility", utility[0], -30_000_000, 30_000_000)
    for packets in range(1, len(utility)):
        before = whole(f"the utility of {packets} packets", utility[packets], before, 30_000_000)
        table[packets] = from_milli(before - first)
    return table
