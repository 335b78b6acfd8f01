"""Learn a modem's best transmission settings from delivery feedback, in integers only."""

import gc
import sys

__version__ = "0.1.0"


def tidy() -> None:
    """On a board, collect the garbage of setting up.

    A saved state needs long free runs of heap. So does speed: MicroPython looks there first for
    room for a large function's locals, and would otherwise search past the garbage at every call.
    """
    if sys.implementation.name != "cpython":
        gc.collect()
