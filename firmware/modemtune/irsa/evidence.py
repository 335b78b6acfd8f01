"""What the strategies played lately have met with, and whether that has just changed.

A frame gives two signs: the root of 1 + the packets lost by the sources that were heard, and the
root of 1 + the sources that were not. Roots make a count's luck the same at any size, and keep a
rare collapse from swamping the other frames. A record holds one strategy's signs and worth.
"""

from modemtune.fixed import decay, log, sqrt, zeros
from modemtune.irsa import fitted
from modemtune.viper import const, micropython, ptr16, ptr32

RECORDS = const(16)
NONE = const(-1)

# What a frame says of the network.
CALM = const(0)
UNEASY = const(1)  # a run of odd frames may have begun
CHANGED = const(2)  # it has gone on for longer than chance can explain

# The words of a record.
ARM = const(0)
SOURCES = const(1)  # 0 for an empty record, as is its weight
WEIGHT = const(2)  # Q12: 1 while it is played, then less and less
FRAMES = const(3)
WORTH = const(4)  # the mean, Q22
SIGNS = const(5)  # their two means, Q14
_SCATTER = const(7)  # their two mean deviations, Q14
SIZE = const(9)

# The words of `state`.
_LATEST = const(0)  # where the record last played starts
_STALE = const(1)  # a bit for each record that has changed since `take_stale`
_SILENT = const(2)  # sources, in the last frame
_CHURN = const(3)  # how often that number changes, Q12
_BURSTY = const(4)  # 1 if it changes often
_SHIFTS = const(5)  # for each sign, Page's sums for a rise and for a fall: Q8 mean deviations
_WORDS = const(9)

_LONGEST = const(256)  # frames: from here on a record's means move at a constant rate
_FORGOTTEN = const(64)  # a weight
_SCATTER_KNOWN = const(8)  # frames
_MOST_MISFIT = const(65535)


@micropython.viper
def _add(records: ptr32, state: ptr32, lost: int, silent: int, worth: int) -> int:
    """Add a frame to the latest record. Return CALM, UNEASY or CHANGED."""
    at = state[_LATEST]
    state[_STALE] = state[_STALE] | 1 << at // SIZE
    frames = records[at + FRAMES]
    frames += 1 if frames < _LONGEST else 0
    records[at + FRAMES] = frames
    records[at + WORTH] = records[at + WORTH] + ((worth << 8) - records[at + WORTH]) // frames
    allowed = int(fitted.SHIFT_ALLOWED) * 256 // 1000
    most = int(fitted.SHIFT_MOST) * 256 // 1000
    least = (int(fitted.LEAST_SCATTER) << 14) // 1000
    greatest = 0
    for sign in range(2):
        root = int(sqrt((silent if sign else lost) + 1 << 12)) << 8
        gap = root - records[at + SIGNS + sign]
        records[at + SIGNS + sign] = records[at + SIGNS + sign] + gap // frames
        if frames == 1:  # start from a wide scatter, so that the next frames raise no alarm
            records[at + _SCATTER + sign] = 16384 + (root >> 4)
            continue
        scatter = records[at + _SCATTER + sign]
        step = (gap << 8) // (scatter if scatter > least else least)
        step = 4096 if step > 4096 else -4096 if step < -4096 else step
        gap = gap if gap > 0 else 0 - gap
        records[at + _SCATTER + sign] = scatter + (gap - scatter) // frames
        for side in range(2):
            i = _SHIFTS + 2 * sign + side
            shift = state[i] + (step if step < most else most) - allowed
            state[i] = shift if shift > 0 else 0
            greatest = shift if shift > greatest else greatest
            # Losses are skewed: a fall can never be as steep as a rise.
            step = 0 - step * (1000 if sign else int(fitted.FALL_GAIN)) // 1000
    if greatest > int(fitted.SHIFT_ALARM) * 256 // 1000:
        return CHANGED
    return UNEASY if greatest >= most - allowed else CALM


@micropython.viper
def _follow_silence(state: ptr32, silent: int) -> object:
    """Tell sources that are idle by chance, whose number keeps changing, from ones that left."""
    if silent:
        churn = state[_CHURN] + ((4096 if silent != state[_SILENT] else 0) - state[_CHURN] >> 4)
        state[_CHURN] = churn
        bursty = 1 if churn > (1024 if state[_BURSTY] else 2048) else 0
        if bursty != state[_BURSTY]:
            state[_BURSTY] = bursty
            state[_STALE] = (1 << RECORDS) - 1
    state[_SILENT] = silent
    return None


@micropython.viper
def _find(records: ptr32, arm: int, sources: int) -> int:
    for record in range(RECORDS):
        at = record * SIZE
        if records[at + ARM] == arm and records[at + SOURCES] == sources:
            return at
    return NONE


@micropython.viper
def _discount(records: ptr32, spared: int, factor: int) -> object:
    """Multiply the other records' weights by a factor in Q15."""
    for record in range(RECORDS):
        at = record * SIZE
        if at != spared:
            weight = records[at + WEIGHT] * factor >> 15
            records[at + WEIGHT] = weight
            if weight < _FORGOTTEN:
                records[at + SOURCES] = 0
                records[at + WEIGHT] = 0
    return None


@micropython.viper
def _anchor(records: ptr32, anchor: int) -> int:
    most = 4 * records[anchor + FRAMES] * records[anchor + WEIGHT]
    for record in range(RECORDS):
        at = record * SIZE
        if records[at + FRAMES] * records[at + WEIGHT] > most:
            most = records[at + FRAMES] * records[at + WEIGHT]
            anchor = at
    return anchor


