"""The published policies: each scheme is judged by its own counts, with or without `Boundaries`."""

from modemtune.checks import whole
from modemtune.fixed import ONE, from_milli, log, sqrt, zeros
from modemtune.viper import const, micropython, ptr8, ptr16

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from modemtune.fixed import Random
    from modemtune.link.goal import Goal
    from modemtune.schemes import Schemes

_MAX_COUNT = const(1 << 17)  # both of a scheme's counts are halved on passing this
_LOG_HALF = const(1420)  # -ln(1 / 2), Q11
_HOPELESS = const(65535)


@micropython.viper
def _leaders(
    found: ptr16,
    count: int,
    allowed: ptr8,
    worth: ptr16,
    shortfall: ptr16,
    penalty: ptr16,
) -> int:
    """List the schemes that tie for the highest index; return how many."""
    best = -1
    ties = 0
    for scheme in range(count):
        if allowed[scheme]:
            index = 0
            if shortfall[scheme] != _HOPELESS:
                index = (1 << 17) + worth[scheme] - shortfall[scheme] - penalty[scheme]
            elif penalty[scheme] <= _LOG_HALF:
                index = 1
            if index > best:
                best = index
                ties = 0
            if index == best:
                found[ties] = scheme
                ties += 1
    return ties


@micropython.viper
def _viable(found: ptr16, count: int, allowed: ptr8, penalty: ptr16) -> int:
    """List the schemes at least half as viable as the most viable; return how many."""
    least = 65535
    for scheme in range(count):
        if allowed[scheme] and penalty[scheme] < least:
            least = penalty[scheme]
    listed = 0
    for scheme in range(count):
        if allowed[scheme] and penalty[scheme] <= least + _LOG_HALF:
            found[listed] = scheme
            listed += 1
    return listed


def upper_bound(successes: int, trials: int, extra: int, width: int) -> int:
    """Return p + width sqrt(p (1 - p) / (trials + extra)), at most 1, for p = successes / trials.

    Counts are in Q8, below 2**26; `width`, at most 8, and the result in Q12. Within 0.005.
    """
    scale = 0
    while trials >> scale >= 1 << 15:
        scale += 1
    p = ((successes >> scale << 15) - (successes >> scale)) // (trials >> scale)  # Q15
    # Two roots rather than one, because the variance of a long count is too small for Q30.
    root = sqrt(trials + extra << 4) << 3 if trials >> 18 else sqrt(trials + extra << 10)  # Q9
    spread = (sqrt(p * (32768 - p)) << 9) // root  # Q15
    return min(ONE, (p + 4 >> 3) + (spread * (width >> 2) >> 13))


