"""Links whose true delivery probabilities are known, so that regret is exact."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from modemtune.schemes import Schemes, ofdm_grid
from modemtune_host.reference.worth import spent, worth
from modemtune_host.sim.link.physics import Floats, Grid, sharp_edges
from modemtune_host.sim.link.world import Course, LinkWorld

Seed = int | Sequence[int] | np.random.Generator
MAX_PACKETS = 1_000_000


def describe(schemes: Schemes, scheme: int, mode_name: str = "") -> str:
    if not schemes.bandwidth_hz:
        return mode_name or f"{schemes.rate(scheme)} bit/s"
    subcarriers, prefix = schemes.ofdm(scheme)
    settings = f"{subcarriers} subcarriers, prefix {prefix}"
    if len(schemes) == schemes.per_mode:
        return settings
    return f"{mode_name or f'mode {scheme // schemes.per_mode}'}, {settings}"


@dataclass(eq=False)
class Link(Course):
    """A channel, its feedback and its traffic.

    Phases last for `seconds_per_phase` each, and a run ends with them. Without that they last for
    `packets_per_phase`, and the last one for as long as packets are sent.
    """

    schemes: Schemes
    phases: Sequence[Floats]  # the delivery probability of each scheme, phase by phase
    packets_per_phase: int = 1000
    feedback_delay: int = 0  # packets sent before an acknowledgement arrives
    feedback_loss: float = 0.0  # the share of acknowledgements that never arrive
    feedback_batch: int = 1  # packets that one acknowledgement covers
    feedback_ages: bool = True  # whether an acknowledgement says how old it is
    min_delivery: float = 0.0  # a scheme below this earns nothing, if any scheme reaches it
    names: Sequence[str] = ()  # by default, a description of each scheme
    seconds_per_phase: float = 0.0
    # The SNR that the receiver reports on average, as `phases`; NaN where it detects nothing
    snr_db: Sequence[Floats] = ()
    report_error_db: float = 1.5  # the deviation of one report from that
    report_limit_db: float = 100.0  # the highest that it can report
    reported_losses: float = 0.7  # the share of lost packets that still get a report
    burst: int = 0  # packets between pauses; 0 for no pauses
    pause_s: Sequence[float] = (0.0, 0.0)  # the shortest and the longest
    most_packets: int = MAX_PACKETS  # in a run by the clock

    def __post_init__(self) -> None:
        self.phases = [np.asarray(phase, float) for phase in self.phases]
        distinct = {id(phase): phase for phase in self.phases}.values()  # phases may be repeats
        if not distinct or any(p.shape != (len(self.schemes),) for p in distinct):
            raise ValueError("a link needs phases, each with one probability for every scheme")
        if not all(p.min() >= 0 and p.max() <= 1 for p in distinct):
            raise ValueError("delivery probabilities must be from 0 to 1")
        if self.packets_per_phase < 1 or self.feedback_batch < 1:
            raise ValueError("packets_per_phase and feedback_batch must be at least 1")
        if self.feedback_delay < 0 or not 0 <= self.feedback_loss <= 1:
            raise ValueError("feedback_delay must be at least 0, and feedback_loss from 0 to 1")
        if len(self.snr_db) not in (0, len(self.phases)):
            raise ValueError("snr_db needs one entry for each of the phases")
        if not self.names:
            self.names = [describe(self.schemes, i) for i in range(len(self.schemes))]
        self.worth = worth(self.schemes)
        self.spent = spent(self.schemes)  # by one packet of each scheme: seconds, or joules
        bars = {id(p): self.min_delivery * (p.max() >= self.min_delivery) for p in distinct}
        bests = {id(p): float((p * self.worth)[p >= bars[id(p)]].max()) for p in distinct}
        # Phase by phase, the least delivery that earns anything, and what an oracle earns
        self.bars = [float(bars[id(phase)]) for phase in self.phases]
        self.bests = [bests[id(phase)] for phase in self.phases]

    @property
    def seconds(self) -> float:
        """How long the channel lasts, or 0 if it moves by the packet."""
        return len(self.phases) * self.seconds_per_phase

    @property
    def packets(self) -> int:
        """The length of a run or, by the clock, the most packets that could fit in it."""
        if not self.seconds:
            return len(self.phases) * self.packets_per_phase
        burst = self.burst or 1
        cycle_s = burst * min(self.schemes.packet_ms) / 1000 + self.pause_s[0] * bool(self.burst)
        return min(burst * (int(self.seconds / cycle_s) + 1), self.most_packets)

    @property
    def unit(self) -> str:
        return "bit/J" if self.schemes.objective.per_joule else "bit/s"

    def _phase(self, moment: float) -> int:
        length = self.seconds_per_phase or self.packets_per_phase
        return min(int(moment / length), len(self.phases) - 1)

    def delivery(self, moment: float) -> Floats:
        """Return each scheme's delivery probability at a packet or, by the clock, a second."""
        return self.phases[self._phase(moment)]

    def rewards(self, moment: float) -> Floats:
        """Return what each scheme is then expected to earn, in `unit`."""
        delivery = self.delivery(moment)
        return np.asarray(delivery * self.worth * (delivery >= self.bars[self._phase(moment)]))

    def world(self, seed: Seed) -> LinkWorld:
        return LinkWorld(self, np.random.default_rng(seed).random)


def evenly(first: int, last: int, count: int) -> list[int]:
    """Return whole numbers, spaced as evenly as they can be."""
    return [int(x) for x in np.linspace(first, last, count).round()]


@cache
def paper() -> Link:
    """Return the link of Anjangi and Chitre's Section IV-A, with 48 x 10 schemes."""
    schemes = ofdm_grid(evenly(32, 4096, 48), evenly(240, 300, 10), 25_000)
    return Link(schemes, [sharp_edges(Grid.of(schemes), 0.010, 0.070, 700, 700, 1)])
