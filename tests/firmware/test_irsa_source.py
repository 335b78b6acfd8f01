import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modemtune.irsa import IrsaTuner
from modemtune.irsa.source import Frames
from modemtune_host import irsa

DISTRIBUTIONS = [{3: 1}, {2: 50, 3: 28, 8: 22}]
TUNER = IrsaTuner(60, 6, DISTRIBUTIONS)
ARM = 15  # 8 packets, the second distribution


def ends(frame=0, frames=255, **options):
    station, source = (Frames(60, DISTRIBUTIONS, **options) for _ in range(2))
    assert source.hear(station.beacon(TUNER, ARM, frame, frames), frame)
    return station, source


def slots(frames, *key):
    return list(frames.slots[: frames.place(*key)])


@pytest.mark.parametrize("first", [0, 65535, 10**6])
def test_a_source_sends_only_in_announced_frames(first):
    _, source = ends(first, frames=2)
    assert [source.packets(0, first + i) for i in (-1, 0, 1, 2, 65536)] == [0, 8, 8, 0, 0]
    assert source.place(0, first + 2, 0) == source.place(0, first, 8) == 0
    assert Frames(60, DISTRIBUTIONS).packets(0, first) == 0


def test_damaged_and_foreign_beacons_are_ignored():
    station, source = ends(frames=1)
    beacon = station.beacon(TUNER, 0, 1)
    assert len(beacon) == 8
    flips = [(int.from_bytes(beacon) ^ 1 << bit).to_bytes(8) for bit in range(64)]
    assert not any(source.hear(bad, 1) for bad in [*flips, b"", beacon[:7], beacon + b"\0"])
    assert (source.packets(0, 0), source.packets(0, 1)) == (8, 0)
    others = Frames(61, DISTRIBUTIONS), Frames(60, [{3: 1}]), Frames(60, DISTRIBUTIONS, seed=1)
    assert not any(other.hear(beacon, 1) for other in others)


def test_a_tuner_of_another_network_cannot_be_announced():
    with pytest.raises(ValueError, match="other slots or distributions"):
        Frames(60, [{4: 1}, {5: 1}]).beacon(TUNER, 0, 0)


def test_only_the_chosen_sources_send():
    frames = Frames(60, DISTRIBUTIONS)
    frames.beacon(IrsaTuner(60, 50, DISTRIBUTIONS, choose_sources=1), 2 * 39, 0)
    assert [frames.packets(source, 0) for source in range(50)] == [1] * 40 + [0] * 10


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2), st.integers(0, 7))), st.booleans())
def test_the_station_finds_the_twins_in_any_order(keys, distinct):
    station, source = ends(distinct_slots=distinct)
    sent = {key: slots(source, *key) for key in sorted(keys)}
    for key in keys:
        assert slots(station, *key) == sent[key]
        assert len(set(sent[key])) == len(sent[key])


def test_distinct_slots_never_repeat_even_when_they_run_out():
    frames = Frames(10, [{4: 1}], distinct_slots=1)
    frames.beacon(IrsaTuner(10, 2, [{4: 1}]), 4, 0)
    placed = [slots(frames, 1, 0, packet) for packet in range(5)]
    assert [len(replicas) for replicas in placed] == [4, 4, 2, 0, 0]
    assert sorted(slot for replicas in placed for slot in replicas) == list(range(10))


@pytest.mark.parametrize("distinct", [0, 1])
def test_placed_frames_lose_what_the_simulator_does(distinct):
    tuner = IrsaTuner(60, 8, DISTRIBUTIONS)
    frames = Frames(60, DISTRIBUTIONS, distinct_slots=distinct)
    losses = []
    for frame in range(500):
        frames.beacon(tuner, 11, frame)  # 6 packets
        placed = [slots(frames, source, frame, k) for source in range(8) for k in range(6)]
        losses.append(1 - irsa.decode(60, placed).mean())
    simulated = irsa.simulate(60, 8, 6, DISTRIBUTIONS[1], 50_000, distinct_slots=bool(distinct))
    error = np.std(losses) / len(losses) ** 0.5
    assert np.mean(losses) == pytest.approx(simulated.loss_rate, abs=3 * error)
