"""Uncertainty over a channel model's parameters, held as 32 weighted draws from their posterior.

This is sequential Monte Carlo. Each outcome weighs the members, and when few are left with any
weight they are resampled. Metropolis moves against all the evidence then spread them out again,
one member after another, for as long as the outcome was news.
"""

from modemtune.checks import whole
from modemtune.fixed import draw, zeros
from modemtune.link import fitted as shared
from modemtune.link.estimator import Estimator
from modemtune.link.grid import fitted
from modemtune.link.odds import ODDS
from modemtune.link.tally import Tally, fade, find
from modemtune.viper import const, micropython, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from modemtune.fixed import Random
    from modemtune.link.interfaces import Model

# As in odds.py and tally.py: viper cannot use an imported constant
_MEMBERS = const(32)
_ROW = const(16)
_CENTRE = const(4096)
_TERM = const(5)
_CELL = const(3)

_KEYS = const(56)  # with evidence of their own
_WEIGHT = const(15)  # a member's last word; they add up to about _ONE
_ONE = const(4096)
_TRIAL = const(_MEMBERS * _ROW)  # a spare row for the move being tried
_NO_LIMIT = const(0x3FFFFFFF)
_GATE = const(2048)  # more energy than the less tried keys often win back
_LONGEST_MS = const(1 << 16)  # a longer pause forgets no more: `restart_ms` covers what it may do

# Words of `state`
SIZE = const(0)  # the parameters that are drawn and moved
CONTEXT = const(1)  # added to a scheme to make its key
_TURN = const(2)  # the member visited last
_WORK = const(3)  # due to be spent on moves
_RESERVE = const(4)  # work saved up
_UNFORGOTTEN = const(5)  # ms
_AGE = const(6)  # of the evidence, ms

# The budget of work, in predictions of one member for one key
_MOVES = const(10)  # tried on each visit to a member
_MOVE_COST = const(30)  # besides the terms that it reaches
_FOR_NEWS = const(18000)  # for an outcome that stirs the scores by a nat
_MOST_NEWS = const(2048)
_EARNED = const(400)  # at each packet
_SAVED = const(300000)


@micropython.viper
def _normal(bits: int) -> int:
    """Turn 15 random bits into a nearly normal number, in Q10."""
    return ((bits & 31) + (bits >> 5 & 31) + (bits >> 10 & 31) << 6) - 2976


@micropython.viper
def _propose(members: ptr16, at: int, size: int, dice: int, picks: int, noise: int) -> int:
    """Fill the trial row with a move of the member at `at`. Return the prior's rise in energy.

    One move in four draws a parameter afresh from its prior. The others go along the difference
    between two members, which follows the posterior's shape: differential evolution.
    """
    one = (picks & 31) * _ROW
    other = (picks >> 5 & 31) * _ROW
    picked = (picks >> 10) * size >> 6
    reach = 56 + (dice & 7) * (dice & 7) * 3  # Q8
    rise = 0
    for word in range(size):
        old = members[at + word] - _CENTRE
        if dice & 0x18:
            new = old + ((members[one + word] - members[other + word]) * reach >> 8)
            if word == picked:
                new += noise * reach * reach >> 17
        else:
            if word == picked:
                old = noise  # the prior's energy cancels
            new = old
        new = 4095 if new > 4095 else -4095 if new < -4095 else new
        members[_TRIAL + word] = _CENTRE + new
        rise += new * new - old * old >> 11
    return rise


@micropython.viper
def _list_terms(cells: ptr16, terms: ptr32) -> int:
    for cell in range(cells[0]):
        terms[cell * _TERM] = cells[cell * _CELL + 1]
        terms[cell * _TERM + 1] = cells[cell * _CELL + 2] + 2 >> 2
        terms[cell * _TERM + 2] = cells[cell * _CELL + 3] + 2 >> 2
    return cells[0]


@micropython.viper
def _accept(members: ptr16, source: int, at: int, terms: ptr32, count: int) -> object:
    for word in range(_WEIGHT):
        members[at + word] = members[source + word]
    for term in range(count):
        terms[term * _TERM + 3] = terms[term * _TERM + 4]
    return None


