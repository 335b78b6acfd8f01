import pickle
import re
from itertools import cycle
from types import SimpleNamespace

import numpy as np
import pytest

from modemtune_host import scenario
from modemtune_host.sim import loop
from modemtune_host.sim.irsa.network import PAPER_FIG3, Phase
from modemtune_host.sim.link import channels

TABLE = """
[schemes]
modes = [
    { name = "slow", rate_bps = 100, needed_snr_db = 0, power_mw = 1000 },
    { name = "fast", rate_bps = 400, needed_snr_db = 10, power_mw = 10_000 },
]
"""
GRID = "[schemes]\nbandwidth_hz = 10_000\nsubcarriers = [256, 1024]\nprefixes = [50, 150]\n"
NETWORK = "[network]\nslots = 50\nsources = 5\ndistributions = [{ 2 = 0.5, 3 = 0.5 }]\n"
SNR = '[channel]\nmodel = "snr"\nsnr_db = 10\n'


@pytest.fixture
def load(tmp_path):
    def load_text(text):
        (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
        return scenario.load(tmp_path / "mine.toml")

    return load_text


def test_the_papers_examples_are_the_papers_set_ups():
    link, paper = scenario.load("paper-link").link(), channels.paper()
    assert link.schemes.numbers() == paper.schemes.numbers()
    assert np.array_equal(link.phases, paper.phases)
    assert scenario.load("paper-irsa").network.strategies(Phase()) == PAPER_FIG3.strategies(Phase())
    assert scenario.load("paper-irsa").network.tuner_options() == PAPER_FIG3.tuner_options()


@pytest.mark.parametrize("name", ["ofdm-modem", "popoto"])
def test_the_best_scheme_changes_in_a_modem_example(name):
    link = pickle.loads(pickle.dumps(scenario.load(name))).link(1)
    assert link.rewards(0).argmax() != link.rewards(link.packets - 1).argmax()


def test_objective_tuner_and_feedback_reach_the_link(load):
    mine = load(
        "\ufeff" + TABLE + SNR + "[tuner]\npolicy = 'ucb'\nz_milli = 1000\n"
        "[objective]\nmaximise = 'bits-per-joule'\nmin_delivery = 0.8\n"
        "[feedback]\ndelay_packets = 3\nbatch_packets = 8\nloss = 0.1"
    )
    link = mine.link()
    assert (mine.name, link.names, link.worth.tolist()) == ("mine", ["slow", "fast"], [100, 40])
    assert mine.tuner_options == {"policy": "ucb", "z_milli": 1000, "min_delivery_milli": 800}
    assert (link.feedback_delay, link.feedback_batch, link.feedback_loss) == (3, 8, 0.1)
    assert link.delivery(0) == pytest.approx([0.475, 0.475])  # the weaker mode is 10 dB down


def test_stretches_follow_each_other_to_the_packet(load):
    sure = "[[channel]]\nmodel = 'table'\ndelivery = [1, 1]\npackets = {}\n"
    outage = "[[channel]]\nmodel = 'outage'\npackets = 4\n"
    link = load(TABLE + sure.format(6) + outage + sure.format(2)).link()
    assert [link.delivery(i)[0] for i in range(link.packets)] == [1] * 6 + [0] * 4 + [1] * 2


def test_a_pair_drifts_from_start_to_end(load):
    link = load(TABLE + SNR.replace("10", "[13, 7]")).link()
    fast = np.array([link.delivery(i)[1] for i in range(1000)])
    assert (np.diff(fast) <= 0).all()
    assert fast[[0, -1]] == pytest.approx(0.95 / (1 + np.exp([-5, 5])))


def test_wander_has_the_stated_size_and_memory(load):
    keys = "packets = 40_000\nwander_db = 2\nwander_packets = 20\nwidth_db = 1\nceiling = 1"
    mine = load(TABLE + SNR + keys)
    fast = np.array(mine.link(1).phases)[:, 1]
    wander = np.log(fast / (1 - fast))
    assert wander.std() == pytest.approx(2, rel=0.08)
    assert np.corrcoef(wander[20:], wander[:-20])[0, 1] == pytest.approx(1 / np.e, abs=0.06)
    assert np.array_equal(np.array(mine.link(1).phases)[:, 1], fast)
    assert not np.array_equal(np.array(mine.link(2).phases)[:, 1], fast)


def test_a_scenario_for_flashing_needs_no_channel(load):
    mine = load(GRID)
    assert mine.schemes.ofdm(3) == (1024, 150)
    with pytest.raises(ValueError, match=r"no \[channel\]"):
        mine.link()


def test_a_network_with_phases(load):
    text = NETWORK + "[objective]\nutility = [0, 1000, 1500]\n[tuner]\nhold = 4\n"
    network = load(text + "[[phase]]\n[[phase]]\njam = 0.2\nsources = 8").network
    assert network.phases == (Phase(), Phase(jam=0.2, sources=8))
    assert (network.utility, network.hold) == ([0, 1000, 1500], 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GRID.replace("schemes", "shemes"), "unknown key 'shemes'; did you mean 'schemes'?"),
        (GRID.replace("prefixes", "prefix"), "'prefix'; did you mean 'prefixes'"),
        (TABLE.replace("rate_bps = 4", "rate = 4"), "schemes.modes[2]: unknown key 'rate'"),
        (TABLE + SNR.replace("snr_db", "SNR_dB"), "'SNR_dB'; did you mean 'snr_db'"),
        (TABLE + SNR.replace("model", "modle"), "did you mean 'model'"),
        (TABLE + SNR.replace('"snr"', '"profiel"'), "did you mean 'profile'"),
        (TABLE + "[channel]\nmodel = 'snr'", "channel.snr_db: this key is required"),
        (TABLE + SNR.replace("10", "nan"), "channel.snr_db: input should be a finite number"),
        (TABLE + SNR.replace("10", "'10'"), "channel.snr_db: input should be a valid number"),
        (TABLE + SNR + "packets = 2_000_000", "channel.packets: input should be less than"),
        (TABLE + "[tuner]\npolicy = 'ubc'", "did you mean 'ucb'"),
        (TABLE + "[tuner]\ncoherence_us = -1", "coherence_us"),
        (TABLE + "[feedback]\nloss = 10", "feedback.loss: input should be less than or equal to 1"),
        (TABLE + "[objective]\npreamble_ms = 5", "need payload_bits"),
        (TABLE.replace("fast", "slow"), "two modes have the same name"),
        (TABLE.replace(", power_mw = 1000 ", ""), "give power_mw for every mode or for none"),
        (TABLE.replace("100,", "true,"), "modes[1].rate_bps: input should be a valid integer"),
        (GRID + "[objective]\nmaximise = 'bits-per-joule'", "needs a power_mw"),
        (GRID + "modes = [{rate_bps = 5}]", "means nothing in an OFDM grid"),
        (GRID.replace("[50, 150]", "[50, 50]"), "schemes.prefixes: a value is there twice"),
        (GRID.replace("[50, 150]", "{first = 1, last = 9000, count = 4000}"), "number of schemes"),
        (GRID.replace("[50, 150]", "{first = 1, lats = 9, count = 2}"), "did you mean 'last'"),
        (GRID.replace("bandwidth_hz = 10_000", ""), "also needs bandwidth_hz"),
        (GRID + SNR, "channel[1], 'snr': this model needs a needed_snr_db"),
        (TABLE + SNR.replace('"snr"', '"profile"\ndoppler_hz = 1'), "give exactly one of file"),
        (NETWORK.replace("slots", "slot"), "network: unknown key 'slot'; did you mean 'slots'"),
        (NETWORK.replace("2 =", "two ="), "distributions[1]: a distribution gives each degree"),
        (NETWORK + "[phase]\njamm = 0.1", "did you mean 'jam'"),
        (NETWORK + "[objective]\nutility = 'sqrt'", 'objective.utility: expected "log"'),
        ("schemes = 3", "schemes: expected a table"),
        ("", "needs [schemes] for a link, or [network]"),
        ("[schemes\n", "line 1"),
    ],
)  # fmt: skip
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        load(text).link()


