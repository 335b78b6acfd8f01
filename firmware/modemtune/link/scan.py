"""The scan over schemes: which of them could still beat the leader?

A scheme's bound is its score when it was last looked at, raised by as much as the estimates may
have moved since. It never passes the scheme's worth, the score of certain delivery.
"""

from modemtune.viper import const, micropython, ptr8, ptr16

PICKS = const(8)


@micropython.viper
def scan(
    bounds: ptr16,
    worth: ptr16,
    allowed: ptr8,
    count: int,
    slack: int,
    bar: int,
    dice: int,
    found: ptr16,
) -> int:
    """Raise every bound by `slack`, and pick among the allowed schemes above `bar`.

    Return how many, up to PICKS, are in `found`. They are evenly spaced, from where `dice` says.
    """
    above = 0
    for scheme in range(count):
        bound = bounds[scheme] + slack
        if bound > worth[scheme]:
            bound = worth[scheme]
        bounds[scheme] = bound
        if bound > bar and allowed[scheme]:
            above += 1
    picked = 0
    if above:
        stride = (above + PICKS - 1) // PICKS
        skip = dice % stride
        for scheme in range(count):
            if bounds[scheme] > bar and allowed[scheme]:
                if not skip:
                    found[picked] = scheme
                    picked += 1
                    skip = stride
                skip -= 1
    return picked
