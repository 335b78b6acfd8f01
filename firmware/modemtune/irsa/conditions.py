"""What the channel may be doing, and how well each guess explains the frames seen.

The conditions form a grid: how many replicas are erased, by how much of that is jamming. Only a
coarse part of it is weighed at first; the rest joins as the leader comes next to it.

A condition's credit is its log-likelihood above a floor, in Q8 nats. One that falls to the floor
is not looked at again, and costs nothing, until a run of surprising frames raises the alarm. It can
then climb from the floor, which makes this a CUSUM test for a change to any other condition.

Frames are weighed in batches that share a strategy, so that one walk serves them all.
"""

from modemtune.fixed import zeros
from modemtune.irsa.model import TABLES, WORK, shape, surprise, walk
from modemtune.viper import const, micropython, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.irsa.goal import Goal

_MIXES = const(9)  # from fading alone to jamming alone: condition = row * _MIXES + mix
_COUNT = const(48 * 9)  # row 0 is the clean channel and other receivers, with nothing erased
_UNTRIED = const(0)  # a credit
_OUT = const(1)  # a credit: the floor
_FLOOR = const(1400)  # below the likeliest condition
_LOYALTY = const(128)  # the lead that another condition needs, since planning anew is dear
_NEWCOMER = const(256)  # how far behind the leader its untried neighbours start
_REFUTED = const(800)
_QUIET = const(128)  # a CUSUM below this has not begun a run
_ALARM = const(1400)

# `notes` holds these, then (packets lost, frames, the leader's surprise) for each loss seen.
_END = const(0)
_ONSET = const(1)  # the first entry of the present run of surprises
_WORSE = const(2)  # CUSUM of surprise beyond the usual
_BETTER = const(3)  # CUSUM of the log-odds that losses have fallen to a quarter
_USUAL = const(4)  # running mean of the surprise, Q13
_KEPT = const(5)  # the condition last described, Q12: the share of replicas not erased,
_STRETCH = const(6)  # the factor on the load,
_JAM = const(7)  # and the share of slots jammed
_BATCH = const(8)
_NOTES = const(8 + 3 * 24)

# What `note` advises.
WAIT = const(0)  # a run of surprises may be starting: do not split it
READY = const(1)
NO_ROOM = const(2)
ALARM = const(3)


@micropython.viper
def _describe(notes: ptr32, condition: int) -> int:
    """Put a condition's numbers in `notes`, and return -ln of its prior, Q8."""
    row = condition // _MIXES
    mix = condition - row * _MIXES
    erased = row * (608 + 9 * row) >> 4  # up to 74%
    fade = erased * (8 - mix) >> 3
    jam = ((erased - fade) << 12) // (4096 - fade)
    notes[_KEPT] = 4096 - erased
    notes[_JAM] = jam
    if row:
        notes[_STRETCH] = (1 << 24) // (4096 - jam)
        # Harsh conditions start behind: too high a load soon shows, too low a load never would.
        return (768 if mix & 7 else 512) + (10 * jam + 4 * fade + (30 * fade * fade >> 12) >> 4)
    size = (mix + 1) >> 1
    extra = size * (60 + 90 * size)  # a receiver that is worse or better than ours, up to 41%
    notes[_STRETCH] = 4096 + extra if mix & 1 else 4096 - extra
    return 1280 + (extra >> 2) if mix else 0


@micropython.viper
def note(notes: ptr32, work: ptr32, sent: int, lost: int) -> int:
    """Add a frame to the batch, whose walk is in `work`, and advise on weighing it."""
    fit = int(surprise(work, TABLES, sent, lost))
    # Steps are capped so that one collapse, which any good strategy risks, raises no alarm.
    step = fit - (notes[_USUAL] >> 5) - 384
    worse = notes[_WORSE] + (step if step < 900 else 900)
    better = notes[_BETTER] - 110
    if lost < sent >> 2 and fit > 110 - notes[_BETTER]:
        step = fit - int(surprise(work, TABLES, sent >> 2, lost))
        better += step if step < 512 else 512
    notes[_WORSE] = worse if worse > 0 else 0
    notes[_BETTER] = better if better > 0 else 0
    notes[_USUAL] = notes[_USUAL] + fit - (notes[_USUAL] >> 5)
    doubt = worse if worse > better else better
    i = notes[_ONSET] if doubt > _QUIET else _BATCH
    while i < notes[_END] and notes[i] != lost:
        i += 3
    if i == notes[_END]:
        notes[i] = lost
        notes[i + 1] = 0
        notes[i + 2] = fit
        notes[_END] = i + 3
    notes[i + 1] = notes[i + 1] + 1
    if doubt <= _QUIET:
        notes[_ONSET] = notes[_END]
    if notes[_END] == _NOTES:
        return NO_ROOM
    if doubt > _ALARM:
        return ALARM
    return WAIT if doubt > 2 * _QUIET else READY


