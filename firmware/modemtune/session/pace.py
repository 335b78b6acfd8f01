"""How long each announced batch lasts, and which scheme follows it. See docs/announcing.md."""

from modemtune.session.patience import Patience
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.link import LinkTuner
    from modemtune.session.terms import Terms

_HOPELESS = const(2458)  # a shortfall of 60%, Q12
_GAMBLE = const(2048)  # a scheme is one while its delivery is expected below a half, Q12
_TRIAL = const(8)  # packets: enough to show that a gamble is lost


class Pace:
    def __init__(self, tuner: "LinkTuner", terms: "Terms") -> None:
        self.tuner = tuner
        self.terms = terms
        self._patience = Patience(tuner, terms.safe)
        self._next = terms.safe  # to be announced
        self._judged = -1  # the scheme of the last result
        self._may_skip = True
        self._batch_ms = 0

    def resume(self, scheme: int, sent: int) -> None:
        """Start again after a sleep or a silence, with room for as many packets as last time."""
        packet_ms, longest = self.terms.schemes.packet_ms[scheme], self.terms.longest_batch_ms
        self._patience.calm_ms = self._batch_ms = min(sent, longest // packet_ms) * packet_ms

    def learn(self, scheme: int, delivered: int, sent: int, snr_db: "int | None" = None) -> None:
        """Take the result of the batch that was planned last."""
        self._patience.judge(scheme, delivered, sent, self._batch_ms, self.terms.longest_batch_ms)
        self.tuner.observe(scheme, delivered, sent, 1, snr_db)
        self._judged = scheme

    def plan(self, scheme: int) -> int:
        """Return the milliseconds to spend on a scheme just confirmed: 0 to change at once."""
        tuner, terms = self.tuner, self.terms
        self._next = tuner.choose()
        # It was announced before the last result. If that was its own, it has had its trial.
        hope = tuner.estimate(scheme) if scheme == self._judged else tuner.optimism(scheme)
        hopeless = tuner.shortfall(scheme, hope) > _HOPELESS
        if self._may_skip and hopeless and self._next != scheme:
            self._may_skip = False  # so that data flows, whatever the tuner makes of the channel
            return 0
        self._may_skip = True
        longest = terms.longest_batch_ms
        if scheme != self._patience.proven and tuner.estimate(scheme) < _GAMBLE:
            longest = min(longest // _TRIAL, terms.schemes.packet_ms[scheme]) * _TRIAL
        self._batch_ms = self._patience.allowance(scheme, terms.round_trip_ms, longest)
        return self._batch_ms

    def following(self) -> int:
        """Return the scheme to announce, now that the batch is over."""
        return self._next if self.tuner.allows(self._next) else self.tuner.choose()
