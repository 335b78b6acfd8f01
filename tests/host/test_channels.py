from dataclasses import replace

import numpy as np
import pytest

from modemtune.schemes import Objective, ofdm_grid, rate_table
from modemtune_host.sim.link import catalogue, channels, families, physics
from modemtune_host.sim.link.channels import Link

SURE = Link(rate_table([100, 200, 400]), [np.array([1.0, 1.0, 0.0])], packets_per_phase=10)


def reports(link, choices, seed=0):
    world = link.world(seed)
    return [list(world.play(choice).reports) for choice in choices]


def test_the_papers_optimum_on_our_grid():
    link = channels.paper()
    assert len(link.schemes) == 480
    assert link.rewards(0).max() == pytest.approx(18_585, abs=1)


def test_the_papers_optimum_over_all_settings():
    schemes = ofdm_grid(range(700, 900), range(245, 260), 25_000)
    delivery = physics.sharp_edges(physics.Grid.of(schemes), 0.010, 0.070, 700, 700, 1)
    rewards = Link(schemes, [delivery]).rewards(0)
    assert schemes.ofdm(int(rewards.argmax())) == (777, 251)
    assert rewards.max() == pytest.approx(18_670, abs=5)


def test_outcomes_follow_the_probabilities():
    link = replace(SURE, phases=[np.array([0.3, 0, 0])], feedback_loss=0.25)
    heard = [report for step in reports(link, [0] * 8000) for report in step]
    assert len(heard) / 8000 == pytest.approx(0.75, abs=0.02)
    assert np.mean([delivered for _, delivered, _, _ in heard]) == pytest.approx(0.3, abs=0.02)


def test_late_feedback_carries_its_age():
    late = replace(SURE, feedback_delay=2)
    assert reports(late, [0, 2, 1, 1]) == [[], [], [(0, 1, 1, 2)], [(2, 0, 1, 2)]]
    assert reports(replace(late, feedback_ages=False), [0, 2, 1])[2] == [(0, 1, 1, 0)]


def test_a_batch_reports_each_scheme_once():
    batched = replace(SURE, feedback_batch=4, feedback_delay=1)
    assert reports(batched, [0, 2, 0, 2, 1]) == [[]] * 4 + [[(0, 2, 2, 2), (2, 0, 2, 1)]]


def test_phases_follow_each_other_and_the_last_one_stays():
    world = replace(SURE, phases=np.array([[1, 1, 0], [1, 0, 0]]), packets_per_phase=2).world(0)
    outcomes = [world.play(1) for _ in range(7)]
    assert [(o.earned, o.possible) for o in outcomes] == [(200, 200)] * 2 + [(0, 100)] * 5


def test_a_scheme_under_the_floor_earns_nothing_unless_all_are():
    link = replace(SURE, phases=[np.array([0.9, 0.6, 0.5])], min_delivery=0.8)
    assert link.rewards(0).tolist() == [90, 0, 0]
    assert replace(link, min_delivery=0.95).rewards(0).tolist() == [90, 120, 200]


def test_worth_counts_overheads_and_energy():
    objective = Objective(1000, preamble_ms=1000, turnaround_ms=2000, per_joule=True, listen_mw=500)
    link = Link(rate_table([1000], [2000], objective), [np.ones(1)])
    assert (link.worth.tolist(), link.unit) == ([1000 / (2 * 2 + 2 * 0.5)], "bit/J")


@pytest.mark.parametrize(
    "change",
    [
        {"phases": []},
        {"phases": [np.ones(2)]},
        {"phases": [np.array([0, np.nan, 1])]},
        {"phases": [np.array([0, 1.5, 1])]},
        {"feedback_batch": 0},
        {"feedback_loss": 2},
    ],
)
def test_a_senseless_link_is_refused(change):
    with pytest.raises(ValueError, match=r"phases|probabilities|feedback"):
        replace(SURE, **change)


@pytest.mark.parametrize("echo", [12, 24, 40])
def test_sinr_matches_a_simulated_ofdm_receiver(echo):
    subcarriers, prefix, gain, symbols = 64, 16, 0.5, 2000
    rng = np.random.default_rng(1)
    data = 1j ** rng.integers(4, size=(symbols, subcarriers))
    blocks = np.fft.ifft(data)
    sent = np.hstack([blocks[:, -prefix:], blocks]).ravel()
    heard = (sent + gain * np.roll(sent, echo)).reshape(symbols, -1)[:, prefix:]
    received = np.fft.fft(heard)
    response = (received / data).mean(axis=0)
    interference = np.mean(abs(received - response * data) ** 2) / (1 + gain**2)
    measured = np.mean(abs(response) ** 2) / (1 + gain**2) / (interference + 0.001)

    grid = physics.Grid.of(ofdm_grid([subcarriers], [prefix], 1000))
    assert physics.sinr(grid, [0, echo / 1000], [1, gain**2], 0, 30) == pytest.approx(
        measured, 0.03
    )


def test_a_long_profile_is_binned_without_changing_the_sinr():
    grid = physics.Grid.of(families.wide_grid())
    delays = np.linspace(0, 0.05, 5000)
    powers = np.exp(-delays / 0.005)
    binned = physics.as_received(delays + 0.7, powers)
    assert len(binned[0]) == 256
    exact = physics.sinr(grid, delays, powers, 2, 20)
    assert physics.sinr(grid, *binned, 2, 20) == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize("name", catalogue.FAMILIES)
def test_a_family_gives_a_usable_link_and_the_same_run_twice(name):
    first, second = (families.draw(name, catalogue.FAMILIES[name], 5) for _ in range(2))
    best = int(first.link.rewards(0).argmax())
    runs = [[list(world.play(best).reports) for _ in range(100)] for world in (first, second)]
    assert runs[0] == runs[1]
    assert sum(report[1] for step in runs[0] for report in step) > 10
