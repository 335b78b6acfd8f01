"""The filter over a table's SNR against float64, with neither told anything by the other."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modemtune.link.table.level import Level
from modemtune.schemes import rate_table
from modemtune_host.reference.table import Filter
from tests.firmware.link_support import axis, sheets

modems = sheets(st.builds(rate_table, axis(50, 20_000, 8)))
pauses_ms = st.integers(0, 20_000) | st.integers(0, 2**26)


def play(schemes, seed, pauses, bias_db=None):
    """Show both the same packets, over a link that could be the model's."""
    random, deaf, exact = np.random.default_rng(seed), Level(schemes, None), Filter(schemes)
    level, true_needs = deaf if bias_db is None else Level(schemes, deaf), exact.needs.copy()
    level.listen()
    snr_db = random.uniform(true_needs.min(), true_needs.max() + 3)
    for ms in pauses:
        scheme, snr_db = random.integers(len(schemes)), snr_db + random.normal(0, 0.3)
        if bias_db is not None:
            level.hear(round(snr_db + bias_db) << 8)
            exact.hear(round(snr_db + bias_db))
        delivered = int(snr_db + random.logistic() > true_needs[scheme] and random.random() < 0.9)
        level.predict(scheme)
        level.learn(scheme, delivered, 256, 256, 4096)
        exact.learn(scheme, delivered)
        for passing in 1000, ms:  # the packet's own time, then a pause
            level.elapse(passing)
        exact.elapse(1 + ms / 1000)
    return level, exact


def assert_alike(level, exact):
    for scheme in range(len(exact.needs)):
        mean, variance = exact.predict(scheme)
        assert level.predict(scheme) / 2**15 == pytest.approx(mean, abs=0.02)
        assert level.variance**0.5 / 2**15 == pytest.approx(variance**0.5, abs=0.02)
    needs = (np.array(level._needs) + level._lowest) / 4096
    assert needs == pytest.approx(exact.needs, abs=0.1)
    assert np.array(level._variances) / 2**16 == pytest.approx(exact.variances, abs=0.03)


@given(modems, st.integers(0, 999), st.lists(pauses_ms, max_size=30))
def test_from_packets_and_time(schemes, seed, pauses):
    assert_alike(*play(schemes, seed, pauses))


@given(modems, st.integers(0, 999), st.lists(pauses_ms, min_size=1, max_size=30), st.data())
def test_with_reports_on_any_scale(schemes, seed, pauses, data):
    bias_db = data.draw(st.integers(-5, 5) | st.sampled_from([-70, 70]))
    assert_alike(*play(schemes, seed, pauses, bias_db))
