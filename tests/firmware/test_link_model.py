"""The default policy's model, gradient, belief and sampler against float64."""

from array import array
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from modemtune.fixed import ONE, Random, sigmoid, zeros
from modemtune.link import belief, channel, ensemble, evidence, odds
from modemtune.link.channel import SigmoidChannel
from modemtune.link.custom import CustomModel
from modemtune_host.reference import link as reference
from tests.firmware.link_support import GRID, grids

BIAS = 32768
parameters = st.lists(st.integers(-2500, 2500), min_size=6, max_size=6)


def prepared(model, values):
    members = array("H", [odds.CENTRE] * odds.ROW * odds.MEMBERS)
    for at in range(0, len(members), odds.ROW):
        members[at : at + 6] = array("H", (odds.CENTRE + value for value in values))
        model.fit(members, at, zeros("i", odds.TERM), 0, 0)
    return members


def in_floats(members):
    c = members[channel._C] / 1024
    return reference.Channel(
        log_c=np.log(c),
        decays=c * members[channel._FALL] / 64,
        d=(members[channel._D] - BIAS) / 1024,
        k=members[channel._K] / 256,
        log_slope=np.log(members[channel._SLOPE] / 256),
        r=members[channel._R] / 1024,
        peak=(members[channel._PEAK] - odds.CENTRE) / 1024,
        narrowness=members[channel._NARROWNESS] / 256,
    )


def features(model, scheme):
    table = model.table
    row, column = divmod(scheme, table[channel._COLUMNS])
    y, stretch = table[table[channel._YS] + column], table[channel._STRETCHES + scheme]
    log_n, n = (value - BIAS for value in table[table[channel._ROWS] + 3 * row :][:2])
    return log_n / 1024, n / 1024, y / 1024, stretch / 1024


@given(grids)
def test_features_follow_the_settings(schemes):
    model = SigmoidChannel(schemes)
    typical = np.exp(np.mean(np.log([y for y in schemes.prefixes if y] or [1])))
    for scheme in range(len(schemes)):
        n, prefix = schemes.ofdm(scheme)
        log_n, _, y, stretch = features(model, scheme)
        assert log_n == pytest.approx(np.log(n) - np.log(schemes.subcarriers).mean(), abs=0.003)
        assert y == pytest.approx(min(prefix / typical, 64), rel=0.004, abs=0.003)
        assert stretch == pytest.approx(np.log1p(prefix / n), abs=0.002)


@given(grids | st.just(GRID), parameters)
def test_predictions_are_within_a_fortieth(schemes, values):
    """At hard edges a slope of 30 magnifies the tables' rounding; elsewhere the error is 0.01."""
    model, levels = SigmoidChannel(schemes), zeros("i", odds.MEMBERS)
    members = prepared(model, values)
    exact = in_floats(members)
    for scheme in range(len(schemes)):
        model.predict(members, scheme, levels)
        p = np.exp(-exact.shortfall(*features(model, scheme)))
        assert (np.array(levels) + 0.5) / 256 == pytest.approx(p, abs=0.025)


@given(parameters, st.lists(st.tuples(st.integers(0, 119), st.integers(0, 6400)), max_size=9))
def test_fit_is_the_likelihood_of_the_predictions(values, seen):
    model, levels = SigmoidChannel(GRID), zeros("i", odds.MEMBERS)
    members = prepared(model, values)
    terms = array(
        "i", [word for scheme, good in seen for word in (scheme, good, 6400 - good, 0, 0)]
    )
    expected = 0
    for scheme, good in seen:
        model.predict(members, scheme, levels)
        p = (levels[0] + 0.5) / 256
        expected -= (good * np.log(p) + (6400 - good) * np.log1p(-p)) / 64
    energy = model.fit(members, 0, terms, len(seen), 2**29) / 1024
    assert energy == pytest.approx(expected, abs=0.1 * len(seen))


