"""What IrsaTuner promises under every policy."""

from array import array

import numpy as np
import pytest

from modemtune.irsa import POLICIES, IrsaTuner
from modemtune.irsa.goal import FULL
from modemtune_host.board import runtimes
from modemtune_host.sim.irsa.network import QUARTERS
from tests.cross import checked

TWO = [{2: 75, 3: 25}, {3: 100}]


def test_arms_list_every_strategy_once():
    tuner = IrsaTuner(slots=100, sources=12, distributions=TWO, seed=1)
    strategies = [(tuner.packets(arm), tuner.distribution(arm)) for arm in range(tuner.arms)]
    assert strategies == [(packets, d) for packets in range(1, 9) for d in range(2)]
    assert {tuner.sources(arm) for arm in range(tuner.arms)} == {12}


def test_arms_differ_in_sources_where_those_are_chosen():
    tuner = IrsaTuner(100, 90, TWO, choose_sources=1)
    assert [tuner.sources(arm) for arm in range(0, tuner.arms, 2)] == list(range(1, 91))
    assert {tuner.packets(arm) for arm in range(tuner.arms)} == {1}
    with pytest.raises(ValueError, match="counts of 3 sources, not of 90"):
        tuner.observe(4, [1] * 90)


@pytest.mark.parametrize("policy", POLICIES)
def test_arms_keep_their_meaning_as_sources_come_and_go(policy):
    tuner = IrsaTuner(120, 6, TWO, policy=policy)
    first = tuner.choose()
    meaning = tuner.packets(first), tuner.distribution(first)
    for sources in 30, 2, 120, 6:
        tuner.observe(first, [1] * sources)  # perhaps of a strategy that no longer fits
        arm = tuner.choose()
        assert tuner.sources(arm) == sources
        assert 1 <= tuner.packets(arm) <= 120 // sources
        assert (tuner.packets(first), tuner.distribution(first)) == meaning


@pytest.mark.parametrize("policy", ["default", "ucb"])
def test_a_decision_is_held(policy):
    tuner = IrsaTuner(100, 10, TWO, policy=policy, hold=4)
    arms = []
    for _ in range(20):
        arms.append(tuner.choose())
        tuner.observe(arms[-1], [1] * 10)
    assert len(set(arms)) > 1
    assert arms == [arm for arm in arms[::4] for _ in range(4)]


@pytest.mark.parametrize("kind", [list, tuple, bytes, np.array, lambda x: array("H", x)])
def test_counts_may_be_any_sequence(kind):
    tuner, plain = (IrsaTuner(3000, 20, TWO) for _ in range(2))
    tuner.observe(np.int64(200), kind([99, 100] * 10))
    plain.observe(200, [99, 100] * 10)
    assert tuner.save() == plain.save()


@pytest.mark.parametrize(
    ("options", "utilities"),
    [
        ({}, np.log1p([0, 3, 10, 7])),
        ({"utility": "linear"}, [0, 3, 10, 7]),
        ({"utility": [500, 600, 900, 2500, 2500, 4500]}, [0, 2, 4, 4]),
    ],
)
@pytest.mark.parametrize("weights", [None, [5, 0, 1, 2], [0.1, 0.2, 0.3, 0.4]])
def test_a_frames_worth_is_its_weighted_utility(options, utilities, weights):
    goal = IrsaTuner(40, 4, TWO, weights=weights, **options).goal
    total, worth = divmod(goal.tally([0, 3, 10, 7], 10), 1 << 15)
    assert total == 20
    expected = np.average(utilities, weights=weights)
    assert worth / FULL * goal.unit / 4096 == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("options", [{}, {"utility": "linear"}, {"choose_sources": 1}])
