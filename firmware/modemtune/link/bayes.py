"""The default policy: Bayes-UCB on an ensemble of channel models. See docs/link-algorithm.md."""

import sys

from modemtune.fixed import draw, from_milli, sqrt, whole, zeros
from modemtune.link.belief import MEAN, MODELLED, OWN, UNKNOWN, believe
from modemtune.link.changes import Changes
from modemtune.link.ensemble import Ensemble
from modemtune.link.evidence import Evidence, find
from modemtune.link.goal import Goal
from modemtune.link.odds import MEMBERS
from modemtune.link.scan import scan
from modemtune.viper import const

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

_ONE = const(4096)

# Words of `_state`, in Q12 unless stated
_LEADER = const(0)  # the scheme with the best score at the last search
_FAVOURITE = const(1)  # the scheme with the best expected worth
_FAILING = const(2)  # the favourite's chance of a loss
_TURMOIL = const(3)  # how much the ensemble has lately been moved, Q10
_EFFORT = const(4)  # how hard to work for now, Q10
_TIRED = const(5)  # effort spent beyond _STAMINA, and not yet made up for
_SURPRISES = const(6)  # how often schemes deliver that the model had written off
_DOUBT = const(7)  # the part of that which luck does not explain
_IN_FLIGHT = const(8)  # uncertainty that packets not yet reported on will settle
_SEARCHES = const(9)  # so far, up to _MATURE
_WINNING = const(10)  # whether the last report was the leader's, and no reason to search
_WAITED = const(11)  # choices since the last search

_BETA = const(1247)  # the bonus, in thousandths of a deviation
_TRUST = const(116)  # the most packets that one scheme may count for in fitting the model

# Work, in Q10 where it is a factor. Full effort is a few times the mean, and cannot last.
_TURMOIL_KEPT = const(880)  # from one report to the next
_FAILING_EFFORT = const(2400)  # times the square of the favourite's chance of a loss
_STAMINA = const(100)  # the effort that can be kept up for ever
_RESERVE = const(150000)  # the most that `_TIRED` may reach
_CALM = const(162)  # the turmoil below which a winner is kept without a search
_FAMILIAR = const(24)  # packets, after which one more loss hardly moves a score
_PATIENCE = const(11)  # choices between searches while all goes well
_PREDICTIONS = const(100)  # for moving members, at each packet
_EXTRA_PREDICTIONS = const(2000)  # at full effort
_LOOKS = const(4)  # schemes scored afresh in a search
_EXTRA_LOOKS = const(5)
_CLIMBING = const(130)  # the effort from which the leader's neighbours get a look
_SLACK = const(15)  # by which bounds rise at each choice, Q11

_CAUTION = const(828)  # how much trials in flight narrow the bonus, Q10
_LANDING = const(230)  # the share of them still expected after a search, Q8

_WRITTEN_OFF = const(320)  # a prediction below this makes a delivery a surprise
_SURPRISE_GAIN = const(130)  # Q10
_USUAL_SURPRISES = const(110)
_OPENING = const(45)  # searches before the first wildcard
_MATURE = const(600)  # searches
_WILD = const(300)  # a wildcard's chance at any choice of a mature link, Q16,
_WILD_FAILING = const(2064)  # and what is added by losses,
_WILD_HOPELESS = const(50000)  # by nothing but losses,
_WILD_DOUBT = const(2908)  # and by doubt, Q10
_SCOUTING = const(600)  # the chance of looking beside the favourite, Q16,
_SCOUTED = const(3)  # up to this many steps away,
_WORTH_SCOUTING = const(20)  # at a scheme worth this much more
_SCOUTED_LOSSES = const(128)  # that has lost no more than this, Q8


