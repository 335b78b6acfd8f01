"""Several estimators of one link, each with a say that follows how well it has predicted.

An estimator's *credit* is the probability that it is the right one, kept by Bayes' rule. It
never quite runs out, since a link can change its nature. An estimator may also put a run of losses
down to an *outage*. It then learns nothing from them and loses its say to the others, but keeps
its credit, and is back in charge when a packet arrives. An outage that goes on may be a fade that
a sturdier scheme would get through, so meanwhile credit flows to the estimators that know of none.
"""

from array import array

from modemtune.fixed import scaled, zeros
from modemtune.link import fitted
from modemtune.link.gauge import Gauge
from modemtune.viper import const, micropython, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from modemtune.link.estimator import Estimator
    from modemtune.schemes import Schemes

# An estimator's words of `seats`
_SAY = const(0)  # its share of the credit where there is no outage, Q12
_MEAN = const(1)  # of its last prediction
_VARIANCE = const(2)
_HORIZON = const(3)  # ms
_CREDIT = const(4)  # 0 while it is dormant
_CLEAR = const(5)  # the probability, if it is right, that there is no outage, Q15
_PENDING = const(6)  # credit for a change of the link that it has not been restarted for
_AFTER_DELIVERY = const(7)  # what _CLEAR then is
_BIRTH = const(8)
_RESTART = const(9)  # `restart_ms` in units of 2**16 ms
_SEAT = const(10)

# Words of `_common`
_OUTAGE = const(0)  # ms
_TYPICAL = const(1)  # Q15
_USUAL = const(2)  # the share of the last 2**_HABIT outcomes that were delivered, Q15

_HABIT = const(7)

MAX_STIR = const(65535)  # enough to call every score into question
_CERTAIN = const(32768)
_TOTAL = const(1 << 27)  # credits are scaled to add up to this, or to less than twice it
_LEAST_BLIND = const(1024)  # Q15: a long silence must not make a delivery unthinkable
_SLIGHT = const(9)  # halvings of the total: a change less likely than that gets no restart
_SILENT = const(32)  # an estimator with no more say than this is not asked about trials
_LONGEST_MS = const(1 << 18)  # a longer pause makes a change no likelier


@micropython.viper
def _judge(seats: ptr32, end: int, common: ptr32, delivered: int) -> int:
    """Weigh each estimator by the probability that it gave an outcome.

    Return a bit for each that is to restart, since knowing nothing has become the better account
    of the latest packets: Shiryaev's test for a change. To know nothing is to expect a typical
    share of what the link usually delivers, since losses that no scheme escapes outlast a change.
    """
    blind = (common[_TYPICAL] * common[_USUAL] >> 15) + _LEAST_BLIND
    blind = blind if delivered else _CERTAIN - blind
    usual = common[_USUAL]
    common[_USUAL] = usual + ((_CERTAIN if delivered else 0) - usual >> _HABIT)
    total = 0
    at = 0
    while at < end:
        if seats[at + _CREDIT]:
            clear = seats[at + _CLEAR]
            chance = seats[at + _MEAN] * clear >> 15
            if delivered:
                seats[at + _CLEAR] = seats[at + _AFTER_DELIVERY]
            else:
                seats[at + _CLEAR] = (clear - chance << 14) // (_CERTAIN - chance) << 1
                chance = _CERTAIN - chance
            seats[at + _CREDIT] = int(scaled(seats[at + _CREDIT], chance)) + 1
            total += seats[at + _CREDIT]
        at += _SEAT
    restarts = 0
    while at:
        at -= _SEAT
        restarts <<= 1
        if seats[at + _RESTART]:
            pending = int(scaled(seats[at + _PENDING], blind))
            if pending > seats[at + _CREDIT] and pending > total >> _SLIGHT:
                seats[at + _CREDIT] += pending
                seats[at + _CLEAR] = _CERTAIN
                pending = 0
                restarts += 1
            elif seats[at + _CREDIT] < total >> _SLIGHT + 2:
                seats[at + _CREDIT] = 0  # it would be restarted before it could matter again
            seats[at + _PENDING] = pending
    return restarts


