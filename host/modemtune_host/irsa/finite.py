"""Estimates of the loss rate in a frame of finite length. Add the two for the whole curve."""

import math
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from modemtune_host.irsa.checks import whole
from modemtune_host.irsa.degrees import Distribution, normalise
from modemtune_host.irsa.evolution import Ensemble, Floats, check_loads
from modemtune_host.irsa.receiver import check_mud

MAX_ESTIMATED_SLOTS = 10**12
LONGEST_CYCLE = 12  # longer ones matter only near the threshold
TRIPLE_DEGREES = 6  # triples are counted among this many of the lowest degrees


def _checked(distribution: Distribution, slots: int, mud: int) -> Ensemble:
    shares = normalise(distribution)
    whole("slots", slots, max(shares), MAX_ESTIMATED_SLOTS)
    return Ensemble(shares, check_mud(mud))


def waterfall(distribution: Distribution, slots: int, load: ArrayLike, mud: int = 1) -> Any:
    """Estimate the loss from frames in which decoding stalls with many packets left.

    A finite frame may stall at a fold of the density evolution though the load is below the
    fold's own. Each fold does so with the probability that its scaling law gives.
    """
    from scipy.special import ndtr

    from modemtune_host.irsa.scaling import scaling_law

    ensemble, loads = _checked(distribution, slots, mud), check_loads(load)
    endless = ensemble.loss(ensemble.stall(loads))
    loss, passed, lowest_fold = np.zeros_like(loads), np.ones_like(loads), math.inf
    for x in ensemble.folds:
        spread, shift = scaling_law(ensemble, x)
        fold_load, offset = float(ensemble.stalling_load(x)), shift * slots ** (-2 / 3)
        if offset > fold_load / 2:  # too shallow a fold for a frame of this length to notice
            continue
        stalls = ndtr((loads - fold_load + offset) * slots**0.5 / spread)
        loss += passed * stalls * np.maximum(ensemble.loss(x), endless)
        passed *= 1 - stalls
        lowest_fold = min(lowest_fold, fold_load)
    remainder = ensemble.loss(ensemble.stall(np.minimum(loads, lowest_fold * (1 - 1e-9))))
    return (loss + passed * remainder)[()]


def error_floor(distribution: Distribution, slots: int, load: ArrayLike, mud: int = 1) -> Any:
    """Estimate the loss from small sets of packets that block each other, at low loads.

    The sets are mud + 1 packets in the very same slots and, for mud = 1, every set of three and
    the cycles of degree-2 packets. Degree 1 loses packets in an endless frame too: see waterfall.
    """
    shares = {d: share for d, share in _checked(distribution, slots, mud).shares.items() if d > 1}
    others = np.maximum(check_loads(load) * slots - 1, 0)
    twins = sum(share * (share * _one_in(slots, d)) ** mud for d, share in shares.items())
    loss = _sets_with(others, mud, twins)
    if mud == 1:
        loss += _sets_with(others, 2, _triples(shares, slots))
    if mud == 1 and 2 in shares:
        stable = np.minimum(others, slots / (2 * shares[2]))  # beyond it, cycles merge
        for length in range(4, LONGEST_CYCLE + 1):
            cycles = math.factorial(length - 1) * math.perm(slots, length) / 2
            chance = cycles * (shares[2] * _one_in(slots, 2)) ** length
            loss += _sets_with(stable, length - 1, chance)
    return np.minimum(loss, 1)[()]


def _one_in(slots: int, degree: int) -> float:
    """Return the probability of one given placement."""
    return 1 / max(math.comb(slots, degree), 1)


def _sets_with(others: Floats, partners: int, chance: float) -> Floats:
    """Return how many sets a packet is in, if it and any `partners` form one with `chance`."""
    expected = np.full_like(others, chance)
    with np.errstate(over="ignore"):
        for taken in range(partners):
            expected *= np.maximum(others - taken, 0) / (taken + 1)
    return expected


def _triples(shares: dict[int, float], slots: int) -> float:
    """Return the probability that three packets block each other and no two of them do."""
    chance = 0.0
    for degrees in product(list(shares)[:TRIPLE_DEGREES], repeat=3):
        placements = 0
        # A slot holds all three packets, or all but one.
        for common in range(sum(degrees) % 2, min(degrees) + 1, 2):
            without = [(sum(degrees) - common) // 2 - degree for degree in degrees]
            if min(without) >= 0 and without.count(0) < 2:
                orders = math.prod(map(math.factorial, [common, *without]))
                placements += math.perm(slots, common + sum(without)) // orders
        ways = math.prod(math.comb(slots, degree) for degree in degrees)
        chance += math.prod(shares[degree] for degree in degrees) * (placements / ways)
    return chance
