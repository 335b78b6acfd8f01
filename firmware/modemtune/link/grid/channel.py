"""The channel models for a grid: one sigmoid whose edges are set by echoes, Doppler and noise.

A scheme with n subcarriers and a prefix of y samples is delivered with probability exp(-f):

    f = r + b**2 + softplus(slope * (ln(exp(echo) + exp(doppler) + exp(noise)) + load))

    echo    = (c - y) / decay - ln n       energy that arrives after the prefix, over the symbol
    doppler = 2 (ln n + k ln(1 + y / n) - d)                 leakage, or a symbol that is too long
    noise   = its own level, less a share of the reported SNR, plus the mode's want of power
    load                                   what a faster mode asks
    b       = narrowness * (n - peak)      the paper's g(n): a best number of subcarriers
    r                                      losses that no scheme escapes

SOFT is a sea limited by interference: a gentle slope and decay, k = 0, and no peak. HARD is the
paper's channel: walls, k = 1, and a peak. HILL knows no physics: in place of echo and doppler it
has a peak over y as well. Logarithms are in Q10.

In place of a scheme they take a *key*: the scheme, plus 4096 times the reported SNR in steps of
2 dB from the first report, modulo 16.
"""

from array import array

from modemtune.fixed import log
from modemtune.link.grid import fitted
from modemtune.link.grid.features import ln
from modemtune.link.odds import MEMBERS, ODDS
from modemtune.viper import const, micropython, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.link.grid.features import Features

SOFT = const(0)
HARD = const(1)
HILL = const(2)

# As in odds.py and features.py: viper cannot use an imported constant
_CENTRE = const(4096)
_ROW = const(16)
_TERM = const(5)
_SOFTPLUS = const(256)
_LEVELS = const(512)
_BIAS = const(32768)
_HEADER = const(3)

_SNR_STEP = const(472)  # 2 dB, in nats
_MEASURED = const(300)  # the deviation of an edge that was measured
_WALL = const(40_000)  # a slope, or decays, that no grid can tell from a wall, in thousandths

# A member's words: its parameters, then what `_prepare` derives.
_DOPPLER = const(0)  # on a hill, the peak over n
_ECHO = const(1)  # on a hill, the peak over y
_LOSS = const(2)
_PEAK = const(3)
_NOISE = const(4)  # with one mode and no reports r does its job, and it is left out
_GAIN = const(5)  # the share of a reported change of SNR that is real
_D = const(8)  # _BIAS + d
_C = const(9)  # Q10 of the grid's typical prefix
_FALL = const(10)  # 1 / decay, Q6
_R = const(11)

# Words of `shape`. An edge's prior is a _BIAS + mean, a deviation, and the weight of its tails.
_EDGES = const(0)  # d's, then ln c's
_DECAYS = const(6)  # ln(c / decay in Q6)
_LOG_R = const(7)  # ln(r in Q10), and its deviation
_SLOPE = const(9)  # Q8
_NARROWNESS = const(10)  # Q8
_KIND = const(11)
_NOISY = const(12)


@micropython.viper
def _prepare(shape: ptr16, members: ptr16, at: int) -> object:
    """Turn a member's standard normal parameters into the quantities of the formula."""
    edge = 0
    for word in range(_D, _R + 1):  # all but d are exp(x), where x includes the log of their scale
        if word <= _C:
            t = members[at + word - _D] - _CENTRE
            prior = _EDGES + 3 * (word - _D)
            x = shape[prior + 1] + ((t * t >> 14) * shape[prior + 2] >> 10)
            edge = shape[prior] - _BIAS + (t * x >> 10)
            x = edge + 7098  # ln(1024)
        elif word == _FALL:
            x = shape[_DECAYS] - edge
        else:
            x = shape[_LOG_R] + ((members[at + _LOSS] - _CENTRE) * shape[_LOG_R + 1] >> 10)
        if word == _D:
            members[at + _D] = _BIAS + (
                30000 if edge > 30000 else edge if edge > -30000 else -30000
            )
        else:
            x = x * 1477 >> 10  # in doublings
            most = 16300 if word == _C else 14300
            x = most if x > most else 0 if x < 0 else x
            part = x & 1023
            part = 1024 + (part * (672 + (part * 352 >> 10)) >> 10)  # 2**part, within 0.3%
            members[at + word] = part << (x >> 10) >> 10
    return None


