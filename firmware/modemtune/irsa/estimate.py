"""The channel estimate: the guesses that best explain the records.

One strategy's record seldom says why packets are lost: jamming, fading and a hasty receiver look
alike until another strategy is played. So beside the leader, which is the likeliest guess found,
there is a rival of each kind in `causes.KINDS`. Each is improved by a local search. A guess's doubt
is minus the logarithm of its posterior, in Q8 nats.
"""

from modemtune.fixed import draw, zeros
from modemtune.irsa import causes, fitted
from modemtune.irsa.causes import CAPTURE, CAUSES, IDLE, KINDS
from modemtune.irsa.evidence import (
    ARM,
    FRAMES,
    NONE,
    RECORDS,
    SIGNS,
    SIZE,
    SOURCES,
    WEIGHT,
    misfit,
    preceding,
    weigh,
)
from modemtune.viper import const, micropython, ptr16

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from modemtune.fixed import Random
    from modemtune.irsa.evidence import Evidence
    from modemtune.irsa.model import Model

LEADER = len(KINDS) - 1  # the rivals come before it
_FEWEST_RUNS = const(60)  # of the model, that a search may take
_MOST_RUNS = const(240)  # more, at full effort: this bounds the slowest step
_BRACKET = const(10)  # the first step in search of a match; it doubles
_BRACKETS = const(4)


@micropython.viper
def copy(target: ptr16, source: ptr16, size: int) -> object:
    for i in range(size):
        target[i] = source[i]
    return None


def _several(bits: int) -> bool:
    """Return whether these are two causes or more, besides idle sources."""
    bits &= ~(1 << IDLE)
    return bits & bits - 1 > 0


