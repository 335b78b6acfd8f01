"""A virtual board's boot.py: a UART and a clock for main.py, both driven through the console.

The host sends a length and [time, bytes on their way, an expression]. The board runs up to then, or
until it has written a whole line, and answers "@" and [its time, what it wrote, the expression's
value]. So nothing depends on real time. This file runs on MicroPython.
"""

import json
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Protocol

    class Clock(Protocol):
        now: int

        def sleep_ms(self, ms: int) -> None: ...


class Uart:
    """As awkward as MicroPython's: bytes take their time, and both buffers fill up.

    With a `timeout` of 0, `readline` returns half lines and `write` takes only what fits.
    """

    def __init__(
        self, clock: "Clock", baud: int, timeout: int = 0, rxbuf: int = 256, txbuf: int = 256
    ) -> None:
        self._clock, self._timeout, self._rxbuf, self._txbuf = clock, timeout, rxbuf, txbuf
        self._byte_ms = 10_000 / baud
        self.coming: list[tuple[float, bytes]] = []  # each with the time at which it starts
        self.written: list[tuple[int, bytes]] = []  # whole lines, with the time at which each ends
        self._buffer = self._unfinished = b""
        self._free_at = 0.0

    def any(self) -> int:
        while self.coming and self.coming[0][0] < self._clock.now:
            start, data = self.coming[0]
            count = int((self._clock.now - start) / self._byte_ms)
            self._buffer = (self._buffer + data[:count])[: self._rxbuf]
            if count < len(data):
                self.coming[0] = start + count * self._byte_ms, data[count:]
                break
            self.coming.pop(0)
        return len(self._buffer)

    def _wait(self) -> int:
        """Wait `timeout` for a byte, and never `timeout_char`."""
        deadline = self._clock.now + self._timeout
        while not self.any() and self._clock.now < deadline:
            self._clock.sleep_ms(1 if self.coming else deadline - self._clock.now)
        return len(self._buffer)

    def read(self) -> "bytes | None":
        data = b""
        while self._wait():
            data, self._buffer = data + self._buffer, b""
        return data or None

    def readline(self) -> "bytes | None":
        line = b""
        while not line.endswith(b"\n") and self._wait():
            end = self._buffer.find(b"\n") + 1 or len(self._buffer)
            line, self._buffer = line + self._buffer[:end], self._buffer[end:]
        return line or None

    def write(self, data: bytes) -> "int | None":
        if not data:
            return 0
        start = max(self._free_at, self._clock.now)
        if not self._timeout:
            data = data[: max(0, self._txbuf - int((start - self._clock.now) / self._byte_ms))]
        self._free_at = start + len(data) * self._byte_ms
        self._unfinished += data
        if end := self._unfinished.rfind(b"\n") + 1:
            self.written.append((int(self._free_at) + 1, self._unfinished[:end]))
            self._unfinished = self._unfinished[end:]
        if (blocked_ms := self._free_at - self._txbuf * self._byte_ms - self._clock.now) >= 1:
            self._clock.sleep_ms(int(blocked_ms))
        return len(data) or None


class Board:
    """Stands in for the `time` and `machine` modules."""

    def __init__(self) -> None:
        print("@booted")
        self._uart = Uart(self, 9600)
        self._take_order()
        self.now = self._until
        self._ticks_offset = -self.now - 60_000  # they wrap a minute after each boot

    def _take_order(self) -> None:
        until, coming, question = json.loads(sys.stdin.read(int(sys.stdin.read(8))))
        self._until: int = until
        self._question: str = question
        self._uart.coming += [(time, bytes.fromhex(data)) for time, data in coming]

    def ticks_ms(self) -> int:
        return (self.now + self._ticks_offset) % (1 << 30)

    def sleep_ms(self, ms: int) -> None:
        woken = self.now + ms
        while woken > self._until or self._uart.written:
            written = [(time, data.hex()) for time, data in self._uart.written]
            self._uart.written = []
            reached = self.now if written else self._until
            answer = eval(self._question) if self._question else None
            sys.stdout.write("@" + json.dumps([reached, written, answer]) + "\n")
            self._take_order()
        self.now = woken

    def ticks_diff(self, later: int, earlier: int) -> int:
        return (later - earlier + (1 << 29)) % (1 << 30) - (1 << 29)

    def deepsleep(self, ms: int) -> None:
        """Sleep, and then have the host reset the board."""
        self.sleep_ms(ms)
        print("@woken")
        sys.stdin.readline()

    def Pin(self, name: object) -> object:
        return name

    def UART(self, number: int, baudrate: int, tx: object, rx: object, **options: "Any") -> Uart:
        """It insists on pins, since on some boards the default ones are wired to the flash."""
        self._uart = Uart(self, baudrate, **options)
        return self._uart


if __name__ == "__main__":
    sys.modules["time"] = sys.modules["machine"] = Board()  # type: ignore[assignment]
