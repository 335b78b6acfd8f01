"""Degree distributions: how many replicas a packet is sent as."""

import math
import re
from collections.abc import Mapping
from itertools import pairwise

from modemtune_host.irsa.checks import number, whole

MAX_DEGREE = 1000

Distribution = Mapping[int, float]

_WEIGHT = r"(?P<weight>(?:\d+(?:\.\d*)?|\.\d+)(?:e-?\d+)?)"
_POLYNOMIAL_TERM = re.compile(rf"(?:{_WEIGHT}\s*\*?\s*)?x(?:(?:\^|\*\*)?(?P<degree>\d+))?")
_PAIR = re.compile(rf"(?P<degree>\d+)\s*:\s*{_WEIGHT}")


def normalise(distribution: Distribution) -> dict[int, float]:
    """Check relative weights by degree, and return probabilities by ascending degree."""
    if not isinstance(distribution, Mapping):
        raise ValueError(
            f"distribution must map degrees to weights, as {{2: 0.75, 3: 0.25}} does, "
            f"not {distribution!r}"
        )
    weights = {
        whole("a degree in the distribution", degree, 1, MAX_DEGREE): number(
            f"the distribution's weight for degree {degree}", weight, 0
        )
        for degree, weight in distribution.items()
    }
    total = sum(weights.values())
    if not 0 < total < math.inf:
        raise ValueError(f"the distribution's weights must have a positive sum, not {total}")
    return {degree: weights[degree] / total for degree in sorted(weights) if weights[degree]}


def parse(text: str) -> dict[int, float]:
    """Read a polynomial such as "0.75x^2 + 0.25x^3", or pairs such as "2:75, 3:25"."""
    weights = {}
    for term in re.split(r"\s*[+,]\s*", text.strip()):
        match = _POLYNOMIAL_TERM.fullmatch(term) or _PAIR.fullmatch(term)
        if not match:
            raise ValueError(
                f"cannot read {term!r} in the distribution: write 0.75x^2+0.25x^3 or 2:75,3:25"
            )
        degree = int(match["degree"] or 1)
        if degree in weights:
            raise ValueError(f"the distribution names degree {degree} twice")
        weights[degree] = float(match["weight"] or 1)
    return normalise(weights)


def polynomial(probabilities: Distribution) -> str:
    """Write a distribution as `parse` reads it."""
    return "+".join(
        ("" if share == 1 else f"{share:g}") + ("x" if degree == 1 else f"x^{degree}")
        for degree, share in probabilities.items()
    )


def mean_degree(probabilities: Distribution) -> float:
    return sum(degree * share for degree, share in probabilities.items())


def after_erasures(probabilities: Distribution, erased: float) -> dict[int, float]:
    """Return the distribution of the replicas left when each is erased independently."""
    if not erased:
        return dict(probabilities)
    left = [0.0]
    for degree in range(max(probabilities), 0, -1):  # Horner's rule, at erased + (1 - erased) x
        left[0] += probabilities.get(degree, 0)
        left = [erased * same + (1 - erased) * fewer for fewer, same in pairwise([0, *left, 0])]
    return {degree: share for degree, share in enumerate(left) if share}
