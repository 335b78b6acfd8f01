"""Notices that the channel has changed, and decides what of the evidence still holds.

Two CUSUM tests compare each report with what was expected. A run of losses may be an outage
rather than a new channel, so the old evidence goes on a shelf and the old favourite is retried:
if it delivers twice running, everything learned before comes back.
"""

from modemtune.fixed import ONE, decay, zeros
from modemtune.link.odds import SURPRISE
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from modemtune.link.ensemble import Ensemble
    from modemtune.link.evidence import CELLS, Evidence
else:
    from modemtune.link.evidence import CELLS

# Words of `state`
_WORSE = const(0)  # log-likelihood ratio that the channel has got worse, Q10
_BETTER = const(1)
_LOSSES = const(2)  # since the last delivery
_SEEN = const(3)  # packets reported, up to _SETTLING
_RESTLESS = const(4)  # forgetting per packet that alarms have added, Q20
_DUE = const(5)  # forgetting not yet applied, Q20
_SHELF = const(6)  # one of the stages below
_RETRY = const(7)  # choices until the next retry
_RETURNS = const(8)  # retries delivered in a row

_EMPTY = const(0)
_SILENT = const(1)  # nothing has been delivered since the shelving
_HEARD = const(2)  # another scheme has delivered; each failed retry then adds one
_STALE = const(4)

_FORGETTING = const(1700)  # per packet, Q20
_SETTLING = const(2000)  # packets over which forgetting starts


def _swap(one: "array[int]", other: "array[int]") -> None:
    for word in range(len(one)):
        one[word], other[word] = other[word], one[word]


class Changes:
    def __init__(self, evidence: "Evidence", ensemble: "Ensemble", restlessness: int) -> None:
        self._evidence, self._ensemble, self._restlessness = evidence, ensemble, restlessness
        self.state = zeros("i", 9)
        self.shelf = zeros("H", len(evidence.cells))

    def retry(self) -> int:
        """Return the old favourite if it is time to see whether it works again, or else -1."""
        state = self.state
        if state[_SHELF]:
            state[_RETRY] = (state[_RETRY] + 1) % 3
            if state[_RETURNS] or not state[_RETRY]:
                return self.shelf[0]
        return -1

    def freshness(self, age: int) -> int:
        """Return what forgetting leaves of a report after `age` packets, in Q8."""
        return decay(min(age, 8192) * (_FORGETTING + self.state[_RESTLESS]) >> 8) + 64 >> 7

    def forget(self, packets: int) -> None:
        state = self.state
        packets = min(packets, 8192)
        state[_SEEN] = min(state[_SEEN] + packets, _SETTLING)
        state[_DUE] += packets * (_FORGETTING * state[_SEEN] // _SETTLING + state[_RESTLESS])
        if state[_DUE] >= 1 << 15:
            self._evidence.fade(decay(state[_DUE] >> 8) >> 3)
            # By e every three memories or so, and by at least one step
            state[_RESTLESS] = state[_RESTLESS] * (decay(state[_DUE] // 768) >> 3) >> 12
            state[_DUE] = 0

    def check(
        self,
        scheme: int,
        delivered: int,
        lost: int,
        expected: int,
        counted_delivered: int,
        counted_lost: int,
    ) -> bool:
        """Test a report, in Q6, against the delivery expected, in Q12. Return True on a change."""
        state = self.state
        state[_LOSSES] = 0 if delivered else min(state[_LOSSES] + lost, ONE)
        if state[_SHELF] and self._is_back(scheme, delivered, lost):
            _swap(self._evidence.cells, self.shelf)
            state[_SHELF] = state[_WORSE] = state[_BETTER] = 0
            return True
        # Odds that fall or rise by a factor F make an outcome F, or 1, times as likely, over
        # a divisor that is the same for both outcomes.
        level = min(expected >> 4, 255)
        sent = delivered + lost
        divisor = SURPRISE[255 - (level * 220 >> 8)]  # F = 7: -ln(1 - p (1 - 1 / F))
        worse = max(0, state[_WORSE] + (sent * divisor - delivered * 2009 >> 6))
        divisor = SURPRISE[255 - ((255 - level) * 220 >> 8)]
        better = max(0, state[_BETTER] + (sent * divisor - lost * 2009 >> 6))
        if worse and not state[_WORSE]:
            self._evidence.settle()
        self._evidence.add(scheme, counted_delivered, counted_lost)
        state[_WORSE], state[_BETTER] = worse, better
        if worse > 7200:
            self._shelve()
            self._evidence.doubt_older()
        elif better > 9000:
            self._evidence.fade_losses(1024)
            self._stir()
        else:
            return False
        state[_WORSE] = state[_BETTER] = 0
        self._ensemble.redraw(90)
        return True

    def _shelve(self) -> None:
        state = self.state
        if not state[_SHELF]:
            self._evidence.older_into(self.shelf)
            if state[_LOSSES] >= 3 << 6 and self.shelf[CELLS] > 8 << 8:
                state[_SHELF], state[_RETURNS] = _SILENT, 0
            else:
                self._stir()

    def _is_back(self, scheme: int, delivered: int, lost: int) -> bool:
        state = self.state
        if scheme != self.shelf[0]:
            if delivered and state[_SHELF] == _SILENT:
                state[_SHELF] = _HEARD
        elif delivered > lost:
            state[_RETURNS] += delivered
        else:
            state[_RETURNS] = 0
            if state[_SHELF] >= _HEARD or delivered:
                state[_SHELF] = (state[_SHELF] + 1) % _STALE
                if state[_SHELF] == _EMPTY:
                    self._stir()
        return state[_RETURNS] > 64

    def _stir(self) -> None:
        """A channel that has changed once is likely to change again: forget faster."""
        self.state[_RESTLESS] = min(self.state[_RESTLESS] + self._restlessness, 50_000)
