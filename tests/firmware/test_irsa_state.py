from pathlib import Path

import numpy as np
import pytest

from modemtune import state
from modemtune.irsa import POLICIES, IrsaTuner, saving
from modemtune.irsa.tuner import RECENT
from modemtune_host.sim.irsa.network import Network, Phase
from modemtune_host.sim.loop import run

SAMPLE = Path(__file__).parent / "samples" / "irsa-v1.state"
JAMMED = Network(100, 10, [{2: 75, 3: 25}, {3: 100}, {2: 2, 3: 1, 8: 1}], [Phase(jam=0.3)])


def new(**options):
    return IrsaTuner(**{**JAMMED.tuner_options(), **options})


def trained(frames, **options):
    tuner = new(**options)
    run(tuner, JAMMED.world(tuner, seed=1), frames)
    return tuner


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("frames", [0, 7, 150])
def test_a_restored_tuner_continues_identically(policy, frames):
    tuner = trained(frames, policy=policy, hold=3, seed=5)
    twin = new(policy=policy, hold=3, sources=4)
    twin.restore(tuner.save())
    ours, theirs = (run(t, JAMMED.world(t, seed=2), 100).choices.tolist() for t in (tuner, twin))
    assert ours == theirs
    assert tuner.save() == twin.save()


def test_the_default_learns_from_another_policys_evidence():
    """32 frames of as many arms may not tell jamming from a hasty receiver, so most must do."""
    regrets = []
    for seed in range(15):
        teacher, tuner = new(policy="ucb", seed=seed), new()
        run(teacher, JAMMED.world(teacher, seed + 1), 60)
        tuner.restore(teacher.save())
        trace = run(tuner, JAMMED.world(tuner, 0), 10)
        regrets.append((trace.possible - trace.earned).mean())
    assert np.median(regrets) < 0.05


def test_a_published_policy_counts_the_defaults_evidence():
    tuner = new(policy="greedy")
    tuner.restore(trained(60).save())
    assert sum(tuner.policy.counts) == tuner.arms + RECENT


@pytest.mark.parametrize("options", [{}, {"utility": "linear"}, {"price_milli": 1}])
def test_the_first_releases_sample_opens(options):
    """It holds 200 frames of JAMMED. Never write it anew: every later release must read it."""
    tuner = new(sources=3, **options)
    tuner.restore(SAMPLE.read_bytes())
    assert tuner.sources(0) == 10
    assert tuner.packets(tuner.choose()) < new(**options).packets(new(**options).choose())


def test_the_first_releases_published_policy_keeps_all_that_it_learned():
    """The sample holds 200 frames of JAMMED under bayes-ucb. Never write it anew."""
    tuner = new(policy="bayes-ucb")
    tuner.restore(SAMPLE.with_name("irsa-bayes-ucb-v1.state").read_bytes())
    assert sum(tuner.policy.counts) == tuner.arms + 200
    assert tuner.policy.frames[0] == 201


def refused(data, message):
    tuner = trained(20)
    before = tuner.save()
    with pytest.raises(ValueError, match=message):
        tuner.restore(data)
    assert tuner.save() == before


def test_any_damage_is_refused():
    data, tuner = trained(30).save(), trained(5)
    before = tuner.save()
    for at in range(0, len(data), 7):
        for damaged in data[:at], data[:at] + bytes([data[at] ^ 16]) + data[at + 1 :]:
            with pytest.raises(ValueError, match=r"damaged|not a saved"):
                tuner.restore(damaged)
    assert tuner.save() == before


@pytest.mark.parametrize(
    "other",
    [{"slots": 101}, {"distributions": [{3: 1}]}, {"choose_sources": 1}, {"cancellation": 0}],
)
def test_a_state_for_other_arms_is_refused(other):
    refused(new(**other).save(), "made for other")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda evidence, derived: evidence[0].__setitem__(0, 0),
        lambda evidence, derived: evidence[1].__setitem__(1, 3),
        lambda evidence, derived: evidence[1].__setitem__(3, 1000),
        lambda evidence, derived: evidence.pop(),
        lambda evidence, derived: derived.pop(),
        lambda evidence, derived: derived[-1].pop(),
        lambda evidence, derived: derived[-1].append(0),
        lambda evidence, derived: derived[2].__setitem__(0, 1 << 16),
    ],
)
def test_impossible_contents_are_refused(spoil):
    source = trained(30)
    source.set_sources(5)
    made_for = saving._made_for(source.goal)
    policy, evidence, derived = state.unseal(source.save(), state.IRSA, made_for)
    spoil(evidence, derived)
    refused(state.seal(state.IRSA, made_for, policy, evidence, derived), "damaged")


def test_weights_must_match_the_saved_sources():
    with pytest.raises(ValueError, match="has 10 sources"):
        new(sources=2, weights=[1, 2]).restore(new().save())
