"""Programs on virtual boards, each wired to an emulated modem, in step with the water's clock."""

import json
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from modemtune_host.board.port import open_port
from modemtune_host.board.virtual import VirtualBoard
from modemtune_host.errors import ModemtuneError
from modemtune_host.modems.emulator import Emulator
from modemtune_host.modems.water import Water

_TIMEOUT_S = 60


class WiredBoard:
    """A virtual board that runs `program` as its main.py, once `flash` has been given its port."""

    def __init__(
        self, stack: ExitStack, program: Path, modem: Emulator, flash: Callable[[str], object]
    ) -> None:
        self.modem, self.board = modem, stack.enter_context(VirtualBoard())
        flash(self.board.port)
        shutil.copy(program, self.board.folder / "main.py")
        shutil.copy(Path(__file__).with_name("board_side.py"), self.board.folder / "boot.py")
        self._console = stack.enter_context(open_port(self.board.port))
        self._console.timeout = _TIMEOUT_S
        self.printed: list[str] = []  # by the program
        self.power_cut()

    def power_cut(self) -> None:
        self.board.power_cut()
        self._unread = b""
        if not self._console.read_until(b"@booted\r\n").endswith(b"@booted\r\n"):
            raise ModemtuneError("the virtual board did not boot")
        self.modem.spoken.clear()
        self.now = self.modem.water.now
        self.run_until(self.now)

    def ask(self, expression: str) -> Any:
        """Return the value of an expression in the program's variables, through JSON."""
        return self.run_until(self.now, expression)

    def run_until(self, time_ms: int, expression: str = "None") -> Any:
        """Run to that time, or until the program writes a line to its modem."""
        coming = [(start, data.hex()) for start, data in self.modem.spoken]
        self.modem.spoken.clear()
        self._console.write(json.dumps([time_ms, coming, expression]).encode() + b"\n")
        while not (line := self._read_line()).startswith("@"):
            if line.startswith("MicroPython"):  # the banner that follows main.py
                raise ModemtuneError(
                    "the board's program stopped:\n" + "\n".join(self.printed[-9:])
                )
            self.printed.append(line)
        if line == "@woken":
            return self.power_cut()
        reached, written, value = json.loads(line[1:])
        self.now = max(self.now, reached)
        for end_ms, data in written:
            self.modem.take(end_ms, bytes.fromhex(data))
        return value

    def _read_line(self) -> str:
        while b"\n" not in self._unread:
            if not (more := self._console.read(self._console.in_waiting or 1)):
                raise ModemtuneError(f"the board's program has not slept for {_TIMEOUT_S} s")
            self._unread += more
        line, _, self._unread = self._unread.partition(b"\n")
        return line.decode(errors="replace").strip()


def run_together(water: Water, boards: Sequence[WiredBoard], until_ms: int, lead_ms: int) -> None:
    """Run the boards. None gets further ahead than `lead_ms`, the least travel time of a sound."""
    while (board := min(boards, key=lambda each: each.now)).now < until_ms:
        water.run_until(board.now)
        board.run_until(min(board.now + lead_ms, water.next_event() or until_ms, until_ms))
    water.run_until(until_ms)
