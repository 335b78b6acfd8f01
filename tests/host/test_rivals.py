import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modemtune.schemes import ofdm_grid, rate_table
from modemtune_host.sim import rivals
from modemtune_host.sim.link import catalogue, families
from modemtune_host.sim.link.channels import Link
from modemtune_host.sim.loop import run

TABLE = Link(rate_table([400, 100, 800, 200]), [np.array([0.95, 1, 0.05, 1])])

# Shares on the `table` and `sharp` families with seed 3, from plain, separate implementations.
PLAIN = {
    "arf": (0.819934, 0.000000),
    "arf-quick": (0.755326, 0.000000),
    "ucb-float": (0.446183, 0.389154),
    "thompson": (0.906411, 0.082873),
    "thompson-forgetful": (0.829176, 0.000000),
    "eps-greedy-float": (0.542194, 0.808002),
    "eps-greedy-forgetful": (0.892135, 0.804192),
    "minstrel-like": (0.863904, 0.862140),
    "g-ors": (0.482287, 0.921663),
    "g-ors-forgetful": (0.889087, 0.889123),
    # On `swell`, without SNR reports and with them
    "olla": (0.390925, 0.310899),
    "olla-bold": (0.763686, 0.837054),
    "olla-quick": (0.722542, 0.711486),
    "latent-thompson": (0.734755, 0.850893),
    "latent-thompson-quick": (0.716800, 0.714207),
}


@pytest.mark.parametrize("name", rivals.RIVALS)
def test_a_rival_scores_as_its_plain_implementation_does(name):
    pair = ("swell", "swell+snr") if name in rivals.TABLE_RIVALS else ("table", "sharp")
    for family, share in zip(pair, PLAIN[name], strict=True):
        world = families.draw(family, catalogue.FAMILIES[family], 3)
        trace = run(rivals.make(name, world.link.schemes, 3), world, world.link.packets)
        assert trace.share == pytest.approx(share, abs=1e-6)


@pytest.mark.parametrize("name", [*rivals.RIVALS, "default", "ucb"])
def test_a_policy_finds_the_best_rate_from_late_batches(name):
    link = Link(TABLE.schemes, TABLE.phases, feedback_batch=2, feedback_delay=1)
    trace = run(rivals.make(name, link.schemes, 1), link.world(1), 1000)
    assert np.bincount(trace.choices).argmax() == 0


@given(st.integers(0, 40), st.integers(0, 40))
def test_a_batch_counts_as_its_packets(delivered, lost):
    tuner = rivals.make("thompson", TABLE.schemes, 0)
    tuner.observe(2, delivered, sent=delivered + lost, age=3)
    assert (tuner.delivered[2], tuner.sent[2]) == (delivered, delivered + lost)


def test_neighbours_are_near_in_value_whatever_the_tables_order():
    modes = [(4, 1000, 1), (1, 1000, 1), (2, 1000, 1)]
    schemes = ofdm_grid([512, 128, 1024, 256], [64], 10_000, modes)
    near = rivals.make("g-ors", schemes, 0).near(1)
    settings = {(schemes.mode(i)[0], schemes.ofdm(i)[0]) for i in near}
    assert settings == {(4, 128), (4, 256), (2, 128), (2, 256)}


def test_a_misspelt_policy_is_named():
    with pytest.raises(ValueError, match="'gors'; did you mean 'g-ors'"):
        rivals.make("gors", TABLE.schemes, 0)


def test_no_rival_hides_a_firmware_policy():
    assert len(set(rivals.NAMES)) == len(rivals.NAMES)
