import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from modemtune.link import LinkTuner
from modemtune.schemes import rate_table
from modemtune.store import Store
from modemtune_host import scenario
from modemtune_host.cli.replay import replay
from modemtune_host.replay import Plan, combine, evaluate, read_log, summarise, taught_tuner
from modemtune_host.replay.posterior import draw_channels
from tests.host import replay_trials as trials

POPOTO = scenario.load_link("popoto")
QUICK = "--policy", "default", "--policy", "arf", "--runs", "4"


def write(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def sweep(path, delivery, packets=240, column="rate_bps", seed=0):
    """Write a log that takes the schemes, which are the keys of `delivery`, in turn."""
    keys = np.resize(list(delivery), packets)
    arrived = np.random.default_rng(seed).random(packets) < [delivery[key] for key in keys]
    rows = {"time_s": range(packets), column: keys, "delivered": arrived}
    pd.DataFrame(rows).to_csv(path, index=False)
    return path


def run(*arguments):
    result = CliRunner().invoke(replay, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def replayed(log, policies, **plan):
    return evaluate(log, Plan.of(log, **plan), policies, workers=1)


def test_intervals_hold_the_truth_for_every_kind_of_channel_and_logger():
    rows = pd.DataFrame(trials.trials([1], ["arf-quick"], packets=600))
    trusted = rows[~rows.thin]
    assert len(trusted) >= len(rows) / 2
    assert trusted.held.mean() >= 0.85
    assert trusted.error.median() < 0.1
    assert trusted.margin.median() < 0.25
    assert rows[rows.logger == "one by one"].thin.all()


def test_a_logger_that_sends_fast_only_in_calm_water_does_not_flatter_the_fast_scheme():
    rng = np.random.default_rng(0)
    calm = np.arange(3000) // 300 % 2 == 0
    fast = rng.random(3000) < np.where(calm, 0.8, 0.1)
    delivered = rng.random(3000) < np.where(calm, 0.95, np.where(fast, 0.05, 0.6))
    channels = draw_channels(fast.astype(int), delivered, np.array([1.0, 4.0]), 50, rng)
    assert delivered[fast].mean() > 0.8
    assert np.mean([c.delivery[c.states, 1] for c in channels]) == pytest.approx(0.5, abs=0.04)


def test_on_a_steady_channel_the_doubt_is_that_of_the_counts(tmp_path):
    log = read_log(sweep(tmp_path / "log.csv", {1000: 0.9, 2000: 0.7, 4000: 0.1}, 3000))
    best = summarise(replayed(log, []))["best_fixed"]
    assert best["name"] == log.modem.names[1]
    assert best["goodput"]["mean"] == pytest.approx(2 * log.arrived[1], rel=0.01)
    assert best["goodput"]["margin"] == pytest.approx(2000 * 2.3 * 0.21e-3**0.5, rel=0.35)


def test_a_long_log_is_sampled_from_end_to_end(monkeypatch):
    monkeypatch.setattr("modemtune_host.replay.plan._FITTED", 10_000)
    delivery = np.repeat([np.full(8, 0.9), np.full(8, 0.1)], 50_000, axis=0)
    held = []
    for seed in range(5):
        log = trials.record("uniform", delivery, np.random.default_rng(seed))
        plan = Plan.of(log, seed, runs=20, packets=200)
        assert len(plan.fitted) <= 10_000
        summary = summarise(evaluate(log, plan, ["random"], seed, workers=1))
        assert "20 of the log's 500 stretches" in summary["notes"][-1]
        lines = summary["policies"]["random"], summary["best_fixed"]
        for line, rate in zip(lines, (trials.RATES.mean(), trials.RATES.max()), strict=True):
            held.append(line["goodput"]["low"] < rate / 2 < line["goodput"]["high"])
            assert line["goodput"]["margin"] < 0.2 * rate / 2
    assert sum(held) >= 9


@pytest.mark.parametrize("name", ["popoto", "paper-link"])
def test_nothing_is_invented_for_schemes_never_tried(tmp_path, name):
    path = sweep(tmp_path / "log.csv", {0: 1, 2: 0.9, 3: 1}, column="scheme")
    result = replayed(read_log(path, scenario.load_link(name)), ["default", "thompson"], runs=4)
    for runs in result.policies.values():
        assert set(runs.choices.flat) <= {0, 2, 3}
    summary = summarise(result)
    assert [s["scheme"] for s in summary["schemes"] if s["goodput"]] == [0, 2, 3]
    assert summary["notes"][0].startswith("Never tried")


def test_one_lucky_packet_does_not_make_the_best_fixed_scheme(tmp_path):
    path = sweep(tmp_path / "log.csv", {100: 1, 200: 0.9})
    write(path, path.read_text() + "999,9000,true\n")
    summary = summarise(replayed(read_log(path), ["thompson"], runs=4))
    assert summary["best_fixed"]["scheme"] == 1
    assert summary["policies"]["thompson"]["thin"]
    assert "fewer than 10 packets" in summary["notes"][0]
    assert "could also be 9" in summary["notes"][1]


@pytest.mark.parametrize(
    ("delivery", "packets", "note"),
    [
        ({80: 0, 640: 0}, 100, "Nothing was delivered"),
        ({80: 0.5}, 100, "Only one scheme"),
        ({80: 1, 640: 1}, 29, "at least 30 packets"),
    ],
)
def test_a_log_with_nothing_to_compare_says_so(tmp_path, delivery, packets, note):
    path = sweep(tmp_path / "log.csv", delivery, packets)
    assert note in run(path, "--report", tmp_path / "page.html").stdout
    assert note in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert json.loads(run(path, "--json").stdout)["logs"][0]["policies"] == {}


def test_a_scenario_gives_the_objective_and_the_feedback(tmp_path):
    path = sweep(tmp_path / "log.csv", {1000: 1, 2000: 1})
    text = """
        schemes.modes = [{rate_bps = 1000, power_mw = 1000}, {rate_bps = 2000, power_mw = 4000}]
        objective.maximise = "bits-per-joule"
        feedback.loss = 1
    """
    log = read_log(path, scenario.load_link(write(tmp_path / "modem.toml", text)))
    result = replayed(log, ["arf"], runs=4)
    summary = summarise(result)
    assert (summary["unit"], summary["logged"], result.best) == ("bit/J", 750, 0)
    assert len(set(result.policies["arf"].choices.flat)) == 1  # it never hears of a delivery


@pytest.mark.parametrize(
    ("columns", "rows", "modem", "chosen"),
    [
        ("rate_bps", ["640", "80", "640"], None, [1, 0, 1]),
        ("rate_bps", ["640", "80"], POPOTO, [4, 0]),
        ("scheme", ["Mode4", "mode 1"], POPOTO, [4, 1]),
        ("scheme,rate_bps", ["4,640", "1,5120"], POPOTO, [4, 1]),
        ("scheme,rate_bps", ["10,640", "9,5120"], None, [1, 0]),
        ("scheme,rate_bps", ["b,640", "a,640", "A,640"], None, [1, 0, 0]),
    ],
)
def test_rows_are_matched_to_schemes(tmp_path, columns, rows, modem, chosen):
    text = f"time_s,delivered,{columns}\n" + "".join(f"0,1,{row}\n" for row in rows)
    assert read_log(write(tmp_path / "log.csv", text), modem).chosen.tolist() == chosen


@pytest.mark.parametrize(
    ("columns", "rows", "modem", "message"),
    [
        ("speed", ["80"], None, "line 1: there is no column rate_bps or scheme.*'speed'"),
        ("scheme", ["a"], None, "--scenario"),
        ("rate_bps", ["80", "0"], None, "line 3: rate_bps '0' is not from 1"),
        ("rate_bps", map(str, range(1, 5000)), None, "line 4098: .* 4096 schemes"),
        ("scheme,rate_bps", ["a,80", "a,90"], None, "line 3: .* earlier rate"),
        ("rate_bps", ["80", "81"], POPOTO, "line 3: rate_bps '81' is not in the scenario"),
        ("scheme", ["0", "6"], POPOTO, "line 3: .* it has schemes 0 to 5"),
        ("scheme,rate_bps", ["1,80"], POPOTO, "line 2: .* not the rate that the scenario gives"),
    ],
)
def test_a_row_that_fits_no_scheme_is_named(tmp_path, columns, rows, modem, message):
    text = f"time_s,delivered,{columns}\n" + "".join(f"0,1,{row}\n" for row in rows)
    with pytest.raises(ValueError, match=message):
        read_log(write(tmp_path / "log.csv", text), modem)


def test_rows_out_of_order_are_sorted_and_said_to_be(tmp_path):
    log = read_log(write(tmp_path / "log.csv", "time_s,rate_bps,delivered\n7,2,0\n5,1,1\n"))
    assert (log.times_s.tolist(), log.chosen.tolist()) == ([0, 2], [0, 1])
    assert "Line 3 goes back in time" in summarise(replayed(log, []))["notes"][-1]


def test_logs_combine_by_their_packets(tmp_path):
    paths = [
        sweep(tmp_path / "a.csv", {100: 1, 1000: 0.9}, 100),
        sweep(tmp_path / "b.csv", {100: 1, 2000: 0.9}, 300),
        sweep(tmp_path / "dead.csv", {100: 0, 2000: 0}),
    ]
    summaries = [summarise(replayed(read_log(path), ["random"], runs=12)) for path in paths]
    a, b = (summary["policies"]["random"]["goodput"] for summary in summaries[:2])
    both = combine(summaries)["policies"]["random"]
    assert both["goodput"]["mean"] == pytest.approx((a["mean"] + 3 * b["mean"]) / 4)
    assert both["goodput"]["margin"] == pytest.approx(np.hypot(a["margin"], 3 * b["margin"]) / 4)
    assert both["record"]["over_best_fixed"] == {"ahead": 0, "behind": 2, "unclear": 0}


def test_the_command_prints_every_log_and_draws_them(tmp_path):
    rates = {100: 1, 1000: 0.9, 4000: 0.1}
    paths = [sweep(tmp_path / f"{name}.csv", rates, 90) for name in ("<i>", "b")]
    text = run(*paths, *QUICK, "--report", tmp_path / "page.html").stdout
    assert "combined" in text
    assert text == run(*paths, *QUICK).stdout
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    for title in "Goodput over time", "Regret", "Viable", "Schemes chosen", "Time per decision":
        assert f"&lt;i&gt;.csv: {title}" in page


def test_a_board_starts_from_what_the_trial_taught(tmp_path):
    delivery = {80: 1, 5120: 0, 2560: 0.95, 1280: 1, 640: 1, 10240: 0}
    path, state = sweep(tmp_path / "log.csv", delivery, 1500), tmp_path / "link.state"
    run(path, "--scenario", "popoto", "--policy", "arf", "--runs", 4, "--state", state)
    tuner = LinkTuner(POPOTO.schemes)
    assert Store(str(state)).restore(tuner)
    assert tuner.choose() == 2
    assert tuner.estimate(5) < tuner.estimate(2) / 4
    assert tuner.masked == ()


def test_the_state_remembers_a_scheme_that_was_tried_long_before_the_end(tmp_path):
    rows = [(rate, rate <= 2000) for rate in (2000, 500, 8000, 1000) for _ in range(2000)]
    text = "".join(f"{time},{rate},{arrived}\n" for time, (rate, arrived) in enumerate(rows))
    log = read_log(write(tmp_path / "log.csv", "time_s,rate_bps,delivered\n" + text))
    tuner = taught_tuner([log])
    rates = []
    for _ in range(20):
        scheme = tuner.choose()
        rates.append(tuner.schemes.rate(scheme))
        tuner.observe(scheme, rates[-1] <= 2000)
    assert set(rates) <= {2000, 8000}
    assert rates.count(2000) >= 16


def test_one_state_needs_one_table(tmp_path):
    log = read_log(sweep(tmp_path / "log.csv", {80: 1, 640: 1}))
    other = replace(log, modem=replace(log.modem, schemes=rate_table([80, 641])))
    with pytest.raises(ValueError, match="different rates"):
        taught_tuner([log, other])


def test_an_output_never_overwrites_a_log(tmp_path):
    path = sweep(tmp_path / "log.state", {80: 1, 640: 1})  # a name that --state may replace
    before = path.read_bytes()
    with pytest.raises(ValueError, match="named twice"):
        run(path, "--state", path)
    assert path.read_bytes() == before


def test_a_measured_trace_is_replayed(measured_data):
    log = read_log(measured_data / "wifi" / "grating_1.csv")
    summary = summarise(replayed(log, ["g-ors", "random"], runs=4))
    # 93% of the packets sent at 18 Mbit/s arrived, but the logger shunned it in the worst spells.
    assert 0.85 * 18e6 < summary["best_fixed"]["goodput"]["mean"] < 0.92 * 18e6
    assert list(summary["policies"]) == ["g-ors", "random"]
