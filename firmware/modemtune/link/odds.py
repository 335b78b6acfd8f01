"""The scales on which a model and the ensemble meet.

A *level* k, from 0 to 255, stands for the delivery probability (k + 1/2) / 256. A *member* is a
row of ROW words in an array: up to 8 parameters, then whatever its model derives from them. A
parameter is CENTRE + 1024 t, where t is standard normal before any packet is seen.
"""

from array import array

from modemtune.fixed import log
from modemtune.viper import const

ROW = const(16)
CENTRE = const(4096)

# -ln(probability) of each level, in Q10. A loss at level k costs SURPRISE[255 - k].
SURPRISE = array("H", (log(512) - log(2 * level + 1) + 2 >> 2 for level in range(256)))
