"""The strategies on offer and what each is worth.

Arm (level - 1) * count + d sends with distribution d at a level: the packets per source, or the
number of sources where that is chosen. A policy need not tell the two apart, since L sources with
one packet each earn what one source with L packets and a linear utility does.

Worth is a Q14 fraction of the utility of decoding everything at the top level, so that any utility
fits the same bits.
"""

from modemtune.fixed import log, whole, zeros
from modemtune.viper import const, micropython, ptr16

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable, Sequence

FULL = const(16384)  # the worth of everything decoded at the top level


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


class Goal:
    slots: int
    terms: "array[int]"  # the distributions, as `degrees.pack` leaves them
    count: int  # of distributions
    price_milli: int
    choose_sources: int
    cancellation: int
    utility: "str | Sequence[int]"
    worth: "array[int]"  # by packets decoded
    weights: "array[int] | None"  # Q15
    # From `custom`, where there is a price or a table. Kept here because importing allocates.
    cost: "Callable[[Goal, int], int]"
    fill_worth: "Callable[[Goal, Sequence[int]], None]"

    def resize(self, sources: int, weights: "Sequence[float] | None") -> None:
        """Serve a new number of sources. Only weights, or more levels than ever, allocate."""
        sources = whole("sources", sources, 1, self.slots)
        if weights is None:
            self.weights = None
        else:
            from modemtune.irsa.custom import source_weights

            self.weights = source_weights(self, sources, weights)
        self.sources = sources
        self.senders = 1 if self.choose_sources else sources  # each sends `level` packets
        self.levels = levels = sources if self.choose_sources else self.slots // sources
        log_utility = isinstance(self.utility, str) and self.utility == "log"
        self.logarithmic = logarithmic = log_utility and not self.choose_sources
        top = 1 if self.choose_sources else levels
        self.unit = log(top + 1) if log_utility else top << 12  # FULL's utility, Q12
        most = self.unit if logarithmic else levels
        if levels >= len(self.worth):
            self.worth = zeros("H", levels + 1)
        for got in range(levels + 1):
            self.worth[got] = ((log(got + 1) if logarithmic else got) * FULL + (most >> 1)) // most
        if not isinstance(self.utility, str):
            self.fill_worth(self, self.utility)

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
