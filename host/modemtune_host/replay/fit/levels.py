"""How the channel moves between its levels.

It is heading up or down. At each tick it may turn, may step one level that way, and may jump to
any level, as it may during a pause. The four rates are learned: a drift or a tide seldom turns, a
wander turns often, and a fade jumps.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from modemtune_host.replay.fit.evidence import LEVELS, Floats, Ints, Path

Singles = NDArray[np.float32]

_BLOCK = 64  # ticks whose states are drawn together
# States lie on a circle: up through the levels, then down. A turn crosses it.
_STATES = 2 * LEVELS
_LEVEL_OF = np.r_[0:LEVELS, LEVELS - 1 : -1 : -1].astype(np.int8)
_STAY = np.eye(_STATES)
_STEP, _TURN = np.roll(_STAY, 1, axis=1), _STAY[::-1]
_RUNNING_SUM = np.tri(_STATES, dtype=np.float32)
# The prior's mean and deviation for the log-odds of a step and of a turn, and for the logarithm of
# the jumps in a tick of traffic and in a tick's worth of pause
_USUAL_RATES, _RATE_DOUBT = np.array([-3.0, -3.5, -6.0, -4.5]), 2.0
_SUREST_JUMP = 12.0


class _Filtered(NamedTuple):
    """The forward pass over blocks of ticks, in several chains."""

    belief: Singles  # [tick, chain, state, block]
    moves: Singles  # [chain, to, from]
    jump_odds: Singles  # [tick, chain, 1, block], of a jump just after that tick
    log_posterior: Floats  # [chain], of the rates, up to a constant


class Levels:
    """The state at each tick, in several chains.

    The log is padded with blank ticks and bent into a ring. A sweep cuts the ring into blocks at a
    new place, holds the state at each cut, and draws all blocks side by side. The rates move with
    the states between the cuts summed out, since given those they could hardly move at all.
    """

    def __init__(self, guess: Path, pauses: Floats, rng: np.random.Generator) -> None:
        self.rng, self.ticks = rng, len(pauses)
        self.padding = -self.ticks % _BLOCK
        self.pauses = np.concatenate([[np.inf], pauses[1:], np.zeros(self.padding)])
        self.states = np.pad(guess, [(0, 0), (0, self.padding)], "edge").astype(np.intp)
        self.rates = _USUAL_RATES + np.linspace(1.5, -0.5, len(guess))[:, None]
        self.landing = np.full((len(guess), _STATES, 1), 1 / _STATES, np.float32)

    @property
    def path(self) -> Path:
        return np.asarray(_LEVEL_OF[self.states[:, : self.ticks]])

    def update(self, log_likelihood: Singles) -> None:
        """Draw new rates and states, given the evidence as [tick, chain, level]."""
        chains, cut = len(self.states), int(self.rng.integers(_BLOCK))
        ring = np.roll(np.pad(log_likelihood, [(0, self.padding), (0, 0), (0, 0)]), -cut, axis=0)
        logs = ring.reshape(-1, _BLOCK, chains, LEVELS).transpose(1, 2, 3, 0).copy()
        logs -= logs.max(2, keepdims=True)
        likelihood = np.exp(logs.clip(min=-40, out=logs), out=logs).take(_LEVEL_OF, axis=2)
        pauses = np.roll(self.pauses, -cut - 1).reshape(-1, _BLOCK).T
        held = np.roll(self.states, -cut, axis=1)[:, ::_BLOCK]

        sizes = 10 ** self.rng.uniform(-1.2, 0.3, (chains, 1))
        moved = self.rates + sizes * self.rng.standard_normal(self.rates.shape)
        both = self._filter(np.array([self.rates, moved]), likelihood, pauses, held)
        stay, move = both.log_posterior.reshape(2, chains)
        taken = move - stay > -self.rng.standard_exponential(chains)
        self.rates = np.where(taken[:, None], moved, self.rates)
        kept = np.arange(chains) + chains * taken
        states = self._sample(both.belief[:, kept], both.moves[kept], both.jump_odds[:, kept], held)
        self.states = np.roll(states.transpose(1, 2, 0).reshape(chains, -1), cut, axis=1)

    def _filter(self, rates: Floats, likelihood: Singles, pauses: Floats, held: Ints) -> _Filtered:
        """Filter forwards under two sets of rates. The result has the chains of one, then both."""
        rates, held = rates.reshape(-1, len(_USUAL_RATES)), np.tile(held, (2, 1))
        step, turn = expit(rates.T[:2, :, None, None])
        moves = ((1 - turn) * _STAY + turn * _TURN) @ ((1 - step) * _STAY + step * _STEP)
        in_traffic, in_pause = np.exp(rates.T[2:, :, None])
        jumps = np.minimum(in_traffic + in_pause * pauses[:, None], _SUREST_JUMP)
        # One product does both moves and jumps: the odds of a jump ride as one more state.
        onward = np.concatenate([moves.swapaxes(1, 2), np.tile(self.landing, (2, 1, 1))], axis=2)
        onward = onward.astype(np.float32)
        rows = np.empty((_BLOCK, len(rates), _STATES + 1, held.shape[1]), np.float32)
        belief, jump_odds = rows[:, :, :-1], rows[:, :, -1:]
        jump_odds[:, :, 0] = np.expm1(jumps)
        belief[0] = np.arange(_STATES)[:, None] == held[:, None]
        scales = np.empty(jump_odds.shape, np.float32)
        ones = np.ones((1, _STATES), np.float32)
        for t in range(1, _BLOCK):
            now = onward @ rows[t - 1]
            now.reshape(2, *likelihood.shape[1:])[...] *= likelihood[t]
            np.divide(now, np.matmul(ones, now, out=scales[t]), out=belief[t])
        scales[0] = np.take_along_axis(onward @ rows[-1], np.roll(held, -1, axis=1)[:, None], 1)
        fit = np.log(scales).sum((0, 2, 3), dtype=float) - jumps.sum((0, 2))
        prior = -((rates - _USUAL_RATES) ** 2).sum(axis=1) / (2 * _RATE_DOUBT**2)
        return _Filtered(belief, onward[:, :, :-1], jump_odds, fit + prior)

    def _sample(self, belief: Singles, moves: Singles, jump_odds: Singles, held: Ints) -> Ints:
        """Sample backwards, as [tick, chain, block], and learn where jumps land."""
        first = _STATES * np.arange(len(held))[:, None]  # of each chain, in flattened arrays
        moves = moves.reshape(-1, _STATES)
        dice = self.rng.random(jump_odds.shape, np.float32)
        states = np.empty((_BLOCK + 1, *held.shape), np.intp)
        states[-1] = np.roll(held, -1, axis=1) + first
        for t in reversed(range(_BLOCK)):
            jump = jump_odds[t] * self.landing.take(states[t + 1])[:, None]
            ways = moves.take(states[t + 1], axis=0).swapaxes(1, 2) + jump
            below = _RUNNING_SUM @ (ways * belief[t])
            states[t] = (below[:, :-1] <= dice[t] * below[:, -1:]).sum(axis=1) + first
        after, before = states[1:], states[:-1] - first
        jump = jump_odds[:, :, 0] * self.landing.take(after)
        jumped = self.rng.random(jump.shape) * (jump + moves[after, before]) < jump
        landed = np.bincount(after[jumped], minlength=len(moves)).reshape(-1, _STATES)
        weights = self.rng.gamma(landed[:, :LEVELS] + landed[:, : LEVELS - 1 : -1] + 0.5) + 1e-3
        self.landing[..., 0] = weights[:, _LEVEL_OF] / (2 * weights.sum(axis=1, keepdims=True))
        return before
