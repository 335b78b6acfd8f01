"""The source's half: the beacon that announces a strategy, and where each replica goes.

Both ends build a `Frames` from the same slots, distributions and seed. A source hears beacons and
places its packets; the base station writes beacons, and places a decoded packet to find its twins.
"""

from binascii import crc32
from struct import pack as to_bytes
from struct import unpack

from modemtune.checks import whole
from modemtune.fixed import Random, zeros
from modemtune.irsa.degrees import MAX_DEGREE, MAX_SLOTS, pack
from modemtune.ticks import DAY_MS
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.irsa.degrees import Distributions
    from modemtune.irsa.tuner import IrsaTuner

BEACON_BYTES = const(8)
_BEACON = "<HHBB"  # first frame, chosen-sources flag << 15 | level, distribution, frames


class Frames:
    """One network's frames. The ends' frame counts must agree in their low 16 bits."""

    def __init__(
        self,
        slots: int,
        distributions: "Distributions",
        seed: int = 0,
        distinct_slots: int = 0,
        slot_ms: int = 0,
    ) -> None:
        self._size = whole("slots", slots, 1, MAX_SLOTS)
        self._terms = pack(distributions, self._size)
        self._count = len(distributions)
        self._distinct = whole("distinct_slots", distinct_slots, 0, 1)
        self._seed = whole("seed", seed, 0, 65535)
        self._random = Random(0)
        self._taken = bytearray(self._size)
        self.slots = zeros("H", MAX_DEGREE)  # `place` leaves its answer here
        # Beacons are checked against the network too, so one made for another is never obeyed.
        network = [self._size, self._seed, self._distinct] + list(self._terms)
        self._network = crc32(b"".join(to_bytes("<H", number) for number in network))
        self._network ^= whole("slot_ms", slot_ms, 0, DAY_MS)
        self.first = 0  # the first frame that the last beacon announced
        self._level = self._distribution = self._frames = 0
        self._source = self._frame = self._next = self._free = 0  # what `_taken` holds

    def beacon(self, tuner: "IrsaTuner", arm: int, frame: int, frames: int = 1) -> bytes:
        """Return 8 bytes that announce `arm` for `frames` frames from `frame` on, and obey them."""
        if tuner.goal.slots != self._size or tuner.goal.terms != self._terms:
            raise ValueError("the tuner has other slots or distributions than these frames")
        level = 1 << 15 | tuner.sources(arm) if tuner.goal.choose_sources else tuner.packets(arm)
        frames = whole("frames", frames, 1, 255)
        body = to_bytes(_BEACON, frame & 0xFFFF, level, tuner.distribution(arm), frames)
        beacon = body + self._check(body)
        self.hear(beacon, frame)
        return beacon

    def hear(self, beacon: bytes, frame: int) -> bool:
        """Take up a beacon heard around `frame`; return False if it is damaged or foreign."""
        if len(beacon) != BEACON_BYTES or self._check(beacon[:6]) != beacon[6:]:
            return False
        first, level, distribution, frames = unpack(_BEACON, beacon[:6])
        if distribution >= self._count or level & 32767 > self._size:
            return False
        self.first = frame + (first - frame + 0x8000 & 0xFFFF) - 0x8000  # the nearest match
        self._level, self._distribution, self._frames = level, distribution, frames
        self._source = -1
        return True

    def _check(self, body: bytes) -> bytes:
        return to_bytes("<H", crc32(body, self._network) & 0xFFFF)

    def packets(self, source: int, frame: int) -> int:
        """Return how many packets a source sends: none in a frame that no beacon announced."""
        if not 0 <= frame - self.first < self._frames:
            return 0
        if self._level >> 15:
            return 1 if source < self._level & 32767 else 0
        return self._level

    def place(self, source: int, frame: int, packet: int) -> int:
        """Put a packet's slots at the start of `self.slots`, and return how many they are."""
        source = whole("source", source, 0, 65535)
        packet = whole("packet", packet, 0, MAX_SLOTS)
        if packet >= self.packets(source, frame):
            return 0
        taken = self._taken
        if not self._distinct:
            self._free = self._size
            degree = self._draw(source, frame, packet)
            for i in range(degree):
                taken[self.slots[i]] = 0
            return degree
        # A packet avoids its source's earlier ones, so carry on from them or draw them again.
        if source != self._source or frame != self._frame or packet < self._next:
            for slot in range(self._size):
                taken[slot] = 0
            self._source = source
            self._frame = frame
            self._next = 0
            self._free = self._size
        while self._next < packet:
            self._draw(source, frame, self._next)
        return self._draw(source, frame, packet)

    def _draw(self, source: int, frame: int, packet: int) -> int:
        random = self._random
        taken = self._taken
        random.restart(self._seed, source, frame & 0xFFFF, packet)
        degree = min(self._degree(), self._free)
        self._free -= degree
        self._next = packet + 1
        for i in range(degree):
            slot = random.below(self._size)
            while taken[slot]:
                slot = random.below(self._size)
            taken[slot] = 1
            self.slots[i] = slot
        return degree

    def _degree(self) -> int:
        terms = self._terms
        i = terms[self._distribution]
        draw = self._random.word() >> 1
        while draw >= terms[i + 1]:
            draw -= terms[i + 1]
            i += 2
        return terms[i]
