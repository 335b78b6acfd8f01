"""The strategies on offer and what each is worth.

Arm (level - 1) * count + d sends with distribution d at a level: the packets per source, or the
number of sources where that is chosen. A policy need not tell the two apart, since L sources with
one packet each earn what one source with L packets and a linear utility does.

Worth is a Q14 fraction of the utility of decoding everything at the top level, so that any utility
fits the same bits.
"""

from modemtune.fixed import log, whole, zeros
from modemtune.irsa.degrees import MAX_SLOTS, pack, shares
from modemtune.viper import const, micropython, ptr16

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from modemtune.irsa.degrees import Distributions

FULL = const(16384)  # the worth of everything decoded at the top level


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
        self.price_milli = whole("price_milli", price_milli, 0, 100_000)
        self.choose_sources = whole("choose_sources", choose_sources, 0, 1)
        self.cancellation = whole("cancellation", cancellation, 0, 1)
        self.utility = utility
        named = isinstance(utility, str) and utility in ("log", "linear")
        if self.price_milli or not named:
            from modemtune.irsa import custom

            self.custom = custom
            self.utility = utility if named else custom.table(utility)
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
        log_utility = isinstance(self.utility, str) and self.utility == "log"
        self.logarithmic = logarithmic = log_utility and not self.choose_sources
        top = 1 if self.choose_sources else levels
        self.unit = log(top + 1) if log_utility else top << 12  # FULL's utility, Q12
        most = self.unit if logarithmic else levels
        for got in range(levels + 1):
            self.worth[got] = ((log(got + 1) if logarithmic else got) * FULL + (most >> 1)) // most
        if not isinstance(self.utility, str):
            self.custom.fill_worth(self, self.utility)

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
