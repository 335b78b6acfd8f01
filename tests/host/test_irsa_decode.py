"""The C decoder against the plain Python one, on arbitrary frames."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modemtune_host import irsa
from modemtune_host.reference import peeling

caps = st.none() | st.integers(1, 4)


@st.composite
def frames(draw):
    slots = draw(st.integers(1, 40))
    slot = st.integers(0, slots - 1)
    packet = st.lists(slot, unique=True, max_size=draw(st.sampled_from([2, 3, 8, 16, 40])))
    return slots, draw(st.lists(packet, max_size=30)), draw(st.sets(slot, max_size=4))


@pytest.mark.parametrize("mud", [1, 2, 5])
@given(frames(), caps)
def test_collision_and_detection_match_the_reference(mud, frame, iterations):
    slots, placements, jammed = frame
    expected = peeling.peel(placements, peeling.detection(mud), iterations, jammed)
    for path in irsa.PATHS:
        decoded = irsa.decode(slots, placements, iterations, mud=mud, jammed=jammed, path=path)
        assert decoded.tolist() == expected


@given(frames(), caps, st.floats(-6, 6), st.sampled_from([0, 0.01, 0.3, 1]), st.integers(0, 99))
def test_capture_matches_the_reference(frame, iterations, threshold_db, residual, seed):
    slots, placements, jammed = frame
    dice = random.Random(seed)
    powers = [{slot: dice.expovariate(1) for slot in packet} for packet in placements]
    rule = peeling.capture(
        lambda p, slot: powers[p][slot], 0.1, 10 ** (threshold_db / 10), residual
    )
    options = {
        "capture": irsa.Capture(10, threshold_db, residual),
        "powers": [list(packet.values()) for packet in powers],
        "jammed": jammed,
    }
    expected = peeling.peel(placements, rule, iterations, jammed)
    for path in irsa.PATHS:
        assert irsa.decode(slots, placements, iterations, path=path, **options).tolist() == expected


@pytest.mark.parametrize("slots", [65_536, 65_537, 1_000_000])
@pytest.mark.parametrize(("mud", "packets"), [(1, 330), (2, 620)])
def test_high_slot_numbers_match_the_reference(slots, mud, packets):
    dice = random.Random(1)
    used = [0, slots - 1, *dice.sample(range(1, slots - 1), 400)]
    placements = [dice.sample(used, dice.choice([2, 3, 3, 5])) for _ in range(packets)]
    expected = peeling.peel(placements, peeling.detection(mud), 5)
    assert 0 < sum(expected) < packets
    for path in irsa.PATHS:
        assert irsa.decode(slots, placements, 5, mud=mud, path=path).tolist() == expected


@pytest.mark.parametrize("crowd", [65_532, 65_535, 65_537])
@pytest.mark.parametrize("jammed", [[], [0]])
def test_a_crowded_slot_never_wraps_round_to_one_packet(crowd, jammed):
    decoded = irsa.decode(2, [[0]] * crowd + [[1]], jammed=jammed)
    assert decoded.nonzero()[0].tolist() == [crowd]


def test_an_array_with_a_row_for_each_packet_is_read_as_its_lists_are():
    dice = np.random.default_rng(1)
    table = np.array([dice.choice(50, 3, replace=False) for _ in range(70)]).T.copy().T
    powers, capture = dice.exponential(size=table.shape), irsa.Capture(10, 3)
    expected = irsa.decode(50, table.tolist(), capture=capture, powers=powers.tolist())
    assert 0 < expected.sum() < len(table)
    assert irsa.decode(50, table, capture=capture, powers=powers).tolist() == expected.tolist()


@pytest.mark.parametrize("options", [{}, {"mud": 2}, {"capture": irsa.Capture(20, 3)}], ids=str)
def test_packets_of_every_block_of_a_large_frame_are_told_apart(options):
    """Three packets in a slot are lost, and the fourth, alone in the next, is decoded."""
    placements = [[packet // 4 * 2 + (packet % 4 == 3)] for packet in range(140_000)]
    decoded = irsa.decode(70_000, placements, **options)
    assert np.array_equal(decoded, np.arange(140_000) % 4 == 3)


def test_an_iteration_takes_one_step_along_a_chain():
    chain = [[0, 1], [1, 2], [2, 3], [3]]
    assert irsa.decode(4, chain, iterations=2).tolist() == [True, True, False, False]
    assert irsa.decode(4, chain, cancellation=False).tolist() == [True, False, False, False]
    assert irsa.decode(4, chain).all()


@pytest.mark.parametrize(
    ("placements", "options", "message"),
    [
        ([[0, 4]], {}, "a slot in placements must be .* 0 to 3, not 4"),
        ([[-1]], {}, "a slot in placements"),
        ([[0.5]], {}, "a slot in placements"),
        ([[2**70]], {}, "a slot in placements"),
        ([[0, [1]]], {}, "a slot in placements"),
        (["01"], {}, "a slot in placements"),
        (np.array([[0, 2**32]]), {}, "a slot in placements"),
        (np.array([[0.5, 1]]), {}, "a slot in placements"),
        (np.array([[True, False]]), {}, "a slot in placements"),
        ([[0]], {"jammed": [False, True]}, "a slot in jammed"),
        ([[0, 1]], {"capture": irsa.Capture(10, 3), "powers": [[1, 1e13]]}, "within 120 dB"),
        ([0, 1], {}, "one list for each packet"),
        ([[0], [2, 1, 2]], {}, "packet 1 in slot 2 more than once"),
        ([[0]], {"jammed": [4]}, "a slot in jammed"),
        ([[0]], {"powers": [[1]]}, "only with capture"),
        ([[0]], {"capture": irsa.Capture(10, 3), "powers": [[1, 2]]}, "one number for each slot"),
        ([[0]], {"capture": irsa.Capture(10, 3), "powers": [[-1]]}, "not negative"),
    ],
)
def test_a_bad_frame_is_named(placements, options, message):
    with pytest.raises(ValueError, match=message):
        irsa.decode(4, placements, **options)
