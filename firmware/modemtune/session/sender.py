"""The end that holds the tuner, announces each batch and learns from its result.

One exchange ends a batch and opens the next: the announcement names the next scheme, and the
confirmation brings the count of the last.

- A batch is sent only once confirmed, and ends well before the receiver could give up on it.
- The tuner hears of a batch once, and only with a count from a receiver that saw all of it.
- At the start, after silence and after any surprise, only the safe scheme is announced until
  that is confirmed. So a receiver whose answers are lost is not kept on another scheme.
- The exception is a sender that wakes from a deep sleep, or has long been idle. It finds its last
  batch in the tuner's note, and has a few tries at ending that batch as if it had never slept.
"""

from modemtune.session import messages, round_trip
from modemtune.session.messages import MAX_BATCH
from modemtune.session.pace import Pace
from modemtune.ticks import elapsed
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from modemtune.link import LinkTuner
    from modemtune.session.terms import Terms

_TRIES_BEFORE_BLIND = const(8)
_LISTENING_TRY = const(23)  # after which the count goes round from the line above
_TRIES_ON_WAKING = const(3)

# Words of the tuner's `note`, specified in docs/stored-format.md
_SCHEME = const(0)  # of the last confirmed batch, plus 1; or 0 if there is none to resume
_SENT = const(1)
_BATCH = const(2)
_LIFE = const(3)


