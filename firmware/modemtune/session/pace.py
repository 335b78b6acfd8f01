"""How long each batch lasts. The tuner says which scheme follows it. See docs/modem.md."""

from modemtune.fixed import ONE, sqrt
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.link import LinkTuner
    from modemtune.session.terms import Terms

_HOPELESS = const(2458)  # a shortfall of 60%, Q12


class Pace:
    """Weighs what a batch on the wrong scheme would lose against what an exchange costs."""

    def __init__(self, tuner: "LinkTuner", terms: "Terms") -> None:
        self.tuner = tuner
        self.terms = terms
        self._next = self._proven = terms.safe  # to be announced; and the last that delivered
        self._may_skip = True
        self._batch_ms = 0
        self._expected = self._hoped = 0  # this batch's delivery, Q12
        self._calm_ms = 0  # spent delivering since the last surprise

    def resume(self, scheme: int, sent: int) -> None:
        """Start again after a sleep or a silence, with room for as many packets as last time."""
        packet_ms, longest = self.terms.schemes.packet_ms[scheme], self.terms.longest_batch_ms
        self._calm_ms = self._batch_ms = min(sent, longest // packet_ms) * packet_ms
        self._expected, self._hoped = self.tuner.estimate(scheme), self.tuner.optimism(scheme)

    def learn(self, scheme: int, delivered: int, sent: int) -> None:
        """Take the result of the batch that was planned last."""
        expected = self._expected
        sigma = sqrt(sent * (expected * (ONE - expected) >> 12) + ONE // 4) << 6  # packets, Q12
        doubt = sent * (self._hoped - expected + ONE // 10)
        if abs(delivered * ONE - sent * expected) > 3 * sigma + doubt:
            self._calm_ms = 0
        elif delivered:
            self._calm_ms = min(self._calm_ms + self._batch_ms, self.terms.longest_batch_ms)
        if delivered:
            self._proven = scheme
        self.tuner.observe(scheme, delivered, sent, 1)

    def plan(self, scheme: int) -> int:
        """Return the milliseconds to spend on a scheme just confirmed: 0 to change at once."""
        tuner, round_trip_ms = self.tuner, self.terms.round_trip_ms
        self._next = tuner.choose()
        self._expected, self._hoped = tuner.estimate(scheme), tuner.optimism(scheme)
        hopeless = tuner.shortfall(scheme, self._hoped) > _HOPELESS
        if self._may_skip and hopeless and self._next != scheme:
            self._may_skip = False  # so that data flows, whatever the tuner makes of the channel
            return 0
        self._may_skip = True
        # Stop once the shortfall has cost 3/4 of a round trip, and at most double the calm.
        shortfall = tuner.shortfall(scheme, self._expected)
        if scheme != self._proven:  # it may be dead, the more so the less is expected of it
            proven = max(tuner.estimate(self._proven), 1)
            shortfall = max(shortfall, ONE - self._expected * ONE // proven)
        affordable = 12 * ONE // max(shortfall, 4) * (round_trip_ms // 16 + 1)
        self._batch_ms = min(affordable, round_trip_ms + self._calm_ms, self.terms.longest_batch_ms)
        return self._batch_ms

    def following(self) -> int:
        """Return the scheme to announce, now that the batch is over."""
        return self._next if self.tuner.allows(self._next) else self.tuner.choose()
