"""Learn a modem's best transmission settings from delivery feedback, in integers only."""

import sys

__version__ = "0.1.0"


def unload(module: str) -> None:
    """Give a board back the heap that a module's code takes, until it is next imported."""
    if sys.implementation.name != "cpython":
        package, name = module.rsplit(".", 1)
        del sys.modules[module]
        delattr(sys.modules[package], name)
