"""Bayes-optimal choice between Bernoulli schemes, under uniform priors and discounted reward."""

import numpy as np
from numpy.typing import NDArray

_LEVELS = 500  # so an index is within 0.001
_BLOCK = 50  # levels worked on together, which fit in a processor's cache


def _means(sent: int) -> NDArray[np.float64]:
    """Return the posterior mean after 0, 1, ... `sent` deliveries."""
    return (np.arange(sent + 1) + 1) / (sent + 2)


def gittins_indices(discount: float, max_sent: int, horizon: int) -> NDArray[np.float64]:
    """Return the Gittins index by [sent, delivered], where learning ends after `horizon` trials.

    This is calibration: the index is the highest sure reward that one more trial is preferred to.
    `gain` is what the option to keep trying adds to taking that reward for ever.
    """
    beaten = np.zeros((max_sent + 1, max_sent + 1))
    for sure in (np.arange(_LEVELS, dtype=np.float32) / _LEVELS).reshape(-1, _BLOCK):
        gain = np.maximum(_means(horizon)[:, None] - sure, 0).astype(np.float32) / (1 - discount)
        for sent in range(horizon, -1, -1):
            if sent < horizon:
                mean = _means(sent).astype(np.float32)[:, None]
                later = gain[:-1] + mean * (gain[1:] - gain[:-1])
                gain = np.maximum(mean - sure + discount * later, 0)
            if sent <= max_sent:
                beaten[sent, : sent + 1] += np.count_nonzero(gain, axis=1)
    return (beaten - 0.5) / _LEVELS


def _block(sent: int) -> slice:
    """Return where a scheme's states with so many trials lie, in a list of all its states."""
    return slice(sent * (sent + 1) // 2, (sent + 1) * (sent + 2) // 2)


class Bellman:
    """Bellman's equation for two schemes, solved by backward induction over their joint counts.

    Counts stop at `horizon` trials a scheme, which leaves horizon**4 / 4 states.
    """

    def __init__(self, rates: tuple[float, float], discount: float, horizon: int) -> None:
        self.horizon = horizon
        states = _block(horizon).stop
        self._second_is_better = np.empty((states, states), bool)
        values: dict[int, NDArray[np.float64]] = {}  # by the second's trials; [first's, second's]
        for first in range(horizon, -1, -1):
            p = _means(first)[:, None]
            for second in range(horizon, -1, -1):
                q = _means(second)
                # A scheme with nothing left to teach, once best, stays best.
                one, two = rates[0] * p / (1 - discount), rates[1] * q / (1 - discount)
                if first < horizon:
                    after = values[second]
                    one = rates[0] * p + discount * (p * after[1:] + (1 - p) * after[:-1])
                if second < horizon:
                    after = values[second + 1]
                    two = rates[1] * q + discount * (q * after[:, 1:] + (1 - q) * after[:, :-1])
                values[second] = np.maximum(one, two)
                self._second_is_better[_block(first), _block(second)] = two > one
        self.value = float(values[0][0, 0])  # the discounted reward expected from the start

    def choose(self, delivered: NDArray[np.int64], sent: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Return where the second scheme is the better, from counts as [scheme, run].

        Counts past the horizon are scaled down to it.
        """
        kept = np.minimum(sent, self.horizon)
        scaled = np.rint(delivered * kept / np.maximum(sent, 1)).astype(int)
        first, second = kept * (kept + 1) // 2 + scaled
        return np.asarray(self._second_is_better[first, second])
