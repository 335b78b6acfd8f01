"""A node's sending to one peer: what goes out next, and what it waits for.

- After an unanswered question comes a poll, not more data. A node that listens after every
  packet may try two more packets first.
- A node that has just woken asks once: at the start for its last burst, or else at the end.
"""

from modemtune.node import wire
from modemtune.node.batch import Batch
from modemtune.node.ledger import Ledger
from modemtune.session import round_trip
from modemtune.ticks import FOR_EVER_MS
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from modemtune.fixed import Random
    from modemtune.link import LinkTuner

_BURST = const(64)  # packets that a waking node sends with no question
_TOLERATED = const(2)  # unanswered packets in a row, where a report is free
_TRIES_WHEN_IDLE = const(4)
_TRIES_BEFORE_BLIND = const(8)
_LONGEST_REST = const(32)  # round trips


class Outgoing:
    def __init__(
        self,
        tuner: "LinkTuner",
        safe: int,
        round_trip_ms: int,
        random: "Random",
        on_receipt: "Callable[[int, bool | None], object]",
    ) -> None:
        self.tuner, self._safe, self._random = tuner, safe, random
        self.ledger, self.batch = Ledger(tuner, on_receipt), Batch(tuner, safe, round_trip_ms)
        self.round_trip_ms = round_trip_ms  # as measured
        self.linked = False  # whether the peer has answered since the start or the last silence
        self.refused = False  # whether it says that it is of another release
        self.is_wanted = False  # whether the program has data for this peer
        self.claim, self._kind = 0, wire.POLL  # of the last transmission
        self._turnaround_ms = tuner.schemes.objective.turnaround_ms
        self._offered = -1  # the next packet's scheme, once it is chosen
        self._is_on_air = self._is_listening = self._must_open = False
        self._unanswered = 0  # questions in a row
        self._unasked = 0  # packets left of a waking node's burst
        self._quiet_ms = self._rest_ms = 0  # since the last transmission; and until the next
        self._between_ms = 0  # from the end of the transmission before, to the last one's
        self._unused_ms = 0  # for which the program has had nothing to send

    def memory(self) -> "list[int]":
        """Return what `wake` needs after a sleep. See docs/stored-format.md."""
        return [self.linked, self.round_trip_ms] + self.ledger.memory()

    def wake(self, memory: "Sequence[int]") -> None:
        self.linked, self.round_trip_ms = bool(memory[0]), memory[1]
        self.ledger.wake(memory[2:])
        self.batch.take_round_trip(self.round_trip_ms)
        self._must_open, self._unasked = bool(self.ledger.unreported), _BURST

    # What happens to it

    def tick(self, ms: int, is_on_air: bool) -> None:
        """Let time pass, up to `FOR_EVER_MS`. `is_on_air` is whether the modem is still busy."""
        self.ledger.tick(ms)
        if self._is_on_air:
            self._is_on_air, self._between_ms = is_on_air, min(self._between_ms + ms, FOR_EVER_MS)
            return
        self._quiet_ms = min(self._quiet_ms + ms, FOR_EVER_MS)
        if self._is_listening:
            if self._quiet_ms > self.round_trip_ms + (self.round_trip_ms >> 4) + 100:
                self._miss()
        elif self._offered >= 0 or not self.is_wanted:
            self._unused_ms = min(self._unused_ms + ms, FOR_EVER_MS)
            if self._is_idle():
                self._offered = -1

    def _miss(self) -> None:
        """Rest for a random time: the question may have met another's, or the answer be late."""
        self._is_listening = False
        self._unanswered = min(self._unanswered + 1, _LONGEST_REST)
        round_trips = max(0, self._unanswered - 1 - self.batch.is_single * _TOLERATED)
        self._rest_ms = self._quiet_ms + self._random.below(round_trips * self.round_trip_ms + 1)
        self.linked = self.linked and self._unanswered < _TRIES_BEFORE_BLIND

    def retract(self) -> None:
        """The modem has given up the last transmission. If that was data, it was no loss."""
        if self._kind != wire.POLL:
            self.ledger.retract()

    def defer(self, is_intruding: bool) -> None:
        """Another node has the water: open with a poll, and take no silence for a deaf peer."""
        self._must_open, self._offered = True, -1
        self._unanswered = min(self._unanswered, _TRIES_BEFORE_BLIND - 2)
        if not is_intruding:
            self._rest_ms = 0

    def refuse(self) -> None:
        self.refused, self.linked = True, False
        self._miss()

    def hear(self, report: bytes, snr_db: "int | None") -> None:
        """Take a report, and the SNR with which it came."""
        is_behind = report[1] != self.ledger.number & 255
        if is_behind and not self.linked:
            return  # it does not answer the poll, so the peer may hold numbers of an earlier life
        if not self._is_on_air:
            self._time_answer(report[0], is_behind)
            self._is_listening, self._rest_ms = False, min(self._rest_ms, self._turnaround_ms)
        self.linked, self.refused, self._unanswered, self._must_open = True, False, 0, False
        self.ledger.settle(report, self.batch.judge)
        self.ledger.catch_up(snr_db)

    def _time_answer(self, head: int, is_behind: bool) -> None:
        is_late = head & wire.ANSWERS_DATA and (is_behind or self._kind == wire.POLL)
        waited_ms = self._quiet_ms + (self._between_ms if is_late and self._unanswered else 0)
        is_certain = self._is_listening and not (self._unanswered or is_behind)
        self.round_trip_ms = round_trip.revised(self.round_trip_ms, waited_ms, is_certain)
        self.batch.take_round_trip(self.round_trip_ms)

    # Where it stands

    def is_engaged(self) -> bool:
        """Return whether the modem is needed for this peer: for an answer, or in mid-batch."""
        in_batch = self.batch.spent and not self._is_idle()
        return bool(self._is_on_air or self._is_listening or in_batch)

    def is_settled(self) -> bool:
        """Return whether there is nothing left to wait for, unless the program sends more."""
        is_over = self.refused or self._unanswered >= _TRIES_WHEN_IDLE or not self.ledger.unreported
        return is_over and not (self._is_on_air or self._is_listening)

    def is_due(self) -> bool:
        if self._is_on_air or self._is_listening or self._quiet_ms < self._rest_ms:
            return False
        return self.is_wanted or self._owes_poll()

    def _is_idle(self) -> bool:
        return self._unused_ms > self._turnaround_ms + self.round_trip_ms

    def _owes_poll(self) -> bool:
        """Whether packets are left unreported that no further data will ask about."""
        is_stranded = self._is_idle() or self._must_open or self._unanswered > 0
        return is_stranded and not self.is_settled()

    def _needs_poll(self) -> bool:
        """Whether a poll must be answered before more data goes."""
        may_go_on = self.batch.is_single and self.ledger.unreported <= _TOLERATED + 1
        return not self.linked or self._must_open or self._unanswered > may_go_on * _TOLERATED

    def _is_blind(self) -> bool:
        """Perhaps only the answers are lost: then polls carry data, on the safe scheme."""
        is_silent = self._unanswered >= _TRIES_BEFORE_BLIND and not self.refused
        return is_silent and self.tuner.allows(self._safe)

    # What it sends

    def poll(self) -> "bytes | None":
        """Return a poll for the safe scheme, if that is what is due."""
        if self.is_wanted and self._needs_poll():
            return None if self._is_blind() else self._poll(True)
        is_unused = self._is_idle() or not self.is_wanted
        return self._poll(False) if is_unused and self._owes_poll() else None

    def offer(self) -> "tuple[int, int] | None":
        """Return the scheme for a packet to send now and the length of its head, or None."""
        if self._needs_poll():
            return (self._safe, wire.POLL_HEAD) if self._is_blind() else None
        if self._offered < 0 or not self.tuner.allows(self._offered):
            self.ledger.catch_up()
            # A waking node cannot ask how a gamble went, so it goes on with what it knows.
            is_spent = self._unasked and self.batch.is_over()
            self._offered = self.tuner.favourite() if is_spent else self.tuner.choose()
        return self._offered, wire.DATA_HEAD

    def head(self, is_last: bool) -> "tuple[bytes, int | None]":
        """Count a packet on the scheme offered. Return its head, and its number if it has one."""
        if self._needs_poll():
            return self._poll(not is_last), None
        ledger = self.ledger
        ledger.add(self._offered)
        self.batch.add(self._offered, max(0, self._unused_ms - self._turnaround_ms))
        is_first = self._is_idle() and not self._unasked  # and perhaps the only one
        asks = is_last or is_first or self._unanswered or ledger.unreported >= wire.WINDOW
        asks = asks or (self.batch.is_over() and not self._unasked)
        head = self._transmit(wire.ASK if asks else wire.DATA, not (is_last or is_first))
        self._unused_ms, self._rest_ms = 0, self._turnaround_ms
        self._unasked = max(0, self._unasked - 1)
        return bytes((head, ledger.number & 255)), ledger.number

    def _poll(self, has_more: bool) -> bytes:
        head, ledger = self._transmit(wire.POLL, has_more), self.ledger
        self._rest_ms = 0
        if has_more:  # its answer is news enough to start a burst on
            self._unused_ms = 0
        count = ledger.unreported + wire.FROM_BEFORE_SLEEP * ledger.is_from_before_sleep()
        return bytes((head, ledger.number & 255, count))

    def _transmit(self, kind: int, has_more: bool) -> int:
        batch = self.batch
        self._kind, self.claim = kind, batch.claim() if has_more else 0
        self._between_ms, self._quiet_ms, self._offered = self._quiet_ms, 0, -1
        self._is_on_air, self._is_listening = True, kind != wire.DATA
        if self._is_listening:
            batch.start()
        next_asks = (batch.is_single or batch.is_last_but_one()) and not self._unasked
        return wire.REVISION | wire.EACH * next_asks | kind | self.claim
