"""The scan over schemes: which of them could still beat the leader?

A scheme's bound is its score when it was last looked at, raised a little at every scan because
the ensemble moves meanwhile. It never passes the scheme's worth, the score of certain delivery.
"""

from modemtune.viper import micropython, ptr8, ptr16


@micropython.viper
def scan(
    bounds: ptr16, worth: ptr16, allowed: ptr8, count: int, slack: int, bar: int, found: ptr16
) -> int:
    """Raise every bound by `slack`. List the allowed schemes above `bar`; return how many."""
    listed = 0
    for scheme in range(count):
        bound = bounds[scheme] + slack
        if bound > worth[scheme]:
            bound = worth[scheme]
        bounds[scheme] = bound
        if bound > bar and allowed[scheme]:
            found[listed] = scheme
            listed += 1
    return listed
