"""The link tuner's calls: bad input, the operator's limits, statistics and saved state."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modemtune import state
from modemtune.link import POLICIES, LinkTuner
from modemtune.link.custom import CustomModel
from modemtune.schemes import ofdm_grid, rate_table
from tests.firmware.link_support import GRID, box

DELIVERY = box(1280, 250, 0.9)


def play(tuner, packets, seed=0, delivery=DELIVERY):
    random, choices = np.random.default_rng(seed), []
    for _ in range(packets):
        choices.append(tuner.choose())
        tuner.observe(choices[-1], random.random() < delivery[choices[-1]])
    return choices


def trained(policy="default", packets=150):
    tuner = LinkTuner(GRID, 1, policy)
    play(tuner, packets)
    return tuner


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((120, 1), "scheme"),
        ((-1, 1), "scheme"),
        ((0, 2), "delivered"),
        ((0, 0.5), "delivered"),
        ((0, None), "delivered"),
        ((0, 0, -1), "sent"),
        ((0, 0, 65536), "sent"),
        ((0, 1, 1, -1), "age"),
    ],
)
def test_a_bad_report_is_named_and_changes_nothing(arguments, cause):
    tuner = trained(packets=5)
    before = tuner.save()
    with pytest.raises(ValueError, match=f"^{cause} must be"):
        tuner.observe(*arguments)
    assert tuner.save() == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"policy": "UCB"}, "policy must be one of"),
        ({"seed": -1}, "seed"),
        ({"delay_spread_us": 0.01}, "delay_spread_us"),
        ({"min_delivery_milli": 1000}, "min_delivery_milli"),
        ({"policy": "eps-greedy", "epsilon_milli": 0.1}, "epsilon_milli"),
        ({"policy": "ucb", "model": object()}, "only the default policy"),
        ({"schemes": [80, 490]}, "ofdm_grid or rate_table"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        LinkTuner(**{"schemes": GRID, **options})


@pytest.mark.parametrize("policy", POLICIES)
def test_limits_hold_through_an_outage_and_lift(policy):
    tuner = trained(policy)
    masked = range(40, 60)
    tuner.cap(20_000)
    tuner.mask(masked)
    for scheme in play(tuner, 60) + play(tuner, 60, delivery=0 * DELIVERY):
        assert GRID.rate(scheme) <= 20_000
        assert scheme not in masked
    tuner.pin(45)
    assert set(play(tuner, 30)) == {45}
    tuner.pin(None)
    assert not tuner.allows(45)
    tuner.cap(None)
    tuner.mask([])
    assert all(map(tuner.allows, range(len(GRID))))


def test_capping_the_old_favourite_ends_its_retries_for_good():
    tuner = trained(packets=300)
    favourite = tuner.explain().chosen
    play(tuner, 30, delivery=0 * DELIVERY)
    tuner.cap(15_000)
    play(tuner, 20, delivery=box(512, 400))
    tuner.cap(None)
    assert play(tuner, 60, delivery=0 * DELIVERY).count(favourite) < 10


def test_a_model_that_is_certain_survives_a_dead_link():
    class Never(CustomModel):
        def delivery(self, parameters, scheme):
            return 0

    tuner = LinkTuner(rate_table([80, 490]), model=Never(size=1))
    play(tuner, 120, delivery=[0, 0])
    assert tuner.estimate(1) < 40


def test_limits_that_leave_nothing_are_refused():
    tuner = LinkTuner(rate_table([80, 490]))
    tuner.mask([0])
    with pytest.raises(ValueError, match="leave no scheme"):
        tuner.cap(100)
    assert (tuner.rate_cap, tuner.choose()) == (None, 1)


@pytest.mark.parametrize(
    ("limit", "value"), [("pin", 7), ("cap", 15_000), ("mask", range(30, 120))]
)
def test_a_limit_that_the_program_has_set_survives_a_restore(limit, value):
    saved = trained()
    saved.pin(100)
    tuner = LinkTuner(GRID)
    getattr(tuner, limit)(value)
    allowed = list(filter(tuner.allows, range(len(GRID))))
    tuner.restore(saved.save())
    assert set(play(tuner, 50)) <= set(allowed)


def test_peers_share_a_table_and_nothing_else():
    alone = play(LinkTuner(GRID, 1), 60)
    first, second = LinkTuner(GRID, 1), LinkTuner(GRID, 2)
    second.cap(15_000)
    play(second, 60, delivery=box(512, 400))
    assert play(first, 60) == alone


@pytest.mark.parametrize("policy", ["default", "ucb+model"])
def test_asking_why_changes_no_decision(policy):
    asked, left = trained(policy), trained(policy)
    explanation = asked.explain(3)
    assert explanation.rows[0].scheme == asked.chosen
    assert len(str(explanation).splitlines()) == 5
    assert play(asked, 50) == play(left, 50)


def test_the_reasons():
    tuner = LinkTuner(rate_table([100, 1000]), policy="ucb")
    assert "nothing has been chosen" in tuner.explain().reason
    tuner.observe(0, 9, 10)
    tuner.choose()
    assert "a trial: it may beat scheme 0" in tuner.explain().reason
    tuner.observe(1, 0, 1000)
    tuner.choose()
    why = tuner.explain()
    assert "earn the most" in why.reason
    assert (why.rows[0].delivered, why.rows[0].lost, why.rows[0].expected) == (9, 1, 90)
    tuner.pin(1)
    tuner.choose()
    assert "pinned" in tuner.explain().reason


def test_the_reason_names_a_leader_whose_optimism_is_below_its_estimate():
    tuner = LinkTuner(rate_table([900, 1000, 2000]), policy="bayes-ucb", beta_milli=0)
    tuner.observe(0, 100, 100)
    tuner.observe(1, 1, 1)
    tuner.choose()
    assert "it may beat scheme 1" in tuner.explain().reason


def test_the_reason_knows_of_a_minimum_delivery():
    tuner = LinkTuner(rate_table([100, 1000]), min_delivery_milli=900)
    tuner.observe(1, 40, 80)
    tuner.observe(0, 200, 200)
    assert tuner.choose() == 0
    assert "minimum delivery" in tuner.explain().reason


@settings(max_examples=30)
@given(st.sampled_from(POLICIES) | st.just("default"), st.integers(0, 120), st.integers(0, 30))
def test_a_restored_tuner_continues_identically(policy, packets, losses):
    tuner = trained(policy, packets)
    play(tuner, losses, delivery=0 * DELIVERY)
    tuner.cap(22_000)
    play(tuner, 2)
    copy = LinkTuner(GRID, 99, policy)
    play(copy, 3)
    copy.restore(tuner.save())
    assert play(copy, 40, 1) == play(tuner, 40, 1)


def test_an_explanation_says_that_its_choice_is_no_longer_allowed():
    tuner = LinkTuner(rate_table([100, 200, 400, 800]))
    tuner.mask([tuner.choose()])
    assert "no longer allowed" in tuner.explain().reason


def test_the_favourite_is_up_to_date_with_no_choice_made():
    rates = rate_table([100, 200, 400, 800])
    tuner, reader = LinkTuner(rates), LinkTuner(rates, beta_milli=500)
    tuner.observe(2, 50, 50)
    tuner.observe(3, 0, 50)
    reader.restore(tuner.save())  # with another option, so from the evidence
    assert (tuner.favourite(), reader.favourite()) == (2, 2)
    tuner.choose()
    tuner.cap(200)
    assert tuner.favourite() == 1
    tuner.cap(None)
    tuner.choose()
    tuner.observe(1, 50, 50)
    tuner.observe(2, 0, 200)
    assert tuner.favourite() == 1


@pytest.mark.parametrize(("writer", "reader"), [("eps-greedy", "default"), ("default", "greedy")])
def test_another_policy_opens_the_evidence(writer, reader):
    tuner = LinkTuner(GRID, 2, reader)
    tuner.restore(trained(writer, 400).save())
    assert DELIVERY[play(tuner, 20)].mean() > 0.65


@given(st.data())
def test_damage_is_refused_and_changes_nothing(data):
    tuner = LinkTuner(rate_table([80, 490]), policy="ucb")
    tuner.observe(1, 1)
    saved = tuner.save()
    at = data.draw(st.integers(0, len(saved) - 1))
    flipped = saved[:at] + bytes([saved[at] ^ data.draw(st.integers(1, 255))]) + saved[at + 1 :]
    for damaged in (flipped, saved[:at], saved + b"\0"):
        with pytest.raises(ValueError, match=r"damaged|not a saved"):
            tuner.restore(damaged)
    assert tuner.save() == saved


def test_a_state_for_something_else_is_refused():
    tuner = LinkTuner(rate_table([80, 490]))
    digest = tuner.schemes.digest()
    for data, cause in [
        (LinkTuner(rate_table([490, 80])).save(), "other schemes"),
        (state.seal(state.IRSA, digest, 0, [], []), "other kind"),
        (state.seal(state.LINK, digest, 0, [[2], [0], [0], [], [], []], []), "does not fit"),
    ]:
        with pytest.raises(ValueError, match=cause):
            tuner.restore(data)


@given(*[st.lists(st.lists(st.integers(-(2**30), 2**30)), max_size=4)] * 2)
def test_blocks_survive_the_envelope(evidence, derived):
    policy, *opened = state.unseal(state.seal(1, 2**32 - 1, 7, evidence, derived), 1, 2**32 - 1)
    assert (policy, [list(map(list, blocks)) for blocks in opened]) == (7, [evidence, derived])


@pytest.mark.parametrize("policy", ["default", "greedy"])
def test_the_version_1_sample_opens(policy):
    """The sample must never be rewritten: it stands for the states on users' boards."""
    tuner = LinkTuner(ofdm_grid([256, 512, 1024], [64, 128, 256], 25_000), policy=policy)
    tuner.restore(Path(__file__).with_name("samples").joinpath("link-v1.state").read_bytes())
    assert (tuner.pinned, tuner.rate_cap, tuner.masked) == (None, 23_000, (0, 2))
    counts = {row.scheme: (row.delivered, row.lost) for row in tuner.explain(9).rows}
    assert (counts[4], counts[7], counts[3]) == ((36, 4), (1, 19), (0, 12))
    assert np.bincount([tuner.choose() for _ in range(20)]).argmax() == 4
