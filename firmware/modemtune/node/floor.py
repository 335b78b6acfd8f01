"""Whose turn it is to send, where several nodes share the water. See docs/node-protocol.md.

Each packet claims the water for a time, and a report repeats the claim for those who cannot hear
the sender. A receiver ends a long turn by granting no claim, and others may then poll.
"""

from modemtune.fixed import Random
from modemtune.node import wire
from modemtune.viper import const

# In round trips
_TURN = const(16)
_LONGEST_TURN = const(128)  # after turns that were ended for nobody
_STAND_BACK = const(2)  # for another node's poll to be answered
_PATIENCE = const(64)  # before a node that no receiver knows of polls all the same


class Floor:
    def __init__(self, round_trip_ms: int, random: Random) -> None:
        self._trip_ms, self._random = round_trip_ms, random
        self._hold_ms = self._held_ms = 0
        self._is_claimed = False  # whether the hold is for another's claim, or only a precaution
        self._holder = self._first_heard = -1
        self._is_shared = False
        self._turn_ms, self._turn = 0, _TURN
        self._is_offered = False

    def tick(self, ms: int) -> None:
        self._hold_ms = max(0, self._hold_ms - ms)
        self._held_ms = self._held_ms + ms if self.is_taken() else 0
        self._held_ms = min(self._held_ms, _PATIENCE * self._trip_ms)
        self._turn_ms = min(self._turn_ms + ms, _LONGEST_TURN * self._trip_ms)

    def is_taken(self) -> bool:
        return self._is_claimed and self._hold_ms > 0

    def is_free(self) -> bool:
        """Return whether this node may send. It may, though the water is taken, after long."""
        return not self._hold_ms or self._held_ms >= _PATIENCE * self._trip_ms

    def notice(self, source: int) -> None:
        """Take the sender of any packet."""
        if self._first_heard < 0:
            self._first_heard = source
        self._is_shared = self._is_shared or source != self._first_heard

    def overhear(self, head: int) -> None:
        """Take the first byte of any packet but a report to this node. A poll only requests."""
        kind = head & wire.KIND_BITS
        claimed_ms = 0 if kind == wire.POLL else wire.claimed_ms(head & wire.CLAIM_BITS)
        answer_ms = 0 if kind == wire.REPORT and not claimed_ms else self._trip_ms
        # At random, or all who heard it would start together.
        self._hold_ms = claimed_ms + answer_ms + 1 + self._random.below(self._trip_ms // 2 + 1)
        self._is_claimed = claimed_ms > 0

    def be_careful(self) -> None:
        """Something unreadable was heard, and may be answered or followed by more."""
        if not self._hold_ms:
            self._hold_ms, self._is_claimed = self._random.below(self._trip_ms), False

    def take_answer(self, asked: int, granted: int) -> None:
        self._hold_ms = _STAND_BACK * self._trip_ms if asked and not granted else 0
        self._is_claimed, self._holder = False, -1

    def grant(self, peer: int, head: int, is_wanted: bool) -> int:
        """Return the claim to repeat to a peer. `is_wanted` says that this node has data too."""
        claim = head & wire.CLAIM_BITS
        if peer != self._holder:
            self._holder, self._turn_ms, self._turn = peer, 0, _TURN
        elif self._is_offered:
            self._turn_ms, self._turn = 0, min(2 * self._turn, _LONGEST_TURN)
        turn = _TURN if is_wanted else self._turn
        # A newcomer can slip in between single packets, but not into a stream.
        is_stream = not head & wire.EACH or head & wire.KIND_BITS == wire.DATA
        may_hinder = is_wanted or self._is_shared or is_stream
        is_over = may_hinder and self._turn_ms >= turn * self._trip_ms
        self._is_offered = is_over and bool(claim)
        granted = 0 if is_over else claim
        self.overhear(wire.REPORT | granted)
        if not granted:
            self._hold_ms = self._hold_ms if self._is_shared else 0
        if not claim:
            self._turn_ms = 0
        return granted
