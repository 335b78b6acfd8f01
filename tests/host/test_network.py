"""IRSA networks, and the commands that compare policies on them."""

import json
from dataclasses import fields

import numpy as np
import pytest
from click.testing import CliRunner

from modemtune.irsa import POLICIES, IrsaTuner
from modemtune_host import irsa, report
from modemtune_host.bench import regret
from modemtune_host.cli import modemtune
from modemtune_host.scenario import load_irsa
from modemtune_host.sim.irsa import compare as irsa_compare
from modemtune_host.sim.irsa import page as irsa_page
from modemtune_host.sim.irsa.network import PAPER_FIG2, PAPER_FIG3, Network, Phase, Strategy

SCENARIO = """
name = "<b>harbour</b>"
[network]
slots = 40
sources = 5
frames = 60
distributions = [{ 2 = 0.5, 3 = 0.5 }, { 3 = 1 }]
[[phase]]
jam = 0.2
[[phase]]
sources = 2
"""


def command(*arguments):
    return CliRunner().invoke(modemtune, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.mark.parametrize(
    ("network", "name", "utility"),
    [
        (PAPER_FIG2, "K = 10, 0.75x^2 + 0.25x^3", 2.344),
        (PAPER_FIG3, "K = 12, 0.5x^2 + 0.25x^3 + 0.25x^8", 2.551),
    ],
)
def test_the_papers_best_strategies(network, name, utility):
    best = network.best[Phase()]
    assert network.describe(best) == name
    assert network.expected(Phase(), best) == pytest.approx(utility, abs=0.003)


def test_rewards_follow_utility_weights_and_price():
    network = Network(
        20, 2, [{2: 1, 4: 1}], utility=[0, 1000, 5000], weights=[3, 1], price_milli=10
    )
    rewards = network.rewards(Strategy(2, 3, 0), np.array([[3, 0], [1, 2]]))
    assert rewards == pytest.approx([3.75 - 0.09, 2 - 0.09])


def test_a_world_goes_through_its_phases_reproducibly():
    network = Network(40, 4, [{2: 0.5, 3: 0.5}], [Phase(jam=1), Phase(sources=2)], frames=4)
    worlds = [network.world(IrsaTuner(**network.tuner_options()), seed=3) for _ in range(2)]
    first, second = ([world.play(4).reports[0][1] for _ in range(6)] for world in worlds)
    assert first == second
    assert first[:2] == [[0] * 4] * 2
    assert [len(decoded) for decoded in first[2:]] == [2] * 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"phases": []}, "phases"),
        ({"phases": [Phase(jam=2)]}, "jam"),
        ({"phases": [Phase(sources=99)]}, "sources"),
        ({"phases": [Phase(sources=2)], "weights": [1] * 4}, "weighted"),
        ({"slots": 30_000, "sources": 1}, "strategies"),
    ],
)
def test_a_bad_network_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        Network(**{"slots": 40, "sources": 4, "distributions": [{3: 1}], **options})


def test_simulate_compares_policies_on_a_scenario(tmp_path):
    scenario, page = tmp_path / "harbour.toml", tmp_path / "page.html"
    scenario.write_text(SCENARIO)
    result = json.loads(command("simulate", "irsa", scenario, "--runs", 2, "--json"))
    assert {row["policy"] for row in result["policies"]} == set(POLICIES)
    assert [best["sources"] for best in result["best"]] == [5, 2]
    regrets = [row["regret"]["mean"] for row in result["policies"]]
    assert regrets == sorted(regrets)
    printed = command(
        "simulate", "irsa", scenario, "--runs", 1, "--policy", "ucb", "--report", page
    )
    assert "The best strategy in phase 2" in printed
    assert "&lt;b&gt;harbour" in page.read_text()


def test_a_phase_takes_every_model_of_the_simulator(tmp_path):
    scenario = tmp_path / "capture.toml"
    scenario.write_text(SCENARIO + "capture_db = 3\nsnr_db = 20\nresidual = 0.1\nrayleigh = false")
    network = load_irsa(str(scenario)).network
    capture = irsa.Capture(snr_db=20, threshold_db=3, residual=0.1, rayleigh=False)
    decoded = network.sample(network.phases[1], Strategy(2, 18, 1), 50, seed=1)
    assert (decoded == irsa.sample(40, 2, 18, {3: 1}, 50, seed=1, capture=capture)).all()
    ours = {field.name for kind in (Phase, Network) for field in fields(kind)}
    assert {field.name for field in fields(irsa.Model)} - ours == {"packets", "distribution"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("capture_db = 3", r"phase\[2\]: capture needs both"),
        ("residual = 0.1", "capture needs both"),
        ("capture_db = 3\nsnr_db = 9\nmud = 2", "only one"),
    ],
)
def test_half_a_capture_model_is_refused(tmp_path, keys, message):
    scenario = tmp_path / "capture.toml"
    scenario.write_text(SCENARIO + keys)
    with pytest.raises(ValueError, match=message):
        load_irsa(str(scenario))


def test_a_pages_plot_ends_at_its_tables_regret(tmp_path, monkeypatch):
    network, sections = Network(40, 5, [{2: 1}, {3: 1}], [Phase(jam=0.3)], frames=30), []
    comparison = irsa_compare.compare(network, ["asymptotic"], runs=1)
    monkeypatch.setattr(report, "write_page", lambda path, title, made, *_: sections.extend(made))
    irsa_page.write_page(tmp_path / "page.html", "", comparison, network)
    (axes,) = next(each for each in sections if each.title == "Regret over time").figure.axes
    ((_, _, tabled, _),) = irsa_compare.table(comparison, network)[1]
    assert axes.lines[0].get_ydata()[-1] == pytest.approx(float(tabled.split()[0]), abs=0.05)
    assert axes.get_ylabel() == "Regret (utility)"


def test_simulate_suggests_a_policy():
    with pytest.raises(ValueError, match="did you mean 'bayes-ucb'"):
        command("simulate", "irsa", "--policy", "bayes")


def test_reproduce_sets_our_best_k_beside_the_papers(tmp_path):
    result = json.loads(command("reproduce", "irsa", "--quick", "--json", "--out", tmp_path))[
        "irsa"
    ]
    best = result["findings"][0]
    assert (best["quantity"], best["paper"], best["ours"]) == ("best K", "7", "10")
    assert len(result["pictures"]) == 3


def test_the_benchmark_scores_against_the_best_rival():
    row = regret.score("tiny", range(2))
    regrets = {policy: estimate["mean"] for policy, estimate in row["regrets"].items()}
    ours = regrets.pop("default")
    assert row["best_rival"] == min(regrets, key=regrets.get)
    assert row["regret_ratio"] == pytest.approx((min(regrets.values()) + 1) / (ours + 1))
