"""Bayes-UCB over three views of the link, each weighted by how well it has predicted."""

from modemtune.fixed import decay, from_milli, sqrt, zeros
from modemtune.link.goal import Goal
from modemtune.link.table import priors
from modemtune.link.table.lattice import MEAN, SQUARE
from modemtune.link.table.view import CERTAIN, CLEAR, CREDIT, View
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from modemtune.link.tuner import LinkTuner

_ONE = const(4096)

# Words of `_state`
_LEADER = const(0)  # the scheme with the best score at the last search
_WINNING = const(1)  # whether the last report was its delivery, and no reason to search
_WAITED = const(2)  # choices since the last search
_IN_FLIGHT = const(3)  # uncertainty that packets not yet reported on will settle, Q12
_CLOCK = const(4)  # packets since the last step of time
_LOSSES = const(5)  # in a row, up to _SILENCE
_SWEEP = const(6)  # twice the scheme to try next in a silence
_SPARE = const(7)  # what old reports have left of a packet, Q12

_STEP = const(4)  # packets
_MOST_AT_ONCE = const(32)  # of a batch's packets go through the views; the rest are only counted
_AGEING = const(16)  # the rate at which a report's age shrinks it, Q12 a choice
_SILENCE = const(64)  # losses in a row, after which every other packet tries each scheme in turn
_PATIENCE = const(6)  # choices between searches while all goes well
_SETTLED = const(410)  # the leader's `_unknown` below which it can go well
_CAUTION = const(710)  # how much trials in flight narrow the bonus, Q8
_LANDING = const(230)  # the share of them still expected after a search, Q8


