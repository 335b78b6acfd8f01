"""How long a sender goes on before it asks for a report. See docs/node-protocol.md."""

from modemtune.fixed import ONE, sqrt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.link import LinkTuner


class Patience:
    """Weighs what going on with the wrong scheme would lose against what an exchange costs."""

    def __init__(self, tuner: "LinkTuner", safe: int) -> None:
        self._tuner = tuner
        self.proven = safe  # the last scheme that delivered
        self.calm_ms = 0  # spent delivering since the last surprise

    def judge(self, scheme: int, delivered: int, sent: int, spent_ms: int, longest_ms: int) -> None:
        """Take a result that the tuner has yet to hear of."""
        expected = self._tuner.estimate(scheme)
        sigma = sqrt(sent * (expected * (ONE - expected) >> 12) + ONE // 4) << 6  # packets, Q12
        doubt = sent * (self._tuner.optimism(scheme) - expected + ONE // 10)
        if abs(delivered * ONE - sent * expected) > 3 * sigma + doubt:
            self.calm_ms = 0
        elif delivered:
            self.calm_ms = min(self.calm_ms + spent_ms, longest_ms)
        if delivered:
            self.proven = scheme

    def allowance(self, scheme: int, exchange_ms: int, longest_ms: int) -> int:
        """Return the ms in which a scheme's shortfall costs 3/4 of an exchange, or less while
        the link is not calm.
        """
        tuner = self._tuner
        expected = tuner.estimate(scheme)
        shortfall = tuner.shortfall(scheme, expected)
        if scheme != self.proven:  # it may be dead, the more so the less is expected of it
            proven = max(tuner.estimate(self.proven), 1)
            shortfall = max(shortfall, ONE - expected * ONE // proven)
        affordable = 12 * ONE // max(shortfall, 4) * (exchange_ms // 16 + 1)
        return min(affordable, exchange_ms + self.calm_ms, longest_ms)
