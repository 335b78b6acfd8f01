"""Puts SNR readings on one scale: a receiver's reports, and hints measured on something else."""

from modemtune.fixed import zeros
from modemtune.link.needs import weakness
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.schemes import Schemes

HINT = const(-1)  # in place of a scheme

# Words of `state`. Levels are in Q8 dB.
_FIRST = const(0)  # the kind of reading that came first and sets the scale: 1 reports, 2 hints
_LATEST = const(1)  # the kind of the latest reading, or 0 once it is stale
_LEVEL = const(2)  # that reading
_OFFSET = const(3)  # by which the other kind reads higher
_PAIRS = const(4)  # of readings from which that was learned
_SINCE = const(5)  # ms since the latest reading

_MEMORY = const(16)  # pairs
_STALE_MS = const(60_000)


class Gauge:
    def __init__(self, schemes: "Schemes") -> None:
        self._weakness, self._per_mode = weakness(schemes), schemes.per_mode
        self.state = zeros("i", 6)

    def is_new(self) -> bool:
        return not self.state[_FIRST]

    def read(self, scheme: int, snr_db: int) -> int:
        """Return the SNR at full power in Q8 dB, on the scale of the first kind of reading."""
        state, kind, level = self.state, 2 if scheme == HINT else 1, snr_db << 8
        if scheme != HINT:
            level += self._weakness[scheme // self._per_mode]
        state[_FIRST] = state[_FIRST] or kind
        side = 0 if kind == state[_FIRST] else 1
        level -= side * state[_OFFSET]
        if state[_LATEST] + kind == 3:  # one of each kind, close in time: they should agree
            state[_PAIRS] = min(state[_PAIRS] + 1, _MEMORY)
            step = (level - state[_LEVEL]) * (2 * side - 1) // state[_PAIRS]
            state[_OFFSET] += step
            level -= side * step
        state[_LATEST], state[_LEVEL], state[_SINCE] = kind, level, 0
        return level

    def elapse(self, ms: int) -> None:
        state = self.state
        if state[_LATEST]:
            state[_SINCE] += ms
            if state[_SINCE] > _STALE_MS:
                state[_LATEST] = 0
