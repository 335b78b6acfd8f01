"""A station and its sources, on each driver and its emulated modem."""

import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modemtune.modems.cancelling import CancellingModem
from modemtune.modems.micromodem import Micromodem
from modemtune.modems.modem import Packet
from modemtune.modems.plain import PlainModem
from modemtune.modems.popoto import Popoto
from modemtune.network.plan import Plan
from modemtune.network.source import Source
from modemtune.network.station import Station
from modemtune.store import Store
from modemtune_host.modems.cancelling import EmulatedCancellingModem
from modemtune_host.modems.micromodem import EmulatedMicromodem
from modemtune_host.modems.plain import EmulatedPlainModem
from modemtune_host.modems.popoto import EmulatedPopoto
from tests.host.network_support import Sea, best_utility

MODEMS = {
    "cancelling": (CancellingModem, EmulatedCancellingModem),
    "plain": (PlainModem, EmulatedPlainModem),
    "micromodem": (Micromodem, EmulatedMicromodem),
    "popoto": (Popoto, EmulatedPopoto),
}
PLACES = [(300, 0), (-320, 50), (0, 400), (100, -380)]
LAYOUT = {"slots": 16, "distributions": [{1: 1}, {2: 3, 3: 1}]}
TIMES = {"airtime_ms": 1000, "nearest_m": 300, "farthest_m": 400, "jitter_ms": 200}
PLAN = LAYOUT | TIMES | {"mode": 1, "payload_bytes": 5}
STEP_MS = 50


class End:
    """A program's loop, on a clock of its own that soon wraps."""

    def __init__(self, sea, kind, address, program, ppm=0, airtime_ms=1000):
        driver, emulator = MODEMS[kind]
        self.emulator = emulator(sea, {0: 8, 1: 8}, lambda mode, size: airtime_ms)
        self.modem, self.ppm, self.is_stalled = driver(address), ppm, False
        self.program = program(self.modem)

    def step(self, time_ms):
        if self.is_stalled:
            return None
        now = (round(time_ms * (1 + self.ppm / 1e6)) - 30_000) % 2**30
        self.modem.feed(b"".join(data for _, data in self.emulator.spoken), now)
        self.emulator.spoken.clear()
        packet = self.program.step(now)
        if self.modem.output:
            self.emulator.take(time_ms, self.modem.output)
            self.modem.wrote(len(self.modem.output))
        return packet


class Network:
    def __init__(self, kind="plain", places=PLACES, ppm=(0, 0, 0, 0), options=(), **plan):
        self.sea, self.plan, self.kind = Sea(places), Plan(**PLAN | plan), kind
        self.options = LAYOUT | {"sources": len(places)} | dict(options)
        self.hub = End(self.sea, kind, 0, lambda modem: Station(modem, self.plan, self.options))
        self.station = self.hub.program
        self.ends = [
            End(self.sea, kind, address, lambda modem: Source(modem, self.plan), error)
            for address, error in enumerate(ppm, 1)
        ]
        self.sources = [end.program for end in self.ends]
        self.counted, self.delivered, self.queued = [], [], []
        self.has_data = lambda address: True

    def step(self):
        self.sea.run_until(self.sea.now + STEP_MS)
        for end in self.ends:
            end.step(self.sea.now)
            if end.program.room() and self.has_data(end.modem.address):
                self.queued.append((end.modem.address, len(self.queued).to_bytes(5)))
                end.program.send(self.queued[-1][1])
        if packet := self.hub.step(self.sea.now):
            self.delivered.append((packet.source, packet.data))

    def run(self, frames):
        for frame in range(self.station.frame, self.station.frame + frames):
            while self.station.frame == frame:
                self.step()
            self.counted.append(self.station.decoded)
        self.step()  # for the next beacon to start
        return self


@pytest.mark.parametrize("kind", MODEMS)
def test_the_station_gets_what_the_c_decoder_does_and_nearly_the_best_utility(kind):
    network, cancellation = Network(kind).run(60), kind == "cancelling"
    judged = network.sea.judged(network.plan, cancellation)
    assert network.counted == judged.tolist()
    assert network.station.tuner.goal.cancellation == cancellation
    best = best_utility(**network.options, cancellation=cancellation)
    assert np.log1p(judged).mean() >= 0.9 * best
    assert len(set(network.delivered) & set(network.queued)) == len(network.delivered)
    assert len(network.delivered) == judged.sum()
    assert [(source.skipped, source.problem) for source in network.sources] == [(0, None)] * 4


