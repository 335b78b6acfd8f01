"""The default policy: Bayes-UCB over a panel of estimators. See docs/link-algorithm.md."""

import sys

from modemtune.fixed import decay, draw, zeros
from modemtune.link import fitted
from modemtune.link.audit import NONE, Audit
from modemtune.link.estimator import LONGEST_MS
from modemtune.link.gauge import HINT
from modemtune.link.goal import Goal, value
from modemtune.link.index import MEAN, bonus, new_index
from modemtune.link.panel import MAX_STIR, Panel
from modemtune.link.scan import PICKS, scan
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from modemtune.fixed import Random
    from modemtune.link.counts import Counts
    from modemtune.link.estimator import Estimator
    from modemtune.schemes import Schemes

if sys.implementation.name != "cpython" and not getattr(sys.implementation, "_mpy", 0) >> 10:
    try:  # this port has no native emitter
        from modemtune.link.scan_ulab import scan  # type: ignore[assignment]
    except ImportError:
        pass

# Words of `_state`
_LEADER = const(0)  # the scheme with the best score at the last search
_FAVOURITE = const(1)  # the scheme that is expected to earn the most
_ALLOWANCE = const(2)  # packets saved up towards long shots
_LOOKS = const(3)  # saved up for searches
_PAUSE = const(4)  # ms since the last report
_PAUSE_BEFORE = const(5)  # ms between the two before that
_USUAL_PAUSE = const(6)  # the lesser of the last two pauses, ms

# Long shots get one packet in _RATION, so that at least 93% go to schemes that are known to work.
_RATION = const(16)
_FAINT = const(256)  # a mean below this always makes a long shot, Q15
_DISCREDITED = const(11_000)  # a third, Q15
_LONG_PAUSE_MS = const(60_000)

# The budget of work
_STIRRED = const(256)  # the stir from which a search is due, Q11
_SET_ASIDE = const(1000)  # the stir after which a long shot is looked at again
_LOOKS_EARNED = const(4)  # at each choice
_MOST_LOOKS = const(24)  # in one search
_LOOKS_SAVED = const(1500)
_SLICES = const(16)  # outcomes that stand for a larger batch

_SHORTEST_MS = const(1000)  # a shorter packet counts as this long: there are gaps between packets
_STALE = const(256)  # choices, after which a report counts for 1 / e


