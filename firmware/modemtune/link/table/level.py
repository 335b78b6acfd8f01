"""A filter over the SNR, which learns each mode's need as it goes.

A mode is delivered with probability  c sigmoid((x - need - offset) / width).  The SNR x is held
on a lattice. Each need is Gaussian, and so is the offset between the receiver's scale and the
needs'. Levels and needs are in Q12 dB above the lattice's lowest level, and variances in Q16.
"""

from array import array

from modemtune.fixed import sqrt
from modemtune.link.estimator import LONGEST_MS, Estimator
from modemtune.link.needs import needs
from modemtune.link.table import fitted, lattice
from modemtune.link.table.lattice import (
    ANY,
    BEND,
    CLEAN,
    HAUNTS,
    LEVELS,
    MEAN,
    ROWS,
    SLOPE,
    SQUARE,
    TAILS,
    words,
)
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.schemes import Schemes

_MARGIN = const(10 << 12)  # the lattice reaches this far past the needs
_CALMNESS = 2, 1, 0, 1  # of each row's walk, in steps of `fitted.CALMER`
_MOST_OFFSET_VARIANCE = const(400 << 16)  # where the receiver's scale is unknown
_EVERYTHING = const(65535)  # as a stir

# Words of `_state`
_OFFSET = const(0)
_OFFSET_VARIANCE = const(1)
_ZERO = const(2)  # the reading that stands for the lowest level
_HEARD = const(3)  # whether that is known
_DELIVERED = const(4)  # packets that say what the clean ceiling is, Q8
_LOST = const(5)
_CEILING = const(6)  # Q12
_LIFE = const(7)  # ms that the haunts cover
_DUE = const(8)  # 1 + the ms that the lattice has yet to be moved on by; or 0 if it is up to date
_TOTAL = const(9)  # of the lattice's weights


def _db(thousandths: int) -> int:
    return (thousandths << 12) // 1000


