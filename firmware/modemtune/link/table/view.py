"""One account of a rate table's link, which predicts each packet and learns from its outcome."""

from modemtune.fixed import decay, zeros
from modemtune.link.table import lattice
from modemtune.link.table.lattice import MEAN, POSITIONS, SIGMOID, SLOPE
from modemtune.viper import const, micropython, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from modemtune.link.table.priors import Temper

_ONE = const(4096)

# Each scheme's words of `own`
_DELIVERED = const(0)  # packets, Q8
_LOST = const(1)  # those that no outage accounts for
_OFFSET = const(2)  # _LEVEL plus the log-odds by which it beats the sigmoid, Q12
_DOUBT = const(3)  # the variance of that, Q16
_OWN = const(4)

_LEVEL = const(8 * _ONE)
_MOST = const(150 << 8)  # a busy scheme's counts follow its last 150 packets
_RETURN = const(486)  # the chance that an outage ends in a step, Q12
_REOPENING = const(66)  # the share of its first doubt that an offset regains at a packet, Q16
_RELAXING = const(4)  # offsets fade at this share of the rate at which counts do, Q12

# Words of `standing`
CREDIT = const(0)  # the probability that this view is the right one, as a share of CERTAIN
CLEAR = const(1)  # the probability that there is no outage, Q12
_DUE = const(2)  # forgetting not yet applied, Q20
CERTAIN = const(250_000)  # leaves room below 2**18 for what time adds


@micropython.viper
def _count(own: ptr32, at: int, delivered: int, lost: int) -> object:
    delivered += own[at + _DELIVERED]
    lost += own[at + _LOST]
    while delivered + lost > _MOST:
        delivered -= delivered >> 4
        lost -= lost >> 4
    own[at + _DELIVERED] = delivered
    own[at + _LOST] = lost
    return None


@micropython.viper
def _forget(own: ptr32, words: int, kept: int) -> object:
    """Keep a share of the counts, in Q12."""
    relaxed = (_ONE - kept) * _RELAXING >> 10  # Q14
    at = 0
    while at < words:
        own[at + _DELIVERED] = own[at + _DELIVERED] * kept >> 12
        own[at + _LOST] = own[at + _LOST] * kept >> 12
        offset = own[at + _OFFSET]
        own[at + _OFFSET] = offset - ((offset - _LEVEL) * relaxed + 8192 >> 14)
        at += _OWN
    return None


class View:
    def __init__(self, shape: "array[int]", temper: "Temper") -> None:
        self._shape, self.temper = shape, temper
        self._lattice = zeros("i", lattice.WORDS)
        self._own = zeros("i", _OWN * (len(shape) - POSITIONS))
        self.standing = zeros("i", 3)
        self.forecast = zeros("i", lattice.FORECAST)
        self.memory = [self._lattice, self._own, self.standing]
        self.say = 0  # its weight in the choice being made, Q12
        self.restart()

    def restart(self) -> None:
        for words in self.memory:
            for word in range(len(words)):
                words[word] = 0
        total = 0
        for cell in range(lattice.CELLS):
            self._lattice[cell] = self._shape[lattice.PRIOR + cell]
            total += self._lattice[cell]
        lattice.normalise(self._lattice, self._shape, total)
        for at in range(0, len(self._own), _OWN):
            self._own[at + _OFFSET], self._own[at + _DOUBT] = _LEVEL, self.temper.scatter
        self.standing[CREDIT], self.standing[CLEAR] = self.temper.credit, _ONE

    def predict(self, scheme: int) -> None:
        """Fill in `forecast`, which leaves outages aside."""
        own, at, shape = self._own, scheme * _OWN, self._shape
        z = (own[at + _OFFSET] - _LEVEL >> 4) - shape[POSITIONS + scheme]
        delivered, lost = own[at + _DELIVERED], own[at + _LOST]
        lattice.predict(self._lattice, shape, SIGMOID, z, delivered, lost, self.forecast)

    def learn(self, scheme: int, delivered: int) -> int:
        """Take in one packet. Return the probability that this view gave its outcome, in Q12."""
        self.predict(scheme)
        clear = self.standing[CLEAR]
        chance = (self.forecast[MEAN] * clear >> 15) + 1
        total = lattice.weigh(self._lattice, self._shape, self.forecast, clear, delivered)
        lattice.normalise(self._lattice, self._shape, total)
        if self.temper.scatter:
            self._shift(scheme * _OWN, delivered, chance, self.forecast[SLOPE] * clear >> 12)
        self.count(scheme, delivered << 8, 1 - delivered << 8)
        self.standing[CLEAR] = _ONE if delivered else self._blame()
        return chance if delivered else _ONE - chance

    def _shift(self, at: int, delivered: int, chance: int, slope: int) -> None:
        """Move a scheme's offset by a step of an extended Kalman filter.

        With p the `chance` and p' its `slope` by the offset, in Q14, the log-likelihood's gradient
        is p' / p after a delivery and -p' / (1 - p) after a loss. Their product is the information.
        """
        own = self._own
        up, down = (slope << 10) // chance, (slope << 10) // (_ONE - chance)
        doubt = own[at + _DOUBT]
        doubt = (doubt << 12) // (_ONE + (doubt * (up * down >> 12) >> 16))
        own[at + _DOUBT] = doubt = doubt + ((self.temper.scatter - doubt) * _REOPENING >> 16)
        offset = own[at + _OFFSET] + (doubt * (up if delivered else -down) + 32768 >> 16)
        own[at + _OFFSET] = 0 if offset < 0 else offset if offset < 2 * _LEVEL else 2 * _LEVEL

    def _blame(self) -> int:
        """Return the chance, in Q12, that a loss of the scheme just predicted was no outage."""
        clear = self.standing[CLEAR]
        chance = self.forecast[MEAN] * clear >> 15
        return (clear - chance << 12) // (_ONE - chance)

    def count(self, scheme: int, delivered: int, lost: int) -> None:
        """Add packets, in Q8 and below 2**24, to the scheme just predicted."""
        if lost:
            lost = (lost >> 6) * self._blame() >> 6
        _count(self._own, scheme * _OWN, delivered, lost)

    def packets(self, scheme: int) -> "tuple[int, int]":
        """Return a scheme's packets delivered and lost, in Q8."""
        return self._own[scheme * _OWN + _DELIVERED], self._own[scheme * _OWN + _LOST]

    def recount(self, scheme: int, delivered: int, lost: int) -> None:
        at = scheme * _OWN
        self._own[at + _DELIVERED] = self._own[at + _LOST] = 0
        _count(self._own, at, delivered, lost)

    def drift(self) -> None:
        """Let a step of time pass, in which the link may have come to be as this view has it.

        If so, its counts are from before that. So a view that has lost its credit forgets them.
        """
        temper, standing = self.temper, self.standing
        lattice.drift(self._lattice, self._shape)
        clear = standing[CLEAR]
        standing[CLEAR] += ((_ONE - clear) * _RETURN >> 12) - (clear * temper.outage + 2048 >> 12)
        standing[CREDIT] += temper.onset
        due = standing[_DUE] + temper.forgetting + (temper.onset << 20) // standing[CREDIT]
        if due >= 1 << 15:
            _forget(self._own, len(self._own), decay(due >> 8) >> 3)
            due = 0
        standing[_DUE] = due
