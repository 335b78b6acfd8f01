"""Toni and Frossard's policies, which learn each strategy alone from an asymptotic prior.

The prior counts as one observation. Bayes-UCB's sigma is the uncertainty of the mean: the
standard deviation of the rewards, the prior's variance included, over the root of their number.
"""

from modemtune.fixed import from_milli, log, sqrt, zeros
from modemtune.irsa import evolution
from modemtune.irsa.goal import FULL
from modemtune.irsa.wide import scale
from modemtune.viper import const, micropython, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from modemtune.fixed import Random
    from modemtune.irsa.goal import Goal
    from modemtune.irsa.interfaces import Block

_MEMORY = const(4096)  # past this many frames an arm's mean moves at a constant rate
_MAX_FRAMES = const(1 << 29)
_LIFT = const(32768)  # the greatest cost, so that no index is negative


@micropython.viper
def _best(means: ptr32, spreads: ptr16, costs: ptr16, arms: int, width: int, draw: int) -> int:
    """Return the arm with the greatest index; the 15 random bits of `draw` settle ties."""
    best = -1
    ties = 0
    chosen = 0
    for arm in range(arms):
        index = (means[arm] >> 14) + _LIFT - costs[arm] + (spreads[arm] * width >> 10)
        if index > best:
            best = index
            ties = 0
            chosen = arm
        if index == best:
            ties += 1
    skip = (ties & 32767) * draw >> 15
    while skip:
        chosen += 1
        index = (means[chosen] >> 14) + _LIFT - costs[chosen] + (spreads[chosen] * width >> 10)
        if index == best:
            skip -= 1
    return chosen


class PaperPolicy:
    revision = 2

    def __init__(
        self, goal: "Goal", random: "Random", rule: str, prior: str, beta_milli: int
    ) -> None:
        self.goal = goal
        self.random = random
        self.rule = rule
        self.beta = 0 if rule in ("greedy", "asymptotic") else from_milli(beta_milli)
        self.thresholds = None
        if prior == "threshold":
            if not goal.cancellation:
                raise ValueError("the threshold prior needs a receiver with cancellation")
            self.thresholds = [evolution.threshold(goal.terms, d) for d in range(goal.count)]
        self.counts = zeros("H", 0)
        self.frames = zeros("i", 1)  # the paper's t
        self.resize()

    def memory(self) -> "list[Block]":
        blocks: list[Block] = [self.frames, self.random.state]
        by_arm = self.means, self.variances, self.counts, self.spreads
        return blocks + [memoryview(block)[: self.arms] for block in by_arm]

    def resize(self) -> None:
        """Start again from the prior: what an arm earned among other sources says nothing now."""
        goal = self.goal
        self.arms = arms = goal.levels * goal.count
        if arms > len(self.counts):
            self.means = zeros("i", arms)  # worth, Q28
            self.variances = zeros("i", arms)  # of one frame's worth, Q28
            self.counts = zeros("H", arms)
            self.spreads = zeros("H", arms)  # what the index adds per unit of width, Q14
            self.costs = zeros("H", arms)
        self.frames[0] = 1
        for arm in range(arms):
            self._start(arm, arm // goal.count + 1, arm % goal.count)

    def _start(self, arm: int, level: int, d: int) -> None:
        """Set mean U(K p) and variance K p (1 - p) U'(K p) ** 2, the paper's expansion."""
        goal = self.goal
        sent = level * goal.senders
        if self.thresholds:
            p = 32768 if sent << 12 < self.thresholds[d] * goal.slots else 0
        else:
            p = evolution.success(goal.terms, d, sent, goal.slots, goal.cancellation)
        expected = level * p >> 3  # Q12
        if goal.logarithmic:
            mean = scale(log(expected + 4096) - log(4096), FULL, goal.unit)
            slope = scale(scale(1 << 24, FULL, goal.unit), 256, expected + 4096)  # worth, Q8
        else:
            below = min(expected >> 12, level - 1)
            slope = goal.worth[below + 1] - goal.worth[below]
            mean = goal.worth[below] + (slope * (expected - (below << 12)) >> 12)
            slope <<= 8
        of_one = scale(p * (32768 - p), slope, 1 << 22)  # in full, since either may be tiny
        variance = scale(scale(of_one, level, 16), slope, 1 << 20)
        self.costs[arm] = goal.cost(arm)
        self._set(arm, 1, mean << 14, variance)

    def _set(self, arm: int, count: int, mean: int, variance: int) -> None:
        self.counts[arm] = count
        self.means[arm] = mean
        self.variances[arm] = variance
        self.spreads[arm] = sqrt((1 << 28 if self.rule == "ucb" else variance) // count)

    def width(self) -> int:
        """Return what multiplies the spreads, Q10: beta, times sqrt(2 ln t) in utility for UCB."""
        if self.rule != "ucb":
            return self.beta >> 2
        root = sqrt(log(self.frames[0]) << 11)  # Q11
        return min(scale(root, self.beta, 2 * self.goal.unit), 65535)

    def choose(self) -> int:
        draw = self.random.word() >> 1
        return _best(self.means, self.spreads, self.costs, self.arms, self.width(), draw)

    def learn(self, arm: int, decoded: "Sequence[int]", total: int, worth: int) -> None:
        if self.rule == "asymptotic":
            return
        self.frames[0] = min(self.frames[0] + 1, _MAX_FRAMES)
        count = min(self.counts[arm] + 1, _MEMORY)
        surprise = (worth << 14) - self.means[arm]
        square = (abs(surprise) + 8192 >> 14) ** 2
        variance = self.variances[arm]  # Welford's update, as a running mean
        variance += (square - square // count - variance) // count
        self._set(arm, count, self.means[arm] + surprise // count, variance)
