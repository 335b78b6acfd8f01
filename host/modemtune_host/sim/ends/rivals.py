"""Any policy behind the firmware's two ends, and the plain timetables that a rival may use."""

from collections.abc import Callable
from typing import Any, cast

from modemtune.fixed import ONE
from modemtune.link import LinkTuner
from modemtune.modems.modem import Modem
from modemtune.node import Node
from modemtune.schemes import Schemes
from modemtune.session.pace import Pace
from modemtune.session.patience import Patience
from modemtune.session.sender import Sender
from modemtune.session.terms import Terms
from modemtune_host.sim import rivals
from modemtune_host.sim.ends.passage import Deployment

Lengths = tuple[int, int]  # ms for a batch on a probe, and on the scheme that has done best


class Fitted:
    """A rival, with the calls that a sender makes of a LinkTuner. It sleeps without forgetting."""

    def __init__(self, rival: Any, schemes: Schemes) -> None:
        self.rival, self.schemes = rival, schemes
        self.choose, self.elapse = rival.choose, rival.elapse
        self.note = [0] * 4
        is_counter = isinstance(rival, rivals.Counter)
        self._counts: rivals.Counter = rival if is_counter else rivals.Counter(schemes, 0, 0.02)

    def observe(self, *report: Any) -> None:
        self.rival.observe(*report)
        if self._counts is not self.rival:
            self._counts.observe(*report)

    def hint(self, snr_db: int) -> None:
        if isinstance(self.rival, rivals.Rival):
            self.rival.hear(snr_db)

    def allows(self, scheme: int) -> bool:
        return True

    def favourite(self) -> int:
        return int(self._counts.goodput().argmax())

    def estimate(self, scheme: int) -> int:
        return int(ONE * self._counts.delivered[scheme] / max(self._counts.sent[scheme], 1))

    def optimism(self, scheme: int) -> int:
        return int(ONE * rivals.agresti_coull(*self._counts.counts[::-1, scheme]))

    def shortfall(self, scheme: int, delivery: int) -> int:
        best = self._counts.goodput().max()
        return max(0, int(ONE - delivery * self._counts.worth[scheme] / best)) if best else 0

    def leads(self, scheme: int) -> bool:
        goodput = self._counts.goodput()
        return bool(0 < goodput[scheme] == goodput.max())

    def save(self) -> bytes:
        return b"kept"

    def restore(self, data: bytes) -> None:
        """There is nothing to bring back."""


def fitted(policy: Any, schemes: Schemes) -> LinkTuner:
    return policy if isinstance(policy, LinkTuner) else cast(LinkTuner, Fitted(policy, schemes))


class Timetable(Patience):
    """One batch length for the scheme that has done best so far, and another for a probe."""

    def __init__(self, tuner: LinkTuner, lengths_ms: Lengths) -> None:
        self._tuner, self._lengths_ms = tuner, lengths_ms
        self.calm_ms = max(lengths_ms)

    def judge(self, scheme: int, delivered: int, sent: int, spent_ms: int, longest_ms: int) -> None:
        """A timetable learns nothing."""

    def allowance(self, scheme: int, exchange_ms: int, longest_ms: int) -> int:
        probe_ms, leader_ms = self._lengths_ms
        leads = probe_ms != leader_ms and cast(Fitted, self._tuner).leads(scheme)
        return leader_ms if leads else probe_ms


class _TimetabledPace(Pace):
    """It chooses as late as it can, and never drops a batch."""

    def __init__(self, tuner: LinkTuner, terms: Terms, lengths_ms: Lengths) -> None:
        super().__init__(tuner, terms)
        self._patience = Timetable(tuner, lengths_ms)

    def plan(self, scheme: int) -> int:
        return self._patience.allowance(scheme, 0, 0)

    def following(self) -> int:
        return self.tuner.choose()


def sender(tuner: LinkTuner, terms: Terms, lengths_ms: Lengths | None = None) -> Sender:
    """Return an announcing sender on a timetable or, given no lengths, on our own pace."""
    made = Sender(tuner, terms)
    if lengths_ms:
        made.pace = _TimetabledPace(tuner, terms, lengths_ms)
    return made


class PolicyNode(Node):
    """A node with any policy, on a timetable or, given no lengths, with our own patience."""

    def __init__(
        self,
        modem: Modem,
        schemes: Schemes,
        deployment: Deployment,
        new_tuner: Callable[[], LinkTuner],
        lengths_ms: Lengths | None = None,
    ) -> None:
        super().__init__(modem, schemes, deployment.safe, deployment.round_trip_ms)
        self._new_tuner, self._lengths_ms = new_tuner, lengths_ms

    def new_tuner(self, schemes: Schemes, peer: int) -> LinkTuner:
        return self._new_tuner()

    def _open(self, schemes: Schemes, peer: int) -> Any:
        link = super()._open(schemes, peer)
        if self._lengths_ms:
            link.batch.patience = Timetable(link.tuner, self._lengths_ms)
        return link
