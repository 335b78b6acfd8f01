"""One run over a link. It needs no library, so that the fitter can run it on MicroPython."""

from math import cos, log, pi, sqrt

from modemtune_host.sim.turns import Outcome

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from modemtune.schemes import Schemes

    Report = tuple[int, ...]


class Course:
    """All that a run reads of a link. `channels.Link` says what each of these means."""

    schemes: "Schemes"
    phases: "Sequence[Any]"
    snr_db: "Sequence[Any]"
    packets_per_phase: int
    seconds_per_phase: float
    feedback_delay: int
    feedback_loss: float
    feedback_batch: int
    feedback_ages: bool
    report_error_db: float
    report_limit_db: float
    reported_losses: float
    burst: int
    pause_s: "Sequence[float]"
    worth: "Any"
    spent: "Any"
    bests: "Sequence[float]"
    bars: "Sequence[float]"


class LinkWorld:
    """Its reports are (scheme, delivered, sent, age), then the SNR if the receiver gave one."""

    def __init__(self, link: Course, random: "Callable[[], float]") -> None:
        self.link = link
        self.packet = 0
        self.seconds = 0.0
        self._random = random
        self._last_phase = len(link.phases) - 1
        self._batch: dict[int, Report] = {}  # delivered, sent, last packet, and perhaps its SNR
        self._in_flight: dict[int, dict[int, Report]] = {}  # by the packet after which it arrives

    def play(self, choice: int) -> Outcome:
        link, start = self.link, self.seconds
        self.seconds += link.schemes.packet_ms[choice] / 1000
        if link.seconds_per_phase:
            phase = self._phase_at(start)
            bests = link.bests[phase : self._phase_at(self.seconds) + 1]
            possible = sum(bests) / len(bests)
        else:
            phase = min(self.packet // link.packets_per_phase, self._last_phase)
            possible = link.bests[phase]
        delivery = float(link.phases[phase][choice])  # NumPy's own scalars are slow
        earned = delivery * float(link.worth[choice]) if delivery >= link.bars[phase] else 0.0
        self._send(choice, phase, 1 if self._random() < delivery else 0)
        outcome = Outcome(earned, possible, self._arrivals(), float(link.spent[choice]))
        self.packet += 1
        if link.burst and self.packet % link.burst == 0:
            shortest, longest = link.pause_s
            outcome.pause_ms = int(1000 * (shortest + (longest - shortest) * self._random()))
            self.seconds += outcome.pause_ms / 1000
        if link.seconds_per_phase:
            outcome.moment = start
            outcome.last = self.seconds >= link.seconds_per_phase * len(link.phases)
        return outcome

    def _phase_at(self, seconds: float) -> int:
        return min(int(seconds / self.link.seconds_per_phase), self._last_phase)

    def _send(self, scheme: int, phase: int, arrived: int) -> None:
        link, before = self.link, self._batch.get(scheme, (0, 0, 0))
        snr = self.measure(float(link.snr_db[phase][scheme]), arrived) if link.snr_db else ()
        counts = before[0] + arrived, before[1] + 1, self.packet
        self._batch[scheme] = counts + (snr or before[3:])
        if (self.packet + 1) % link.feedback_batch == 0:
            self._in_flight[self.packet + link.feedback_delay] = self._batch
            self._batch = {}

    def measure(self, snr_db: float, arrived: int) -> "Report":
        """Return the receiver's reading of a packet, or nothing if it has none."""
        link, random = self.link, self._random
        if snr_db != snr_db or not (arrived or random() < link.reported_losses):  # NaN: unheard
            return ()
        error = sqrt(-2 * log(1 - random())) * cos(2 * pi * random()) * link.report_error_db
        return (round(max(-100, min(snr_db + error, link.report_limit_db))),)

    def _arrivals(self) -> "list[Report]":
        batch = self._in_flight.pop(self.packet, None)
        if batch is None or self._random() < self.link.feedback_loss:
            return []
        dated = self.link.feedback_ages
        return [
            (scheme, row[0], row[1], self.packet - row[2] if dated else 0) + row[3:]
            for scheme, row in batch.items()
        ]
