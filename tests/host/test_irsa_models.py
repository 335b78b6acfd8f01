"""Each model against a result that was reached another way."""

import math
from itertools import combinations, product

import numpy as np
import pytest

from modemtune_host import irsa
from modemtune_host.bench import textbook
from modemtune_host.reference import peeling

LIVA = {2: 0.5, 3: 0.28, 8: 0.22}


def assert_covers(interval, truth, widths=1.0):
    """Allow the 95% interval `widths` times its half-width more on each side: 4 sigma."""
    low, high = interval
    slack = widths * (high - low) / 2
    assert low - slack <= truth <= high + slack


def subsets(items, chance):
    """Yield each subset that keeping every item with `chance` can leave, and its probability."""
    for size in range(len(items) + 1):
        if weight := chance**size * (1 - chance) ** (len(items) - size):
            yield from ((subset, weight) for subset in combinations(items, size))


def source_outcomes(model):
    """Return the probability of each way in which one source's replicas can arrive."""
    outcomes = {(): 1 - model.activity} if model.activity < 1 else {}
    slots = range(model.slots)
    for degrees in product(model.distribution, repeat=model.packets):
        ways = list(product(*(combinations(slots, degree) for degree in degrees)))
        if model.distinct_slots:
            ways = [way for way in ways if len(set().union(*way)) == sum(degrees)]
        chance = model.activity * math.prod(model.distribution[d] for d in degrees) / len(ways)
        for way in ways:
            for arrivals in product(*(subsets(packet, 1 - model.fade) for packet in way)):
                arrived, weights = zip(*arrivals, strict=True)
                outcomes[arrived] = outcomes.get(arrived, 0) + chance * math.prod(weights)
    return outcomes


def enumerate_frames(model):
    """Return the exact throughput and utility, by decoding every possible frame in Python."""
    cap = model.iterations if model.cancellation else 1
    delivered = utility = 0
    for frame in product(source_outcomes(model).items(), repeat=model.sources):
        placements = [packet for packets, _ in frame for packet in packets]
        for jammed, chance in subsets(range(model.slots), model.jam):
            decoded = peeling.peel(placements, peeling.detection(model.mud), cap, jammed)
            chance *= math.prod(weight for _, weight in frame)
            delivered += chance * sum(decoded)
            utility += chance * math.log1p(sum(decoded[: len(frame[0][0])]))
    return delivered / model.slots, utility


@pytest.mark.parametrize(
    ("sources", "packets", "options"),
    [
        (3, 1, {}),
        (3, 1, {"iterations": 2}),
        (3, 1, {"cancellation": False}),
        (3, 1, {"activity": 0.6}),
        (3, 1, {"fade": 0.3}),
        (3, 1, {"jam": 0.2}),
        (2, 2, {}),
        (2, 2, {"distinct_slots": True}),
        (2, 2, {"mud": 2}),
        (2, 2, {"distinct_slots": True, "fade": 0.2, "activity": 0.5}),
        (3, 1, {"mud": 2, "jam": 0.3, "iterations": 1}),
    ],
    ids=str,
)
def test_small_frames_match_enumeration(sources, packets, options):
    model = irsa.Model(4, sources, packets, {1: 0.3, 2: 0.7}, **options)
    throughput, utility = enumerate_frames(model)
    result = irsa.run(model, 1_000_000, threads=1)
    loss = 1 - throughput / model.load
    assert_covers(result.throughput_interval, throughput)
    assert_covers(result.utility_interval, utility)
    assert_covers(result.loss_interval, loss)
    assert_covers(result.replicas_interval, 1.7 / (1 - loss))


def test_six_slots_match_the_exact_fraction():
    result = irsa.simulate(6, 4, 1, {2: 0.25, 3: 0.75}, 4_000_000)
    assert_covers(result.loss_interval, 2899571 / 11059200)


@pytest.mark.parametrize(
    ("distribution", "losses"),
    [
        ({2: 1}, [0.00672, 0.03746, 0.2528, 0.4076, 0.5348]),
        (LIVA, [0.001076, 0.002683, 0.009145, 0.04350, 0.4788]),
    ],
)
def test_losses_match_those_published_with_irsa_python(distribution, losses):
    for sources, published in zip([60, 100, 140, 160, 180], losses, strict=True):
        result = irsa.simulate(200, sources, 1, distribution, 60_000, iterations=20)
        assert_covers(result.loss_interval, published)


def test_lifting_the_iteration_cap_lowers_the_loss():
    assert_covers(irsa.simulate(200, 160, 1, LIVA, 100_000).loss_interval, 0.0397)


@pytest.mark.parametrize("mud", [1, 2, 4])
def test_slotted_aloha_is_binomial(mud):
    chance = 0.4 / 50
    success = sum(math.comb(199, k) * chance**k * (1 - chance) ** (199 - k) for k in range(mud))
    result = irsa.simulate(50, 200, 1, {1: 1}, 30_000, activity=0.4, mud=mud)
    assert_covers(result.loss_interval, 1 - success)