class Published:
    def __init__(
        self,
        schemes: "Schemes",
        allowed: bytearray,
        random: "Random",
        goal: "Goal",
        beta_milli: "int | None",
        name: str,
        spread: int,
        span: int,
        papers: "tuple[int, int, int, int]",
    ) -> None:
        epsilon_milli, z_milli, slope_milli, learning_rate = papers
        self._rule = name.split("+")[0]
        self._worth, self._allowed, self._random = schemes.log_worth, allowed, random
        epsilon_milli = whole("epsilon_milli", epsilon_milli, 0, 1000)
        self._epsilon_milli = {"random": 1000, "eps-greedy": epsilon_milli}.get(self._rule, 0)
        self._z = from_milli(whole("z_milli", z_milli, 500, 8000))
        self._beta = ONE if beta_milli is None else from_milli(beta_milli)
        self._goal = goal
        self._delivered, self._lost = zeros("i", len(schemes)), zeros("i", len(schemes))
        self._shortfall = zeros("H", len(schemes))  # -ln(optimism by the counts), Q11
        self._found = zeros("H", len(schemes))
        self.memory = [random.state, goal.debt, self._delivered, self._lost, self._shortfall]
        self.boundaries = None
        if name != self._rule:
            from modemtune.link.boundaries import Boundaries

            if not schemes.bandwidth_hz:
                raise ValueError(f"policy {name} needs an OFDM grid, not a rate table")
            self.boundaries = Boundaries(schemes, spread, span, slope_milli, learning_rate)
            self._penalty = self.boundaries.penalty
            self.memory += [self.boundaries.edges, self._penalty]
        else:
            self._penalty = zeros("H", len(schemes))
        for scheme in range(len(schemes)):
            self._rank(scheme)

    def choose(self) -> int:
        if self._goal.debt[0] > 0:  # no published rule would keep a minimum delivery by itself
            return self._best(True)
        found, count, allowed = self._found, len(self._found), self._allowed
        if self._random.below(1000) < self._epsilon_milli:
            listed = _viable(found, count, allowed, self._penalty)
        else:
            listed = _leaders(found, count, allowed, self._worth, self._shortfall, self._penalty)
        return found[self._random.below(listed)]

    def favourite(self) -> int:
        return self._best(False)

    def _best(self, hopeful: bool) -> int:
        """Return the allowed scheme that the goal prefers, at its estimate or with some hope."""
        best = leader = -1
        for scheme in range(len(self._found)):
            if self._allowed[scheme]:
                mean = hope = self._frequency(scheme) << 3 or 1
                if hopeful:  # Laplace's rule, and two deviations
                    delivered = self._delivered[scheme] + 1 << 8
                    sent = delivered + (self._lost[scheme] + 1 << 8)
                    mean = upper_bound(delivered, sent, 256, 0) << 3 or 1
                    hope = upper_bound(delivered, sent, 256, 2 * ONE) << 3 or 1
                score = self._goal.score(scheme, mean, hope)
                if score > best:
                    best, leader = score, scheme
        return leader

    def observe(
        self, scheme: int, delivered: int, sent: int, age: int, snr_db: "int | None"
    ) -> None:
        if self._goal.floor:
            self._goal.count(delivered, sent)
        self._learn(scheme, delivered, sent - delivered)

    def hint(self, snr_db: "int | None", spread: int, span: int) -> None:
        """The published rules learn from outcomes alone."""

    def elapse(self, ms: int) -> None:
        """They never forget."""

    def _learn(self, scheme: int, delivered: int, lost: int) -> None:
        self._count(scheme, self._delivered[scheme] + delivered, self._lost[scheme] + lost)
        if self.boundaries:
            self.boundaries.learn(scheme, delivered * ONE // (delivered + lost))

    def _count(self, scheme: int, delivered: int, lost: int) -> None:
        while delivered + lost > _MAX_COUNT:
            delivered >>= 1
            lost >>= 1
        self._delivered[scheme] = delivered
        self._lost[scheme] = lost
        self._rank(scheme)

    def _rank(self, scheme: int) -> None:
        p = self._bound(scheme)
        shortfall = log(ONE) - log(p) >> 1 if p else _HOPELESS
        if 0 < p << 3 < self._goal.floor:  # behind every scheme that may be reliable enough
            shortfall = min(32768 + 4 * shortfall, _HOPELESS - 1)
        self._shortfall[scheme] = shortfall

    def _bound(self, scheme: int) -> int:
        delivered = self._delivered[scheme] << 8
        sent = delivered + (self._lost[scheme] << 8)
        if self._rule == "ucb":  # Agresti and Coull add z**2 trials, half of them successes
            half = (self._z >> 1) * self._z >> 16
            return upper_bound(delivered + half, sent + 2 * half, 0, self._z)
        if self._rule == "bayes-ucb":  # the mean and deviation of a Beta with a uniform prior
            return upper_bound(delivered + 256, sent + 512, 256, self._beta)
        return self._frequency(scheme)

    def _frequency(self, scheme: int) -> int:
        delivered = self._delivered[scheme]
        return delivered * ONE // max(1, delivered + self._lost[scheme])

    def _with_model(self, scheme: int, p: int) -> int:
        return p * self.boundaries.viability(scheme) >> 12 if self.boundaries else p

    def estimate(self, scheme: int) -> int:
        return self._with_model(scheme, self._frequency(scheme))

    def optimism(self, scheme: int) -> int:
        return self._with_model(scheme, self._bound(scheme))

    def evidence(self, scheme: int) -> "tuple[int, int]":
        return self._delivered[scheme] << 8, self._lost[scheme] << 8

    def absorb(
        self, tried: "Sequence[int]", delivered: "Sequence[int]", lost: "Sequence[int]"
    ) -> None:
        for scheme, good, bad in zip(tried, delivered, lost):
            if good >= 128 or bad >= 128:
                self._learn(scheme, good + 128 >> 8, bad + 128 >> 8)

    def reconsider(self) -> None:
        """Nothing to do: every choice scans every scheme."""
