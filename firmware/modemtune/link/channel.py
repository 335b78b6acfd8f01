"""The default channel model: one sigmoid whose edges are set by echoes and by Doppler spread.

A scheme with n subcarriers and a prefix of y samples is delivered with probability exp(-f):

    f = r**2 + b**2 + softplus(slope * (ln(exp(echo) + exp(doppler) + exp(noise)) + load))

    echo    = (c - y) / decay - ln n       energy that arrives after the prefix, over the symbol
    doppler = 2 (ln n + k ln(1 + y / n) - d)                 leakage, or a symbol that is too long
    b       = narrowness * (n - peak)      the paper's g(n): a best number of subcarriers
    r                                      losses that no scheme escapes
    noise                                  interference that no n and y escape  } with several
    load                                   what a faster or weaker mode asks    } modes only

One parameter, hardness, moves between an interference-limited sea (a slow decay, k = 0, no peak)
and the paper's hard boundaries (a sudden decay, k = 1, a peak). In a rate table, the rate per
watt takes the place of n, and only d, slope and r remain. Logarithms and parameters are in Q10.
"""

from modemtune import tidy
from modemtune.link.odds import MEMBERS, ODDS
from modemtune.viper import const, micropython, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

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
_NOISE = const(7)
_C = const(8)  # Q10 of the grid's typical prefix
_SLOPE = const(9)  # Q8
_FALL = const(10)  # 1 / decay, Q6
_D = const(11)  # _BIAS + d
_R = const(12)
_NARROWNESS = const(13)  # Q8
_K = const(14)  # Q8

# `table`, which priors.py fills, opens with priors, each a _BIAS + mean and a deviation.
_D_PRIOR = const(0)
_SLOPE_PRIOR = const(2)  # of the logarithm
_R_PRIOR = const(4)
_C_PRIOR = const(6)  # of the logarithm
_NOISE_PRIOR = const(8)  # a deviation of 0 means one mode, and neither noise nor load
_HARDNESS_SHIFT = const(10)
_D_SHIFT = const(11)  # what full hardness adds to d
_COLUMNS = const(12)  # how many prefixes there are
_YS = const(13)  # where they are
_ROWS = const(14)  # where the rows are: ln n, n on the scale of `peak`, load; all + _BIAS
_STRETCHES = const(15)  # from here on, each scheme's ln(1 + y / n)

_LOG_DECAYS = const(2514)  # ln(c / decay)
_TAIL = const(138)  # makes a low ceiling less unlikely than a normal r would, Q8
# What full hardness adds
_HARD_LOG_SLOPE = const(725)
_HARD_R = const(156)
_HARD_LOG_DECAYS = const(1868)
_HARD_NARROWNESS = const(274)  # Q8