def test_replicas_cost_their_price(options):
    tuner = IrsaTuner(300, 20, TWO, price_milli=13, **options)
    for arm in range(tuner.arms):
        replicas = tuner.packets(arm) * tuner.sources(arm) / 20 * (2.25, 3)[arm % 2]
        cost = tuner.goal.cost(arm) / FULL * tuner.goal.unit / 4096
        assert cost == pytest.approx(0.013 * replicas, abs=0.002)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"slots": 0}, "slots must be"),
        ({"slots": 32768}, "slots must be"),
        ({"sources": 101}, "sources must be"),
        ({"sources": 2.5}, "sources must be"),
        ({"distributions": []}, "number of distributions"),
        ({"distributions": {2: 1}}, "list of"),
        ({"distributions": [{}]}, "not all zero"),
        ({"distributions": [{0: 1}]}, "a degree must"),
        ({"distributions": [{"2": 1}]}, "a degree must"),
        ({"distributions": [{2: -1, 3: 2}]}, "none negative"),
        ({"distributions": [{2: float("nan")}]}, "must be numbers"),
        ({"distributions": [{2: "1"}]}, "must be numbers"),
        ({"slots": 10, "distributions": [{11: 1}]}, "a degree must"),
        ({"policy": "best"}, "policy must be"),
        ({"prior": "flat"}, "prior must be"),
        ({"policy": "ucb", "prior": "threshold", "cancellation": 0}, "needs a receiver"),
        ({"utility": "sqrt"}, "utility must be"),
        ({"utility": 3}, "utility must be"),
        ({"utility": [0, 1000, 900]}, "utility of 2 packets"),
        ({"weights": [1, 2]}, "10 sources need 10 weights"),
        ({"weights": [0] * 10}, "not all zero"),
        ({"weights": [1] * 10, "choose_sources": 1}, "being chosen"),
        ({"price_milli": -1}, "price_milli must be"),
        ({"hold": 0}, "hold must be"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        IrsaTuner(**{"slots": 100, "sources": 10, "distributions": TWO, **options})


@pytest.mark.parametrize(
    ("arm", "decoded", "message"),
    [
        (-1, [0] * 4, "arm must be"),
        (80, [0] * 4, "arm must be"),
        (2, [0, 0, 0, 3], "0 to 2"),
        (2, [0, 0, -1], "0 to 2"),
        (2, [0, 0, 0, 0.5], "0 to 2"),
        (2, [], "sources must be"),
        (2, [0] * 41, "sources must be"),
    ],
)
def test_a_bad_report_changes_nothing(arm, decoded, message):
    tuner = IrsaTuner(40, 4, TWO)
    before = tuner.save()
    with pytest.raises(ValueError, match=message):
        tuner.observe(arm, decoded)
    assert tuner.save() == before


def test_new_sources_need_their_weights():
    tuner = IrsaTuner(40, 2, TWO, weights=[1, 3])
    with pytest.raises(ValueError, match="counts of 2 sources"):
        tuner.observe(0, [1, 1, 1])
    tuner.set_sources(3, [1, 3, 1])
    tuner.observe(0, [1, 1, 1])
    assert tuner.sources(0) == 3


@pytest.mark.parametrize(
    "options",
    [
        {"slots": 32767, "sources": 4681, "distributions": [{1: 1}, {2: 1, 64: 1}, {64: 1}]},
        {"slots": 32767, "sources": 1, "distributions": [{3: 1}], "utility": "linear"},
        {"slots": 9000, "sources": 900, "distributions": [{1: 9, 64: 1}], "cancellation": 0},
        {"slots": 1, "sources": 1, "distributions": [{1: 1}], "price_milli": 100_000},
        {"slots": 64, "sources": 2, "distributions": TWO, "utility": [0, 1, 60_000_000]},
    ],
)
def test_extreme_networks_stay_in_small_integers(options):
    tuner = checked.load("modemtune.irsa").IrsaTuner(**options)
    for share in (0, 1, 0.5)[: 2 if options["sources"] == 1 else 3]:
        with checked.hot():
            arm = tuner.choose()
        decoded = [int(int(tuner.packets(arm)) * share)] * options["sources"]
        with checked.hot():
            tuner.observe(arm, decoded)
        assert 0 <= arm < tuner.arms


@pytest.mark.parametrize("policy", ["default", "bayes-ucb"])
def test_no_number_grows_with_time(policy):
    tuner = IrsaTuner(20, 2, QUARTERS[-2:], policy=policy)
    sizes = []
    for frames in 16_000, 16_000:
        for frame in range(frames):
            arm = tuner.choose()
            tuner.observe(arm, [tuner.packets(arm) - (frame % 7 == 0)] * 2)
        sizes.append(len(tuner.save()))
    if policy == "default":
        assert max(tuner.policy.memory()[0]) <= 30_000  # its counts of frames
    else:
        assert max(tuner.policy.counts) <= 4096
    assert sizes[1] < 1.2 * sizes[0]


def test_fewer_sources_to_choose_from_leave_no_arm_beyond_them():
    tuner = IrsaTuner(100, 60, TWO, choose_sources=1)
    for sources in 60, 10:
        tuner.set_sources(sources)
        for _ in range(40):
            arm = tuner.choose()
            assert tuner.sources(arm) <= sources
            tuner.observe(arm, [1] * tuner.sources(arm))


def test_a_source_does_not_load_the_tuner():
    script = """
import sys
from modemtune.irsa import source
print([name for name in ("source", "tuner") if "modemtune.irsa." + name in sys.modules])"""
    assert runtimes.run("unix-viper", script) == "['source']\n"


@pytest.mark.parametrize("policy", ["default", "greedy"])
@pytest.mark.parametrize("price_milli", [1200, 100_000])
def test_a_price_that_no_strategy_earns_back_leads_to_the_cheapest(policy, price_milli):
    tuner = IrsaTuner(40, 5, [{2: 3, 3: 1}, {1: 1}], policy=policy, price_milli=price_milli)
    arm = tuner.choose()
    assert (tuner.packets(arm), tuner.distribution(arm)) == (1, 1)