class Estimate:
    def __init__(self, model: "Model", evidence: "Evidence", random: "Random") -> None:
        self._model, self._evidence, self._random = model, evidence, random
        self.guesses = [zeros("H", CAUSES) for _ in KINDS]
        for guess, (least, _) in zip(self.guesses, KINDS):
            causes.first(guess, least)
        self._misfits = [zeros("H", RECORDS) for _ in KINDS]  # of each guess to each record
        self._doubts = zeros("i", len(KINDS))
        self.memory = self.guesses + self._misfits + [self._doubts]
        self._surprises = zeros("i", len(KINDS))  # of each guess, at the records that changed
        self._moved, self._moved_misfits = zeros("H", CAUSES), zeros("H", RECORDS)
        self._step = zeros("H", CAUSES)
        self._last_run = 0

    def lag(self, rival: int) -> int:
        """Return the logarithm of the odds against a rival, Q8."""
        return max(0, self._doubts[rival] - self._doubts[LEADER])

    def assume(self, guess: "array[int]") -> None:
        self._model.assume(guess, self._evidence.bursty())

    def misfit(self, at: int) -> int:
        """Return how badly the guess assumed explains a record."""
        self._foresee(at)
        return misfit(self._evidence.records, at, self._model.signs)

    def _foresee(self, at: int) -> None:
        records = self._evidence.records
        self._model.run(records[at + ARM], records[at + SOURCES])
        self._model.foresee(records[at + SIGNS] >> 8)

    def too_good(self) -> int:
        """Return the latest record's frames if it lost far less than the leader allows, or 0."""
        at = self._evidence.latest()
        self.assume(self.guesses[LEADER])
        self.misfit(at)
        odd = self._model.signs[5] * 1000 > fitted.TOO_GOOD << 8
        return self._evidence.records[at + FRAMES] if odd and self._excess(at) < 0 else 0

    def update(self, effort: int, afresh: bool) -> bool:
        """Weigh the guesses by the records as they are now, and search with an effort up to 256.

        With `afresh`, each may also go back to where it started. Return whether the leader moved.
        """
        self._refresh()
        changed = False
        for which in range(len(KINDS) if afresh else 0):
            causes.first(self._moved, KINDS[which][0])
            changed = self._try(which)  # the leader comes last
        self._last_run = self._model.runs + _FEWEST_RUNS + (_MOST_RUNS * effort >> 8)
        surprise = self._surprises[LEADER]
        moves = fitted.FEWEST_MOVES + min(surprise * fitted.MOVES_A_NAT >> 8, fitted.MOST_MOVES)
        changed = self._improve(LEADER, 256, moves * max(effort, 64) // 500) or changed
        lucky = draw(self._random.state) % LEADER  # so that none is neglected for ever
        for turn in range(LEADER):
            rival = (lucky + turn) % LEADER
            # One that is far behind gets less, unless the leader has just been found out.
            behind = min(max(0, self.lag(rival) - surprise) * 1000 // fitted.NEGLECT, 16384)
            attention = (effort << 8) // (256 + (behind * behind >> 8))
            if rival == lucky and causes.present(self.guesses[LEADER]):
                attention = 256
            self._improve(rival, attention, moves * attention // 1000)
            if self._offer(LEADER, self.guesses[rival], self._misfits[rival], self._doubts[rival]):
                changed = True
        return changed

    def _refresh(self) -> None:
        records, stale = self._evidence.records, self._evidence.take_stale()
        surprises = self._surprises
        for which in range(len(KINDS)):
            surprises[which] = 0
        for record in range(RECORDS):
            if stale >> record & 1 and records[record * SIZE + WEIGHT]:
                for which in range(len(KINDS)):
                    self.assume(self.guesses[which])
                    self._misfits[which][record] = self.misfit(record * SIZE)
                    surprises[which] += self._model.signs[5]
        for which in range(len(KINDS)):
            misfits = self._misfits[which]
            self._doubts[which] = causes.prior(self.guesses[which]) + weigh(records, misfits)

    def _improve(self, which: int, attention: int, moves: int) -> bool:
        """Search near a guess, and return whether it moved. The other arguments are Q8."""
        if self._model.runs > self._last_run:
            return False
        dice = self._random.state
        improved = False
        if self._surprises[which] * 1000 > fitted.SURPRISING << 8 and draw(dice) >> 8 < attention:
            improved = self._rematch(which)
        if not _several(KINDS[which][1]):  # matching does most of its work
            moves = moves * fitted.SIMPLE_MOVES // 1000
        moves = moves + (draw(dice) >> 8) >> 8  # rounded at random
        return (moves > 0 and self._wander(which, moves)) or improved

    def _rematch(self, which: int) -> bool:
        """Move a guess to where it fits the anchor or, failing that, half of the way."""
        moved, guess = self._moved, self.guesses[which]
        copy(moved, guess, CAUSES)
        least, allowed = KINDS[which]
        if (
            allowed >> IDLE & draw(self._random.state) & 1
        ):  # guesses seldom have cause to differ on this
            moved[IDLE] = max(least[IDLE], self.guesses[LEADER][IDLE])
        self._match(least)
        if moved == guess:
            return False
        if self._try(which):
            return True
        for cause in range(CAUSES):
            moved[cause] = moved[cause] + guess[cause] >> 1
        return self._try(which)

    def _wander(self, which: int, moves: int) -> bool:
        """Take random steps. One that helps is taken again, and one that fails is reversed."""
        moved, guess, dice = self._moved, self.guesses[which], self._random.state
        least, allowed = KINDS[which]
        improved = False
        way = 0
        for _ in range(moves):
            if self._model.runs > self._last_run:
                break
            fresh = not way
            if fresh:
                way = 1
                self._draw_step(which, allowed)
            if not causes.move(moved, guess, self._step, way, least, allowed):
                way = 0
                continue
            several = _several(causes.present(moved))
            if several and draw(dice) % 1000 < fitted.MATCHED_MOVES:
                self._match(least)  # good guesses lie on a narrow ridge: return to it
            if self._try(which):
                improved = True
            else:
                way = -1 if fresh and not several else 0
        return improved

    def _draw_step(self, which: int, allowed: int) -> None:
        dice = self._random.state
        other, second = draw(dice) % len(KINDS), draw(dice) % len(KINDS)
        if other == which or (second != which and self._doubts[second] < self._doubts[other]):
            other = second
        if draw(dice) % 1000 < fitted.BLENDED_MOVES:
            causes.blend(self._step, self.guesses[which], self.guesses[other], dice)
        else:
            causes.stride(self._step, self.guesses[which], allowed, dice)

    def _match(self, least: bytes) -> None:
        """Resize a cause of the moved guess until it loses what the anchor did."""
        moved = self._moved
        present = causes.present(moved)
        if not least[IDLE]:  # the second sign usually settles it
            present = present & ~(1 << IDLE) or present
        if not present:
            return
        cause = causes.pick(present, self._random.state)
        near = moved[cause]
        gap = self._unexplained()
        step = _BRACKET if (gap > 0) == (cause < CAPTURE) else -_BRACKET
        for _ in range(_BRACKETS):
            moved[cause] = far = max(least[cause], min(near + step, 255))
            if far == near:
                break
            beyond = self._unexplained()
            if (beyond > 0) != (gap > 0):
                moved[cause] = near + (2 * (far - near) * gap // (gap - beyond) + 1 >> 1)
                break
            near, gap, step = far, beyond, 2 * step

    def _unexplained(self) -> int:
        at = self._evidence.anchor()
        self.assume(self._moved)
        self._foresee(at)
        return self._excess(at)

    def _excess(self, at: int) -> int:
        """Return by how much a record's signs exceed those just foreseen.

        Silence counts double, since deep in a collapse the first sign falls again.
        """
        records, signs = self._evidence.records, self._model.signs
        return (records[at + SIGNS] + 2 * records[at + SIGNS + 1] >> 8) - signs[0] - 2 * signs[2]

    def _try(self, which: int) -> bool:
        """Weigh the moved guess, the anchor first, and keep it if it is better."""
        records, before, misfits = self._evidence.records, self._misfits[which], self._moved_misfits
        prior = causes.prior(self._moved)
        if prior >= self._doubts[which]:
            return False
        behind = prior - causes.prior(self.guesses[which])
        self.assume(self._moved)
        hopeless = (fitted.HOPELESS << 8) // 1000
        at = first = self._evidence.anchor()
        while at != NONE:
            misfits[at // SIZE] = self.misfit(at)
            behind += (misfits[at // SIZE] - before[at // SIZE]) * records[at + WEIGHT] >> 12
            if behind > hopeless:
                return False
            at = preceding(records, at, first)
        return self._offer(which, self._moved, misfits, prior + weigh(records, misfits))

    def _offer(self, which: int, guess: "array[int]", misfits: "array[int]", doubt: int) -> bool:
        loyalty = (fitted.LOYALTY << 8) // 1000 if which == LEADER else 0
        if doubt + loyalty >= self._doubts[which]:
            return False
        copy(self.guesses[which], guess, CAUSES)
        copy(self._misfits[which], misfits, RECORDS)
        self._doubts[which] = doubt
        return True
