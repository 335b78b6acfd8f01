"""Uncertainty over a channel model's parameters, held as 32 draws from their posterior.

Each report weighs the members; one that falls too far behind is replaced by a copy of the best.
Metropolis moves against the evidence then spread them out again, one member after another.
"""

from modemtune.fixed import draw, zeros
from modemtune.link.odds import SURPRISE
from modemtune.viper import const, micropython, ptr16

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from modemtune.fixed import Random
    from modemtune.link.interfaces import Model

MEMBERS = const(32)
_ROW = const(16)
_CENTRE = const(4096)
_DEBT = const(15)  # a member's last word: -ln(weight), Q10
_TRIAL = const(MEMBERS * _ROW)  # a spare row for the move being tried
_CELLS = const(56)  # as in evidence.py
_FIRST_CELLS = const(5)  # most bad moves are caught by the most tried schemes alone
_MOVES = const(4)  # tried on each visit to a member
_OVERHEAD = const(16)  # what a move costs besides its predictions, in predictions
_NO_LIMIT = const(0x3FFFFFFF)


@micropython.viper
def _propose(
    members: ptr16, at: int, size: int, dice: int, noise: int, picked: int, fresh: int
) -> int:
    """Fill the trial row. Return the prior's rise in energy, Q10, doubled, plus 1 if bold."""
    noise = ((noise & 31) + (noise >> 5 & 31) + (noise >> 10 & 31) << 6) - 2976  # nearly normal
    one = (picked & 31) * _ROW
    other = (picked >> 5 & 31) * _ROW
    picked = (picked >> 10) * size >> 6
    reach = 64 + (dice & 7) * (dice & 7) * 4  # a quarter to one, Q8
    dice >>= 8
    redraw = fresh >= 0 or dice < 51
    bold = redraw or dice < 102
    if fresh >= 0:
        picked = fresh
    rise = 0
    for word in range(size):
        old = members[at + word] - _CENTRE
        if not bold:  # differential evolution: the members' own spread gives the step
            new = old + ((members[one + word] - members[other + word]) * reach >> 8)
            if word == picked:
                new += noise * reach * reach >> 17
        elif word != picked:
            new = old
        elif redraw:  # a draw from the prior, whose energy then cancels
            new = noise
            old = noise
        else:
            new = old + (noise * reach >> 7)
        new = 4095 if new > 4095 else -4095 if new < -4095 else new
        members[_TRIAL + word] = _CENTRE + new
        rise += new * new - old * old >> 11
    return rise * 2 + int(bold)


@micropython.viper
def _descend(members: ptr16, size: int, gradient: ptr16, excess: int) -> int:
    """Take the trial row one Newton step towards lowering f by `excess`, in Q10.

    Return the prior's rise in energy.
    """
    norm = 6500  # damping, Q16
    for word in range(size):
        slope = gradient[word] - 32768
        norm += slope * slope
    rise = 0
    for word in range(size):
        old = members[_TRIAL + word] - _CENTRE
        new = old - (gradient[word] - 32768) * excess // (norm >> 8)
        new = 4095 if new > 4095 else -4095 if new < -4095 else new
        members[_TRIAL + word] = _CENTRE + new
        rise += new * new - old * old >> 11
    return rise


@micropython.viper
def _temper(cells: ptr16, weights: ptr16, trust: int) -> int:
    """Weigh each cell's counts, in Q6, so that together they stay below `trust` packets."""
    used = cells[5 * _CELLS]
    for cell in range(used):
        delivered = cells[cell + _CELLS]
        lost = cells[cell + 2 * _CELLS]
        share = (trust << 18) // ((trust - 1 << 8) + delivered + lost)  # Q10
        weights[2 * cell] = delivered * share + 2048 >> 12
        weights[2 * cell + 1] = lost * share + 2048 >> 12
    return used


@micropython.viper
def _energy(levels: ptr16, weights: ptr16, first: int, count: int, surprise: ptr16) -> int:
    """Return -ln(likelihood) of `count` cells, in Q10."""
    energy = 0
    first <<= 1
    for i in range(count):
        level = levels[i]
        energy += weights[first] * surprise[level] + weights[first + 1] * surprise[255 - level] >> 6
        first += 2
    return energy


@micropython.viper
def _copy(members: ptr16, source: int, target: int) -> object:
    for word in range(_DEBT):
        members[target + word] = members[source + word]
    return None


