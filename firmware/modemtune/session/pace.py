"""How long each batch lasts, and which scheme follows it. See docs/modem.md.

A value here is ln(worth times delivery) in Q11, as in `Schemes.log_worth`.
"""

from modemtune.fixed import ONE, decay, from_milli, log, sqrt
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.link import LinkTuner
    from modemtune.session.terms import Terms

_NEAR_EQUAL = const(60)  # within 3%
_HOPELESS = const(1876)  # 2.5 times worse
_HEADROOM = const(2867)  # delivery of 70%, Q12: above it, a faster scheme may work too
_SCOUT_AFTER = const(50)  # round trips


class Pace:
    """Weighs what a batch on the wrong scheme would lose against what an exchange costs."""

    def __init__(self, tuner: "LinkTuner", terms: "Terms") -> None:
        self.tuner = tuner
        self.terms = terms
        self._floor = from_milli(tuner.min_delivery_milli)
        self._home = self._next = terms.safe  # home is the best scheme met so far
        self._may_skip = True
        self._batch_ms = 0
        self._expected = self._hoped = 0  # this batch's delivery, Q12
        self._calm_ms = 0  # spent delivering since the last surprise
        self._unscouted_ms = 0

    def learn(self, scheme: int, delivered: int, sent: int) -> None:
        """Take the result of the batch that was planned last."""
        expected = self._expected
        sigma = sqrt(sent * (expected * (ONE - expected) >> 12) + ONE // 4) << 6  # packets, Q12
        doubt = sent * (self._hoped - expected + ONE // 10)
        if abs(delivered * ONE - sent * expected) > 3 * sigma + doubt:
            self._calm_ms = 0
        elif delivered:
            self._calm_ms = min(self._calm_ms + self._batch_ms, self.terms.longest_batch_ms)
        self.tuner.observe(scheme, delivered, sent, 1)

    def plan(self, scheme: int) -> int:
        """Return the milliseconds to spend on a scheme just confirmed: 0 to change at once."""
        tuner, round_trip_ms = self.tuner, self.terms.round_trip_ms
        wanted = tuner.choose()
        self._expected, self._hoped = tuner.estimate(scheme), tuner.optimism(scheme)
        value = self._value(scheme, self._expected)
        best = self._move_home(scheme, wanted)
        gain = self._value(wanted, tuner.optimism(wanted)) - value
        self._next = scheme if abs(gain) <= _NEAR_EQUAL else wanted
        hopeless = self._value(scheme, self._hoped) < best - _HOPELESS
        if self._may_skip and hopeless and self._next != scheme:
            self._may_skip = False  # so that data flows, whatever the tuner makes of the channel
            return 0
        self._may_skip = True
        # Stop once the shortfall has cost 3/4 of a round trip, and at most double the calm.
        shortfall = 32768 - decay(2 * max(best - value, 0))  # Q15
        affordable = 12 * 32768 // max(shortfall, 32) * (round_trip_ms // 16 + 1)
        self._batch_ms = min(affordable, round_trip_ms + self._calm_ms, self.terms.longest_batch_ms)
        if not (tuner.schemes.bandwidth_hz or self._floor):
            self._scout(scheme)
        return self._batch_ms

    def following(self) -> int:
        """Return the scheme to announce, now that the batch is over."""
        return self._next if self.tuner.allows(self._next) else self.tuner.choose()

    def _value(self, scheme: int, delivery: int) -> int:
        value = self.tuner.schemes.log_worth[scheme] + (log(max(delivery, 1)) >> 1)
        return value - 32 * max(0, self._floor - delivery)

    def _move_home(self, scheme: int, wanted: int) -> int:
        """Make the best of the three home, and return its value."""
        best = -1 << 29
        for candidate in self._home, scheme, wanted:
            value = self._value(candidate, self.tuner.estimate(candidate))
            if value > best and self.tuner.allows(candidate):
                best, self._home = value, candidate
        return best

    def _scout(self, scheme: int) -> None:
        """Now and then, try a faster rate. On a rate table only that shows a better channel, and
        a tuner that is asked once a batch would seldom think of it.
        """
        tuner, home, worth = self.tuner, self._home, self.tuner.schemes.log_worth
        self._unscouted_ms += self._batch_ms
        if worth[scheme] > worth[home]:
            self._unscouted_ms = 0
        if self._unscouted_ms < _SCOUT_AFTER * self.terms.round_trip_ms:
            return
        self._unscouted_ms = best = 0
        if self._next != home or tuner.estimate(home) < _HEADROOM:
            return
        for faster in range(len(worth)):
            if worth[faster] > worth[home] and tuner.allows(faster):
                value = self._value(faster, tuner.optimism(faster))
                if value > best:
                    best, self._next, self._may_skip = value, faster, False
