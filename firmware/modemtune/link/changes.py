"""Notices that the channel has changed, and decides what of the evidence still holds.

Two CUSUM tests compare each report with what was expected. A run of losses may be an outage
rather than a new channel, so the old evidence goes on a shelf and the old favourite is retried:
if it delivers twice running, everything learned before comes back.
"""

from modemtune.fixed import decay, zeros
from modemtune.link.evidence import CELLS
from modemtune.link.odds import ODDS
from modemtune.viper import const, micropython, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.link.ensemble import Ensemble
    from modemtune.link.evidence import Evidence

# Words of `state`
_WORSE = const(0)  # log-likelihood ratio that the channel has got worse, Q10
_BETTER = const(1)
_LOSSES = const(2)  # since the last delivery, Q6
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

_FORGETTING = const(3200)  # the rate at which counts fade, Q20 a packet
_RESTLESSNESS = const(408)  # what each change adds to it
_SETTLING = const(600)  # packets over which forgetting sets in
_YOUNG = const(80)  # packets
_CALMING = const(1200)  # restlessness fades at 256 / this of the rate at which counts do
_WORSE_ALARM = const(7982)  # Q10
_SILENCE = const(10 << 6)  # losses in a row, on a link that mostly delivered
_BLACKOUT = const(100 << 6)  # losses in a row, on any link
_BETTER_ALARM = const(7500)
_OLD_LOSSES = const(200)  # what is kept of them once the channel is better, Q12
_NEWCOMERS = const(9)  # members drawn afresh after a change


@micropython.viper
def _accumulate(state: ptr32, delivered: int, lost: int, level: int, odds: ptr16) -> int:
    """Add a report to both tests. Return 1 if it begins a suspicion of a worse channel.

    If the odds of delivery fall to a quarter, a loss is 1 / (1 - 3 p / 4) times as likely, and a
    delivery a quarter of that. The other test swaps the outcomes.
    """
    begins = int(state[_WORSE] == 0)
    sent = delivered + lost
    worse = state[_WORSE] + (sent * odds[255 - (level * 3 >> 2)] - delivered * 1420 >> 6)
    better = state[_BETTER] + (sent * odds[255 - ((255 - level) * 3 >> 2)] - lost * 1420 >> 6)
    state[_WORSE] = worse if worse > 0 else 0
    state[_BETTER] = better if better > 0 else 0
    if delivered:
        if state[_LOSSES] >= _BLACKOUT:  # those losses were an outage's, not the schemes'
            state[_WORSE] = 0
            state[_BETTER] = _BETTER_ALARM + 1
        state[_LOSSES] = 0
    elif state[_LOSSES] < _BLACKOUT:
        state[_LOSSES] += lost
    return begins if worse > 0 else 0


class Changes:
    def __init__(self, evidence: "Evidence", ensemble: "Ensemble") -> None:
        self._evidence, self._ensemble = evidence, ensemble
        self.state = zeros("i", 9)

    def retry(self, allowed: bytearray) -> int:
        """Return the old favourite if it is time to see whether it works again, or else -1."""
        state = self.state
        if state[_SHELF] and not allowed[self._evidence.shelf[0]]:
            state[_SHELF] = _EMPTY
        if state[_SHELF]:
            state[_RETRY] = (state[_RETRY] + 1) % 3
            if state[_RETURNS] or not state[_RETRY]:
                return self._evidence.shelf[0]
        return -1

    def freshness(self, age: int) -> int:
        """Return what forgetting leaves of a report after `age` packets, in Q8."""
        return decay(min(age, 8192) * (_FORGETTING + self.state[_RESTLESS]) >> 8) + 64 >> 7

    def forget(self, packets: int) -> None:
        """Let up to 8,192 packets' worth of time pass."""
        state = self.state
        rate = _FORGETTING
        if state[_SEEN] < _SETTLING:
            rate = rate * state[_SEEN] // _SETTLING
            state[_SEEN] += packets
        state[_DUE] = due = state[_DUE] + packets * (rate + state[_RESTLESS])
        if due >= 1 << 15:
            self._evidence.fade(decay(due >> 8) >> 3)
            state[_RESTLESS] = state[_RESTLESS] * (decay(due // _CALMING) >> 3) >> 12
            state[_DUE] = 0

    def test(self, delivered: int, lost: int, expected: int) -> None:
        """Compare a report, in Q6, with the delivery expected, in Q12, before it is counted."""
        if _accumulate(self.state, delivered, lost, expected >> 4, ODDS):
            self._evidence.settle()
            if not self.state[_SHELF]:
                self._ensemble.shelve()

    def react(self, scheme: int, delivered: int, lost: int) -> bool:
        """Act on the tests once the report is counted. Return whether the evidence changed."""
        state, evidence = self.state, self._evidence
        if state[_SHELF] and self._is_back(scheme, delivered, lost):
            evidence.unshelve()
            self._ensemble.unshelve()
            state[_SHELF] = state[_WORSE] = state[_BETTER] = 0
            return True
        if state[_SEEN] < _YOUNG:  # early surprises are the prior's fault, not the channel's
            state[_WORSE] = state[_BETTER] = 0
            return False
        if state[_WORSE] > _WORSE_ALARM or (
            # The model soon explains a silence away, and the test stalls.
            state[_LOSSES] >= _SILENCE
            and state[_WORSE] > _WORSE_ALARM // 2
            and evidence.cells[CELLS] > evidence.cells[2 * CELLS]
        ):
            evidence.doubt_older(not state[_SHELF])
            if state[_SHELF] == _EMPTY:
                if state[_LOSSES] >= 3 << 6 and evidence.shelf[CELLS] > 8 << 8:
                    state[_SHELF], state[_RETURNS] = _SILENT, 0
                else:
                    self._stir()
        elif state[_BETTER] > _BETTER_ALARM:
            evidence.fade_losses(_OLD_LOSSES)
            self._stir()
        else:
            return False
        state[_WORSE] = state[_BETTER] = 0
        self._ensemble.redraw(_NEWCOMERS)
        return True

    def _is_back(self, scheme: int, delivered: int, lost: int) -> bool:
        state = self.state
        if scheme != self._evidence.shelf[0]:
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
        return state[_RETURNS] >= 2

    def _stir(self) -> None:
        """A channel that has changed once is likely to change again: forget faster."""
        self.state[_RESTLESS] = min(self.state[_RESTLESS] + _RESTLESSNESS, 50_000)
