"""No table, span of rates or change of the link holds the default policy on a bad scheme."""

import numpy as np
import pytest
from scipy.special import expit

from modemtune.link import POLICIES, LinkTuner
from modemtune.schemes import Objective, frame_table, ofdm_grid, rate_table
from tests.firmware.link_support import share, traces


@pytest.mark.parametrize("good_packets", [0, 200, 2000])
@pytest.mark.parametrize("objective", [None, Objective(1024, turnaround_ms=3000)])
@pytest.mark.parametrize("rates", [[58, 240, 800, 1290, 2353], [80, 640, 1280, 2560, 5120, 10240]])
def test_a_fade_that_leaves_only_the_slowest_costs_12_packets_at_most(
    rates, objective, good_packets
):
    tuner = LinkTuner(rate_table(rates, objective=objective), seed=1)
    for _ in range(good_packets):
        tuner.observe(tuner.choose(), 1)
    lost = 0
    while (scheme := tuner.choose()) and lost < 99:
        tuner.observe(scheme, 0)
        lost += 1
    assert lost <= 12


@pytest.mark.parametrize("batch", [1, 11])
def test_a_fade_after_a_long_steady_run_is_not_taken_for_an_outage_for_ever(batch):
    rng = np.random.default_rng(1)
    tuner = LinkTuner(frame_table([(1024, ms) for ms in (3300, 300, 500, 900, 1700, 200)]))
    steady, faded = [1, 0.95, 0.97, 0.98, 0.99, 0], [1, 0, 0, 0.95, 0.98, 0]
    for _ in range(3000 // batch):
        scheme = tuner.choose()
        tuner.observe(scheme, int(rng.binomial(batch, steady[scheme])), batch)
    lost = 0
    while not faded[scheme := tuner.choose()] and lost < 999:
        tuner.observe(scheme, 0, batch)
        lost += batch
    assert lost <= 12 + 3 * batch


@pytest.mark.parametrize(
    "schemes",
    [
        rate_table([80, 62_500]),
        rate_table([80, 640, 2560, 10_240, 62_500]),
        rate_table([1, 10**9]),
        rate_table(np.geomspace(80, 10**6, 200).round().astype(int).tolist()),
        ofdm_grid([16, 256, 4096], [2000, 10], 25_000),
    ],
    ids=len,
)
def test_a_faint_hope_of_a_fast_scheme_does_not_starve_the_slow_one(schemes):
    delivery = 0.95 * (np.arange(len(schemes)) == 0)
    (run,) = traces(schemes, [delivery], 2000, [1])
    assert delivery[run.choices[1000:]].mean() >= 0.88


def test_it_earns_in_the_fades_of_a_link_that_is_mostly_good():
    rates, needs = [250, 440, 980, 1760, 3125, 5470], np.arange(-20, -7, 2.5)
    clear, faded = (0.95 * expit((snr_db - needs) / 0.6) for snr_db in (0, -16))
    runs = traces(rate_table(rates), ([clear] * 3 + [faded] * 2) * 10, 20)
    fading = np.arange(1000) % 100 >= 60
    assert np.mean([run.earned[fading].sum() / run.possible[fading].sum() for run in runs]) > 0.55


def test_it_gets_packets_through_at_the_edge_of_the_range_from_a_cold_start():
    schemes = rate_table([58, 240, 800, 1290, 2353], needed_snr_db=[-7, -1, 4, 7, 16])
    assert share(traces(schemes, [[0.95, 0, 0, 0, 0]], 20)) > 0.5


def test_a_long_frame_that_often_fails_can_be_the_best():
    schemes = frame_table([(1008, 3200), (4080, 4800)], objective=Objective(turnaround_ms=3000))
    runs = traces(schemes, [[0.95, 0.4]], 1000)
    assert np.mean([run.reward for run in runs]) == pytest.approx(209, abs=2)


def test_schemes_of_one_rate_are_told_apart():
    runs = traces(rate_table([2400] * 3 + [4800] * 3), [[0.65, 0.75, 0.98, 0, 0, 0.625]], 1000)
    assert min(run.share for run in runs) > 0.88


@pytest.mark.parametrize(
    ("rates", "delivery", "floor", "policy"),
    [
        (range(1000, 100_001, 1000), [1] * 10 + [0.85] * 90, 950, "default"),
        *(
            ([80, 640, 1280, 2560, 5120, 10240], [1, 1, 0.97, 0.88, 0.78, 0.7], floor, policy)
            for policy in POLICIES
            if "+" not in policy
            for floor in (900, 990)
        ),
    ],
)
def test_a_minimum_delivery_is_kept_within_10(rates, delivery, floor, policy):
    options = {"policy": policy, "min_delivery_milli": floor}
    (run,) = traces(rate_table(rates), [delivery], 4000, [1], options)
    assert 1000 * np.take(delivery, run.choices[1000:]).mean() >= floor - 10


@pytest.mark.parametrize(("floor", "batch"), [(900, 1), (950, 1), (950, 8)])
def test_a_minimum_delivery_does_not_hold_it_on_the_slowest_scheme(floor, batch):
    schemes = rate_table([80, 5120, 2560, 1280, 640, 10240], objective=Objective(8192, 250, 500))
    options = {"min_delivery_milli": floor}
    runs = traces(
        schemes, [[0.99, 0, 0, 0.99, 0.99, 0]], 2000, range(3), options, feedback_batch=batch
    )
    assert share(runs, 1000) > 0.85


@pytest.mark.parametrize("pause_s", [600, 3600])
def test_long_pauses_do_not_make_it_forget_which_schemes_keep_failing(pause_s):
    tuner = LinkTuner(rate_table([80, 640, 1280, 2560, 5120, 10240], objective=Objective(1024)))
    choices = []
    for _ in range(300):
        choices.append(tuner.choose())
        tuner.observe(choices[-1], choices[-1] == 0)
        tuner.elapse(1000 * pause_s)
    assert choices[100:].count(0) >= 0.88 * 200
