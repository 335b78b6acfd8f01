"""Serves the serial protocol on the console or on a UART. The only module that touches a port.

Agent().run()                       on the console, until Ctrl-C
agent = Agent(uart, [tuner])        or call agent.poll() from the application's own loop
"""

import select
import sys

from modemtune.commands import Commands
from modemtune.protocol import DAMAGED, REQUEST, LineReader, Responder
from modemtune.ticks import elapsed
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

if sys.implementation.name == "cpython":
    from time import perf_counter_ns

    def ticks_us() -> int:
        return perf_counter_ns() // 1000
else:
    from time import ticks_us  # type: ignore[attr-defined, no-redef]

_BYTES_PER_POLL = const(128)
_QUIET_US = const(500_000)
_CTRL_C = const(3)
_LF = const(10)
_CR = const(13)


class Agent:
    """Answers a host on `uart`, or on the console. `tuners` get the handles from 0 up."""

    def __init__(self, uart: "Any" = None, tuners: "Iterable[Any]" = ()) -> None:
        commands = Commands(tuners, ticks_us)
        self._responder = Responder(commands.identify, commands.act, commands.longest)
        self._reader = LineReader(REQUEST)
        self._byte = bytearray(1)
        self._port = _Console() if uart is None else uart

    def poll(self) -> bool:
        """Answer one request at most, without waiting for input. Return whether there was one.

        On the console it raises KeyboardInterrupt for Ctrl-C, which does nothing between calls.
        """
        port, byte = self._port, self._byte
        for _ in range(_BYTES_PER_POLL):
            if not port.any() or not port.readinto(byte):
                break
            piece = self._reader.feed(byte[0])
            if piece:
                port.write(self._responder.respond(*piece))
                return True
            if self._reader.damaged:
                port.write(DAMAGED)
        return False

    def run(self) -> None:
        """Answer requests for ever."""
        poller = select.poll()
        stream = sys.stdin if isinstance(self._port, _Console) else self._port
        poller.register(stream, select.POLLIN)
        while True:
            if not self.poll():
                poller.poll(100)


class _Console:
    """The REPL's port as a UART. It tells its owner's Ctrl-C from a byte that noise made one.

    MicroPython would raise KeyboardInterrupt for either, even half way through an update.
    """

    def __init__(self) -> None:
        from micropython import kbd_intr

        self._kbd_intr = kbd_intr
        self._poller: Any = select.poll()
        self._poller.register(sys.stdin, select.POLLIN)
        self._previous = _LF
        self._pressed_at = -1
        self.write = sys.stdout.buffer.write
        kbd_intr(-1)

    def any(self) -> bool:
        for _ in self._poller.ipoll(0):
            return True
        if self._pressed_at >= 0 and elapsed(ticks_us(), self._pressed_at) > _QUIET_US:
            self._interrupt()
        return False

    def readinto(self, buffer: bytearray) -> int:
        count: int = sys.stdin.buffer.readinto(buffer)  # type: ignore[union-attr]
        if not count:  # only the unix port's console can close
            raise EOFError
        byte, previous = buffer[0], self._previous
        # The CR of a line that ends in CRLF is not the one that tools send before Ctrl-C.
        self._previous = _LF if byte == _CR and previous >= 32 else byte
        if byte >= 32:
            self._pressed_at = -1
        elif byte == _CTRL_C and previous == _CR:
            self._interrupt()
        elif byte == _CTRL_C and previous < 32 and self._pressed_at < 0:
            self._pressed_at = elapsed(ticks_us(), 0)
        return count

    def _interrupt(self) -> None:
        self._previous, self._pressed_at = _LF, -1
        self._kbd_intr(_CTRL_C)
        raise KeyboardInterrupt
