"""The default policy: a channel estimate and a planner, and when to call on them.

Most frames are only added to the evidence. The policy plays one arm for a stint, then reviews: it
updates the estimate, plans, and moves to its next mode by the table below.
"""

from modemtune.fixed import zeros
from modemtune.irsa import fitted
from modemtune.irsa.estimate import Estimate
from modemtune.irsa.evidence import ARM, CHANGED, NONE, UNEASY, Evidence
from modemtune.irsa.goal import FULL
from modemtune.irsa.model import Model
from modemtune.irsa.planner import Planner
from modemtune.viper import const, micropython, ptr16

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from modemtune.fixed import Random
    from modemtune.irsa.goal import Goal
    from modemtune.irsa.interfaces import Block

# Modes: what the stint is for.
_FOLLOW = const(0)  # play the best arm
_CHECK = const(1)  # play again the arm that hinted at a change, for a fair sample of it
_TRY = const(2)  # play the arm that a rival guess prefers
_AUDIT = const(3)  # play an arm that would show a change which the best arm cannot
_EXPLORE = const(4)  # play an arm in case every guess is wrong

# Events. Those in the middle are what a review may find, and the first that holds is taken.
_CHANGED = const(0)  # an arm's frames have broken with its own record
_TOO_GOOD = const(1)  # the arm just played did better than expected, on few frames
_NEW_BEST = const(2)  # the best arm has hardly been played
_AUDIT_DUE = const(3)
_SAVED_UP = const(4)  # exploring can be paid for
_SETTLED = const(5)
_NO_ARM = const(6)  # the planner has no arm for the mode just entered

# fmt: off
_NEXT = (
    # CHANGED TOO_GOOD NEW_BEST AUDIT_DUE SAVED_UP  SETTLED  NO_ARM
    (_CHECK,  _CHECK,  _FOLLOW, _AUDIT,   _EXPLORE, _TRY,    _FOLLOW),  # FOLLOW
    (_CHECK,  _CHECK,  _FOLLOW, _FOLLOW,  _FOLLOW,  _FOLLOW, _FOLLOW),  # CHECK
    (_CHECK,  _CHECK,  _FOLLOW, _AUDIT,   _FOLLOW,  _FOLLOW, _FOLLOW),  # TRY
    (_CHECK,  _CHECK,  _FOLLOW, _FOLLOW,  _TRY,     _TRY,    _TRY),     # AUDIT
    (_CHECK,  _CHECK,  _FOLLOW, _AUDIT,   _TRY,     _TRY,    _TRY),     # EXPLORE
)
# fmt: on

# The words of `state`. Times are in frames.
_MODE = const(0)
_ARM = const(1)  # of the stint
_TO_PLAY = const(2)  # in a stint that is not FOLLOW's, before `choose` returns to the best arm
_TO_HEAR = const(3)  # frames of that arm, before the review
_UNREVIEWED = const(4)
_AGE = const(5)  # since the network last changed
_UNAUDITED = const(6)
_DEBT = const(7)  # runs of the model that frames have not yet paid for
_WORDS = const(8)

# These are promises rather than fits. A change must be met within 500 frames, and the mean step
# must cost a third of plain UCB's.
AUDIT_EVERY = 380  # frames
ALLOWANCE = 1500  # runs of the model: the debt at which the search has all but stopped
RUNS_A_FRAME = 500  # thousandths of a run: what each frame pays off

_LATEST_FEEDBACK = const(16)  # frames of other arms for which a review waits
_LONGEST_UNEASE = const(16)  # frames: enough for a change to raise the alarm
_CONVINCING = const(3)  # frames that are too good
_STEADY = const(64)  # frames: a change after this long is real, and worth fresh work
_OLDEST = const(30_000)
_THRIFTIEST = const(48)  # frames in a stint, when the debt is out of hand


@micropython.viper
def _heard(decoded: object, weights: ptr16, weighted: int) -> int:
    """Return the number of sources that got a packet through, or their weight."""
    heard = 0
    i = 0
    for count in decoded:  # type: ignore[attr-defined]
        if count:
            heard += weights[i] if weighted else 1
        i += 1  # noqa: SIM113  (enumerate allocates)
    return heard