@micropython.viper
def _poll(seats: ptr32, end: int, common: ptr32, ms: int) -> int:
    """Rescale the credits, let some time pass for them, and share out the say. Return the stir."""
    total = 0
    in_outage = 0
    at = 0
    while at < end:
        total += seats[at + _CREDIT] + seats[at + _PENDING]
        in_outage += (seats[at + _CREDIT] >> 15) * (_CERTAIN - seats[at + _CLEAR])
        at += _SEAT
    down = 1 if total >= 2 * _TOTAL else 0
    up = 0
    while total << up < _TOTAL:
        up += 1
    ms = ms if ms < _LONGEST_MS else _LONGEST_MS
    ended = (ms << 11) // (ms + common[_OUTAGE] >> 4)  # the chance that an outage has, Q15
    total = 0
    while at:
        at -= _SEAT
        credit = seats[at + _CREDIT]
        if credit and seats[at + _AFTER_DELIVERY] == _CERTAIN:
            credit += (in_outage >> 15) * ended
        credit = (credit << up) + down >> down
        if seats[at + _RESTART]:
            inflow = int(scaled((ms << 11) // seats[at + _RESTART], seats[at + _BIRTH]))
            seats[at + _PENDING] = (seats[at + _PENDING] << up >> down) + inflow
        seats[at + _CREDIT] = credit
        seats[at + _CLEAR] += (_CERTAIN - seats[at + _CLEAR]) * ended >> 15
        total += (credit >> 15) * (seats[at + _CLEAR] + 1) + (credit & 32767)
    moved = 0
    while at < end:
        credit = seats[at + _CREDIT]
        say = ((credit >> 15) * (seats[at + _CLEAR] + 1) + (credit & 32767)) // ((total >> 12) + 1)
        moved += say - seats[at + _SAY] if say > seats[at + _SAY] else seats[at + _SAY] - say
        seats[at + _SAY] = say
        at += _SEAT
    return moved >> 2


class Panel:
    def __init__(self, schemes: "Schemes", estimators: "Sequence[Estimator]") -> None:
        self.estimators = estimators
        self._gauge = Gauge(schemes)
        self.seats = seats = zeros("i", _SEAT * len(estimators))
        self.end = len(seats)
        self.stir = array("i", (MAX_STIR,))  # how far any score may have moved, Q11 of a nat
        typical = (min(fitted.TYPICAL_DELIVERY, 900) << 15) // 1000
        self._common = array("i", (fitted.OUTAGE_S * 1000, typical, _CERTAIN))
        self.memory = [seats, self.stir, self._common, self._gauge.state]
        for i, each in enumerate(estimators):
            at = i * _SEAT
            seats[at + _BIRTH], seats[at + _RESTART] = each.birth, each.restart_ms >> 16
            seats[at + _CREDIT] = 0 if each.starts_dormant else each.birth << 10
            seats[at + _CLEAR] = _CERTAIN
            onset = each.allows_outages * _CERTAIN // fitted.OUTAGE_EVERY
            seats[at + _AFTER_DELIVERY] = _CERTAIN - onset
            self.memory += each.memory
        self.elapse(0)

    def ask(self, scheme: int) -> None:
        """Fill in the predictions of the estimators that have a say."""
        seats, at = self.seats, 0
        for each in self.estimators:
            if seats[at] > _SILENT:
                seats[at + _MEAN] = each.predict(scheme)
                seats[at + _VARIANCE] = each.variance
            at += _SEAT

    def learn(self, scheme: int, delivered: int, packets: int, ms: int, snr: "int | None") -> None:
        """Take in one outcome that stands for some packets, in Q8, which took `ms` in all."""
        seats, at = self.seats, 0
        for each in self.estimators:
            if seats[at + _CREDIT]:
                seats[at + _MEAN] = each.predict(scheme)
                seats[at + _VARIANCE] = each.variance
            at += _SEAT
        restarts = _judge(seats, at, self._common, delivered)
        if snr is not None:
            self.hear(scheme, snr)
        stir = self.stir[0] + _poll(seats, at, self._common, ms)
        at = 0
        for each in self.estimators:
            if seats[at + _CREDIT]:
                if restarts & 1:
                    each.restart()
                if restarts & 1 or snr is not None:
                    each.predict(scheme)
                clear = 256 if delivered else seats[at + _CLEAR] + 64 >> 7
                stir += each.learn(scheme, delivered, packets, clear, seats[at]) * seats[at] >> 12
                seats[at + _HORIZON] = each.elapse(ms)
            restarts >>= 1
            at += _SEAT
        self.stir[0] = stir if stir < MAX_STIR else MAX_STIR
        self._gauge.elapse(ms)

    def hear(self, scheme: int, snr_db: int) -> None:
        """Take in the SNR of a packet, or a `gauge.HINT`."""
        seats, at, first = self.seats, 0, self._gauge.is_new()
        snr = self._gauge.read(scheme, snr_db)
        for each in self.estimators:
            if first and each.listen():
                shared = seats[at - _SEAT + _CREDIT]
                seats[at + _CREDIT] = scaled(shared, (1000 << 15) // (1000 + fitted.DISTRUST)) + 1
                seats[at - _SEAT + _CREDIT] = shared + 2 - seats[at + _CREDIT]
            self.stir[0] = min(self.stir[0] + each.hear(snr), MAX_STIR)
            at += _SEAT

    def elapse(self, ms: int) -> None:
        """Let time pass with no packet."""
        seats, at = self.seats, 0
        stir = _poll(seats, self.end, self._common, ms) + min(ms >> 4, 2048)
        for each in self.estimators:
            if seats[at + _CREDIT]:
                seats[at + _HORIZON] = each.elapse(ms)
            at += _SEAT
        self.stir[0] = min(self.stir[0] + stir, MAX_STIR)
        self._gauge.elapse(ms)

    def despite_outages(self, chance: int) -> int:
        """Return a chance in Q15 times the probability that there is no outage, in Q12."""
        seats, credits, voices = self.seats, 0, 0
        for at in range(0, self.end, _SEAT):
            credits += seats[at + _CREDIT]
            voices += scaled(seats[at + _CREDIT], seats[at + _CLEAR])
        return chance * (min(voices // ((credits >> 15) + 1), _CERTAIN) >> 1) + 65536 >> 17
