"""Carries bytes between a pseudo-terminal and MicroPython, and restarts it when it resets."""

import os
import select
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from modemtune_host.board.interpreter import Interpreter
from modemtune_host.board.line import Line, Wire

_BACKLOG = 4096  # bytes in flight before the sender has to wait
_PATIENCE_S = 1.0  # a board whose output nobody reads drops it after this long, and runs on
_TICK_S = 0.002


class Relay:
    """Not thread-safe: one thread turns it on, calls `serve` in a loop and turns it off."""

    def __init__(self, terminal: int, command: list[str], folder: Path) -> None:
        self._terminal = terminal
        self._start: Callable[..., Interpreter] = partial(Interpreter, command, folder)
        self._unwritten = b""
        self._last_written = time.monotonic()
        self.use_line(Line())
        self.board: Interpreter | None = None

    def use_line(self, line: Line) -> None:
        self._to_board, self._to_host = Wire(line, "to board"), Wire(line, "to host")

    def power_off(self) -> None:
        if self.board:
            self.board.stop()
        self.board = None
        self._to_board.queue.clear()
        self._to_host.queue.clear()

    def power_on(self) -> None:
        self.board = self.board or self._start()

    def serve(self, doorbell: int) -> bool:
        """Wait for bytes and move them. Return whether `doorbell` can be read."""
        sources = [doorbell]
        if len(self._to_board.queue) < _BACKLOG:
            sources.append(self._terminal)
        if self.board and len(self._to_host.queue) + len(self._unwritten) < _BACKLOG:
            sources.append(self.board.stdout)
        busy = self._to_board.queue or self._to_host.queue or self._unwritten
        ready = select.select(sources, [], [], _TICK_S if busy else None)[0]
        now = time.monotonic()
        if self._terminal in ready:
            self._to_board.put(os.read(self._terminal, _BACKLOG), now)
        if self.board and self.board.stdout in ready:
            printed = self.board.read()
            self._to_host.put(self._reset(self.board) if printed is None else printed, now)
        self._deliver_to_board(now)
        self._deliver_to_host(now)
        return doorbell in ready

    def _reset(self, ended: Interpreter) -> bytes:
        self.board = None
        soft = ended.stop()
        self.board = self._start(raw_repl=soft and ended.in_raw_repl)
        return b"MPY: soft reboot\r\n" if soft else b""

    def _deliver_to_board(self, now: float) -> None:
        wire = self._to_board
        if not self.board:
            wire.queue.clear()
        elif wire.queue and self.board.mounted:
            has_room = self.board.unread() < _BACKLOG
            if has_room or b"\x03" in wire.queue:
                self.board.write(wire.take(now), wire.line.receive_buffer)

    def _deliver_to_host(self, now: float) -> None:
        self._unwritten += self._to_host.take(now)
        if not self._unwritten:
            return
        with suppress(BlockingIOError):
            self._unwritten = self._unwritten[os.write(self._terminal, self._unwritten) :]
            self._last_written = now
        if now - self._last_written > _PATIENCE_S:
            self._unwritten = b""
