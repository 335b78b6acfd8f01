"""`modemtune hil --modem`: the example nodes, unchanged, on two virtual boards."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.io import savemat

from modemtune_host import scenario
from modemtune_host.cli.hil import hil as command
from modemtune_host.errors import ModemtuneError
from modemtune_host.hil import rehearsal
from modemtune_host.modems import codec2, echoes, waveforms


def hil(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)))


@pytest.mark.parametrize(
    ("modem", "calm", "faded"),
    [
        ("micromodem", "rate 5", {"rate 1", "rate 3"}),
        ("popoto", "mode 5", {"mode 4", "mode 7", "mode 8"}),
    ],
)
def test_the_nodes_follow_a_fade_and_carry_on_through_power_cuts(modem, calm, faded, tmp_path):
    page = tmp_path / "run.html"
    stages = json.loads(hil("--modem", modem, "--json", "--report", page).stdout)["stages"]
    used = [stage["most_used"] for stage in stages]
    assert (used[0], used[1] in faded, used[2:]) == (calm, True, [calm] * 3)
    assert min(stage["goodput_bps"] for stage in stages[3:]) > 0.5 * stages[0]["goodput_bps"]
    modes = len(scenario.load_link(modem).schemes)
    assert [stage["timed_modes"] for stage in stages] == [modes, 0, 0, 0, 0]
    assert "Power cut at the sender" in page.read_text("utf-8")


def test_the_nodes_run_on_codec2_s_waveforms_through_a_recording(tmp_path, monkeypatch):
    responses = np.zeros((40, 1, 80), complex)
    responses[20], responses[28] = 1, 0.3j
    parameters = {"fs_delay": 4000.0, "fs_time": 40.0, "fc": 12e3}
    savemat(tmp_path / "sea.mat", {"h_hat": responses, "params": parameters})
    monkeypatch.setattr(rehearsal, "STAGES", [rehearsal.Stage("Calm", 2)])
    result = hil("--modem", "codec2", "--recording", tmp_path / "sea.mat", "--json")
    (stage,) = json.loads(result.stdout)["stages"]
    assert (stage["most_used"], stage["delivered"] > 10) == ("DATAC1", True)


def test_codec2_decides_what_arrives_and_measures_the_snr():
    schemes, rng = scenario.load_link("codec2").schemes, np.random.default_rng(1)
    for mode in range(len(codec2.MODES)):
        size = codec2.most_bytes(mode)
        assert schemes.frame_fraction(mode) == (8 * size, codec2.airtime_ms(mode), 1)

    def receptions(mode, snr_db):
        water = echoes.shallow_water()
        return [waveforms.receive(mode, b"data", 0, snr_db, water, rng) for _ in range(3)]

    assert all(each.is_whole and abs(each.snr_db + 3) < 2.5 for each in receptions(1, -3))
    assert not any(
        each.is_whole or abs(each.snr_db + 2) > 3 for each in filter(None, receptions(4, -2))
    )
    assert receptions(4, -25) == [None] * 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--modem", "popoto", "--port", "x"], "leave out --port"),
        (["--modem", "popoto", "--recording", __file__], "give --modem codec2"),
        (["--modem", "micromodem", "popoto"], "a table of 3 modes, and Popoto has 10"),
    ],
)
def test_mistakes_are_named(arguments, cause):
    result = hil(*arguments)
    assert (result.exit_code != 0, cause in result.stderr + str(result.exception)) == (True, True)


def test_a_stage_that_delivers_nothing_gives_what_the_boards_said(monkeypatch):
    monkeypatch.setattr(rehearsal, "STAGES", [rehearsal.Stage("Calm", 1)])
    monkeypatch.setattr(rehearsal.EmulatedMicromodem, "obey", lambda self, line: None)
    with pytest.raises(ModemtuneError, match="does not answer as address 1"):
        list(rehearsal.Rehearsal("micromodem", None, None, 1).play(lambda: None))
