"""The IRSA policies in the closed loop with the simulator."""

from collections import Counter

import numpy as np
import pytest

from modemtune.irsa import IrsaTuner
from modemtune_host.bench import irsa_fast
from modemtune_host.sim.irsa.compare import setup
from modemtune_host.sim.irsa.network import PAPER_FIG2, Network, Phase, mixtures
from modemtune_host.sim.loop import run

SIX = mixtures((2, 3, 8), 2)


def regret(network, policy="default", seeds=3):
    """Return the mean regret of each frame."""
    traces = [run(*setup(network, policy, seed), network.frames) for seed in range(seeds)]
    return np.mean([trace.possible - trace.earned for trace in traces], axis=0)


def rivals(network):
    return min(regret(network, policy, seeds=8).sum() for policy in ("bayes-ucb", "greedy"))


@pytest.mark.parametrize("policy", ["default", "bayes-ucb", "ucb", "asymptotic"])
def test_the_papers_first_network_wants_ten_packets(policy):
    tuner, world = setup(PAPER_FIG2, policy, seed=1)
    arm, _ = Counter(run(tuner, world, 1000).choices.tolist()).most_common(1)[0]
    assert tuner.packets(arm) == 10


@pytest.mark.parametrize(
    "options",
    [
        {"phases": [Phase(jam=0.3)]},
        {"phases": [Phase(fade=0.5)]},
        {"phases": [Phase(jam=0.3), Phase(), Phase(jam=0.3)]},
        {"phases": [Phase(jam=0.2)], "hold": 8},
        {"phases": [Phase(jam=0.2)], "choose_sources": True, "sources": 80},
        {"phases": [Phase(jam=0.2)], "utility": [0, 0, 0, 1000, 1000, 1000, 2500]},
        {"phases": [Phase(jam=0.2)], "utility": "linear", "weights": [9, 4, 1, 1, 1, 1, 1, 0]},
        {"phases": [Phase(jam=0.2)], "price_milli": 20},
    ],
    ids=str,
)
def test_the_default_loses_a_quarter_less_than_the_papers_policies(options, tmp_path):
    network = Network(**{"slots": 80, "sources": 8, "distributions": SIX, "frames": 600, **options})
    irsa_fast.store(network, tmp_path / "network")
    runs = irsa_fast.play([(tmp_path / "network", seed) for seed in range(16)], [{}])
    assert np.mean([each.regret for each in runs]) < 0.75 * rivals(network)


def test_it_loses_under_half_as_much_as_sources_come_and_go():
    phases = [Phase(jam=0.2, sources=sources) for sources in (8, 20, 4)]
    network = Network(80, 8, SIX, phases, frames=600)
    assert regret(network, seeds=2).sum() < rivals(network) / 2


@pytest.mark.parametrize(
    "network",
    [
        Network(60, 5, mixtures((1, 2, 4), 2), cancellation=False, frames=300),
        Network(12, 2, mixtures((1, 2, 3), 2), frames=300),
        Network(100, 10, SIX, [Phase(jam=1), Phase()], frames=600),
        Network(100, 10, SIX, [Phase(jam=1), *[Phase()] * 19], frames=300),
    ],
    ids=["no cancellation", "tiny", "after a long outage", "after a short one"],
)
def test_the_default_settles_on_the_best(network):
    assert regret(network)[-200:].mean() < 0.015


def test_a_dead_source_is_not_taken_for_a_bad_channel():
    living = Network(120, 9, SIX)
    tuner = IrsaTuner(120, 10, SIX)
    world = living.world(tuner, seed=1)
    losses = []
    for _ in range(300):
        outcome = world.play(tuner.choose())
        ((arm, decoded),) = outcome.reports
        tuner.observe(arm, [*decoded, 0])
        losses.append(outcome.possible - outcome.earned)
    assert np.mean(losses[100:]) < 0.015


def test_a_strategys_record_overrules_the_model():
    """Here the model's favourite loses packets for a reason that no condition explains."""
    replayed = []
    for seed in range(8):
        tuner = IrsaTuner(100, 10, [{3: 1}, {2: 1, 3: 1}], seed=seed)
        favourite, picks = tuner.choose(), []
        for _ in range(400):
            picks.append(arm := tuner.choose())
            packets = tuner.packets(arm)
            tuner.observe(arm, [packets // 2 if arm == favourite or packets > 7 else packets] * 10)
        replayed.append(picks[20:].count(favourite))
        assert tuner.packets(Counter(picks[-100:]).most_common(1)[0][0]) >= 6
    assert np.mean(replayed) <= 12  # an audit gives it another chance
