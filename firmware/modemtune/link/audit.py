"""Trials that no estimator asked for, so that no wrong belief can last for good.

The schemes that would beat the leader if they worked take turns. An audit that is delivered is
repeated, until the estimators are convinced or a packet is lost. Audits are rare while packets
arrive, and come sooner and sooner in a silence, when they cost nothing.
"""

from modemtune.fixed import zeros
from modemtune.link.scan import PICKS, scan
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

NONE = const(-1)

# Words of `state`
_WAITED = const(0)  # choices since the last audit
_TURN = const(1)
_SCHEME = const(2)  # the last one audited, plus 1; or 0 once that is settled
_DELIVERED = const(3)  # whether it has been, since it was last chosen
_SILENCE = const(4)  # reports in a row with nothing delivered

_EVERY = const(256)  # choices: audits that fail cost 0.4% of the packets
_HALVING = const(8)  # so many silent reports halve that wait, down to 2
_LAST_TURN = const(0xFFFFFF)


class Audit:
    def __init__(self, worth: "array[int]", allowed: bytearray) -> None:
        self._worth, self._allowed = worth, allowed
        self._found = zeros("H", PICKS)
        self.state = zeros("i", 5)

    def choose(self, bar: int) -> int:
        """Return a scheme worth more than `bar` if an audit is due, and otherwise NONE."""
        state, worth = self.state, self._worth
        if state[_DELIVERED]:
            scheme, state[_DELIVERED] = state[_SCHEME] - 1, 0
            if worth[scheme] > bar and self._allowed[scheme]:
                return scheme
            state[_SCHEME] = 0
        state[_WAITED] += 1
        if state[_WAITED] < _EVERY >> state[_SILENCE] // _HALVING:
            return NONE
        state[_WAITED], turn = 0, state[_TURN] + 1 & _LAST_TURN
        picked = scan(worth, worth, self._allowed, len(worth), 0, bar, turn // PICKS, self._found)
        state[_TURN], state[_SCHEME] = turn, picked and self._found[turn % picked] + 1
        return state[_SCHEME] - 1

    def observe(self, scheme: int, delivered: int, sent: int) -> None:
        state = self.state
        if delivered:
            state[_SILENCE] = 0
        elif state[_SILENCE] < 7 * _HALVING:
            state[_SILENCE] += 1
        if scheme == state[_SCHEME] - 1:
            state[_DELIVERED] = 2 * delivered > sent
            state[_SCHEME] *= state[_DELIVERED]