@given(parameters, st.randoms(use_true_random=False))
def test_gradient_against_the_formula_and_finite_differences(values, random):
    model, out = SigmoidChannel(GRID), zeros("H", 8)
    members = prepared(model, values)
    exact = in_floats(members)
    likely = [s for s in range(len(GRID)) if exact.shortfall(*features(model, s)) < 3]
    assume(likely)
    scheme = random.choice(likely)
    at = features(model, scheme)
    model.gradient(members, 0, scheme, out)
    fields = {
        "d": (channel._DOPPLER, model.table[channel._D_PRIOR + 1]),
        "log_slope": (channel._STEEPNESS, model.table[channel._SLOPE_PRIOR + 1]),
        "r": (channel._CEILING, model.table[channel._R_PRIOR + 1]),
        "log_c": (channel._ECHO, model.table[channel._C_PRIOR + 1]),
        "peak": (channel._PEAK, 1024),
    }
    slopes = exact.gradient(*at)
    per_deviation = [slopes[name] * deviation / 1024 for name, (_, deviation) in fields.items()]
    tolerance = 0.05 + 0.05 * np.abs(per_deviation).max()
    for (name, (word, _)), slope in zip(fields.items(), per_deviation, strict=True):
        assert (out[word] - BIAS) / 256 == pytest.approx(np.clip(slope, -16, 16), abs=tolerance)
        ends = [replace(exact, **{name: getattr(exact, name) + h}) for h in (1e-6, -1e-6)]
        difference = (ends[0].shortfall(*at) - ends[1].shortfall(*at)) / 2e-6
        assert slopes[name] == pytest.approx(difference, rel=1e-4, abs=1e-6)


@given(
    st.lists(st.integers(0, 255), min_size=32, max_size=32),
    st.integers(0, 80),
    st.integers(0, 80),
    st.integers(16, 2048),
)
def test_belief(levels, delivered, lost, misfit):
    counts, out = evidence.Evidence(), zeros("i", 4)
    counts.add(7, delivered << 8, lost << 8)
    cell = evidence.find(counts.cells, 7)
    variance = belief.believe(
        out, zeros("H", odds.MEMBERS * odds.ROW), array("i", levels), counts.cells, cell, misfit, 0
    )
    predictions = [(level + 0.5) / 256 for level in levels]
    exact = reference.belief(predictions, delivered, lost, misfit / ONE, belief._LIFT / ONE)
    assert out[belief.MEAN] / ONE == pytest.approx(exact[0], abs=0.005)
    assert variance**0.5 / ONE == pytest.approx(exact[1] ** 0.5, abs=0.01)


class Logistic(CustomModel):
    """Two parameters of which packets reveal only the sum."""

    def delivery(self, parameters, scheme):
        return sigmoid(4 * (parameters[0] + parameters[1]))

    def slope(self, parameters, scheme, which):
        return self.delivery(parameters, scheme) - ONE >> 4


@pytest.mark.parametrize(("delivered", "lost"), [(0, 0), (18, 2), (1, 5)])
def test_the_members_are_draws_from_the_posterior(delivered, lost):
    members, counts = ensemble.Ensemble(Logistic(2), Random(1)), evidence.Evidence()
    counts.add(0, delivered << 8, lost << 8)
    draws = []
    for _ in range(60):
        members.refine(counts.cells, 1000, 20_000)
        draws.append(np.reshape(members.members, (-1, odds.ROW))[: odds.MEMBERS, :2] / 1024 - 4)
    first, second = np.concatenate(draws[5:]).T
    total = np.linspace(-8, 8, 801)
    density = np.exp(
        -(total**2) / 4 + delivered * total - (delivered + lost) * np.logaddexp(0, total)
    )
    mean = np.average(total, weights=density)
    assert np.mean(first + second) == pytest.approx(mean, abs=0.12)
    deviation = np.average((total - mean) ** 2, weights=density) ** 0.5
    assert np.std(first + second) == pytest.approx(deviation, rel=0.1)
    assert np.std(first - second) == pytest.approx(2**0.5, rel=0.12)


def test_constants_that_kernels_repeat_agree():
    from modemtune.link import bayes

    assert belief._DEBT == ensemble._DEBT
    for module in (bayes, belief, channel, ensemble):
        for name in ("MEMBERS", "ROW", "CENTRE", "TERM", "SOFTPLUS", "LEVELS", "CELLS"):
            source = evidence if name == "CELLS" else odds
            assert getattr(module, f"_{name}", getattr(source, name)) == getattr(source, name)
