"""What the default policy maximises: worth times delivery, above the operator's minimum."""

from modemtune.fixed import from_milli, log, zeros
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

_ONE = const(4096)
_LOG_ONE = const(34070)  # ln(4096), Q12


class Goal:
    def __init__(self, worth: "array[int]", floor_milli: int) -> None:
        self._worth, self.floor = worth, from_milli(floor_milli)
        self.deficit = zeros("i", 1)  # how far delivery has run below the floor, Q18

    def score(self, scheme: int, delivery: int) -> int:
        """Return ln(worth times delivery), on the scale of `Schemes.log_worth`."""
        score = self._worth[scheme] - (_LOG_ONE - log(delivery) >> 1)
        if self.floor:
            score -= max(0, self.floor + (self.deficit[0] >> 6) - delivery) * 32
        if score > _ONE:
            return score
        # Low scores are squeezed rather than cut off, so that the least bad scheme still leads.
        return min(_ONE + (score - _ONE >> 6), self._worth[scheme])

    def count(self, share: int, packets: int) -> None:
        """Raise the bar while delivery runs short. `share`, in Q12, is of up to 128 packets."""
        deficit = self.deficit[0] + ((self.floor - share) * packets >> 3)
        self.deficit[0] = max(0, min(deficit, (_ONE - self.floor) * 48))
