"""The IRSA firmware's arithmetic against float64, and its finite-length model against frames."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from modemtune.fixed import zeros
from modemtune.irsa import IrsaTuner, causes, evidence, evolution
from modemtune.irsa.degrees import pack
from modemtune.irsa.goal import FULL, Goal
from modemtune.irsa.model import Model
from modemtune.irsa.wide import scale
from modemtune_host import irsa
from modemtune_host.reference import irsa as reference
from modemtune_host.sim.irsa import rivals as irsa_rivals
from modemtune_host.sim.irsa.network import Network, Phase


def distributions(lowest=1):
    return st.dictionaries(st.integers(lowest, 16), st.integers(1, 20), min_size=1, max_size=4)


@given(st.integers(0, 2**28), st.integers(0, 2**28), st.integers(1, 2**28))
def test_scale_is_exact(a, b, c):
    assert scale(a, b, c) == min(a * b // c, 2**28)


@given(distributions(), st.integers(1, 1000), st.booleans())
def test_density_evolution(distribution, packets, cancellation):
    """Within 0.002 of the exact share at a load within 0.3%, since it may jump at a threshold."""
    share = evolution.success(pack([distribution], 1000), 0, packets, 1000, cancellation) / 32768
    loads = np.array([1.003, 0.997]) * packets / 1000
    low, high = reference.success(distribution, loads, rounds=300 if cancellation else 1)
    assert low - 0.002 <= share <= high + 0.002


@given(distributions(lowest=2))
def test_threshold(distribution):
    threshold = evolution.threshold(pack([distribution], 100), 0) / 4096
    assert threshold == pytest.approx(irsa.threshold(distribution), abs=0.004)


@given(distributions(), st.integers(5, 40))
@example({1: 1, 2: 9}, 5)
@example({11: 1}, 37)
@settings(max_examples=30)
def test_the_papers_prior(distribution, sources):
    tuner = IrsaTuner(200, sources, [distribution], policy="bayes-ucb")
    packets = np.arange(1, tuner.arms + 1)
    shares = [evolution.success(tuner.goal.terms, 0, k * sources, 200, 1) / 32768 for k in packets]
    mean, variance = reference.prior(packets, shares)
    unit = tuner.goal.unit / 4096
    assert np.array(tuner.policy.means) / 2**28 * unit == pytest.approx(mean, abs=0.001)
    assert np.array(tuner.policy.spreads) / FULL * unit == pytest.approx(variance**0.5, abs=0.004)


def test_the_threshold_prior_is_all_or_nothing():
    tuner = IrsaTuner(300, 20, [{3: 1}], policy="asymptotic", prior="threshold")
    assert tuner.packets(tuner.choose()) == 12  # the threshold is 0.8185
    assert list(tuner.policy.means[12:]) == [0, 0, 0]


@pytest.mark.parametrize("rule", irsa_rivals.RULES)
@given(seed=st.integers(0, 1000), jam=st.floats(0, 0.3))
@settings(max_examples=5)
def test_published_policies_choose_a_greatest_index(rule, seed, jam):
    network = Network(90, 10, [{2: 3, 3: 1}, {3: 1}, {1: 1, 4: 1}])
    tuner = IrsaTuner(**network.tuner_options(), policy=rule, seed=seed)
    exact = irsa_rivals.FloatPolicy(network, rule, seed)
    for frame in range(150):
        arm = tuner.choose()
        assert exact.index()[arm] >= exact.index().max() - 0.005
        strategy = network.strategies(Phase())[arm]
        decoded = network.sample(Phase(jam=jam), strategy, 1, 1000 * seed + frame)[0].tolist()
        tuner.observe(arm, decoded)
        exact.observe(arm, decoded)


def test_ties_are_settled_evenly():
    tuner = IrsaTuner(100, 10, [{3: 1}] * 3, policy="asymptotic")
    picks = [tuner.distribution(tuner.choose()) for _ in range(900)]
    assert np.bincount(picks) == pytest.approx([300] * 3, abs=50)


def modelled(goal, arm, fade=0, jam=0, activity=1, iterations=None, mud=1, cancellation=None):
    guess = zeros("H", causes.CAUSES)
    for cause, share in (causes.FADE, fade), (causes.JAM, jam), (causes.IDLE, 1 - activity):
        guess[cause] = round(256 * share)
    guess[causes.HASTE] = causes.haste(iterations) if iterations else 0
    guess[causes.MULTIUSER] = {1: 0, 2: 37}[mud]
    model = Model(goal)
    model.assume(guess, 1)
    model.run(arm, goal.sources)
    return model


def test_each_cap_on_the_rounds_has_its_haste():
    caps = range(1, 25)
    assert [causes.rounds([0, 0, 0, causes.haste(cap)]) for cap in caps] == list(caps)


@given(
    distributions(),
    st.integers(16, 2000),
    st.floats(0.1, 1),
    st.integers(0, 128),
    st.integers(0, 100),
)
@example({5: 1}, 44, 0.84375, 0, 65)
@settings(max_examples=200)
def test_the_walk_against_float64(distribution, slots, load, fade, jam):
    """The mean loss is within 0.01 of the float walk's at a load within 0.5%."""
    sent, fade, jam = round(load * slots), fade / 256, jam / 256
    goal = Goal(slots, sent, [distribution], "linear", None, 0, 0, 1)
    loss = 1 - modelled(goal, 0, fade, jam).worth() / goal.worth[1]
    # In a collapse, the loss can step down as the load rises, so the two ends do not bracket it.
    exact = [
        np.dot(*reference.stops(distribution, slots, sent * stretch, fade, jam))
        for stretch in np.linspace(0.995, 1.005, 9)
    ]
    assert min(exact) - 0.01 <= loss <= max(exact) + 0.01


