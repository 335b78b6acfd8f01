"""The end that follows announcements and counts what arrives.

- It speaks only to answer, so the two ends never talk over each other.
- Every answer states the batch and scheme that it is on now, whatever was asked.
- It leaves the safe scheme only on an announcement with its own terms, and for `silence_ms`.
"""

from modemtune.session import messages
from modemtune.session.messages import MAX_BATCH, UNKNOWN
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
        self._heard_at = 0
        self._life = 0  # tells the sender whether a restart fell inside a batch
        self._seen = bytearray(MAX_BATCH // 8)
        self._count = 0
        self._last_count = UNKNOWN

    def listen(self, now: int) -> int:
        """Return the scheme on which to receive data."""
        if elapsed(now, self._heard_at) >= self.terms.silence_ms:
            self._scheme = self.terms.safe
        return self._scheme

    def hear(self, message: bytes, now: int) -> "bytes | None":
        """Take a control message and return the answer to send, if there is one."""
        kind, scheme, batch, high, low = messages.decode(message)
        if kind != messages.ANNOUNCE:
            return None
        terms = self.terms
        self.refused = (high, low) != terms.digest or scheme >= len(terms.schemes)
        if self.refused:
            return messages.encode(messages.REFUSE, terms.safe, batch, *terms.digest)
        self.listen(now)
        if self._batch < 0 or messages.is_newer(batch, self._batch):
            self._open(batch, scheme, now)
        if batch == self._batch and scheme == self._scheme:
            self._heard_at = now
        return messages.encode(
            messages.CONFIRM, self._scheme, self._batch, self._last_count, self._life
        )

    def count(self, tag: int) -> None:
        """Take the tag of a data packet that arrived whole. Repeats and stragglers are ignored."""
        place = tag - messages.first_tag(self._batch)
        if 0 <= place < MAX_BATCH and not self._seen[place >> 3] >> (place & 7) & 1:
            self._seen[place >> 3] |= 1 << (place & 7)
            self._count += 1

    def _open(self, batch: int, scheme: int, now: int) -> None:
        if self._batch < 0:
            self._life = now & 0xFFFF
        else:
            self._last_count = self._count
        self._batch, self._scheme, self._count = batch, scheme, 0
        self._seen[:] = bytes(len(self._seen))
