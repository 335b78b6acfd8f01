"""mpremote's raw-paste upload, on a port that we opened and with a limit on every wait.

Its command line cannot set the baud rate, DTR or RTS, and its own reads wait for ever.
"""

import time
from types import SimpleNamespace

from mpremote.transport import TransportError
from mpremote.transport_serial import SerialTransport
from serial import Serial

RAW_PROMPT = b"raw REPL; CTRL-B to exit\r\n>"
_BURST = 32  # bytes; half of the smallest receive buffer that we know of
_PAUSES_S = (0.001, 0.064)
_REMEMBERED = 1024


class Transport(SerialTransport):  # type: ignore[misc]
    def __init__(self, port: Serial) -> None:
        self._port = port
        self._byte_s = 10 / port.baudrate
        self._pause_s = 0.0
        self.patience_s = 1.5 + 512 * self._byte_s
        self.heard = bytearray()  # the latest bytes, for saying what a strange device is
        self.use_raw_paste = True
        self.serial = SimpleNamespace(
            read=self.read, write=self.write, inWaiting=lambda: port.in_waiting
        )

    def slow_down(self) -> None:
        """Write in short bursts from now on, with longer pauses after each failure."""
        self._pause_s = min(max(2 * self._pause_s, _PAUSES_S[0]), _PAUSES_S[1])
        self.use_raw_paste = True  # mpremote gives it up after one damaged reply

    def write(self, data: bytes) -> None:
        if not self._pause_s:
            self._port.write(data)
            return
        for start in range(0, len(data), _BURST):
            burst = data[start : start + _BURST]
            self._port.write(burst)
            time.sleep(len(burst) * self._byte_s + self._pause_s)

    def read(self, count: int) -> bytes:
        deadline = time.monotonic() + self.patience_s
        return b"".join(self._byte(deadline) for _ in range(count))

    def expect(self, ending: bytes, timeout_s: float, resume: bool = False) -> bytes:
        """Return all up to and with `ending`. With `resume` it may have begun before this call."""
        deadline = time.monotonic() + timeout_s
        data = self.heard[1 - len(ending) :] if resume else bytearray()
        while not data.endswith(ending):
            data += self._byte(deadline)
            if ending == b"\x04" and data.endswith(b"\r\n>>> "):
                raise TransportError("the board has left the raw REPL")
        return bytes(data)

    def read_until(self, _minimum: int, ending: bytes) -> bytes:
        return self.expect(ending, self.patience_s)

    def _byte(self, deadline: float) -> bytes:
        while time.monotonic() < deadline:
            if byte := self._port.read(1):
                self.heard += byte
                del self.heard[:-_REMEMBERED]
                return byte
        raise TransportError("timed out")
