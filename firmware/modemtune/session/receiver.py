"""The end that follows announcements and counts what arrives.

- It speaks only to answer, so the two ends never talk over each other.
- Every answer states the batch and scheme that it is on now, whatever was asked.
- It leaves the safe scheme only on an announcement with its own terms, and for as long as
  that announcement says.
"""

from modemtune.session import messages
from modemtune.session.messages import MAX_BATCH, UNKNOWN
from modemtune.session.shared import refusal
from modemtune.ticks import elapsed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.session.terms import Terms


class Receiver:
    """Pass it control messages and the tags of data packets; keep the modem on `listen(now)`."""

    def __init__(self, terms: "Terms") -> None:
        self.terms = terms
        self.refused = False  # whether the last announcement came with other terms
        self._scheme = terms.safe
        self._batch = -1  # none yet
        self._heard_at = self._silence_ms = 0
        self._life = 0  # tells the sender whether a restart fell inside a batch
        self._seen = bytearray(MAX_BATCH // 8)
        self._count = 0
        self._snr_db: int | None = None
        self._result = 0, 0  # of the batch before, as in a confirmation
        self._receipts = b""

    def listen(self, now: int) -> int:
        """Return the scheme on which to receive data."""
        if elapsed(now, self._heard_at) >= self._silence_ms:
            self._scheme = self.terms.safe
        return self._scheme

    def hear(self, message: bytes, now: int) -> "bytes | None":
        """Take a control message and return the answer to send, if there is one."""
        kind, scheme, batch, digest, silence = messages.decode(message)
        if kind not in (messages.ANNOUNCE, messages.ANNOUNCE_FOR_RECEIPTS):
            return None
        terms = self.terms
        self.refused = digest != terms.digest or scheme >= len(terms.schemes)
        if self.refused:
            return refusal(message)
        self.listen(now)
        if self._batch < 0 or messages.is_newer(batch, self._batch):
            self._open(batch, scheme, now)
        if batch == self._batch and scheme == self._scheme:
            self._heard_at, self._silence_ms = now, messages.unpack_duration(silence)
        answer = messages.encode(messages.CONFIRM, self._scheme, self._batch, *self._result)
        return answer if kind == messages.ANNOUNCE else answer + self._receipts

    def count(self, tag: int, snr_db: "int | None" = None) -> None:
        """Take the tag of a data packet that arrived whole. Repeats and stragglers are ignored."""
        place = tag - messages.first_tag(self._batch)
        if 0 <= place < MAX_BATCH and not self._seen[place >> 3] >> (place & 7) & 1:
            self._seen[place >> 3] |= 1 << (place & 7)
            self._count += 1
            self.measure(snr_db)

    def measure(self, snr_db: "int | None") -> None:
        """Take the SNR of a data packet, such as one that failed. The batch's last is reported."""
        if snr_db is not None:
            self._snr_db = snr_db

    def _open(self, batch: int, scheme: int, now: int) -> None:
        if self._batch < 0:
            self._life, self._count = now, UNKNOWN
        self._result = messages.pack_result(self._count, self._snr_db, self._life)
        self._receipts = bytes(self._seen[: messages.MAX_RECEIPTS // 8]).rstrip(b"\0")
        self._batch, self._scheme, self._count, self._snr_db = batch, scheme, 0, None
        self._seen[:] = bytes(len(self._seen))