class Level(Estimator):
    """With `deaf`, it sleeps until the first reading, then carries on from that one's state."""

    allows_outages = False  # a low SNR explains them

    def __init__(self, schemes: "Schemes", deaf: "Level | None") -> None:
        self._deaf, self.starts_dormant = deaf, deaf is not None
        expected = [need << 4 for need in needs(schemes, _db(fitted.SHEET_ERROR) >> 4)]
        self._lowest = min(expected) - _MARGIN
        self._step = (max(expected) + _MARGIN - self._lowest) // (LEVELS - 1)
        self._needs = array("i", (need - self._lowest for need in expected))
        self._variances = array("i", ((_db(fitted.SCATTER) >> 4) ** 2 for _ in expected))
        self._bias_variance = _MOST_OFFSET_VARIANCE
        if schemes.needed_snr_db:
            self._bias_variance = (_db(fitted.REPORT_BIAS) >> 4) ** 2
        # A sigmoid much narrower than a step of the lattice would fall between its levels.
        self._width = max(_db(fitted.WIDTH), self._step // 3) >> 4
        self._report_width = max(_db(fitted.REPORT_WIDTH), self._step // 4) >> 4
        self._level_doubt = 0 if deaf else fitted.LEVEL_DOUBT * 256 // 1000  # reports settle it
        self._need_doubt = fitted.NEED_DOUBT * 256 // 1000
        self._lossy_ceiling = min(_db(fitted.LOSSY_CEILING), 4000)
        self._state = words(10)
        self._state[_LOST] = fitted.CEILING_PACKETS * fitted.CEILING_LOSS * 256 // 10_000
        self._state[_DELIVERED] = fitted.CEILING_PACKETS * 256 // 10 - self._state[_LOST]
        self._mass, self._sums = words(ROWS * LEVELS), words(lattice.SUMS)
        self._forecast = words(lattice.FORECAST)
        self._scale = 0  # of the last prediction's sigmoid, Q8 dB
        self._start(max(self._needs))
        self.variance = 0
        self.memory = [self._state, self._needs, self._variances, self._mass, self._sums]

    def _start(self, highest: int) -> None:
        """Set each row's odds and speed, and spread it over a triangle of levels."""
        # The ms, in Q3, in which each row gains 1 / 1024 dB squared
        fastest = 8_000_000_000 // (1024 * fitted.RESTLESS)
        self._walk_ms = [fastest * fitted.CALMER**n // 1000**n + 1 for n in _CALMNESS]
        odds = [1000] * CLEAN + [fitted.LOSSY]
        shares = [(each << 11) // sum(odds) for each in odds]
        low, high = _MARGIN - (4 << 12), highest + (8 << 12)
        peak = _MARGIN + (highest - _MARGIN) * min(fitted.PEAK, 1000) // 1000
        heights = []
        for x in range(0, LEVELS * self._step, self._step):
            rising, falling = (x - low << 8) // (peak - low), (high - x << 8) // (high - peak)
            heights.append(max(4, min(rising, falling)))
        for level, height in enumerate(heights):
            self._sums[HAUNTS + level] = share = (height << 17) // sum(heights)
            for row in range(ROWS):
                self._mass[row * LEVELS + level] = share * shares[row] + 1
        self._sum_up(sum(self._mass))

    def _sum_up(self, total: int) -> None:
        state = self._state
        state[_TOTAL] = total
        state[_CEILING] = (state[_DELIVERED] << 12) // (state[_DELIVERED] + state[_LOST] + 1)
        lattice.marginalise(self._mass, self._sums, total, state[_CEILING], self._lossy_ceiling)

    def _curve(self, centre: int, scale: int) -> None:
        z, step = (-centre << 8) // scale, (self._step << 8) // scale
        lattice.predict(self._sums, TAILS, z, step, self._forecast)

    def predict(self, scheme: int) -> int:
        """A Gaussian need of variance v widens the sigmoid to sqrt(width**2 + pi v / 8)."""
        self._catch_up()
        forecast, width = self._forecast, self._width
        variance = self._variances[scheme] + self._state[_OFFSET_VARIANCE]
        self._scale = scale = sqrt(width * width + (variance >> 8) * 101)
        self._curve(self._needs[scheme] + self._state[_OFFSET], scale)
        mean = (forecast[MEAN] >> 14) or 1
        of_level = max(0, 2 * forecast[SQUARE] - mean * mean)
        of_need = (forecast[SLOPE] >> 7) * ((scale - width << 8) // scale)
        self.variance = (of_level >> 8) * self._level_doubt + (of_need >> 8) * self._need_doubt
        return mean

    def learn(self, scheme: int, delivered: int, packets: int, clear: int, say: int) -> int:
        self._learn_need(scheme, delivered)
        mass, curve, ceiling = self._mass, self._forecast, self._state[_CEILING]
        base, sign = (0, 1) if delivered else (4096, -1)
        clean = lattice.weigh(mass, 0, CLEAN, curve, base, sign * ceiling)
        total = clean + lattice.weigh(mass, CLEAN, ROWS, curve, base, sign * self._lossy_ceiling)
        self._learn_ceiling(delivered, clean, total)
        self._state[_TOTAL] = lattice.rescale(mass, total)
        return _EVERYTHING

    def _learn_need(self, scheme: int, delivered: int) -> None:
        """Match the moments of the need's and the offset's posteriors.

        With z = (x - need) / scale and s = sigmoid(z), ds/dz = s (1 - s) and d2s/dz2 is that times
        (1 - 2 s). For P the probability of the outcome, g = d ln P / dz and h = d2 ln P / dz2:

            mean -= variance g / scale        variance += variance**2 h / scale**2
        """
        forecast, state, scale = self._forecast, self._state, self._scale
        chance = (forecast[MEAN] if delivered else (1 << 29) - forecast[MEAN]) >> 12
        sign = 1 if delivered else -1
        first = sign * min(forecast[SLOPE] // (chance + 1), 4096)  # Q12
        second = sign * (forecast[SLOPE] - 2 * forecast[BEND]) // (chance + 1)
        second = max(-4096, min(second, 4096)) - (first * first >> 12)
        self._needs[scheme] -= _shift(self._variances[scheme], first, scale)
        state[_OFFSET] -= _shift(state[_OFFSET_VARIANCE], first, scale)
        self._variances[scheme] = _narrowed(self._variances[scheme], second, scale)
        state[_OFFSET_VARIANCE] = _narrowed(state[_OFFSET_VARIANCE], second, scale)

    def _learn_ceiling(self, delivered: int, clean: int, total: int) -> None:
        """Count a packet as far as the link is clean and the SNR was enough for it."""
        state, forecast = self._state, self._forecast
        share = (clean >> 4) // ((total >> 12) + 1) if total >> 20 else (clean << 8) // total
        if delivered:
            state[_DELIVERED] += share
        else:
            enough = min(forecast[MEAN] // state[_CEILING] >> 5, 4096)
            blame = enough * (4096 - state[_CEILING]) // (4097 - (enough * state[_CEILING] >> 12))
            state[_LOST] += share * blame >> 12
        if state[_DELIVERED] + state[_LOST] > 1 << 17:
            state[_DELIVERED] -= state[_DELIVERED] >> 4
            state[_LOST] -= state[_LOST] >> 4

    def elapse(self, ms: int) -> int:
        """Only note the time, so that a packet and the pauses after it cost one step together."""
        self._state[_DUE] = min((self._state[_DUE] or 1) + ms, LONGEST_MS)
        return 1000 * fitted.HORIZON_S

    def _catch_up(self) -> None:
        mass, sums, state = self._mass, self._sums, self._state
        if not state[_DUE]:
            return
        ms, state[_DUE] = state[_DUE] - 1, 0
        haunt_ms = 1000 * fitted.HAUNT_S
        brief = min(ms, haunt_ms >> 3)  # one long pause must not outweigh all that was seen
        state[_LIFE] = life = min(state[_LIFE] + brief, haunt_ms - (haunt_ms >> 4))
        lattice.haunt(mass, sums, state[_TOTAL], (brief << 8) // (life + (haunt_ms >> 4) >> 4))
        step, total = self._step >> 6, 0
        for row in range(ROWS):
            variance = min((ms << 3) // self._walk_ms[row], 1 << 20)  # Q10
            part = lattice.diffuse(mass, row * LEVELS, (variance << 9) // (step * step >> 4) << 1)
            jumps = (variance << 8) // fitted.JUMP_DB2  # Q18
            chance = (1 << 18) - (1 << 29) // (jumps + (1 << 18) >> 7) if jumps >> 14 else jumps
            total += lattice.jump(mass, row * LEVELS, part, sums, chance)
        self._sum_up(total)

    def listen(self) -> bool:
        if self._deaf:
            for i in range(len(self.memory)):
                ours, theirs = self.memory[i], self._deaf.memory[i]
                for word in range(len(ours)):
                    ours[word] = theirs[word]
        return self._deaf is not None

    def hear(self, snr: int) -> int:
        if not self._deaf:
            return 0
        self._catch_up()
        state = self._state
        if not state[_HEARD]:
            self._calibrate(snr << 4)
        level = max(0, min((snr << 4) - state[_ZERO], (LEVELS - 1) * self._step))
        self._curve(level, self._report_width)
        lattice.bell(self._forecast)
        total = lattice.weigh(self._mass, 0, ROWS, self._forecast, 0, 4096)
        self._sum_up(lattice.rescale(self._mass, total))
        return _EVERYTHING

    def _calibrate(self, reading: int) -> None:
        """Share the first reading's surprise between the SNR and the receiver's scale."""
        mean = variance = 0
        for level in range(LEVELS):
            mean += self._sums[ANY + level] * level
        step, mean = self._step >> 4, mean + 4096 >> 13  # Q8 dB, and Q4 levels
        for level in range(LEVELS):
            variance += (self._sums[ANY + level] >> 5) * ((16 * level - mean) ** 2 >> 2)
        variance = ((variance >> 10) * step >> 12) * step >> 8  # Q4 dB squared
        bias = self._bias_variance >> 12
        surprise = (reading - self._lowest >> 8) - (mean * step >> 8)  # Q4 dB
        if surprise * surprise > 9 * 16 * (variance + bias):  # the sheet is on another scale
            bias = _MOST_OFFSET_VARIANCE >> 12
        state = self._state
        state[_ZERO] = self._lowest + (surprise * bias // (variance + bias + 1) << 8)
        state[_OFFSET_VARIANCE] = variance * bias // (variance + bias + 1) << 12
        state[_HEARD] = 1


def _shift(variance: int, slope: int, scale: int) -> int:
    return (variance << 2) // scale * slope + 512 >> 10


def _narrowed(variance: int, curvature: int, scale: int) -> int:
    """One packet takes away three quarters at most, and adds an eighth at most."""
    change = ((variance << 2) // scale << 10) // scale * curvature >> 12  # Q12
    change = max(-3072, min(change, 512))
    return min(variance + ((variance >> 8) * change + 8 >> 4), _MOST_OFFSET_VARIANCE)
