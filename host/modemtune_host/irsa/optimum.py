"""The degree distribution with the highest threshold."""

import numpy as np

from modemtune_host.errors import ModemtuneError
from modemtune_host.irsa.checks import number, whole
from modemtune_host.irsa.evolution import Ensemble, states
from modemtune_host.irsa.receiver import check_mud

MAX_SEARCH_DEGREE = 200


def search(
    max_degree: int,
    mud: int = 1,
    *,
    max_mean_degree: float | None = None,
    max_degree_2: float = 1.0,
) -> dict[int, float]:
    """Return the distribution with the highest threshold among those within the caps.

    `max_mean_degree` bounds the energy per packet. `max_degree_2` bounds the share of degree 2,
    which sets the error floor. Decoding never stalls if load * L'(p(x)) <= x for every x. That is
    linear in the load that each degree carries, so a linear program finds the global optimum.
    """
    from scipy.optimize import linprog

    degrees = np.arange(2, whole("max_degree", max_degree, 2, MAX_SEARCH_DEGREE) + 1)
    mean = max_degree if max_mean_degree is None else number("max_mean_degree", max_mean_degree, 2)
    share = number("max_degree_2", max_degree_2, 0, 1)
    if min(mean, max_degree) < 3 - share:
        raise ValueError(
            f"max_degree_2 of {share:g} needs a max_degree of at least 3 "
            f"and a max_mean_degree of at least {3 - share:g}"
        )
    x = states(check_mud(mud), points=1500)[:, None]
    stalling = degrees * Ensemble({}, mud).blocked(x) ** (degrees - 1) / x
    caps = [degrees - min(mean, max_degree), (degrees == 2) - share]
    limits = np.append(np.ones(len(x)), np.zeros(len(caps)))
    solution = linprog(-np.ones(len(degrees)), np.vstack([stalling, *caps]), limits)
    if not solution.success:
        raise ModemtuneError(f"the search failed: {solution.message}")
    shares = np.round(np.maximum(solution.x, 0) / solution.x.sum(), 6)
    return {int(d): float(share) for d, share in zip(degrees, shares, strict=True) if share}
