"""The operator's pin, cap and mask. They limit the choice and leave what was learned alone."""

from modemtune.fixed import whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from modemtune.link.tuner import LinkTuner


def limit(
    tuner: "LinkTuner", pinned: "int | None", cap: "int | None", masked: "Iterable[int]"
) -> None:
    """Set all three, or raise ValueError and set none."""
    schemes = tuner.schemes
    last = len(schemes) - 1
    masked = tuple(sorted({whole("a masked scheme", scheme, 0, last) for scheme in masked}))
    if pinned is not None:
        pinned = whole("the pinned scheme", pinned, 0, last)
    if cap is not None:
        cap = whole("rate_bps", cap, 1, 1_000_000_000)
    allowed = bytearray(cap is None or schemes.rate(i) <= cap for i in range(last + 1))
    for scheme in masked:
        allowed[scheme] = 0
    if not any(allowed):
        raise ValueError("the cap and the mask leave no scheme to choose")
    for scheme in range(last + 1):
        tuner.allowed[scheme] = allowed[scheme] if pinned is None else scheme == pinned
    tuner.pinned, tuner.rate_cap, tuner.masked = pinned, cap, masked
    tuner.policy.reconsider()