class Chooser:
    def __init__(
        self,
        schemes: "Schemes",
        allowed: bytearray,
        random: "Random",
        goal: Goal,
        beta_milli: "int | None",
        counts: "Counts",
        models: "list[Estimator]",
    ) -> None:
        self._worth, self._packet_ms, self._allowed = schemes.log_worth, schemes.packet_ms, allowed
        self._least_worth, self._columns = min(self._worth), len(schemes.prefixes)
        self._dice, self._goal, self._counts = random.state, goal, counts
        self.panel = Panel(schemes, models + [counts])
        self._beta = 256 if beta_milli is None else beta_milli * 256 // 1000
        self._index = new_index()
        long_shot = fitted.GRID_LONG_SHOT if self._columns else fitted.LONG_SHOT
        self._long_shot = long_shot * 256 // 1000
        self._bounds = zeros("H", len(schemes))
        self._found = zeros("H", PICKS)
        self._state = zeros("i", 7)
        self._state[_ALLOWANCE], self._state[_LOOKS] = 2 * _RATION, _LOOKS_SAVED
        # Within a search: the best scores, and the long shot to take
        self._best = self._best_expected = self._shot = self._shot_score = self._shot_hope = 0
        self._audit = Audit(self._worth, allowed)
        self.memory = [random.state, self._state, self._bounds, goal.debt, self._audit.state]
        self.memory += self.panel.memory
        self.reconsider()

    def reconsider(self) -> None:
        state, allowed = self._state, self._allowed
        for scheme in range(len(allowed)):
            for word in _LEADER, _FAVOURITE:
                if allowed[scheme] and not allowed[state[word]]:
                    state[word] = scheme
        self.panel.stir[0] = MAX_STIR

    def _hope(self, scheme: int) -> int:
        """Fill in a scheme's index, and return its bonus, supposing that there is no outage."""
        self.panel.ask(scheme)
        ms = self._packet_ms[scheme]
        ms = (ms if ms > _SHORTEST_MS else _SHORTEST_MS) + self._state[_USUAL_PAUSE]
        return bonus(self.panel.seats, self.panel.end, self._index, ms) * self._beta >> 8

    def _look(self, scheme: int) -> None:
        """Score a scheme afresh, and note whether it leads."""
        extra, state = self._hope(scheme), self._state
        mean = self._index[MEAN]
        score = self._goal.score(scheme, mean, mean + extra)
        if score > self._best_expected:
            expected = self._goal.score(scheme, mean, mean)
            if expected > self._best_expected:
                self._best_expected, state[_FAVOURITE] = expected, scheme
        # A faint hope of a far faster scheme would outbid a sure slow one for ever. So a long
        # shot competes on its mean alone, and the likeliest that would pay gets the ration.
        bound = score
        faint = _FAINT + (extra * self._long_shot >> 8)
        if state[_USUAL_PAUSE] > _LONG_PAUSE_MS:
            faint += self._discredit(scheme)
        if mean < faint:
            if score > self._best and (
                mean + extra > self._shot_hope or self._shot_score <= self._best
            ):
                self._shot, self._shot_score, self._shot_hope = scheme, score, mean + extra
            score = min(score, value(self._least_worth, mean))
            bound = max(score, min(bound, self._best - _SET_ASIDE))
        self._bounds[scheme] = bound
        if score > self._best:
            self._best, state[_LEADER] = score, scheme

    def _discredit(self, scheme: int) -> int:
        """Return up to _DISCREDITED for a scheme that keeps failing.

        A long pause blurs the estimates and shrinks the bonus, so then only its own record shows
        that a scheme is a long shot.
        """
        delivered, lost = self._counts.tally.delivered(scheme), self._counts.tally.lost(scheme)
        return _DISCREDITED * lost // (lost + _RATION * (delivered + 128))

    def choose(self) -> int:
        state = self._state
        if state[_LOOKS] < _LOOKS_SAVED:
            state[_LOOKS] += _LOOKS_EARNED
        if state[_ALLOWANCE] < 2 * _RATION:
            state[_ALLOWANCE] += 1
        if self.panel.stir[0] >= _STIRRED:
            self._search(0)
            pays = self._shot_score > self._best and self._shot != state[_LEADER]
            if pays and state[_ALLOWANCE] >= _RATION:
                state[_ALLOWANCE] -= _RATION
                return self._shot
        audited = self._audit.choose(self._bounds[state[_LEADER]])
        if audited == NONE:
            return state[_LEADER]
        state[_ALLOWANCE] = max(state[_ALLOWANCE] - _RATION, -_RATION)
        return audited

    def _search(self, stir_left: int) -> None:
        """Look at the leader and the favourite, then at others while any could beat them."""
        state, slack = self._state, self.panel.stir[0]
        self.panel.stir[0] = stir_left
        self._scan(slack, 65535)
        self._best = self._best_expected = self._shot_score = -1
        favourite = state[_FAVOURITE]
        self._look(state[_LEADER])
        if favourite != state[_LEADER]:
            self._look(favourite)
        until = max(0, state[_LOOKS] - min(slack * _MOST_LOOKS >> 11, _MOST_LOOKS))
        while picked := self._scan(0, self._best):
            for i in range(picked):
                self._challenge(self._found[i])
            self._climb(state[_LEADER])
            if state[_LOOKS] <= until:
                break

    def _scan(self, slack: int, bar: int) -> int:
        bounds, dice = self._bounds, draw(self._dice)
        return scan(bounds, self._worth, self._allowed, len(bounds), slack, bar, dice, self._found)

    def _challenge(self, scheme: int) -> None:
        if self._bounds[scheme] > self._best and self._allowed[scheme]:
            self._state[_LOOKS] -= self._state[_LOOKS] > 0
            self._look(scheme)

    def _climb(self, start: int) -> None:
        """Look at the four neighbours of a scheme on a grid."""
        for side in range(4 if self._columns else 0):
            scheme = start + (self._columns if side & 2 else 1) * (1 if side & 1 else -1)
            if 0 <= scheme < len(self._bounds):
                self._challenge(scheme)

    def observe(
        self, scheme: int, delivered: int, sent: int, age: int, snr_db: "int | None"
    ) -> None:
        state = self._state
        self._audit.observe(scheme, delivered, sent)
        if self._goal.floor and self._goal.count(delivered, sent):
            self.panel.stir[0] = MAX_STIR
        # A trial costs its own time and, where every packet is followed by one, a pause.
        if state[_PAUSE] or state[_PAUSE_BEFORE]:
            state[_USUAL_PAUSE] = min(state[_PAUSE], state[_PAUSE_BEFORE])
            state[_PAUSE_BEFORE], state[_PAUSE] = state[_PAUSE], 0
        ms = self._packet_ms[scheme]
        ms = _SHORTEST_MS if ms < _SHORTEST_MS else ms if ms < LONGEST_MS else LONGEST_MS
        if sent > 1:
            state[_ALLOWANCE] = min(state[_ALLOWANCE] + delivered, 2 * _RATION)
            ms = ms * sent if sent < LONGEST_MS // ms else LONGEST_MS
        packets = self._fresh(sent, age) if age else sent
        slices = packets if packets < _SLICES else _SLICES
        # The order within a batch is unknown, so its deliveries are spread evenly over the slices.
        due = sent >> 1
        for i in range(slices):
            due += delivered
            heard = snr_db if i == slices - 1 else None
            self.panel.learn(scheme, due // sent, (packets << 8) // slices, ms // slices, heard)
            due %= sent
        if not slices:
            self.panel.elapse(ms)

    def _fresh(self, sent: int, age: int) -> int:
        """Return how many packets an old report counts for, rounded at random."""
        kept = decay(min(age, 16 * _STALE) * (4096 // _STALE)) >> 2
        return sent * kept + (draw(self._dice) >> 3) >> 13

    def hint(self, snr_db: "int | None", spread: int, span: int) -> None:
        if snr_db is not None:
            self.panel.hear(HINT, snr_db)
            self.panel.elapse(0)
        if spread or span:
            for each in self.panel.estimators:
                each.measure(spread, span)
            self.panel.stir[0] = MAX_STIR

    def elapse(self, ms: int) -> None:
        self._state[_PAUSE] = min(self._state[_PAUSE] + min(ms, LONGEST_MS), LONGEST_MS)
        self.panel.elapse(min(ms, LONGEST_MS))

    def estimate(self, scheme: int) -> int:
        self._hope(scheme)
        return self.panel.despite_outages(self._index[MEAN])

    def optimism(self, scheme: int) -> int:
        return self.panel.despite_outages(min(self._hope(scheme) + self._index[MEAN], 32768))

    def favourite(self) -> int:
        if self.panel.stir[0] >= _STIRRED:
            self._search(_STIRRED)  # so that the next choice still weighs a long shot
        return self._state[_FAVOURITE]

    def evidence(self, scheme: int) -> "tuple[int, int]":
        return self._counts.tally.delivered(scheme), self._counts.tally.lost(scheme)

    def absorb(
        self, tried: "Sequence[int]", delivered: "Sequence[int]", lost: "Sequence[int]"
    ) -> None:
        """The schemes take turns, or their differences would pass for changes of the link."""
        rows = sorted(zip(tried, delivered, lost), key=lambda row: (-row[1] - row[2], row[0]))
        del rows[self._counts.tally.room :]
        for turn in range(_SLICES):
            for scheme, good, bad in rows:
                slices = min(good + bad + 128 >> 8, _SLICES)
                if turn < slices:
                    share = good // (good + bad >> 6)  # Q6
                    arrived = min((turn * share + 32 & 63) + share >> 6, 1)
                    self.panel.learn(scheme, arrived, (good + bad) // slices, 0, None)
        self._counts.tally.cells[0] = 0
        for scheme, good, bad in rows:
            self._counts.count(scheme, good, bad)
        self.reconsider()