@micropython.viper
def _prepare(table: ptr16, members: ptr16, at: int) -> object:
    """Turn a member's standard normal parameters into the quantities of the formula."""
    hardness = table[_HARDNESS_SHIFT] - _BIAS + members[at + _HARDNESS] - _CENTRE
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
    members[at + _R] = r + ((r * r >> 10) * _TAIL >> 8) if r > 0 else 0

    log_c = table[_C_PRIOR] - _BIAS + ((members[at + _ECHO] - _CENTRE) * table[_C_PRIOR + 1] >> 10)
    for word in range(_C, _FALL + 1):  # each is exp(x), where x includes the logarithm of its scale
        if word == _C:
            x = log_c + 7098  # ln(1024)
        elif word == _SLOPE:
            x = (members[at + _STEEPNESS] - _CENTRE) * table[_SLOPE_PRIOR + 1]
            x += hardness * _HARD_LOG_SLOPE
            x = table[_SLOPE_PRIOR] - _BIAS + (x >> 10) + 5678  # ln(256)
        else:
            x = _LOG_DECAYS + (hardness * _HARD_LOG_DECAYS >> 10) - log_c + 4259  # ln(64)
        x = x * 1477 >> 10  # in doublings
        most = 16300 if word == _C else 14300
        if x > most:
            x = most
        elif x < 0:
            x = 0
        part = x & 1023
        part = 1024 + (part * (672 + (part * 352 >> 10)) >> 10)  # 2**part, within 0.3%
        members[at + word] = part << (x >> 10) >> 10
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
            if fitting:
                scheme = out[i * _TERM]
            row = scheme // table[_COLUMNS]
            y = table[table[_YS] + scheme - row * table[_COLUMNS]]
            stretch = table[_STRETCHES + scheme]
            row = table[_ROWS] + 3 * row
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
        if table[_NOISE_PRIOR + 1]:  # the same log-sum again: a call would cost more than a term
            gap = table[_NOISE_PRIOR] - _BIAS - x
            gap += (members[at - _ROW + _NOISE] - _CENTRE) * table[_NOISE_PRIOR + 1] >> 10
            if gap > 0:
                x += gap
            else:
                gap = 0 - gap
            if gap < 8192:
                x += odds[_SOFTPLUS + (gap >> 5)]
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
    Hardness, load and noise pick a regime, and are left where they are.
    """
    reach = table[table[_YS] + scheme % table[_COLUMNS]] * members[at + _FALL] >> 6  # y / decay
    x = (members[at + _C] * members[at + _FALL] >> 6) - reach
    gap = table[_STRETCHES + scheme] * members[at + _K] >> 8
    row = table[_ROWS] + scheme // table[_COLUMNS] * 3
    x += _BIAS - table[row]
    gap = (table[row] + gap - members[at + _D] << 1) - x
    w = 0
    chance = 0
    for step in range(2):  # w = sigmoid(-gap), then chance = sigmoid(z); both Q10
        size = gap if gap > 0 else 0 - gap
        excess = odds[_SOFTPLUS + (size >> 5)] if size < 8192 else 0
        # The lesser of sigmoid(gap) and sigmoid(-gap) is 1 - exp(-excess): three terms do.
        chance = excess - ((excess * excess >> 11) * (1024 - (excess * 300 >> 10)) >> 10)
        if gap < 0:
            chance = 1024 - chance
        if step == 0:
            w = chance
            x += excess + (gap if gap > 0 else 0)
            x += (table[row + 2] - _BIAS) * members[at + _LOAD] >> 12
            x = 16383 if x > 16383 else -16383 if x < -16383 else x
            x = x * members[at + _SLOPE] >> 8
            gap = 0 - x
    pull = chance * members[at + _SLOPE] >> 10  # df/dL, Q8
    reach = (reach if reach < 1 << 17 else 1 << 17) * w >> 12  # Q8
    b = (table[row + 1] - _BIAS + _CENTRE - members[at + _PEAK]) * members[at + _NARROWNESS] >> 8
    for word in range(_NOISE + 1):
        if word == _DOPPLER:
            slope = 0 - ((pull * (1024 - w) >> 9) * table[_D_PRIOR + 1] >> 10)
        elif word == _STEEPNESS:
            slope = ((x >> 2) * chance >> 10) * table[_SLOPE_PRIOR + 1] >> 10
        elif word == _CEILING:
            slope = members[at + _R] * table[_R_PRIOR + 1] >> 11
        elif word == _ECHO:
            slope = pull * reach >> 8
            slope = (slope if slope < 65536 else 65536) * table[_C_PRIOR + 1] >> 10
        elif word == _PEAK:
            slope = 0 - ((b >> 2) * members[at + _NARROWNESS] >> 7)
        else:
            slope = 0
        out[word] = _BIAS + (4095 if slope > 4095 else -4095 if slope < -4095 else slope)
    return None


class SigmoidChannel:
    """Priors are centred on the grid, or on a measured delay `spread` and `span` in samples."""

    def __init__(self, schemes: "Schemes", spread: int = 0, span: int = 0) -> None:
        from modemtune.link.priors import describe

        self.table, self.size, self.misfit = describe(schemes, spread, span)
        tidy(unload="modemtune.link.priors")

    def predict(self, members: "array[int]", scheme: int, levels: "array[int]") -> None:
        _evaluate(ODDS, self.table, members, 0, levels, MEMBERS, scheme, 0)

    def fit(
        self, members: "array[int]", at: int, terms: "array[int]", count: int, limit: int
    ) -> int:
        _prepare(self.table, members, at)
        return _evaluate(ODDS, self.table, members, at, terms, count, -1, limit)

    def gradient(self, members: "array[int]", at: int, scheme: int, out: "array[int]") -> None:
        _gradient(ODDS, self.table, members, at, scheme, out)
