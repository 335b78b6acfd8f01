"""What a node has heard from one peer, and the reports that it makes of that.

A report covers only packets whose fate this end knows, so a restart never passes for losses.
"""

from modemtune.fixed import zeros
from modemtune.node import wire
from modemtune.session.shared import pack_snr
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

# Words of `memory`, specified in docs/stored-format.md
_LATEST = const(0)  # the last packet number heard of, or -1
_KNOWN = const(1)  # packets up to that one whose fate is known
_FAILED = const(2)  # since then, with no number to be read
_UNREPORTED = const(3)
_SNR = const(4)  # of the last data packet, as in a report
_SEEN = const(5)  # and on: 16 bits a word, one for each number

_REPEATED = const(6)  # packets that a report covers again, in case the one before was lost
_FAILURES_ANSWERED = const(4)  # in a row: they may be the peer's own reports, answering ours


class Incoming:
    def __init__(self, memory: "Sequence[int]" = (-1,)) -> None:
        self.memory = zeros("i", _SEEN + 16)
        for i, word in enumerate(memory):
            self.memory[i] = word
        self.head = 0  # the first byte of the peer's last packet
        self._asked = 0  # packets that its poll wants covered
        self._damaged = 0  # packets since then
        self._is_whole = False  # whether all that was heard since the node started is known
        self._has_slept = len(memory) > 1

    def hear(self, message: bytes, snr_db: "int | None") -> bool:
        """Take data or a poll. Return False for data that the peer's modem has sent twice."""
        memory, number = self.memory, message[1]
        is_repeat = message[0] == self.head and number == memory[_LATEST]
        self.head, self._asked, self._damaged = message[0], 0, 0
        is_poll = self.head & wire.KIND_BITS == wire.POLL
        if is_poll and number != memory[_LATEST] and not (memory[_FAILED] or memory[_UNREPORTED]):
            memory[_SNR] = pack_snr(None)  # it is that of a packet already reported
        # Packets that went by while this node slept were not lost to the channel.
        missed = (number - memory[_LATEST] & 255) - memory[_FAILED] - (not is_poll)
        if self._has_slept and missed > 0 and not (is_poll and message[2] & wire.FROM_BEFORE_SLEEP):
            memory[_LATEST] = -1
        self._has_slept = False
        self._advance(number, is_poll)
        if is_poll:
            self._asked = message[2] % wire.FROM_BEFORE_SLEEP
        else:
            memory[_SEEN + (number >> 4)] |= 1 << (number & 15)
            memory[_SNR] = pack_snr(snr_db)
        return is_poll or not is_repeat

    def fail(self, snr_db: "int | None", may_be_poll: bool) -> bool:
        """Take a packet that was detected and lost. Return whether the peer is now listening.

        A poll has no number of its own, so to count one would condemn a packet yet to come.
        """
        if not may_be_poll:
            self.memory[_FAILED] = min(self.memory[_FAILED] + 1, wire.WINDOW)
            self.memory[_SNR] = pack_snr(snr_db)
        self._damaged += 1
        answered = 1 if self.head & wire.KIND_BITS == wire.DATA else _FAILURES_ANSWERED
        return bool(self.head & wire.EACH) and self._damaged <= answered

    def report(self, claim: int, awake_s: int, most_bytes: int) -> bytes:
        """Return a report. Its bits run from the newest packet back, and end at the last loss."""
        memory = self.memory
        latest, failed, known = memory[_LATEST], memory[_FAILED], memory[_KNOWN]
        wanted = min(max(memory[_UNREPORTED] + _REPEATED, self._asked), known)
        covered = min(failed + wanted, 8 * (most_bytes - wire.REPORT_HEAD))
        if covered < failed + known or not self._is_whole:
            awake_s = 0
        memory[_UNREPORTED] = 0
        head = wire.REVISION | wire.REPORT | claim
        if self.head & wire.KIND_BITS == wire.ASK and not self._damaged:
            head |= wire.ANSWERS_DATA
        report = bytearray((head, latest + failed & 255, covered, awake_s, memory[_SNR]))
        for back in range(covered):
            if back < failed or not self._arrived(latest + failed - back & 255):
                place = wire.REPORT_HEAD + (back >> 3)
                report.extend(bytes(place + 1 - len(report)))
                report[place] |= 1 << (back & 7)
        return bytes(report)

    def _arrived(self, number: int) -> int:
        return self.memory[_SEEN + (number >> 4)] >> (number & 15) & 1

    def _advance(self, number: int, is_poll: bool) -> None:
        memory = self.memory
        ahead = number - memory[_LATEST] & 255
        if memory[_LATEST] < 0 or ahead > wire.WINDOW:  # one end or the other has restarted
            self._is_whole = memory[_LATEST] < 0
            ahead = self._is_whole * memory[_FAILED] + (not is_poll)
            memory[_KNOWN] = memory[_UNREPORTED] = 0
        for back in range(ahead):
            skipped = number - back & 255
            memory[_SEEN + (skipped >> 4)] &= ~(1 << (skipped & 15))
        memory[_LATEST], memory[_FAILED] = number, 0
        memory[_KNOWN] = min(memory[_KNOWN] + ahead, wire.WINDOW)
        memory[_UNREPORTED] = min(memory[_UNREPORTED] + ahead, wire.WINDOW)