def test_the_guards_hold_with_the_worst_clocks_and_would_not_without_them():
    ppm = 20_000, 20_000, -20_000, -20_000  # the near sources run fast
    network = Network("cancelling", ppm=ppm, clock_ppm=20_000, slots=12, options={"slots": 12})
    network.run(15)
    # Judging checks that no two slots touch. Packets of one slot may drift clear of each other.
    assert np.all(network.counted >= network.sea.judged(network.plan, True))
    assert np.all(np.sum(network.counted, axis=0) > 15)

    careless = Network("cancelling", ppm=(50_000, 50_000, -50_000, -50_000)).run(15)
    with pytest.raises(AssertionError):
        list(careless.sea.placements(careless.plan))


def test_sources_that_hear_each_other_need_the_guard_for_it():
    times = {"nearest_m": 900, "farthest_m": 900}
    ring = [(900, 0), (-900, 0), (0, 900), (0, -900)]
    skipped = [
        sum(source.skipped for source in Network(places=ring, **times, **apart).run(8).sources)
        for apart in ({}, {"apart_m": 0})
    ]
    assert skipped[0] == 0 < skipped[1]


@given(st.integers(0, 5000), st.integers(0, 5000), st.integers(0, 500), st.integers(0, 999))
def test_no_slot_reaches_into_the_next_at_the_station_or_at_a_source(near, further, ppm, seed):
    dice, far = random.Random(seed), near + further
    angles, speed = [dice.uniform(0, 7) for _ in range(2)], dice.choice([1.4, 1.56])
    ranges = [dice.choice([near, far]) for _ in angles]
    apart = math.dist(
        *((r * math.cos(a), r * math.sin(a)) for r, a in zip(ranges, angles, strict=True))
    )
    times = {"nearest_m": near, "farthest_m": far, "apart_m": math.ceil(apart), "clock_ppm": ppm}
    plan = Plan(**PLAN | times | {"slots": 200})
    late = plan.start_ms(198) * (1 + ppm / 1e6) + plan.jitter_ms + ranges[0] / speed
    early = plan.start_ms(199) * (1 - ppm / 1e6) + ranges[1] / speed
    assert late + plan.airtime_ms + ranges[0] / speed <= early + ranges[1] / speed
    assert late + plan.airtime_ms + apart / speed <= early + 1e-6


def test_the_guard_allows_for_a_modem_that_is_slow_to_start():
    network = Network(latency_ms=800)
    for end in network.ends:
        end.emulator.take = lambda time, line, take=end.emulator.take: network.sea.at(
            time + 800 * line.startswith(b"SEND"), lambda: take(network.sea.now, line)
        )
    assert [source.skipped for source in network.run(8).sources] == [0] * 4


def test_a_station_keeps_all_that_one_cancellation_frees():
    modem = Network().hub.modem
    modem.feed(b"HEARD 1 0 1 9 00\n" * 40, 0)
    assert len(list(iter(modem.receive, None))) == 40


def test_a_frame_is_delivered_though_the_word_that_its_beacon_went_is_garbled():
    network = Network()
    say = network.hub.emulator.say
    network.hub.emulator.say = lambda line: say(line.replace(b"SENT", b"SEMT"))
    for _ in range(45_000 // STEP_MS):
        network.step()
    assert (network.station.frame, len(network.delivered) > 0) == (0, True)


def test_the_check_of_the_address_waits_for_a_cancellation_to_be_written():
    modem = CancellingModem(0)
    modem.feed(None, 0)
    modem.wrote(99)
    modem.feed(b"MODES 0: 500 2000\n", 10)
    modem.cancel(Packet(1, 0, 0, bytes(9)), [500], 300)
    pending = modem.output
    modem.feed(None, 70_000)
    assert modem.output == pending


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mode": 5}, "no mode 5; it has 0, 1"),
        ({"payload_bytes": 20}, "payload_bytes is at most 5"),
    ],
)
def test_a_plan_that_the_modem_cannot_carry_is_named(change, message):
    network = Network(**change)
    for _ in range(100):
        network.step()
    assert (message in network.station.problem, network.sea.frames) == (True, [])


def test_a_stalled_source_drops_its_replicas_and_never_sends_them_late():
    network = Network().run(2)
    for _ in range(6):
        for network.ends[0].is_stalled in [False] * 40 + [True] * 150:
            network.step()
        network.ends[0].is_stalled = False
        network.run(1)
    assert network.sources[0].skipped > 0
    assert network.counted == network.sea.judged(network.plan, False).tolist()


