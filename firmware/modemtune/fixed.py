"""Fixed-point arithmetic and random numbers that never leave a 32-bit board's small integers.

Qn means an integer that stands for itself divided by 2**n. The default scale is Q12.
"""

from array import array
from struct import calcsize

from modemtune.checks import whole
from modemtune.viper import const, micropython, ptr16

ONE = const(4096)  # 1.0 in Q12
_LN2_Q16 = const(45426)

# fmt: off
_LOGS = array("H", (  # ln(1 + i / 32), Q16
    0, 2017, 3973, 5873, 7719, 9515, 11262, 12965, 14624, 16242, 17821, 19364, 20870, 22343,
    23783, 25193, 26573, 27924, 29248, 30546, 31818, 33067, 34292, 35494, 36675, 37835, 38975,
    40095, 41196, 42280, 43345, 44394, 45426,
))
_HALVINGS = array("H", (  # 2 ** (-i / 32), Q15
    32768, 32066, 31379, 30706, 30048, 29405, 28774, 28158, 27554, 26964, 26386, 25821, 25268,
    24726, 24196, 23678, 23170, 22674, 22188, 21713, 21247, 20792, 20347, 19911, 19484, 19066,
    18658, 18258, 17867, 17484, 17109, 16743, 16384,
))
# fmt: on


def zeros(typecode: str, length: int) -> "array[int]":
    """Return an array of zeros with no spare capacity."""
    return array(typecode, bytes(length * calcsize(typecode)))


def from_milli(thousandths: int) -> int:
    """Convert thousandths to Q12."""
    return (thousandths * ONE + 500) // 1000


def to_milli(value: int) -> int:
    """Convert Q12 to thousandths."""
    return (value * 125 + 256) >> 9


@micropython.viper
def scaled(value: int, factor: int) -> int:
    """Return a value from 0 to 2**29 times a factor from 0 to 1 in Q15, rounded down."""
    return (value >> 15) * factor + ((value & 32767) * factor >> 15)


@micropython.viper
def _log(n: int, logs: ptr16) -> int:
    doublings = 15
    while n >= 1 << 16:
        n >>= 1
        doublings += 1
    while n < 1 << 15:
        n <<= 1
        doublings -= 1
    i = (n >> 10) - 32
    fraction = logs[i] + ((logs[i + 1] - logs[i]) * (n & 1023) >> 10)
    return (doublings * _LN2_Q16 + fraction + 8) >> 4


def log(n: int) -> int:
    """Return ln(n) in Q12, within 1.25 / 4096, for a whole number n from 1 to 2**30 - 1.

    For the logarithm of a Q12 value, subtract log(ONE).
    """
    if n < 1:
        raise ValueError("log of a number below 1")
    return _log(n, _LOGS)


@micropython.viper
def _decay(x: int, halvings: ptr16) -> int:
    if x >= 12 * ONE:
        return 0
    x = x + (x * 14506 >> 15)  # times log2(e)
    i = (x >> 7) & 31
    fraction = halvings[i] - ((halvings[i] - halvings[i + 1]) * (x & 127) >> 7)
    return ((fraction << 1 >> (x >> 12)) + 1) >> 1


def decay(x: int) -> int:
    """Return exp(-x) in Q15, within 9 / 32768, for x in Q12 from 0 to 2**30 - 1."""
    return _decay(x, _HALVINGS)


def sigmoid(x: int) -> int:
    """Return 1 / (1 + exp(-x)) in Q12, within 1 / 4096, for x in Q12 inside +-2**30."""
    upper = ((1 << 28) // (32768 + _decay(abs(x), _HALVINGS)) + 1) >> 1
    return upper if x >= 0 else ONE - upper


@micropython.viper
def sqrt(n: int) -> int:
    """Return the exact floor of the square root of n, from 0 to 2**30 - 1: Q24 in, Q12 out."""
    root = 0
    bit = 1 << 28
    while bit > n:
        bit >>= 2
    while bit:
        if n >= root + bit:
            n -= root + bit
            root = (root >> 1) + bit
        else:
            root >>= 1
        bit >>= 2
    return root


@micropython.viper
def draw(state: ptr16) -> int:
    """Return 16 random bits from a `Random.state`. Kernels call this one directly."""
    b = state[1]
    c = state[2]
    drawn = (state[0] + b + state[3]) & 0xFFFF
    state[0] = b ^ (b >> 5)
    state[1] = (c + (c << 3)) & 0xFFFF
    state[2] = ((c << 6 | c >> 10) + drawn) & 0xFFFF
    state[3] = (state[3] + 1) & 0xFFFF
    return drawn


class Random:
    """Doty-Humphrey's sfc16 generator: four 16-bit words, a period of at least 2**16 and
    about 2**63 on average. The same seed gives the same numbers on every port.
    """

    def __init__(self, seed: int) -> None:
        seed = whole("seed", seed, 0, (1 << 64) - 1)
        self.state = zeros("H", 4)
        self.restart(seed & 0xFFFF, seed >> 16 & 0xFFFF, seed >> 32 & 0xFFFF, seed >> 48)

    def restart(self, a: int, b: int, c: int, d: int) -> None:
        """Start again from four 16-bit keys, without allocating."""
        state = self.state
        state[0] = a
        state[1] = b
        state[2] = c
        state[3] = d
        for _ in range(12):  # until every bit of the keys has reached every bit of the state
            draw(state)

    def word(self) -> int:
        """Return 16 random bits."""
        return draw(self.state)

    def below(self, n: int) -> int:
        """Return 0 to n - 1, each exactly as likely, for n from 1 to 2**29."""
        while True:
            drawn = draw(self.state) << 13 | draw(self.state) >> 3
            if drawn - drawn % n <= (1 << 29) - n:
                return drawn % n