@micropython.viper
def _moments(members: ptr16, levels: ptr32) -> int:
    """Return the members' mean in Q15, and put their variance in Q30 after their levels."""
    mass = 0
    total = 0
    for i in range(_MEMBERS):
        weight = members[i * _ROW + _WEIGHT]
        mass += weight
        total += weight * levels[i]
    mean = (total << 7) // mass
    total = 0
    for i in range(_MEMBERS):
        apart = (levels[i] << 4) - (mean >> 3)
        total += members[i * _ROW + _WEIGHT] * (apart * apart >> 8)
    levels[_MEMBERS] = total // (mass >> 4) << 10
    return mean + 64


@micropython.viper
def _weigh(members: ptr16, levels: ptr32, base: int, gain: int) -> int:
    """Multiply each weight by `base` + `gain` x its level. Return how much weight has moved, in
    Q12, or its negative if the effective number of members has fallen to 0.6 of them.
    """
    total = 0
    for i in range(_MEMBERS):
        levels[i] = members[i * _ROW + _WEIGHT] * (base + gain * levels[i] >> 1) + 1
        total += levels[i]
    moved = 0
    squares = 0
    for i in range(_MEMBERS):
        weight = (
            (levels[i] << 2) // ((total >> 10) + 1) if total >> 17 else (levels[i] << 12) // total
        )
        change = weight - members[i * _ROW + _WEIGHT]
        moved += change if change > 0 else 0 - change
        squares += weight * weight
        members[i * _ROW + _WEIGHT] = weight
    return -1 - moved if squares * 19 > _ONE * _ONE else moved


@micropython.viper
def _resample(members: ptr16, copies: ptr32, dice: int) -> object:
    """Give each member as many places as its weight is worth: systematic resampling."""
    total = 0
    for i in range(_MEMBERS):
        total += members[i * _ROW + _WEIGHT]
    reached = dice * total >> 16
    for i in range(_MEMBERS):
        reached += members[i * _ROW + _WEIGHT] * _MEMBERS
        copies[i] = reached // total
        reached -= copies[i] * total
    source = 0
    for i in range(_MEMBERS):
        if copies[i] == 0:
            while copies[source] < 2:
                source += 1
            copies[source] -= 1
            for word in range(_WEIGHT):
                members[i * _ROW + word] = members[source * _ROW + word]
        members[i * _ROW + _WEIGHT] = _ONE // _MEMBERS
    return None


def new_terms() -> "array[int]":
    """Return room for the terms of a likelihood, which any number of ensembles can share."""
    return zeros("i", _TERM * _KEYS)


