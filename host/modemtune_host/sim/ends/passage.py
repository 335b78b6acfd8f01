"""One run of a link through both its ends: the conditions at each moment, and the accounts."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from modemtune.schemes import Schemes
from modemtune_host.modems.water import Reception
from modemtune_host.sim.link.channels import Link

_PREAMBLE_MS = 250  # taken for a short packet, where the scenario gives only whole frames


@dataclass(frozen=True)
class Deployment:
    """How the two ends are set up and run."""

    safe: int
    round_trip_ms: int
    announces: bool = False
    silence_ms: int | None = None
    control_loss: float = 0.0  # in each direction
    sleepers: tuple[str, ...] = ()  # the ends that lose all but their store between bursts


@dataclass(frozen=True)
class Result:
    """Time between bursts is not counted."""

    goodput: float  # payload that arrived, in bit/s
    earned: float  # the same, or in bit/J where that is the objective
    possible: float  # what an oracle earns, with no control messages or headers
    delivery: float  # the share of the data packets that arrived
    overhead: float  # the share of the time not spent on data packets and their turnarounds
    joules_per_bit: float | None  # of both ends, or None if nothing arrived


def frame_of(schemes: Schemes, scheme: int) -> tuple[int, int]:
    """Return a full packet's bytes and its airtime in ms."""
    bits, ms, parts = schemes.frame_fraction(scheme)
    return bits // parts // 8, ceil(ms / parts)


def airtime_ms(schemes: Schemes, scheme: int, size: int) -> int:
    """Return the airtime of any packet: a preamble, and its share of the rest of a full one."""
    full, ms = frame_of(schemes, scheme)
    preamble = schemes.objective.preamble_ms or min(_PREAMBLE_MS, ms // 2)
    return max(2, ceil(preamble + (ms - preamble) * size / max(full, 1)))


class Passage:
    """A link that moves by the packet has its phases spread evenly over `duration_ms`."""

    def __init__(self, link: Link, duration_ms: int, seed: int) -> None:
        self.link, self.duration_ms = link, duration_ms
        self._data, self._traffic = (np.random.default_rng([seed, n]).random for n in (4, 6))
        self._world = link.world([seed, 5])
        self._detection = np.random.default_rng([seed, 7]).random
        self._oracle = np.concatenate([[0], np.cumsum(link.bests)])
        self._active_ms = self._data_ms = self._possible = self._bits = self._millijoules = 0.0
        self._delivered = self.sent = 0

    def _phase(self, now: float) -> int:
        count = len(self.link.phases)
        return min(int(now * count // self.duration_ms), count - 1)

    def is_over(self, now: float) -> bool:
        return now >= self.duration_ms or self.sent >= self.link.most_packets

    def ends_burst(self, ahead: int = 0) -> bool:
        """Return whether the last packet sent, or one `ahead` of it, is followed by a pause."""
        return bool(self.link.burst) and (self.sent + ahead) % self.link.burst == 0

    def pause_ms(self) -> int:
        shortest, longest = self.link.pause_s
        return int(1000 * (shortest + (longest - shortest) * self._traffic()))

    def receive(self, scheme: int, now: float) -> Reception | None:
        """Draw what becomes of a packet: None if it is not even detected."""
        link, phase = self.link, self._phase(now)
        is_whole = self._data() < link.phases[phase].item(scheme)
        if link.snr_db:
            reading = self._world.measure(link.snr_db[phase][scheme], is_whole)
            if reading:
                return Reception(is_whole, reading[0])
        elif not is_whole and self._detection() < link.reported_losses * link.phases[phase].max():
            return Reception(False)
        return Reception(True) if is_whole else None

    def count_time(self, start: float, end: float) -> None:
        """Count time in which the link was at work."""
        self._active_ms += end - start
        self._possible += self._oracle_until(end) - self._oracle_until(start)
        self._millijoules += (end - start) * self.link.schemes.objective.listen_mw / 1000

    def _oracle_until(self, now: float) -> float:
        phase, length = self._phase(now), self.duration_ms / len(self.link.phases)
        return float(self._oracle[phase] * length + self.link.bests[phase] * (now - phase * length))

    def count_energy(self, scheme: int, ms: float) -> None:
        schemes = self.link.schemes
        self._millijoules += ms * (schemes.mode(scheme)[2] - schemes.objective.listen_mw) / 1000

    def count_packet(self, ms: float) -> None:
        self.sent += 1
        self._data_ms += ms

    def count_arrival(self, bits: float) -> None:
        self._delivered += 1
        self._bits += bits

    def result(self) -> Result:
        active_ms, joules = max(self._active_ms, 1), self._millijoules / 1000
        goodput = 1000 * self._bits / active_ms
        return Result(
            goodput,
            self._bits / max(joules, 1e-9) if self.link.schemes.objective.per_joule else goodput,
            self._possible / active_ms,
            self._delivered / max(self.sent, 1),
            max(0, 1 - self._data_ms / active_ms),
            joules / self._bits if self._bits else None,
        )
