"""Programs on virtual boards, each wired to an emulated modem, in step with the water's clock."""

import json
import os
import select
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from modemtune_host.board import runtimes
from modemtune_host.board.virtual import VirtualBoard
from modemtune_host.errors import ModemtuneError
from modemtune_host.modems.emulator import Emulator
from modemtune_host.modems.water import Water

if TYPE_CHECKING:
    from modemtune_host.board.interpreter import Interpreter

_TIMEOUT_S = 60


class WiredBoard:
    """A virtual board that runs `program` as its main.py, once `flash` has been given its port.

    From then on its console is only this class's way in, so it has no cable.
    """

    def __init__(
        self, stack: ExitStack, program: Path, modem: Emulator, flash: Callable[[str], object]
    ) -> None:
        self.modem, self.board = modem, stack.enter_context(VirtualBoard())
        flash(self.board.port)
        shutil.copy(program, self.board.folder / "main.py")
        shutil.copy(Path(__file__).with_name("board_side.py"), self.board.folder / "boot.py")
        self.board.power_off()
        self._console = self._boot()
        stack.callback(lambda: self._console.stop())
        self.printed: list[str] = []  # by the program
        self._begin()

    def power_cut(self) -> None:
        self._console.stop()
        self._console = self._boot()
        self._begin()

    def _boot(self) -> "Interpreter":
        from modemtune_host.board.interpreter import Interpreter  # only on Linux

        console = Interpreter([str(runtimes.micropython())], self.board.folder)
        os.set_blocking(console.stdin, True)
        return console

    def _begin(self) -> None:
        self._unread = b""
        if (line := self._read_line()) != "@booted":
            raise ModemtuneError(f"the virtual board did not boot: {line}")
        self.modem.spoken.clear()
        self.now = self.modem.water.now
        self.run_until(self.now)

    def ask(self, expression: str) -> Any:
        """Return the value of an expression in the program's variables, through JSON."""
        return self.run_until(self.now, expression)

    def run_until(self, time_ms: int, expression: str = "") -> Any:
        """Run to that time, or until the program writes a line to its modem."""
        coming = [(start, data.hex()) for start, data in self.modem.spoken]
        self.modem.spoken.clear()
        order = json.dumps([time_ms, coming, expression]).encode()
        os.write(self._console.stdin, b"%8d" % len(order) + order)
        while not (line := self._read_line()).startswith("@"):
            if line.startswith("MicroPython"):  # the banner that follows main.py
                raise self._stopped()
            self.printed.append(line)
        if line == "@woken":
            return self.power_cut()
        reached, written, value = json.loads(line[1:])
        self.now = max(self.now, reached)
        for end_ms, data in written:
            self.modem.take(end_ms, bytes.fromhex(data))
        return value

    def _stopped(self) -> ModemtuneError:
        return ModemtuneError("the board's program stopped:\n" + "\n".join(self.printed[-9:]))

    def _read_line(self) -> str:
        while b"\n" not in self._unread:
            if not select.select([self._console.stdout], [], [], _TIMEOUT_S)[0]:
                raise ModemtuneError(f"the board's program has not slept for {_TIMEOUT_S} s")
            if (more := self._console.read()) is None:
                raise self._stopped()
            self._unread += more
        line, _, self._unread = self._unread.partition(b"\n")
        return line.decode(errors="replace").strip()


def run_together(water: Water, boards: Sequence[WiredBoard], until_ms: int, lead_ms: int) -> None:
    """Run the boards. None gets further ahead than `lead_ms`, the least travel time of a sound."""
    while (board := min(boards, key=lambda each: each.now)).now < until_ms:
        water.run_until(board.now)
        board.run_until(min(board.now + lead_ms, water.next_event() or until_ms, until_ms))
    water.run_until(until_ms)