class Table:
    def __init__(self, tuner: "LinkTuner", floor_milli: int, beta_milli: "int | None") -> None:
        schemes = tuner.schemes
        self._worth, self._allowed = schemes.log_worth, tuner.allowed
        self._goal = Goal(schemes.log_worth, floor_milli)
        self._boldness = _ONE if beta_milli is None else from_milli(beta_milli)
        self.views = [View(priors.shape(schemes, temper), temper) for temper in priors.TEMPERS]
        self._state = zeros("i", 8)
        self._state[_SPARE] = _ONE - 1  # so that the first report counts
        # For each scheme, the share of an outcome's variance that more packets would remove, Q12
        self._unknown = zeros("H", len(schemes))
        self._clear = self._beta = self._mean = self._variance = 0  # within a search
        self.memory = [self._state, self._unknown, self._goal.deficit]
        for view in self.views:
            self.memory += view.memory

    def reconsider(self) -> None:
        self._state[_WINNING] = 0

    def _poll(self) -> None:
        """Share out the say. A view that blames an outage has little: no choice helps in one."""
        total, credits, self._clear, self._beta = 1, 1, 0, 0
        for view in self.views:
            credit, clear = view.standing[CREDIT], view.standing[CLEAR]
            view.say = (credit * clear >> 12) * clear >> 12
            total += view.say
            credits += credit
            self._clear += credit * clear
        self._clear //= credits
        for view in self.views:
            view.say = (view.say << 12) // total
            self._beta += view.say * view.temper.beta >> 12

    def _index(self, scheme: int, crowding: int) -> int:
        """Return a scheme's optimistic delivery, outages aside, in Q12. Note its mean and variance.

        One packet, and h more if it arrives, are as good as a known probability of
        m + h v / (1 + h m). That look ahead sees what a small chance of a good scheme is worth.
        """
        mean = square = far_mean = far_square = 0
        for view in self.views:
            view.predict(scheme)
            first, second = view.say * view.forecast[MEAN], view.say * view.forecast[SQUARE]
            mean += first
            square += second
            far_mean += (first >> 12) * view.temper.horizon  # Q15
            far_square += (second >> 12) * view.temper.horizon  # Q18
        self._mean = mean = mean >> 12
        self._variance = variance = square - mean * mean if square > mean * mean else 0  # Q30
        gain = far_square - ((far_mean >> 7) * mean >> 5)
        bonus = (gain << 6) // (crowding + (far_mean >> 3)) if gain > 0 else 0
        bonus += sqrt(variance >> 6) * self._beta // crowding
        index = (mean >> 3) + 1 + (bonus * (self._boldness >> 4) >> 8)
        return index if index < _ONE else _ONE

    def estimate(self, scheme: int) -> int:
        self.optimism(scheme)
        return self._mean * self._clear >> 15

    def optimism(self, scheme: int) -> int:
        self._poll()
        return self._index(scheme, _ONE) * self._clear >> 12

    def choose(self) -> int:
        state = self._state
        winning, state[_WINNING] = state[_WINNING], 0
        if winning and state[_WAITED] + 1 < _PATIENCE and self._allowed[state[_LEADER]]:
            state[_WAITED] += 1
            return state[_LEADER]
        state[_WAITED] = 0
        if state[_LOSSES] == _SILENCE:
            state[_SWEEP] = sweep = (state[_SWEEP] + 1) % (2 * len(self._worth))
            if not sweep & 1 and self._allowed[sweep >> 1]:
                return sweep >> 1
        self._poll()
        # Do not pile up trials of one question before its first answer is in.
        crowding = _ONE + (state[_IN_FLIGHT] * _CAUTION >> 8)
        best, start, count = -1, state[_LEADER], len(self._worth)
        for turn in range(start, start + count):  # the old leader first, to rule out the slow
            scheme = turn % count
            if self._allowed[scheme] and self._worth[scheme] > best:
                score = self._goal.score(scheme, self._index(scheme, crowding))
                if score > best:
                    best, state[_LEADER], mean = score, scheme, self._mean
                    unknown = self._variance // ((mean * (32768 - mean) >> 12) + 1)
        self._unknown[state[_LEADER]] = unknown = unknown if unknown < _ONE else _ONE
        state[_IN_FLIGHT] = (state[_IN_FLIGHT] * _LANDING >> 8) + unknown
        return state[_LEADER]

    def observe(self, scheme: int, delivered: int, lost: int, age: int) -> None:
        state, sent = self._state, delivered + lost
        share = delivered * _ONE // sent
        few = sent if sent < _MOST_AT_ONCE else _MOST_AT_ONCE
        in_flight = state[_IN_FLIGHT] - self._unknown[scheme] * few
        state[_IN_FLIGHT] = in_flight if in_flight > 0 else 0
        if age:
            sent = sent * (decay(min(age, 8192) * _AGEING) >> 3) + state[_SPARE]
            sent, state[_SPARE] = sent >> 12, sent & 4095
            few = sent if sent < few else few
        if self._goal.floor:
            self._goal.count(share, few)
        for packet in range(few):
            self._learn(scheme, _spread(packet, share))
        if sent > few:
            for view in self.views:
                view.count(scheme, (sent - few) * share >> 4, (sent - few) * (_ONE - share) >> 4)
        settled = scheme == state[_LEADER] and self._unknown[scheme] < _SETTLED
        state[_WINNING] = settled and delivered == 1 and not lost

    def _learn(self, scheme: int, delivered: int) -> None:
        self._state[_CLOCK] = clock = (self._state[_CLOCK] + 1) % _STEP
        losses = self._state[_LOSSES]
        self._state[_LOSSES] = 0 if delivered else losses + (losses < _SILENCE)
        total = 0
        for view in self.views:
            if not clock:
                view.drift()
            view.standing[CREDIT] *= view.learn(scheme, delivered)
            total += view.standing[CREDIT]
        scale = total // CERTAIN + 1
        for view in self.views:
            view.standing[CREDIT] = view.standing[CREDIT] // scale + 1

    def evidence(self, scheme: int) -> "tuple[int, int]":
        return max((view.packets(scheme) for view in self.views), key=sum)

    def absorb(
        self, tried: "Sequence[int]", delivered: "Sequence[int]", lost: "Sequence[int]"
    ) -> None:
        for view in self.views:
            view.restart()
        self._goal.deficit[0] = self._state[_IN_FLIGHT] = self._state[_LOSSES] = 0
        # The schemes take turns, or their differences would pass for changes of the link.
        for turn in range(_MOST_AT_ONCE):
            for scheme, good, bad in zip(tried, delivered, lost):
                if turn << 8 < good + bad - 128:
                    self._learn(scheme, _spread(turn, good * _ONE // (good + bad)))
        for view in self.views:
            for scheme, good, bad in zip(tried, delivered, lost):
                view.recount(scheme, good, bad)
        self.reconsider()


def _spread(packet: int, share: int) -> int:
    """Return whether a packet of a batch arrived, if its `share`, in Q12, were spread evenly."""
    return (packet * share + 2048 & 4095) + share >> 12
