import pytest

from modemtune.fixed import ONE
from modemtune.schemes import ofdm_grid, rate_table
from modemtune.session.pace import Pace
from modemtune.session.terms import Terms

ROUND_TRIP, LONGEST = 3000, 90_000
TABLE = rate_table([1000, 1020, 2000, 4000])


class Certain:
    """A tuner that knows each scheme's delivery, and wants what the test says."""

    def __init__(self, delivery, schemes=TABLE, floor_milli=0):
        self.schemes, self.delivery, self.min_delivery_milli = schemes, delivery, floor_milli
        self.wanted, self.masked = 0, ()
        self.optimism = self.estimate
        self.pace = Pace(self, Terms(schemes, 0, ROUND_TRIP, silence_ms=120_000))

    def choose(self):
        return self.wanted

    def observe(self, *report):
        pass

    def estimate(self, scheme):
        return int(ONE * self.delivery[scheme])

    def allows(self, scheme):
        return scheme not in self.masked

    def batches(self, scheme, count):
        """Return the length of batches that turn out as expected, and what is to follow each."""
        plans = []
        for _ in range(count):
            plans.append((self.pace.plan(scheme), self.pace.following()))
            self.pace.learn(scheme, round(100 * self.delivery[scheme]), 100)
        return plans


@pytest.mark.parametrize(("delivered", "then"), [(55, LONGEST), (10, 3000), (95, 3000)])
def test_batches_double_and_start_again_after_a_surprise(delivered, then):
    tuner = Certain([0.6, 0, 0, 0])
    lengths = [ms for ms, _ in tuner.batches(0, 7)]
    assert lengths == [3000, 6000, 12_000, 24_000, 48_000, LONGEST, LONGEST]
    tuner.pace.learn(0, delivered, 100)
    assert tuner.pace.plan(0) == then


@pytest.mark.parametrize("shortfall", [0.1, 0.25, 0.5])
def test_a_worse_scheme_may_lose_three_quarters_of_a_round_trip(shortfall):
    tuner = Certain([0.6, 0, 0.3 * (1 - shortfall), 0])
    tuner.batches(0, 7)
    assert tuner.pace.plan(2) * shortfall == pytest.approx(0.75 * ROUND_TRIP, rel=0.05)


@pytest.mark.parametrize(("wanted", "following"), [(1, 0), (2, 2)])
def test_a_near_equal_scheme_is_not_worth_a_change(wanted, following):
    tuner = Certain([0.6, 0.6, 0.35, 0])
    tuner.wanted = wanted
    assert tuner.batches(0, 1) == [(ROUND_TRIP, following)]


def test_a_hopeless_scheme_is_left_at_once_but_not_twice_running():
    pace = Certain([0.6, 0.1, 0, 0]).pace
    assert [pace.plan(1) > 0 for _ in range(4)] == [False, True, False, True]


def test_a_fast_scheme_under_the_minimum_delivery_does_not_shorten_a_reliable_one_s_batches():
    tuner = Certain([0.95, 0, 0.7, 0], floor_milli=900)
    assert tuner.pace.plan(2) == 0
    assert tuner.batches(0, 12)[5:] == [(LONGEST, 0)] * 7


@pytest.mark.parametrize(
    ("schemes", "delivery", "masked", "tried"),
    [
        (TABLE, 0.9, (), {0, 3}),
        (TABLE, 0.9, (3,), {0, 2}),
        (TABLE, 0.6, (), {0}),
        (ofdm_grid([64, 128, 256, 512], [64], 1000), 0.9, (), {0}),
    ],
)
def test_a_rate_table_with_headroom_is_scouted_upward(schemes, delivery, masked, tried):
    tuner = Certain([delivery, 0.01, 0.01, 0.01], schemes)
    tuner.masked = masked
    following = [scheme for _, scheme in tuner.batches(0, 6)]
    assert set(following) == tried
    assert following[:5] == [0] * 5
    assert (tuner.pace.plan(following[5]) < ROUND_TRIP) == (following[5] != 0)
    assert tuner.pace.plan(0) == LONGEST
