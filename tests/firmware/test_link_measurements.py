"""SNR reports, hints and the clock."""

import numpy as np
import pytest

from modemtune.fixed import ONE
from modemtune.link import POLICIES, LinkTuner
from modemtune.schemes import Objective, frame_table, ofdm_grid
from tests.firmware.link_support import GRID

NEEDS = [0, 5, 10, 15, 20]
FRAMES = [(256 << i, 3000) for i in range(5)]
MODEM = frame_table(FRAMES, objective=Objective(turnaround_ms=1000), needed_snr_db=NEEDS)
HOUR = 3_600_000


def play(tuner, levels, report=lambda snr_db: None):
    """Return the choices on a link whose modes work from their needs up."""
    choices = []
    for snr_db in levels:
        choices.append(tuner.choose())
        tuner.observe(choices[-1], snr_db > NEEDS[choices[-1]], snr_db=report(snr_db))
    return choices


def earned(choices, levels):
    return sum(2**scheme * (db > NEEDS[scheme]) for scheme, db in zip(choices, levels, strict=True))


SWELL = (11 + 9 * np.sin(np.arange(400) / 6)).round().astype(int).tolist()


@pytest.mark.parametrize("bias_db", [0, -6, 60])
def test_reports_pay_on_any_scale(bias_db):
    deaf, told = play(LinkTuner(MODEM), SWELL), play(LinkTuner(MODEM), SWELL, bias_db.__add__)
    assert earned(told, SWELL) > 1.15 * earned(deaf, SWELL)


@pytest.mark.parametrize("kind", ["noise", "constant", "backwards"])
def test_misleading_reports_cost_little(kind):
    random = np.random.default_rng(0)
    report = {
        "noise": lambda _: int(random.integers(-10, 40)),
        "constant": lambda _: 30,
        "backwards": lambda snr_db: 22 - snr_db,
    }[kind]
    levels = np.repeat(SWELL[:100], 8).tolist()
    deaf, misled = play(LinkTuner(MODEM), levels), play(LinkTuner(MODEM), levels, report)
    assert earned(misled, levels) > 0.93 * earned(deaf, levels)


def test_a_hint_sets_the_first_choice():
    choices = []
    for snr_db in 7, 18, 28:
        tuner = LinkTuner(MODEM)
        tuner.hint(snr_db=snr_db)
        choices.append(tuner.choose())
    assert choices[0] < choices[1] < choices[2] == 4


def test_hints_on_another_scale_than_the_reports_are_put_on_theirs():
    tuner = LinkTuner(MODEM)
    for snr_db in SWELL[:100]:
        play(tuner, [snr_db], int)
        tuner.hint(snr_db=snr_db + 12)
    for snr_db, best in (3, 0), (18, 3):
        tuner.elapse(HOUR)
        tuner.hint(snr_db=snr_db + 12)
        assert tuner.choose() == best


def test_a_hint_of_the_echoes_moves_a_grid_to_longer_prefixes():
    prefixes = []
    for spread_us in 2000, 16_000:
        tuner = LinkTuner(GRID)
        tuner.hint(delay_spread_us=spread_us)
        prefixes.append(GRID.ofdm(tuner.choose())[1])
    assert prefixes[0] < 200
    assert prefixes[1] >= 400


def test_a_grid_follows_a_leap_of_the_reported_snr_at_once():
    modes = [(1, 500, 1000), (2, 750, 1000)]
    schemes, needs = ofdm_grid([256, 512], [64, 128], 12_000, modes), np.repeat([0, 8], 4)
    fast = []
    for seed in range(4):
        tuner, choices = LinkTuner(schemes, seed), []
        for snr_db in np.repeat([17, 3] * 10, 20).tolist():
            choices.append(tuner.choose())
            tuner.observe(choices[-1], int(snr_db > needs[choices[-1]]), snr_db=snr_db)
        fast.append(np.reshape(choices[200:], (-1, 2, 20))[:, :, 1:4] >= 4)
    after_rise, after_fall = np.mean(fast, axis=(0, 1, 3))
    assert after_rise > 0.7
    assert after_fall < 0.3


def test_a_sleep_makes_it_less_sure():
    tuner = LinkTuner(MODEM)
    play(tuner, [12, 7] * 2 + [12] * 40)
    sure = tuner.estimate(2), tuner.estimate(4)
    tuner.elapse(24 * HOUR)
    assert tuner.estimate(2) < sure[0] - ONE // 20
    assert tuner.estimate(4) > sure[1]


def test_a_trial_that_takes_longer_is_hoped_less_of():
    hopes = []
    for ms in 2000, 60_000:
        tuner = LinkTuner(frame_table([(1000, 2000), (ms, ms)]))
        hopes.append(tuner.optimism(1) - tuner.estimate(1))
    assert hopes[1] < hopes[0] / 2


@pytest.mark.parametrize("schemes", [MODEM, GRID], ids=["table", "grid"])
def test_measurements_are_in_the_saved_state(schemes):
    tuner, copy = LinkTuner(schemes, 1), LinkTuner(schemes, 2)
    tuner.hint(20, 5000, 80_000)
    for step in range(30):
        tuner.observe(tuner.choose(), step % 3 > 0, snr_db=step)
        tuner.elapse(1000 * step)
    copy.restore(tuner.save())
    for step in range(30):
        for each in tuner, copy:
            each.observe(each.choose(), step % 4 > 0, snr_db=30 - step)
    assert copy.save() == tuner.save()


@pytest.mark.parametrize("policy", POLICIES)
def test_every_policy_takes_them(policy):
    tuner = LinkTuner(GRID, policy=policy)
    tuner.hint(9, 4000)
    tuner.elapse(10**12)
    tuner.observe(5, 1, snr_db=-3)
    assert tuner.policy.evidence(5) == (256, 0)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda tuner: tuner.observe(0, 1, snr_db=7.5), "snr_db"),
        (lambda tuner: tuner.observe(0, 1, snr_db=500), "snr_db"),
        (lambda tuner: tuner.hint(snr_db="9"), "snr_db"),
        (lambda tuner: tuner.hint(9, coherence_us=-1), "coherence_us"),
        (lambda tuner: tuner.elapse(-1), "ms"),
    ],
)
def test_a_bad_measurement_is_named_and_changes_nothing(call, cause):
    tuner = LinkTuner(MODEM)
    before = tuner.save()
    with pytest.raises(ValueError, match=f"^{cause} must be"):
        call(tuner)
    assert tuner.save() == before
