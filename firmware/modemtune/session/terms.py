"""What the ends of an announcing link are given. Only the schemes and `safe` must be alike."""

from modemtune.checks import whole
from modemtune.session import round_trip
from modemtune.state import digest
from modemtune.ticks import DAY_MS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.schemes import Schemes


class Terms:
    """A scheme table, the scheme to fall back on, and how long to wait.

    `round_trip_ms` is the longest time from handing a message to the modem until its answer is in.
    After the sender's `silence_ms` with no exchange, each end returns to `safe`.
    """

    def __init__(
        self, schemes: "Schemes", safe: int, round_trip_ms: int, silence_ms: "int | None" = None
    ) -> None:
        self.schemes = schemes
        self.safe = whole("safe", safe, 0, len(schemes) - 1)
        self.round_trip_ms = whole("round_trip_ms", round_trip_ms, 1, round_trip.LONGEST_MS)
        # A batch stops at 3/4 of the silence. Its last packet and two tries must fit in the rest.
        shortest = 4 * (_longest_packet_ms(schemes) + 2 * self.round_trip_ms)
        if shortest > DAY_MS:
            raise ValueError("a packet of the slowest scheme takes hours: check payload_bits")
        if silence_ms is None:
            silence_ms = min(shortest + 32 * self.round_trip_ms, DAY_MS)
        self.silence_ms = whole("silence_ms", silence_ms, shortest, DAY_MS)
        self.longest_batch_ms = self.silence_ms // 4 * 3
        self.digest = digest((schemes.digest(), self.safe)) & 0xFFFF


def _longest_packet_ms(schemes: "Schemes") -> int:
    """Where no size is given, none is assumed: that would forbid short silences."""
    goal = schemes.objective
    if schemes.sized and not goal.payload_bits:  # each scheme has a frame of its own
        return max(schemes.packet_ms)
    slowest = max(1, min(schemes.rate(scheme) for scheme in range(len(schemes))))
    return goal.preamble_ms + 1000 * (goal.payload_bits or 1) // slowest + goal.turnaround_ms
