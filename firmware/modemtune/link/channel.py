"""The default channel model: one sigmoid whose edges are set by echoes and by Doppler spread.

A scheme with n subcarriers and a prefix of y samples is delivered with probability exp(-f):

    f = r**2 + b**2 + softplus(slope * (ln(exp(echo) + exp(doppler)) + load))

    echo    = (c - y) / decay - ln n       energy that arrives after the prefix, over the symbol
    doppler = 2 (ln n + k ln(1 + y / n) - d)                 leakage, or a symbol that is too long
    b       = narrowness * (n - peak)      the paper's g(n): a best number of subcarriers
    r                                      losses that no scheme escapes
    load                                   what a faster or weaker mode asks of the channel

One parameter, hardness, moves between an interference-limited sea (a slow decay, k = 0, no peak)
and the paper's hard boundaries (a sudden decay, k = 1, a peak). In a rate table, the rate per
watt takes the place of n, and only d, slope and r remain. Logarithms and parameters are in Q10.
"""

from modemtune.fixed import decay, log, sqrt, zeros
from modemtune.link.odds import MEMBERS, ODDS
from modemtune.viper import const, micropython, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Sequence

    from modemtune.schemes import Schemes

# As in odds.py: viper cannot use an imported constant
_CENTRE = const(4096)
_ROW = const(16)
_TERM = const(5)
_SOFTPLUS = const(256)
_LEVELS = const(512)

_BIAS = const(32768)  # added to whatever may be negative

# A member's words: its parameters, then what `_prepare` derives.
_DOPPLER = const(0)
_STEEPNESS = const(1)
_CEILING = const(2)
_ECHO = const(3)
_PEAK = const(4)
_HARDNESS = const(5)
_LOAD = const(6)
_C = const(8)  # Q10 of the grid's typical prefix
_SLOPE = const(9)  # Q8
_FALL = const(10)  # 1 / decay, Q6
_D = const(11)  # _BIAS + d
_R = const(12)
_NARROWNESS = const(13)  # Q8
_K = const(14)  # Q8

# `table` opens with priors, each a _BIAS + mean and a deviation...
_D_PRIOR = const(0)
_SLOPE_PRIOR = const(2)  # of the logarithm
_R_PRIOR = const(4)
_C_PRIOR = const(6)  # of the logarithm
_HARDNESS_PRIOR = const(8)
_D_SHIFT = const(10)  # how far hardness moves d
# ...then three words a scheme: where its row is, y, ln(1 + y / n). A row, for each mode and
# number of subcarriers, is three words with _BIAS added: ln n, n as a parameter, load.
_SCHEMES = const(11)

# Priors for a grid, in Q10. Those of d and c are in deviations of the grid's own logarithms.
_D_MEAN = const(470)
_D_DEVIATION = const(880)
_LOG_C_MEAN = const(-320)
_LOG_C_DEVIATION = const(880)
_LOG_SLOPE_MEAN = const(1920)
_LOG_SLOPE_DEVIATION = const(370)
_R_MEAN = const(250)
_R_DEVIATION = const(225)
_PEAK_MEAN = const(-150)  # in deviations of the grid's numbers of subcarriers
_PEAK_DEVIATION = const(640)
_LOG_DECAYS = const(2700)  # ln(c / decay)
_HARDNESS_MEAN = const(130)
# What full hardness adds
_HARD_D = const(550)
_HARD_LOG_SLOPE = const(670)
_HARD_R = const(145)
_HARD_LOG_DECAYS = const(1870)
_HARD_NARROWNESS = const(290)  # Q8
_GRID_MISFIT = const(44)  # see `interfaces.Model`
# Priors for a rate table
_TABLE_D_MEAN = const(270)
_TABLE_D_DEVIATION = const(950)
_TABLE_LOG_SLOPE_MEAN = const(2130)
_TABLE_LOG_SLOPE_DEVIATION = const(510)
_TABLE_R_MEAN = const(510)
_TABLE_R_DEVIATION = const(900)
_TABLE_MISFIT = const(680)


