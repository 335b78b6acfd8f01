"""Judge an IRSA network by what was really sent into the water."""

import math
from collections import defaultdict

import numpy as np

from modemtune.network.plan import STATION, number_in
from modemtune_host import irsa
from modemtune_host.modems.water import Reception, Water
from modemtune_host.sim.irsa.network import Network, Phase


class Sea(Water):
    """A station at the origin, and sources at `places`, in metres, from address 1 on."""

    def __init__(self, places, speed_m_s=1500):
        self.places, self.speed_m_s = [(0, 0), *places], speed_m_s
        self.deaf = set()  # addresses that detect nothing for now
        super().__init__(self._channel, self._delay_ms)

    def _channel(self, frame, address):
        return None if address in self.deaf else Reception(True, 20)

    def _delay_ms(self, frame, address):
        metres = math.dist(self.places[frame.source], self.places[address])
        return round(1000 * metres / self.speed_m_s)

    def rounds(self):
        """Return each beacon that another followed, with what the sources sent between the two."""
        rounds = []
        for frame in self.frames:
            if frame.source == STATION:
                rounds.append((frame, []))
            else:
                rounds[-1][1].append(frame)
        return rounds[:-1]

    def placements(self, plan):
        """Return, frame by frame, the slots in which each (source, packet) reached the station.

        Nothing but times of arrival is used, and no packet may touch one of another slot.
        """
        for beacon, sent in self.rounds():
            slots, sounds = defaultdict(list), []
            for frame in sent:
                start_ms = frame.start_ms + self._delay_ms(frame, STATION)
                since_ms = start_ms - beacon.start_ms - beacon.airtime_ms
                slot = round((since_ms - plan.start_ms(0) - middle_ms(plan)) / plan.slot_ms)
                assert 0 <= slot < plan.slots
                slots[frame.source, number_in(beacon.data, frame.data)].append(slot)
                sounds.append((slot, start_ms, start_ms + frame.airtime_ms))
            assert all(a[2] <= b[1] for a in sounds for b in sounds if a[0] < b[0])
            yield slots

    def judged(self, plan, cancellation):
        """Return what the C decoder gets from those slots, by frame and source."""
        counts = np.zeros((len(self.rounds()), len(self.places) - 1), int)
        for row, slots in zip(counts, self.placements(plan), strict=True):
            decoded = irsa.decode(plan.slots, list(slots.values()), cancellation=cancellation)
            for (address, _), is_decoded in zip(slots, decoded, strict=True):
                row[address - 1] += is_decoded
        return counts


def middle_ms(plan):
    return (plan.earliest_ms + plan.latest_ms) / 2


def best_utility(slots, sources, distributions, cancellation):
    """Return the simulator's mean utility of a source under the best strategy."""
    network = Network(slots, sources, distributions, distinct_slots=True, cancellation=cancellation)
    return max(
        np.log1p(network.sample(Phase(), strategy, 4000, 1)).mean()
        for strategy in network.strategies(Phase())
    )
