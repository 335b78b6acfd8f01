"""What each scheme delivers at each level of the channel.

At a level of height z, from -1 to 1, scheme a delivers with probability

    sigmoid(top + dent[a])
    * sigmoid(middle + slope speed[a] + own[a] + (fade + tilt[a]) z + quirk[z, a])

where speed is the standardised logarithm of its worth. The first factor is the loss that no SNR
mends. Every term is normal, most with a spread that is learned too. So a steady channel costs no
precision, a fade seen on one scheme bears on all, schemes may still trade places, and a fast
scheme is not thought sturdy for want of evidence.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from modemtune_host.replay.fit.evidence import HEIGHTS, LEVELS, Floats

_MARGIN, _CEILING = 0, 1  # the two factors
_SPREAD_DOUBT = 1.0  # the prior deviation of a learned spread's logarithm
_SUREST = 1e-6


@dataclass(eq=False)
class _Term:
    """Its values are [chain, level or 1, scheme or 1], in log-odds, less their prior mean."""

    factor: int
    shape: tuple[int, int]
    usual_spread: float
    learned: bool = True
    basis: Floats | float = 1.0  # what multiplies it
    values: Floats = field(init=False)
    spread: Floats = field(init=False)

    @property
    def shared(self) -> tuple[int, ...]:
        return tuple(axis for axis in (1, 2) if self.shape[axis - 1] == 1)

    def prior_gain(self, stretch: Floats) -> Floats:
        """Return the rise in the logarithm of the spread's prior, were it stretched."""
        before = np.log(self.spread / self.usual_spread)
        return np.asarray((before**2 - (before + np.log(stretch)) ** 2) / (2 * _SPREAD_DOUBT**2))


class Delivery:
    """The terms of several chains, which move by Metropolis steps."""

    def __init__(self, chains: int, worth: Floats, rng: np.random.Generator) -> None:
        self.rng = rng
        speed = np.log(worth) - np.log(worth).mean()
        speed /= speed.std() + 0.01
        one, each, height = (1, 1), (1, len(worth)), HEIGHTS[:, None]
        middle = _Term(_MARGIN, one, 4, learned=False)
        slope = _Term(_MARGIN, one, 3.5, learned=False, basis=speed)
        own = _Term(_MARGIN, each, 1.5)
        fade = _Term(_MARGIN, one, 4, basis=height)
        tilt = _Term(_MARGIN, each, 0.7, basis=height)
        quirk = _Term(_MARGIN, (LEVELS, len(worth)), 0.4)
        top = _Term(_CEILING, one, 1.5, learned=False)
        dent = _Term(_CEILING, each, 0.5)
        self.terms = middle, slope, own, fade, tilt, quirk, top, dent
        self.trades = (middle, own), (slope, own), (own, quirk), (fade, tilt), (top, dent)
        for term in self.terms:
            term.values = np.zeros((chains, *term.shape))
            term.spread = np.full((chains, 1, 1), float(term.usual_spread))
        # The log-odds of each factor. They start at the prior means of the slope and the top.
        self.odds = [np.tile(-3 * speed, (chains, LEVELS, 1)), np.full((chains, *each), 3.0)]

    def chances(self) -> Floats:
        """Return the delivery probabilities as [chain, level, scheme]."""
        return _chances(self.odds)

    def update(self, arrived: Floats, lost: Floats) -> None:
        self._counts = arrived, lost
        self._fit = self._log_likelihood(self.odds)
        for term in self.terms:
            self._move_values(term, (arrived + lost).sum(term.shared, keepdims=True))
            if term.learned:
                self._move_spread(term)
        for coarse, fine in self.trades:
            self._trade(coarse, fine)

    def _log_likelihood(self, odds: list[Floats]) -> Floats:
        (arrived, lost), chances = self._counts, _chances(odds)
        return np.asarray(arrived * np.log(chances) + lost * np.log1p(-chances))

    def _try(self, term: _Term, step: Floats, prior_gain: Floats) -> NDArray[np.bool_]:
        """Take or refuse a step, by one decision for each value of `prior_gain`."""
        odds = list(self.odds)
        odds[term.factor] = odds[term.factor] + step * term.basis
        fit = self._log_likelihood(odds)
        together = tuple(axis for axis in (1, 2) if prior_gain.shape[axis] == 1)
        taken = self._accept((fit - self._fit).sum(together, keepdims=True) + prior_gain)
        term.values = term.values + step * taken
        self.odds[term.factor] = np.where(taken, odds[term.factor], self.odds[term.factor])
        self._fit = np.where(taken, fit, self._fit)
        return taken

    def _move_values(self, term: _Term, sent: Floats) -> None:
        # Steps of many sizes suit both p = 1/2 and p near 0 or 1.
        certainty = sent * 10 ** self.rng.uniform(-3.3, -1, term.values.shape)
        step = 2 * self._noise(term.values) / np.sqrt(certainty + term.spread**-2)
        self._try(term, step, (term.values**2 - (term.values + step) ** 2) / (2 * term.spread**2))

    def _move_spread(self, term: _Term) -> None:
        """Move the spread with its values and then alone: either move by itself mixes slowly."""
        sizes = 10 ** self.rng.uniform(-1.3, 0.2, term.spread.shape)
        stretch = np.exp(self._noise(term.spread) * sizes)
        taken = self._try(term, term.values * (stretch - 1), term.prior_gain(stretch))
        term.spread = np.where(taken, term.spread * stretch, term.spread)
        count = term.values[0].size
        stretch = np.exp(1.5 * self._noise(term.spread) / np.sqrt(count))
        squares = (term.values**2).sum((1, 2), keepdims=True) / term.spread**2
        gain = squares * (1 - stretch**-2) / 2 - count * np.log(stretch) + term.prior_gain(stretch)
        term.spread = np.where(self._accept(gain), term.spread * stretch, term.spread)

    def _trade(self, coarse: _Term, fine: _Term) -> None:
        """Share a sum afresh between a term and a finer one. The likelihood does not change."""
        weight = np.ones(fine.shape) * (1.0 if coarse.basis is fine.basis else coarse.basis)
        total = fine.values + coarse.values * weight
        heft = (weight[None] ** 2).sum(coarse.shared, keepdims=True)
        precision = coarse.spread**-2 + heft * fine.spread**-2
        pull = (total * weight).sum(coarse.shared, keepdims=True) * fine.spread**-2
        coarse.values = pull / precision + self._noise(pull) / np.sqrt(precision)
        fine.values = total - coarse.values * weight

    def _noise(self, like: Floats) -> Floats:
        return self.rng.standard_normal(like.shape)

    def _accept(self, log_ratio: Floats) -> NDArray[np.bool_]:
        return log_ratio > -self.rng.standard_exponential(log_ratio.shape)


def _chances(odds: list[Floats]) -> Floats:
    return np.asarray(expit(odds[_MARGIN]) * (expit(odds[_CEILING]) * (1 - 2 * _SUREST)) + _SUREST)
