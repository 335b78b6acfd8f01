"""The two parts of the loss rate in a frame of finite length. estimate.py adds them."""

import math
from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from modemtune_host.irsa.checks import whole
from modemtune_host.irsa.degrees import Distribution, normalise
from modemtune_host.irsa.evolution import Ensemble, Floats, check_loads
from modemtune_host.irsa.receiver import check_mud

MAX_ESTIMATED_SLOTS = 10**12
LONGEST_CYCLE = 1000  # longer ones matter only where the estimate is refused
TRIPLE_DEGREES = 6  # triples are counted among this many of the lowest degrees


def checked_ensemble(distribution: Distribution, slots: int, mud: int) -> Ensemble:
    shares = normalise(distribution)
    whole("slots", slots, max(shares), MAX_ESTIMATED_SLOTS)
    return Ensemble(shares, check_mud(mud))


class Stall(NamedTuple):
    """A fold of the density evolution, as a finite frame meets it."""

    margin: Floats  # from the load up to where half the frames stall, in standard deviations
    nearness: Floats  # the load, as a share of that one
    offset: float  # from there up to the fold, in standard deviations
    stranded: float  # packets that a stall leaves at the fold's own load
    loss: Floats  # the share of a stalled frame's packets that is lost


class Waterfall:
    """A finite frame may stall at a fold of the density evolution though the load is below the
    fold's own. Each fold does so with the probability that its scaling law gives."""

    def __init__(self, ensemble: Ensemble, slots: int, loads: Floats) -> None:
        from modemtune_host.irsa.scaling import scaling_law

        endless = ensemble.loss(ensemble.stall(loads))
        self.stalls: list[Stall] = []
        lowest_fold = math.inf
        for x in ensemble.folds:
            spread, shift = scaling_law(ensemble, x)
            fold_load, offset = float(ensemble.stalling_load(x)), shift * slots ** (-2 / 3)
            if offset > fold_load / 2:  # too shallow a fold for a frame of this length to notice
                continue
            deviation, share = spread / slots**0.5, float(ensemble.loss(x))
            margin = (fold_load - offset - loads) / deviation
            nearness = np.clip(loads / (fold_load - offset), 1e-9, 1)
            stranded, lost = fold_load * slots * share, np.maximum(share, endless)
            self.stalls.append(Stall(margin, nearness, offset / deviation, stranded, lost))
            lowest_fold = min(lowest_fold, fold_load)
        # The loss of a frame that passes every fold, and of one a standard deviation more crowded.
        both = np.minimum([loads, loads + (loads / slots) ** 0.5], lowest_fold * (1 - 1e-9))
        self.passed, self.passed_crowded = ensemble.loss(ensemble.stall(both))

    def loss(self, margin_of: Callable[[Stall], Floats] = lambda stall: stall.margin) -> Floats:
        from scipy.special import ndtr

        loss = self.passed
        for stall in reversed(self.stalls):
            margin = margin_of(stall)
            loss = ndtr(-margin) * stall.loss + ndtr(margin) * loss
        return np.asarray(loss)


def waterfall(distribution: Distribution, slots: int, load: ArrayLike, mud: int = 1) -> Any:
    """Estimate the loss from frames in which decoding stalls with many packets left."""
    ensemble = checked_ensemble(distribution, slots, mud)
    return Waterfall(ensemble, slots, check_loads(load)).loss()[()]


def error_floor(distribution: Distribution, slots: int, load: ArrayLike, mud: int = 1) -> Any:
    """Estimate the loss from small sets of packets that block each other, at low loads.

    The sets are mud + 1 packets in the very same slots and, for mud = 1, every set of three and
    the cycles of degree-2 packets. Degree 1 loses packets in an endless frame too: see waterfall.
    """
    ensemble = checked_ensemble(distribution, slots, mud)
    shares = {degree: share for degree, share in ensemble.shares.items() if degree > 1}
    others = np.maximum(check_loads(load) * slots - 1, 0)
    twins = sum(share * (share * _one_in(slots, d)) ** mud for d, share in shares.items())
    loss = _sets_with(others, mud, twins)
    if mud == 1:
        loss += _sets_with(others, 2, _triples(shares, slots))
    if mud == 1 and 2 in shares:
        stable = np.minimum(others, slots / (2 * shares[2]))  # beyond it, cycles merge
        loss += _long_cycles(stable, shares[2], slots)
    return np.minimum(loss, 1)[()]


def _long_cycles(others: Floats, share: float, slots: int) -> Floats:
    """Return how many cycles of four or more degree-2 packets a packet is in."""
    steps = np.arange(min(slots - 1, LONGEST_CYCLE))
    chance = share * _one_in(slots, 2)
    # Each step along a cycle takes one more packet, and but for the last one more slot.
    partners = np.maximum(others[..., None] - steps, 0) * chance
    paths = np.cumprod(partners * np.where(steps, slots - 1 - steps, 1), axis=-1)
    return np.asarray(share * paths[..., 2:].sum(axis=-1))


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
