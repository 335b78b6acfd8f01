"""Time as a board keeps it: a millisecond counter that starts anywhere and wraps."""

from modemtune.viper import const

DAY_MS = const(86_400_000)  # the longest wait that anything may ask for
FOR_EVER_MS = const(1 << 28)  # three days, at which a count of time stops, to stay small
_PERIOD_MASK = const(0x1FFFFFFF)  # MicroPython wraps at 2**30 and CircuitPython at 2**29


def elapsed(now: int, then: int) -> int:
    """Return the milliseconds between two readings less than six days apart."""
    return (now - then) & _PERIOD_MASK
