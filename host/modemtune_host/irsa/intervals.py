"""95% intervals of shares. A frame's packets are lost together, so variances are over frames."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from modemtune_host.irsa.native import Totals

TAIL = 0.025

Interval = tuple[float, float]


class Share(NamedTuple):
    part: float
    whole: float
    squares: float  # the frames' summed squared residuals
    frames: float


def interval(
    share_of: Callable[[Totals], Share], totals: Totals, extremes: Iterable[Totals]
) -> Interval:
    """Return the interval of a share that `share_of` reads from sums over frames.

    It is Clopper and Pearson's for the number of independent trials that would have the same
    variance (Korn and Graubard's method). Their bounds allow for one more trial that went the other
    way. The trial that a run missed may be far heavier than those it met, so the bounds also allow
    for one more extreme frame, as Fay and Feuer's do for a weighted sum of rare counts.
    """
    hits, misses = _trials(share_of(totals))
    lows, highs = [_quantile(hits, misses + 1, TAIL)], [_quantile(hits + 1, misses, 1 - TAIL)]
    for frame in extremes:
        more_hits, more_misses = _trials(share_of(totals.plus(frame)))
        lows.append(_quantile(more_hits, more_misses, TAIL))
        highs.append(_quantile(more_hits, more_misses, 1 - TAIL))
    return min(lows), max(highs)


def _trials(counted: Share) -> tuple[float, float]:
    """Return the hits and misses of independent trials with the same share and variance.

    If the frames show no variance, each counts as one trial: all of its packets might go together.
    """
    from scipy.special import ndtri, stdtrit

    part, whole, squares, frames = counted
    share, trials = min(max(part / whole, 0.0), 1.0), frames
    if frames > 1 and 0 < share < 1 and squares > 1e-11 * part**2 / frames:
        variance = squares / whole**2 * frames / (frames - 1)
        trials = share * (1 - share) / variance * (ndtri(TAIL) / stdtrit(frames - 1, TAIL)) ** 2
    return share * trials, (1 - share) * trials


def _quantile(hits: float, misses: float, level: float) -> float:
    from scipy.special import betaincinv

    return float(betaincinv(hits, misses, level)) if hits and misses else float(not misses)
