import sys

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from modemtune_host import scenario
from modemtune_host.errors import ModemtuneError
from modemtune_host.scenario.measurements import steady_link
from modemtune_host.scenario.recordings import read_windows

GRID = "[schemes]\nbandwidth_hz = 4000\nsubcarriers = [64, 256, 1024]\nprefixes = [16, 48, 128]\n"
MODES = "schemes.modes = [{name = 'b', rate_bps = 400}, {name = 'a', rate_bps = 100}]\n"
FROM_TABLE = "[channel]\nmodel = 'table'\nfile = 'table.csv'\n"
RANGES = "range_m,scheme,rate_bps,delivery_ratio\n0,a,100,1\n0,b,400,.9\n50,a,100,.8\n50,b,400,.1\n"


@pytest.fixture
def link(tmp_path):
    def link_of(text, table=""):
        (tmp_path / "table.csv").write_text(table)
        (tmp_path / "mine.toml").write_text(text)
        return scenario.load(tmp_path / "mine.toml").link()

    return link_of


def test_the_hermes_table(measured_data):
    path = measured_data / "hermes" / "delivery.csv"
    near = steady_link(path, 95)
    assert near.names[near.rewards(0).argmax()] == "mode5"
    assert not steady_link(path, 190).rewards(0).any()


def test_a_table_alone_gives_the_schemes(link):
    mine = link(FROM_TABLE + "range_m = 0", RANGES)
    assert (mine.names, mine.rewards(0).tolist()) == (["a", "b"], [100, 360])


def test_rows_are_matched_by_name_by_rate_or_by_settings(link):
    assert link(MODES + FROM_TABLE + "range_m = 50", RANGES).delivery(0).tolist() == [0.1, 0.8]
    by_rate = "Rate_bps;Delivery ratio\n100;0,8\n200;0,5\n400;0,1\n"
    assert link(MODES + FROM_TABLE, by_rate).delivery(0).tolist() == [0.1, 0.8]
    rows = [f"{n},{p},{(n + p) / 2000}" for p in (128, 48, 16) for n in (64, 256, 1024)]
    grid = link(GRID + FROM_TABLE, "\n".join(["subcarriers,prefix,delivery_ratio", *rows]))
    assert grid.delivery(0).tolist() == [sum(grid.schemes.ofdm(i)) / 2000 for i in range(9)]


@pytest.mark.parametrize(
    ("text", "table", "message"),
    [
        (FROM_TABLE, RANGES, "several ranges; choose one of 0, 50 m"),
        (FROM_TABLE + "range_m = 20", RANGES, "no rows at 20 m"),
        (FROM_TABLE + "range_m = 20", "rate_bps,delivery_ratio\n1,1", "no range_m column"),
        (FROM_TABLE, "rate_bps,delivery_ratio\n5,1\n5,0", "line 3: rate_bps '5' repeats"),
        (FROM_TABLE, "rate_bps,delivery_ratio\n5,1\n0,0", "line 3: rate_bps '0'"),
        (MODES + FROM_TABLE, "scheme,delivery_ratio\na,1", "no row for scheme 'b'"),
        (GRID + FROM_TABLE, "rate_bps,delivery_ratio\n1,1", "needs a column subcarriers"),
    ],
)
def test_nothing_is_made_up_for_a_table(link, text, table, message):
    with pytest.raises(ValueError, match=message):
        link(text, table)


def profile(keys, doppler_hz=0.5):
    return f"{GRID}[channel]\nmodel = 'profile'\nsnr_db = 20\ndoppler_hz = {doppler_hz}\n{keys}"


def test_a_profile_asks_for_a_prefix_past_its_echo_and_doppler_for_short_symbols(link):
    echo = "delays_ms = [0, 10]\npowers_db = [0, -1]"
    calm, rough = link(profile(echo, 0.1)), link(profile(echo, 3))
    assert calm.delivery(0)[0] < 0.01
    assert calm.schemes.ofdm(int(calm.rewards(0).argmax()))[0] == 1024
    assert rough.schemes.ofdm(int(rough.rewards(0).argmax())) == (256, 48)


