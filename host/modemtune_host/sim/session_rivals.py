"""Rivals behind the firmware's sender, and the plain batching rules that they may use."""

from typing import cast

from modemtune.fixed import ONE
from modemtune.link import LinkTuner
from modemtune.session.pace import Pace
from modemtune.session.sender import Sender
from modemtune.session.terms import Terms
from modemtune.ticks import DAY_MS
from modemtune_host.sim import rivals


class Fitted:
    """A counting rival, with the calls that a sender makes of a LinkTuner."""

    def __init__(self, rival: rivals.Counter) -> None:
        self.rival = rival
        self.schemes, self.choose = rival.schemes, rival.choose
        self.observe, self.elapse = rival.observe, rival.elapse
        self.note = [0] * 4

    def allows(self, scheme: int) -> bool:
        return True

    def estimate(self, scheme: int) -> int:
        return int(ONE * self.rival.delivered[scheme] / max(self.rival.sent[scheme], 1))

    def optimism(self, scheme: int) -> int:
        return int(ONE * rivals.agresti_coull(*self.rival.counts[::-1, scheme]))

    def shortfall(self, scheme: int, delivery: int) -> int:
        best = self.rival.goodput().max()
        return max(0, int(ONE - delivery * self.rival.worth[scheme] / best)) if best else 0

    def leads(self, scheme: int) -> bool:
        goodput = self.rival.goodput()
        return bool(0 < goodput[scheme] == goodput.max())


class Timetable(Pace):
    """One batch length for the scheme that has done best so far, and another for a probe."""

    def __init__(self, tuner: LinkTuner, probe_ms: int, leader_ms: int) -> None:
        self.tuner, self.probe_ms, self.leader_ms = tuner, probe_ms, leader_ms

    def resume(self, scheme: int, sent: int) -> None:
        """A timetable has nothing to forget."""

    def learn(self, scheme: int, delivered: int, sent: int) -> None:
        self.tuner.observe(scheme, delivered, sent)

    def plan(self, scheme: int) -> int:
        leads = self.probe_ms != self.leader_ms and cast(Fitted, self.tuner).leads(scheme)
        return self.leader_ms if leads else self.probe_ms

    def following(self) -> int:
        return self.tuner.choose()


def rival_sender(name: str, terms: Terms, seed: int, lengths_ms: tuple[int, int] | None) -> Sender:
    """Return a sender with a rival on a `Timetable` or, given no lengths, on our own `Pace`."""
    rival = cast(rivals.Counter, rivals.make(name, terms.schemes, seed))
    sender = Sender(cast(LinkTuner, Fitted(rival)), terms)
    if lengths_ms:
        sender.pace = Timetable(sender.tuner, *lengths_ms)
    return sender


def fixed_sender(scheme: int, terms: Terms) -> Sender:
    """Return a sender that keeps to one scheme, in the longest batches that the terms allow."""
    sender = Sender(LinkTuner(terms.schemes, policy="random"), terms)
    sender.tuner.pin(scheme)
    sender.pace = Timetable(sender.tuner, DAY_MS, DAY_MS)
    return sender
