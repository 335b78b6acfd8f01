import pytest

from modemtune.fixed import ONE
from modemtune.link import LinkTuner
from modemtune.schemes import rate_table
from modemtune.session.pace import Pace
from modemtune.session.terms import Terms

ROUND_TRIP, LONGEST = 3000, 90_000
TABLE = rate_table([1000, 1020, 2000, 4000])


class Certain(LinkTuner):
    """A tuner that is its own policy: it knows each scheme's delivery, and wants scheme 0."""

    def __init__(self, delivery, floor_milli=0):
        super().__init__(TABLE, min_delivery_milli=floor_milli)
        good = [round(25_600 * p) for p in delivery]
        self.policy.absorb(range(4), good, [25_600 - each for each in good])
        self.delivery, self.wanted, self.policy = delivery, 0, self
        self.optimism = self.estimate
        self.pace = Pace(self, Terms(TABLE, 0, ROUND_TRIP, silence_ms=120_000))

    def choose(self):
        return self.wanted

    def favourite(self):
        return 0

    def observe(self, *report):
        pass

    def estimate(self, scheme):
        return int(ONE * self.delivery[scheme])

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
    tuner.batches(2, 1)
    assert tuner.pace.plan(2) * shortfall == pytest.approx(0.75 * ROUND_TRIP, rel=0.05)


def test_a_gamble_gets_a_short_batch_until_it_has_delivered():
    tuner = Certain([0.9, 0, 0, 0.3])
    tuner.batches(0, 7)
    first, second = (ms for ms, _ in tuner.batches(3, 2))
    assert first < 1.5 * ROUND_TRIP
    assert second == LONGEST


def test_a_gamble_s_first_batch_has_eight_packets_however_slow_an_exchange_is():
    tuner = Certain([0.9, 0, 0, 0.3])
    tuner.pace = Pace(tuner, Terms(TABLE, 0, 600_000))
    assert tuner.pace.plan(3) == 8 * TABLE.packet_ms[3]


def test_a_scheme_that_has_just_had_its_trial_gets_no_benefit_of_the_doubt():
    tuner = Certain([0.6, 0.1, 0, 0])
    tuner.optimism = lambda scheme: ONE
    assert [ms > 0 for ms, _ in tuner.batches(1, 2)] == [True, False]


def test_the_tuner_says_what_follows():
    tuner = Certain([0.6, 0.6, 0.35, 0])
    tuner.wanted = 2
    assert tuner.batches(0, 1) == [(ROUND_TRIP, 2)]


def test_a_hopeless_scheme_is_left_at_once_but_not_twice_running():
    pace = Certain([0.6, 0.1, 0, 0]).pace
    assert [pace.plan(1) > 0 for _ in range(4)] == [False, True, False, True]


def test_a_fast_scheme_under_the_minimum_delivery_does_not_shorten_a_reliable_one_s_batches():
    tuner = Certain([0.95, 0, 0.7, 0], floor_milli=900)
    assert tuner.pace.plan(2) == 0
    assert tuner.batches(0, 12)[5:] == [(LONGEST, 0)] * 7
