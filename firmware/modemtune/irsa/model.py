"""How many packets a frame of finite length loses under a guess, as a probability distribution.

Decoding is a walk: x, the share of replicas not yet seen alone in their slot, falls from 1 to 0
and P(x) of the packets are left, where P is the degree polynomial after erasures. At x there are
T = n P'(x) candidate replicas, each clear with probability w = exp(-m), where m is the interference
in a slot. A share 1 - x of them has been used, so T (w - 1 + x) clean slots are in hand, and
decoding stops when they run out. We take that number as Gaussian and follow its chance of first
touching zero over 32 cells of x. A receiver with a cap on its rounds stops for another reason, and
`_iterate` follows it round by round. docs/irsa-tuner.md has the formulas.
"""

from array import array

from modemtune.fixed import decay, sigmoid, sqrt, zeros
from modemtune.irsa import fitted
from modemtune.irsa.causes import CAPTURE, FADE, IDLE, JAM, MULTIUSER, RESIDUE, rounds
from modemtune.irsa.degrees import series
from modemtune.viper import const, micropython, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.irsa.goal import Goal

# The rows of one work array. The last cell of a row is x = 0, where only erased packets are left.
_CELLS = const(32)
_LEFT = const(0)  # P(x), Q15
_SLOPE = const(33)  # the slope of the degree polynomial at the share erased or unseen, Q15
_MIXED = const(66)  # how much the degrees of the packets left differ, Q6
_SHAPED = const(99)  # what the rows were made for: _KEPT << 8 | the distribution
# The guess. Shares are Q12.
_KEPT = const(100)  # of replicas, neither faded nor jammed
_FELT = const(101)  # of replicas, those that interfere
_JAM = const(102)
_ACTIVE = const(103)
_RESIDUE = const(104)
_MULTIUSER = const(105)  # replicas per slot
_ROUNDS = const(106)  # 0 for no cap
_BURSTY = const(107)
# The frame.
_PACKETS = const(108)  # from each source
_SOURCES = const(109)
_SENT = const(110)  # packets, Q3
_LOAD = const(111)  # packets that interfere, per slot, Q12
_SWING = const(112)  # the load's relative deviation from frame to frame, Q8
_FIRST_SLOPE = const(113)  # the mean degree, Q15
_DELIVERED = const(114)  # the share of the packets sent, Q15
_VARIANCE = const(115)  # of the worth, Q16
# The goal.
_SLOTS = const(116)
_COUNT = const(117)
_CHOSEN = const(118)
_STOPS = const(119)  # where the list of (chance, share of packets lost) ends; both Q15
_WORK = const(120 + 2 * 34)

_POOLED = const(1500)  # a chance, Q15
_MOST_CROWDED = const(32767)  # replicas in a slot, Q12: none is clear
_MOST_CANDIDATES = const(250_000)  # Q3: beyond this, a frame is as good as endless

