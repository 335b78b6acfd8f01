"""The default policy: Bayes-UCB on an ensemble of channel models. See docs/link-algorithm.md."""

import sys

from modemtune.fixed import ONE, draw, from_milli, log, sqrt, whole, zeros
from modemtune.link.changes import Changes
from modemtune.link.ensemble import Ensemble
from modemtune.link.evidence import Evidence, find
from modemtune.link.scan import scan
from modemtune.viper import const, micropython, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from modemtune.link.interfaces import Model
    from modemtune.link.tuner import LinkTuner

if sys.implementation.name != "cpython" and not getattr(sys.implementation, "_mpy", 0) >> 10:
    try:  # this port has no native emitter
        from modemtune.link.scan_ulab import scan  # type: ignore[assignment]
    except ImportError:
        pass

_CELLS = const(56)
_MEMBERS = const(32)
_LOG_ONE = const(34070)  # ln(4096), Q12

# Words of `_state`, which lasts, in Q12 unless stated
_LEADER = const(0)  # the scheme with the best score at the last choice
_FAVOURITE = const(1)  # the scheme with the best expected worth
_TURMOIL = const(2)  # how much the ensemble has lately been moved, Q10
_DOUBT = const(3)  # how often schemes deliver that the model had written off
_IN_FLIGHT = const(4)  # uncertainty that packets not yet reported on will settle
_DEFICIT = const(5)  # how far delivery has run below the operator's minimum
_TRIALS = const(6)  # choices so far, up to 32
# Words of `_belief`, about one scheme
_MODELLED = const(0)  # the ensemble's mean
_MEAN = const(1)
_VARIANCE = const(2)  # Q24
_OWN = const(3)  # its own packets, Q8


@micropython.viper
def _believe(belief: ptr32, levels: ptr16, cells: ptr16, cell: int, misfit: int, doubt: int) -> int:
    """Combine the members' levels for a scheme with its own counts. Return the variance.

    The truth lies about the model's prediction m as a Beta of N packets. With probability e a
    scheme beats its prediction by any amount, so 1 / (N + 1) = misfit + 2 e (1 - m) / 3 m.
    """
    total = 0
    squares = 0
    for i in range(_MEMBERS):
        level = levels[i]
        total += level
        squares += level * level
    variance = (squares << 3) - (total * total >> 2)  # Q16 * 256 = Q24
    m = (total >> 1) + 8
    belief[_MODELLED] = m
    lift = (18 + (doubt * 400 >> 10)) * (4096 - m) >> 12  # e (1 - m)
    m += lift
    strength = (1 << 20) // (misfit + (doubt * 420 >> 10) + lift * 2731 // m) - 256  # N, Q8
    if strength < 128:
        strength = 128
    delivered = 0
    own = 0
    if cell >= 0:
        delivered = cells[cell + _CELLS]
        own = delivered + cells[cell + 2 * _CELLS]
    mean = ((strength * m >> 1) + (delivered << 11)) // (strength + own >> 1)
    mean = 4088 if mean > 4088 else 2 if mean < 2 else mean
    share = (strength << 8) // (strength + own)
    variance = (variance * share >> 8) * share >> 8
    variance += (mean * (4096 - mean) << 6) // (strength + own + 256 >> 2)
    belief[_MEAN] = mean
    belief[_VARIANCE] = variance
    belief[_OWN] = own
    return variance


