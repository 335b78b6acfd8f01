"""What is maximised: worth times delivery, among the schemes that keep the operator's minimum.

The minimum is kept by an account of packets owed. In credit, a scheme qualifies if it might keep
the minimum, by its optimistic estimate or by its own record. In debt it must be expected to do
better than that. If none qualifies, the most reliable wins. So no error of an estimate can hold
delivery below the minimum for long, nor keep a good scheme untried.
"""

from modemtune.fixed import log, sqrt, zeros
from modemtune.viper import const, micropython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from modemtune.link.tally import Tally

_LOG_CERTAIN = const(42587)  # ln(32768), Q12
_QUALIFIED = const(8192)  # the least score of a scheme that qualifies
_MOST_CREDIT = const(4 << 15)  # packets, Q15
_MOST_DEBT = const(32 << 15)
_OUTAGE = const(6 << 15)  # a silence that has cost this much is no scheme's fault, and is not owed
_TERM = const(8)  # a debt is to be repaid within 2**_TERM packets


class Goal:
    def __init__(
        self, worth: "array[int]", floor_milli: int, record: "Tally | None" = None
    ) -> None:
        """`record` holds each scheme's own packets."""
        self._record = record
        self._worth, self.floor = worth, (floor_milli << 15) // 1000
        self.debt = zeros("i", 2)  # in all, and since the last delivery: packets, Q15
        self.debt[0] = -_MOST_CREDIT if self.floor else 0

    def score(self, scheme: int, mean: int, hope: int) -> int:
        """Return ln(worth times hope) on the scale of `Schemes.log_worth`. Chances are in Q15."""
        hope = hope if hope < 32768 else 32768
        if self.floor:
            if self.debt[0] > 0:
                qualifies = mean >= self.floor + (self.debt[0] >> _TERM)
            else:
                qualifies = hope >= self.floor or (
                    2 * hope >= self.floor and self._unrefuted(scheme)
                )
            if not qualifies:
                return 7 * hope + mean - 1 >> 5
        return value(self._worth[scheme], hope)

    def _unrefuted(self, scheme: int) -> bool:
        """Return whether its losses are within a deviation of those that the minimum allows."""
        if self._record is None:
            return False
        lost = self._record.lost(scheme)
        sent = self._record.delivered(scheme) + lost
        allowed = (sent >> 2) * (32768 - self.floor) >> 13  # packets, Q8
        return lost <= allowed + sqrt(allowed << 8)

    def count(self, delivered: int, sent: int) -> bool:
        """Enter packets in the account. Return whether it has gone into debt or out of it."""
        before = self.debt[0]
        owed = (self.floor - (delivered << 14) // sent * 2) * min(sent, 1024)
        if delivered:
            self.debt[1] = 0
        elif self.debt[1] < _OUTAGE:
            self.debt[1] += owed
        else:
            return False
        self.debt[0] = max(-_MOST_CREDIT, min(before + owed, _MOST_DEBT))
        return (before > 0) != (self.debt[0] > 0)


@micropython.viper
def value(worth: int, delivery: int) -> int:
    """Return the score of a scheme that qualifies."""
    score = worth - (_LOG_CERTAIN - int(log(delivery)) >> 1)
    return score if score > _QUALIFIED else _QUALIFIED
