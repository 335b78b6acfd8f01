"""What the default policy must achieve, on channels simpler than the benchmarks'."""

import numpy as np
import pytest

from modemtune.fixed import sigmoid
from modemtune.link.custom import CustomModel
from modemtune.schemes import Objective, ofdm_grid, rate_table
from tests.firmware.link_support import GRID, PREFIXES, SUBCARRIERS, box, share, traces

POPOTO = rate_table([80, 5120, 2560, 1280, 640, 10240])


def test_it_learns_in_tens_of_packets():
    assert share(traces(GRID, [box(1280, 250)], 100, range(8)), 50) > 0.85


def test_measurements_speed_the_start():
    measured = {"delay_spread_us": 17_000, "coherence_us": 45_000}
    informed, blind = (traces(GRID, [box(512, 450)], 15, range(16), o) for o in (measured, {}))
    assert share(informed) > share(blind) + 0.1


def test_it_recovers_from_a_sudden_change():
    assert share(traces(GRID, [box(2560, 100), box(768, 350)], 300), 400) > 0.85


def test_it_notices_a_better_channel():
    runs = traces(GRID, [box(512, 400), *[box(2560, 100)] * 5], 300)
    assert share(runs, 1400) > 0.9


def test_it_follows_drift():
    edges = zip(np.linspace(2800, 800, 30), np.linspace(80, 400, 30), strict=True)
    assert share(traces(GRID, [box(*edge) for edge in edges], 40), 100) > 0.85


@pytest.mark.parametrize("silent_phases", [1, 12])
def test_an_outage_costs_nothing_learned(silent_phases):
    good = box(1280, 250)
    runs = traces(GRID, [*[good] * 5, *[0 * good] * silent_phases, good], 50)
    assert share(runs, -45) > 0.88


def test_it_can_start_in_an_outage():
    good = box(1280, 250)
    assert share(traces(GRID, [0 * good, good], 400), -200) > 0.85


def test_it_finds_the_best_scheme_when_long_prefixes_fail():
    hill = 0.9 * np.exp(-(((SUBCARRIERS - 2000) / 900) ** 2) - ((PREFIXES - 200) / 120) ** 2)
    assert share(traces(GRID, [hill], 1500), 1000) > 0.88


def test_it_finds_a_lone_scheme_that_works():
    small = ofdm_grid([256, 512, 1024, 2048], [32, 64, 128, 256], 10_000)
    assert share(traces(small, [0.9 * (np.arange(16) == 9)], 500), 300) > 0.9


def test_a_faster_mode_may_be_the_sturdier():
    assert share(traces(POPOTO, [[0.9, 0.8, 0.05, 0.0, 0.9, 0.1]], 600), 300) > 0.9


@pytest.mark.parametrize(
    "feedback",
    [
        {"feedback_delay": 12},
        {"feedback_delay": 12, "feedback_ages": False},
        {"feedback_batch": 10},
        {"feedback_loss": 0.6},
    ],
    ids=str,
)
def test_imperfect_feedback(feedback):
    assert share(traces(GRID, [box(1280, 250)], 600, **feedback), 300) > 0.88


@pytest.mark.parametrize(
    ("subcarriers", "prefixes", "bandwidth_hz"),
    [
        ([1024], [64, 512], 1000),
        ([1024], range(0, 1000, 25), 500_000),
        ([2**i for i in range(5, 14)], [2**i for i in range(3, 11)], 12_000),
        ([3000, 90, 1000, 1100, 400], [700, 10, 300, 280], 4000),
        (range(64, 4097, 64), range(10, 641, 10), 25_000),
    ],
    ids=["two schemes", "one row", "powers of two", "out of order", "4096 schemes"],
)
def test_any_grid(subcarriers, prefixes, bandwidth_hz):
    schemes = ofdm_grid(subcarriers, prefixes, bandwidth_hz)
    n, prefix = np.array([schemes.ofdm(scheme) for scheme in range(len(schemes))]).T
    assert share(traces(schemes, [0.95 * ((n < 1500) & (prefix > 250))], 400), 200) > 0.88


def test_it_learns_the_mode_too():
    modes = [(1, 500, 1000), (2, 500, 1000), (2, 750, 1000), (4, 750, 1000)]
    schemes = ofdm_grid(GRID.subcarriers, GRID.prefixes, 25_000, modes)
    delivery = np.r_[box(2560, 100), box(2048, 150), box(1280, 250), 0 * box(0, 0)]
    assert share(traces(schemes, [delivery], 600), 300) > 0.85


def test_bits_per_joule_choose_the_least_power_that_works():
    schemes = rate_table([1000] * 4, [8000, 1000, 4000, 2000], Objective(512, per_joule=True))
    for run in traces(schemes, [[0.99, 0.1, 0.97, 0.9]], 400):
        assert np.bincount(run.choices[200:]).argmax() == 3


@pytest.mark.parametrize("policy", ["default", "ucb"])
def test_a_minimum_delivery_rate_holds(policy):
    delivery = np.array([0.99, 0.7, 0.9, 0.97, 0.98, 0.55])
    options = {"policy": policy, "min_delivery_milli": 800}
    choices = np.r_[
        *(run.choices[500:] for run in traces(POPOTO, [delivery], 1500, options=options))
    ]
    assert delivery[choices].mean() > 0.8
    assert np.bincount(choices).argmax() == 2


class Notch(CustomModel):
    """A modem that works only near one number of subcarriers."""

    def delivery(self, parameters, scheme):
        best = 1664 + parameters[0]
        return sigmoid(100 * (150 - abs(GRID.ofdm(scheme)[0] - best)))


def test_a_model_of_ones_own_helps_where_it_is_right():
    delivery = 1.0 * (SUBCARRIERS == 2304)
    own, default = (traces(GRID, [delivery], 40, range(6), o) for o in ({"model": Notch(1)}, {}))
    assert share(own) > max(0.6, share(default))