class Bayes:
    def __init__(
        self, tuner: "LinkTuner", model: "Model", floor_milli: int, beta_milli: "int | None"
    ) -> None:
        schemes = tuner.schemes
        self._worth, self._allowed, self._random = schemes.log_worth, tuner.allowed, tuner.random
        self._columns = len(schemes.prefixes) or 1
        self._misfit = whole("a model's misfit", model.misfit, 16, 2048)
        whole("a model's size", model.size, 1, 8)
        self._beta = from_milli(_BETA if beta_milli is None else beta_milli)
        self._goal = Goal(schemes.log_worth, floor_milli)
        self._evidence = evidence = Evidence()
        self._ensemble = ensemble = Ensemble(model, tuner.random)
        self._changes = Changes(evidence, ensemble)
        self._bounds = zeros("H", len(schemes))
        self._found = zeros("H", len(schemes))
        self._belief = zeros("i", 4)
        self._state = zeros("i", 12)
        self._best = self._best_mean = self._leader_unknown = self._width = 0  # within a search
        self.memory = [
            self._state,
            self._goal.deficit,
            self._bounds,
            evidence.cells,
            evidence.shelf,
        ]
        self.memory += [ensemble.members, ensemble.shelf, ensemble.turn, self._changes.state]
        self.reconsider()

    def reconsider(self) -> None:
        state = self._state
        for scheme, allowed in enumerate(self._allowed):
            self._bounds[scheme] = self._worth[scheme]
            for word in (_LEADER, _FAVOURITE):
                if allowed and not self._allowed[state[word]]:
                    state[word] = scheme
        state[_TURMOIL] = state[_EFFORT] = 1024
        state[_WINNING] = 0

    def _consider(self, scheme: int) -> int:
        """Fill `_belief` for a scheme, and return its variance."""
        cells = self._evidence.cells
        levels = self._ensemble.predict(scheme)
        cell = find(cells, scheme)
        return believe(self._belief, levels, cells, cell, self._misfit, self._state[_DOUBT])

    def estimate(self, scheme: int) -> int:
        self._consider(scheme)
        return self._belief[MEAN]

    def optimism(self, scheme: int) -> int:
        bonus = sqrt(self._consider(scheme)) * self._beta >> 12
        return min(_ONE, self._belief[MEAN] + bonus)

    def _look(self, scheme: int) -> None:
        """Score a scheme afresh, and note whether it leads."""
        bonus = sqrt(self._consider(scheme)) * self._width >> 12
        mean = self._belief[MEAN]
        score = self._goal.score(scheme, mean + bonus if mean + bonus < _ONE else _ONE)
        self._bounds[scheme] = score
        if score > self._best:
            self._best, self._state[_LEADER] = score, scheme
            self._leader_unknown = self._belief[UNKNOWN]
        if score > self._best_mean:
            score = self._goal.score(scheme, mean)
            if score > self._best_mean:
                self._best_mean = score
                self._state[_FAVOURITE], self._state[_FAILING] = scheme, _ONE - mean

    def choose(self) -> int:
        state = self._state
        scheme = self._changes.retry(self._allowed)
        if scheme >= 0:
            return scheme
        waited = state[_WAITED] + 1
        if state[_WINNING] and waited < _PATIENCE:
            state[_WINNING], state[_WAITED] = 0, waited
            return state[_LEADER]
        state[_WINNING] = state[_WAITED] = 0
        # Do not pile up trials of one question before its first answer is in.
        self._width = (self._beta << 12) // (_ONE + (state[_IN_FLIGHT] * _CAUTION >> 10))
        self._best = self._best_mean = -1
        favourite = state[_FAVOURITE]
        self._look(state[_LEADER])
        if favourite != state[_LEADER]:
            self._look(favourite)
        scheme = self._wildcard(waited)
        if scheme >= 0:
            return scheme
        self._search(waited)
        state[_IN_FLIGHT] = (state[_IN_FLIGHT] * _LANDING >> 8) + self._leader_unknown
        return state[_LEADER]

    def _search(self, waited: int) -> None:
        """Look at some of the schemes that could beat the leader, then climb from the best."""
        bounds, found = self._bounds, self._found
        worth, allowed = self._worth, self._allowed
        state, count, dice = self._state, len(bounds), self._random.state
        slack = _SLACK * waited + (state[_TURMOIL] * state[_TURMOIL] >> 9)
        listed = scan(bounds, worth, allowed, count, slack, self._best, found)
        looks = _LOOKS + (state[_EFFORT] * _EXTRA_LOOKS >> 10)
        while listed and looks:
            i = (draw(dice) >> 1) * listed >> 15
            scheme = found[i]
            listed -= 1
            found[i] = found[listed]
            if bounds[scheme] > self._best and scheme != state[_LEADER]:
                self._look(scheme)
                looks -= 1
        start = -1
        looks = 2 if state[_EFFORT] > _CLIMBING else 0
        while looks and start != state[_LEADER]:
            start = state[_LEADER]
            looks -= 1
            for side in range(4):
                step = self._columns if side & 2 else 1
                scheme = start + step if side & 1 else start - step
                if 0 <= scheme < count and allowed[scheme] and bounds[scheme] > self._best:
                    self._look(scheme)

    def _wildcard(self, waited: int) -> int:
        """Now and then, return a little-tried scheme whatever the model says; otherwise -1."""
        state, random = self._state, self._random
        if state[_SEARCHES] < _MATURE:
            state[_SEARCHES] += 1
            if state[_SEARCHES] <= _OPENING:
                return -1
        failing = state[_FAILING] * state[_FAILING] >> 12
        hopeless = failing * failing >> 12
        hopeless = (hopeless * hopeless >> 12) * failing >> 12
        chance = _WILD * state[_SEARCHES] // _MATURE
        chance += failing * _WILD_FAILING + hopeless * _WILD_HOPELESS >> 12
        chance += state[_DOUBT] * _WILD_DOUBT >> 10
        luck = draw(random.state) - chance * waited
        if luck >= 0:
            return self._scout() if luck < _SCOUTING * waited else -1
        return self._pick()

    def _pick(self) -> int:
        """Return the most promising of a few random schemes by their own counts, or -1."""
        best, picked = 0, -1
        for _ in range(5):
            scheme = draw(self._random.state) * len(self._worth) >> 16
            delivered = self._evidence.delivered(scheme) + 256
            own = delivered + self._evidence.lost(scheme)
            gain = self._goal.score(scheme, (delivered << 12) // own) - self._best_mean
            gain = ((gain if gain < 512 else 512) << 8) // own
            if gain > best and self._allowed[scheme]:
                best, picked = gain, scheme
        return picked

    def _scout(self) -> int:
        """Return an untried, faster scheme along one axis from the favourite, or -1.

        The members can agree on a wrong reason for their losses, and then none would try it.
        """
        favourite, worth, dice = self._state[_FAVOURITE], self._worth, draw(self._random.state)
        step = (self._columns if dice & 1 else 1) * (1 + ((dice >> 8) * _SCOUTED >> 8))
        for side in range(2):
            scheme = favourite + step if side else favourite - step
            if (
                0 <= scheme < len(worth)
                and (dice & 1 or scheme // self._columns == favourite // self._columns)
                and worth[scheme] > worth[favourite] + _WORTH_SCOUTING
                and self._allowed[scheme]
                and self._evidence.lost(scheme) < _SCOUTED_LOSSES
            ):
                return scheme
        return -1

    def observe(self, scheme: int, delivered: int, lost: int, age: int) -> None:
        state, belief, changes = self._state, self._belief, self._changes
        sent = delivered + lost
        share = delivered * _ONE // sent
        few = sent if sent < 128 else 128  # more at once say little more about the model
        self._consider(scheme)
        unknown, own = belief[UNKNOWN], belief[OWN] >> 8
        in_flight = state[_IN_FLIGHT] - unknown * few
        state[_IN_FLIGHT] = in_flight if in_flight > 0 else 0
        if own < 2 and belief[MODELLED] < _WRITTEN_OFF:
            error = share - belief[MODELLED] - state[_SURPRISES]
            state[_SURPRISES] += error * _SURPRISE_GAIN >> 10
            state[_DOUBT] = max(0, state[_SURPRISES] - _USUAL_SURPRISES)
        if self._goal.floor:
            self._goal.count(share, few)

        fresh = changes.freshness(age) if age else 256
        weight = (few * fresh >> 2) * _TRUST // (_TRUST + own + few - 1)
        good = weight * share >> 12
        upset = self._ensemble.weigh(good, weight - good)

        # The packets of a batch share one unknown probability, so they surprise less than apart.
        weight = (few * fresh << 10) // (_ONE + (few - 1) * unknown)
        good = weight * share >> 12
        changes.test(good, weight - good, belief[MEAN])
        changes.forget(sent if sent < 8192 else 8192)
        self._evidence.add(scheme, delivered * fresh, lost * fresh)
        if changes.react(scheme, delivered, lost) or upset > 1024:
            upset = 1024
        self._work(upset, few)
        routine = not lost or (own > _FAMILIAR and sent == 1)
        state[_WINNING] = routine and scheme == state[_LEADER] and state[_TURMOIL] < _CALM

    def _work(self, upset: int, packets: int) -> None:
        """Refine the ensemble: hard while it is being upset or all goes badly, if not tired."""
        state = self._state
        effort = state[_TURMOIL] * _TURMOIL_KEPT >> 10
        state[_TURMOIL] = effort = effort if effort > upset else upset
        worry = (state[_FAILING] * state[_FAILING] >> 14) * _FAILING_EFFORT >> 10
        worry += _STAMINA * (packets - 1)  # a batch leaves time to spare
        if worry > effort and state[_TIRED] < _RESERVE // 2:  # the rest is kept for upsets
            effort = worry if worry < 1024 else 1024
        left = _RESERVE - state[_TIRED] >> 5
        state[_EFFORT] = effort = effort if effort < left else left
        tired = state[_TIRED] + effort - _STAMINA * packets
        state[_TIRED] = tired if tired > 0 else 0
        work = _PREDICTIONS * packets + (effort * _EXTRA_PREDICTIONS >> 10)
        self._ensemble.refine(self._evidence.cells, _TRUST, work)

    def evidence(self, scheme: int) -> "tuple[int, int]":
        return self._evidence.delivered(scheme), self._evidence.lost(scheme)

    def absorb(
        self, tried: "Sequence[int]", delivered: "Sequence[int]", lost: "Sequence[int]"
    ) -> None:
        for words in (self._state, self._goal.deficit, self._evidence.cells, self._changes.state):
            for word in range(len(words)):
                words[word] = 0
        self._changes.forget(8192)  # this is no young link: its evidence may be out of date
        # The most tried go last, so that they are the ones to keep a cell.
        for i in sorted(range(len(tried)), key=lambda i: (delivered[i] + lost[i], i)):
            self._evidence.add(tried[i], delivered[i], lost[i])
        self._ensemble.redraw(MEMBERS)
        self._ensemble.refine(self._evidence.cells, _TRUST, 100_000)
        self.reconsider()
