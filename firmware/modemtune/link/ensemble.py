"""Uncertainty over a channel model's parameters, held as 32 draws from their posterior.

Each report weighs the members; one that falls too far behind is replaced by a copy of the best.
Metropolis moves against the evidence then spread them out again, one member after another.
"""

from modemtune.fixed import draw, zeros
from modemtune.link.odds import ODDS
from modemtune.viper import const, micropython, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from modemtune.fixed import Random
    from modemtune.link.interfaces import Model

# As in odds.py and evidence.py: viper cannot use an imported constant
_MEMBERS = const(32)
_ROW = const(16)
_CENTRE = const(4096)
_TERM = const(5)
_CELLS = const(56)

_DEBT = const(15)  # a member's last word: -ln(weight), Q10
_MAX_DEBT = const(7000)
_TRIAL = const(_MEMBERS * _ROW)  # a spare row for the move being tried
_SHELVED = const(8)  # a power of two
_NO_LIMIT = const(0x3FFFFFFF)

_MOVES = const(10)  # tried on each visit to a member
_REDRAWS = const(96)  # of 256 moves draw one parameter from its prior,
_JUMPS = const(21)  # these shift one parameter, and the rest follow the members' spread
_LEAST_REACH = const(72)  # of a move, Q8
_REACH_STEP = const(4)
_GATE = const(2105)  # more energy than the less tried schemes often win back
_MOVE_COST = const(28)  # in predictions, besides the terms that the move reaches


@micropython.viper
def _normal(bits: int) -> int:
    """Turn 15 random bits into a nearly normal number, in Q10."""
    return ((bits & 31) + (bits >> 5 & 31) + (bits >> 10 & 31) << 6) - 2976


@micropython.viper
def _propose(
    members: ptr16, at: int, size: int, slopes: ptr16, slack: int, dice: int, picks: int, noise: int
) -> int:
    """Fill the trial row with a move of the member at `at`. Return the prior's rise in energy.

    `slopes` is g, the gradient at the most tried scheme, and `slack` is |g|**2 plus the variance
    that its packets leave, in Q8. A jump s becomes s - g (g . s) / slack: it gives up the part
    that those packets would refute, and slides along what they leave open.
    """
    one = (picks & 31) * _ROW
    other = (picks >> 5 & 31) * _ROW
    picked = (picks >> 10) * size >> 6
    reach = _LEAST_REACH + (dice & 7) * (dice & 7) * _REACH_STEP
    kind = dice & 0xF8
    jump = noise * reach >> 7
    along = (slopes[picked] - 32768) * jump // slack
    rise = 0
    for word in range(size):
        old = members[at + word] - _CENTRE
        if kind < _REDRAWS:
            if word == picked:
                old = noise  # the prior's energy cancels
            new = old
        elif kind < _REDRAWS + _JUMPS:
            new = old - ((slopes[word] - 32768) * along >> 8)
            if word == picked:
                new += jump
        else:  # differential evolution
            new = old + ((members[one + word] - members[other + word]) * reach >> 8)
            if word == picked:
                new += jump * reach >> 10
        new = 4095 if new > 4095 else -4095 if new < -4095 else new
        members[_TRIAL + word] = _CENTRE + new
        rise += new * new - old * old >> 11
    return rise


@micropython.viper
def _slack(slopes: ptr16, size: int, terms: ptr32) -> int:
    """Return |g|**2 plus the variance of ln p that the first term leaves, in Q8."""
    delivered = terms[1] + 32
    lost = terms[2] + 32
    slack = (lost << 14) // delivered // (delivered + lost) + 1
    for word in range(size):
        slack += (slopes[word] - 32768) * (slopes[word] - 32768) >> 8
    return slack


@micropython.viper
def _list_terms(cells: ptr16, terms: ptr32, trust: int) -> int:
    """Make a term of each cell, tempered so that it counts for less than `trust` packets."""
    used = cells[5 * _CELLS]
    for cell in range(used):
        delivered = cells[cell + _CELLS]
        lost = cells[cell + 2 * _CELLS]
        share = (trust << 18) // ((trust - 1 << 8) + delivered + lost)  # Q10
        terms[cell * _TERM] = cells[cell]
        terms[cell * _TERM + 1] = delivered * share + 2048 >> 12
        terms[cell * _TERM + 2] = lost * share + 2048 >> 12
    return used


@micropython.viper
def _accept(members: ptr16, source: int, at: int, terms: ptr32, count: int) -> object:
    for word in range(_DEBT):
        members[at + word] = members[source + word]
    for term in range(count):
        terms[term * _TERM + 3] = terms[term * _TERM + 4]
    return None


@micropython.viper
def _repeat(source: ptr16, target: ptr16, count: int) -> object:
    """Fill `count` members with the first _SHELVED of `source`, over and over."""
    for word in range(count * _ROW):
        target[word] = source[word & _SHELVED * _ROW - 1]
    return None


