"""Losses that all schemes share for a while: a Markov chain of clear, two fades and an outage."""

from array import array

from modemtune.viper import const, micropython, ptr16, ptr32

STATES = const(4)
# Words of a fade: each state's probability, Q16, and then
CLEAR = const(STATES)  # the expected share of packets that it lets through, Q12

PASSING = array("H", (4096, 3480, 922, 20))  # the share that each state lets through, Q12

# Chances at each step of time, Q16. The first two are scaled by a view's `fading`.
_DEEPEN = const(41)
_BLACK_OUT = const(86)
_LIFT = const(1440)
_RETURN = const(11100)


@micropython.viper
def weigh(fade: ptr32, passing: ptr16, expected: int, delivered: int) -> object:
    """Take in a packet whose chance was `expected`, in Q15, if nothing faded."""
    total = 0
    for state in range(STATES):
        likelihood = passing[state] if delivered else 4096 - (passing[state] * expected >> 15)
        fade[state] = fade[state] * likelihood
        total += fade[state]
    scale = (total >> 16) + 1
    total = 0
    clear = 0
    for state in range(STATES):
        fade[state] = fade[state] // scale
        total += fade[state]
        clear += fade[state] * passing[state]
    fade[CLEAR] = clear // total
    return None


@micropython.viper
def drift(fade: ptr32, fading: int) -> object:
    """Let a step of time pass. `fading`, in Q8, says how readily the link fades."""
    deepen = _DEEPEN * fading >> 8
    first = fade[0] * deepen - fade[1] * _LIFT + 32768 >> 16
    second = fade[1] * deepen - fade[2] * _LIFT + 32768 >> 16
    out = fade[0] * (_BLACK_OUT * fading >> 8) - fade[3] * _RETURN + 32768 >> 16
    fade[0] = fade[0] - first - out
    fade[1] = fade[1] + first - second
    fade[2] = fade[2] + second
    fade[3] = fade[3] + out
    return None
