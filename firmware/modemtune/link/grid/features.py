"""What the channel models need to know of each scheme on a grid. Logarithms are in Q10."""

from array import array

from modemtune.fixed import decay, log, sqrt
from modemtune.link.grid import fitted
from modemtune.link.needs import needs, weakness
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from modemtune.schemes import Schemes

_BIAS = const(32768)  # added to whatever may be negative
_HEADER = const(3)
_SHEET_ERROR = const(256)  # 1 dB, in Q8


def ln(value: int) -> int:
    return log(value) + 2 >> 2


def _mean_and_deviation(values: "Sequence[int]", least: int) -> "tuple[int, int]":
    mean = sum(values) // len(values)
    variance = sum((value - mean) ** 2 for value in values) // len(values)
    return mean, sqrt(variance + least * least)


def _places(values: "Sequence[int]") -> "list[int]":
    """Return how many of the axis's deviations each value lies from its middle."""
    sizes = [(value << 12) // (max(values) or 1) for value in values]
    middle, width = _mean_and_deviation(sizes, sum(sizes) // len(sizes) // 10 + 1)
    return [(size - middle << 10) // width for size in sizes]


class Features:
    """`words` holds, with n a scheme's subcarriers and y its prefix:

    - the number of prefixes, where the columns start, and where the rows do;
    - for each scheme, ln(1 + y / n);
    - for each prefix, a column: y over the typical prefix, and _BIAS + its place on its axis;
    - for each mode and n, a row: ln n, its place, the load and the noise, each plus _BIAS.
    """

    def __init__(self, schemes: "Schemes") -> None:
        subcarriers, prefixes, count = schemes.subcarriers, schemes.prefixes, len(schemes)
        self.has_modes = count > schemes.per_mode
        self.log_n, self.n_deviation = _mean_and_deviation([ln(n) for n in subcarriers], 230)
        self.log_y, self.y_deviation = _mean_and_deviation(
            [ln(y) for y in prefixes if y] or [0], 100
        )
        words = array("H", (len(prefixes), _HEADER + count, _HEADER + count + 2 * len(prefixes)))
        for scheme in range(count):
            n, y = schemes.ofdm(scheme)
            words.append(ln(n + y) - ln(n))
        for y, place in zip(prefixes, _places(prefixes)):  # up to 64 times the typical prefix
            words.append(y and min(65535, 2 * decay(4 * max(0, self.log_y + 4258 - ln(y)))))
            words.append(_BIAS + max(-16384, min(place, 16384)))
        weak, places = weakness(schemes), _places(subcarriers)
        loads = [need - less for need, less in zip(needs(schemes, _SHEET_ERROR), weak)]
        typical = sum(loads) // len(loads)
        for load, less in zip(loads, weak):  # from Q8 dB
            mode = (load - typical) * 236 >> 8, (less * 236 >> 8) - fitted.QUIET
            for n, place in zip(subcarriers, places):
                for value in (ln(n) - self.log_n, place) + mode:
                    words.append(_BIAS + max(-16384, min(value, 16384)))
        self.words = words[:]  # with no spare capacity