@micropython.viper
def _prepare(table: ptr16, members: ptr16, at: int) -> object:
    hardness = table[_HARDNESS_PRIOR] - _BIAS + members[at + _HARDNESS] - _CENTRE
    members[at + _NARROWNESS] = hardness * _HARD_NARROWNESS >> 10 if hardness > 0 else 0
    hardness *= 2
    if hardness > 1024:
        hardness = 1024
    elif hardness < -1024:
        hardness = -1024
    members[at + _K] = hardness + 1024 >> 3
    d = (members[at + _DOPPLER] - _CENTRE) * table[_D_PRIOR + 1] + hardness * table[_D_SHIFT]
    members[at + _D] = table[_D_PRIOR] + (d >> 10)
    r = (members[at + _CEILING] - _CENTRE) * table[_R_PRIOR + 1] + hardness * _HARD_R
    r = table[_R_PRIOR] - _BIAS + (r >> 10)
    members[at + _R] = r if r > 0 else 0

    log_c = table[_C_PRIOR] - _BIAS + ((members[at + _ECHO] - _CENTRE) * table[_C_PRIOR + 1] >> 10)
    for word in range(_C, _FALL + 1):
        if word == _C:
            x = log_c + 7098  # ln(1024)
        elif word == _SLOPE:
            x = (members[at + _STEEPNESS] - _CENTRE) * table[
                _SLOPE_PRIOR + 1
            ] + hardness * _HARD_LOG_SLOPE
            x = table[_SLOPE_PRIOR] - _BIAS + (x >> 10) + 5678  # ln(256)
        else:
            x = (
                _LOG_DECAYS + (hardness * _HARD_LOG_DECAYS >> 10) - log_c + 4259
            )  # ln(c / decay), ln(64)
        x = x * 1477 >> 10  # in doublings
        most = 16300 if word == _C else 14300
        if x > most:
            x = most
        elif x < 0:
            x = 0
        fraction = x & 1023  # 2**fraction, as a parabola, within 0.3%
        members[at + word] = (
            1024 + (fraction * (672 + (fraction * 352 >> 10)) >> 10) << (x >> 10) >> 10
        )
    return None


@micropython.viper
def _evaluate(
    odds: ptr16,
    table: ptr16,
    members: ptr16,
    at: int,
    out: ptr32,
    count: int,
    scheme: int,
    limit: int,
) -> int:
    """Serve `predict` (many members, one scheme) and, if `scheme` is -1, `fit` (the reverse)."""
    fitting = scheme < 0
    rise = 0
    for i in range(count):
        if fitting or i == 0:
            row = _SCHEMES + 3 * (out[i * _TERM] if fitting else scheme)
            y = table[row + 1]
            stretch = table[row + 2]
            row = table[row]
            log_n = table[row]
            n = table[row + 1] - _BIAS + _CENTRE
            load = table[row + 2] - _BIAS
        if i == 0 or not fitting:
            c = members[at + _C]
            fall = members[at + _FALL]
            k = members[at + _K]
            d = members[at + _D]
            peak = members[at + _PEAK]
            narrowness = members[at + _NARROWNESS]
            slope = members[at + _SLOPE]
            floor = members[at + _R] * members[at + _R]
            at += _ROW
        x = ((c - y) * fall >> 6) - log_n + _BIAS
        gap = (log_n + (stretch * k >> 8) - d << 1) - x
        if gap > 0:
            x += gap
        else:
            gap = 0 - gap
        if gap < 8192:
            x += odds[_SOFTPLUS + (gap >> 5)]
        if load:
            x += load * members[at - _ROW + _LOAD] >> 12
        f = (n - peak) * narrowness >> 8
        level = 0
        if x < 32768:
            f = f * f + floor >> 10
            if x > -32768:
                x = x * slope >> 8
                if x > 0:
                    f += x
                else:
                    x = 0 - x
                if x < 8192:
                    f += odds[_SOFTPLUS + (x >> 5)]
            if f < 1024:
                level = odds[_LEVELS + (f >> 2)]
            elif f < 7168:
                level = odds[_LEVELS + 224 + (f >> 5)]
        if fitting:
            row = i * _TERM
            x = out[row + 1] * odds[level] + out[row + 2] * odds[255 - level] >> 6
            out[row + 4] = x
            rise += x - out[row + 3]
            if rise > limit:
                break
        else:
            out[i] = level
    return rise


