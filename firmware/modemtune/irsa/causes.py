"""What may make a network differ from an ideal one, and the guesses that are made of that.

A guess is a number up to 255 for each cause, where 0 means that it is absent.
"""

from modemtune.fixed import draw, sqrt
from modemtune.irsa import fitted
from modemtune.viper import const, micropython, ptr8, ptr16

FADE = const(0)  # the share of replicas that vanish, Q8
JAM = const(1)  # the share of slots that yield nothing, Q8
IDLE = const(2)  # the share of sources with nothing to send, in 255ths
HASTE = const(3)  # a cap on the rounds of cancellation: 24 rounds at 1, falling to one round
RESIDUE = const(4)  # the share of its interference that a cancelled replica leaves, Q8
# The causes from here on help.
CAPTURE = const(5)  # the share of interference that a replica withstands, Q8
MULTIUSER = const(6)  # the replicas per slot at which half of the interference counts, Q4
CAUSES = const(7)

_SEA = const(1 << FADE | 1 << JAM)
_HARMS = const(_SEA | 1 << RESIDUE)
_ANY = const((1 << CAUSES) - 1)
_STILL = const(256)  # a step of 0: kernels store nothing negative


def haste(rounds: int) -> int:
    """Return the HASTE that stands for a cap of 1 to 24 rounds."""
    return 256 - sqrt((2 * rounds - 1 << 15) // 24)


@micropython.viper
def rounds(guess: ptr16) -> int:
    """Return a guess's cap on the rounds of cancellation, or 0 for none."""
    patience = 256 - guess[HASTE]
    return 1 + (24 * patience * patience >> 16) if guess[HASTE] else 0


def _kind(least: "dict[int, int]", allowed: int = 0) -> "tuple[bytes, int]":
    for cause in least:
        allowed |= 1 << cause
    return bytes(least.get(cause, 0) for cause in range(CAUSES)), allowed


# The kinds of guess that are kept: the least that each has of each cause, and a bit for each cause
# that it may have. The least keeps it from becoming a copy of the last, which is free.
KINDS = (
    _kind({FADE: 12}),
    _kind({JAM: 12}),
    _kind({FADE: 12, JAM: 12}),
    _kind({IDLE: 24}, _SEA),
    _kind({HASTE: haste(18)}, 1 << IDLE),
    _kind({HASTE: haste(3)}, _SEA | 1 << IDLE),
    _kind({RESIDUE: 12}, 1 << IDLE),
    _kind({CAPTURE: 32}, _SEA | 1 << IDLE | 1 << RESIDUE),
    _kind({CAPTURE: 48, FADE: 12, RESIDUE: 12}, 1 << IDLE),
    _kind({CAPTURE: 32, HASTE: haste(3)}, 1 << FADE | 1 << IDLE),
    _kind({MULTIUSER: 12}, 1 << IDLE),
    _kind({MULTIUSER: 20}, _ANY),
    _kind({}, _ANY),
)


@micropython.viper
def first(guess: ptr16, least: ptr8) -> object:
    """Make the guess that a kind starts from."""
    for cause in range(CAUSES):
        guess[cause] = 3 * least[cause] if least[cause] < 85 else 255
    return None


@micropython.viper
def prior(guess: ptr16) -> int:
    """Return minus the logarithm of a guess's prior odds against the ideal network, Q8."""
    doubt = 0
    for cause in range(CAUSES):
        size = guess[cause]
        if size:
            kind = fitted.RECEIVER_DOUBT if cause > IDLE else fitted.CHANNEL_DOUBT
            # A trace of a cause is cheaper, so that a search can climb into it.
            doubt += int(kind) * (size + 8 if size < 24 else 32) >> 5
            harms = _HARMS >> cause & 1  # too high a load soon shows, but too low a load may not
            doubt += size * int(fitted.HARM_DOUBT if harms else fitted.SIZE_DOUBT) >> 8
    return (doubt << 8) // 1000


@micropython.viper
def present(guess: ptr16) -> int:
    """Return a bit for each cause that a guess has."""
    causes = 0
    for cause in range(CAUSES):
        causes |= 1 << cause if guess[cause] else 0
    return causes


@micropython.viper
def pick(causes: int, random: ptr16) -> int:
    """Return one of the causes whose bits are set, at random."""
    while True:
        cause = int(draw(random)) % CAUSES
        if causes >> cause & 1:
            return cause


@micropython.viper
def blend(step: ptr16, guess: ptr16, other: ptr16, random: ptr16) -> object:
    """Draw a step towards another guess. What lies between two good guesses is often better."""
    eighths = int(draw(random)) % 9 or -2
    for cause in range(CAUSES):
        step[cause] = _STILL + ((other[cause] - guess[cause]) * eighths + 4 >> 3)
    return None


@micropython.viper
def stride(step: ptr16, guess: ptr16, allowed: int, random: ptr16) -> object:
    """Draw a step that changes one cause or two, mostly among those present, or drops one."""
    for cause in range(CAUSES):
        step[cause] = _STILL
    causes = int(present(guess))
    dice = int(draw(random))
    size = (4 + (dice & 3) << int(draw(random)) % 6) >> 1  # 2 to 112, evenly in its logarithm
    one = int(pick(causes if causes and dice & 12 else allowed, random))
    step[one] = _STILL + (size if dice & 16 or not guess[one] else 0 - size)
    two = int(pick(causes, random)) if causes else one
    if two != one and dice & 32:
        size = size * (1 + (dice >> 6 & 7)) >> 2
        step[two] = _STILL + (size if dice & 512 else 0 - size)
    if dice >> 13 == 0:
        step[two] = _STILL - guess[two]
    return None


@micropython.viper
def move(moved: ptr16, guess: ptr16, step: ptr16, way: int, least: ptr8, allowed: int) -> int:
    """Take a step, with `way` 1 or -1. Return 0 if it leads nowhere."""
    differs = 0
    for cause in range(CAUSES):
        size = guess[cause] + way * (step[cause] - _STILL) if allowed >> cause & 1 else 0
        moved[cause] = least[cause] if size < least[cause] else 255 if size > 255 else size
        differs |= moved[cause] ^ guess[cause]
    return differs