@pytest.mark.parametrize(
    ("slots", "sources", "distribution", "channel"),
    [
        (300, 20, {2: 2, 3: 1, 8: 1}, {}),
        (70, 7, {3: 1}, {}),
        (200, 10, {2: 1, 4: 2}, {"fade": 0.3}),
        (600, 30, {3: 3, 9: 1}, {"jam": 0.2}),
        (100, 10, {1: 1, 2: 3}, {"jam": 0.1, "fade": 0.1}),
        (100, 10, {2: 1}, {"cancellation": 0}),
        (200, 10, {2: 1, 3: 1}, {"iterations": 5}),
        (120, 8, {1: 1, 4: 1}, {"iterations": 2, "fade": 0.2}),
        (180, 12, {3: 3, 8: 1}, {"activity": 0.75}),
        (180, 12, {3: 3, 8: 1}, {"mud": 2, "jam": 0.4}),
    ],
)
def test_the_model_predicts_simulated_utility(slots, sources, distribution, channel):
    """Within 0.03 up to the best load, and within 0.25 on the cliff beyond it.

    Multi-user detection is only imitated, and gets 0.05.
    """
    cancellation = channel.get("cancellation", 1)
    goal = IrsaTuner(slots, sources, [distribution], cancellation=cancellation).goal
    levels = range(1, goal.levels + 1)
    runs = (irsa.simulate(slots, sources, k, distribution, 3000, 1, 1, **channel) for k in levels)
    real = np.array([run.utility for run in runs])
    worths = [modelled(goal, k - 1, **channel).worth() / FULL for k in levels]
    errors = np.abs(np.array(worths) * goal.unit / 4096 - real)
    assert errors[: real.argmax() + 1].max() < (0.05 if "mud" in channel else 0.03)
    assert errors.max() < 0.25


def test_the_likelihood_peaks_at_the_true_jamming():
    goal, seen = IrsaTuner(300, 20, [{3: 3, 8: 1}]).goal, evidence.Evidence()
    for decoded in irsa.sample(300, 20, 10, {3: 3, 8: 1}, 200, 1, 1, jam=0.2).tolist():
        silent = decoded.count(0)
        seen.add(9, 20, 10 * (20 - silent) - sum(decoded), silent, 0)
    jams, misfits = np.arange(0.1, 0.3, 0.02), []
    for model in (modelled(goal, 9, jam=jam) for jam in jams):
        model.foresee(seen.records[seen.latest() + evidence.SIGNS] >> 8)
        misfits.append(evidence.misfit(seen.records, seen.latest(), model.signs))
    assert jams[np.argmin(misfits)] == pytest.approx(0.2)