def test_a_wrong_name_or_kind_of_scenario_is_named():
    with pytest.raises(ValueError, match="did you mean 'popoto'"):
        scenario.load("popto")
    with pytest.raises(ValueError, match=r"no scenario file absent\.toml"):
        scenario.load("absent.toml")
    with pytest.raises(ValueError, match="not a link"):
        scenario.load_link("paper-irsa")
    with pytest.raises(ValueError, match="not an IRSA network"):
        scenario.load_irsa("popoto")


def test_modes_with_their_own_frames_are_scored_in_bits_over_seconds(load):
    link = load(
        "[schemes]\nmodes = [{ rate_bps = 315, payload_bits = 1008 },"
        " { rate_bps = 850, payload_bits = 4080 }]\n[objective]\nturnaround_ms = 3000\n"
        "[channel]\nmodel = 'table'\ndelivery = [0.95, 0.4]"
    ).link()
    assert list(link.rewards(0)) == pytest.approx([1008 / 6.2 * 0.95, 4080 / 7.8 * 0.4])
    turns = SimpleNamespace(choose=cycle([0, 1]).__next__, observe=lambda *_: None)
    assert loop.run(turns, link.world(0), 10).reward == pytest.approx((957.6 + 1632) / 14)


def test_a_channel_in_seconds_moves_during_slow_packets_and_pauses(load):
    stretch = "[[channel]]\nmodel = 'snr'\nseconds = 100\nsnr_db = {}\n"
    link = load(
        f"{TABLE}[objective]\npayload_bits = 800\n{stretch.format(30)}{stretch.format(9)}"
        "[reports]\nbias_db = 3\nerror_db = 0\nof_lost_packets = 1\n[traffic]\npause_s = 8"
    ).link()
    heard, pauses = [], []
    tuner = SimpleNamespace(
        choose=lambda: 1, observe=lambda *report: heard.append(report[4]), elapse=pauses.append
    )
    loop.run(tuner, link.world(0), 1000)
    assert heard == [33] * 10 + [12] * 10
    assert pauses == [8000] * 20
