"""`simulate link --both-ends` and `bench node`."""

import json

import pytest
from click.testing import CliRunner

from modemtune_host import scenario
from modemtune_host.bench import codec2, voyages
from modemtune_host.cli.bench.node import node
from modemtune_host.cli.simulate.link import link

STEADY = """
[schemes]
modes = [
    { name = "fast", payload_bits = 8000, airtime_ms = 1000, power_mw = 4000, needed_snr_db = 10 },
    { name = "slow", payload_bits = 800, airtime_ms = 1000, power_mw = 2000, needed_snr_db = 0 },
]
[channel]
model = "snr"
snr_db = 40
ceiling = 1
seconds = 3000
"""


def simulate(tmp_path, text, *arguments):
    (tmp_path / "mine.toml").write_text(text)
    command = [str(tmp_path / "mine.toml"), "--both-ends", "--runs", "1", *map(str, arguments)]
    return CliRunner().invoke(link, command, catch_exceptions=False).stdout


def means(tmp_path, text, policy):
    (row,) = json.loads(simulate(tmp_path, text, "--json", "--policy", policy))["policies"]
    return {key: value["mean"] for key, value in row.items() if key != "policy"}


def test_a_report_after_every_packet_costs_what_arithmetic_says(tmp_path):
    text = (
        STEADY + "[objective]\nturnaround_ms = 2000\n[link]\nannounce = false\nround_trip_ms = 2000"
    )
    row = means(tmp_path, text, "default")
    report_joules = 2 * (0.25 + 0.75 * 5 / 100)
    assert row["goodput_bps"] == pytest.approx(8 * 998 / 3, rel=0.02)
    assert row["joules_per_bit"] == pytest.approx((4 + report_joules) / (8 * 998), rel=0.02)
    assert (row["delivery"], row["overhead"] < 0.02) == (1, True)


@pytest.mark.parametrize("announce", ["true", "false"])
@pytest.mark.parametrize("sleeps", ["[]", "'sender'", "['sender', 'receiver']"])
def test_pauses_are_not_counted_and_sleepers_still_deliver(tmp_path, announce, sleeps):
    text = STEADY + f"[link]\nannounce = {announce}\nround_trip_ms = 2000\n"
    text += f"[traffic]\nburst_packets = 8\npause_s = 100\nsleeps = {sleeps}\n"
    row = means(tmp_path, text, "default")
    assert row["delivery"] == 1
    assert 0.4 * 8000 < row["goodput_bps"] < 0.82 * 8000  # 2 s in 10 go on one exchange a burst
    assert row["overhead"] == pytest.approx(1 - row["share"], abs=0.1)


@pytest.mark.parametrize("announce", ["true", "false"])
def test_lost_control_messages_add_to_the_overhead(tmp_path, announce):
    text = STEADY + f"[link]\nannounce = {announce}\n[feedback]\nloss = "
    clean, lossy = (means(tmp_path, text + loss, "best-fixed")["overhead"] for loss in ("0", "0.3"))
    assert lossy > 1.4 * clean > 0


def test_the_table_and_the_page_name_every_policy(tmp_path):
    text = simulate(tmp_path, STEADY, "--packets", 20, "--report", tmp_path / "run.html")
    page = (tmp_path / "run.html").read_text("utf-8")
    assert all(word in text and word in page for word in ("olla", "g-ors", "best-fixed", "mJ/bit"))


@pytest.mark.parametrize(("key", "safe"), [("", 1), ("safe = 'fast'", 0), ("safe = 0", 0)])
def test_the_safe_scheme_is_the_sturdiest_unless_it_is_named(tmp_path, key, safe):
    (tmp_path / "mine.toml").write_text(f"{STEADY}[link]\n{key}")
    assert scenario.load_link(tmp_path / "mine.toml").link_settings["safe"] == safe


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("safe = 2", "numbered 0 to 1"),
        ("safe = 'slwo'", "did you mean 'slow'"),
        ("modem = 'popotto'", "did you mean 'popoto'"),
        ("modem = 'popoto'\nannounce = true", "leave announce out"),
        ("modem = 'micromodem'", "list all of the micromodem's modes"),
        ("silence_ms = 100", "silence_ms must be"),
    ],
)
def test_a_mistake_in_the_link_table_is_named(tmp_path, key, cause):
    (tmp_path / "mine.toml").write_text(f"{STEADY}[link]\n{key}")
    with pytest.raises(ValueError, match=cause):
        scenario.load_link(tmp_path / "mine.toml")


def test_a_safe_scheme_that_never_gets_through_is_named(tmp_path):
    text = scenario.example("paper-link").read_text("utf-8") + "\n[link]\nannounce = false"
    with pytest.raises(ValueError, match="never gets through"):
        simulate(tmp_path, text, "--policy", "default")


def test_the_benchmark_compares_with_each_rival_at_its_best(monkeypatch):
    monkeypatch.setattr(voyages, "FAMILIES", ("short+snr",))
    monkeypatch.setattr(codec2, "SECONDS", 200)
    monkeypatch.setattr(codec2, "LEVELS_DB", (-2, 8))
    monkeypatch.setattr(codec2, "CELLS", [(mode, db) for mode in range(5) for db in (-2, 8)])
    shown = []
    monkeypatch.setattr("modemtune_host.cli.output.print_table", lambda *table: shown.append(table))
    assert CliRunner().invoke(node, ["--quick"], catch_exceptions=False).exit_code == 0
    *voyage_tables, _, (_, policies, _) = shown
    assert [rows[0][3] in voyages.RIVALS for _, rows, _ in voyage_tables] == [True, True]
    assert [row[0] for row in policies] == ["Default", "Best fixed", "ARF", "OLLA"]
    assert all(0 < float(row[2].split()[0]) < 1.2 for row in policies)
