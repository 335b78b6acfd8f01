"""What the channel may be doing, and how well each guess explains the frames seen.

A condition's credit is its log-likelihood above a floor, in Q8 nats. One that falls to the floor
is not looked at again, and costs nothing, until a run of surprising frames raises the alarm. It can
then climb from the floor, which makes this a CUSUM test for a change to any other condition.

Frames are weighed in batches that share a strategy, so that one walk serves them all.
"""

from array import array

from modemtune.fixed import zeros
from modemtune.irsa.model import TABLES, WORK, shape, surprise, walk
from modemtune.viper import const, micropython, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.irsa.goal import Goal

_COUNT = const(80)
_FLOOR = const(1400)  # below the likeliest condition
_LOYALTY = const(128)  # the lead that another condition needs, since planning anew is dear
_REFUTED = const(800)
_QUIET = const(128)  # a CUSUM below this has not begun a run
_ALARM = const(1400)

# `notes` holds these, then (packets lost, frames, the leader's surprise) for each loss seen.
_END = const(0)
_ONSET = const(1)  # the first entry of the present run of surprises
_WORSE = const(2)  # CUSUM of surprise beyond the usual
_BETTER = const(3)  # CUSUM of the log-odds that losses have fallen to a quarter
_USUAL = const(4)  # running mean of the surprise, Q13
_BATCH = const(5)
_NOTES = const(5 + 3 * 24)

# What `note` advises.
WAIT = const(0)  # a run of surprises may be starting: do not split it
READY = const(1)
NO_ROOM = const(2)
ALARM = const(3)


def _describe(condition: int) -> "tuple[int, int, int, int]":
    """Return replicas kept, the factor on the load and slots jammed (Q12), and -ln prior (Q8)."""
    if condition >= 70:  # nothing is erased, but the receiver is better or worse than ours
        i = 2 * (condition - 70) - 9
        extra = i * (70 + 14 * abs(i))
        return 4096, 4096 + extra, 0, 1280 + abs(extra) // 4
    step, kind = divmod(condition + 2, 3)
    erased = step * (76 + 9 * step // 4)  # up to 72%: by fading, by both, by jamming
    fade = erased * (2 - kind) >> 1
    jam = ((erased - fade) << 12) // (4096 - fade)
    # Harsh conditions start behind: too high a load soon shows, too low a load never would.
    doubt = 512 + 256 * (kind & 1) + (10 * jam + 4 * fade + (30 * fade * fade >> 12) >> 4)
    return 4096 - erased, (1 << 24) // (4096 - jam), jam, doubt if condition else 0


_KINDS = array("H", [number for i in range(_COUNT) for number in _describe(i)])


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
    if doubt > _ALARM:
        return ALARM
    if notes[_END] == _NOTES:
        return NO_ROOM
    return WAIT if doubt > 2 * _QUIET else READY


@micropython.viper
def _weigh(
    credits: ptr32,
    notes: ptr32,
    work: ptr32,
    kinds: ptr16,
    terms: ptr16,
    d: int,
    sent: int,
    slots: int,
    cancellation: int,
    leader: int,
) -> int:
    """Credit each condition with the batch, empty it, and return the likeliest."""
    alarm = notes[_WORSE] > _ALARM or notes[_BETTER] > _ALARM
    toll = 0 if leader else 5  # per frame, lest the model's small faults unseat a clean channel
    kept = 0
    best = leader
    for i in range(_COUNT):
        credit = credits[i]
        if i != leader and (credit > 0 or alarm or i == leader + 3 or i == leader - 3):
            if kept != kinds[4 * i]:
                kept = kinds[4 * i]
                shape(work, terms, d, kept, cancellation)
            walk(work, TABLES, sent, slots, kinds[4 * i + 1], kinds[4 * i + 2])
            entry = notes[_ONSET] if alarm and credit == 0 else _BATCH
            while entry < notes[_END]:
                fit = int(surprise(work, TABLES, sent, notes[entry]))
                credit += notes[entry + 1] * (notes[entry + 2] - fit - toll)
                credit = credit if credit > 0 else 0
                entry += 3
            credits[i] = credit
        if credit - kinds[4 * i + 3] > credits[best] - kinds[4 * best + 3]:
            best = i
    rise = credits[best] - kinds[4 * best + 3] - _FLOOR
    for i in range(_COUNT):
        if credits[i]:
            credits[i] = credits[i] - rise if credits[i] > rise else 0
    notes[_END] = _BATCH
    notes[_ONSET] = _BATCH
    if alarm:
        notes[_WORSE] = 0
        notes[_BETTER] = 0
    return best


class Conditions:
    """The belief about the channel, and the model under its likeliest condition."""

    def __init__(self, goal: "Goal") -> None:
        self.goal = goal
        self.leader = 0  # the condition that strategies are judged under
        self.work = zeros("i", WORK)
        self.credits = array("i", [_FLOOR] * _COUNT)
        self.notes = zeros("i", _NOTES)
        self.notes[_END] = self.notes[_ONSET] = _BATCH
        self.notes[_USUAL] = 512 << 5

    def shape(self, d: int) -> int:
        """Prepare distribution d under the leader; return the share of packets erased, Q15."""
        goal = self.goal
        return shape(self.work, goal.terms, d, _KINDS[4 * self.leader], goal.cancellation)

    def walk(self, sent: int) -> None:
        """Leave in `work` where decoding stops under the leader."""
        at = 4 * self.leader
        walk(self.work, TABLES, sent, self.goal.slots, _KINDS[at + 1], _KINDS[at + 2])

    def weigh(self, d: int, sent: int) -> bool:
        """Learn from the batch. Return whether the leader was not just passed but refuted."""
        leader = self.leader
        goal = self.goal
        best = _weigh(
            self.credits, self.notes, self.work, _KINDS, goal.terms, d, sent,
            goal.slots, goal.cancellation, leader,
        )  # fmt: skip
        behind = _FLOOR + _KINDS[4 * leader + 3] - self.credits[leader]
        if behind > _LOYALTY:
            self.leader = best
        return behind > _REFUTED
