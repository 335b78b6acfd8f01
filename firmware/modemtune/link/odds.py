"""The scales and layouts on which a channel model and the ensemble meet.

A *level* k, from 0 to 255, stands for the delivery probability (k + 1/2) / 256.

A *member* is a row of ROW words in an array: up to 8 parameters, then 7 words for its model's
own use, then its weight. A parameter is CENTRE + 1024 t, where t is standard normal before any
packet is seen.

A *term* of the likelihood is TERM words: a scheme, its packets delivered and lost in Q6, their
energy under the member being moved, and their energy under the move being tried. Energy is
-ln(likelihood) in Q10.
"""

from array import array

from modemtune.fixed import decay, log, sigmoid
from modemtune.viper import const

MEMBERS = const(32)
ROW = const(16)
CENTRE = const(4096)
TERM = const(5)

# Three tables in one array, since every buffer that a kernel takes slows its call.
SOFTPLUS = const(256)
LEVELS = const(512)


def _entry(i: int) -> int:
    if i < SOFTPLUS:  # the energy of a delivery at level i, and of a loss at level 255 - i
        return log(512) - log(2 * i + 1) + 2 >> 2
    if i < LEVELS:  # ln(1 + exp(-x)) in Q10, for x in steps of 1 / 32
        return log(8192) - log(2 * sigmoid((i - SOFTPLUS) * 128 + 64)) + 2 >> 2
    i -= LEVELS  # the level of exp(-f), in steps of 1 / 256 up to f = 1, then of 1 / 32 up to 7
    return decay(i * 16 + 8 if i < 256 else i * 128 - 28608) >> 7


ODDS = array("H", [_entry(i) for i in range(LEVELS + 448)])
