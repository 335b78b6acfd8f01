import json

import numpy as np
import pytest
from click.testing import CliRunner

from modemtune.link import LinkTuner
from modemtune.schemes import Objective, rate_table
from modemtune.session.terms import Terms
from modemtune_host.bench import session as bench
from modemtune_host.cli.bench.session import session as command
from modemtune_host.sim.ends import session
from modemtune_host.sim.ends.passage import Deployment, Passage
from modemtune_host.sim.ends.rivals import sender
from modemtune_host.sim.link.channels import Link

SCHEMES = rate_table([1000, 2500], objective=Objective(1000, preamble_ms=100))
TERMS = Terms(SCHEMES, safe=0, round_trip_ms=3000, silence_ms=120_000)


def run_fixed(link, duration_ms, loss):
    tuner = LinkTuner(SCHEMES, policy="random")
    tuner.pin(1)
    fixed = sender(tuner, TERMS, (duration_ms, duration_ms))
    deployment = Deployment(0, 3000, announces=True, control_loss=loss)
    return session.run(lambda: fixed, Passage(link, duration_ms, 1), deployment, 1)


@pytest.mark.parametrize("loss", [0, 0.2])
def test_a_fixed_scheme_earns_what_the_protocol_s_arithmetic_says(loss):
    link = Link(SCHEMES, [np.array([1, 0.8])])
    result = run_fixed(link, 36_000_000, loss)
    # An exchange and its batch take 3/4 of the silence; a try succeeds if both messages arrive.
    waiting = 3000 / (1 - loss) ** 2 / 90_000
    assert result.possible == pytest.approx(0.8 * 2000)
    assert result.overhead == pytest.approx(waiting, rel=0.1)
    assert result.goodput == pytest.approx(result.possible * (1 - waiting), rel=0.01)


def test_phases_share_the_time_equally():
    link = Link(SCHEMES, [np.array([1, 1]), np.array([1, 0])])
    result = run_fixed(link, 3_600_000, 0)
    assert result.possible == pytest.approx((2000 + 1000 / 1.1) / 2)
    assert result.goodput == pytest.approx(1000 * (1 - 3 / 90), rel=0.01)


def test_the_benchmark_reports_a_lead_over_g_ors_at_its_best(monkeypatch):
    monkeypatch.setattr(bench, "FAMILIES", ("step",))
    (row,) = json.loads(CliRunner().invoke(command, ["--quick", "--json"]).stdout)["families"]
    assert 0.3 < row["g_ors"]["mean"] < row["default"]["mean"] < 1
    monkeypatch.setattr(bench, "DURATION_MS", 120_000)
    assert "Best fixed" in CliRunner().invoke(command, ["--quick"]).stdout
