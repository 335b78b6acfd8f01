"""A source on a modem: it hears a beacon, and sends each replica in its slot. It does no I/O.

- It sends only in the frame that follows a beacon, so it needs no state to survive a power cut.
- A replica goes on time or not at all, since a late one would spoil two slots.
"""

from modemtune.checks import whole
from modemtune.network.plan import STATION, header
from modemtune.ticks import elapsed
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.modems.modem import Modem
    from modemtune.network.plan import Plan

_MOST_WAITING = const(4)


class Source:
    def __init__(self, modem: "Modem", plan: "Plan") -> None:
        self._number = whole("a source's address", modem.address, STATION + 1, 255) - 1
        self._modem, self._plan, self._frames = modem, plan, plan.frames()
        self.beacons = self.sent = self.skipped = 0  # the last two count replicas
        self.problem: str | None = None  # the last thing that went wrong
        self._waiting: list[bytes] = []
        self._beacon, self._beacon_at = b"", 0
        self._replicas: list[tuple[int, int]] = []  # slot and packet, the next one last
        self._packets: dict[int, bytes] = {}  # this frame's, from their first replica on
        self._is_sending = False

    def room(self) -> int:
        """Return how many bytes `send` would take now."""
        return self._plan.payload_bytes if len(self._waiting) < _MOST_WAITING else 0

    def send(self, data: bytes) -> None:
        """Queue a packet. It is not acknowledged."""
        if not self.room():
            raise ValueError("the queue is full: ask `room` first")
        whole("the packet's length", len(data), 0, self.room())
        self._waiting.append(bytes(data))

    def step(self, now: int) -> None:
        """Call it after the modem's `feed`, several times in each `jitter_ms`."""
        modem, plan = self._modem, self._plan
        while packet := modem.receive():
            if packet.source == STATION and packet.data:
                self._hear(packet.data, now)
        if self._is_sending and not modem.is_sending():
            self._note_outcome()
        while self._replicas:
            late_ms = elapsed(now, self._beacon_at) - plan.start_ms(self._replicas[-1][0])
            if late_ms > plan.jitter_ms // 2:  # the other half is for hearing the beacon
                self._replicas.pop()
                self._skip("the modem or the program was busy when a slot began")
            elif late_ms >= 0 and modem.is_ready():
                self._transmit(self._replicas.pop()[1])
            else:
                break

    def _hear(self, beacon: bytes, now: int) -> None:
        frames = self._frames
        if not frames.hear(beacon, 0):
            self.problem = "a beacon was made for another plan than this source's"
            return
        if misfit := self._plan.misfit(self._modem.modes):
            self.problem = misfit
            return
        self.beacons, self._beacon, self._beacon_at = self.beacons + 1, beacon, now
        self._replicas, self._packets = [], {}
        for packet in range(frames.packets(self._number, frames.first)):
            for i in range(frames.place(self._number, frames.first, packet)):
                self._replicas.append((frames.slots[i], packet))
        self._replicas.sort(reverse=True)

    def _transmit(self, packet: int) -> None:
        if packet not in self._packets:
            if not self._waiting:
                return
            self._packets[packet] = header(self._beacon, packet) + self._waiting.pop(0)
        self._modem.send(STATION, self._plan.mode, self._packets[packet], 1)
        self._is_sending = True

    def _note_outcome(self) -> None:
        self._is_sending, took_ms = False, self._modem.took_ms
        if not took_ms:
            self._skip(self._modem.problem)
            return
        self.sent += 1
        if took_ms > self._plan.slot_ms:
            self.problem = f"a packet took {took_ms} ms, more than a slot: raise airtime_ms"

    def _skip(self, reason: "str | None") -> None:
        self.skipped, self.problem = self.skipped + 1, reason
