import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from modemtune_host.cli.reproduce import reproduce
from modemtune_host.reproduce import boundaries, two_schemes
from modemtune_host.reproduce.optimal import Bellman, gittins_indices
from modemtune_host.sim.compare import Estimate


@pytest.mark.parametrize(
    ("policy", "kbps", "within"),
    [
        (two_schemes.random, 4.875, 0.005),
        (two_schemes.greedy, 5.29, 0.05),
        (two_schemes.epsilon_greedy, 5.72, 0.015),
        (two_schemes.ucb, 5.83, 0.015),
    ],
)
def test_two_scheme_reference_values(policy, kbps, within):
    curve, by_run = two_schemes.play(policy, runs=10_000, packets=1000, seed=1)
    mean = Estimate.of(by_run)
    assert mean.mean == pytest.approx(kbps, abs=within)
    assert curve.mean() == pytest.approx(mean.mean)


@pytest.mark.parametrize(("sent", "delivered"), [(0, 0), (1, 0), (1, 1), (5, 2)])
def test_a_gittins_index_is_the_value_of_the_restart_problem(sent, delivered):
    """Katehakis and Veinott's formulation, which shares nothing with calibration."""
    discount, horizon, restart = 0.9, 30, 0.0

    @cache
    def go_on(n, k):
        p = (k + 1) / (n + 2)
        if n == horizon:
            return p / (1 - discount)
        won, lost = (max(restart, go_on(n + 1, j)) for j in (k + 1, k))
        return p + discount * (p * won + (1 - p) * lost)

    for _ in range(100):
        go_on.cache_clear()
        restart = go_on(sent, delivered)
    index = gittins_indices(discount, 5, horizon)[sent, delivered]
    assert index == pytest.approx((1 - discount) * restart, abs=0.0011)


def test_dynamic_programming_agrees_with_gittins_theorem():
    horizon, discount = 20, 0.99
    states = np.array([(n, k) for n in range(horizon + 1) for k in range(n + 1)])
    pairs = states[np.indices((len(states),) * 2).reshape(2, -1)]
    sent, delivered = pairs[..., 0], pairs[..., 1]
    first, second = two_schemes.RATES * gittins_indices(discount, horizon, horizon)[sent, delivered]
    clear = abs(first - second) > 0.05  # the indices' own resolution
    chosen = Bellman((20, 25), discount, horizon).choose(delivered, sent)
    assert clear.mean() > 0.98
    assert (chosen == (second > first))[clear].all()


def test_descent_moves_every_boundary_towards_the_truth():
    before, after = (
        abs(edges - boundaries.TRUE_EDGES) for edges in (boundaries.START, boundaries.learn(1))
    )
    assert (after < before).all()


def test_the_command_draws_six_figures(tmp_path):
    arguments = ["link", "--quick", "--json", "--out", str(tmp_path / "new")]
    result = json.loads(CliRunner().invoke(reproduce, arguments, catch_exceptions=False).stdout)
    pictures = sorted((tmp_path / "new").glob("*.png"))
    assert [path.name for path in pictures] == [f"link-fig{n}.png" for n in range(1, 7)]
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in pictures)
    curves, runs = (pd.read_csv(tmp_path / "new" / f"link-fig6{end}.csv") for end in ("", "-runs"))
    means = [rows.groupby("policy").reward.mean().to_dict() for rows in (curves, runs)]
    assert means[0] == pytest.approx(means[1])
    assert len(result["link"]["tables"]) == 5
    assert ("17.5", "18.585") in [(f["paper"], f["ours"]) for f in result["link"]["findings"]]
