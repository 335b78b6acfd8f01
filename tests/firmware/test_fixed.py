"""Fixed-point functions against float64, within the bounds that their docstrings state."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from modemtune import fixed
from modemtune.checks import whole
from modemtune.fixed import ONE, Random

SMALL = 2**30 - 1


def test_log_at_every_mantissa():
    numbers = np.r_[1:70_000, np.geomspace(70_000, SMALL, 20_000).astype(int)]
    logs = np.array([fixed.log(int(n)) for n in numbers])
    assert np.abs(logs - ONE * np.log(numbers)).max() <= 1.25


def test_log_refuses_zero():
    with pytest.raises(ValueError, match="below 1"):
        fixed.log(0)


def test_decay_and_sigmoid_over_their_whole_slope():
    x = np.r_[0 : 13 * ONE, SMALL]
    decays = np.array([fixed.decay(int(value)) for value in x])
    assert np.abs(decays - 32768 * np.exp(-x / ONE)).max() <= 9
    for sign in (1, -1):
        sigmoids = np.array([fixed.sigmoid(sign * int(value)) for value in x])
        assert np.abs(sigmoids - ONE * (1 + np.tanh(sign * x / ONE / 2)) / 2).max() <= 1


@given(st.integers(0, SMALL) | st.integers(1, 32767).map(lambda root: root * root - 1))
def test_sqrt_is_exact(n):
    assert fixed.sqrt(n) == math.isqrt(n)


@given(st.integers(0, 100_000))
def test_thousandths_survive_the_round_trip(thousandths):
    assert fixed.to_milli(fixed.from_milli(thousandths)) == thousandths


@pytest.mark.parametrize("value", [-1, 10, 1.5, "3", None, math.nan, math.inf, [1]])
def test_whole_names_what_it_refuses(value):
    with pytest.raises(ValueError, match="count must be a whole number from 0 to 9"):
        whole("count", value, 0, 9)


@pytest.mark.parametrize("value", [True, 1.0, np.int64(1), np.bool_(True)])
def test_whole_makes_a_plain_integer(value):
    assert repr(whole("count", value, 0, 9)) == "1"


@pytest.mark.parametrize("n", [2, 7, 480])
def test_draws_are_uniform_and_independent(n):
    random = Random(n)
    draws = np.array([random.below(n) for _ in range(40_000)])
    assert stats.chisquare(np.bincount(draws, minlength=n)).pvalue > 1e-3
    assert abs(np.corrcoef(draws[:-1], draws[1:])[0, 1]) < 0.02


def test_a_large_range_has_no_bias_to_low_numbers():
    random, n = Random(1), 3 << 27
    assert np.mean([random.below(n) < n // 3 for _ in range(9000)]) == pytest.approx(
        1 / 3, abs=0.02
    )


def test_neighbouring_seeds_are_unrelated():
    firsts = np.array([Random(seed).word() for seed in range(8000)])
    assert stats.chisquare(np.bincount(firsts >> 10)).pvalue > 1e-3
    assert abs(np.corrcoef(firsts[:-1], firsts[1:])[0, 1]) < 0.04


@given(st.integers(0, 2**64 - 1), st.integers(0, 63))
def test_every_bit_of_the_seed_counts(seed, bit):
    def words(random):
        return [random.word() for _ in range(4)]

    assert words(Random(seed)) == words(Random(seed)) != words(Random(seed ^ 1 << bit))