@micropython.viper
def _evaluate(
    odds: ptr16,
    features: ptr16,
    shape: ptr16,
    members: ptr16,
    at: int,
    out: ptr32,
    count: int,
    key: int,
    limit: int,
) -> int:
    """Serve `predict` (many members, one key) and, if `key` is -1, `fit` (the reverse)."""
    fitting = key < 0
    kind = shape[_KIND]
    rise = 0
    for i in range(count):
        if fitting or i == 0:
            if fitting:
                key = out[i * _TERM]
            row = (key & 4095) // features[0]
            column = features[1] + 2 * ((key & 4095) - row * features[0])
            row = features[2] + 4 * row
            log_n = features[row] - _BIAS
            symbol = log_n + _BIAS + (features[_HEADER + (key & 4095)] if kind else 0)
        f = members[at + _R]
        x = 0 - _BIAS
        if kind:
            b = (
                features[row + 1]
                - _BIAS
                + _CENTRE
                - members[at + (_PEAK if kind == HARD else _DOPPLER)]
            )
            b = b * shape[_NARROWNESS] >> 10
            f += b * b >> 6
        if kind == HILL:
            b = features[column + 1] - _BIAS + _CENTRE - members[at + _ECHO]
            b = b * shape[_NARROWNESS] >> 10
            f += b * b >> 6
        else:  # ln(exp(x) + exp(other)), here and below: a call would cost more than a whole term
            x = ((members[at + _C] - features[column]) * members[at + _FALL] >> 6) - log_n
            gap = (symbol - members[at + _D] << 1) - x
            if gap > 0:
                x += gap
            else:
                gap = 0 - gap
            if gap < 8192:
                x += odds[_SOFTPLUS + (gap >> 5)]
        if shape[_NOISY]:
            gap = members[at + _GAIN] - _CENTRE + 1024  # the gain, Q11
            gap = (0 if gap < 0 else 2048 if gap > 2048 else gap) * ((key >> 12 ^ 8) - 8)
            gap = members[at + _NOISE] - _CENTRE - (gap * _SNR_STEP >> 11)
            gap += features[row + 3] - _BIAS - x
            if gap > 0:
                x += gap
            else:
                gap = 0 - gap
            if gap < 8192:
                x += odds[_SOFTPLUS + (gap >> 5)]
            x += features[row + 2] - _BIAS
        if x > 16384:
            f = 7168
        elif x > -16384:
            x = x * shape[_SLOPE] >> 8
            if x > 0:
                f += x
            else:
                x = 0 - x
            if x < 8192:
                f += odds[_SOFTPLUS + (x >> 5)]
        level = 0
        if f < 1024:
            level = odds[_LEVELS + (f >> 2)]
        elif f < 7168:
            level = odds[_LEVELS + 224 + (f >> 5)]
        if fitting:
            x = i * _TERM
            f = out[x + 1] * odds[level] + out[x + 2] * odds[255 - level] >> 6
            out[x + 4] = f
            rise += f - out[x + 3]
            if rise > limit:
                break
        else:
            out[i] = level
            at += _ROW
    return rise


class SigmoidChannel:
    """Priors are centred on the grid: its author chose it to straddle the edges."""

    def __init__(self, features: "Features", kind: int) -> None:
        self._features, self._words = features, features.words
        n, y, hard = features.n_deviation, features.y_deviation, kind == HARD
        self.size = _NOISE + 1 if features.has_modes else _PEAK + hard
        shape = [_BIAS + n * (fitted.HARD_DOPPLER_EDGE if hard else fitted.DOPPLER_EDGE) // 1000]
        shape += [n * fitted.EDGE_DOUBT // 1000, 0]
        shape += [_BIAS - y * fitted.ECHO_EDGE // 1000, y * fitted.EDGE_DOUBT // 1000, 0]
        shape.append(ln((2 * _WALL if hard else fitted.DECAYS) * 64 // 1000))
        shape += [ln(fitted.HARD_LOSS if kind else fitted.LOSS), fitted.LOSS_DOUBT]
        shape.append((_WALL if hard else fitted.SLOPE) * 256 // 1000)
        shape.append((fitted.NARROWNESS if hard else fitted.HILL_NARROWNESS) * 256 // 1000)
        self.shape = array("H", shape + [kind, features.has_modes])

    def listen(self) -> int:
        """Take noise and the reported SNR into account. Return the number of parameters."""
        self.shape[_NOISY] = 1
        return _GAIN + 1

    def measure(self, spread: int, span: int) -> None:
        """Centre the edges on a delay spread and a coherence time in samples, where not 0.

        The grid's own deviation goes to the tails, so that packets can refute a measurement.
        """
        self._centre(_EDGES, span, self._features.log_n)
        self._centre(_EDGES + 3, spread, self._features.log_y)

    def _centre(self, prior: int, samples: int, typical: int) -> None:
        if samples:
            shape = self.shape
            shape[prior + 2] = shape[prior + 2] or shape[prior + 1]
            shape[prior] = _BIAS + (log(samples) >> 2) - typical
            shape[prior + 1] = min(shape[prior + 1], _MEASURED)

    def predict(self, members: "array[int]", scheme: int, levels: "array[int]") -> None:
        _evaluate(ODDS, self._words, self.shape, members, 0, levels, MEMBERS, scheme, 0)

    def fit(
        self, members: "array[int]", at: int, terms: "array[int]", count: int, limit: int
    ) -> int:
        _prepare(self.shape, members, at)
        return _evaluate(ODDS, self._words, self.shape, members, at, terms, count, -1, limit)
