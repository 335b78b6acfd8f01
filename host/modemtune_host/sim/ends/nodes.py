"""Two of the firmware's nodes over one channel, with every byte and millisecond counted."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from modemtune.modems.modem import Modem
from modemtune.node import Node, wire
from modemtune.schemes import Schemes
from modemtune_host.modems.ideal import IdealModem
from modemtune_host.modems.water import Channel, Frame, Reception, Water
from modemtune_host.sim.ends.passage import Deployment, Passage, Result, airtime_ms, frame_of

SENDER, RECEIVER = 1, 2
_LOOP_MS = 20  # between a program's steps
_WAITING_MS = 250  # the same, while a sound is on its way: its arrival brings a step of its own
_LAST_WAIT_MS = 600_000


def is_control(frame: Frame) -> bool:
    kind = frame.data[0] & wire.KIND_BITS
    return kind == wire.REPORT or (kind == wire.POLL and len(frame.data) == wire.POLL_HEAD)


def channel(
    passage: Passage, control_loss: float, seed: int, scheme_of: Callable[[int], int] = int
) -> Channel:
    """Polls and reports fare as their scheme does, and `control_loss` of the rest vanish too."""
    control = np.random.default_rng([seed, 3]).random

    def receive(frame: Frame, listener: int) -> Reception | None:
        if is_control(frame) and control() < control_loss:
            return None
        return passage.receive(scheme_of(frame.mode), frame.start_ms)

    return receive


def travel_ms(schemes: Schemes, deployment: Deployment) -> int:
    """Return the one-way time that makes up the round trip, with a report's own airtime."""
    report_ms = airtime_ms(schemes, deployment.safe, wire.REPORT_HEAD + 1)
    return max(1, (deployment.round_trip_ms - report_ms - 2 * _LOOP_MS) // 2)


def run(
    new_sender: Callable[[Modem], Node], passage: Passage, deployment: Deployment, seed: int
) -> Result:
    schemes = passage.link.schemes
    phases = passage.link.phases
    if max(phase[deployment.safe] for phase in phases) == 0 < max(map(max, phases)):
        safe = passage.link.names[deployment.safe]
        raise ValueError(f"the safe scheme, {safe}, never gets through: set another as link.safe")
    delay_ms = travel_ms(schemes, deployment)
    water = Water(channel(passage, deployment.control_loss, seed), lambda frame, to: delay_ms)
    modes = [(scheme, *frame_of(schemes, scheme)) for scheme in range(len(schemes))]
    airtime = cache(partial(airtime_ms, schemes))
    near, far = (IdealModem(address, water, modes, airtime) for address in (SENDER, RECEIVER))
    new_receiver = partial(Node, far, schemes, deployment.safe, deployment.round_trip_ms)
    ends = _Ends(passage, water, new_sender(near), new_receiver())
    while not passage.is_over(water.now):
        start = water.now
        ends.send_burst()
        passage.count_time(start, water.now)
        pause_ms = passage.pause_ms()
        water.run_until(water.now + pause_ms)
        if "sender" in deployment.sleepers:
            ends.sender = _woken(ends.sender, new_sender(near), pause_ms)
        if "receiver" in deployment.sleepers:
            ends.receiver = _woken(ends.receiver, new_receiver(), pause_ms)
    for frame in water.frames:
        passage.count_energy(frame.mode, frame.airtime_ms)
    return passage.result()


def _woken(old: Node, new: Node, slept_ms: int) -> Node:
    new.restore(old.save())
    new.elapse(slept_ms)
    return new


class _Ends:
    def __init__(self, passage: Passage, water: Water, sender: Node, receiver: Node) -> None:
        self._passage, self._water, self.sender, self.receiver = passage, water, sender, receiver

    def send_burst(self) -> None:
        """Run the documented loop: send until the burst or the run is over, then until idle."""
        passage, water, sender = self._passage, self._water, self.sender
        turnaround_ms, free_at = passage.link.schemes.objective.turnaround_ms, 0
        is_last = False
        while not (is_last or passage.is_over(water.now)):
            self._step()
            if room := sender.room(RECEIVER):
                is_last = passage.ends_burst(1) or passage.sent + 1 >= passage.link.most_packets
                sender.send(RECEIVER, bytes(room), is_last)
                ms = water.frames[-1].airtime_ms + turnaround_ms
                passage.count_packet(ms)
                free_at = water.now + ms
            self._wait()
        deadline = water.now + _LAST_WAIT_MS
        while water.now < deadline:
            self._step()
            is_done = sender.is_idle() if is_last else water.next_event() is None
            if is_done and water.now >= free_at:
                break
            self._wait()

    def _step(self) -> None:
        now = self._water.now
        for node in self.sender, self.receiver:
            node.modem.feed(None, now)
            if packet := node.step(now):
                self._passage.count_arrival(8 * len(packet.data or b""))

    def _wait(self) -> None:
        water = self._water
        event = water.next_event()
        if event is None:
            water.run_until(water.now + _LOOP_MS)
        else:
            is_sending = self.sender.modem.is_sending()
            water.run_until(event if is_sending else min(event, water.now + _WAITING_MS))
