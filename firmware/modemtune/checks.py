"""The check that every public call makes of its numbers."""


def whole(name: str, value: int, low: int, high: int) -> int:
    """Return `value` as an int; raise ValueError unless it is a whole number in low..high."""
    try:
        if low <= value <= high and value == int(value):
            return int(value)
    except TypeError:
        pass
    raise ValueError(f"{name} must be a whole number from {low} to {high}, not " + repr(value))
