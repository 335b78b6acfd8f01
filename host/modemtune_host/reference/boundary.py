"""Anjangi and Chitre's boundary model (equations 10 and 13, corrected), in float64.

`edges` is (c1, c2, c3) in samples. `target` is an outcome or, as in the paper, the true delivery
probability; `ceiling` is the paper's g(subcarriers).
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def sigmoids(edges: ArrayLike, subcarriers: ArrayLike, prefix: ArrayLike, slope: float) -> Floats:
    """Return the three boundaries' sigmoids along the first axis."""
    c1, c2, c3 = np.asarray(edges, float)
    nc, cp = np.broadcast_arrays(subcarriers, prefix)
    inside = np.stack([nc - c1, cp - c2, c3 - nc - cp])
    return np.asarray(np.exp(-np.logaddexp(0, -slope * inside)))


def viability(edges: ArrayLike, subcarriers: ArrayLike, prefix: ArrayLike, slope: float) -> Floats:
    return np.asarray(sigmoids(edges, subcarriers, prefix, slope).prod(axis=0))


def cost(
    edges: ArrayLike, subcarriers: float, prefix: float, slope: float, target: float, ceiling: float
) -> float:
    """Return the cross-entropy between the target and the model's prediction."""
    q = ceiling * viability(edges, subcarriers, prefix, slope)
    return float(-target * np.log(q) - (1 - target) * np.log1p(-q))


def gradient(
    edges: ArrayLike, subcarriers: float, prefix: float, slope: float, target: float, ceiling: float
) -> Floats:
    """Return the cost's derivative by each edge."""
    s = sigmoids(edges, subcarriers, prefix, slope)
    q = ceiling * s.prod()
    return np.asarray((target - q) / max(1 - q, 1e-12) * slope * (1 - s) * [1, 1, -1])
