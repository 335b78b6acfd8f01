"""What the default policy must achieve on rate tables."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modemtune.fixed import ONE
from modemtune.link import LinkTuner
from modemtune.schemes import rate_table
from tests.firmware.link_support import share, traces

RATES = np.array([300, 600, 1200, 1800, 2400, 3600, 4800, 9600])
LADDER = rate_table(RATES.tolist())
packets = st.lists(st.tuples(st.integers(0, 11), st.integers(0, 1)), max_size=30)


def up_to(rate, height=0.95):
    return height * (rate >= RATES)


def test_it_learns_in_tens_of_packets():
    assert share(traces(LADDER, [up_to(1800)], 80, range(8)), 30) > 0.9


def test_dead_rates_are_seldom_retried_while_the_link_fades():
    fading = [up_to(2400, height) for height in (0.9, 0.6, 0.8, 0.45, 0.95) * 4]
    for run in traces(LADDER, fading, 200, range(2)):
        assert (RATES[run.choices[1000:]] > 2400).mean() < 0.015


def test_it_follows_an_edge_that_moves():
    edges = [1200, 1800, 2400, 3600, 4800, 3600, 2400, 1800, 1200, 600]
    assert share(traces(LADDER, map(up_to, edges), 150, range(12))) > 0.78


@pytest.mark.parametrize("steady_phases", [1, 12])
def test_it_notices_a_better_link(steady_phases):
    phases = [*[up_to(1200)] * steady_phases, *[up_to(4800)] * 2]
    assert share(traces(LADDER, phases, 500, range(2)), -500) > 0.9


def test_it_steps_down_at_once_from_a_rate_that_has_died():
    assert share(traces(LADDER, [up_to(4800), up_to(600)], 400), 450, 550) > 0.85


@pytest.mark.parametrize("silent_phases", [1, 12])
def test_an_outage_costs_little(silent_phases):
    good = up_to(2400)
    runs = traces(LADDER, [*[good] * 6, *[0 * good] * silent_phases, good, good], 50)
    assert share(runs, -70) > 0.85


def test_it_finds_a_fast_rate_beyond_dead_ones():
    assert share(traces(LADDER, [[0.9, 0.9, 0.9, 0, 0, 0, 0.8, 0]], 600), 300) > 0.9


def test_it_copes_where_every_rate_mostly_fails():
    assert share(traces(LADDER, [up_to(2400, 0.2)], 1000), 300) > 0.85


@pytest.mark.parametrize(
    "feedback",
    [{"feedback_delay": 12}, {"feedback_batch": 100}, {"feedback_loss": 0.6}],
    ids=str,
)
def test_imperfect_feedback(feedback):
    assert share(traces(LADDER, [up_to(3600)], 3000, range(2), **feedback), 1500) > 0.9


def test_an_old_batch_counts_for_less():
    counts = []
    for age in (0, 500):
        tuner = LinkTuner(LADDER)
        tuner.observe(7, 0, sent=40, age=age)
        counts.append(tuner.policy.evidence(7)[1])
    assert 0 < counts[1] < counts[0] / 4


def test_ancient_reports_count_for_nothing_but_a_long_delay_still_teaches():
    tuner = LinkTuner(LADDER)
    tuner.observe(7, 100, sent=100)
    for age, believed in (10**6, False), (300, True):
        for _ in range(200):
            tuner.observe(7, 0, age=age)
        assert (tuner.estimate(7) < ONE // 2) == believed


@pytest.mark.parametrize(("limit", "value"), [("pin", 0), ("cap", 1200), ("mask", [7])])
@pytest.mark.parametrize("delivered", [0, 1])
def test_a_limit_set_while_a_packet_is_in_flight_holds(limit, value, delivered):
    tuner = LinkTuner(LADDER)
    for _ in range(100):
        tuner.observe(tuner.choose(), 1)
    getattr(tuner, limit)(value)
    for _ in range(100):
        tuner.observe(7, delivered)
        assert tuner.allows(tuner.choose())


def test_a_minimum_delivery_rate_survives_an_outage():
    phases = [up_to(9600, 1), up_to(0), up_to(600, 1)]
    assert share(traces(LADDER, phases, 200, options={"min_delivery_milli": 900}), -150) > 0.8


def test_a_silence_is_searched_scheme_by_scheme():
    phases = [1.0 * (np.arange(64) == lone) for lone in (42, 0)]
    assert share(traces(rate_table([1000] * 64), phases, 400, [0]), -150) > 0.9


@pytest.mark.parametrize("count", [1, 2, 64, 65, 300])
def test_any_length(count):
    rates = np.geomspace(500, 10_000, count).round().astype(int)
    assert share(traces(rate_table(rates.tolist()), [0.95 * (rates < 3000)], 600), 300) > 0.85


@given(packets, st.integers(0, 6))
def test_a_restored_tuner_continues_identically(outcomes, choices):
    tuner, copy = (
        LinkTuner(LADDER, min_delivery_milli=500),
        LinkTuner(LADDER, 9, "default", 0, 0, 500),
    )
    for scheme, delivered in outcomes:
        tuner.observe(scheme % len(RATES), delivered)
    for _ in range(choices):
        tuner.observe(tuner.choose(), 1)
    copy.restore(tuner.save())
    for step in range(20):
        scheme = tuner.choose()
        assert copy.choose() == scheme
        for each in tuner, copy:
            each.observe(scheme, step % 3 > 0)


def test_the_version_1_sample_opens():
    """The ensemble wrote this sample. It stands for states on users' boards: never rewrite it."""
    tuner = LinkTuner(LADDER)
    tuner.restore(Path(__file__).with_name("samples").joinpath("link-table-v1.state").read_bytes())
    assert (tuner.pinned, tuner.rate_cap, tuner.masked) == (None, 4800, (0,))
    counts = {row.scheme: (row.delivered, row.lost) for row in tuner.explain(8).rows if row.lost}
    assert counts == {2: (19, 1), 4: (36, 4), 5: (1, 19), 6: (0, 12)}
    assert tuner.choose() == 4
