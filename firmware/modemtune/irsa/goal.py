"""The strategies on offer and what each is worth.

Arm (level - 1) * count + d sends with distribution d at a level: the packets per source, or the
number of sources where that is chosen. A policy need not tell the two apart, since L sources with
one packet each earn what one source with L packets and a linear utility does.

Worth is a Q14 fraction of the utility of decoding everything at the top level, so that any utility
fits the same bits.
"""

from modemtune.fixed import from_milli, log, whole, zeros
from modemtune.irsa.degrees import MAX_SLOTS, pack, shares
from modemtune.viper import const, micropython, ptr16

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Sequence

    from modemtune.irsa.degrees import Distributions

FULL = const(16384)  # the worth of everything decoded at the top level
_NAMED = ("log", "linear")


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
def _tally(decoded: object, most: int, worth: ptr16, weights: ptr16, sources: int) -> int:
    """Return the packets decoded << 15 | their worth, or -1 for a count outside 0..most.

    With a number of `sources`, they weigh the same and `weights` is not read.
    """
    total = 0
    earned = 0
    i = 0
    for count in decoded:  # type: ignore[attr-defined]
        packets = int(count & count)  # a fraction raises TypeError on every port
        if packets < 0 or packets > most:
            return -1
        total = (total + packets) & 32767  # only a strategy that is not on offer can send more
        earned += worth[packets] if sources else worth[packets] * weights[i]
        i += 1  # noqa: SIM113  (enumerate allocates)
    sources = sources or 32768
    return total << 15 | (earned + (sources >> 1)) // sources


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
        self.terms = pack(distributions, self.slots)
        self.count = len(distributions)
        self.price = from_milli(whole("price_milli", price_milli, 0, 100_000))
        self.choose_sources = whole("choose_sources", choose_sources, 0, 1)
        self.cancellation = whole("cancellation", cancellation, 0, 1)
        self.utility = (
            utility if isinstance(utility, str) and utility in _NAMED else _table(utility)
        )
        self.worth = zeros("H", self.slots + 1)  # by packets decoded

    def resize(self, sources: int, weights: "Sequence[float] | None") -> None:
        """Serve a new number of sources. Without weights this allocates nothing."""
        sources = whole("sources", sources, 1, self.slots)
        if weights is not None and (len(weights) != sources or self.choose_sources):
            raise ValueError("weights must be one for each source, where sources are not chosen")
        self.weights = None if weights is None else shares("weights", weights)
        self.sources = sources
        self.senders = 1 if self.choose_sources else sources  # each sends `level` packets
        self.levels = levels = sources if self.choose_sources else self.slots // sources
        self.unit = unit = self._utility(1 if self.choose_sources else levels) or 1  # FULL, in Q12
        for got in range(levels + 1):
            if self.choose_sources:
                self.worth[got] = got * FULL // levels
            else:
                self.worth[got] = scale(self._utility(got), 2 * FULL, unit) + 1 >> 1

    def _utility(self, packets: int) -> int:
        if isinstance(self.utility, str):
            return log(packets + 1) if self.utility == "log" else packets << 12
        return self.utility[min(packets, len(self.utility) - 1)]

    def cost(self, level: int, d: int) -> int:
        """Return the price of a strategy's replicas as worth, at most FULL."""
        terms = self.terms
        degree = 0
        for i in range(terms[d], terms[d + 1], 2):
            degree += terms[i] * terms[i + 1]
        replicas = scale(level, degree >> 3, self.sources // self.senders)  # per source, Q12
        return min(scale(scale(replicas, self.price, 1024), FULL >> 2, self.unit), FULL)

    def tally(self, decoded: "Sequence[int]", level: int) -> int:
        """Return the packets decoded << 15 | the frame's worth."""
        most = 1 if self.choose_sources else level
        weights = self.weights
        try:
            tally = _tally(
                decoded, most, self.worth, weights or self.worth, 0 if weights else len(decoded)
            )
        except (TypeError, OverflowError):
            tally = -1
        if tally < 0:
            raise ValueError(f"each source's decoded packets must be a whole number, 0 to {most}")
        return tally >> 15 << 15 | self.worth[tally >> 15] if self.choose_sources else tally


def _table(utility: "str | Sequence[int]") -> "array[int]":
    if isinstance(utility, str) or len(utility) < 2:
        raise ValueError("utility must be 'log', 'linear' or thousandths for 0, 1, ... packets")
    table = zeros("i", len(utility))
    before = first = whole("a utility", utility[0], 0, 60_000_000)
    for packets in range(1, len(utility)):
        before = whole(f"the utility of {packets} packets", utility[packets], before, 60_000_000)
        table[packets] = from_milli(before - first)
    return table
