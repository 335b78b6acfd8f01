"""How much of its time a batch of packets has used, and so when it asks for a report."""

from modemtune.fixed import ONE, sqrt
from modemtune.node import wire
from modemtune.session.patience import Patience
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.link import LinkTuner

_EXCHANGES = const(16)  # a batch may always last this many


class Batch:
    def __init__(self, tuner: "LinkTuner", safe: int, round_trip_ms: int) -> None:
        self._tuner, self.patience = tuner, Patience(tuner, safe)
        self._packet_ms = tuner.schemes.packet_ms
        self._longest_packet_ms = max(self._packet_ms)
        self._favourite, self._steady_ms = -1, 0  # the time halves when the favourite changes
        self.take_round_trip(round_trip_ms)
        # Whether asking costs so little that every packet does
        self.is_single = _EXCHANGES * self._exchange_ms <= min(self._packet_ms)
        self.start()

    def take_round_trip(self, ms: int) -> None:
        """An exchange costs what it adds to the pause that follows every packet anyway."""
        self._exchange_ms = max(0, ms - self._tuner.schemes.objective.turnaround_ms)

    def start(self) -> None:
        self.spent = self._share = 0  # of the batch's time: so far, and by the last packet; Q12
        self._scheme, self._allowance_ms = -1, 0

    def add(self, scheme: int, gap_ms: int) -> None:
        """Count a packet and the gap before it: in light traffic a question holds up less."""
        used_ms = self._packet_ms[scheme] + gap_ms
        self.is_single = _EXCHANGES * self._exchange_ms <= self._packet_ms[scheme]
        if self.is_single or self.is_last_but_one():
            self.spent = ONE
            return
        if scheme != self._scheme:
            times = self._exchange_ms, self._longest_ms()
            self._scheme, self._allowance_ms = scheme, self.patience.allowance(scheme, *times)
        is_part = used_ms < self._allowance_ms
        self._share = (used_ms << 12) // self._allowance_ms + 1 if is_part else ONE
        self.spent += self._share

    def is_over(self) -> bool:
        return self.spent >= ONE

    def is_last_but_one(self) -> bool:
        return self.spent < ONE <= self.spent + self._share

    def claim(self) -> int:
        """Return a claim for the next batch, which can be twice as long as this one."""
        batch_ms = min(self._exchange_ms + 2 * self.patience.calm_ms, self._longest_ms())
        return wire.claim_of(batch_ms + self._longest_packet_ms)

    def judge(self, scheme: int, delivered: int, sent: int) -> None:
        """Take a result that the tuner has yet to hear of."""
        if not self.is_single:
            spent_ms = sent * min(self._packet_ms[scheme], 1 << 20)
            self.patience.judge(scheme, delivered, sent, spent_ms, self._longest_ms())
            self._steady_ms = min(self._steady_ms + spent_ms, 1 << 26)
            favourite = self._tuner.favourite()
            if favourite != self._favourite:
                self._favourite, self._steady_ms = favourite, self._steady_ms >> 1

    def _longest_ms(self) -> int:
        """Asking costs less in a longer batch, and a change goes unnoticed for longer. The sum is
        least near three times the root of an exchange times the time between changes.
        """
        balanced_ms = 3 * sqrt((self._exchange_ms >> 6) * (self._steady_ms >> 10)) << 8
        longest_ms = max(_EXCHANGES * self._exchange_ms, balanced_ms)
        return min(longest_ms, wire.claimed_ms(wire.CLAIM_BITS))