# exp(-i / 16) in Q15; the normal distribution at h = i / 8 - 5 in Q12, as sigmoid(1.6 h + .07 h^3);
# then Gauss and Hermite's five (weight in Q15, deviations + 4 in Q8).
_NORMAL = const(130)
_QUADRATURE = const(216)
_TABLES = array("H", [decay(i << 8) for i in range(_NORMAL)])
_TABLES.extend(array("H", [sigmoid(817 * i + i * i * i * 9 // 16) for i in range(-40, 46)]))
_TABLES.extend(array("H", [369, 293, 7277, 677, 17476, 1024, 7277, 1371, 369, 1755]))


@micropython.viper
def _assume(work: ptr32, guess: ptr16, bursty: int, cancellation: int) -> object:
    work[_BURSTY] = bursty
    unfaded = 256 - guess[int(FADE)]
    work[_KEPT] = unfaded * (256 - guess[int(JAM)]) + 15 >> 4
    work[_FELT] = unfaded * (256 - guess[int(CAPTURE)]) >> 4
    work[_JAM] = guess[int(JAM)] << 4
    work[_ACTIVE] = 4096 - (guess[int(IDLE)] * 257 + 8 >> 4)
    work[_RESIDUE] = guess[int(RESIDUE)] << 4
    work[_MULTIUSER] = guess[int(MULTIUSER)] << 8
    work[_ROUNDS] = int(rounds(guess)) if cancellation else 1
    return None


@micropython.viper
def _offer(work: ptr32, packets: int, sources: int) -> object:
    """Set the load as a source that sends meets it."""
    active = work[_ACTIVE]
    senders = active * sources  # Q12
    slots = work[_SLOTS]
    work[_PACKETS] = packets
    work[_SOURCES] = sources
    work[_SWING] = 0
    if work[_BURSTY] and active < 4096:
        others = senders - active
        senders = others + 4096
        work[_SWING] = (int(sqrt((others >> 12) * (4096 - active) + 1024)) << 14) // senders
    sent = (senders if senders > 4096 else 4096) * packets
    work[_SENT] = sent >> 9
    load = (sent - (4096 if work[_ROUNDS] else 0)) // slots
    avoidance = int(fitted.CAPPED_AVOIDANCE if work[_ROUNDS] else fitted.DEGREE_AVOIDANCE)
    avoidance = avoidance * (work[_FIRST_SLOPE] >> 7) >> 8
    avoidance += 0 if work[_ROUNDS] else int(fitted.SELF_AVOIDANCE)
    work[_LOAD] = (load + load * avoidance // (1000 * slots)) * work[_FELT] >> 12
    return None


@micropython.viper
def _interference(work: ptr32, slope: int, load: int) -> int:
    """Return m in Q12, when a packet has `slope` replicas left that cannot be cancelled."""
    slope = (slope >> 4) + (((work[_FIRST_SLOPE] - slope) >> 4) * (work[_RESIDUE] >> 4) >> 8)
    m = ((slope >> 4) * load + ((slope & 15) * load >> 4)) >> 7
    if work[_MULTIUSER]:
        m = m if m < 1 << 17 else 1 << 17
        m = (m >> 2) * ((m << 12) // (m + work[_MULTIUSER])) >> 10
    return 0 if m < 0 else m if m < _MOST_CROWDED else _MOST_CROWDED


@micropython.viper
def _shape(work: ptr32, terms: ptr16, d: int) -> object:
    """Tabulate distribution d."""
    kept = work[_KEPT]
    if work[_SHAPED] == kept << 8 | d:
        return None
    work[_SHAPED] = kept << 8 | d
    first = terms[d]
    end = terms[d + 1]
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
        if left and x:
            # (1 + x P'' / P' - x P' / P) / x, which is 0 where every packet has one degree
            excess = (bend << 2) // ((slope + 15) >> 4) - (slope << 6) // left
            mixed = 4096 // x + (excess * kept << 2) // y
        work[_LEFT + cell] = left * y >> 14
        work[_SLOPE + cell] = slope
        work[_MIXED + cell] = mixed if mixed > 0 else 0
    return None


@micropython.viper
def _walk(work: ptr32, tables: ptr16) -> object:
    """List where a decoder with no cap on its rounds stops, after `_shape`."""
    occupancy = int(fitted.OCCUPANCY) * 256 // 1000
    jamming = ((work[_JAM] * int(fitted.JAMMING) >> 4) - (int(fitted.FIXED_TOTAL) << 8)) // 1000
    degrees = int(fitted.DEGREES) * 256 // 1000
    least_variance = (int(fitted.LEAST_VARIANCE) << 14) // 1000
    head_start = (int(fitted.HEAD_START) << 15) // 1000
    wander = int(fitted.WANDER) * 256 // 1000
    sent = (work[_SENT] >> 6) * work[_KEPT] + ((work[_SENT] & 63) * work[_KEPT] >> 6) >> 6  # Q3
    load = work[_LOAD]
    swing = work[_SWING] * int(fitted.SWING) // 1000
    going = 32768  # the chance that decoding has come this far
    above = 4096  # the chance of being above zero at the last cell, wherever the walk was before
    deviation = 512
    before = 32768
    chance = loss = had = 0
    end = _STOPS + 1
    cell = 0
    while cell < _CELLS and going > 8:
        slope = work[_SLOPE + cell]
        m = int(_interference(work, slope, load))
        w = tables[m >> 8]
        w = (w - ((w - tables[(m >> 8) + 1]) * (m & 255) >> 8)) >> 3  # Q12
        candidates = ((slope >> 10) * sent + ((slope & 1023) * sent >> 10)) >> 5  # T, Q3
        if candidates > _MOST_CANDIDATES:
            candidates = _MOST_CANDIDATES
        alone = m * w >> 12
        spread = (  # the variance for each candidate, Q12
            occupancy * (w * (4096 - w) >> 12)
            + jamming * (alone * w >> 12)
            + degrees * ((alone * alone >> 12) * work[_MIXED + cell] >> 6)
        ) >> 8
        spread = 0 if spread < 0 else 4000 if spread > 4000 else spread
        variance = least_variance + (candidates * spread >> 1)  # Q14
        step = deviation
        while step > deviation >> 4 or 0 - step > deviation >> 4:  # Newton's root, from the last
            step = (variance // deviation - deviation) >> 1
            deviation += step  # Q7
        total = deviation
        if swing:  # a swing of the load moves the whole walk: add it by squares, within 1.5%
            swung = (candidates * alone >> 12) * swing >> 4
            total = swung if swung > deviation else deviation
            less = swung + deviation - total
            total += less * ((less << 7) // total) * 53 >> 14
        # Clean slots in hand, in standard deviations: Q8, counted from -5.
        margin = w - 64 - (cell << 7)
        h = (candidates * margin + head_start) // total + 1280
        h = 0 if h < 0 else 2560 if h > 2560 else h
        i = _NORMAL + (h >> 5)
        now = tables[i] + ((tables[i + 1] - tables[i]) * (h & 31) >> 5)
        i -= 4 if h >= 128 else 0  # the chance of being within half a deviation of zero
        near = 4096 - tables[i] - ((tables[i + 1] - tables[i]) * (h & 31) >> 5)
        left = work[_LEFT + cell]
        had = had if cell else w + 1
        if near:
            stop = 32768 - (now << 15) // above
            pace = (candidates << 11) // (deviation >> 2) // (total >> 2)  # T over the variance, Q4
            stop += (near * (pace if pace < 16384 else 16384) >> 6) * wander >> 8
            if stop > 0:
                stop = going if stop >= 32768 else going * stop >> 15
                going -= stop
                chance += stop
                part = 128  # of the cell, Q8: where the mean crosses zero, if it does here
                if margin < 0 and had > 0:
                    part = (had << 8) // (had - margin)
                loss += stop * (before - ((before - left) * part >> 8) >> 1)
            # Unlikely stops are pooled with their neighbours, which makes the list quicker to use.
            if chance > _POOLED or (chance and cell & 7 == 7):
                work[end] = chance
                work[end + 1] = loss // chance << 1
                end += 2
                chance = loss = 0
        above = now or 1
        before = left
        had = margin
        cell += 1
    if chance:
        work[end] = chance
        work[end + 1] = loss // chance << 1
        end += 2
    work[end] = going
    work[end + 1] = work[_LEFT + cell]
    work[_STOPS] = end + 2
    return None


@micropython.viper
def _iterate(work: ptr32, tables: ptr16, terms: ptr16, d: int) -> object:
    """List where a capped decoder stops: density evolution, at five loads that stand for luck."""
    variance = (int(fitted.LOAD_VARIANCE) << 19) // 1000 // work[_SENT]  # Q16
    swing = int(sqrt(variance + work[_SWING] * work[_SWING]))
    for point in range(5):
        factor = 256 + ((tables[_QUADRATURE + 2 * point + 1] - 1024) * swing >> 8)
        load = work[_LOAD] * factor >> 8 if factor > 0 else 0
        stuck = 32768  # the share of replicas erased or not yet seen alone
        slope = work[_FIRST_SLOPE]
        to_go = work[_ROUNDS]
        while to_go:
            m = int(_interference(work, slope, load))
            w = tables[m >> 8]
            w -= (w - tables[(m >> 8) + 1]) * (m & 255) >> 8
            gain = stuck - 32768 + (w * work[_KEPT] >> 12)
            stuck -= gain
            to_go = to_go - 1 if gain > 16 else 0
            slope = int(series(terms, d, stuck, 1 if to_go else 0))
        work[_STOPS + 1 + 2 * point] = tables[_QUADRATURE + 2 * point]
        work[_STOPS + 2 + 2 * point] = slope if slope < 32768 else 32768
    work[_STOPS] = _STOPS + 11
    return None


@micropython.viper
def _run(work: ptr32, terms: ptr16, arm: int, sources: int) -> object:
    d = arm % work[_COUNT]
    level = arm // work[_COUNT] + 1
    work[_FIRST_SLOPE] = int(series(terms, d, 32768, 1))
    if work[_CHOSEN]:
        _offer(work, 1, level)
    else:
        _offer(work, level, sources)
    if work[_ROUNDS]:
        _iterate(work, _TABLES, terms, d)
    else:
        _shape(work, terms, d)
        _walk(work, _TABLES)
    return None


@micropython.viper
def _expect(work: ptr32, worth: ptr16) -> int:
    """Return a frame's mean worth, Q14, and note its variance and the share delivered."""
    packets = work[_SOURCES] if work[_CHOSEN] else work[_PACKETS]  # as `goal` counts them
    sources = 1 if work[_CHOSEN] else work[_SOURCES]
    stride = 1 + (packets >> 3)
    apart = 256 - 256 // sources  # the total is given, so sources differ less than binomially
    mean = 0
    square = 0
    origin = -1
    loss = 0
    i = _STOPS + 1
    while i < work[_STOPS]:
        lost = work[i + 1]
        loss += work[i] * (lost >> 1)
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
        origin = value if origin < 0 else origin
        square += work[i] * ((value - origin) * (value - origin) >> 14)
        i += 2
    mean = (mean + 16384) >> 15
    square = (square >> 13) - ((mean - origin) * (mean - origin) >> 12)
    delivered = 32768 - (loss >> 14)  # apart: before 1.26, viper garbles a chained store
    work[_DELIVERED] = delivered
    # Add the luck of single packets and of idle sources: Q12, as shares of the squared mean.
    active = work[_ACTIVE]
    luck = ((32768 - delivered) << 10) // ((work[_SENT] >> 3) * (delivered >> 2) + 1)
    luck = luck if luck < 4096 else 4096
    luck += (4096 - active) * work[_BURSTY] // work[_SOURCES]
    square = (square if square > 0 else 0) + ((mean * mean >> 12) * luck >> 12)
    work[_VARIANCE] = square * active >> 12
    return mean * active >> 12


@micropython.viper
def _first_above(work: ptr32, worth: ptr16, bar: int, share: int, low: int, top: int) -> int:
    high = top + 1
    while low < high:
        level = (low + high) >> 1
        got = level * share >> 5  # Q10
        most = worth[got >> 10]
        if got & 1023:
            most += (worth[(got >> 10) + 1] - most) * (got & 1023) >> 10
        if most * work[_ACTIVE] >> 12 > bar:
            high = level
        else:
            low = level + 1
    return low


@micropython.viper
def _foresee(work: ptr32, signs: ptr32, centre: int) -> object:
    packets = work[_PACKETS]
    sources = work[_SOURCES]
    bursty = work[_BURSTY]
    active = work[_ACTIVE]
    sent = packets * sources * active >> 6  # counts are Q6
    clumping = int(fitted.CLUMPING) * 256 // 1000
    scatter = squared = root = 0
    for sign in range(2):
        mean = 0
        square = 0
        origin = -1
        i = work[_STOPS]
        while i > _STOPS + 1:
            i -= 2
            chance = work[i]
            lost = work[i + 1] >> 1  # Q14
            unheard = 16384  # the chance that a source loses every packet
            power = lost
            bits = packets
            while bits and unheard:
                unheard = unheard * power >> 14 if bits & 1 else unheard
                power = power * power >> 14
                bits >>= 1
            if sign:
                share = 16384 - (active * (16384 - unheard) >> 12)
                count = sources * share >> 8
                ratio = 256 - ((share if bursty else unheard) >> 6)  # variance over mean, Q8
                if share and not bursty:
                    ratio = ratio * (active * unheard >> 12) // share
            else:
                share = lost - unheard
                count = ((sent >> 7) * share + ((sent & 127) * share >> 7)) >> 7
                ratio = clumping * (16384 - lost) >> 14
                if share and 2 * lost > 16384 + unheard:  # a source that is not heard drops out
                    jump = (unheard * (2 * lost - 16384 - unheard) // share >> 6) * packets
                    ratio += jump if jump < 1 << 20 else 1 << 20
            # The root of a large count has a quarter of that ratio as its variance.
            within = ratio * (256 - 16384 // (count + 64)) >> 6
            within = within if within < count << 5 else count << 5
            if (count + 64 << 6) - within != squared:
                squared = (count + 64 << 6) - within
                root = int(sqrt(squared))
            if not sign:
                away = root - centre if root > centre else centre - root
                scatter += chance * int(sqrt(away * away + (within * 5 >> 3)))
            origin = root if origin < 0 else origin
            mean += chance * root
            within += (root - origin) * (root - origin)
            square += (within >> 15) * chance + ((within & 32767) * chance >> 15)
        mean = (mean + 16384) >> 15
        square -= (mean - origin) * (mean - origin)
        if not sign:
            swung = (mean - 64) * work[_SWING] >> 9
            square += swung * swung
        signs[2 * sign] = mean
        signs[4] = scatter >> 15
        signs[2 * sign + 1] = square if square > 0 else 0
    return None


class Model:
    """Call `assume`, then `run`, then ask about that frame. It keeps nothing that was learned."""

    def __init__(self, goal: "Goal") -> None:
        self._goal = goal
        self._work = zeros("i", _WORK)
        self._work[_SLOTS] = goal.slots
        self._work[_COUNT] = goal.count
        self._work[_CHOSEN] = goal.choose_sources
        self.runs = 0  # since `take_runs`
        self.signs = zeros("i", 6)  # what `foresee` leaves, and a word for `evidence.misfit`

    def take_runs(self) -> int:
        """Return the work done since the last call."""
        runs, self.runs = self.runs, 0
        return runs

    def assume(self, guess: "array[int]", bursty: int) -> None:
        """With `bursty`, each source is idle by chance; without, the same ones always are."""
        _assume(self._work, guess, bursty, self._goal.cancellation)

    def run(self, arm: int, sources: int) -> None:
        self.runs += 1
        _run(self._work, self._goal.terms, arm, sources)

    def worth(self) -> int:
        return _expect(self._work, self._goal.worth)

    def deviation(self) -> int:
        """After `worth`, return how much that differs from frame to frame."""
        return sqrt(self._work[_VARIANCE] << 12)

    def first_above(self, bar: int, level: int) -> int:
        """Return the next level that might be worth more than `bar`, or one beyond the top.

        `level` is 0, or the one whose worth was just found: none above delivers a greater share.
        """
        goal, work = self._goal, self._work
        share = work[_DELIVERED] if level and goal.concave else 32768
        return _first_above(work, goal.worth, bar, share, level + 1 + (level >> 7), goal.levels)

    def foresee(self, centre: int) -> None:
        """Leave in `signs` the mean (Q6) and variance (Q12) of each of `evidence`'s two signs,
        then the first one's mean distance from `centre` (Q6).
        """
        _foresee(self._work, self.signs, centre)
