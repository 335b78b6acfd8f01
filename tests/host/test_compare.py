import json
from functools import partial

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

from modemtune.schemes import rate_table
from modemtune_host.bench import goodput
from modemtune_host.cli.bench.goodput import goodput as goodput_command
from modemtune_host.cli.simulate import simulate
from modemtune_host.sim import rivals
from modemtune_host.sim.compare import Estimate, compare
from modemtune_host.sim.link import compare as link_compare
from modemtune_host.sim.link.channels import Link
from modemtune_host.sim.loop import run

LINK = Link(rate_table([100, 200, 400]), [np.array([1, 0.8, 0.2])])


def play(policy, seed):
    return rivals.make(policy, LINK.schemes, seed), LINK.world(seed)


SETUPS = {name: partial(play, name) for name in ("random", "thompson")}


def output(command, *arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False).stdout


def test_the_interval_is_students():
    values = [3.0, 1.0, 4.0, 1.5]
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    estimate = Estimate.of(values)
    assert (estimate.mean, estimate.margin) == pytest.approx(((low + high) / 2, (high - low) / 2))
    assert f"{Estimate(1, 0.25):.2f}, {Estimate.of([2]):.1f}" == "1.00 ± 0.25, 2.0"


@pytest.mark.parametrize("workers", [1, 2])
def test_a_summary_is_that_of_the_single_runs(workers):
    ticks = []
    comparison = compare(SETUPS, 200, range(5), lambda: ticks.append(1), workers)
    traces = [run(*play("thompson", seed), 200) for seed in range(5)]
    summary = comparison.policies["thompson"]
    assert summary.share == Estimate.of([trace.share for trace in traces])
    assert summary.regret == pytest.approx(np.mean([trace.regret for trace in traces], axis=0))
    assert summary.choices[1] == sum((trace.choices == 1).sum() for trace in traces)
    assert comparison.ranked() == ["thompson", "random"]
    lead = summary.reward.mean - comparison.policies["random"].reward.mean
    assert comparison.lead("thompson", "random").mean == pytest.approx(lead)
    assert len(ticks) == 10


@pytest.mark.parametrize(("packets", "best"), [(10, 1), (14, 1), (16, 0), (21, 0), (100, 0)])
def test_the_best_fixed_scheme_depends_on_the_length_of_the_run(packets, best):
    link = Link(rate_table([100, 150]), [np.array([1, 1]), np.array([1, 0])], 10)
    assert link_compare.BestFixed(link, packets).choose() == best


def test_policies_are_selected_by_name():
    select = partial(link_compare.select, schemes=LINK.schemes)
    assert select(["arf, ucb", "arf"]) == ["arf", "ucb"]
    assert select(["ucb,all"])[0] == "ucb"
    assert {*rivals.RIVALS, "default", "best-fixed"} == set(select([]))
    with pytest.raises(ValueError, match="needs an OFDM grid"):
        select(["ucb+model"])
    with pytest.raises(ValueError, match="did you mean 'thompson'"):
        select(["thomson"])


def test_simulate_link_prints_json():
    arguments = "link", "--policy", "random,best-fixed", "--runs", 3, "--packets", 100, "--json"
    result = json.loads(output(simulate, *arguments))
    fixed, random = result["policies"]
    assert result["oracle"] == pytest.approx(18_585, abs=1)
    assert (fixed["policy"], fixed["share"]["mean"]) == ("best-fixed", pytest.approx(1))
    assert fixed["most_used"]["name"] == "810 subcarriers, prefix 253"
    assert random["share"]["mean"] < 0.3


def test_simulate_link_writes_a_page_in_which_names_stay_text(tmp_path):
    text = output(simulate, "example", "popoto").replace("mode 5", "<b>five</b>")
    (tmp_path / "mine.toml").write_text(text)
    arguments = "--policy", "default,arf", "--runs", 1, "--packets", 80
    printed = output(
        simulate, "link", tmp_path / "mine.toml", *arguments, "--report", tmp_path / "page.html"
    )
    page = (tmp_path / "page.html").read_text()
    assert "Over default" in printed
    assert "&lt;b&gt;five" in page
    assert "<b>five" not in page
    assert "policy, in its first run</h2>" in page  # the other plots are of all the runs
    assert "The oracle knows the channel" in page


def test_simulate_link_says_when_nothing_gets_through(tmp_path):
    path = tmp_path / "dead.toml"
    path.write_text('schemes.modes = [{rate_bps = 80}]\nchannel = {model = "outage", packets = 20}')
    printed = output(simulate, "link", path, "--runs", 2, "--report", tmp_path / "page.html")
    assert "Nothing gets through" in printed


def test_bench_goodput_compares_with_the_best_rival():
    (row,) = json.loads(output(goodput_command, "close-table", "--quick", "--json"))["families"]
    shares = {policy: share["mean"] for policy, share in row["shares"].items()}
    ours = shares.pop("default")
    assert set(shares) == set(rivals.RIVALS)
    assert row["regret_ratio"] == pytest.approx((1 - max(shares.values())) / (1 - ours))


def test_each_kind_of_family_has_its_own_mean_ratio():
    cases = [(2, "OFDM"), (8, "OFDM"), (100, "tables")]
    rows = [{"group": "standard", "regret_ratio": ratio, "kind": kind} for ratio, kind in cases]
    means = {"standard, OFDM": 4, "standard, tables": 100}
    assert goodput.mean_ratios(rows) == pytest.approx(means)