class Ensemble(Estimator):
    def __init__(self, model: "Model", random: "Random", terms: "array[int]", odds: int) -> None:
        """`odds`, in millionths, are those of its model. With 0 it waits for the link to change."""
        self._model, self._dice, self._terms = model, random.state, terms
        self.starts_dormant, self.birth = not odds, (min(odds or 1 << 20, 1_000_000) << 9) // 15625
        self._first_horizon_ms = 1000 * shared.FIRST_HORIZON_S
        self.restart_ms = min(1000 * fitted.CHANGE_S, 1 << 29)
        self._memory_ms = 1000 * fitted.MEMORY_S
        self.members = zeros("H", _TRIAL + _ROW)
        self.tally = Tally(_KEYS)
        self.state = zeros("i", 7)
        self.state[SIZE], self.state[_RESERVE] = whole("a model's size", model.size, 1, 8), _SAVED
        self._levels = zeros("i", _MEMBERS + 1)  # of the last prediction, and their variance
        self._mean = self.variance = 0
        self.memory = [self.members, self.tally.cells, self.state]
        for word in range(len(self.members)):
            self.members[word] = _CENTRE
        self.restart()

    def restart(self) -> None:
        members = self.members
        for member in range(_MEMBERS):
            for word in range(self.state[SIZE]):
                members[member * _ROW + word] = _CENTRE + _normal(draw(self._dice))
            members[member * _ROW + _WEIGHT] = _ONE // _MEMBERS
        self.tally.cells[0] = self.state[_WORK] = self.state[_AGE] = 0
        self.refit()

    def refit(self) -> None:
        """Let the model take in every member anew, and move each one against the evidence."""
        for member in range(_MEMBERS):
            self._model.fit(self.members, member * _ROW, self._terms, 0, 0)
        if self.tally.cells[0]:
            self._refine(_FOR_NEWS >> 1)

    def predict(self, scheme: int) -> int:
        self._model.predict(self.members, scheme + self.state[CONTEXT], self._levels)
        self._mean = _moments(self.members, self._levels)
        self.variance = self._levels[_MEMBERS]
        return self._mean

    def learn(self, scheme: int, delivered: int, packets: int, clear: int, say: int) -> int:
        cells, key = self.tally.cells, scheme + self.state[CONTEXT]
        at = find(cells, key)
        known = cells[at + 1] + cells[at + 2] if at else 0
        if delivered:
            moved = _weigh(self.members, self._levels, 128, 256)
            self.tally.add(key, packets, 0)
        else:  # an outage would have lost it whatever the parameters
            base = ((256 - clear) * (32768 - self._mean) >> 7) + (clear * 511 >> 1)
            moved = _weigh(self.members, self._levels, base, -clear)
            self.tally.add(key, 0, packets * clear >> 8)
        if moved < 0:
            moved = -moved
            _resample(self.members, self._levels, draw(self._dice))
        # News is weight that has moved, and a key that is little known: all members may be wrong.
        news = (moved * moved >> 13) + 512 - (known << 9) // (known + packets)
        news = news if news < _MOST_NEWS else _MOST_NEWS
        self._refine(news * _FOR_NEWS >> 11, say)
        return news

    def _refine(self, work: int, say: int = _ONE) -> None:
        state = self.state
        if state[_RESERVE] < _SAVED:
            state[_RESERVE] += _EARNED * say >> 12
        work = work * say >> 12
        work = work if work < state[_RESERVE] else state[_RESERVE]
        state[_RESERVE] -= work
        state[_WORK] += work
        if state[_WORK] > 0:
            count = _list_terms(self.tally.cells, self._terms)
            while state[_WORK] > 0:
                state[_TURN] = (state[_TURN] + 1) % _MEMBERS
                state[_WORK] -= self._visit(state[_TURN] * _ROW, count)

    def _visit(self, at: int, count: int) -> int:
        """Try to move one member. Return the work that it took."""
        members, terms, model = self.members, self._terms, self._model
        dice, size = self._dice, self.state[SIZE]
        model.fit(members, at, terms, count, _NO_LIMIT)
        _accept(members, at, at, terms, count)
        work = (_MOVES + 1) * _MOVE_COST + count
        for _ in range(_MOVES):
            luck = draw(dice)
            rise = _propose(members, at, size, luck, draw(dice), _normal(draw(dice)))
            allowance = ODDS[luck >> 8] - rise  # Metropolis: -ln of a uniform number
            excess = model.fit(members, _TRIAL, terms, count, allowance + _GATE) - allowance
            if excess < 0:
                _accept(members, _TRIAL, at, terms, count)
            work += count if excess <= _GATE else count >> 2  # or it stopped early
        return work

    def elapse(self, ms: int) -> int:
        """Forget, in steps large enough for the counts to resolve."""
        state = self.state
        ms = ms if ms < _LONGEST_MS else _LONGEST_MS
        state[_UNFORGOTTEN] += ms
        state[_AGE] += ms
        if state[_UNFORGOTTEN] > self._memory_ms >> 5:
            state[_UNFORGOTTEN] -= self._memory_ms >> 5
            fade(self.tally.cells, _ONE - (_ONE >> 5))
            state[_AGE] -= state[_AGE] >> 5
        return self._first_horizon_ms + state[_AGE]
