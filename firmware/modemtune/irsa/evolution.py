"""Density evolution (Liva 2011): the share of packets decoded in an endless frame.

If a fraction q of replicas cannot be cancelled yet, a slot is clear of the others with
probability exp(-load * L'(q)), where L is the distribution's polynomial. Probabilities are Q15.
"""

from modemtune.fixed import decay, log
from modemtune.irsa.degrees import series
from modemtune.irsa.wide import scale
from modemtune.viper import const, ptr16

_ROUNDS = const(300)


def success(terms: ptr16, d: int, packets: int, slots: int, cancellation: int) -> int:
    """Return the share decoded when `packets` share `slots`."""
    q = 1 << 15
    for _ in range(_ROUNDS if cancellation else 1):
        stuck = 32768 - decay(scale(packets, series(terms, d, q, 1), 4 * slots) + 1 >> 1)
        if stuck >= q:
            break
        q = stuck
    return 32768 - series(terms, d, q, 0)


def threshold(terms: ptr16, d: int) -> int:
    """Return the load up to which nothing is lost, in Q12: the least -ln(1 - q) / L'(q)."""
    first = terms[d]
    if terms[first] == 1:
        return 0
    least = (1 << 26) // terms[first + 1] if terms[first] == 2 else 4096  # the limit at q = 0
    for q in range(4096, 32768, 128):
        least = min(least, scale(log(32768) - log(32768 - q), 32768, series(terms, d, q, 1) or 1))
    return least
