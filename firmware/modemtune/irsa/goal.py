"""The strategies on offer and what each is worth.

Arm (level - 1) * count + d sends with distribution d at a level: the packets per source, or the
number of sources where that is chosen. A policy need not tell the two apart, since L sources with
one packet each earn what one source with L packets and a linear utility does.

Worth is a Q14 fraction of the utility of decoding everything at the top level, so that any utility
fits the same bits.
"""

from modemtune.checks import whole
from modemtune.fixed import from_milli, log, zeros
from modemtune.irsa.degrees import MAX_SLOTS, pack, series, shares
from modemtune.irsa.wide import scale
from modemtune.viper import const, micropython, ptr16

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Sequence

    from modemtune.irsa.degrees import Distributions

FULL = const(16384)  # the worth of everything decoded at the top level
_MAX_UTILITY_MILLI = const(60_000_000)


@micropython.viper
def _tally(decoded: object, most: int, top: int, worth: ptr16, weights: ptr16, sources: int) -> int:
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
        packets = packets if packets < top else top  # more only by a strategy no longer on offer
        total = (total + packets) & 32767
        earned += worth[packets] if sources else worth[packets] * weights[i]
        i += 1  # noqa: SIM113  (enumerate allocates)
    sources = sources or 32768
    return total << 15 | (earned + (sources >> 1)) // sources


def _table(utility: "str | Sequence[int]") -> "array[int]":
    """Return the utilities of 0, 1, 2... packets in Q12, counted from that of none."""
    if not isinstance(utility, (list, tuple)) or len(utility) < 2:
        raise ValueError("utility must be 'log', 'linear' or a list of thousandths by packets")
    utilities = zeros("i", len(utility))
    before = 0
    for packets, milli in enumerate(utility):
        before = whole(f"the utility of {packets} packets", milli, before, _MAX_UTILITY_MILLI)
        utilities[packets] = from_milli(before - int(utility[0]))
    return utilities


class Goal:
    def __init__(
        self,
        slots: int,
        sources: int,
        distributions: "Distributions",
        utility: "str | Sequence[int]",
        weights: "Sequence[float] | None",
        price_milli: int,
        choose_sources: int,
        cancellation: int,
    ) -> None:
        self.slots = whole("slots", slots, 1, MAX_SLOTS)
        self.terms = pack(distributions, self.slots)
        self.count = len(distributions)
        self.price_milli = whole("price_milli", price_milli, 0, 100_000)
        self.choose_sources = whole("choose_sources", choose_sources, 0, 1)
        self.cancellation = whole("cancellation", cancellation, 0, 1)
        named = isinstance(utility, str) and utility in ("log", "linear")
        self.utility: str | Sequence[int] = utility if named else _table(utility)
        self.concave = named or bool(self.choose_sources)
        self.logarithmic = named and utility == "log" and not self.choose_sources
        self.worth = zeros("H", 0)  # by packets decoded
        self.resize(sources, weights)

    def resize(self, sources: int, weights: "Sequence[float] | None") -> None:
        """Serve a new number of sources. Only weights, or more levels than ever, allocate."""
        sources = whole("sources", sources, 1, self.slots)
        if weights is not None and self.choose_sources:
            raise ValueError("weights cannot be given where the number of sources is being chosen")
        if weights is not None and len(weights) != sources:
            raise ValueError(f"{sources} sources need {sources} weights, not {len(weights)}")
        self.weights = None if weights is None else shares("weights", weights)  # Q15
        self.sources = sources
        self.senders = 1 if self.choose_sources else sources  # each sends `level` packets
        self.levels = levels = sources if self.choose_sources else self.slots // sources
        self.unit = self._utility(1 if self.choose_sources else levels) or 1  # of FULL, Q12
        if levels >= len(self.worth):
            self.worth = zeros("H", levels + 1)
        most = levels if self.choose_sources else self.unit
        for got in range(levels + 1):
            earned = got if self.choose_sources else self._utility(got)
            self.worth[got] = scale(earned, 2 * FULL, most) + 1 >> 1
        self._cheapest = self._price(0)
        for arm in range(self.count):
            self._cheapest = min(self._cheapest, self._price(arm))

    def _utility(self, packets: int) -> int:
        """Return a source's utility in Q12. A table's last entry stands for any more packets."""
        utility = self.utility
        if isinstance(utility, str):
            return log(packets + 1) if utility == "log" else packets << 12
        return utility[min(packets, len(utility) - 1)]

    def cost(self, arm: int) -> int:
        """Return the price of an arm's replicas as worth, at most twice FULL.

        Only differences matter, and none beyond FULL, which no arm could earn back.
        """
        if not self.price_milli:
            return 0
        return min(self._price(arm) - self._cheapest, FULL) + min(self._cheapest, FULL)

    def _price(self, arm: int) -> int:
        degree = series(self.terms, arm % self.count, 32768, 1)
        replicas = scale(arm // self.count + 1, degree >> 3, self.sources // self.senders)  # Q12
        return scale(scale(replicas, self.price_milli, 250), FULL >> 2, self.unit)

    def tally(self, decoded: "Sequence[int]", level: int) -> int:
        """Return the packets decoded << 15 | the frame's worth."""
        most = 1 if self.choose_sources else level
        weights = self.weights
        try:
            tally = _tally(
                decoded, most, self.levels, self.worth, weights or self.worth,
                0 if weights else len(decoded),
            )  # fmt: skip
        except (TypeError, OverflowError):
            tally = -1
        if tally < 0:
            raise ValueError(f"each source's decoded packets must be a whole number, 0 to {most}")
        if self.choose_sources:
            return tally >> 15 << 15 | self.worth[min(tally >> 15, self.levels)]
        return tally