class Sender:
    """Pass it control messages; send what `announce` returns, and data whenever `tag` allows."""

    def __init__(
        self,
        tuner: "LinkTuner",
        terms: "Terms",
        on_receipt: "Callable[[int, bool | None], object] | None" = None,
    ) -> None:
        if tuner.schemes.digest() != terms.schemes.digest():
            raise ValueError("the tuner and the terms have different scheme tables")
        self.tuner = tuner
        self.terms = terms
        self.pace = Pace(tuner, terms)
        self.round_trip_ms = terms.round_trip_ms  # longer while answers take longer
        self._on_receipt = on_receipt
        self._most = messages.MAX_RECEIPTS if on_receipt else MAX_BATCH  # packets in a batch
        self.scheme = terms.safe  # for data
        self.linked = False  # whether the receiver has answered since the start or the last silence
        self.refused = False  # whether the receiver says that its terms differ
        self.unreported = 0  # packets sent whose result has not come back
        self._batch, self._asked = 0, terms.safe  # the last announcement's number and scheme
        self._waiting, self._tries = True, 0
        self._life = 0  # the receiver's, when it confirmed the batch
        # When this batch was first and last announced, when it was confirmed, and when the last
        # confirmed batch was first announced: the receiver's silence cannot have begun earlier.
        self._asked_at = self._tried_at = self._began_at = self._agreed_at = 0
        self._batch_ms, self._has_begun = 0, False
        self._is_new, self._is_waking = True, False

    def announce(self, now: int) -> "bytes | None":
        """Return a control message that is due to be sent now, if there is one."""
        self._check_silence(now)
        if self._is_new:
            self._wake()
        if not self._waiting:
            if self._in_batch(now):
                return None
            self._ask(messages.following(self._batch), self.pace.following())
        elif self._tries:
            if elapsed(now, self._tried_at) < self._round_trips() * self.round_trip_ms:
                return None
            if self._is_waking and self._tries >= _TRIES_ON_WAKING:
                self._start_over(messages.following(self._batch))
        if not self._tries:
            self._asked_at = now
        self._tried_at = now
        self._tries = self._tries + 1 if self._tries < _LISTENING_TRY else _TRIES_BEFORE_BLIND
        wants_receipts = self._on_receipt and self.unreported
        kind = messages.ANNOUNCE_FOR_RECEIPTS if wants_receipts else messages.ANNOUNCE
        silence = messages.pack_duration(self.terms.silence_ms)
        return messages.encode(kind, self._asked, self._batch, self.terms.digest, silence)

    def _round_trips(self) -> int:
        """Return how long to wait. A late answer is drowned by a repeat, so one try waits long."""
        if self._tries == _LISTENING_TRY:
            return 4
        return 2 if self._tries >= _TRIES_BEFORE_BLIND and not self.linked else 1

    def tag(self, now: int) -> "int | None":
        """Return the 16-bit tag of a data packet to send now on `scheme`, or None to wait."""
        self._check_silence(now)
        if self._waiting:
            return messages.first_tag(self._batch) if self._may_send_blind(now) else None
        if not self._in_batch(now):
            return None
        self.tuner.note[_SENT] = self.unreported = self.unreported + 1
        return messages.first_tag(self._batch) + self.unreported - 1

    def hear(self, message: bytes, now: int, snr_db: "int | None" = None) -> None:
        """Take a control message, and the SNR with which it came."""
        self._check_silence(now)
        kind, scheme, batch, first, second = messages.decode(message)
        if kind == messages.REFUSE and batch == self._batch:
            self.refused = True
            if self.linked or self._is_waking:
                self._start_over(messages.following(batch))
        elif kind == messages.CONFIRM and not messages.is_newer(self._batch, batch):
            if batch != self._batch or scheme != self._asked:
                self._start_over(messages.following(batch))  # it follows us from before a restart
            elif self._waiting and self._tries:
                count, reported_db, life = messages.unpack_result(first, second)
                is_known = life == self._life and count <= self.unreported
                self._give_receipts(message[8:] if is_known else None)
                self._report(count if is_known else None, reported_db, now)
                if snr_db is not None:
                    self.tuner.hint(snr_db)
                self._time_answer(elapsed(now, self._tried_at))
                self._life = life
                self._begin(now)

    def _wake(self) -> None:
        """Take up the batch in the note. The tuner may have been restored after this was made."""
        note, self._is_new = self.tuner.note, False
        if 0 < note[_SCHEME] <= len(self.terms.schemes) and 0 <= note[_SENT] <= MAX_BATCH:
            self.scheme, self.unreported, self._life = note[_SCHEME] - 1, note[_SENT], note[_LIFE]
            self.pace.resume(self.scheme, self.unreported)
            self._ask(messages.following(note[_BATCH]), self.tuner.choose())
            self._is_waking = True

    def _time_answer(self, waited_ms: int) -> None:
        """Wait a little longer than the last answers took, and within what the silence allows."""
        if waited_ms > self.terms.round_trip_ms:
            waited_ms += waited_ms >> 3
        ms = round_trip.revised(self.round_trip_ms, waited_ms, self._tries == 1)
        self.round_trip_ms = max(self.terms.round_trip_ms, min(ms, self.terms.silence_ms >> 3))

    def _give_receipts(self, bits: "bytes | None") -> None:
        if self._on_receipt:
            first = messages.first_tag(self.tuner.note[_BATCH])
            for i in range(self.unreported):
                is_set = bits and i >> 3 < len(bits) and bits[i >> 3] >> (i & 7) & 1
                self._on_receipt(first + i, None if bits is None else bool(is_set))

    def _report(self, count: "int | None", snr_db: "int | None", now: int) -> None:
        """Tell the tuner of the batch, and of all the time that its packets do not account for."""
        idle_ms = elapsed(now, self._began_at) if self._has_begun else 0
        if self.unreported and count is not None:
            self.pace.learn(self.scheme, count, self.unreported, snr_db)
            packet_ms = self.terms.schemes.packet_ms[self.scheme]
            idle_ms -= min(self.unreported, idle_ms // packet_ms) * packet_ms
        self.tuner.elapse(idle_ms)
        self._has_begun = True

    def _begin(self, now: int) -> None:
        self.scheme, self.unreported = self._asked, 0
        self._batch_ms = self.pace.plan(self.scheme)
        self._began_at, self._agreed_at = now, self._asked_at
        if not (self.linked or self._is_waking):
            # The receiver may hold packets of this number from before a restart, so send none.
            self._batch_ms, self._agreed_at = 0, now
        self.linked, self.refused, self._waiting = True, False, False
        note, self._is_waking = self.tuner.note, False
        note[_SCHEME], note[_SENT] = self.scheme + 1, 0
        note[_BATCH], note[_LIFE] = self._batch, self._life

    def _in_batch(self, now: int) -> bool:
        # Time spent with nothing to send does not end a batch before its first packet.
        spent = elapsed(now, self._began_at) if self.unreported else 0
        return (
            spent < self._batch_ms
            and self.unreported < self._most
            and elapsed(now, self._agreed_at) < self.terms.longest_batch_ms
            and self.tuner.allows(self.scheme)
        )

    def _may_send_blind(self, now: int) -> bool:
        """Perhaps only the answers are lost: send on the safe scheme between announcements."""
        return (
            not (self.linked or self.refused)
            and self._round_trips() == 2
            and elapsed(now, self._tried_at) // self.round_trip_ms == 1
            and self.tuner.allows(self.scheme)
        )

    def _check_silence(self, now: int) -> None:
        if self.linked and elapsed(now, self._agreed_at) >= self.terms.silence_ms:
            if self._waiting:
                self._start_over(messages.following(self._batch))
            else:  # the program has had nothing to send, which is no different from a sleep
                self.linked = False
                self._wake()

    def _start_over(self, batch: int) -> None:
        self._give_receipts(None)
        self.scheme, self.linked, self.unreported = self.terms.safe, False, 0
        self._is_new = self._is_waking = False
        self.tuner.note[_SCHEME] = 0
        self.pace.resume(self.scheme, 0)
        self._ask(batch, self.scheme)

    def _ask(self, batch: int, scheme: int) -> None:
        self._batch, self._asked = batch, scheme
        self._waiting, self._tries = True, 0