@micropython.viper
def _gradient(
    odds: ptr16, table: ptr16, members: ptr16, at: int, scheme: int, out: ptr16
) -> object:
    """With L = ln(exp(echo) + exp(doppler)) + load, z = slope L and w = sigmoid(echo - doppler):

    df/dL = slope sigmoid(z)            df/d ln slope = z sigmoid(z)
    dL/dd = -2 (1 - w)                  df/dr = 2 r
    dL/d ln c = w y / decay             df/d peak = -2 b narrowness
    Hardness and load pick a regime, and are left where they are.
    """
    row = _SCHEMES + 3 * scheme
    reach = table[row + 1] * members[at + _FALL] >> 6  # y / decay
    x = (members[at + _C] * members[at + _FALL] >> 6) - reach
    gap = table[row + 2] * members[at + _K] >> 8
    row = table[row]
    x += _BIAS - table[row]
    gap = (table[row] + gap - members[at + _D] << 1) - x
    w = 0
    chance = 0
    for step in range(2):  # w = sigmoid(-gap), then chance = sigmoid(z); both Q8
        size = gap if gap > 0 else 0 - gap
        excess = odds[_SOFTPLUS + (size >> 5)] if size < 8192 else 0
        chance = odds[_LEVELS + (excess >> 2)] + 1
        if gap > 0:
            chance = 256 - chance
        if step == 0:
            w = chance
            x += excess + (gap if gap > 0 else 0)
            x += (table[row + 2] - _BIAS) * members[at + _LOAD] >> 12
            x = 32767 if x > 32767 else -32767 if x < -32767 else x
            x = x * members[at + _SLOPE] >> 8
            gap = 0 - x
    pull = chance * members[at + _SLOPE] >> 8  # df/dL, Q8
    reach = (reach if reach < 1 << 17 else 1 << 17) * w >> 12  # Q6
    b = (table[row + 1] - _BIAS + _CENTRE - members[at + _PEAK]) * members[at + _NARROWNESS] >> 8
    for word in range(_LOAD + 1):
        if word == _DOPPLER:
            slope = 0 - ((pull * (256 - w) >> 7) * table[_D_PRIOR + 1] >> 10)
        elif word == _STEEPNESS:
            slope = (x * chance >> 10) * table[_SLOPE_PRIOR + 1] >> 10
        elif word == _CEILING:
            slope = members[at + _R] * table[_R_PRIOR + 1] >> 11
        elif word == _ECHO:
            slope = (pull * reach >> 10) * table[_C_PRIOR + 1] >> 6
        elif word == _PEAK:
            slope = 0 - ((b >> 2) * members[at + _NARROWNESS] >> 7)
        else:
            slope = 0
        out[word] = _BIAS + (4095 if slope > 4095 else -4095 if slope < -4095 else slope)
    return None


def _mean_and_deviation(values: "Sequence[int]", least: int) -> "tuple[int, int]":
    mean = sum(values) // len(values)
    variance = sum((value - mean) ** 2 for value in values) // len(values)
    return mean, sqrt(variance + least * least)


def _log(value: int) -> int:
    return log(value) + 2 >> 2


