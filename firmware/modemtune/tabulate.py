"""Checks a scheme table's settings and fills its arrays. A board drops this code afterwards."""

from modemtune.fixed import log, whole, zeros
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable, Iterable, Sequence

_MAX_RATE = const(1_000_000_000)
_MAX_SAMPLES = const(1 << 20)
_MAX_POWER_MW = const(10_000_000)


def axes(
    subcarriers: "Iterable[int]", prefixes: "Iterable[int]"
) -> "tuple[tuple[int, ...], tuple[int, ...]]":
    rows = tuple(whole("subcarriers", n, 1, _MAX_SAMPLES) for n in subcarriers)
    return rows, tuple(whole("a prefix", n, 0, _MAX_SAMPLES) for n in prefixes)


def flat_modes(
    modes: "Iterable[Sequence[int]]", per_mode: int, on_grid: bool, most: int
) -> "array[int]":
    """Return three words a mode: a tuple for each of a long table's would fill a board's heap."""
    modes = list(modes)
    whole("the number of schemes", per_mode * len(modes), 1, most)
    flat = zeros("i", 3 * len(modes))
    speed, fastest = ("bits per symbol", 16) if on_grid else ("a rate", _MAX_RATE)
    for i, mode in enumerate(modes):
        if len(mode) != 3:
            raise ValueError("a mode is (bits per symbol, code rate in thousandths, mW)")
        flat[3 * i] = whole(speed, mode[0], 1, fastest)
        flat[3 * i + 1] = whole("a code rate in thousandths", mode[1], 1, 1000)
        flat[3 * i + 2] = whole("a power in mW", mode[2], 1, _MAX_POWER_MW)
    return flat


def log_worths(worth_fraction: "Callable[[int], tuple[int, int]]", count: int) -> "array[int]":
    worths, logs = zeros("H", count), zeros("i", count)
    for scheme in range(count):
        earned, spent = worth_fraction(scheme)
        # Scale the quotient, not its terms, so that schemes of equal worth stay equal.
        worth, doublings = (earned << 64) // spent + 1, 0
        while worth >> 29:
            worth >>= 8
            doublings += 8
        logs[scheme] = log(worth) + (doublings * 45426 >> 4)  # ln 2 in Q16
    top = max(logs)
    for scheme in range(count):
        worths[scheme] = max(0, 65535 - (top - logs[scheme] >> 1))
    return worths
