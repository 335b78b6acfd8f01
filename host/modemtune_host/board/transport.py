"""MicroPython's raw-paste upload, with a limit on every wait and deaf to what a thread prints.

mpremote's own takes a stray line for a fault, and waits for ever.
"""

import time
from functools import partial

from serial import Serial

RAW_PROMPT = b"raw REPL; CTRL-B to exit\r\n>"
_FRIENDLY_PROMPT = b"\r\n>>> "
_ROOM, END = b"\x01", b"\x04"  # for another window of code; of the code, or of what it prints
_BURST = 32  # bytes; half of the smallest receive buffer that we know of
_SHORTEST_PAUSE_S = 0.001
_PROMPTLY_S = 0.4
_SLOWEST = 7
_REMEMBERED = 1024


class TransportError(Exception):
    """An exchange went wrong, and may be tried again."""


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


class Transport:
    def __init__(self, port: Serial, expects_resets: bool) -> None:
        self._port = port
        self._expects_resets = expects_resets
        self._byte_s = 10 / port.baudrate
        self.pace = Pace()
        self._window_s = 512 * self._byte_s  # to send all that flow control lets through
        self.patience_s = 1.5 + self._window_s
        self.heard = bytearray()  # the latest bytes, for saying what a strange device is

    def submit(self, code: str) -> None:
        """Have a board that is at its raw prompt run some code."""
        # A watchdog leaves little time. The board does no work here, so a short silence will do.
        promptly_s = _PROMPTLY_S * (1 + self.pace.level) + self._window_s
        reply = partial(self.reply, timeout_s=promptly_s if self._expects_resets else 0.0)
        reply(b">")
        self.write(b"\x05A\x01")
        reply(b"R\x01")
        deadline = time.monotonic() + self.patience_s
        window = int.from_bytes(self._read(deadline) + self._read(deadline), "little") or 1
        data = code.encode()
        for start in range(0, len(data), window):
            if start and reply(_ROOM, END).endswith(END):
                self.write(END)  # the board has given up, and will print why
                return
            self.write(data[start : start + window])
        self.write(END)
        self.reply(END)  # which waits for the compiler

    def reply(self, *endings: bytes, timeout_s: float = 0.0) -> bytes:
        """Return all up to and with one of `endings`, from a board that is in the raw REPL."""
        deadline = time.monotonic() + (timeout_s or self.patience_s)
        data = bytearray()
        while not data.endswith(endings):
            data += self._read(deadline)
            if self.heard.endswith(_FRIENDLY_PROMPT):
                raise TransportError("the board has left the raw REPL")
        return bytes(data)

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
            # A program may have printed much, but what follows the ending must stay in the port.
            begun = next(n for n in reversed(range(len(ending))) if data.endswith(ending[:n]))
            data += self._read(deadline, min(len(ending) - begun, self._port.in_waiting or 1))
        return bytes(data)

    def _read(self, deadline: float, most: int = 1) -> bytes:
        while time.monotonic() < deadline:
            if data := self._port.read(most):
                self.heard += data
                del self.heard[:-_REMEMBERED]
                return data
        raise TransportError("timed out")
