"""How many packets a frame of finite length loses, as a probability distribution.

Decoding is a walk: x, the share of replicas not yet seen alone in their slot, falls from 1 to 0
and P(x) of the packets are left, where P is the degree polynomial after erasures. At x there are
T = n P'(x) candidate replicas, each alone with probability w = exp(-m), m = T / slots. A share
1 - x of them has been used, so T (w - 1 + x) clean slots are in hand, and decoding stops when they
run out. We take that number as Gaussian and follow its chance of first touching zero over 32
cells of x. docs/irsa-tuner.md derives the variance and names the fitted constants.
"""

from array import array

from modemtune.fixed import decay, sigmoid
from modemtune.viper import const, micropython, ptr16, ptr32

# The rows of one work array. The last cell of a row is x = 0, where only erased packets are left.
_CELLS = const(32)
_LEFT = const(0)  # P(x), Q15
_SLOPE = const(33)  # P'(x), Q15
_MIXED = const(66)  # how much the degrees of the packets left differ, Q6
_CANCELS = const(99)
WALKS = const(100)  # counts the work done, for whoever wants to ration it
_STOPS = const(101)  # where the walk's list of (chance, P(x) before, P(x) after) ends; all Q15
WORK = const(201)

# exp(-i / 16) in Q15, then the normal distribution at h = i / 8 in Q12: sigmoid(1.6 h + .07 h^3).
_NORMAL = const(130)
TABLES = array("H", [decay(i << 8) for i in range(_NORMAL)])
TABLES.extend(array("H", [sigmoid(817 * i + i * i * i * 9 // 16) for i in range(-40, 46)]))


@micropython.viper
def shape(work: ptr32, terms: ptr16, d: int, kept: int, cancellation: int) -> int:
    """Tabulate distribution d when each replica survives with probability `kept`, in Q12.

    Return the share of packets that lose every replica, Q15.
    """
    work[_CANCELS] = cancellation
    first = terms[d]
    end = terms[d + 1]
    left = 0
    for cell in range(_CELLS + 1):
        x = 63 - 2 * cell if cell < _CELLS else 0  # Q6
        y = 16384 - (kept * (64 - x) >> 4)  # Q14: erased, or not yet seen alone
        left = 0
        slope = 0
        bend = 0
        power = 32768
        exponent = 1
        i = first
        while i < end:
            degree = terms[i]
            while exponent < degree:
                power = (power * y + 8192) >> 14
                exponent += 1
            term = (power >> 1) * terms[i + 1] >> 14  # share * y ** (degree - 1), Q15
            left += term
            slope += term * degree
            bend += term * degree * (degree - 1)
            i += 2
        mixed = 0
        if left and x and cancellation:
            # (1 + x P'' / P' - x P' / P) / x, which is 0 where every packet has one degree
            excess = (bend << 2) // ((slope + 15) >> 4) - (slope << 6) // left
            mixed = 4096 // x + (excess * kept << 2) // y
        left = left * y >> 14
        work[_LEFT + cell] = left
        work[_SLOPE + cell] = ((slope >> 4) * kept + ((slope & 15) * kept >> 4)) >> 8
        if cell and not cancellation:  # slots never clear
            work[_SLOPE + cell] = work[_SLOPE]
        work[_MIXED + cell] = mixed if mixed > 0 else 0
    return left


@micropython.viper
def walk(work: ptr32, tables: ptr16, sent: int, slots: int, stretch: int, jam: int) -> int:
    """List where decoding stops when `sent` packets share `slots`, after `shape`.

    `stretch` multiplies the load and `jam` is the share of slots jammed, both in Q12.
    """
    work[WALKS] = (work[WALKS] + 1) & 65535
    cancels = work[_CANCELS]
    load = ((sent - 1 + cancels) << 12) // slots
    load = (load + load * 8 // (5 * slots + 8)) * stretch >> 12  # a packet's slots all differ
    wander = 107 * cancels  # .42 / 32: scales the chance of touching zero inside a cell
    going = 32768  # the chance that decoding has come this far
    above = 4096  # the chance of being above zero at the last cell, wherever the walk was before
    deviation = 512
    before = 32768
    end = _STOPS + 1
    cell = 0
    while cell < _CELLS and going > 8:
        slope = work[_SLOPE + cell]
        m = ((slope >> 7) * load + ((slope & 127) * load >> 7)) >> 8  # Q12
        if m > 32767:
            m = 32767
        w = tables[m >> 8]
        w = (w - ((w - tables[(m >> 8) + 1]) * (m & 255) >> 8)) >> 3  # Q12
        candidates = ((slope >> 7) * sent + ((slope & 127) * sent >> 7)) >> 5  # T, Q3
        if candidates > 250_000:
            candidates = 250_000
        alone = m * w >> 12
        # The variance per candidate, Q12: .61 w (1 - w) + (.88 jam - .46) m w^2 + .53 (m w)^2 mixed
        spread = (
            156 * (w * (4096 - w) >> 12)
            + ((jam * 7 >> 7) - 118) * (alone * w >> 12)
            + 136 * ((alone * alone >> 12) * work[_MIXED + cell] >> 6)
        ) >> 8
        if spread > 4000:
            spread = 4000
        variance = 14090 + (candidates * spread >> 1 if spread > 0 else 0)  # Q14, from .86
        step = deviation
        while step > deviation >> 4 or 0 - step > deviation >> 4:  # Newton's root, from the last
            step = (variance // deviation - deviation) >> 1
            deviation += step  # Q7
        # Clean slots in hand, plus 1.05, in standard deviations: Q8, counted from -5.
        h = (candidates * (w - 64 - (cell << 7)) + 34400 * cancels) // deviation + 1280
        h = 0 if h < 0 else 2560 if h > 2560 else h
        i = _NORMAL + (h >> 5)
        now = tables[i] + ((tables[i + 1] - tables[i]) * (h & 31) >> 5)
        i -= 4 if h >= 128 else 0  # the chance of being within half a deviation of zero
        near = 4096 - tables[i] - ((tables[i + 1] - tables[i]) * (h & 31) >> 5)
        left = work[_LEFT + cell]
        if near:
            stop = 32768 - (now << 15) // above
            pace = (candidates << 11) // (variance >> 4)  # T over the variance, Q4
            stop += (near * (pace if pace < 16384 else 16384) >> 4) * wander >> 10
            if stop > 0:
                stop = going if stop >= 32768 else going * stop >> 15
                going -= stop
                work[end] = stop
                work[end + 1] = before
                work[end + 2] = left
                end += 3
        above = now or 1
        before = left
        cell += 1
    work[end] = going
    work[end + 1] = work[_LEFT + cell]
    work[end + 2] = work[_LEFT + cell]
    work[_STOPS] = end + 3
    return going


@micropython.viper
def expect(work: ptr32, worth: ptr16, packets: int, sources: int) -> int:
    """Return the variance of a frame's worth (Q16) << 15 | its mean (Q14), after a walk."""
    stride = 1 + (packets >> 3)
    apart = 256 - 256 // sources  # the total is given, so sources differ less than binomially
    mean = 0
    square = 0
    origin = -1
    for i in range(_STOPS + 1, work[_STOPS], 3):
        lost = (work[i + 1] + work[i + 2]) >> 1
        got = packets * (32768 - lost) >> 5  # by one source, Q10
        below = got >> 10
        value = worth[below]
        if below < packets:
            part = got & 1023
            value += (worth[below + 1] - value) * part >> 10
            if packets > 1:  # add curvature times the variance that interpolation leaves out
                at = (got + 512) >> 10
                at = stride if at < stride else packets - stride if at > packets - stride else at
                variance = ((got // stride) * (lost >> 3) >> 12) * apart >> 8
                variance = (variance - (part * (1024 - part) >> 10) // stride) // stride
                value += (worth[at - stride] + worth[at + stride] - 2 * worth[at]) * variance >> 11
                value = 0 if value < 0 else 16384 if value > 16384 else value
        mean += work[i] * value
        if origin < 0:
            origin = value
        square += work[i] * ((value - origin) * (value - origin) >> 14)
    mean = (mean + 16384) >> 15
    square = (square >> 13) - ((mean - origin) * (mean - origin) >> 12)
    return (square if square > 0 else 0) << 15 | mean


@micropython.viper
def surprise(work: ptr32, tables: ptr16, sent: int, lost: int) -> int:
    """Return -ln of the likelihood of `lost` packets after a walk, Q8, up to a term in `lost`.

    Where decoding stops sets the mean of a Poisson count. The floor makes room for the unforeseen.
    """
    lost <<= 4  # counts are Q4
    total = 1 << 14  # Q26
    for i in range(_STOPS + 1, work[_STOPS], 3):
        high = work[i + 1] * sent >> 11
        low = work[i + 2] * sent >> 11
        mean = (high + low) >> 1
        gap = mean - lost
        if -8192 < gap < 8192 or high > lost > low:
            gap = gap if -8192 < gap < 8192 else 0
            # gap ** 2 / width is close to the Poisson deviance, for small counts too.
            width = mean + (lost if lost < 2 * mean + 5 else 2 * mean + 5) + 1
            cell = (high - low) >> 2
            wider = width + (cell * cell >> 1 if cell < 16384 else 1 << 27)  # a cell has a span
            deviance = gap * gap // wider
            if deviance < _NORMAL:
                chance = (work[i] >> 1) * tables[deviance] >> 3
                while wider > 2 * width:  # and is lower by the root of its widening
                    wider >>= 1
                    chance = (chance >> 4) * 11
                total += chance
    nats = 0
    while total < 1 << 25:
        total <<= 1
        nats += 177
    total >>= 17
    return nats + ((512 - total) * (1160 - total) * 50 >> 16)  # a parabola for the last halving