class SigmoidChannel:
    """Priors are centred on the grid, or on a measured delay `spread` and `span` in samples."""

    def __init__(self, schemes: "Schemes", spread: int = 0, span: int = 0) -> None:
        count, columns = len(schemes), len(schemes.prefixes) or 1
        self.table = table = zeros("H", _SCHEMES + 3 * (count + count // columns))
        for scheme in range(count):
            table[_SCHEMES + 3 * scheme] = _SCHEMES + 3 * (count + scheme // columns)
        modes = [schemes.mode(i) for i in range(0, count, schemes.per_mode)]
        if schemes.bandwidth_hz:
            self.size = _LOAD + (len(modes) > 1)
            self.misfit = _GRID_MISFIT
            priors = self._describe_grid(schemes, modes, spread, span)
        else:
            self.size = _ECHO
            self.misfit = _TABLE_MISFIT
            priors = self._describe_table(modes)
        for i, value in enumerate(priors):
            table[i] = value if i % 2 or i == _D_SHIFT else _BIAS + value

    def _describe_table(self, modes: "Sequence[Sequence[int]]") -> "Sequence[int]":
        logs = [_log(rate) - _log(power) >> 1 for rate, _, power in modes]
        mean, deviation = _mean_and_deviation(logs, 110)
        for scheme, value in enumerate(logs):
            self.table[_SCHEMES + 3 * scheme + 1] = 65535  # a prefix that no echo outlasts
            self._describe_row(scheme, value - mean, 0, 0)
        d = deviation * _TABLE_D_MEAN >> 10, deviation * _TABLE_D_DEVIATION >> 10
        slope = _TABLE_LOG_SLOPE_MEAN, _TABLE_LOG_SLOPE_DEVIATION
        return d + slope + (_TABLE_R_MEAN, _TABLE_R_DEVIATION, -1024, 0, -512, 0, 0)

    def _describe_grid(
        self, schemes: "Schemes", modes: "Sequence[Sequence[int]]", spread: int, span: int
    ) -> "Sequence[int]":
        rows = schemes.subcarriers
        logs = [_log(n) for n in rows]
        log_n, n_deviation = _mean_and_deviation(logs, 230)
        log_y, y_deviation = _mean_and_deviation(
            [_log(y) for y in schemes.prefixes if y] or [0], 100
        )
        scaled = [(n << 12) // max(rows) for n in rows]
        middle, width = _mean_and_deviation(scaled, sum(scaled) // len(rows) // 10 + 1)
        # A faster mode needs more signal over interference; more power helps only against noise.
        loads = [(13 * _log(bits * code) - 5 * _log(power)) // 10 for bits, code, power in modes]
        typical_load = sum(loads) // len(loads)
        for row in range(len(modes) * len(rows)):
            mode, i = divmod(row, len(rows))
            n = ((scaled[i] - middle) * 1024 // width - _PEAK_MEAN) * 1024 // _PEAK_DEVIATION
            self._describe_row(
                row, logs[i] - log_n, max(-8192, min(n, 8192)), loads[mode] - typical_load
            )
        for scheme in range(len(schemes)):
            n, y = schemes.ofdm(scheme)
            shortfall = log_y + 4258 - _log(y) if y else 65536  # below 64 typical prefixes
            self.table[_SCHEMES + 3 * scheme + 1] = min(65535, 2 * decay(4 * max(0, shortfall)))
            self.table[_SCHEMES + 3 * scheme + 2] = _log(n + y) - _log(n)
        c = y_deviation * _LOG_C_MEAN >> 10, y_deviation * _LOG_C_DEVIATION >> 10
        d = n_deviation * _D_MEAN >> 10, n_deviation * _D_DEVIATION >> 10
        d_shift = n_deviation * _HARD_D >> 10
        if spread:
            c = _log(spread) - log_y, min(c[1], 300)
        if span:
            d, d_shift = (_log(span) - log_n, 300), 0
        shape = _LOG_SLOPE_MEAN, _LOG_SLOPE_DEVIATION, _R_MEAN, _R_DEVIATION
        return d + shape + c + (_HARDNESS_MEAN, 0, d_shift)

    def _describe_row(self, row: int, log_n: int, n: int, load: int) -> None:
        at = self.table[_SCHEMES] + 3 * row
        for i, value in enumerate((log_n, n, load)):
            self.table[at + i] = _BIAS + value

    def predict(self, members: "array[int]", scheme: int, levels: "array[int]") -> None:
        _evaluate(ODDS, self.table, members, 0, levels, MEMBERS, scheme, 0)

    def fit(
        self, members: "array[int]", at: int, terms: "array[int]", count: int, limit: int
    ) -> int:
        _prepare(self.table, members, at)
        return _evaluate(ODDS, self.table, members, at, terms, count, -1, limit)

    def gradient(self, members: "array[int]", at: int, scheme: int, out: "array[int]") -> None:
        _gradient(ODDS, self.table, members, at, scheme, out)
