"""An ensemble of the default channel model, which also takes in measurements."""

from modemtune.fixed import zeros
from modemtune.link.grid.ensemble import CONTEXT, SIZE, Ensemble
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from modemtune.fixed import Random
    from modemtune.link.grid.channel import SigmoidChannel

# Words of `_snr`, in Q8 dB
_FIRST = const(0)  # the first reading
_SMOOTH = const(1)  # the recent ones, less that
_HEARD = const(2)  # whether there has been one

_STEP = const(512)  # of the SNR in a key
_LEAP = const(5 << 8)  # a larger change is no noise, and is not smoothed
_STIR = const(2048)  # a step can move a score by a nat


class Sea(Ensemble):
    """Each packet is kept with the SNR that was reported at the time, so that the members learn
    how much of a reported change is real: all of it, some, or none.
    """

    def __init__(
        self, channel: "SigmoidChannel", random: "Random", terms: "array[int]", odds: int
    ) -> None:
        super().__init__(channel, random, terms, odds)
        self._channel = channel
        self._snr = zeros("i", 3)
        self.memory += [self._snr, channel.shape]

    def hear(self, snr: int) -> int:
        state, readings = self.state, self._snr
        if not readings[_HEARD]:
            state[SIZE], readings[_FIRST], readings[_HEARD] = self._channel.listen(), snr, 1
        smooth = snr - readings[_FIRST]
        if abs(smooth - readings[_SMOOTH]) < _LEAP:
            smooth = smooth + readings[_SMOOTH] >> 1
        readings[_SMOOTH], before = smooth, (state[CONTEXT] >> 12 ^ 8) - 8
        if abs(smooth - before * _STEP) <= _STEP * 3 // 4:  # more than half, or noise would flip it
            return 0
        steps = max(-8, min((smooth + _STEP // 2) // _STEP, 7))
        state[CONTEXT] = (steps & 15) << 12
        return abs(steps - before) * _STIR

    def measure(self, spread: int, span: int) -> None:
        self._channel.measure(spread, span)
        self.refit()