@micropython.viper
def _weigh(members: ptr16, levels: ptr32, delivered: int, lost: int, odds: ptr16) -> int:
    """Charge each member for a report, in Q6. Return how much they differed over it, in Q10."""
    least = _NO_LIMIT
    for i in range(_MEMBERS):
        level = levels[i]
        cost = delivered * odds[level] + lost * odds[255 - level] >> 6
        levels[i] = cost
        if cost < least:
            least = cost
    mean = 0
    lightest = _NO_LIMIT
    for i in range(_MEMBERS):
        cost = levels[i] - least
        debt = members[i * _ROW + _DEBT] + (cost if cost < 8192 else 8192)
        members[i * _ROW + _DEBT] = debt
        if debt < lightest:
            lightest = debt
        cost = cost if cost < 2048 else 2048
        levels[i] = cost
        mean += cost
    mean >>= 5
    spread = 0
    heaviest = 0
    for i in range(_MEMBERS):
        debt = members[i * _ROW + _DEBT] - lightest
        members[i * _ROW + _DEBT] = debt
        if debt > heaviest:
            heaviest = debt
        spread += levels[i] - mean if levels[i] > mean else mean - levels[i]
    for i in range(_MEMBERS if heaviest > _MAX_DEBT else 0):
        at = i * _ROW
        if members[at + _DEBT] > _MAX_DEBT:
            best = at
            for j in range(_MEMBERS):
                if members[j * _ROW + _DEBT] < members[best + _DEBT]:
                    best = j * _ROW
            if members[best + _DEBT] + 710 < members[at + _DEBT]:
                members[best + _DEBT] += 710  # the two share one weight: ln 2
                for word in range(_ROW):
                    members[at + word] = members[best + word]
    return spread >> 5


class Ensemble:
    def __init__(self, model: "Model", random: "Random") -> None:
        self._model, self._dice = model, random.state
        self.members = zeros("H", _TRIAL + _ROW)
        self.turn = zeros("i", 2)  # the member visited last, and the predictions left to spend
        # Terms while members are moved; every member's level for one scheme at other times.
        self._scratch = zeros("i", _TERM * _CELLS)
        self._slopes = zeros("H", 8)
        for word in range(len(self.members)):
            self.members[word] = 0 if word % _ROW == _DEBT else _CENTRE
        self.redraw(_MEMBERS)
        self.shelf = self.members[: _SHELVED * _ROW]

    def redraw(self, count: int) -> None:
        """Draw the members that are next to be visited from the prior."""
        members, model = self.members, self._model
        for member in range(count):
            at = (self.turn[0] + 1 + member) % _MEMBERS * _ROW
            for word in range(model.size):
                members[at + word] = _CENTRE + _normal(draw(self._dice))
            model.fit(members, at, self._scratch, 0, 0)

    def shelve(self) -> None:
        """Keep a few members as they are now, in case what follows is only an outage."""
        _repeat(self.members, self.shelf, _SHELVED)

    def unshelve(self) -> None:
        _repeat(self.shelf, self.members, _MEMBERS)

    def predict(self, scheme: int) -> "array[int]":
        """Return every member's level for a scheme, in a buffer that any other call reuses."""
        self._model.predict(self.members, scheme, self._scratch)
        return self._scratch

    def weigh(self, delivered: int, lost: int) -> int:
        """Weigh the members by packets, in Q6, of the scheme just predicted.

        Return how much they disagreed: about 1024 if half of them were refuted.
        """
        return _weigh(self.members, self._scratch, delivered, lost, ODDS)

    def refine(self, cells: "array[int]", trust: int, predictions: int) -> None:
        """Move members for as long as a budget of predictions lasts."""
        turn = self.turn
        turn[1] += predictions
        if turn[1] > 0:
            count = _list_terms(cells, self._scratch, trust)
            while turn[1] > 0:
                turn[0] = (turn[0] + 1) % _MEMBERS
                turn[1] -= self._visit(turn[0] * _ROW, count)

    def _visit(self, at: int, count: int) -> int:
        """Try to move one member. Return the work that it took, in predictions."""
        members, terms, slopes = self.members, self._scratch, self._slopes
        model, dice, size = self._model, self._dice, self._model.size
        members[at + _DEBT] >>= 1  # the moves take in the reports that it was weighed by
        model.fit(members, at, terms, count, _NO_LIMIT)
        _accept(members, at, at, terms, count)
        model.gradient(members, at, terms[0] if count else 0, slopes)
        slack = _slack(slopes, size, terms) if count else _NO_LIMIT
        work = (_MOVES + 2) * _MOVE_COST + count
        for _ in range(_MOVES):
            luck = draw(dice)
            rise = _propose(members, at, size, slopes, slack, luck, draw(dice), _normal(draw(dice)))
            allowance = ODDS[luck >> 8] - rise  # Metropolis: -ln of a uniform number
            excess = model.fit(members, _TRIAL, terms, count, allowance + _GATE) - allowance
            if excess < 0:
                _accept(members, _TRIAL, at, terms, count)
            work += count if excess <= _GATE else count >> 2  # or it stopped early
        return work
