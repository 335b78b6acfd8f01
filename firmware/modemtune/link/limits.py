"""The operator's pin, cap and mask. They limit the choice and leave what was learned alone."""

from modemtune.checks import whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from modemtune.schemes import Schemes

    Limits = tuple[int | None, int | None, tuple[int, ...]]


def limit(
    schemes: "Schemes",
    allowed: bytearray,
    pinned: "int | None",
    cap: "int | None",
    masked: "Iterable[int]",
) -> "Limits":
    """Fill in `allowed` and return the limits as checked, or raise ValueError and leave it."""
    last = len(schemes) - 1
    masked = tuple(sorted({whole("a masked scheme", scheme, 0, last) for scheme in masked}))
    if pinned is not None:
        pinned = whole("the pinned scheme", pinned, 0, last)
    if cap is not None:
        cap = whole("rate_bps", cap, 1, 1_000_000_000)
    left = bytearray(cap is None or schemes.rate(i) <= cap for i in range(last + 1))
    for scheme in masked:
        left[scheme] = 0
    if not any(left):
        raise ValueError("the cap and the mask leave no scheme to choose")
    for scheme in range(last + 1):
        allowed[scheme] = left[scheme] if pinned is None else scheme == pinned
    return pinned, cap, masked
