"""Nodes in simulated water, whose programs note all that they send, receive and are told."""

import random
from collections import Counter

from modemtune.node import Node
from modemtune.schemes import Objective, frame_table
from modemtune_host.modems.ideal import IdealModem
from modemtune_host.modems.water import Reception, Water
from modemtune_host.sim.ends.nodes import is_control

RATES = [320, 5120, 2560, 1280, 640, 10_240]
MOST_BYTES = 128
CALM = [1, 0.95, 0.97, 0.98, 0.99, 0]  # each mode's delivery; mode 1 is the best
PERFECT = [1, 1, 1, 1, 1, 0]
MINUTE = 60_000


def airtime(mode, size):
    return 100 + 8000 * size // RATES[mode]


MODES = [(mode, MOST_BYTES, airtime(mode, MOST_BYTES)) for mode in range(len(RATES))]


def table(turnaround_ms=0):
    frames = [(8 * size, ms) for _, size, ms in MODES]
    return frame_table(frames, objective=Objective(turnaround_ms=turnaround_ms))


class Station:
    def __init__(self, sea, address, round_trip_ms=3000, schemes=None):
        self.sea, self.address = sea, address
        self.settings = schemes or table(), 0, round_trip_ms
        self.queue = Counter()  # packets still to send, by peer
        self.marks_last = False
        self.sent, self.received, self.receipts = [], [], {}
        self._numbered = {}
        self.modem = None
        self.boot()
        sea.stations.append(self)

    def boot(self, state=None, slept_ms=0):
        self.switch_off()
        self.modem = IdealModem(self.address, self.sea.water, MODES, airtime)
        self.node = Node(self.modem, *self.settings, on_receipt=self._take_receipt)
        self._clock = -self.sea.water.now - self.sea.random.randrange(MINUTE)  # about to wrap
        if state:
            self.node.restore(state)
            self.node.elapse(slept_ms)

    def switch_off(self):
        if self.modem:
            self.sea.water.leave(self.modem)
        self.modem = None

    def _take_receipt(self, peer, number, arrived):
        self.receipts[self._numbered.pop((peer, number))] = arrived

    def step(self):
        now = (self.sea.water.now + self._clock) % 2**30
        self.modem.feed(None, now)
        if packet := self.node.step(now):
            self.received.append(packet.data.rstrip())
        for peer in +self.queue:
            if room := self.node.room(peer):
                self.queue[peer] -= 1
                name = f"{self.address} to {peer}: {len(self.sent)}".encode()
                is_last = self.marks_last and not self.queue[peer]
                self._numbered[peer, self.node.send(peer, name.ljust(room), is_last)] = name
                self.sent.append(name)

    def is_done(self):
        return not +self.queue and self.node.is_idle()


class Sea:
    def __init__(self, delivery=CALM, seed=1, delay_ms=1300):
        self.delivery, self.delay_ms, self.control_loss = delivery, delay_ms, 0
        self.snr_db = lambda frame: None
        self.hidden = set()  # pairs of addresses that cannot hear each other
        self.random = random.Random(seed)
        self.water = Water(self._receive, self._delay)
        self.stations = []

    def _delay(self, frame, to):
        return None if frozenset((frame.source, to)) in self.hidden else self.delay_ms

    def _receive(self, frame, to):
        draw = self.random.random
        is_lost = is_control(frame) and draw() < self.control_loss
        if draw() < self.delivery[frame.mode] and not is_lost:
            return Reception(True, self.snr_db(frame))
        return Reception(False, self.snr_db(frame)) if draw() < 0.7 * self.delivery[0] else None

    def run(self, ms, until=lambda: False):
        """Run for a time, or until a condition holds. Return whether it does."""
        end = self.water.now + ms
        while self.water.now < end:
            for station in self.stations:
                if station.modem:
                    station.step()
            if until():
                return True
            self.water.run_until(min(self.water.next_event() or end, self.water.now + 100))
        return False

    def reports(self, since=0):
        return sum(frame.data[0] & 0xD8 == 0x98 for frame in self.water.frames[since:])

    def modes(self, since=0):
        return Counter(frame.mode for frame in self.water.frames[since:] if not is_control(frame))


def pair(*args, **kwargs):
    sea = Sea(*args, **kwargs)
    return sea, Station(sea, 1), Station(sea, 2)
