"""`scan.scan`, vectorised, for a board that has ulab and no native emitter. It allocates.

Every value is a whole number from 0 to 65535, which uint16 and float32 both hold exactly: the
slack is cut to the headroom before it is added, so no sum wraps.
"""

from ulab import numpy as np

from modemtune.link.scan import PICKS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array


def scan(
    bounds: "array[int]",
    worth: "array[int]",
    allowed: bytearray,
    count: int,
    slack: int,
    bar: int,
    dice: int,
    found: "array[int]",
) -> int:
    raised = np.frombuffer(bounds, dtype=np.uint16)
    raised += np.minimum(np.frombuffer(worth, dtype=np.uint16) - raised, slack)
    above = np.nonzero((raised > bar) * np.frombuffer(allowed, dtype=np.uint8))[0]
    if not len(above):
        return 0
    stride = (len(above) + PICKS - 1) // PICKS
    picks = above[dice % stride :: stride]
    np.frombuffer(found, dtype=np.uint16)[: len(picks)] = picks
    return len(picks)
