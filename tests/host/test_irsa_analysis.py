"""Density evolution, finite-length estimates and the search."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modemtune_host import irsa
from modemtune_host.irsa import degrees
from modemtune_host.irsa.evolution import Ensemble
from modemtune_host.irsa.scaling import scaling_law

LIVA = {2: 0.5, 3: 0.28, 8: 0.22}
distributions = st.dictionaries(st.integers(2, 16), st.integers(1, 100), min_size=1, max_size=4)


@pytest.mark.parametrize(
    ("distribution", "mud", "expected"),
    [
        ({1: 0.01, 3: 0.99}, 1, 0),
        ({2: 1}, 1, 0.5),
        ({3: 1}, 1, 0.8185),
        ({2: 75, 3: 25}, 1, 0.6667),
        (LIVA, 1, 0.9386),
        ({2: 0.5631, 3: 0.0436, 5: 0.3933}, 1, 0.8879),  # stability binds before the fold
        # Half the mean degrees at which a random graph gains its 3-core and its 4-core.
        ({2: 1}, 2, 3.3509 / 2),
        ({2: 1}, 3, 5.1494 / 2),
    ],
)
def test_thresholds_match_known_values(distribution, mud, expected):
    assert irsa.threshold(distribution, mud) == pytest.approx(expected, abs=5e-5)


@settings(max_examples=25)
@given(distributions, st.integers(1, 4))
def test_iterating_succeeds_below_the_threshold_and_stalls_above(distribution, mud):
    loads = irsa.threshold(distribution, mud) * np.array([0.98, 1.02, 2])
    iterated = irsa.asymptotic_loss(distribution, loads, mud=mud, iterations=3000)
    assert iterated[0] < 1e-12 < 1e-5 < iterated[1]
    assert irsa.asymptotic_loss(distribution, loads, mud=mud) == pytest.approx(iterated, abs=1e-9)


def test_slotted_aloha_loses_one_minus_exp_minus_load():
    for load in (0, 1e-12, 0.3, 1, 100):
        assert irsa.asymptotic_loss({1: 1}, load) == pytest.approx(
            -math.expm1(-load), rel=1e-9, abs=0
        )


def test_the_scaling_law_predicts_where_and_how_widely_frames_stall():
    """Fit a normal law to the share of frames that stall, on either side of its centre."""
    from scipy.special import ndtri

    ensemble, slots = Ensemble({3: 1.0}), 2000
    spread, shift = scaling_law(ensemble, ensemble.folds[0])
    sources = np.array([1600, 1650])
    stalled = [(irsa.sample(slots, n, 1, {3: 1}, 4000).mean(axis=1) < 0.9).mean() for n in sources]
    slope, offset = np.polyfit(ndtri(stalled), sources / slots, 1)
    assert slope * slots**0.5 == pytest.approx(spread, rel=0.08)
    assert (irsa.threshold({3: 1}) - offset) * slots ** (2 / 3) == pytest.approx(shift, rel=0.15)


@pytest.mark.parametrize(
    ("distribution", "mud", "slots", "loads"),
    [
        ({3: 1}, 1, 200, [0.7, 0.75, 0.8, 0.9]),
        ({5: 1}, 1, 500, [0.65, 0.68, 0.72]),
        (LIVA, 1, 2000, [0.88, 0.9, 0.93, 1]),
        ({3: 1}, 2, 1000, [1.5, 1.53, 1.6]),
        ({1: 0.1, 3: 0.9}, 1, 1000, [0.3, 0.7, 0.85]),
    ],
)
def test_the_waterfall_is_within_a_factor_of_two_and_a_half(distribution, mud, slots, loads):
    for load, estimate in zip(loads, irsa.waterfall(distribution, slots, loads, mud), strict=True):
        result = irsa.simulate(slots, round(load * slots), 1, distribution, precision=0.1, mud=mud)
        assert 0.4 < estimate / result.loss_rate < 2.5


def test_a_shallow_fold_adds_no_loss_at_low_loads():
    assert irsa.waterfall({2: 0.74, 3: 0.26}, 200, 0.1) < 1e-9


@pytest.mark.parametrize(
    ("distribution", "mud", "slots", "load"),
    [({2: 1}, 1, 200, 0.3), (LIVA, 1, 200, 0.5), ({3: 1}, 1, 100, 0.2), ({2: 1}, 2, 100, 0.4)],
)
def test_the_error_floor_is_within_a_fifth(distribution, mud, slots, load):
    result = irsa.simulate(slots, round(load * slots), 1, distribution, precision=0.12, mud=mud)
    assert irsa.error_floor(distribution, slots, load, mud) == pytest.approx(result.loss_rate, 0.2)


@pytest.mark.parametrize(
    ("distribution", "mud", "slots", "packets"),
    [
        ({2: 75, 3: 25}, 1, 2636, 1747),  # at the stability bound
        ({3: 1}, 1, 182, 122),  # where the floor meets the waterfall
        ({2: 1}, 5, 12, 38),
        (LIVA, 1, 50, 35),
        ({1: 7, 2: 46, 3: 47}, 1, 81, 50),
    ],
)
def test_an_estimate_that_is_off_by_a_factor_of_two_is_refused(distribution, mud, slots, packets):
    arguments = distribution, slots, packets / slots, mud
    unchecked = irsa.waterfall(*arguments) + irsa.error_floor(*arguments)
    result = irsa.simulate(slots, packets, 1, distribution, precision=0.1, mud=mud)
    assert not 0.5 < unchecked / result.loss_rate < 2
    assert math.isnan(irsa.estimated_loss(*arguments))


@pytest.mark.parametrize("distribution", [{2: 1}, {3: 1}, {2: 75, 3: 25}, LIVA], ids=str)
@pytest.mark.parametrize("slots", [100, 400])
def test_both_ends_of_a_curve_are_estimated_and_all_within_a_factor_of_two(distribution, slots):
    loads = np.arange(5, 23) / 20
    estimates = irsa.estimated_loss(distribution, slots, loads)
    given = np.isfinite(estimates)
    assert given[0]
    assert given[-4:].all()
    for load, estimate in zip(loads[given], estimates[given], strict=True):
        result = irsa.simulate(slots, round(load * slots), 1, distribution, 10**6, precision=0.2)
        assert 0.5 < estimate / result.loss_rate < 2


def test_the_error_floor_counts_the_long_cycles_of_a_long_frame():
    result = irsa.simulate(50_000, 23_000, 1, {2: 1}, precision=0.15)
    assert irsa.estimated_loss({2: 1}, 50_000, 0.46) == pytest.approx(result.loss_rate, 0.25)


def test_the_error_floor_of_two_packets_is_exact():
    assert irsa.error_floor({2: 1, 3: 3}, 10, 0.2) == pytest.approx(0.25**2 / 45 + 0.75**2 / 120)


@pytest.mark.parametrize(("cap", "published"), [(4, 0.868), (6, 0.915), (8, 0.938), (16, 0.965)])
def test_the_search_reaches_livas_thresholds(cap, published):
    best = irsa.search(cap)
    assert max(best) <= cap
    assert published <= irsa.threshold(best) < 1


@settings(max_examples=10)
@given(distributions, st.integers(1, 3))
def test_no_distribution_beats_the_search_within_its_own_caps(distribution, mud):
    shares = degrees.normalise(distribution)
    mean, twos = degrees.mean_degree(shares) + 1e-9, shares.get(2, 0)
    best = irsa.search(max(shares), mud, max_mean_degree=mean, max_degree_2=twos)
    assert irsa.threshold(best, mud) > irsa.threshold(shares, mud) - 1e-4
    assert degrees.mean_degree(best) < mean + 1e-4
    assert best.get(2, 0) < twos + 1e-5


@given(distributions)
def test_a_written_distribution_reads_back(distribution):
    shares = degrees.normalise(distribution)
    assert degrees.parse(degrees.polynomial(shares)) == pytest.approx(shares, rel=1e-5)


@pytest.mark.parametrize("text", ["1:1, 3:3", ".25x + .75x^3", "x+3*x**3", "2.5e-1x^1+0.75 x3"])
def test_distributions_are_read_as_people_write_them(text):
    assert degrees.parse(text) == {1: 0.25, 3: 0.75}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: irsa.threshold({2: -1}), "weight for degree 2"),
        (lambda: irsa.threshold(LIVA, mud=0), "mud must"),
        (lambda: irsa.asymptotic_loss(LIVA, [0.5, -1]), "load must"),
        (lambda: irsa.waterfall(LIVA, 7, 0.5), "slots must"),
        (lambda: irsa.error_floor(LIVA, 100, math.nan), "load must"),
        (lambda: irsa.search(1), "max_degree must"),
        (lambda: irsa.search(8, max_mean_degree=2.2, max_degree_2=0.5), "at least 2.5"),
    ],
)
def test_nonsense_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
