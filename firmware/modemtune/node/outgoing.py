"""A node's sending to one peer: a scheme for each packet, and when to ask what became of them.

- The tuner hears of each packet once, in order, and only if the peer knows its fate.
- After an unanswered question comes a poll, not more data. A node that listens after every
  packet may try two more packets first.
- A node that has just woken asks once: at the start for its last burst, or else at the end.
"""

from modemtune.fixed import ONE, sqrt, zeros
from modemtune.node import wire
from modemtune.session import round_trip
from modemtune.session.messages import unpack_snr
from modemtune.session.patience import Patience
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from modemtune.fixed import Random
    from modemtune.link import LinkTuner

_BATCH_EXCHANGES = const(16)  # a batch may always last this many times what asking costs
_BURST = const(64)  # packets that a waking node sends with no question
_TOLERATED = const(2)  # unanswered packets in a row, where a report is free
_TRIES_WHEN_IDLE = const(4)
_TRIES_BEFORE_BLIND = const(8)
_LONGEST_REST = const(32)  # round trips
_FOR_EVER_MS = const(1 << 28)
_UNSENT = const(0xFFFF)  # in place of a scheme, for a packet that the modem never sent


class Outgoing:
    def __init__(
        self,
        tuner: "LinkTuner",
        safe: int,
        round_trip_ms: int,
        random: "Random",
        on_receipt: "Callable[[int, bool | None], object]",
    ) -> None:
        self.tuner, self.patience = tuner, Patience(tuner, safe)
        self.round_trip_ms = round_trip_ms  # as measured
        self.linked = False  # whether the peer has answered since the start or the last silence
        self.refused = False  # whether it says that it is of another release
        self.unanswered = 0  # questions in a row
        self.unreported = 0  # packets
        self.number = 0  # of the last packet
        self.claim = 0  # that of the last packet or poll
        self.is_wanted = False  # whether the program has data for this peer
        self._safe, self._random, self._on_receipt = safe, random, on_receipt
        self._turnaround_ms = tuner.schemes.objective.turnaround_ms
        self._longest_packet_ms = max(tuner.schemes.packet_ms)
        self._schemes = zeros("H", 128)  # of the unreported packets, by number
        self._offered = self._paced = -1  # the next packet's scheme; and that of `_allowance_ms`
        self._allowance_ms = self._spent = 0  # the second is the batch's share of its time, Q12
        self._is_on_air = self._is_listening = self._must_open = False
        self._is_each = self._is_free(min(tuner.schemes.packet_ms))
        self._is_last_but_one = False  # whether the peer has been told that the next packet asks
        self._favourite, self._steady_ms = -1, 0  # the time halves when the favourite changes
        self._unasked = 0  # packets left of a waking node's burst
        self._quiet_ms = self._rest_ms = 0  # since the last transmission; and until the next
        self._between_ms = 0  # from the end of the transmission before, to the last one's
        self._kind = wire.POLL  # of the last one
        self._unused_ms = 0  # for which the program has had nothing to send
        self._age_ms = 0  # of the oldest unreported packet
        self._owed_ms = 0  # that the tuner has yet to hear of

    def memory(self) -> "list[int]":
        """Return what `wake` needs after a sleep. See docs/stored-format.md."""
        first = self.number - self.unreported + 1
        schemes = [self._schemes[number & 127] for number in range(first, self.number + 1)]
        return [self.linked, self.number, self.round_trip_ms, self._owed_ms] + schemes

    def wake(self, memory: "Sequence[int]") -> None:
        if any(len(self.tuner.schemes) <= scheme < _UNSENT for scheme in memory[4:]):
            return  # they went on another modem
        self.linked, self.number = bool(memory[0]), memory[1]
        self.round_trip_ms, self._owed_ms = memory[2], memory[3]
        self.unreported = len(memory) - 4
        for back in range(self.unreported):
            self._schemes[self.number - back & 127] = memory[len(memory) - 1 - back]
        self._must_open, self._unasked = bool(self.unreported), _BURST
        self._age_ms = _FOR_EVER_MS

    def tick(self, ms: int, is_on_air: bool) -> None:
        """Let time pass, up to `_FOR_EVER_MS`. `is_on_air` is whether the modem is still busy."""
        self._owed_ms = min(self._owed_ms + ms, _FOR_EVER_MS)
        self._age_ms = min(self._age_ms + ms, _FOR_EVER_MS)
        if self._is_on_air:
            self._is_on_air, self._between_ms = is_on_air, min(self._between_ms + ms, _FOR_EVER_MS)
            return
        self._quiet_ms = min(self._quiet_ms + ms, _FOR_EVER_MS)
        if self._is_listening:
            if self._quiet_ms > self.round_trip_ms + (self.round_trip_ms >> 4) + 100:
                self._miss()
        elif self._offered >= 0 or not self.is_wanted:
            self._unused_ms = min(self._unused_ms + ms, _FOR_EVER_MS)
            if self._is_idle():
                self._offered = -1

    def retract(self) -> None:
        """The modem has given up the last transmission. If that was data, it was no loss."""
        if self._kind != wire.POLL and self.unreported:
            self._schemes[self.number & 127] = _UNSENT

    def _miss(self) -> None:
        """Rest for a random time: the question may have met another's, or the answer be late."""
        self._is_listening = False
        self.unanswered = min(self.unanswered + 1, _LONGEST_REST)
        round_trips = max(0, self.unanswered - 1 - self._is_each * _TOLERATED)
        self._rest_ms = self._quiet_ms + self._random.below(round_trips * self.round_trip_ms + 1)
        self.linked = self.linked and self.unanswered < _TRIES_BEFORE_BLIND

    def defer(self, is_intruding: bool) -> None:
        """Another node has the water: open with a poll, and take no silence for a deaf peer."""
        self._must_open, self._offered = True, -1
        self.unanswered = min(self.unanswered, _TRIES_BEFORE_BLIND - 2)
        if not is_intruding:
            self._rest_ms = 0

    def _is_idle(self) -> bool:
        return self._unused_ms > self._turnaround_ms + self.round_trip_ms

    def is_engaged(self) -> bool:
        """Return whether the modem is needed for this peer: for an answer, or in mid-batch."""
        in_batch = self._spent and not self._is_idle()
        return bool(self._is_on_air or self._is_listening or in_batch)

    def is_settled(self) -> bool:
        """Return whether there is nothing left to wait for, unless the program sends more."""
        has_given_up = self.refused or self.unanswered >= _TRIES_WHEN_IDLE
        return not (self._is_on_air or self._is_listening) and (has_given_up or not self.unreported)

    def is_due(self) -> bool:
        if self._is_on_air or self._is_listening or self._quiet_ms < self._rest_ms:
            return False
        return self.is_wanted or self._owes_poll()

    def _owes_poll(self) -> bool:
        return not self.is_settled() and (self._is_idle() or self._must_open or self.unanswered > 0)

    def _needs_poll(self) -> bool:
        tolerated = _TOLERATED if self._is_each and self.unreported <= _TOLERATED + 1 else 0
        return not self.linked or self._must_open or self.unanswered > tolerated

    def _is_blind(self) -> bool:
        """Perhaps only the answers are lost: then polls carry data, on the safe scheme."""
        is_silent = self.unanswered >= _TRIES_BEFORE_BLIND and not self.refused
        return is_silent and self.tuner.allows(self._safe)

    def poll(self) -> "bytes | None":
        """Return a poll for the safe scheme, if that is what is due."""
        if self.is_wanted and self._needs_poll():
            return None if self._is_blind() else self._poll(True)
        is_unused = self._is_idle() or not self.is_wanted
        return self._poll(False) if is_unused and self._owes_poll() else None

    def _poll(self, has_more: bool) -> bytes:
        head = self._transmit(wire.POLL, has_more)
        self._rest_ms = 0
        if has_more:  # its answer is news enough to start a burst on
            self._unused_ms = 0
        is_old = self._age_ms >= _FOR_EVER_MS and self.unreported > 0
        return bytes((head, self.number & 255, self.unreported + wire.FROM_BEFORE_SLEEP * is_old))

    def offer(self) -> "tuple[int, int] | None":
        """Return the scheme for a packet to send now and the length of its head, or None."""
        if self._needs_poll():
            return (self._safe, wire.POLL_HEAD) if self._is_blind() else None
        tuner = self.tuner
        if self._offered < 0 or not tuner.allows(self._offered):
            if not self.unreported:
                self._pay_time()
            # A waking node cannot ask how a gamble went, so it goes on with what it knows.
            is_spent = self._unasked and self._spent >= ONE
            self._offered = tuner.favourite() if is_spent else tuner.choose()
        return self._offered, wire.DATA_HEAD

    def head(self, is_last: bool) -> "tuple[bytes, int | None]":
        """Count a packet on the scheme offered. Return its head, and its number if it has one."""
        if self._needs_poll():
            return self._poll(not is_last), None
        scheme, self._offered = self._offered, -1
        packet_ms = self.tuner.schemes.packet_ms[scheme]
        if not self.unreported:
            self._age_ms = 0
        self.number, self.unreported = self.number + 1 & 0xFFFF, self.unreported + 1
        self._schemes[self.number & 127] = scheme
        self._owed_ms -= packet_ms
        self._is_each = self._is_free(packet_ms) and not self._unasked
        if scheme != self._paced and not self._is_each:
            self._paced = scheme
            self._allowance_ms = self.patience.allowance(
                scheme, self._exchange_ms(), self._longest_ms()
            )
        # With gaps in the traffic, a question holds up fewer packets and so comes sooner.
        used_ms = packet_ms + max(0, self._unused_ms - self._turnaround_ms)
        share = ONE
        if not (self._is_each or self._is_last_but_one) and used_ms < self._allowance_ms:
            share = (used_ms << 12) // self._allowance_ms + 1
        self._spent += share
        is_first = self._is_idle()  # and perhaps the only one, on a channel long unheard
        asks = is_last or self.unanswered or self.unreported >= wire.WINDOW
        if self._unasked:
            self._unasked, is_first = self._unasked - 1, False
        else:
            asks = asks or is_first or self._spent >= ONE
        self._is_last_but_one = not (asks or self._unasked) and self._spent + share >= ONE
        head = self._transmit(wire.ASK if asks else wire.DATA, not (is_last or is_first))
        self._unused_ms, self._rest_ms = 0, self._turnaround_ms
        return bytes((head, self.number & 255)), self.number

    def _exchange_ms(self) -> int:
        """Return what asking costs, beyond the pause that follows every packet."""
        return max(0, self.round_trip_ms - self._turnaround_ms)

    def _longest_ms(self) -> int:
        """Asking costs less in a longer batch, and a change goes unnoticed for longer. The sum is
        least near three times the root of an exchange times the time between changes.
        """
        exchange_ms = self._exchange_ms()
        balanced_ms = 3 * sqrt((exchange_ms >> 6) * (self._steady_ms >> 10)) << 8
        longest_ms = max(_BATCH_EXCHANGES * exchange_ms, balanced_ms)
        return min(longest_ms, wire.claimed_ms(wire.CLAIM_BITS))

    def _is_free(self, packet_ms: int) -> bool:
        return _BATCH_EXCHANGES * self._exchange_ms() <= packet_ms

    def _transmit(self, kind: int, has_more: bool) -> int:
        self.claim = 0
        if has_more:  # the next batch can be twice as long as this one
            batch_ms = min(self._exchange_ms() + 2 * self.patience.calm_ms, self._longest_ms())
            self.claim = wire.claim_of(batch_ms + self._longest_packet_ms)
        self._kind, self._between_ms = kind, self._quiet_ms
        self._is_on_air, self._is_listening, self._quiet_ms = True, kind != wire.DATA, 0
        if self._is_listening:
            self._spent, self._paced, self._offered, self._is_last_but_one = 0, -1, -1, False
        return (
            wire.REVISION
            | wire.EACH * bool(self._is_each or self._is_last_but_one)
            | kind
            | self.claim
        )

    def refuse(self) -> None:
        self.refused, self.linked = True, False
        self._miss()

    def hear(self, report: bytes, snr_db: "int | None") -> None:
        """Take a report, and the SNR with which it came."""
        behind = self.number - report[1] & 255
        if not self.linked and behind:
            return  # it does not answer the poll, so the peer may hold numbers of an earlier life
        if not self._is_on_air:
            self._time_answer(report[0], behind)
            self._is_listening, self._rest_ms = False, min(self._rest_ms, self._turnaround_ms)
        self.linked, self.refused, self.unanswered, self._must_open = True, False, 0, False
        # A failed poll is counted as a packet there, which can put the report ahead.
        self._learn(report, behind - 256 if behind > wire.WINDOW else behind)
        self.hint(snr_db)

    def _time_answer(self, head: int, behind: int) -> None:
        is_late = head & wire.ANSWERS_DATA and (behind or self._kind == wire.POLL)
        waited_ms = self._quiet_ms + (self._between_ms if is_late and self.unanswered else 0)
        is_certain = self._is_listening and not (self.unanswered or behind)
        self.round_trip_ms = round_trip.revised(self.round_trip_ms, waited_ms, is_certain)

    def _learn(self, report: bytes, behind: int) -> None:
        last = max(behind, 0)  # packets go by how far they are behind the last one sent
        is_witness = 1000 * report[3] > self._age_ms  # so what it did not hear was lost
        run = good = count = 0
        for back in range(self.unreported - 1, last - 1, -1):
            number, bit = self.number - back & 0xFFFF, back - behind
            scheme, place = self._schemes[number & 127], wire.REPORT_HEAD + (bit >> 3)
            if scheme == _UNSENT:
                self._on_receipt(number, False)
                continue
            if bit >= report[2] and not is_witness:
                self._owed_ms += self.tuner.schemes.packet_ms[scheme]
                self._on_receipt(number, None)
                continue
            arrived = bit < report[2] and not (
                place < len(report) and report[place] >> (bit & 7) & 1
            )
            if count and scheme != run:
                self._observe(run, good, count, None)
                good = count = 0
            run, good, count = scheme, good + arrived, count + 1
            self._on_receipt(number, arrived)
        if count:
            self._observe(run, good, count, unpack_snr(report[4]))
        self.unreported = min(self.unreported, last)

    def _observe(self, scheme: int, delivered: int, sent: int, snr_db: "int | None") -> None:
        if not self._is_each:
            spent_ms = sent * min(self.tuner.schemes.packet_ms[scheme], 1 << 20)
            self.patience.judge(scheme, delivered, sent, spent_ms, self._longest_ms())
            self._steady_ms = min(self._steady_ms + spent_ms, 1 << 26)
            if self.tuner.favourite() != self._favourite:
                self._favourite, self._steady_ms = self.tuner.favourite(), self._steady_ms >> 1
        self.tuner.observe(scheme, delivered, sent, 0, snr_db)

    def hint(self, snr_db: "int | None") -> None:
        """Take the SNR of anything from the peer. It waits its turn behind unreported packets."""
        if snr_db is not None and not self.unreported:
            self._pay_time()
            self.tuner.hint(snr_db)

    def _pay_time(self) -> None:
        if self._owed_ms > 0:
            self.tuner.elapse(self._owed_ms)
        self._owed_ms = 0
