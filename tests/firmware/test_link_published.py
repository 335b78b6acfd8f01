"""The first paper's policies and boundary model against the float64 reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modemtune.fixed import ONE
from modemtune.link import LinkTuner
from modemtune.link.boundaries import CEILING, ORIGIN, Boundaries
from modemtune.schemes import rate_table
from modemtune_host.reference import boundary
from modemtune_host.reference import link as reference
from modemtune_host.sim.link import channels
from tests.firmware.link_support import GRID, PREFIXES, SUBCARRIERS, share, tables, traces

counts = st.integers(0, 65535).flatmap(lambda sent: st.tuples(st.integers(0, sent), st.just(sent)))
counts |= st.integers(0, 20).flatmap(lambda sent: st.tuples(st.integers(0, sent), st.just(sent)))
INDICES = {
    "greedy": lambda delivered, sent: delivered / max(sent, 1),
    "ucb": lambda delivered, sent: reference.agresti_coull(delivered, sent, 1.96),
    "bayes-ucb": lambda delivered, sent: reference.bayes_ucb(delivered, sent, 1),
}


@given(counts, st.integers(500, 8000))
def test_upper_bounds(count, width):
    for policy, formula in ("ucb", reference.agresti_coull), ("bayes-ucb", reference.bayes_ucb):
        tuner = LinkTuner(rate_table([1]), policy=policy, z_milli=width, beta_milli=width)
        tuner.observe(0, *count)
        assert tuner.optimism(0) / ONE == pytest.approx(formula(*count, width / 1000), abs=0.005)


@pytest.mark.parametrize("policy", INDICES)
@given(tables, st.data())
def test_the_choice_has_the_highest_index(policy, schemes, data):
    tuner = LinkTuner(schemes, policy=policy)
    seen = [data.draw(counts) for _ in range(len(schemes))]
    for scheme, count in enumerate(seen):
        tuner.observe(scheme, *count)
    rates = np.array([schemes.rate(scheme) for scheme in range(len(schemes))])
    p = np.array([INDICES[policy](*count) for count in seen])
    chosen = tuner.choose()
    assert rates[chosen] * (p[chosen] + 0.005) >= 0.999 * (rates * (p - 0.005)).max()


@pytest.mark.parametrize(("policy", "strays"), [("eps-greedy", 0.3 * 3 / 4), ("random", 3 / 4)])
def test_how_often_the_choice_is_random(policy, strays):
    tuner = LinkTuner(rate_table([1, 2, 3, 4]), policy=policy, epsilon_milli=300)
    tuner.observe(1, 1)
    assert np.mean([tuner.choose() != 1 for _ in range(4000)]) == pytest.approx(strays, abs=0.025)


@st.composite
def models_near_a_scheme(draw):
    """Boundaries whose sigmoids are mostly on their slopes at one scheme."""
    scheme, slope_milli = draw(st.integers(0, len(GRID) - 1)), draw(st.integers(10, 1000))
    n, prefix = GRID.ofdm(scheme)
    model = Boundaries(GRID, 0, 0, slope_milli, learning_rate=0)
    for edge, position in enumerate((n, prefix, n + prefix)):
        model.edges[edge] = ORIGIN + 16 * position + draw(st.integers(-8, 8)) * 9000 // slope_milli
    model.learn(scheme, 0)
    edges = (np.array(model.edges) - ORIGIN) / 16
    return model, scheme, (edges, n, prefix, round(slope_milli * ONE / 1000) / ONE)


@given(models_near_a_scheme())
def test_viability(drawn):
    model, scheme, at = drawn
    assert model.viability(scheme) / ONE == pytest.approx(boundary.viability(*at), abs=4 / ONE)
    everywhere = boundary.viability(at[0], SUBCARRIERS, PREFIXES, at[3])
    assert np.exp(np.array(model.penalty) / -2048) == pytest.approx(everywhere, abs=0.004)


@given(models_near_a_scheme(), st.sampled_from([0, 0.25, 1]))
def test_gradient(drawn, outcome):
    model, scheme, (edges, *rest) = drawn
    rest += outcome, CEILING / ONE
    exact = boundary.gradient(edges, *rest)
    slopes = np.array(model.gradient(scheme, int(outcome * ONE))) / ONE
    assert slopes == pytest.approx(exact / rest[2], abs=0.02)
    steps = 1e-4 * np.eye(3)
    differences = [boundary.cost(edges + h, *rest) - boundary.cost(edges - h, *rest) for h in steps]
    assert exact == pytest.approx(np.array(differences) / 2e-4, abs=1e-6)


def test_a_loss_at_a_boundary_takes_the_papers_step():
    model = Boundaries(GRID, spread=100, span=0, slope_milli=100, learning_rate=50)
    before = (np.array(model.edges) - ORIGIN) / 16
    scheme = 41
    model.learn(scheme, 0)
    step = -50 * boundary.gradient(before, *GRID.ofdm(scheme), 0.1, 0, CEILING / ONE)
    assert step[1] > 2
    assert (np.array(model.edges) - ORIGIN) / 16 - before == pytest.approx(step, abs=0.1)


@pytest.mark.parametrize("rule", ["random", "ucb"])
def test_measurements_give_the_model_a_head_start(rule):
    link = channels.paper()
    measured = {"policy": f"{rule}+model", "delay_spread_us": 10_000, "coherence_us": 70_000}
    informed, plain = (
        share(traces(link.schemes, link.phases, 200, range(2), options))
        for options in (measured, {"policy": rule})
    )
    assert informed > 2 * plain


def test_the_model_needs_a_grid():
    with pytest.raises(ValueError, match="needs an OFDM grid"):
        LinkTuner(rate_table([1, 2]), policy="ucb+model")