@pytest.mark.parametrize(
    ("slots", "sources", "packets", "degree"),
    [
        *[(9, 3, 1, 4), (12, 4, 1, 5), (20, 5, 1, 8), (24, 4, 1, 16), (30, 4, 1, 17)],
        *[(50, 3, 1, 40), (30, 3, 4, 3), (70_000, 9_000, 1, 16), (70_000, 2_000, 3, 24)],
    ],
)
def test_placement_is_uniform_at_any_degree(slots, sources, packets, degree):
    """Without cancellation, inclusion and exclusion over a packet's clean slots is exact."""
    run = packets * degree
    loss = sum(
        (-1) ** clean
        * math.comb(degree, clean)
        * (math.comb(slots - clean, run) / math.comb(slots, run)) ** (sources - 1)
        for clean in range(degree + 1)
    )
    options = {"distinct_slots": True, "cancellation": False}
    result = irsa.simulate(slots, sources, packets, {degree: 1}, 4_000_000 // slots, **options)
    assert 0.01 < loss < 0.99
    assert_covers(result.loss_interval, loss)


@pytest.mark.parametrize("options", [{}, {"fade": 0.15}, {"jam": 0.2}], ids=str)
def test_utility_matches_the_textbook_decoder(options):
    model = irsa.Model(300, 20, 11, LIVA, **options)
    utility = np.log(textbook.sample(model, 10_000, seed=1) + 1.0).mean()
    assert_covers(irsa.run(model, 10_000).utility_interval, utility, widths=2)


@pytest.mark.parametrize(
    ("load", "options"),
    [
        (1.0, {}),
        (0.8, {"iterations": 5}),
        (0.5, {"cancellation": False}),
        (0.7, {"fade": 0.2, "jam": 0.1}),
        (1.7, {"mud": 2}),
    ],
)
def test_a_long_frame_matches_density_evolution(load, options):
    result = irsa.simulate(100_000, round(load * 100_000), 1, LIVA, 12, **options)
    assert_covers(result.loss_interval, irsa.asymptotic_loss(LIVA, load, **options))


def test_a_million_slots_decode_up_to_the_threshold():
    assert irsa.simulate(1_000_000, 930_000, 1, LIVA, 1).loss_rate < 1e-3
    assert irsa.simulate(1_000_000, 945_000, 1, LIVA, 1).loss_rate > 0.5


@pytest.mark.parametrize("threshold_db", [-3, 3])
def test_rayleigh_capture_in_slotted_aloha_has_a_closed_form(threshold_db):
    needed = 10 ** (threshold_db / 10)
    success = math.exp(-needed / 10) * (1 - needed / (1 + needed) / 20) ** 29
    capture = irsa.Capture(10, threshold_db)
    result = irsa.simulate(20, 30, 1, {1: 1}, 50_000, capture=capture, cancellation=False)
    assert_covers(result.loss_interval, 1 - success)


def test_imperfect_cancellation_matches_frames_drawn_in_python():
    rng, losses = np.random.default_rng(1), []
    for _ in range(3000):
        placements = [rng.permutation(6)[:2].tolist() for _ in range(8)]
        rule = peeling.capture(rng.exponential(size=(8, 6)).item, 0.01, 10**0.3, 0.1)
        losses.append(1 - np.mean(peeling.peel(placements, rule)))
    rough, perfect = (
        irsa.simulate(6, 8, 1, {2: 1}, 50_000, capture=irsa.Capture(20, 3, residual)).loss_rate
        for residual in (0.1, 0)
    )
    allowed = 4 * np.std(losses) / len(losses) ** 0.5
    assert rough == pytest.approx(np.mean(losses), abs=allowed)
    assert perfect < rough - 2 * allowed


@pytest.mark.parametrize(("threshold_db", "mud"), [(3, 1), (-1, 2), (-4, 3)])
@pytest.mark.parametrize(("slots", "frames"), [(100, 500), (70_000, 1)])
def test_capture_with_equal_powers_is_detection(threshold_db, mud, slots, frames):
    arguments = slots, slots * mud, 1, LIVA, frames
    capture = irsa.Capture(40, threshold_db, rayleigh=False)
    assert np.array_equal(
        irsa.sample(*arguments, capture=capture), irsa.sample(*arguments, mud=mud)
    )


@pytest.mark.parametrize(
    ("slots", "packets", "distribution", "options"),
    [
        (70_000, 140_000, {3: 1}, {"mud": 2}),
        (70_000, 70_000, {2: 1, 4: 1}, {"jam": 0.1}),
        (70_000, 200_000, {2: 1, 3: 1}, {"fade": 0.85}),
        (70_000, 60_000, {2: 9, 20: 1}, {}),
    ],
)
def test_a_large_frame_follows_density_evolution(slots, packets, distribution, options):
    result = irsa.simulate(slots, packets, 1, distribution, 10, **options)
    expected = irsa.asymptotic_loss(distribution, packets / slots, **options)
    assert result.loss_rate == pytest.approx(expected, abs=0.004)


def test_slots_that_hold_more_packets_than_a_cell_can_count_yield_none():
    """With 2^22 packets a cell has 9 bits, and these slots expect 513 packets each."""
    assert irsa.simulate(8176, 2**22, 1, {1: 1}, 1).loss_rate == 1


@pytest.mark.parametrize("snr_db", [-10, 0, 10, 40])
def test_a_lone_replica_fades_as_rayleigh_has_it(snr_db):
    result = irsa.simulate(1, 1, 1, {1: 1}, 2_000_000, capture=irsa.Capture(snr_db, 0))
    outage = -math.expm1(-(10 ** (-snr_db / 10)))
    assert abs(result.loss_rate - outage) < 4 * (outage * (1 - outage) / result.frames) ** 0.5
