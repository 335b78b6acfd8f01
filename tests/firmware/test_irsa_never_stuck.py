"""Whatever the receiver and the traffic, the default IRSA policy ends near the best strategy."""

import numpy as np
import pytest

from modemtune.irsa import IrsaTuner, fitted
from modemtune.irsa.evidence import NONE, Evidence
from modemtune_host.bench import irsa_fast, regret
from modemtune_host.bench.ablate import MECHANISMS
from modemtune_host.irsa import Capture
from modemtune_host.sim.irsa import families
from modemtune_host.sim.irsa.network import Network, Phase, mixtures

FIVE = [{2: 75, 3: 25}, {3: 100}, {2: 50, 3: 28, 8: 22}, {1: 100}, {2: 100}]
CLEAN = Phase()


def played(network, path, seeds=2):
    irsa_fast.store(network, path / "network")
    return irsa_fast.play([(path / "network", seed) for seed in range(seeds)], [{}])


@pytest.mark.parametrize(("slots", "sources"), [(150, 10), (60, 30)])
@pytest.mark.parametrize(
    "phase",
    [
        Phase(activity=0.5),
        Phase(iterations=1),
        Phase(iterations=3),
        Phase(mud=2),
        Phase(jam=0.85),
        Phase(capture=Capture(20, 3)),
        Phase(capture=Capture(10, 6, residual=0.3)),
        Phase(fade=0.3, activity=0.8, iterations=2, mud=2),
    ],
    ids=lambda phase: ",".join(k for k, v in vars(phase).items() if v != getattr(Phase, k)),
)
def test_it_earns_95_percent_in_the_last_quarter(slots, sources, phase, tmp_path):
    """One run in fifty may end a little lower where causes are mixed, so the mean must do more."""
    runs = played(Network(slots, sources, FIVE, [phase], frames=3000), tmp_path, seeds=6)
    assert np.mean([run.stuck[0] for run in runs]) < 0.03


@pytest.mark.parametrize(
    ("slots", "sources", "phases"),
    [
        (60, 30, [CLEAN, Phase(mud=2), CLEAN]),  # K = 1 loses nothing either way
        (150, 10, [Phase(iterations=1), CLEAN, Phase(jam=0.5)]),  # single replicas cancel nothing
        (150, 10, [Phase(jam=1), Phase(activity=0.4), CLEAN]),
    ],
)
def test_it_is_back_within_500_frames_of_a_change(slots, sources, phases, tmp_path):
    for run in played(Network(slots, sources, FIVE, phases, frames=1800), tmp_path):
        assert run.stuck[0] < 0.05


@pytest.mark.parametrize(("name", "rivals"), [("no-cancel", 0), ("idle", 15), ("five-rounds", 29)])
def test_it_loses_at_most_one_more_than_the_best_published_policy(name, rivals, tmp_path):
    """The rivals' regrets are those of docs/benchmarks.md."""
    runs = played(regret.NETWORKS[name], tmp_path, seeds=8)
    assert np.mean([run.regret[0] for run in runs]) <= rivals + 1


@pytest.mark.parametrize("silent", [5, 15])
def test_the_load_follows_sources_that_fall_silent_and_return(silent):
    tuner = IrsaTuner(300, 20, FIVE[:2])

    def usual_packets(sending, frames):
        world = Network(300, sending, FIVE[:2]).world(tuner, seed=1)
        levels = []
        for _ in range(frames):
            ((arm, decoded),) = world.play(tuner.choose()).reports
            tuner.observe(arm, decoded + [0] * (20 - sending))
            levels.append(tuner.packets(arm))
        return np.median(levels[-100:])

    assert usual_packets(20, 200) == 11
    assert usual_packets(20 - silent, 300) >= 14
    assert usual_packets(20, 300) == 11


def test_a_trial_whose_feedback_never_comes_is_not_repeated():
    network = Network(60, 30, FIVE)
    tuner = IrsaTuner(**network.tuner_options())
    usual = tuner.choose()
    arms = []
    for _ in range(1000):
        arms.append(tuner.choose())
        if arms[-1] == usual:
            tuner.observe(usual, [1] * 30)
    assert 0 < sum(arm != usual for arm in arms) < 40


def test_only_audits_find_a_change_that_the_best_strategy_cannot_show(tmp_path):
    network = Network(200, 100, [{3: 1}], [CLEAN, Phase(mud=2)], frames=1200)
    irsa_fast.store(network, tmp_path / "network")
    (run,) = irsa_fast.play([(tmp_path / "network", 0)], [{}, MECHANISMS["irsa.audits"].off])
    assert run.stuck[0] < 0.05 < run.stuck[1]


@pytest.mark.parametrize("seed", [134, 143])
def test_an_audit_is_not_misled_by_what_its_strategy_earned_before_the_change(seed, tmp_path):
    for run in played(families.drawn("hidden-changes", seed), tmp_path, seeds=6):
        assert run.stuck[0] < 0.05


@pytest.mark.parametrize(
    ("slots", "sources", "degrees", "phase"),
    [
        (109, 18, (2, 4, 12), Phase(capture=Capture(7.3, 0, residual=0.28))),
        (235, 33, (2, 3, 8), Phase(activity=0.89, iterations=1, capture=Capture(9.6, -0.8))),
    ],
)
def test_capture_is_recognised_beside_another_cause(slots, sources, degrees, phase, tmp_path):
    network = Network(slots, sources, mixtures(degrees, 4), [phase], frames=1000)
    assert np.mean([run.stuck[0] for run in played(network, tmp_path, seeds=8)]) < 0.02


def late_picks(network, frames, luck=lambda tuner, arm, decoded: decoded):
    tuner = IrsaTuner(**network.tuner_options())
    world, picks = network.world(tuner, seed=1), []
    for _ in range(frames):
        ((arm, decoded),) = world.play(tuner.choose()).reports
        picks.append(arm)
        tuner.observe(arm, luck(tuner, arm, decoded))
    return np.array(picks[frames // 2 :])


def test_records_lead_to_a_strategy_that_no_guess_explains():
    """Here degree 12 gets everything through, though the other degrees meet heavy jamming."""
    network = Network(40, 8, [{1: 1}, {2: 1}, {12: 1}], [Phase(jam=0.6)])
    picks = late_picks(
        network, 400, lambda t, arm, got: [t.packets(arm)] * 8 if t.distribution(arm) == 2 else got
    )
    assert np.median(picks % 3) == 2


def test_exploration_goes_on_where_the_leader_is_far_fetched(monkeypatch):
    network = Network(100, 10, FIVE, [Phase(jam=0.5, iterations=1)])
    curious = len(set(late_picks(network, 1600)))
    monkeypatch.setattr(fitted, "CURIOSITY", 0)
    assert curious > len(set(late_picks(network, 1600)))


def test_a_record_that_is_not_played_is_forgotten_in_the_end():
    evidence = Evidence()
    for arm in 1, 2:
        evidence.add(arm, 10, lost=0, silent=0, worth=0)
    evidence.age(5 * fitted.MEMORY)
    assert [evidence.find(arm, 10) == NONE for arm in (1, 2)] == [True, False]
