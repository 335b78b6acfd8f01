"""Argument checks whose errors name the argument."""

import math
from contextlib import suppress
from numbers import Integral, Real


def whole(name: str, value: object, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
    return int(value)


def number(name: str, value: object, low: float, high: float = math.inf) -> float:
    with suppress(OverflowError):
        if isinstance(value, Real) and low <= float(value) <= high and math.isfinite(value):
            return float(value)
    span = f"from {low:g} to {high:g}" if high < math.inf else f"of at least {low:g}"
    raise ValueError(f"{name} must be a finite number {span}, not {value!r}")


def flag(name: str, value: object) -> bool:
    if value not in (True, False):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)
