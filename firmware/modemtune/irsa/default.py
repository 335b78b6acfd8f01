"""The default policy: learn the channel from every frame, and judge every strategy by a model.

`conditions` finds the likeliest fading and jamming, and `model` says what each strategy earns
under them in a frame of this length. A strategy's own record overrules the model as far as chance
cannot explain their difference. Most frames are only noted: thinking is done batch by batch.
"""

from modemtune.fixed import sqrt, zeros
from modemtune.irsa.conditions import ALARM, READY, Conditions, note
from modemtune.irsa.model import WALKS, expect
from modemtune.viper import const, micropython, ptr16

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from modemtune.irsa.goal import Goal

_FULL = const(16384)  # worth is Q14; a rating has this added, so that no cost makes it negative
_TRUST = const(300)  # frames of a strategy's own that weigh as much as the model
_SLACK = const(128)  # a plan also covers strategies this far below the best
_LONGEST_BATCH = const(192)
_LEAP = const(20 * 9)  # conditions: about a third fewer of the replicas erased
_ALLOWANCE = const(1200)  # walks; beyond it, one a frame: feedback that fits no model stays cheap
_LONGEST_MEMORY = const(16384)  # frames; then records are dropped, in case a change went unseen


@micropython.viper
def _best(ratings: ptr16, arms: int) -> int:
    best = 0
    for arm in range(arms):
        if ratings[arm] > ratings[best]:
            best = arm
    return best


@micropython.viper
def _clear(numbers: ptr16, count: int) -> int:
    for i in range(count):
        numbers[i] = 0
    return 0


@micropython.viper
def _silent(decoded: object) -> int:
    silent = 0
    for count in decoded:  # type: ignore[attr-defined]
        if not count:
            silent += 1
    return silent


