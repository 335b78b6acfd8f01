import json

import numpy as np
import pandas as pd
import pytest
import tomli_w
from click.testing import CliRunner

from modemtune.link import LinkTuner
from modemtune.store import Store
from modemtune_host import scenario
from modemtune_host.cli.replay import replay
from modemtune_host.replay import (
    Plan,
    combine,
    evaluate,
    evaluate_all,
    read_logs,
    summarise,
    taught_tuner,
)
from modemtune_host.replay.modem import scenario_of
from modemtune_host.sim import loop, rivals
from tests.host import replay_trials as trials

RATES = 80, 5120, 2560, 1280, 640, 10240
MODES = [{"name": f"mode {number}", "rate_bps": rate} for number, rate in enumerate(RATES)]
SIX = scenario_of({"schemes": {"modes": MODES}})
QUICK = "--policy", "default", "--policy", "arf", "--runs", "4"


@pytest.fixture
def rough_fit(monkeypatch):
    """For tests that do not turn on the fit's accuracy."""
    monkeypatch.setattr("modemtune_host.replay.fit._SWEEPS", 30)


def write(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def read_log(path, modem=None):
    [log] = read_logs([path], modem)
    return log


def table(path, **columns):
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


def sweep(path, delivery, packets=240, column="rate_bps", seed=0):
    """Write a log that takes the schemes, which are the keys of `delivery`, in turn."""
    keys = np.resize(list(delivery), packets)
    arrived = np.random.default_rng(seed).random(packets) < [delivery[key] for key in keys]
    return table(path, time_s=range(packets), delivered=arrived, **{column: keys})


def run(*arguments):
    result = CliRunner().invoke(replay, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def replayed(log, policies, **plan):
    return evaluate(log, Plan.of(log, **plan), policies, workers=1)


def test_unmarked_intervals_hold_the_truth():
    """Too few logs to judge each logger alone: `replay_trials`, run as a script, does that."""
    policies = ["latent-thompson", "arf-quick", "g-ors-forgetful", "olla-bold"]
    loggers = ("uniform", False), ("blocks", False), ("arf", False), ("olla", True)
    rows = pd.DataFrame(
        row
        for seed, logger in enumerate(loggers)
        for kind in ("steady", "drifting", "tidal", "fading")
        for row in trials.trials(seed, kind, [logger], policies, 400, truth_runs=4, runs=8)
    )
    trusted = rows[~rows.thin]
    assert len(trusted) >= len(rows) / 2
    assert set(trusted.logger) == set(rows.logger)
    assert trusted.held.mean() >= 0.9
    assert trusted.bias.abs().median() < 0.1
    assert trusted.margin.median() < 0.3


@pytest.mark.usefixtures("rough_fit")
def test_schemes_tried_one_after_another_are_too_thin_to_tell():
    rows = pd.DataFrame(trials.trials(7, "drifting", [("one by one", False)], ["arf"], 300, 1))
    assert rows.thin.all()


def test_the_snr_corrects_for_a_logger_that_sends_fast_only_in_calm_water(tmp_path):
    rng = np.random.default_rng(0)
    calm = np.arange(600) // 10 % 2 == 0
    fast = rng.random(600) < np.where(calm, 0.9, 0.06)
    delivered = rng.random(600) < np.where(calm | ~fast, 0.95, 0.02)
    snr = np.where(calm, 15, 6) + rng.normal(0, 1, 600).round(1)
    rates = np.where(fast, 4000, 1000)
    path = table(tmp_path / "log.csv", time_s=range(600), rate=rates, ok=delivered, snr=snr)
    summary = summarise(replayed(read_log(path), []))
    assert delivered[fast].mean() > 0.85
    assert summary["schemes"][1]["goodput"]["mean"] == pytest.approx(0.485 * 4000, rel=0.12)
    assert summary["snr"]["trust"] > 0.9


def test_an_snr_that_has_nothing_to_do_with_the_losses_is_not_trusted():
    rng = np.random.default_rng(3)
    (delivery, _), (_, snr_db) = (trials.channel(kind, 500, rng) for kind in ("fading", "tidal"))
    summary = summarise(replayed(trials.record("uniform", delivery, snr_db, rng), []))
    assert summary["snr"]["trust"] < 0.1
    assert any("does not help" in note for note in summary["notes"])


@pytest.mark.usefixtures("rough_fit")
def test_policies_get_the_reports_the_pauses_and_the_whole_clock(tmp_path, monkeypatch):
    heard, pauses = [], []

    class Listener(rivals.AutoRateFallback):
        hear, elapse = heard.append, pauses.append

    monkeypatch.setitem(rivals.RIVALS, "arf", lambda *both: Listener(*both, up=1, down=9))
    slow = np.arange(200) % 2 == 0
    steps = np.where(slow, 4, 1) + 600 * (np.arange(200) % 50 == 49)
    columns = {"rate": np.where(slow, 250, 1000), "ok": np.arange(200) % 7 > 0}
    path = table(
        tmp_path / "log.csv", time=steps.cumsum() - steps, snr=np.arange(200) % 3 + 11, **columns
    )
    log = read_log(path)
    assert "carries 1,000 bits" in log.modem.assumption
    assert log.goodput == pytest.approx(1000 * columns["ok"].sum() / 500)
    replayed(log, ["arf"], runs=4)
    assert np.mean(heard) == pytest.approx(12, abs=0.5)
    assert len(heard) / 4 == pytest.approx(500, rel=0.03)  # in 500 s, at one a second
    assert sum(pauses) == 4 * 3 * 600_000


@pytest.mark.usefixtures("rough_fit")
@pytest.mark.parametrize(("tick_s", "is_thin"), [(1, False), (60, True), (10**6, True)])
def test_stamps_too_coarse_to_size_the_packets_give_no_confident_figure(tmp_path, tick_s, is_thin):
    rng = np.random.default_rng(0)
    rates = rng.choice([640, 5120], 200)
    times = (2560 / rates).cumsum() - 2560 / rates
    columns = {"time_s": times // tick_s * tick_s, "rate": rates, "ok": rng.random(200) < 0.9}
    summary = summarise(replayed(read_log(table(tmp_path / "log.csv", **columns)), [], runs=4))
    assert summary["best_fixed"]["thin"] == is_thin
    assert any("too coarse" in note for note in summary["notes"]) == is_thin


def test_links_that_send_at_once_are_timed_and_named_as_they_are_alone(tmp_path):
    rng, links = np.random.default_rng(0), []
    for source in "ABCD":
        rates = rng.choice([500, 4000], 100)
        times = (4000 / rates).cumsum() - 4000 / rates + rng.random()
        links.append(pd.DataFrame({"time_s": times, "rate": rates, "ok": 1, "src": source}))
    paths = [table(tmp_path / f"{i}.csv", **link) for i, link in enumerate(links)]
    together = table(tmp_path / "all.csv", **pd.concat(links, ignore_index=True))
    for logs in read_logs(paths), read_logs([together]):
        assert sorted(log.link for log in logs) == list("ABCD")
        assert all("carries 4,000 bits" in log.modem.assumption for log in logs)


def test_links_that_take_turns_are_timed_together_though_the_stamps_are_rounded(tmp_path):
    turn = np.arange(200)
    columns = {"rate": np.random.default_rng(0).choice([500, 4000], 200), "ok": 1, "dst": turn % 2}
    logs = read_logs([table(tmp_path / "log.csv", time_s=turn * 3 // 2, **columns)])
    assert logs[0].packet_s == pytest.approx(1.5, abs=0.01)


def test_a_bad_hour_counts_in_full_though_the_modem_waited_more_in_it(tmp_path):
    bad = np.arange(400) >= 300
    steps, fast = np.where(bad, 12, 4), np.arange(400) % 2 == 0
    columns = {"rate": np.where(fast, 4000, 1000), "ok": ~(bad & fast)}
    log = read_log(table(tmp_path / "log.csv", time=steps.cumsum() - steps, **columns))
    assert summarise(replayed(log, []))["best_fixed"]["goodput"]["mean"] == pytest.approx(
        2000, rel=0.06
    )


@pytest.mark.usefixtures("rough_fit")
def test_links_in_one_file_are_replayed_apart_in_bits_over_seconds(tmp_path):
    rates = np.resize([100, 100, 1000, 1000, 4000, 4000], 240)
    out = np.arange(240) % 2 == 0
    ok = (np.arange(240) % 11 > 0) & (out | (rates < 4000))
    ends = {"src": np.where(out, "A", "../b"), "dst": np.where(out, "../b", "A")}
    path = table(tmp_path / "log.csv", time_s=np.arange(240) * 12, rate=rates, ok=ok, **ends)
    text = "schemes.modes = [{rate_bps = 100}, {rate_bps = 1000}, {rate_bps = 4000}]\n"
    modem = write(
        tmp_path / "m.toml", text + "objective = {payload_bits = 1000, preamble_ms = 250}"
    )
    options = "--scenario", modem, "--policy", "arf", "--state", tmp_path / "link.state", "--json"
    result = json.loads(run(path, *options, "--runs", 4).stdout)
    assert [(s["link"], s["best_fixed"]["scheme"]) for s in result["logs"]] == [
        ("A to ../b", 2), ("../b to A", 1),
    ]  # fmt: skip
    assert result["combined"]["logged"] == pytest.approx(1000 * ok.sum() / sum(1000 / rates + 0.25))
    chances = []
    for name in "link-A-to-b.state", "link-b-to-A.state":
        tuner = LinkTuner(scenario.load_link(modem).schemes)
        tuner.restore((tmp_path / name).read_bytes())
        chances.append(tuner.estimate(2) / 4096)
    assert chances[0] > 0.6 > 0.3 > chances[1]


def test_rows_of_counts_say_as_much_as_their_packets(tmp_path):
    rates, rng = np.resize([976.56, 3125], 60), np.random.default_rng(1)
    got = rng.binomial(50, np.where(rates < 1000, 0.9, 0.6))
    path = table(
        tmp_path / "log.csv", time_s=np.arange(60) * 100, rate_bps=rates, sent=50, delivered=got
    )
    summary = summarise(replayed(read_log(path), []))
    assert summary["packets"] == 3000
    assert summary["logged"] == pytest.approx(got @ rates / 3000, rel=1e-3)
    goodput = summary["best_fixed"]["goodput"]
    assert goodput["low"] < 0.6 * 3125 < goodput["high"] < 1.16 * goodput["low"]


@pytest.mark.usefixtures("rough_fit")
def test_skipped_sequence_numbers_mark_every_estimate(tmp_path):
    seq = np.flatnonzero(np.arange(200) % 4 < 3)
    path = table(tmp_path / "log.csv", time_s=seq, seq=seq, rate=80 << seq % 2, ok=seq % 9 > 0)
    summary = summarise(replayed(read_log(path), []))
    assert summary["best_fixed"]["thin"]
    assert "skip 25% of the packets" in summary["notes"][0]


def test_a_placeholder_is_no_snr(tmp_path):
    ok, snr = [1, 1, 0, 0, 0, 0], [0, -100, 0, 0, 0, 7]
    log = read_log(table(tmp_path / "log.csv", time_s=range(6), rate=80, ok=ok, snr=snr))
    np.testing.assert_equal(log.snr_db, [0, *[np.nan] * 4, 7])


@pytest.mark.usefixtures("rough_fit")
def test_a_saved_channel_gives_in_simulate_what_it_gave_in_replay(tmp_path):
    rng = np.random.default_rng(2)
    log = trials.record("uniform", *trials.channel("tidal", 400, rng), rng)
    columns = {"rate": trials.RATES[log.chosen], "ok": log.delivered, "snr": log.snr_db}
    path = table(tmp_path / 'a "b".csv', time=log.times_s, **columns)
    options = "--policy", "olla-bold", "--save-scenario", tmp_path / "sea.toml", "--json"
    [summary] = json.loads(run(path, *options, "--runs", 8).stdout)["logs"]
    link = scenario.load_link(tmp_path / "sea.toml").link()
    rewards = [
        loop.run(
            rivals.make("olla-bold", link.schemes, seed), link.world(seed), link.packets
        ).reward
        for seed in range(8)
    ]
    assert (link.seconds, bool(link.snr_db)) == (1600, True)
    assert np.mean(rewards) == pytest.approx(
        summary["policies"]["olla-bold"]["goodput"]["mean"], rel=0.08
    )


def test_a_long_log_is_sampled_from_end_to_end(monkeypatch):
    monkeypatch.setattr("modemtune_host.replay.plan._FITTED", 4000)
    delivery = np.repeat([np.full(5, 0.9), np.full(5, 0.1)], 50_000, axis=0)
    held = []
    for seed in range(3):
        log = trials.record("uniform", delivery, np.zeros(100_000), np.random.default_rng(seed))
        log = trials.without_snr(log)
        plan = Plan.of(log, seed, runs=20, packets=200)
        assert len(plan.fitted) <= 4000
        summary = summarise(evaluate(log, plan, ["random"], seed, workers=1))
        assert "20 of the log's 500 stretches" in summary["notes"][-1]
        lines = summary["policies"]["random"], summary["best_fixed"]
        for line, rate in zip(lines, (trials.RATES.mean(), trials.RATES.max()), strict=True):
            held.append(line["goodput"]["low"] < rate / 2 < line["goodput"]["high"])
            assert line["goodput"]["margin"] < 0.2 * rate / 2
    assert all(held)


@pytest.mark.parametrize("name", ["ofdm-modem", "popoto"])
@pytest.mark.usefixtures("rough_fit")
def test_nothing_is_invented_for_schemes_never_tried(tmp_path, name):
    path = sweep(tmp_path / "log.csv", {0: 1, 2: 0.9, 3: 1}, column="scheme")
    result = replayed(read_log(path, scenario.load_link(name)), ["default", "thompson"], runs=4)
    for runs in result.policies.values():
        assert set(runs.mix.nonzero()[2]) <= {0, 2, 3}
    summary = summarise(result)
    assert [s["scheme"] for s in summary["schemes"] if s["goodput"]] == [0, 2, 3]
    assert summary["notes"][0].startswith("Never tried")


def test_one_lucky_packet_does_not_make_the_best_fixed_scheme(tmp_path):
    path = sweep(tmp_path / "log.csv", {100: 1, 200: 0.9})
    write(path, path.read_text() + "999,true,9000\n")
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
        ({80: 1, 640: 1}, 100, "no packet in the log was lost"),
    ],
)
def test_a_log_with_nothing_to_compare_says_so(tmp_path, delivery, packets, note):
    path = sweep(tmp_path / "log.csv", delivery, packets)
    assert note in run(path, "--report", tmp_path / "page.html").stdout
    assert note in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert json.loads(run(path, "--json").stdout)["logs"][0]["policies"] == {}


@pytest.mark.usefixtures("rough_fit")
def test_a_scenario_gives_the_objective_and_the_feedback(tmp_path):
    path = sweep(tmp_path / "log.csv", {1000: 0.95, 2000: 0.95})
    text = """
        schemes.modes = [{rate_bps = 1000, power_mw = 1000}, {rate_bps = 2000, power_mw = 4000}]
        objective.maximise = "bits-per-joule"
        feedback.loss = 1
    """
    log = read_log(path, scenario.load_link(write(tmp_path / "modem.toml", text)))
    result = replayed(log, ["arf"], runs=4)
    summary = summarise(result)
    assert (summary["unit"], result.best) == ("bit/J", 0)
    assert summary["logged"] == pytest.approx(log.arrived @ [1000, 2000] / (120 * (1 + 4)))
    assert (
        np.count_nonzero(result.policies["arf"].mix.sum((0, 1))) == 1
    )  # it never hears of a delivery


@pytest.mark.parametrize(
    ("columns", "rows", "modem", "chosen"),
    [
        ("rate_bps", ["640", "80", "640"], None, [1, 0, 1]),
        ("mode,rate_bps", ["PSK,640", "PSK,80"], None, [1, 0]),
        ("mode,rate_bps", ["b,640", "a,640", "c,80"], None, [2, 1, 0]),
        ("mode,rate_bps", ["b,640", ",640", "c,80"], None, [1, 1, 0]),
        ("rate_bps,raw", ['640,"$CACST,1"', "80,"], None, [1, 0]),
        ("scheme,rate_bps", ["4,610", "1,5120", "4,652"], SIX, [4, 1, 4]),
        ("mode", ["4", "0"], SIX, [4, 0]),
        ("rate_bps", ["640", "80"], SIX, [4, 0]),
        ("scheme", ["Mode4", "mode 1"], SIX, [4, 1]),
        ("scheme,rate_bps", ["4,640", "1,5120"], SIX, [4, 1]),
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
        ("rate_bps,sent", ["80,1", "80,0"], None, "line 3: delivered '1' is more than were sent"),
        ("rate_bps,snr", ["80,high"], None, "line 2: snr 'high' .* --column snr_db= ignores"),
        ("scheme", ["a"], None, "--scenario"),
        ("rate_bps", ["80", "0"], None, "line 3: rate_bps '0' is not from 1"),
        ("rate_bps", map(str, range(1, 5000)), None, "line 4098: .* 4096 schemes"),
        ("scheme,rate_bps", ["a,80", "a,160"], None, "line 3: .* earlier rate"),
        ("rate_bps", ["80", "81"], SIX, "line 3: rate_bps '81' is not in the scenario"),
        ("scheme", ["0", "6"], SIX, "line 3: .* it has schemes 0 to 5"),
        ("scheme,rate_bps", ["1,80"], SIX, "line 2: .* not the rate that the scenario gives"),
    ],
)
def test_a_row_that_fits_no_scheme_is_named(tmp_path, columns, rows, modem, message):
    text = f"time_s,delivered,{columns}\n" + "".join(f"0,1,{row}\n" for row in rows)
    with pytest.raises(ValueError, match=message):
        read_log(write(tmp_path / "log.csv", text), modem)


@pytest.mark.parametrize(
    ("columns", "rows", "delivered"),
    [
        ("received,crc_error", ["1,0", "1,1", "0,"], [1, 0, 0]),
        ("success,crc_error", ["yes,no", "no,yes"], [1, 0]),
        ("sent,received,crc_error", ["8,8,1", "8,5,2"], [7, 3]),
        ("sent,success,crc_error", ["8,7,1", "8,3,2"], [7, 3]),
        ("crc_error", ["0", "1"], [1, 0]),
    ],
)
def test_a_corrupt_packet_is_not_delivered(tmp_path, columns, rows, delivered):
    text = f"time_s,rate_bps,{columns}\n" + "".join(f"0,80,{row}\n" for row in rows)
    assert read_log(write(tmp_path / "log.csv", text)).delivered.tolist() == delivered


def test_running_totals_are_refused_even_across_links_and_a_restart(tmp_path):
    totals = np.repeat(np.r_[1:31, 1:31], 2) * np.resize([1, 3], 120)
    rows = {"time_s": range(120), "rate_bps": 80, "src": np.resize(["a", "b"], 120)}
    with pytest.raises(ValueError, match=r"line 120: sent '30' .* running total"):
        read_logs([table(tmp_path / "log.csv", **rows, sent=totals, received=totals // 2)])


def test_a_board_s_own_timing_of_its_frames_outranks_the_scenario_s(tmp_path):
    """A Micromodem's serial line takes 2 s over a full packet at rate 5."""
    rows = {"time_s": [0, 6], "scheme": [2, 0], "delivered": [1, 1]}
    modem = scenario.load_link("micromodem")
    log = read_log(table(tmp_path / "log.csv", **rows, rate_bps=[3020, 472]), modem)
    assert log.packet_s.tolist() == [3.25, 3.25, 5.425]
    assert "5.42 s on rate 5" in " ".join(summarise(replayed(log, []))["notes"])
    with pytest.raises(ValueError, match="not the rate that the scenario gives"):
        read_logs([table(tmp_path / "log.csv", **rows, rate_bps=[9000, 472])], modem)


def test_rows_out_of_order_are_sorted_and_said_to_be(tmp_path):
    log = read_log(write(tmp_path / "log.csv", "time_s,rate_bps,delivered\n7,2,0\n5,1,1\n"))
    assert (log.times_s.tolist(), log.chosen.tolist()) == ([0, 2], [0, 1])
    assert "Line 3 goes back in time" in summarise(replayed(log, []))["notes"][1]


@pytest.mark.usefixtures("rough_fit")
def test_logs_side_by_side_give_what_each_gives_alone(tmp_path):
    deliveries = {100: 1, 1000: 0.9}, {100: 0, 1000: 0}, {100: 1, 1000: 0.05}
    logs = [read_log(sweep(tmp_path / f"{i}.csv", each, 60)) for i, each in enumerate(deliveries)]
    together = evaluate_all(logs, [Plan.of(log, runs=4) for log in logs], ["arf"], workers=2)
    alone = [replayed(log, ["arf"], runs=4) for log in logs]
    assert list(map(summarise, together)) == list(map(summarise, alone))


@pytest.mark.usefixtures("rough_fit")
def test_a_combined_interval_stops_at_what_the_schemes_can_carry(tmp_path):
    log = read_log(sweep(tmp_path / "a.csv", {100: 0.8, 1000: 1}, 30))
    summary = summarise(replayed(log, [], runs=4))
    summary["best_fixed"]["goodput"]["margin"] = 500
    assert 900 < combine([summary, summary])["best_fixed"]["goodput"]["high"] <= 1000


@pytest.mark.usefixtures("rough_fit")
def test_a_policy_that_keeps_to_the_best_fixed_scheme_is_plotted_on_top_of_it(tmp_path):
    log = read_log(sweep(tmp_path / "a.csv", {100: 0.9, 1000: 0.6}))
    result = replayed(log, ["ucb-float"], runs=4)
    assert result.policies["ucb-float"].mix[..., 0].sum() == 0
    ours, fixed = result.policies["ucb-float"].earned, result.best_fixed.earned
    assert ours.mean() == pytest.approx(fixed.mean(), rel=0.005)


@pytest.mark.usefixtures("rough_fit")
def test_logs_combine_by_their_seconds(tmp_path):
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


@pytest.mark.usefixtures("rough_fit")
def test_the_command_prints_every_log_and_draws_them(tmp_path):
    rates = {100: 1, 1000: 0.9, 4000: 0.1}
    paths = [sweep(tmp_path / f"{name}.csv", rates, 90) for name in ("<i>", "b")]
    text = run(*paths, *QUICK, "--report", tmp_path / "page.html").stdout
    assert "combined" in text
    assert text == run(*paths, *QUICK).stdout
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    for title in "Goodput over time", "Regret", "Delivery,", "Schemes chosen", "Time per decision":
        assert f"&lt;i&gt;.csv: {title}" in page


@pytest.mark.usefixtures("rough_fit")
def test_by_default_only_the_deciding_rows_are_printed(tmp_path):
    path = sweep(tmp_path / "log.csv", {100: 1, 1000: 0.9, 4000: 0.1}, 60)
    lines = run(path, "--runs", 4).stdout.splitlines()
    named = [line.split()[0] for line in lines if line.split()[:1] and "%" in line]
    assert len(set(named) & set(rivals.NAMES)) == 2
    assert "default" in named


@pytest.mark.usefixtures("rough_fit")
def test_a_board_starts_from_what_the_trial_taught(tmp_path):
    delivery = {80: 1, 5120: 0, 2560: 0.95, 1280: 1, 640: 1, 10240: 0}
    path, state = sweep(tmp_path / "log.csv", delivery, 1500), tmp_path / "link.state"
    modem = write(tmp_path / "modem.toml", tomli_w.dumps({"schemes": {"modes": MODES}}))
    run(path, "--scenario", modem, "--policy", "arf", "--runs", 4, "--state", state)
    tuner = LinkTuner(SIX.schemes)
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
    other = read_log(sweep(tmp_path / "other.csv", {80: 1, 641: 1}))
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
