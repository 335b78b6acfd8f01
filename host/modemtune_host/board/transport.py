"""mpremote's raw-paste upload, on a port that we opened and with a limit on every wait.

Its command line cannot set the baud rate, DTR or RTS. Its own reads wait for ever, and take
anything that a timer or thread prints for a fault.
"""

import time
from types import SimpleNamespace

from mpremote.transport import TransportError
from mpremote.transport_serial import SerialTransport
from serial import Serial

RAW_PROMPT = b"raw REPL; CTRL-B to exit\r\n>"
_FLOW_CONTROL = b"\x01\x04"  # room for another window, and the end
_BURST = 32  # bytes; half of the smallest receive buffer that we know of
_SHORTEST_PAUSE_S = 0.001
_SLOWEST = 7
_REMEMBERED = 1024


class Pace:
    """How gently to use the line: a level slower for each failure, and back after successes.

    A step up that fails at once doubles the wait for the next, since the fault is a lasting one.
    """

    def __init__(self) -> None:
        self.level = 0
        self._successes = 0
        self._successes_needed = 2
        self._on_trial = False

    def fail(self) -> None:
        if self._on_trial:
            self._successes_needed *= 2
        self.level = min(self.level + 1, _SLOWEST)
        self._successes, self._on_trial = 0, False

    def succeed(self) -> None:
        self._successes += 1
        if self._successes >= self._successes_needed:
            self._successes, self._on_trial = 0, self.level > 0
            self.level = max(self.level - 1, 0)


class Transport(SerialTransport):  # type: ignore[misc]
    def __init__(self, port: Serial) -> None:
        self._port = port
        self._byte_s = 10 / port.baudrate
        self.pace = Pace()
        self.patience_s = 1.5 + 512 * self._byte_s
        self.heard = bytearray()  # the latest bytes, for saying what a strange device is
        self.serial = SimpleNamespace(read=self._read_flow, write=self.write, inWaiting=lambda: 0)

    def submit(self, code: str) -> None:
        """Have a board that is at its raw prompt run some code."""
        self.expect(b">", self.patience_s)
        self.write(b"\x05A\x01")
        self.expect(b"R\x01", self.patience_s)
        self.raw_paste_write(code.encode())

    def write(self, data: bytes) -> None:
        if not self.pace.level:
            self._port.write(data)
            return
        pause_s = _SHORTEST_PAUSE_S * 2 ** (self.pace.level - 1)
        for start in range(0, len(data), _BURST):
            burst = data[start : start + _BURST]
            self._port.write(burst)
            time.sleep(len(burst) * self._byte_s + pause_s)

    def expect(self, ending: bytes, timeout_s: float, resume: bool = False) -> bytes:
        """Return all up to and with `ending`. With `resume` it may have begun before this call."""
        deadline = time.monotonic() + timeout_s
        data = self.heard[1 - len(ending) :] if resume else bytearray()
        while not data.endswith(ending):
            data += self._byte(deadline)
            if len(ending) == 1 and data.endswith(b"\r\n>>> "):
                raise TransportError("the board has left the raw REPL")
        return bytes(data)

    def read_until(self, _minimum: int, ending: bytes) -> bytes:
        return self.expect(ending, self.patience_s)

    def _read_flow(self, count: int) -> bytes:
        """Return the two bytes of the window's size, or the next one of flow control."""
        deadline = time.monotonic() + self.patience_s
        data = b"".join(self._byte(deadline) for _ in range(count))
        while count == 1 and data not in _FLOW_CONTROL:
            data = self._byte(deadline)
        return data

    def _byte(self, deadline: float) -> bytes:
        while time.monotonic() < deadline:
            if byte := self._port.read(1):
                self.heard += byte
                del self.heard[:-_REMEMBERED]
                return byte
        raise TransportError("timed out")