def test_a_profile_file_may_use_any_origin_and_order(link):
    listed = link(profile("delays_ms = [0, 10]\npowers_db = [0, -3]"))
    filed = link(profile("file = 'table.csv'"), "delay_ms,power_db\n710,147\n700,150\n")
    assert filed.delivery(0) == pytest.approx(listed.delivery(0))


def responses(doppler_hz=0.5):
    """Return 8 s at 40 Hz of two paths 10 ms apart that turn in opposite directions.

    Hydrophone 1 hears them, and 10 dB fainter from half-way. The order is MATLAB's.
    """
    time = np.arange(320) / 40
    turning = np.exp(2j * np.pi * doppler_hz / np.sqrt(2) * time)
    h = np.zeros((64, 2, 320), complex)
    h[5, 1], h[45, 1] = turning, turning.conj()
    h[:, :, 160:] /= np.sqrt(10)
    return h * np.exp(2j * np.pi * 3 * time)  # the platform's motion, which a receiver tracks


def save_v5(path, h):
    savemat(path, {"h_hat": h, "params": {"fs_delay": 4000.0, "fs_time": 40.0, "fc": 12e3}})


def save_v73(path, h):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["h_hat"] = np.rec.fromarrays([h.T.real, h.T.imag], names="real,imag")
        for name, value in {"fs_delay": 4000.0, "fs_time": 40.0, "fc": 12e3}.items():
            file[f"params/{name}"] = [[value]]


@pytest.mark.parametrize("save", [save_v5, save_v73])
def test_a_recording_gives_back_its_echoes_doppler_and_level(tmp_path, save):
    save(tmp_path / "sea.mat", responses(doppler_hz=2))
    windows = read_windows(tmp_path / "sea.mat", hydrophone=1, window_s=4, dynamic_range_db=25)
    assert [np.diff(window.delays_s).item() for window in windows] == pytest.approx([0.01] * 2)
    assert [window.doppler_hz for window in windows] == pytest.approx([2, 2], rel=0.02)
    assert windows[0].gain_db - windows[1].gain_db == pytest.approx(10)


RECORDED = GRID + "[channel]\nmodel = 'impulse-responses'\nfile = 'sea.mat'\nsnr_db = 17.4\n"


def test_a_recording_is_the_channel_of_its_profile(tmp_path, link):
    save_v73(tmp_path / "sea.mat", responses())
    recorded = link(RECORDED + "hydrophone = 1")
    listed = link(profile("delays_ms = [0, 10]\npowers_db = [0, 0]"))
    assert recorded.delivery(0) == pytest.approx(listed.delivery(0), abs=0.01)
    assert recorded.rewards(999).max() < recorded.rewards(0).max() / 2


@pytest.mark.parametrize(
    ("write", "keys", "message"),
    [
        (lambda path: save_v5(path, responses()), "hydrophone = 2", "hydrophones 0 to 1, not 2"),
        (lambda path: save_v5(path, responses()), "", "hydrophone 0 is silent"),
        (lambda path: savemat(path, {"other": 1}), "", "not a uwa-channels file"),
        (lambda path: path.write_text("words " * 50), "", "not a uwa-channels file"),
        (lambda path: path.write_text(""), "", "not a uwa-channels file"),
    ],
)
def test_a_bad_recording_is_named(tmp_path, link, write, keys, message):
    write(tmp_path / "sea.mat")
    with pytest.raises(ValueError, match=message):
        link(RECORDED + keys)


def test_the_missing_extra_is_named(link, monkeypatch):
    monkeypatch.setitem(sys.modules, "uwa_channels", None)
    with pytest.raises(ModemtuneError, match=r"modemtune\[uwa\]"):
        link(RECORDED)
