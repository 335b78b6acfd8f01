"""Products too wide for a small integer, for the options and policies that meet them."""

from modemtune.viper import micropython


@micropython.viper
def scale(a: int, b: int, c: int) -> int:
    """Return a * b // c, or 2**28 if that is less, for 0 <= a, b <= 2**28 and 1 <= c <= 2**28."""
    times = b // c
    b -= times * c
    quotient = 0
    rest = 0
    bit = 1
    while bit <= a:
        bit <<= 1
    while bit > 1:  # long multiplication, dividing as it goes
        bit >>= 1
        quotient <<= 1
        rest <<= 1
        if a & bit:
            quotient += times
            rest += b
        while rest >= c:
            rest -= c
            quotient += 1
        if quotient >> 28:
            return 1 << 28
    return quotient