class Bayes:
    def __init__(
        self, tuner: "LinkTuner", model: "Model", floor_milli: int, beta_milli: int = 0
    ) -> None:
        schemes = tuner.schemes
        self._worth, self._allowed, self._random = schemes.log_worth, tuner.allowed, tuner.random
        self._columns = len(schemes.prefixes) or 1
        self._misfit = whole("a model's misfit", model.misfit, 16, 2048)
        whole("a model's size", model.size, 1, 8)
        grid = bool(schemes.bandwidth_hz)
        self._beta = from_milli(
            whole("beta_milli", beta_milli, 0, 8000) or (1330 if grid else 1540)
        )
        self._trust = 115 if grid else 27
        self._floor = from_milli(floor_milli)
        self._evidence = Evidence()
        self._ensemble = Ensemble(model, tuner.random)
        self._changes = Changes(self._evidence, self._ensemble, 400 if grid else 2700)
        self._bounds = zeros("H", len(schemes))
        self._found = zeros("H", len(schemes))
        self._belief = zeros("i", 4)
        self._state = zeros("i", 7)
        self._best = self._best_mean = self._leader_unknown = self._favourite_mean = self._width = 0
        self.memory = [self._state, self._bounds, self._evidence.cells]
        self.memory += [self._ensemble.members, self._ensemble.turn]
        self.memory += [self._changes.state, self._changes.shelf]
        self.reconsider()

    def reconsider(self) -> None:
        state = self._state
        for scheme, allowed in enumerate(self._allowed):
            self._bounds[scheme] = self._worth[scheme]
            for word in (_LEADER, _FAVOURITE):
                if allowed and not self._allowed[state[word]]:
                    state[word] = scheme
        state[_TURMOIL] = 1024

    def _consider(self, scheme: int) -> int:
        """Fill `_belief` for a scheme, and return its variance."""
        ensemble, cells = self._ensemble, self._evidence.cells
        ensemble.predict(scheme)
        doubt = self._state[_DOUBT] - 170
        cell = find(cells, scheme)
        return _believe(self._belief, ensemble.levels, cells, cell, self._misfit, max(doubt, 0))

    def estimate(self, scheme: int) -> int:
        self._consider(scheme)
        return self._belief[_MEAN]

    def optimism(self, scheme: int) -> int:
        bonus = sqrt(self._consider(scheme)) * self._beta >> 12
        return min(ONE, self._belief[_MEAN] + bonus)

    def _score(self, scheme: int, delivery: int) -> int:
        """Return ln(worth times delivery), on the scale of `Schemes.log_worth`."""
        score = self._worth[scheme] - (_LOG_ONE - log(delivery) >> 1)
        if self._floor:
            score -= max(0, self._floor + (self._state[_DEFICIT] >> 6) - delivery) * 32
        return score if score > 0 else 0

    def _look(self, scheme: int) -> None:
        """Score a scheme afresh, and note whether it leads."""
        variance = self._consider(scheme)
        mean = self._belief[_MEAN]
        hoped = mean + (sqrt(variance) * self._width >> 12)
        self._bounds[scheme] = score = self._score(scheme, hoped if hoped < ONE else ONE)
        if score > self._best:
            self._best, self._state[_LEADER] = score, scheme
            self._leader_unknown = variance // (mean * (ONE - mean) >> 12)
        if score > self._best_mean:
            score = self._score(scheme, mean)
            if score > self._best_mean:
                self._best_mean, self._favourite_mean, self._state[_FAVOURITE] = score, mean, scheme

    def choose(self) -> int:
        state = self._state
        scheme = self._changes.retry()
        if scheme >= 0 and self._allowed[scheme]:
            return scheme
        # Do not pile up trials of one question before its first answer is in.
        self._width = (self._beta << 12) // (ONE + (state[_IN_FLIGHT] * 700 >> 10))
        self._best = self._best_mean = -1
        favourite = state[_FAVOURITE]
        self._look(state[_LEADER])
        if favourite != state[_LEADER]:
            self._look(favourite)
        self._search(state[_TURMOIL])
        scheme = self._wildcard()
        if scheme >= 0:
            return scheme
        state[_IN_FLIGHT] = (state[_IN_FLIGHT] * 230 >> 8) + self._leader_unknown
        return state[_LEADER]

    def _search(self, turmoil: int) -> None:
        """Look at some of the schemes that could beat the leader, then climb from the best."""
        bounds, worth, allowed, found = self._bounds, self._worth, self._allowed, self._found
        count, dice = len(bounds), self._random.state
        slack = 8 + (turmoil * turmoil >> 9)
        listed = scan(bounds, worth, allowed, count, slack, self._best + slack, found)
        looks = 3 + (turmoil * 24 >> 10)
        while listed and looks:
            i = (draw(dice) >> 1) * listed >> 15
            scheme = found[i]
            listed -= 1
            found[i] = found[listed]
            if bounds[scheme] > self._best:
                self._look(scheme)
                looks -= 1
        start = -1
        looks = 3 if turmoil > 200 else 0
        while looks and start != self._state[_LEADER]:
            start = self._state[_LEADER]
            looks -= 1
            for side in range(4):
                step = self._columns if side & 2 else 1
                scheme = start + step if side & 1 else start - step
                if 0 <= scheme < count and allowed[scheme] and worth[scheme] > self._best:
                    self._look(scheme)

    def _wildcard(self) -> int:
        """Now and then, return a little-tried scheme whatever the model says; otherwise -1."""
        state, random = self._state, self._random
        if state[_TRIALS] < 20:
            state[_TRIALS] += 1
            return -1
        failing = ONE - self._favourite_mean
        chance = (
            60 + (failing * failing // 11000) + (max(0, state[_DOUBT] - 170) * 2900 >> 10)
        )  # Q16
        if random.word() >= chance:
            return -1
        best, picked = 0, -1
        for _ in range(8):
            scheme = random.below(len(self._worth))
            delivered = self._evidence.delivered(scheme)
            own = delivered + self._evidence.lost(scheme) + 256
            gain = self._score(scheme, (delivered + 256 << 12) // own) - self._best_mean
            gain = (min(gain, 512) << 8) // own
            if gain > best and self._allowed[scheme]:
                best, picked = gain, scheme
        return picked

    def observe(self, scheme: int, delivered: int, lost: int, age: int) -> None:
        state, belief, changes = self._state, self._belief, self._changes
        sent = delivered + lost
        share = delivered * ONE // sent
        variance = self._consider(scheme)
        mean = belief[_MEAN]
        unknown = min(ONE, variance // (mean * (ONE - mean) >> 12))
        state[_IN_FLIGHT] = max(0, state[_IN_FLIGHT] - unknown * min(sent, 64))
        if belief[_MODELLED] < 620 and belief[_OWN] < 512:
            state[_DOUBT] += (share - belief[_MODELLED] - state[_DOUBT]) * 95 >> 10
        if self._floor:
            deficit = state[_DEFICIT] + (self._floor - share) * min(sent, 64) // 8
            state[_DEFICIT] = max(0, min(deficit, (ONE - self._floor) * 48))

        changes.forget(sent)
        fresh = changes.freshness(age) if age else 256
        packets = min(sent, 128) * fresh >> 2  # Q6
        weight = packets * self._trust // (self._trust + (belief[_OWN] + 4 * packets >> 8))
        good = weight * share >> 12
        upset = self._ensemble.weigh(good, weight - good)
        # The packets of a batch share one unknown probability, so they surprise less than apart.
        weight = (packets << 12) // (ONE + (min(sent, 128) - 1) * unknown)
        good = weight * share >> 12
        if changes.check(scheme, good, weight - good, mean, delivered * fresh, lost * fresh):
            upset = 1024
        state[_TURMOIL] = turmoil = max(state[_TURMOIL] * 680 >> 10, min(upset, 1024))
        work = 80 * min(sent, 16) + (turmoil * 2000 >> 10)
        self._ensemble.refine(self._evidence.cells, self._trust, work)

    def evidence(self, scheme: int) -> "tuple[int, int]":
        return self._evidence.delivered(scheme), self._evidence.lost(scheme)

    def absorb(self, delivered: "Sequence[int]", lost: "Sequence[int]") -> None:
        for words in (self._state, self._evidence.cells, self._changes.state):
            for word in range(len(words)):
                words[word] = 0
        # The most tried go last, so that they are the ones to keep a cell.
        for scheme in sorted(range(len(lost)), key=lambda i: (delivered[i] + lost[i], i)):
            self._evidence.add(scheme, delivered[scheme], lost[scheme])
        self._evidence.settle()
        self._ensemble.redraw(256)
        self._ensemble.refine(self._evidence.cells, self._trust, 100_000)
        self.reconsider()
