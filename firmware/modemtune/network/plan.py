"""What a station and its sources agree on: the frame, its packets, and the time of each slot.

Time counts from the end of the beacon, as each end sees it, so no clock needs setting. A far source
hears the beacon late and its packet takes as long again to come back. The guard between slots
absorbs that, and whatever else moves one source's packets against another's.
"""

from binascii import crc32

from modemtune.checks import whole
from modemtune.irsa.source import BEACON_BYTES, Frames
from modemtune.ticks import DAY_MS
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from modemtune.irsa.degrees import Distributions

STATION = const(0)  # its address. The sources have 1 and up, and the tuner numbers them from 0
HEADER_BYTES = const(3)

_LEAD_MS = const(500)  # from the beacon to the first slot, for a source to place its packets
_SLOWEST_M_S = const(1400)  # sound, from fresh water at freezing point
_FASTEST_M_S = const(1560)  # to the warmest seas and the deep ocean
_MOST_M = const(100_000)
_MILLION = const(1_000_000)


class Plan:
    def __init__(
        self,
        slots: int,
        distributions: "Distributions",
        mode: int,
        payload_bytes: int,
        airtime_ms: int,
        farthest_m: int,
        nearest_m: int = 0,
        apart_m: "int | None" = None,
        clock_ppm: int = 100,
        jitter_ms: int = 100,
        latency_ms: int = 0,
        seed: int = 0,
    ) -> None:
        self.slots = whole("slots", slots, 1, 32767)
        self.mode = whole("mode", mode, 0, 255)
        self.payload_bytes = whole("payload_bytes", payload_bytes, 1, 2048 - HEADER_BYTES)
        self.airtime_ms = whole("airtime_ms", airtime_ms, 1, 60_000)
        farthest_m = whole("farthest_m", farthest_m, 0, _MOST_M)
        nearest_m = whole("nearest_m", nearest_m, 0, farthest_m)
        apart_m = 2 * farthest_m if apart_m is None else whole("apart_m", apart_m, 0, 2 * _MOST_M)
        self.jitter_ms = whole("jitter_ms", jitter_ms, 1, 60_000)
        latency_ms = whole("latency_ms", latency_ms, 0, 60_000)

        # Two clocks part by twice their error, and the longer the guards, the longer they have to.
        parting = 2 * whole("clock_ppm", clock_ppm, 0, 50_000)
        if 2 * parting * self.slots > _MILLION:
            raise ValueError("clocks this poor drift by half a slot in a frame: use fewer slots")
        spread_ms = _spread_ms(nearest_m, farthest_m, apart_m, latency_ms)
        steady_ms = self.airtime_ms + self.jitter_ms + spread_ms
        self.slot_ms = _up(
            steady_ms * _MILLION + parting * _LEAD_MS, _MILLION - parting * self.slots
        )
        self.guard_ms = self.slot_ms - self.airtime_ms
        drift_ms = _up(parting * self.start_ms(self.slots), _MILLION)
        # At the station, what a source's range, modem and clock add to a slot's start
        self.earliest_ms = latency_ms + 2000 * nearest_m // _FASTEST_M_S - drift_ms
        self.latest_ms = (
            latency_ms + _up(2000 * farthest_m, _SLOWEST_M_S) + self.jitter_ms + drift_ms
        )
        # At the station, from the end of the beacon to the end of the last packet
        self.frame_ms = self.start_ms(self.slots - 1) + self.latest_ms + self.airtime_ms
        if self.frame_ms > DAY_MS:
            raise ValueError("a frame would last more than a day: use fewer slots")
        self._layout = self.slots, distributions, seed
        self.frames()  # which checks them

    def frames(self) -> Frames:
        """Return one end's frames. A source has one transducer, so its packets keep apart."""
        slots, distributions, seed = self._layout
        return Frames(slots, distributions, seed, 1, self.slot_ms)

    def misfit(self, modes: "Sequence[tuple[int, int, int]]") -> "str | None":
        """Return why a modem with these `modes` cannot carry the plan, if it cannot."""
        sizes = [size for mode, size, _ in modes if mode == self.mode]
        if not sizes:
            listed = ", ".join(str(mode) for mode, _, _ in modes)
            return f"the modem has no mode {self.mode}; it has {listed}"
        if sizes[0] < BEACON_BYTES:
            return f"mode {self.mode} is too short for a beacon of {BEACON_BYTES} bytes"
        if self.payload_bytes > (room := sizes[0] - HEADER_BYTES):
            why = f"since the header takes {HEADER_BYTES}"
            return f"payload_bytes is at most {room} on mode {self.mode}, {why}"
        return None

    def start_ms(self, slot: int) -> int:
        """Return how long after hearing the beacon a source sends in a slot."""
        return _LEAD_MS + slot * self.slot_ms


def header(beacon: bytes, number: int) -> bytes:
    """Return what a packet starts with. It fits no other frame's beacon, or other network's."""
    return (crc32(beacon) + number & 0xFFFFFF).to_bytes(HEADER_BYTES, "little")


def number_in(beacon: bytes, packet: bytes) -> int:
    """Return a packet's number in the frame: far too large, if it followed another beacon."""
    return int.from_bytes(packet[:HEADER_BYTES], "little") - crc32(beacon) & 0xFFFFFF


def _spread_ms(nearest_m: int, farthest_m: int, apart_m: int, latency_ms: int) -> int:
    """Return by how much the sound of one slot can lag behind the start of the next.

    At the station it is the longest round trip less the shortest. A source, which cannot send while
    it receives, also hears the others: by way of the beacon's path to one and that one's to itself.
    Its command goes ahead of its sound by the latency, and the modem must be free by then.
    """
    at_station = _up(2000 * farthest_m, _SLOWEST_M_S) - 2000 * nearest_m // _FASTEST_M_S
    at_source = _up(1000 * (farthest_m + apart_m), _SLOWEST_M_S) - 1000 * nearest_m // _FASTEST_M_S
    # The way round by the other source exceeds the direct one by no more than its round trip.
    return max(at_station, min(at_source, _up(2000 * farthest_m, _SLOWEST_M_S)) + latency_ms)


def _up(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
