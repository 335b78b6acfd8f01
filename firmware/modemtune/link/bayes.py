"""The default policy: Bayes-UCB on an ensemble of channel models. See docs/link-algorithm.md."""

import sys

from modemtune.fixed import draw, from_milli, sqrt, whole, zeros
from modemtune.link.belief import MEAN, MODELLED, OWN, UNKNOWN, believe
from modemtune.link.changes import Changes
from modemtune.link.ensemble import Ensemble
from modemtune.link.evidence import Evidence, find
from modemtune.link.goal import Goal
from modemtune.link.odds import MEMBERS
from modemtune.link.scan import PICKS, scan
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
_STRAY = const(12)  # how much further schemes stray from the model than its misfit says, Q16

_BETA = const(1230)  # the bonus, in thousandths of a deviation
_TRUST = const(116)  # the most packets that one scheme may count for in fitting the model

# Work, in Q10 where it is a factor. Full effort is a few times the mean, and cannot last.
_TURMOIL_KEPT = const(900)  # from one report to the next
_FAILING_EFFORT = const(2400)  # times the square of the favourite's chance of a loss
_STAMINA = const(250)  # the effort that can be kept up for ever
_RESERVE = const(150000)  # the most that `_TIRED` may reach
_SEARCH_EFFORT = const(450)  # what a search counts for
_HOPELESS = const(3300)  # the favourite's chance of a loss, Q12, in what may be an outage
_CALM = const(200)  # the turmoil below which the leader may be kept after a loss or a batch
_FAMILIAR = const(24)  # packets, after which one more loss hardly moves a score
_PATIENCE = const(16)  # choices between searches while all goes well
_PREDICTIONS = const(50)  # for moving members, at each packet
_EXTRA_PREDICTIONS = const(1400)  # at full effort
_CLIMBING = const(130)  # the effort from which the leader's neighbours get a look
_SLACK = const(15)  # by which bounds rise at each choice, Q11

_CAUTION = const(828)  # how much trials in flight narrow the bonus, Q10
_LANDING = const(230)  # the share of them still expected after a search, Q8

_WRITTEN_OFF = const(320)  # a prediction below this makes a delivery a surprise
_SURPRISE_GAIN = const(130)  # Q10
_USUAL_SURPRISES = const(110)
_STRAY_GAIN = const(300)  # Q16
_STRAY_DECAY = const(2)  # Q8
_MAX_STRAY = const(24000)
_DISTRUST = const(2200)  # the straying that halves `_TRUST`
_OPENING = const(45)  # searches before the first wildcard
_MATURE = const(600)  # searches
_WILD = const(300)  # a wildcard's chance at any choice of a mature link, Q16,
_WILD_FAILING = const(2064)  # and what is added by losses,
_WILD_HOPELESS = const(50000)  # by nothing but losses,
_WILD_DOUBT = const(2908)  # and by doubt, Q10
_SCOUTING = const(10000)  # the chance of considering a neighbour of the favourite, Q16
_WORTH_SCOUTING = const(1000)  # the hope from which it is then sure to be tried, Q11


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
        self._found = zeros("H", PICKS)
        self._belief = zeros("i", 4)
        self._state = zeros("i", 13)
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
        cells, ensemble, state = self._evidence.cells, self._ensemble, self._state
        levels, misfit = ensemble.predict(scheme), self._misfit + (state[_STRAY] >> 4)
        cell = find(cells, scheme)
        return believe(self._belief, ensemble.members, levels, cells, cell, misfit, state[_DOUBT])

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
        state, count, dice = self._state, len(bounds), draw(self._random.state)
        slack = _SLACK * waited + (state[_TURMOIL] * state[_TURMOIL] >> 9)
        for i in range(scan(bounds, worth, allowed, count, slack, self._best, dice, found)):
            if bounds[found[i]] > self._best and found[i] != state[_LEADER]:
                self._look(found[i])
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
        best, picked = 0, -1
        for _ in range(5):
            scheme = draw(random.state) * len(self._worth) >> 16
            hope = self._hope(scheme, 512)
            if hope > best:
                best, picked = hope, scheme
        return picked

    def _scout(self) -> int:
        """Return a neighbour of the favourite, the more often the more it might gain, or -1.

        The members can agree on a wrong reason for their losses, and then none would try it.
        """
        favourite, columns, dice = self._state[_FAVOURITE], self._columns, draw(self._random.state)
        scheme = favourite + (columns if dice & 1 else 1) * ((dice & 2) - 1)
        beside = dice & 1 or scheme // columns == favourite // columns
        if beside and 0 <= scheme < len(self._worth):
            return scheme if self._hope(scheme, 2048) > (dice >> 8) * _WORTH_SCOUTING >> 8 else -1
        return -1

    def _hope(self, scheme: int, most: int) -> int:
        """Return a scheme's gain in score, up to `most`, if its own packets and one more delivery
        told the truth. The more packets those are, the less of it counts.
        """
        delivered = self._evidence.delivered(scheme) + 256
        own = delivered + self._evidence.lost(scheme)
        gain = self._goal.score(scheme, (delivered << 12) // own) - self._best_mean
        return ((gain if gain < most else most) << 8) // own * self._allowed[scheme]

    def observe(self, scheme: int, delivered: int, lost: int, age: int) -> None:
        state, belief, changes = self._state, self._belief, self._changes
        sent = delivered + lost
        share = delivered * _ONE // sent
        few = sent if sent < 128 else 128  # more at once say little more about the model
        self._consider(scheme)
        unknown, own = belief[UNKNOWN], belief[OWN] >> 8
        in_flight = state[_IN_FLIGHT] - unknown * few
        state[_IN_FLIGHT] = in_flight if in_flight > 0 else 0
        if own <= _FAMILIAR:
            self._judge_model(share, own)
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
        if changes.react(scheme, delivered, lost):
            upset = 1024
            if delivered and state[_FAILING] > _HOPELESS:
                state[_TIRED] >>= 1  # an outage is over: there is much to learn
        self._work(upset if upset < 1024 else 1024, few)
        calm = state[_TURMOIL] < _CALM
        routine = (not lost or (calm and own > _FAMILIAR)) if sent == 1 else calm and not lost
        state[_WINNING] = routine and scheme == state[_LEADER]

    def _judge_model(self, share: int, own: int) -> None:
        """Learn how wrong the model is from a report, in Q12, on the scheme just considered."""
        state, modelled, mean = self._state, self._belief[MODELLED], self._belief[MEAN]
        if own < 2 and modelled < _WRITTEN_OFF:
            state[_SURPRISES] += (share - modelled - state[_SURPRISES]) * _SURPRISE_GAIN >> 10
            state[_DOUBT] = max(0, state[_SURPRISES] - _USUAL_SURPRISES)
        if own:
            # The log-likelihood's slope by ln(misfit): did its own packets pull the right way?
            pull = (share - mean) * (mean - modelled) // ((mean * (_ONE - mean) >> 12) + 200)
            stray = state[_STRAY]
            pull = ((stray >> 4) + self._misfit) * (pull * _STRAY_GAIN >> 8)
            state[_STRAY] = max(0, min(stray + (pull - stray * _STRAY_DECAY >> 8), _MAX_STRAY))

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
        tired += 0 if state[_WAITED] else _SEARCH_EFFORT
        state[_TIRED] = 0 if tired < 0 else tired if tired < _RESERVE else _RESERVE
        work = _PREDICTIONS * packets + (effort * _EXTRA_PREDICTIONS >> 10)
        trust = _TRUST * _DISTRUST // (_DISTRUST + state[_STRAY])
        self._ensemble.refine(self._evidence.cells, trust, work)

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