@micropython.viper
def preceding(records: ptr32, at: int, first: int) -> int:
    """Return the record before one, round the table, or NONE on coming back to `first`."""
    while True:
        at = (at or RECORDS * SIZE) - SIZE
        if at == first:
            return NONE
        if records[at + WEIGHT]:
            return at


@micropython.viper
def _student(gap: int, variance: int) -> int:
    """Return twice the surprise at a gap, Q12. Heavy tails keep one record from having a veto."""
    tails = int(fitted.TAILS)
    excess = gap * gap // tails
    return (tails + 1) * (int(log(variance + excess)) - int(log(variance))) if excess else 0


@micropython.viper
def misfit(records: ptr32, at: int, signs: ptr32) -> int:
    """Return minus the log-likelihood of a record in Q8, given what `Model.foresee` left.

    The part of it that comes from gaps, rather than from a vague forecast, is left in signs[5].
    """
    frames = records[at + FRAMES]
    least = (int(fitted.LEAST_ERROR) << 6) // 1000 + 1  # signs are Q6 here
    surprise = 0
    vagueness = 0
    for sign in range(2):
        seen = records[at + SIGNS + sign] + 128 >> 8
        error = (seen - 64) * int(fitted.MODEL_ERROR) // 1000
        error = error * error + (least * least >> 2 * sign) + 1  # silence is the easier to foresee
        luck = signs[2 * sign + 1] + 4 * int(fitted.LEAST_LUCK)
        variance = error + luck // frames + luck // int(fitted.MODEL_FRAMES)
        surprise += int(_student(seen - signs[2 * sign], variance))
        vagueness += int(log(variance)) - int(log(error))
    if frames >= _SCATTER_KNOWN:  # rare collapses and steady losses may have the same mean
        seen = records[at + _SCATTER] >> 8
        off = (records[at + SIGNS] >> 8) - signs[0]
        error = (seen + signs[4]) * int(fitted.SCATTER_ERROR) // 2000 + least + 64 // frames
        luck = signs[1] + off * off - signs[4] * signs[4]
        variance = (luck // frames if luck > 0 else 0) + error * error + off * off
        surprise += int(_student(seen - signs[4], variance))
    signs[5] = surprise >> 5
    total = surprise + vagueness >> 5
    return total if total < _MOST_MISFIT else _MOST_MISFIT


@micropython.viper
def weigh(records: ptr32, misfits: ptr16) -> int:
    """Return the sum of the records' misfits, by their weights."""
    total = 0
    for record in range(RECORDS):
        total += misfits[record] * records[record * SIZE + WEIGHT] >> 12
    return total


class Evidence:
    """A record is known by where it starts in `records`."""

    def __init__(self) -> None:
        self.records = zeros("i", RECORDS * SIZE)
        self._state = zeros("i", _WORDS)
        self._state[_CHURN] = 2048
        self._state[_BURSTY] = 1
        self.memory = [self.records, self._state]

    def latest(self) -> int:
        return self._state[_LATEST]

    def anchor(self) -> int:
        """Return the record that a guess must fit first: the latest, or a far longer one."""
        return _anchor(self.records, self._state[_LATEST])

    def bursty(self) -> int:
        return self._state[_BURSTY]

    def find(self, arm: int, sources: int) -> int:
        """Return a strategy's record, or NONE."""
        return _find(self.records, arm, sources)

    def frames(self, arm: int, sources: int) -> int:
        """Return how many of a strategy's frames still count."""
        at = self.find(arm, sources)
        return (
            0 if at == NONE else self.records[at + FRAMES] * self.records[at + WEIGHT] + 2048 >> 12
        )

    def add(self, arm: int, sources: int, lost: int, silent: int, worth: int) -> int:
        """Note a frame, and return CALM, UNEASY or CHANGED.

        After a change this record is dropped, since it ends on frames that were picked for being
        odd, and the others count for little.
        """
        records, state = self.records, self._state
        at = state[_LATEST]
        if records[at + ARM] != arm or records[at + SOURCES] != sources:
            at = self._open(arm, sources)
        _follow_silence(state, silent)
        mood = _add(records, state, lost, silent, worth)
        if mood == CHANGED:
            self.forget(at)
            self.doubt_the_rest()
            for i in range(_SHIFTS, _WORDS):
                state[i] = 0
        return mood

    def forget(self, at: int) -> None:
        self.records[at + SOURCES] = self.records[at + WEIGHT] = 0

    def doubt_the_rest(self) -> None:
        """Take all records but the latest to be from before a change."""
        _discount(self.records, self.latest(), (min(fitted.KEPT_AFTER_CHANGE, 1000) << 15) // 1000)

    def _open(self, arm: int, sources: int) -> int:
        """Make a strategy's record the latest. A new one takes the place of the stalest."""
        records = self.records
        at = self.find(arm, sources)
        if at == NONE:
            at = 0
            for other in range(0, RECORDS * SIZE, SIZE):
                if records[other + WEIGHT] < records[at + WEIGHT]:
                    at = other
            records[at + ARM] = arm
            records[at + SOURCES] = sources
            records[at + WEIGHT] = 0
        weight = records[at + WEIGHT]
        records[at + FRAMES] = records[at + FRAMES] * (weight * weight >> 12) + 2048 >> 12
        records[at + WEIGHT] = 4096
        self._state[_LATEST] = at
        return at

    def age(self, frames: int) -> None:
        """Let time weigh on the records that are not being played, so that nothing is final."""
        _discount(self.records, self.latest(), decay((frames << 12) // fitted.MEMORY))

    def take_stale(self) -> int:
        """Return a bit for each record that has changed since the last call."""
        stale = self._state[_STALE]
        self._state[_STALE] = 0
        return stale
