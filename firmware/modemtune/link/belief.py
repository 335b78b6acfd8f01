"""What to expect of one scheme, from the ensemble's prediction and the scheme's own packets."""

from modemtune.viper import const, micropython, ptr16, ptr32

_ONE = const(4096)
_MEMBERS = const(32)  # as in ensemble.py
_ROW = const(16)
_DEBT = const(15)
_CELLS = const(56)  # as in evidence.py

# Words of a belief, in Q12 unless stated
MODELLED = const(0)  # the ensemble's mean
MEAN = const(1)
UNKNOWN = const(2)  # the share of an outcome's variance that more packets would remove
OWN = const(3)  # the scheme's own packets, Q8

_HALVING = const(190)  # of a weight, for each unit of debt, Q8: about the root of the likelihood
_LIFT = const(16)  # e, when the model is not in doubt
_DOUBT_LIFT = const(330)  # what doubt adds to e, and to the misfit, Q10
_DOUBT_MISFIT = const(2000)


@micropython.viper
def believe(
    belief: ptr32, members: ptr16, levels: ptr32, cells: ptr16, cell: int, misfit: int, doubt: int
) -> int:
    """Fill `belief`, and return the variance of the delivery probability in Q24.

    The truth lies about the model's prediction m as a Beta worth N packets. With probability e a
    scheme beats its prediction by any amount, so 1 / (N + 1) = misfit + 2 e (1 - m) / 3 m.
    `doubt`, in Q12, raises both e and the misfit.
    """
    mass = 0
    total = 0
    squares = 0
    for i in range(_MEMBERS):
        halvings = members[i * _ROW + _DEBT] * _HALVING >> 8
        weight = (2047 - (halvings & 1023) >> 4 >> (halvings >> 10)) + 1
        level = levels[i] - levels[0]  # small where they agree, so rounding adds no variance
        mass += weight
        total += weight * level
        squares += weight * level * level
    total = (total << 5) // mass
    variance = ((squares << 1) // mass << 7) - (total * total >> 2)
    variance = variance if variance > 0 else 0
    m = (levels[0] << 4) + (total >> 1) + 8
    belief[MODELLED] = m
    lift = (_LIFT + (doubt * _DOUBT_LIFT >> 10)) * (_ONE - m) + 2048 >> 12  # e (1 - m)
    m += lift
    misfit += (doubt * _DOUBT_MISFIT >> 10) + lift * 2731 // m
    strength = (1 << 20) // (misfit if misfit > 16 else 16) - 256  # N, Q8
    if strength < 128:
        strength = 128
    delivered = 0
    own = 0
    if cell >= 0:
        delivered = cells[cell + _CELLS]
        own = delivered + cells[cell + 2 * _CELLS]
    mean = ((strength * m >> 1) + (delivered << 11)) // (strength + own >> 1)
    mean = 4088 if mean > 4088 else 2 if mean < 2 else mean
    share = (strength << 8) // (strength + own)  # the model's, Q8
    variance = (variance * share >> 8) * share >> 8
    variance += (mean * (_ONE - mean) << 6) // (strength + own + 256 >> 2)
    unknown = variance // (mean * (_ONE - mean) >> 12)
    belief[MEAN] = mean
    belief[UNKNOWN] = unknown if unknown < _ONE else _ONE
    belief[OWN] = own
    return variance