@micropython.viper
def _weigh(members: ptr16, levels: ptr16, delivered: int, lost: int, surprise: ptr16) -> int:
    """Charge each member for a report, in Q6. Return how much they differed over it, in Q10."""
    least = _NO_LIMIT
    for i in range(MEMBERS):
        cost = delivered * surprise[levels[i]] + lost * surprise[255 - levels[i]] >> 6
        if cost < least:
            least = cost
    mean = 0
    lightest = _NO_LIMIT
    for i in range(MEMBERS):
        cost = (delivered * surprise[levels[i]] + lost * surprise[255 - levels[i]] >> 6) - least
        debt = members[i * _ROW + _DEBT] + (cost if cost < 8192 else 8192)
        members[i * _ROW + _DEBT] = debt
        if debt < lightest:
            lightest = debt
        cost = cost if cost < 2048 else 2048
        levels[i] = cost
        mean += cost
    mean >>= 5
    spread = 0
    for i in range(MEMBERS):
        members[i * _ROW + _DEBT] -= lightest
        spread += levels[i] - mean if levels[i] > mean else mean - levels[i]
    for i in range(MEMBERS):
        at = i * _ROW
        if members[at + _DEBT] > 2000:
            best = at
            for j in range(MEMBERS):
                if members[j * _ROW + _DEBT] < members[best + _DEBT]:
                    best = j * _ROW
            if members[best + _DEBT] + 710 < members[at + _DEBT]:
                members[best + _DEBT] += 710  # the two share one weight: ln 2
                for word in range(_ROW):
                    members[at + word] = members[best + word]
    return spread >> 5


class Ensemble:
    def __init__(self, model: "Model", random: "Random") -> None:
        self._model, self._random = model, random
        self.members = zeros("H", _TRIAL + _ROW)
        self.turn = zeros("i", 2)  # the member to visit next, and the predictions left to spend
        self.levels = zeros("H", _CELLS)
        self._weights = zeros("H", 2 * _CELLS)
        self._gradient = zeros("H", 8)
        self._scheme = zeros("H", 1)
        for word in range(len(self.members)):
            self.members[word] = 0 if word % _ROW == _DEBT else _CENTRE
        self.redraw(256)

    def redraw(self, share: int) -> None:
        """Draw a share of the members, in Q8, from the prior."""
        members, model = self.members, self._model
        for member in range(MEMBERS):
            if self._random.word() >> 8 < share:
                for word in range(model.size):
                    _propose(members, member * _ROW, model.size, 0, self._random.word(), 0, word)
                    members[member * _ROW + word] = members[_TRIAL + word]
                model.prepare(members, member * _ROW)

    def predict(self, scheme: int) -> None:
        """Put every member's prediction for a scheme in `levels`."""
        self._scheme[0] = scheme
        self._model.predict(self.members, 0, _ROW, self._scheme, 0, MEMBERS, self.levels)

    def weigh(self, delivered: int, lost: int) -> int:
        """Weigh the members by packets, in Q6, of the scheme last predicted.

        Return how much they disagreed: about 1024 if half of them were refuted.
        """
        return _weigh(self.members, self.levels, delivered, lost, SURPRISE)

    def refine(self, cells: "array[int]", trust: int, predictions: int) -> None:
        """Move members for as long as a budget of predictions lasts."""
        turn = self.turn
        turn[1] += predictions
        if turn[1] > 0:
            used = _temper(cells, self._weights, trust)
            while turn[1] > 0:
                turn[0] = (turn[0] + 1) % MEMBERS
                turn[1] -= self._visit(turn[0] * _ROW, cells, used)

    def _visit(self, at: int, cells: "array[int]", used: int) -> int:
        """Try a few moves on one member. Return the work done, in predictions."""
        members, levels, weights, model = self.members, self.levels, self._weights, self._model
        state, size, surprise = self._random.state, model.size, SURPRISE
        head = used if used < _FIRST_CELLS else _FIRST_CELLS
        tail = used - head
        members[at + _DEBT] >>= 1  # the moves take in the reports that it was weighed by
        model.predict(members, at, 0, cells, 0, used, levels)
        energy = _energy(levels, weights, 0, used, surprise)
        leading = _energy(levels, weights, 0, head, surprise)
        anchor = levels[0]
        work = used + _OVERHEAD
        for _ in range(_MOVES):
            rise = _propose(members, at, size, draw(state), draw(state), draw(state), -1)
            bold = rise & 1
            rise >>= 1
            model.prepare(members, _TRIAL)
            model.predict(members, _TRIAL, 0, cells, 0, head, levels)
            work += head + _OVERHEAD
            excess = surprise[levels[0]] - surprise[anchor]
            if bold and used and not -31 < excess < 31:
                # The most tried scheme is known best: slide back to where it was predicted.
                model.gradient(members, _TRIAL, cells[0], self._gradient)
                rise += _descend(members, size, self._gradient, excess)
                model.prepare(members, _TRIAL)
                model.predict(members, _TRIAL, 0, cells, 0, head, levels)
                work += head + _OVERHEAD
            allowance = surprise[draw(state) >> 8] - rise
            moved = _energy(levels, weights, 0, head, surprise)
            if moved - leading > allowance + 2048:  # more than the other cells often win back
                continue
            level = levels[0]
            model.predict(members, _TRIAL, 0, cells, head, tail, levels)
            work += tail
            total = moved + _energy(levels, weights, head, tail, surprise)
            if total - energy < allowance:
                _copy(members, _TRIAL, at)
                energy, leading, anchor = total, moved, level
        return work