def test_a_source_with_nothing_to_say_is_silent_and_keeps_what_comes_later():
    network = Network()
    network.has_data = lambda address: address != 1
    network.run(3)
    assert not [frame for frame in network.sea.frames if frame.source == 1]
    network.sources[0].send(b"late")
    network.run(1)
    assert {frame.data[3:] for frame in network.sea.frames if frame.source == 1} == {b"late"}


def test_the_network_carries_on_when_the_station_restarts_in_mid_frame():
    network = Network().run(3)
    for _ in range(200):
        network.step()
    network.station = network.hub.program = Station(
        network.hub.modem, network.plan, network.options
    )
    network.run(6)
    assert np.all(np.sum(network.counted[-4:], axis=0) > 0)
    assert len(set(network.delivered)) == len(network.delivered)


def test_only_the_chosen_sources_send():
    network = Network(slots=4, options={"slots": 4, "choose_sources": 1, "price_milli": 400}).run(
        10
    )
    for counted, (_, sent) in zip(network.counted, network.sea.rounds(), strict=True):
        assert {frame.source for frame in sent} == set(range(1, len(counted) + 1))
    assert min(map(len, network.counted)) < 4


def test_sources_that_the_operator_adds_in_mid_frame_stay_added():
    network = Network(options={"sources": 2}).run(1)
    network.station.tuner.set_sources(4)
    assert [len(counts) for counts in network.run(2).counted] == [2, 2, 4]


def test_a_restored_station_keeps_what_it_learned_and_serves_today_s_sources(tmp_path):
    before, after = Network(options={"sources": 2}), Network()
    before.station.tuner.observe(0, [1, 0])
    store = Store(str(tmp_path / "network.state"))
    store.save(before.station.tuner)
    fresh = after.station.tuner.save()
    assert after.station.restore(store)
    assert (after.station.tuner.sources(0), after.station.tuner.save() != fresh) == (4, True)


def test_a_source_that_the_tuner_does_not_know_is_delivered_and_named():
    network = Network(options={"sources": 3}).run(5)
    assert {source for source, _ in network.delivered} == {1, 2, 3, 4}
    assert network.station.problem == "source 4 is sending, but the tuner has 3"


def test_a_neighbouring_network_s_packets_are_passed_over():
    network = Network()
    foreign = Source(network.ends[0].modem, Plan(**PLAN | {"seed": 1}))
    theirs = Plan(**PLAN | {"seed": 1}).frames()
    hear, tuner = foreign._hear, network.station.tuner
    # Its own station's beacons come at the same moments, with the same frame numbers.
    foreign._hear = lambda _, now: hear(theirs.beacon(tuner, 0, network.station.frame), now)
    network.ends[0].program = foreign
    network.run(8)
    assert foreign.sent >= 8
    assert {source for source, _ in network.delivered} == {2, 3, 4}


def test_a_source_with_other_times_is_silent_and_says_why():
    network = Network()
    odd = network.ends[0].program = Source(
        network.ends[0].modem, Plan(**PLAN | {"farthest_m": 500})
    )
    network.run(2)
    assert (odd.sent, odd.problem) == (0, "a beacon was made for another plan than this source's")


def test_an_airtime_that_is_too_short_is_named():
    network, problems = Network(airtime_ms=100), set()
    while network.station.frame < 2:
        network.step()
        problems.add(network.sources[0].problem)
    assert "a packet took 1000 ms, more than a slot: raise airtime_ms" in problems


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"nearest_m": 500}, "nearest_m must"),
        ({"airtime_ms": 1.5}, "airtime_ms must"),
        ({"slots": 1000, "clock_ppm": 1000}, "clocks this poor"),
        ({"slots": 30_000, "clock_ppm": 0, "airtime_ms": 5000}, "more than a day"),
        ({"distributions": [{17: 1}]}, "degree"),
    ],
)
def test_a_bad_plan_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        Plan(**PLAN | change)


def test_bad_use_is_named():
    plan = Plan(**PLAN)
    with pytest.raises(ValueError, match="source's address"):
        Source(PlainModem(0), plan)
    with pytest.raises(ValueError, match="station's address"):
        Station(PlainModem(1), plan, LAYOUT | {"sources": 2})
    source = Source(PlainModem(1), plan)
    with pytest.raises(ValueError, match="length must be a whole number from 0 to 5"):
        source.send(bytes(6))
    while source.room():
        source.send(b"")
    with pytest.raises(ValueError, match="queue is full"):
        source.send(b"")
