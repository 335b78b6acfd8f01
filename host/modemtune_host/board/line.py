"""The serial cable to a virtual board: its speed, its noise and the buffer at its far end."""

import random
from dataclasses import dataclass

_BITS_PER_BYTE = 10  # 8N1
_LONGEST_BURST = 8  # a relay that wakes late must not overrun a buffer that a UART would not


@dataclass(frozen=True)
class Line:
    """The default is a USB cable: instant, clean, and with flow control."""

    baud: int | None = None
    receive_buffer: int | None = None  # bytes that the board holds unread; it loses any more
    fault_rate: float = 0.0  # the chance of each of: a byte dropped, corrupted, repeated
    seed: int = 0


class Wire:
    """One direction of a line. Bytes go in at once, and come out as the line delivers them."""

    def __init__(self, line: Line, direction: str) -> None:
        self.line = line
        self.queue = bytearray()
        self._random = random.Random(f"{line.seed} {direction}")
        self._sent_until = 0.0

    def put(self, data: bytes, now: float) -> None:
        if not self.queue:
            self._sent_until = now
        self.queue += self._damage(data) if self.line.fault_rate else data

    def take(self, now: float) -> bytes:
        count = len(self.queue)
        if self.line.baud:
            byte_s = _BITS_PER_BYTE / self.line.baud
            if self.line.receive_buffer:
                self._sent_until = max(self._sent_until, now - _LONGEST_BURST * byte_s)
            count = min(count, int((now - self._sent_until) / byte_s))
            self._sent_until += count * byte_s
        data = bytes(self.queue[:count])
        del self.queue[:count]
        return data

    def _damage(self, data: bytes) -> bytearray:
        damaged = bytearray()
        for byte in data:
            match int(self._random.random() / self.line.fault_rate):
                case 0:
                    pass
                case 1:
                    damaged.append(byte ^ self._random.randrange(1, 256))
                case 2:
                    damaged.extend((byte, byte))
                case _:
                    damaged.append(byte)
        return damaged