class DefaultPolicy(Conditions):
    def __init__(self, goal: "Goal") -> None:
        super().__init__(goal)
        self.arm = 0  # the best
        self.playing = -1  # the arm of the open batch, if there is one
        self.due = self.frames = self.earned = 0  # that batch's planned and real length, and worth
        self.sent = self.value = self.noise = 0  # the arm last assessed: packets, mean, deviation
        self.ratings = zeros("H", 0)
        self.resize()

    def resize(self) -> None:
        """Plan for a new number of sources. What is known of the channel still holds."""
        goal = self.goal
        if self.playing >= 0:
            self.weigh(self.playing % goal.count, self.sent)
            self.playing = -1
        self.arms = arms = goal.levels * goal.count
        if arms > len(self.ratings):
            self.ratings = zeros("H", arms)
            self.counts = zeros("H", arms)  # each arm's record: its frames and their mean worth
            self.means = zeros("H", arms)
        self.present = goal.senders  # the sources that really send
        self.heard = goal.senders << 8  # a running mean of the same, Q8
        self._start_again()

    def _start_again(self) -> None:
        self.age = self.toll = 0  # the age is the frames since the channel last seemed to change
        self.harshest = self.leader  # of the leaders that the records were made under
        _clear(self.counts, self.arms)
        self._plan()

    def choose(self) -> int:
        return self.arm

    def learn(self, arm: int, decoded: "Sequence[int]", total: int, worth: int) -> None:
        goal = self.goal
        level = arm // goal.count + 1
        senders = goal.senders
        if total <= level * (senders - 1) or self.present < senders or self.heard < senders << 8:
            # A source that is dead or idle says nothing of the channel: leave it out.
            heard = self._count_heard(level, total, _silent(decoded))
            worth = min(worth * senders // heard, _FULL)
            total = (total * self.present + (heard >> 1)) // heard
        if arm != self.playing:
            self._think(False)
            self.playing = arm
            self.frames = self.earned = 0
            debt = self.work[WALKS] - _ALLOWANCE
            self.due = 1 + min(max(min(self.age >> 2, self.counts[arm]), debt), _LONGEST_BATCH)
            self.shape(arm % goal.count)
            self._assess(arm)
        self.frames = frames = self.frames + 1
        self.earned += worth
        advice = note(self.notes, self.work, self.sent, self.sent - total)
        if advice == ALARM and self.work[WALKS] > _ALLOWANCE and self.counts[arm] + frames < 32:
            advice = READY
        # A batch that is due waits a while for a run of surprises to end or to raise the alarm.
        if advice > READY or (frames >= self.due and (advice or not 8 <= frames <= 2 * self.due)):
            self._think(advice == ALARM)

    def _count_heard(self, level: int, total: int, silent: int) -> int:
        """Return how many sources sent in this frame, and follow their usual number."""
        heard = sources = self.goal.senders
        if silent and total and level > 1 and sources > 1:
            unlucky = sources << 8  # how many would get nothing through by chance, Q8
            share = (total << 6) // (level * (sources - silent))
            for _ in range(min(level, 32)):
                unlucky -= unlucky * share >> 6
            heard -= silent if unlucky < 16 * silent else min(silent, sources - self.present)
        self.heard += (heard << 4) - (self.heard >> 4)
        if abs(self.heard - (self.present << 8)) > 200 + 2 * self.present:
            self._think(False)
            self.present = self.heard + 128 >> 8
            self._start_again()
        return heard

    def _think(self, alarm: bool) -> None:
        """Close the open batch, and choose again."""
        arm = self.playing
        if arm < 0:
            return
        self.playing = -1
        leader = self.leader
        refuted = self.weigh(arm % self.goal.count, self.sent)
        self.harshest = max(self.harshest, self.leader)
        frames = self.frames
        self.work[WALKS] = max(0, min(self.work[WALKS] - frames, _ALLOWANCE + _LONGEST_BATCH))
        count = self.counts[arm]
        mean = self.means[arm]
        shift = self.earned - mean * frames
        # A new arm may refute the leader in a sea that is as it was. Change shows against an arm's
        # own past, or as a leap towards a clean channel, such as ends an outage.
        chance = 3 * self.noise * sqrt(frames + frames * frames // (count or 1)) + _collapse(mean)
        if (
            (count >= 4 and abs(shift) > chance)
            or (alarm and refuted and count + frames >= 8)
            or self.leader < self.harshest - _LEAP
            or self.age > _LONGEST_MEMORY
        ):
            if count + frames >= 32:  # a real change is worth the work
                self.work[WALKS] = 0
            self._start_again()
            return
        if leader != self.leader and self.age > 32:
            self.age = 32  # watch the new leader closely, and be slower to follow the next
            self.toll = min(self.toll + (6 if refuted else 1), 24)
        self.age = min(self.age + frames, 2 * _LONGEST_MEMORY)
        count += frames
        self.means[arm] = mean + (shift + (count >> 1)) // count
        self.counts[arm] = min(count, 4096)
        self._rate(arm)
        self.arm = _best(self.ratings, self.arms)
        if leader != self.leader or self.ratings[self.arm] < self.bar:
            self._plan()

    def _plan(self) -> None:
        """Rate the strategies that have a record, and those that could reach the bar."""
        goal = self.goal
        count = goal.count
        _clear(self.ratings, self.arms)
        bar = 0
        for i in range(count):
            d = (self.arm + i) % count  # the last winner first: it raises the bar soonest
            kept = 32768 - self.shape(d)
            peak = 0  # -1 once the ratings have peaked and fallen below the bar
            level = 1
            while level <= goal.levels:
                arm = (level - 1) * count + d
                if self.counts[arm]:
                    bar = max(bar, self._assess(arm) - _SLACK)
                elif peak >= 0 and goal.worth[level * kept + 32767 >> 15] + _FULL > bar:
                    rating = self._assess(arm)
                    bar = max(bar, rating - _SLACK)
                    # A user's table of utilities may have more than one peak.
                    past = rating < min(peak, bar) and isinstance(goal.utility, str)
                    peak = -1 if past else max(peak, rating)
                level += 1 + (level >> 7)
        self.bar = bar
        self.arm = _best(self.ratings, self.arms)

    def _assess(self, arm: int) -> int:
        """Model an arm whose distribution has been shaped, and return its rating."""
        level = arm // self.goal.count + 1
        self.sent = level * self.present
        self.walk(self.sent)
        both = expect(self.work, self.goal.worth, level, self.present)
        self.value = both & 32767
        self.noise = sqrt((both >> 15 << 12) + 16384)
        return self._rate(arm)

    def _rate(self, arm: int) -> int:
        goal = self.goal
        value = self.value
        count = self.counts[arm]
        if count:
            # Shrink the record towards the model, but by no more than luck could account for.
            off = self.means[arm] - value
            luck = self.noise * 40 // sqrt(count << 8)  # 2.5 standard errors
            doubted = min(off * _TRUST // (count + _TRUST), luck)
            value += off - max(doubted, -luck - _collapse(value) // count)
        if goal.price_milli:
            value -= goal.cost(goal, arm)
        self.ratings[arm] = value + _FULL
        return value + _FULL


def _collapse(worth: int) -> int:
    """Return what one frame whose decoding stalls early may lose: too rare for the deviation."""
    return 3 * worth >> 3
