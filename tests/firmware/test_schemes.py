import math

import pytest
from hypothesis import given

from modemtune.schemes import Objective, frame_table, from_numbers, ofdm_grid, rate_table
from tests.firmware.link_support import grids, tables


def worth(schemes, scheme):
    earned, spent = schemes.worth_fraction(scheme)
    return earned / spent


def test_the_prefix_varies_fastest_and_the_mode_slowest():
    schemes = ofdm_grid([256, 512], [0, 64, 128], 25_000, modes=[(1, 1000, 5), (4, 750, 9)])
    assert len(schemes) == 12
    assert (schemes.ofdm(4), schemes.mode(4)) == ((512, 64), (1, 1000, 5))
    assert (schemes.ofdm(8), schemes.mode(8)) == ((256, 128), (4, 750, 9))
    assert schemes.rate(4) == round(25_000 * 512 / 576)
    assert schemes.rate(8) == 25_000 * 3 * 256 // 384


@given(grids | tables)
def test_log_worth_follows_worth(schemes):
    top = max(worth(schemes, scheme) for scheme in range(len(schemes)))
    for scheme, log_worth in enumerate(schemes.log_worth):
        exact = 65535 + 2048 * math.log(worth(schemes, scheme) / top)
        assert log_worth == pytest.approx(exact, abs=2)


@given(grids | tables)
def test_a_table_survives_as_numbers(schemes):
    copy = from_numbers(schemes.numbers())
    assert (copy.log_worth, copy.digest()) == (schemes.log_worth, schemes.digest())


def test_overheads_count_against_goodput():
    schemes = rate_table([1000, 4000], objective=Objective(2000, 250, 750))
    assert [worth(schemes, 0), worth(schemes, 1)] == pytest.approx([2000 / 3, 2000 / 1.5])


def test_each_frame_has_its_own_payload_and_airtime():
    frames, goal = [(1008, 3410), (4080, 4400)], Objective(turnaround_ms=3000)
    table = frame_table(frames, None, goal, needed_snr_db=[0, 5])
    grid = ofdm_grid([256], [64, 128], 25_000, objective=goal, frames=frames)
    for schemes in table, grid, from_numbers(table.numbers()), from_numbers(grid.numbers()):
        assert [worth(schemes, 0), worth(schemes, 1)] == pytest.approx([1008 / 6.41, 4080 / 7.4])
        assert list(schemes.packet_ms) == [6410, 7400]
    assert list(from_numbers(table.numbers()).needed_snr_db) == [0, 5]


def test_a_grid_sends_whole_symbols():
    schemes = ofdm_grid([1000, 1024], [100], 10_000, objective=Objective(1024))
    assert [worth(schemes, 0), worth(schemes, 1)] == pytest.approx([1024 / 0.22, 1024 / 0.1124])


def test_bits_per_joule_can_favour_the_slower_scheme():
    goal = Objective(2000, preamble_ms=500, turnaround_ms=2000, per_joule=True, listen_mw=250)
    schemes = rate_table([1000, 4000], [2000, 20_000], goal)
    assert [worth(schemes, 0), worth(schemes, 1)] == pytest.approx([2000 / 5.5, 2000 / 20.5])
    assert schemes.log_worth[0] == 65535


def test_the_digest_sees_settings_and_order_but_not_the_objective():
    digest = rate_table([80, 490]).digest()
    assert rate_table([80, 490], objective=Objective(512, 100)).digest() == digest
    others = rate_table([490, 80]), rate_table([80, 491]), rate_table([80, 490], [1000, 2000])
    assert digest not in {other.digest() for other in others}


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: rate_table([]), "number of schemes"),
        (lambda: rate_table(range(1, 4098)), "number of schemes"),
        (lambda: rate_table([80, 0]), "a rate"),
        (lambda: rate_table([80.5]), "a rate"),
        (lambda: rate_table([80], [1, 2]), "one power for each rate"),
        (lambda: ofdm_grid([], [64], 1000), "number of schemes"),
        (lambda: ofdm_grid([256], [-1], 1000), "a prefix"),
        (lambda: ofdm_grid([256], [64], 0), "bandwidth_hz"),
        (lambda: ofdm_grid([256], [64], 1000, modes=[(2, 500)]), "a mode is"),
        (lambda: rate_table([80]).ofdm(0), "no OFDM settings"),
        (lambda: frame_table([(1008, 0)]), "an airtime"),
        (lambda: frame_table([1008, 3410]), "a frame is"),
        (lambda: frame_table([(8, 1)], objective=Objective(64)), "their own payload"),
        (lambda: frame_table([(8, 1)], needed_snr_db=[1, 2]), "one value for each mode"),
        (lambda: ofdm_grid([256], [1, 2], 1000, frames=[(8, 1)]), "one frame for each scheme"),
        (lambda: Objective(0), "payload_bits"),
    ],
)
def test_nonsense_is_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
