"""Links whose true delivery probabilities are known, so that regret is exact."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from modemtune.schemes import Schemes, ofdm_grid
from modemtune_host.sim.loop import Outcome
from modemtune_host.sim.physics import Floats, Grid, sharp_edges
from modemtune_host.worth import worth

Seed = int | Sequence[int] | np.random.Generator


def describe(schemes: Schemes, scheme: int, mode_name: str = "") -> str:
    if not schemes.bandwidth_hz:
        return mode_name or f"{schemes.rate(scheme)} bit/s"
    subcarriers, prefix = schemes.ofdm(scheme)
    settings = f"{subcarriers} subcarriers, prefix {prefix}"
    if len(schemes) == schemes.per_mode:
        return settings
    return f"{mode_name or f'mode {scheme // schemes.per_mode}'}, {settings}"


@dataclass(frozen=True, eq=False)
class Link:
    """A channel and its feedback. The last phase lasts for as long as packets are sent."""

    schemes: Schemes
    phases: Sequence[Floats]  # the delivery probability of each scheme, phase by phase
    packets_per_phase: int = 1000
    feedback_delay: int = 0  # packets sent before an acknowledgement arrives
    feedback_loss: float = 0.0  # the share of acknowledgements that never arrive
    feedback_batch: int = 1  # packets that one acknowledgement covers
    feedback_ages: bool = True  # whether an acknowledgement says how old it is
    min_delivery: float = 0.0  # a scheme below this earns nothing, if any scheme reaches it
    names: Sequence[str] = ()  # by default, a description of each scheme

    def __post_init__(self) -> None:
        object.__setattr__(self, "phases", [np.asarray(phase, float) for phase in self.phases])
        distinct = {id(phase): phase for phase in self.phases}.values()  # phases may be repeats
        if not distinct or any(p.shape != (len(self.schemes),) for p in distinct):
            raise ValueError("a link needs phases, each with one probability for every scheme")
        if not all(p.min() >= 0 and p.max() <= 1 for p in distinct):
            raise ValueError("delivery probabilities must be from 0 to 1")
        if self.packets_per_phase < 1 or self.feedback_batch < 1:
            raise ValueError("packets_per_phase and feedback_batch must be at least 1")
        if self.feedback_delay < 0 or not 0 <= self.feedback_loss <= 1:
            raise ValueError("feedback_delay must be at least 0, and feedback_loss from 0 to 1")
        if not self.names:
            names = [describe(self.schemes, i) for i in range(len(self.schemes))]
            object.__setattr__(self, "names", names)

    @property
    def packets(self) -> int:
        return len(self.phases) * self.packets_per_phase

    @property
    def unit(self) -> str:
        return "bit/J" if self.schemes.objective.per_joule else "bit/s"

    @cached_property
    def worth(self) -> Floats:
        return worth(self.schemes)

    def delivery(self, packet: int) -> Floats:
        """Return each scheme's delivery probability at a packet, counted from 0."""
        phase = min(packet // self.packets_per_phase, len(self.phases) - 1)
        return self.phases[phase]

    def rewards(self, packet: int) -> Floats:
        """Return what each scheme is expected to earn at a packet, in `unit`."""
        delivery = self.delivery(packet)
        reliable = delivery >= self.min_delivery
        return delivery * self.worth * (reliable if reliable.any() else 1)

    def world(self, seed: Seed) -> "LinkWorld":
        return LinkWorld(self, np.random.default_rng(seed))


class LinkWorld:
    """One run over a link. Its reports are (scheme, delivered, sent, age)."""

    def __init__(self, link: Link, rng: np.random.Generator) -> None:
        self.link = link
        self.packet = 0
        self._random = rng.random
        self._delivery = np.empty(0)
        self._batch: dict[int, tuple[int, int, int]] = {}  # delivered, sent, last packet
        self._in_flight: deque[tuple[int, dict[int, tuple[int, int, int]]]] = deque()

    def play(self, choice: int) -> Outcome:
        link, now = self.link, self.packet
        if now % link.packets_per_phase == 0 and link.delivery(now) is not self._delivery:
            self._delivery, self._rewards = link.delivery(now), link.rewards(now)
            self._best = float(self._rewards.max())
        delivered, sent, _ = self._batch.get(choice, (0, 0, 0))
        arrived = self._random() < self._delivery.item(choice)
        self._batch[choice] = delivered + arrived, sent + 1, now
        self.packet += 1
        if self.packet % link.feedback_batch == 0:
            self._in_flight.append((now + link.feedback_delay, self._batch))
            self._batch = {}
        return Outcome(self._rewards.item(choice), self._best, self._arrivals(now))

    def _arrivals(self, now: int) -> list[tuple[int, int, int, int]]:
        if not self._in_flight or self._in_flight[0][0] > now:
            return []
        _, batch = self._in_flight.popleft()
        if self._random() < self.link.feedback_loss:
            return []
        return [
            (scheme, delivered, sent, now - last if self.link.feedback_ages else 0)
            for scheme, (delivered, sent, last) in batch.items()
        ]


def evenly(first: int, last: int, count: int) -> list[int]:
    """Return whole numbers, spaced as evenly as they can be."""
    return [int(x) for x in np.linspace(first, last, count).round()]


@cache
def paper() -> Link:
    """Return the link of Anjangi and Chitre's Section IV-A, with 48 x 10 schemes."""
    schemes = ofdm_grid(evenly(32, 4096, 48), evenly(240, 300, 10), 25_000)
    return Link(schemes, [sharp_edges(Grid.of(schemes), 0.010, 0.070, 700, 700, 1)])


def measured(path: Path | str, range_m: float | None = None) -> Link:
    """Return the steady link of a delivery table, with one scheme for each row."""
    from modemtune_host.sim.measurements import DeliveryTable  # slow to import

    table = DeliveryTable(path, range_m)
    schemes, names = table.schemes()
    return Link(schemes, [np.array(table.column("delivery_ratio"))], names=names)
