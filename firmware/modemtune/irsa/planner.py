"""The planner: the best strategy under the leading guess, and the trials that are worth making."""

from modemtune.fixed import decay, from_milli, sqrt, zeros
from modemtune.irsa import fitted
from modemtune.irsa.causes import CAPTURE, CAUSES, MULTIUSER, prior
from modemtune.irsa.estimate import LEADER, copy
from modemtune.irsa.evidence import ARM, FRAMES, NONE, RECORDS, SIZE, SOURCES, WEIGHT, WORTH
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.fixed import Random
    from modemtune.irsa.estimate import Estimate
    from modemtune.irsa.evidence import Evidence
    from modemtune.irsa.goal import Goal
    from modemtune.irsa.model import Model

# The words of `state`.
_BEST = const(0)
_PLANNED = const(1)  # its rating when it was found
_DISTRUST = const(2)  # how far a rating may be from the truth, as a share of it: Q12
_PURSE = const(3)  # the worth that exploring may still cost, Q8
_BIAS = const(4)  # by which every arm seems to earn more than the model says: a share, Q12
_RIVAL = const(5)  # the last that was planned for
_WORDS = const(6)

_TWO_A_SLOT = const(40)  # of MULTIUSER


class Planner:
    """A rating is an arm's worth under a guess, less its cost."""

    def __init__(
        self,
        goal: "Goal",
        model: "Model",
        evidence: "Evidence",
        estimate: "Estimate",
        random: "Random",
    ) -> None:
        self._random = random
        self._goal, self._model, self._evidence, self._estimate = goal, model, evidence, estimate
        self._state = zeros("i", _WORDS)
        self.memory = [self._state]
        self._bar = 0  # the rating to beat
        self._doubt = 0  # the deviation of the last rating
        self._hope = zeros("H", CAUSES)
        self.trial_frames = 0  # for the arm that `trial` last returned

    def best(self) -> int:
        return self._state[_BEST]

    def plan(self, anew: bool, played: int) -> None:
        """Find the best arm: among all if `anew` or its rating has fallen, else beside `played`."""
        goal, state = self._goal, self._state
        if state[_BEST] >= goal.levels * goal.count:
            state[_BEST] %= goal.count
        self._estimate.assume(self._estimate.guesses[LEADER])
        self._learn_bias()
        self._bar = self._rate(state[_BEST])
        if anew or self._bar < state[_PLANNED] - (state[_PLANNED] >> 8):
            state[_BEST] = self._beat_the_bar()
        elif played != state[_BEST] and self._raises_the_bar(played):
            state[_BEST] = played
        else:
            return
        state[_PLANNED] = self._bar
        state[_DISTRUST] = self._distrust()

    def _learn_bias(self) -> None:
        """Take a small error at the best arm to hold for all, or any other would look better."""
        state, at = self._state, self._evidence.find(self.best(), self._goal.sources)
        if at != NONE:
            self._model.run(self.best(), self._goal.sources)
            worth, most = self._model.worth() or 1, from_milli(min(fitted.MOST_BIAS, 1000))
            bias = ((self._evidence.records[at + WORTH] >> 8) - worth << 12) // worth
            believed = _believed(worth * most >> 12, self._error(at))
            state[_BIAS] += (max(-most, min(bias, most)) - state[_BIAS]) * believed >> 8

    def _distrust(self) -> int:
        """Return a rating's likely error.

        It grows as the leader gets far-fetched, the steps between levels long, and the frame short.
        """
        goal = self._goal
        for_a_nat = fitted.GUESS_DISTRUST + fitted.STEP_DISTRUST // (self.best() // goal.count + 1)
        distrust = for_a_nat * prior(self._estimate.guesses[LEADER]) >> 8
        distrust += fitted.SMALL_DISTRUST // goal.slots - fitted.TRUST
        return from_milli(max(fitted.LEAST_DISTRUST, min(distrust, fitted.MOST_DISTRUST, 500)))

    def outdone(self) -> bool:
        """Return whether the latest record is short, another arm's, and ahead of the best."""
        records, at, state = self._evidence.records, self._evidence.latest(), self._state
        arm = records[at + ARM]
        if arm == state[_BEST] or records[at + SOURCES] != self._goal.sources:
            return False
        bar = _beyond(state[_PLANNED], fitted.AUDIT_GAIN)
        earned = (records[at + WORTH] >> 8) - self._goal.cost(arm)
        return earned > bar and records[at + FRAMES] < fitted.LONGEST_TRIAL

    def save_up(self, frames: int) -> bool:
        """Put by a share of so many frames' worth for exploring. Return if it is of use yet."""
        state = self._state
        worth = self._goal.worth[self.best() // self._goal.count + 1]
        worth = max(min(worth, state[_PLANNED]), worth >> 4)
        share = (state[_DISTRUST] ** 2 >> 4) * fitted.CURIOSITY // 1000  # Q20
        saved = (worth * (share >> 4) >> 8) * min(frames, 256)
        state[_PURSE] = min(state[_PURSE] + saved, worth << 10)
        return state[_PURSE] >> 8 > worth >> 5

    def explore(self) -> int:
        """Return an arm that no guess need favour, if the purse can pay for it; or NONE.

        It is the most hopeful of those with a record and of a few drawn at random.
        """
        goal, state, best = self._goal, self._state, self.best()
        records = self._evidence.records
        self._estimate.assume(self._estimate.guesses[LEADER])
        usual = self._rate(best)
        lowest = min(self._model.first_above(usual, 0), best // goal.count + 1)
        levels = min(2 * (best // goal.count + 1), goal.levels) + 1 - lowest
        chosen, most, cost = NONE, 0, 0
        for i in range(RECORDS + 1 + self._random.below(2 * fitted.CANDIDATES)):
            if i >= RECORDS:
                arm = (lowest - 1) * goal.count + self._random.below(levels * goal.count)
            else:
                arm, at = records[i * SIZE + ARM], i * SIZE
                promising = (records[at + WORTH] >> 8) - goal.cost(arm) > usual
                if not promising or records[at + SOURCES] != goal.sources:
                    continue
            rating = self._rate(arm)
            hope = rating + self._doubt * fitted.OPTIMISM // 1000
            settled = hope < usual and self._evidence.frames(arm, goal.sources) > 0
            if arm != best and not settled and (chosen == NONE or hope > most):
                chosen, most, cost = arm, hope, max(usual - rating, self._doubt, 1)
        self.trial_frames = min((state[_PURSE] >> 8) // (cost or 1), fitted.LONGEST_TRIAL)
        state[_PURSE] -= self.trial_frames * cost << 8
        return chosen if self.trial_frames else NONE

    def trial(self, horizon: int, effort: int) -> int:
        """Return the arm that a rival prefers, if the odds justify trying it; or NONE.

        If the rival is right, its gain is ours for `horizon` frames. If not, we pay the cost for
        as many frames as it takes to tell. The rivals take turns, as far as the effort (Q8) goes.
        """
        estimate, best = self._estimate, self.best()
        chosen, most = NONE, 0
        last_run = self._model.runs + (fitted.TRIAL_RUNS * effort >> 8)
        for _ in range(LEADER):
            if self._model.runs > last_run:
                break
            self._state[_RIVAL] = rival = (self._state[_RIVAL] + 1) % LEADER
            if estimate.guesses[rival] == estimate.guesses[LEADER]:
                continue
            payoffs = horizon * decay(estimate.lag(rival) << 4) >> 11  # frames, Q4
            if payoffs * 1000 < fitted.LEAST_PAYOFFS << 4:
                continue
            estimate.assume(estimate.guesses[rival])
            usual = self._rate(best)
            self._bar = _beyond(usual, fitted.LEAST_GAIN)
            arm = self._beat_the_bar()
            if arm != best:
                gain, cost = self._bar - usual, max(0, self._cost(arm))
                root = self._model.deviation() * fitted.RESOLUTION // 250 // (gain + cost + 1)  # Q2
                tried = self._evidence.frames(arm, self._goal.sources)
                frames = 1 + max(min(root, 100) ** 2 >> 4, tried)
                profit = gain * (payoffs >> 2) // 4 - cost * frames
                if profit > most:
                    chosen, most = arm, profit
                    self.trial_frames = min(frames, fitted.LONGEST_TRIAL)
        return chosen

    def pardon(self) -> None:
        """Forget the record that holds back the leader's favourite, in case it is out of date."""
        goal, state, records = self._goal, self._state, self._evidence.records
        self._estimate.assume(self._estimate.guesses[LEADER])
        chosen, bar = NONE, _beyond(state[_PLANNED], fitted.AUDIT_GAIN)
        for record in range(RECORDS):
            arm = records[record * SIZE + ARM]
            if records[record * SIZE + SOURCES] == goal.sources and arm != state[_BEST]:
                self._model.run(arm, goal.sources)
                rating = self._model.worth() - goal.cost(arm)
                if rating > bar:
                    chosen, bar = record * SIZE, rating
        if chosen != NONE:
            self._evidence.forget(chosen)
            state[_PLANNED] = bar  # the best falls short of this, so the next plan is a full one

    def audit(self) -> int:
        """Return the cheapest arm that would gain by a change which the best cannot show; or NONE.

        The changes hoped for are that a harm has ended, or that the receiver separates more.
        Other arms' records may be from before that, so they rule none out, and the chosen arm's
        starts afresh.
        """
        goal, estimate, best = self._goal, self._estimate, self.best()
        hope = self._hope
        leader = estimate.guesses[LEADER]
        at = self._evidence.find(best, goal.sources)
        if at == NONE:
            return NONE
        estimate.assume(leader)
        shown = estimate.misfit(at) + (fitted.VISIBLE << 8) // 1000
        chosen, least = NONE, 0
        for cause in range(CAUSES):
            if cause == MULTIUSER or (cause < CAPTURE and leader[cause]):
                copy(hope, leader, CAUSES)
                hope[cause] = min(_TWO_A_SLOT + 2 * hope[cause], 255) if cause == MULTIUSER else 0
                estimate.assume(hope)
                if estimate.misfit(at) > shown:
                    continue
                usual = self._rate(best)
                for d in range(goal.count):
                    estimate.assume(hope)
                    self._bar = _beyond(usual, fitted.AUDIT_GAIN)
                    arm = self._next_above(d, 0, False)
                    if arm != NONE and arm != best:
                        cost = self._cost(arm)
                        if chosen == NONE or cost < least:
                            chosen, least = arm, cost
        at = self._evidence.find(chosen, goal.sources)
        if at != NONE:
            self._evidence.forget(at)
        return chosen

    def _cost(self, arm: int) -> int:
        """Return what a frame of an arm loses if the leader is right."""
        self._estimate.assume(self._estimate.guesses[LEADER])
        return self._rate(self.best()) - self._rate(arm)

    def _beat_the_bar(self) -> int:
        """Return the top arm under the guess assumed, or the present best if none beats the bar."""
        goal, records = self._goal, self._evidence.records
        top = start = self.best()
        for i in range(goal.count):  # the last winner first: it raises the bar soonest
            d = (start + i) % goal.count
            arm = self._next_above(d, 0)
            while arm != NONE:
                top = arm
                arm = self._next_above(d, arm // goal.count + 1)
        for record in range(RECORDS):  # the model may have ruled these out wrongly
            at = record * SIZE
            promising = (
                records[at + WORTH] >> 8 > self._bar and records[at + SOURCES] == goal.sources
            )
            if promising and self._raises_the_bar(records[at + ARM]):
                top = records[at + ARM]
        return top

    def _raises_the_bar(self, arm: int, by_record: bool = True) -> bool:
        rating = self._rate(arm, by_record)
        if rating <= self._bar:
            return False
        self._bar = rating
        return True

    def _next_above(self, d: int, level: int, by_record: bool = True) -> int:
        """Raise the bar to the first arm of distribution d that beats it; return it, or NONE.

        `level` is 0, or the one that was just rated.
        """
        goal = self._goal
        while True:
            cost = goal.cost(level * goal.count + d)  # higher levels cost more
            level = self._model.first_above(self._bar + cost, level)
            if level > goal.levels:
                return NONE
            arm = (level - 1) * goal.count + d
            if self._raises_the_bar(arm, by_record):
                return arm

    def _rate(self, arm: int, by_record: bool = True) -> int:
        goal, model = self._goal, self._model
        model.run(arm, goal.sources)
        worth = model.worth()
        self._doubt = worth * self._state[_DISTRUST] >> 12
        at = self._evidence.find(arm, goal.sources)
        if at != NONE and by_record:
            worth += self._overrule(worth, at)
        return worth - goal.cost(arm)

    def _error(self, at: int) -> int:
        """Return the standard error of a record's worth, once the model has given its own."""
        return (self._model.deviation() << 4) // sqrt(self._evidence.records[at + FRAMES] << 8) + 1

    def _overrule(self, worth: int, at: int) -> int:
        """Return what a record adds to the model's worth, and narrow the doubt.

        A difference that luck could explain is shared by precision. Beyond that, the record rules.
        """
        records, error = self._evidence.records, self._error(at)
        weight, believed = records[at + WEIGHT], _believed(self._doubt, error)
        self._doubt = self._doubt * sqrt(256 - (believed * weight >> 12) << 8) >> 8
        off = (records[at + WORTH] >> 8) - worth - (worth * self._state[_BIAS] >> 12)
        luck = error * fitted.LUCK // 1000 + worth * fitted.WORTH_ERROR // 1000
        collapse = worth * fitted.COLLAPSE // 1000 // records[at + FRAMES]  # too rare for `error`
        off -= max(min(off, luck), -luck - collapse) - (max(min(off, luck), -luck) * believed >> 8)
        return off * weight >> 12


def _believed(doubt: int, error: int) -> int:
    """Return the weight of a measurement against a belief, given their deviations: Q8."""
    return doubt * doubt // ((doubt * doubt >> 8) + (error * error >> 8) + 2)


def _beyond(rating: int, milli: int) -> int:
    return rating + abs(rating) * milli // 1000
