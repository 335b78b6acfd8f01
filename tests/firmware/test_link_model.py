"""A grid's estimators, the counts and the index against float64."""

import importlib
from array import array

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from modemtune.fixed import Random, sigmoid, zeros
from modemtune.link import index, odds, panel
from modemtune.link.counts import Counts
from modemtune.link.custom import CustomModel
from modemtune.link.grid import channel, ensemble
from modemtune.link.grid.features import Features
from modemtune.link.needs import needs
from modemtune.schemes import ofdm_grid
from modemtune_host.reference import link as reference
from modemtune_host.reference.grid import Channel
from tests.firmware.link_support import GRID, axis, grids, sheets, tables

KINDS = {"soft": channel.SOFT, "hard": channel.HARD, "hill": channel.HILL}
parameters = st.lists(st.integers(-2500, 2500), min_size=6, max_size=6)
modes = st.tuples(st.integers(1, 6), st.integers(250, 1000), st.integers(500, 20_000))
modem_grids = st.just(GRID) | st.builds(
    ofdm_grid,
    axis(128, 4096, 6),
    axis(32, 512, 5),
    st.just(12_000),
    st.lists(modes, min_size=1, max_size=3),
)


def prepared(model, values):
    members = array("H", [odds.CENTRE] * odds.ROW * odds.MEMBERS)
    for at in range(0, len(members), odds.ROW):
        members[at : at + 6] = array("H", (odds.CENTRE + value for value in values))
        model.fit(members, at, zeros("i", odds.TERM), 0, 0)
    return members


@given(sheets(tables) | modem_grids, st.integers(1, 5))
def test_needs(schemes, error_db):
    exact = reference.needs(schemes, error_db)
    assert np.array(needs(schemes, error_db << 8)) / 256 == pytest.approx(exact, abs=0.1)


@pytest.mark.parametrize("kind", KINDS)
@given(
    modem_grids,
    parameters,
    st.none() | st.integers(-8, 7),
    st.just(0) | st.integers(64, 400),
    st.just(0) | st.integers(200, 4000),
)
def test_predictions_from_the_settings_alone(kind, schemes, values, steps, spread, span):
    model, levels = channel.SigmoidChannel(Features(schemes), KINDS[kind]), zeros("i", odds.MEMBERS)
    model.measure(spread, span)
    if steps is not None:
        model.listen()
    members, found = prepared(model, values), []
    for scheme in range(len(schemes)):
        model.predict(members, scheme + ((steps or 0) & 15) * 4096, levels)
        found.append((levels[0] + 0.5) / 256)
    # A wall magnifies any rounding, so the edges may be a fiftieth of a deviation out.
    exact, snr_db = Channel(schemes, kind, spread, span), steps and 2 * steps
    nudges = np.outer([-0.02, 0.02], [1, -1, 0, 0, -1, 0])
    ends = np.array([exact.delivery(np.divide(values, 1024) + each, snr_db) for each in nudges])
    assert found == pytest.approx(np.clip(found, ends.min(axis=0), ends.max(axis=0)), abs=0.02)


@given(parameters, st.lists(st.tuples(st.integers(0, 119), st.integers(0, 6400)), max_size=9))
def test_fit_is_the_likelihood_of_the_predictions(values, seen):
    model, levels = channel.SigmoidChannel(Features(GRID), channel.SOFT), zeros("i", odds.MEMBERS)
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


class Logistic(CustomModel):
    """Two parameters of which packets reveal only the sum."""

    def delivery(self, parameters, scheme):
        return sigmoid(4 * (parameters[0] + parameters[1]))


@pytest.mark.parametrize(("delivered", "lost"), [(1, 1), (18, 2), (1, 5)])
def test_the_members_are_draws_from_the_posterior(delivered, lost):
    draws, weights = [], []
    for seed in range(24):
        members = ensemble.Ensemble(Logistic(2), Random(seed), ensemble.new_terms(), 1)
        for outcome in [1] * delivered + [0] * lost:
            members.predict(0)
            members.learn(0, outcome, 256, 256, 4096)
        rows = np.reshape(members.members, (-1, odds.ROW))[: odds.MEMBERS]
        draws.extend(rows[:, :2] / 1024 - 4)
        weights.extend(rows[:, -1])
    first, second = np.transpose(draws)
    total = np.linspace(-8, 8, 801)
    density = np.exp(
        -(total**2) / 4 + delivered * total - (delivered + lost) * np.logaddexp(0, total)
    )
    mean = np.average(total, weights=density)
    assert np.average(first + second, weights=weights) == pytest.approx(mean, abs=0.15)
    deviation = np.cov(total, aweights=density) ** 0.5
    assert np.cov(first + second, aweights=weights) ** 0.5 == pytest.approx(deviation, rel=0.15)
    assert np.std(first - second) == pytest.approx(2**0.5, rel=0.12)


@given(
    tables | grids | modem_grids,
    st.lists(st.tuples(st.integers(0, 4095), st.integers(0, 10), st.integers(0, 10)), max_size=12),
)
def test_counts(schemes, seen):
    counts, packets = Counts(schemes, 1), np.zeros((2, len(schemes)))
    for scheme, delivered, lost in seen:
        counts.count(scheme % len(schemes), delivered << 8, lost << 8)
        packets[:, scheme % len(schemes)] += delivered, lost
    for scheme, (mean, variance) in enumerate(np.transpose(reference.counts(schemes, *packets))):
        assert counts.predict(scheme) / 2**15 == pytest.approx(mean, abs=0.015)
        assert counts.variance**0.5 / 2**15 == pytest.approx(variance**0.5, abs=0.01)


opinions = st.tuples(st.floats(0.05, 1), st.floats(0.02, 0.98), st.floats(0, 1), st.floats(5, 5000))


@given(st.lists(opinions, min_size=1, max_size=5))
@example([(1.0, 0.25, 0.0, 5.0), (0.25, 0.5, 0.0, 5.0)])
def test_the_index(drawn):
    total = sum(say for say, *_ in drawn)
    views = [
        reference.Opinion(say / total, mean, unknown * mean * (1 - mean), trials)
        for say, mean, unknown, trials in drawn
    ]
    seats, out = zeros("i", panel._SEAT * len(views)), index.new_index()
    for i, view in enumerate(views):
        words = np.multiply(view, [2**12, 2**15, 2**30, 4000]).round().astype(int)
        seats[i * panel._SEAT : i * panel._SEAT + 4] = array("i", words)
    bonus = index.bonus(seats, len(seats), out, 4000)
    assert (out[index.MEAN] / 2**15, bonus / 2**15) == pytest.approx(
        reference.index(views), abs=0.015
    )


@pytest.mark.parametrize(
    ("user", "source", "names"),
    [
        ("index", "panel", "SAY MEAN VARIANCE HORIZON SEAT SILENT"),
        ("counts", "tally", "CELL"),
        ("grid.ensemble", "tally", "CELL"),
        ("grid.ensemble", "odds", "MEMBERS ROW CENTRE TERM"),
        ("grid.channel", "odds", "CENTRE ROW TERM SOFTPLUS LEVELS"),
        ("grid.channel", "grid.features", "BIAS HEADER"),
    ],
)
def test_constants_that_kernels_repeat_agree(user, source, names):
    copy, original = (vars(importlib.import_module(f"modemtune.link.{m}")) for m in (user, source))
    for name in names.split():
        assert copy[f"_{name}"] == original.get(f"_{name}", original.get(name))
