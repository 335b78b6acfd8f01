"""Channels that could have produced a log, drawn from the posterior of a hidden Markov model.

The channel is always in one of a few states. Before each packet, with probability `hazard`, it
takes a new one by `weights`. In state s, scheme a delivers with log-odds

    level[a] + fade[s] + quirk[s, a]

and each of the three terms is normal, with a spread that is learned too. So a steady channel
costs no precision, a fade seen on one scheme bears on all, and schemes may still trade places.
Levels scatter about a line in the logarithm of the rate, which keeps a fast scheme from being
thought sturdy for want of evidence. Its slope is learned as well, and may have either sign.
A logger that chose by past outcomes adds a factor to the likelihood that is free of the channel,
so its rule need not be known.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

_STATES = 8
_SWEEPS = 240  # the first half is warm-up
_BLOCK = 128  # packets whose states are drawn together
_LINE, _LINE_DOUBT = np.array([0.0, -2.0]), 2.5  # the prior on its height and standardised slope
_SPREADS = (1.5, 1.0, 0.7)  # prior medians for level, fade and quirk, in log-odds
_SPREAD_DOUBT = 1.0  # the prior deviation of a spread's logarithm
_HAZARD_PRIOR = (0.5, 10.0)


@dataclass(frozen=True)
class Channel:
    """One possible history."""

    delivery: Floats  # [state, scheme]
    states: NDArray[np.int8]  # [packet]


def draw_channels(
    schemes: Ints, delivered: NDArray[np.bool_], rates: Floats, count: int, rng: np.random.Generator
) -> list[Channel]:
    """Return `count` channels by Gibbs sampling. Each scheme in `rates` must occur in the log."""
    chains = int(np.clip(min(40_000 // len(schemes), 2_000 // len(rates)), 2, 8))
    odds = _Odds(chains, rates, rng)
    path = _Path(2 * schemes + delivered, chains, rng)
    channels: list[Channel] = []
    for sweep in range(_SWEEPS):
        lost, arrived = path.tally()
        for _ in range(1 if sweep else 20):
            odds.update(arrived, lost + arrived)
        delivery = expit(odds.total())
        path.update(delivery)
        if sweep >= _SWEEPS // 2:
            channels += map(Channel, delivery, path.states[:, : len(schemes)].copy())
    return [channels[i] for i in rng.choice(len(channels), count, replace=False)]


class _Odds:
    """The terms of the log-odds, as [chain, state, scheme], and their spreads."""

    def __init__(self, chains: int, rates: Floats, rng: np.random.Generator) -> None:
        self.rng = rng
        speed = np.log(rates) - np.log(rates).mean()
        self.basis = np.stack([np.ones(len(rates)), speed / (speed.std() + 0.01)])
        self.line = np.zeros((chains, 1, 2))  # height and slope; the first term is what it leaves
        shapes = (1, len(rates)), (_STATES, 1), (_STATES, len(rates))
        self.terms = [np.zeros((chains, *shape)) for shape in shapes]
        self.spreads = [np.full((chains, 1, 1), median) for median in _SPREADS]

    def total(self) -> Floats:
        return np.asarray(self.line @ self.basis + sum(self.terms))

    def update(self, arrived: Floats, sent: Floats) -> None:
        def fit(odds: Floats) -> Floats:
            return np.asarray(arrived * odds - sent * np.logaddexp(0, odds))

        for i in range(len(self.terms)):
            term, spread = self.terms[i], self.spreads[i]
            others = self.total() - term
            shared = tuple(axis for axis in (1, 2) if term.shape[axis] == 1)

            # Move each value, by steps that suit both p = 1/2 and p near 0 or 1.
            certainty = sent.sum(shared, keepdims=True) * 10 ** self.rng.uniform(
                -3, -0.6, term.shape
            )
            moved = term + 2 * self._noise(term) / np.sqrt(certainty + spread**-2)
            gain = (fit(others + moved) - fit(others + term)).sum(shared, keepdims=True)
            term = np.where(
                self._accept(gain + (term**2 - moved**2) / (2 * spread**2)), moved, term
            )

            # Move the spread with its values and then alone: either move by itself mixes slowly.
            factor = np.exp(self._noise(spread) * 10 ** self.rng.uniform(-2, 0, spread.shape))
            gain = (fit(others + term * factor) - fit(others + term)).sum((1, 2), keepdims=True)
            factor = np.where(self._accept(gain + _prior_gain(i, spread, factor)), factor, 1)
            term, spread = term * factor, spread * factor
            size = term[0].size
            factor = np.exp(1.5 * self._noise(spread) / np.sqrt(size))
            squares = (term**2).sum((1, 2), keepdims=True) / spread**2
            gain = squares * (1 - factor**-2) / 2 - size * np.log(factor)
            factor = np.where(self._accept(gain + _prior_gain(i, spread, factor)), factor, 1)
            self.terms[i], self.spreads[i] = term, spread * factor
        self._trade(0, axis=1)
        self._trade(1, axis=2)
        self._refit_line()
        odds = self.total()
        step = self._noise(self.line) * 10 ** self.rng.uniform(-2, 0.3, self.line.shape)
        gain = (fit(odds + step @ self.basis) - fit(odds)).sum((1, 2), keepdims=True)
        before = self.line - _LINE
        gain += ((before**2 - (before + step) ** 2) / (2 * _LINE_DOUBT**2)).sum(2, keepdims=True)
        self.line += step * self._accept(gain)

    def _refit_line(self) -> None:
        """Draw the line through the levels as they stand. Its two basis rows are orthogonal."""
        levels = self.line @ self.basis + self.terms[0]
        precision = _LINE_DOUBT**-2 + (self.basis**2).sum(axis=1) / self.spreads[0] ** 2
        pull = _LINE / _LINE_DOUBT**2 + levels @ self.basis.T / self.spreads[0] ** 2
        self.line = pull / precision + self._noise(self.line) / np.sqrt(precision)
        self.terms[0] = levels - self.line @ self.basis

    def _trade(self, i: int, axis: int) -> None:
        """Share a sum afresh between a term and the quirks. The likelihood does not change."""
        total = self.terms[i] + self.terms[2]
        precision = self.spreads[i] ** -2 + total.shape[axis] * self.spreads[2] ** -2
        mean = total.sum(axis, keepdims=True) * self.spreads[2] ** -2 / precision
        self.terms[i] = mean + self._noise(mean) / np.sqrt(precision)
        self.terms[2] = total - self.terms[i]

    def _noise(self, like: Floats) -> Floats:
        return self.rng.standard_normal(like.shape)

    def _accept(self, log_ratio: Floats) -> NDArray[np.bool_]:
        return log_ratio > -self.rng.standard_exponential(log_ratio.shape)


def _prior_gain(term: int, spread: Floats, factor: Floats) -> Floats:
    before = np.log(spread / _SPREADS[term])
    return np.asarray((before**2 - (before + np.log(factor)) ** 2) / (2 * _SPREAD_DOUBT**2))


class _Path:
    """The state at each packet, as [chain, packet].

    The log is padded with blank packets and bent into a ring. A sweep cuts the ring into blocks
    at a new place, holds the state at each cut, and draws all blocks side by side.
    """

    def __init__(self, events: Ints, chains: int, rng: np.random.Generator) -> None:
        self.rng = rng
        self.blank = (int(events.max()) | 1) + 1  # an event is 2 * scheme + delivered
        padding = _BLOCK + -len(events) % _BLOCK
        self.events = np.pad(events, (0, padding), constant_values=self.blank)
        # Chains start from fast and slow channels, so that any disagreement widens the intervals.
        dwells = np.geomspace(16, 256, chains).astype(int)
        self.states = np.array([self._first_guess(events, dwell, padding) for dwell in dwells])
        self.hazard = 1 / dwells
        self.weights = np.full((chains, _STATES), 1 / _STATES)

    def _first_guess(self, events: Ints, dwell: int, padding: int) -> NDArray[np.int8]:
        """Rank spells of `dwell` packets by how much better than usual they went."""
        schemes, delivered = np.divmod(events, 2)
        usual = np.bincount(schemes, delivered) / np.bincount(schemes)
        spell = np.arange(len(events)) // dwell
        rank = np.bincount(spell, delivered - usual[schemes]).argsort().argsort()
        return np.pad((rank * _STATES // len(rank))[spell], (0, padding), "edge").astype(np.int8)

    def tally(self) -> Floats:
        """Return the packets lost and delivered, as [2, chain, state, scheme]."""
        chains, kinds = len(self.states), self.blank + 1
        cells = (self.states + _STATES * np.arange(chains)[:, None]) * kinds + self.events
        counts = np.bincount(cells.ravel(), minlength=chains * _STATES * kinds)
        counts = counts.reshape(chains, _STATES, kinds)[..., :-1].reshape(chains, _STATES, -1, 2)
        return np.moveaxis(counts, -1, 0).astype(float)

    def update(self, delivery: Floats) -> None:
        """Filter forwards and sample backwards. Arrays are [packet, state, chain, block]."""
        chains, cut = len(delivery), int(self.rng.integers(_BLOCK))
        events = np.roll(self.events, -cut).reshape(-1, _BLOCK).T
        held = np.roll(self.states, -cut, axis=1)[:, ::_BLOCK].astype(np.intp)
        chance = np.ones((_STATES, chains, self.blank + 1), np.float32)
        chance[..., 1::2] = delivery.swapaxes(0, 1) + 1e-9
        chance[..., 0:-1:2] = 1 - delivery.swapaxes(0, 1) + 1e-9
        # The odds of entering each state against staying put, for [state, chain, block].
        entry = (self.weights.T * self.hazard / (1 - self.hazard))[..., None] + 1e-12
        entry = np.broadcast_to(entry, (_STATES, *held.shape)).astype(np.float32)

        belief = np.empty((_BLOCK, *entry.shape), np.float32)
        belief[0] = np.arange(_STATES)[:, None, None] == held
        for t in range(1, _BLOCK):
            now = np.add(belief[t - 1], entry, out=belief[t])
            now *= chance.take(events[t], axis=2)
            now /= now.sum(axis=0)

        dice = self.rng.random((2, _BLOCK, *held.shape), np.float32)
        fresh = np.zeros(dice[0].shape, np.intp)  # the state before each packet, if it jumped
        for state in range(_STATES - 1):
            dice[0] -= belief[:, state]
            fresh += dice[0] >= 0
        bar = dice[1] / (1 - dice[1])
        states = np.empty((_BLOCK + 1, *held.shape), np.intp)
        states[-1] = np.roll(held, -1, axis=1)
        jumped = np.empty(fresh.shape, bool)
        lanes = np.arange(held.size).reshape(held.shape)
        for t in reversed(range(_BLOCK)):
            cell = states[t + 1] * held.size + lanes
            jumped[t] = belief[t].take(cell) <= bar[t] * entry.take(cell)
            states[t] = np.where(jumped[t], fresh[t], states[t + 1])
        ring = states[:-1].transpose(1, 2, 0).reshape(chains, -1)
        self.states = np.roll(ring, cut, axis=1).astype(np.int8)
        self._learn_jumps((states[1:] + _STATES * np.arange(chains)[:, None])[jumped])

    def _learn_jumps(self, entered: Ints) -> None:
        counts = np.bincount(entered, minlength=self.weights.size).reshape(self.weights.shape)
        jumps = counts.sum(axis=1)
        stays = len(self.events) - jumps
        self.hazard = self.rng.beta(_HAZARD_PRIOR[0] + jumps, _HAZARD_PRIOR[1] + stays)
        weights = self.rng.gamma(counts + 1)
        self.weights = weights / weights.sum(axis=1, keepdims=True)
