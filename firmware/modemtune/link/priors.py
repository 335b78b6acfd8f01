"""Builds the table that channel.py reads: priors and each scheme's features. All in Q10."""

from array import array

from modemtune.fixed import decay, log, sqrt
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from modemtune.schemes import Schemes

    # Priors in the table's order; prefixes; rows; each scheme's ln(1 + y / n)
    Parts = tuple[tuple[int, ...], list[int], list[int], array[int]]

_BIAS = const(32768)
_HEADER = const(15)

# For a grid. Those of d and c are in deviations of the grid's own logarithms.
_D_MEAN = const(350)
_D_DEVIATION = const(756)
_LOG_C_MEAN = const(-380)
_LOG_C_DEVIATION = const(898)
_LOG_SLOPE_MEAN = const(1600)
_LOG_SLOPE_DEVIATION = const(370)
_R_MEAN = const(184)
_R_DEVIATION = const(206)
_PEAK_MEAN = const(-150)  # in deviations of the grid's numbers of subcarriers
_PEAK_DEVIATION = const(918)
_HARDNESS_MEAN = const(400)
_HARD_D = const(700)  # what full hardness adds to d
_NOISE_MEAN = const(-750)  # these three where there are several modes
_NOISE_DEVIATION = const(850)
_MODES_HARDNESS = const(-1000)
_GRID_MISFIT = const(69)  # see `interfaces.Model`
# For a rate table
_TABLE_D_MEAN = const(400)
_TABLE_D_DEVIATION = const(950)
_TABLE_LOG_SLOPE_MEAN = const(2250)
_TABLE_LOG_SLOPE_DEVIATION = const(510)
_TABLE_R_MEAN = const(700)
_TABLE_R_DEVIATION = const(720)
_TABLE_MISFIT = const(1100)


def _mean_and_deviation(values: "Sequence[int]", least: int) -> "tuple[int, int]":
    mean = sum(values) // len(values)
    variance = sum((value - mean) ** 2 for value in values) // len(values)
    return mean, sqrt(variance + least * least)


def _log(value: int) -> int:
    return log(value) + 2 >> 2


def describe(schemes: "Schemes", spread: int, span: int) -> "tuple[array[int], int, int]":
    """Return the table, the number of parameters that matter, and the model's misfit."""
    if schemes.bandwidth_hz:
        size, misfit = 6 if len(schemes) == schemes.per_mode else 8, _GRID_MISFIT
        priors, ys, rows, stretches = _of_grid(schemes, spread, span)
    else:
        size, misfit = 3, _TABLE_MISFIT
        priors, ys, rows, stretches = _of_rates(schemes)
    header = [value if i % 2 else _BIAS + value for i, value in enumerate(priors)]
    header += [len(ys), _HEADER + len(stretches), _HEADER + len(stretches) + len(ys)]
    rest = ys + [_BIAS + value for value in rows]
    return array("H", header) + stretches + array("H", rest), size, misfit


def _of_rates(schemes: "Schemes") -> "Parts":
    modes = map(schemes.mode, range(len(schemes)))
    logs = [_log(rate) - _log(power) >> 1 for rate, _, power in modes]
    mean, deviation = _mean_and_deviation(logs, 110)
    d = deviation * _TABLE_D_MEAN >> 10, deviation * _TABLE_D_DEVIATION >> 10
    shape = _TABLE_LOG_SLOPE_MEAN, _TABLE_LOG_SLOPE_DEVIATION, _TABLE_R_MEAN, _TABLE_R_DEVIATION
    rows = [word for value in logs for word in (value - mean, 0, 0)]
    # No hardness, and short echoes that the one prefix outlasts by far
    return d + shape + (-1024, 0, 0, 0, -512, 0), [65535], rows, array("H", [0] * len(logs))


def _of_grid(schemes: "Schemes", spread: int, span: int) -> "Parts":
    subcarriers, prefixes = schemes.subcarriers, schemes.prefixes
    log_n, n_deviation = _mean_and_deviation([_log(n) for n in subcarriers], 230)
    log_y, y_deviation = _mean_and_deviation([_log(y) for y in prefixes if y] or [0], 100)
    # 1024 for the typical prefix, and up to 64 times that
    ys = [min(65535, 2 * decay(4 * max(0, log_y + 4258 - _log(y)))) if y else 0 for y in prefixes]
    settings = map(schemes.ofdm, range(len(schemes)))
    stretches = array("H", (_log(n + y) - _log(n) for n, y in settings))

    c = y_deviation * _LOG_C_MEAN >> 10, y_deviation * _LOG_C_DEVIATION >> 10
    d = n_deviation * _D_MEAN >> 10, n_deviation * _D_DEVIATION >> 10
    hard_d = n_deviation * _HARD_D >> 10
    if spread:
        c = _log(spread) - log_y, min(c[1], 300)
    if span:
        d, hard_d = (_log(span) - log_n, 300), 0
    shape = _LOG_SLOPE_MEAN, _LOG_SLOPE_DEVIATION, _R_MEAN, _R_DEVIATION
    noise = _NOISE_MEAN, _NOISE_DEVIATION if len(schemes) > schemes.per_mode else 0
    return (
        d + shape + c + noise + (_MODES_HARDNESS if noise[1] else _HARDNESS_MEAN, hard_d),
        ys,
        _rows(schemes, log_n),
        stretches,
    )


def _rows(schemes: "Schemes", log_n: int) -> "list[int]":
    longest = max(schemes.subcarriers)
    scaled = [(n << 12) // longest for n in schemes.subcarriers]
    middle, width = _mean_and_deviation(scaled, sum(scaled) // len(scaled) // 10 + 1)
    # A faster mode needs more signal over interference; more power helps only against noise.
    modes = map(schemes.mode, range(0, len(schemes), schemes.per_mode))
    loads = [(13 * _log(bits * code) - 5 * _log(power)) // 10 for bits, code, power in modes]
    typical = sum(loads) // len(loads)
    rows = []
    for load in loads:
        for n, size in zip(schemes.subcarriers, scaled):
            peak = ((size - middle) * 1024 // width - _PEAK_MEAN) * 1024 // _PEAK_DEVIATION
            rows += [_log(n) - log_n, max(-8192, min(peak, 8192)), load - typical]
    return rows