class DefaultPolicy:
    revision = 4

    def __init__(self, goal: "Goal", random: "Random") -> None:
        self._goal = goal
        self.model = model = Model(goal)
        self._evidence = evidence = Evidence()
        self.estimate = Estimate(model, evidence, random)
        self._planner = Planner(goal, model, evidence, self.estimate, random)
        self._state = zeros("i", _WORDS)
        self._random = random
        self.resize()

    def memory(self) -> "list[Block]":
        parts = self._evidence.memory + self.estimate.memory + self._planner.memory
        return list([self._state, self._random.state] + parts)

    def resize(self) -> None:
        """Plan for a new number of sources. What is known of the channel still holds."""
        self._planner.plan(True, NONE)
        self.model.take_runs()
        self._begin(_FOLLOW, self._planner.best(), 1)

    def choose(self) -> int:
        state = self._state
        if state[_TO_PLAY]:
            state[_TO_PLAY] -= 1
            return state[_ARM]
        return self._planner.best()

    def learn(self, arm: int, decoded: "Sequence[int]", total: int, worth: int) -> None:
        goal, state = self._goal, self._state
        heard = _heard(decoded, goal.worth, 0)
        silent = len(decoded) - heard
        if silent and goal.weights:  # which sources are silent says nothing of the strategy
            weight = _heard(decoded, goal.weights, 1)
            worth = min(worth * ((heard << 15) // len(decoded)) // (weight or 1), FULL)
        packets = 1 if goal.choose_sources else arm // goal.count + 1
        mood = self._evidence.add(arm, goal.sources, packets * heard - total, silent, worth)
        if mood == CHANGED:
            self._start_again()
            self._on(_CHANGED)
            return
        state[_UNREVIEWED] += 1
        following = state[_MODE] == _FOLLOW
        if following or arm == state[_ARM] or state[_UNREVIEWED] > _LATEST_FEEDBACK:
            state[_TO_HEAR] -= 1
            # To move on in the middle of a change would leave a record of two networks.
            if state[_TO_HEAR] <= (-_LONGEST_UNEASE if following and mood == UNEASY else 0):
                self._review()

    def _review(self) -> None:
        state, frames = self._state, self._state[_UNREVIEWED]
        afresh = state[_MODE] == _CHECK and not state[_AGE]
        state[_UNREVIEWED] = 0
        state[_AGE] = min(state[_AGE] + frames, _OLDEST)
        state[_UNAUDITED] = min(state[_UNAUDITED] + frames, _OLDEST)
        state[_DEBT] = max(0, state[_DEBT] - frames * RUNS_A_FRAME // 1000)
        self._evidence.age(frames)
        moved = self.estimate.update(self._effort(), afresh)
        too_good = self.estimate.too_good()
        if too_good >= _CONVINCING:  # the older records hold every guess back
            self._evidence.doubt_the_rest()
            self._start_again()
            moved = self.estimate.update(self._effort(), True) or moved
        self._planner.plan(moved, state[_ARM])
        saved_up = self._planner.save_up(frames)
        if 0 < too_good < _CONVINCING or self._planner.outdone():
            self._on(_TOO_GOOD)
        elif self._evidence.frames(self._planner.best(), self._goal.sources) < fitted.PATIENCE:
            self._on(_NEW_BEST)
        elif state[_UNAUDITED] >= AUDIT_EVERY:
            self._on(_AUDIT_DUE)
        else:
            self._on(_SAVED_UP if saved_up else _SETTLED)
        state[_DEBT] = min(state[_DEBT] + self.model.take_runs(), 4 * ALLOWANCE)

    def _start_again(self) -> None:
        state = self._state
        if state[_AGE] + state[_UNREVIEWED] > _STEADY:
            state[_DEBT] = 0
        state[_AGE] = state[_UNREVIEWED] = 0

    def _effort(self) -> int:
        """Return how hard to think, Q8."""
        return max(16, 256 - (self._state[_DEBT] << 8) // ALLOWANCE)

    def _on(self, event: int) -> None:
        state, planner = self._state, self._planner
        state[_MODE] = mode = _NEXT[state[_MODE]][event]
        if mode == _CHECK:
            arm, frames = self._evidence.records[self._evidence.latest() + ARM], 1
        elif mode == _TRY:
            arm = planner.trial(
                min(state[_AGE] * fitted.FORESIGHT // 1000, fitted.HORIZON), self._effort()
            )
            frames = planner.trial_frames
        elif mode == _EXPLORE:
            arm = planner.explore()
            frames = planner.trial_frames
        elif mode == _AUDIT:
            state[_UNAUDITED] = 0
            planner.pardon()
            arm, frames = planner.audit(), 1
        else:
            arm, frames = planner.best(), self._stint()
        if arm == NONE:
            self._on(_NO_ARM)
        else:
            self._begin(mode, arm, frames)

    def _stint(self) -> int:
        """Return how long to play the best arm: the longer its record, the less a frame adds."""
        state = self._state
        known = self._evidence.frames(self._planner.best(), self._goal.sources)
        frames = min(known * fitted.STINT // 1000, state[_AGE], fitted.LONGEST_STINT)
        if known >= fitted.PATIENCE:
            frames = min(frames, AUDIT_EVERY - state[_UNAUDITED])
        # Feedback that fits no guess would otherwise keep the policy thinking at every frame.
        thrift = _THRIFTIEST * (state[_DEBT] - 2 * ALLOWANCE) // (2 * ALLOWANCE)
        return max(1, frames, thrift)

    def _begin(self, mode: int, arm: int, frames: int) -> None:
        state = self._state
        state[_MODE] = mode
        state[_ARM] = arm
        state[_TO_PLAY] = 0 if mode == _FOLLOW else frames
        state[_TO_HEAR] = frames
