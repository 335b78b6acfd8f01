"""Learn a modem's best transmission settings from delivery feedback, in integers only."""

import gc
import sys

__version__ = "0.1.0"


def tidy(unload: str = "") -> None:
    """On a board, drop a module that has done its job, if one is named, and collect garbage.

    What lasts is then allocated low in the heap rather than between temporaries, which leaves
    the long free runs that a saved state needs.
    """
    if sys.implementation.name != "cpython":
        if unload:
            package, name = unload.rsplit(".", 1)
            del sys.modules[unload]
            delattr(sys.modules[package], name)
        gc.collect()