@micropython.viper
def _weigh(
    credits: ptr16,
    notes: ptr32,
    work: ptr32,
    terms: ptr16,
    d: int,
    sent: int,
    slots: int,
    cancellation: int,
    leader: int,
    toll: int,
) -> int:
    """Credit each condition with the batch and empty it. Return the leader's lag << 9 | leader."""
    alarm = notes[_WORSE] > _ALARM or notes[_BETTER] > _ALARM
    fresh = credits[0] == _UNTRIED  # the very first batch
    if fresh:
        credits[0] = _FLOOR
    held = credits[leader] - int(_describe(notes, leader))  # a standing: credit less prior doubt
    top = held
    leaders_mix = leader % _MIXES
    stretch = notes[_STRETCH]
    best = leader
    kept = 0
    mix = -1
    coarse_row = 1
    for i in range(_COUNT):
        mix += 1
        if mix == _MIXES:
            mix = 0
            coarse_row ^= 1
        credit = credits[i]
        coarse = i < _MIXES or (coarse_row == 1 and mix & 3 == 0)
        across = mix - leaders_mix
        down = i - leader - across
        # One diagonal is included: more erased but less of it jammed looks much the same.
        beside = -1 <= across <= 1 and -_MIXES <= down <= _MIXES and across * down <= 0
        beside = beside and i >= _MIXES and leader >= _MIXES
        if i != leader and (credit > _OUT or beside or (coarse and (alarm or fresh))):
            doubt = int(_describe(notes, i))
            entry = notes[_ONSET] if alarm and credit <= _OUT else _BATCH
            if credit == _UNTRIED:
                credit = _FLOOR if fresh else held + doubt - _NEWCOMER if beside else _OUT
            if kept != notes[_KEPT]:
                kept = notes[_KEPT]
                shape(work, terms, d, kept, cancellation)
            walk(work, TABLES, sent, slots, notes[_STRETCH], notes[_JAM])
            fee = toll
            if beside:  # a light load tells these apart poorly: lean to the one that allows more
                tighter = notes[_STRETCH] - stretch
                fee += (3 if leaders_mix else 12) * tighter >> 8
            while entry < notes[_END]:
                fit = int(surprise(work, TABLES, sent, notes[entry]))
                credit += notes[entry + 1] * (notes[entry + 2] - fit - fee)
                credit = _OUT if credit < _OUT else 60000 if credit > 60000 else credit
                entry += 3
            credits[i] = credit if credit > _OUT else _OUT
            if credit - doubt > top:
                top = credit - doubt
                best = i
    if top - held <= _LOYALTY:
        best = leader
    rise = top - _FLOOR  # the floor follows the likeliest
    for i in range(_COUNT):
        if credits[i] > _OUT or i == best:
            credits[i] = credits[i] - rise if credits[i] > rise else _OUT
        elif alarm and i > 0 and top - held > _REFUTED:  # what was known of it is out of date
            credits[i] = _UNTRIED
    _describe(notes, best)
    notes[_END] = _BATCH
    notes[_ONSET] = _BATCH
    if alarm:
        notes[_WORSE] = 0
        notes[_BETTER] = 0
    return (top - held) << 9 | best


class Conditions:
    """The belief about the channel, and the model under its likeliest condition."""

    def __init__(self, goal: "Goal") -> None:
        self.goal = goal
        self.leader = 0  # the condition that strategies are judged under
        # What a frame costs every other condition, Q8 nats, lest the model's small faults add up
        # to evidence. They are worst on a clean channel with cancellation, which gets more.
        self.toll = 0
        self.work = zeros("i", WORK)
        self.credits = zeros("H", _COUNT)
        self.notes = zeros("i", _NOTES)
        self.notes[_END] = self.notes[_ONSET] = _BATCH
        self.notes[_USUAL] = 512 << 5
        _describe(self.notes, 0)

    def shape(self, d: int) -> int:
        """Prepare distribution d under the leader; return the share of packets erased, Q15."""
        goal = self.goal
        return shape(self.work, goal.terms, d, self.notes[_KEPT], goal.cancellation)

    def walk(self, sent: int) -> None:
        """Leave in `work` where decoding stops under the leader."""
        notes = self.notes
        walk(self.work, TABLES, sent, self.goal.slots, notes[_STRETCH], notes[_JAM])

    def weigh(self, d: int, sent: int) -> bool:
        """Learn from the batch. Return whether the leader was not just passed but refuted."""
        goal = self.goal
        toll = self.toll if self.leader else self.toll + 5 * goal.cancellation
        both = _weigh(
            self.credits, self.notes, self.work, goal.terms, d, sent, goal.slots,
            goal.cancellation, self.leader, toll,
        )  # fmt: skip
        self.leader = both & 511
        return both >> 9 > _REFUTED
