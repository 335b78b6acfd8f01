"""Running code on a MicroPython board, whatever it was doing and however poor the cable.

Code and answers carry a CRC, so damaged code never runs. An exchange that fails is repeated with
slower writes and shorter answers, which means that code may run twice.
"""

import ast
import random
import re
import time
from binascii import crc32
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from serial import Serial, SerialTimeoutException

from modemtune_host.board.discovery import wait_for_port
from modemtune_host.board.port import DEFAULT_BAUD, ConnectionLost, open_port
from modemtune_host.board.transport import END, RAW_PROMPT, Transport, TransportError
from modemtune_host.errors import ModemtuneError

Result = TypeVar("Result")
DEFAULT_WAIT_S = 10.0
_TRIES = 10
_KNOCK_S = 0.1
WORK_S = 10.0  # erasing flash can stall a board for seconds
_CHECKED = "from binascii import crc32 as _c\n_s={code!r}\nif _c(_s)=={crc}:exec(_s)"
_LONGEST_PAGE = 512  # bytes of an answer at a time, and fewer at a slower pace
# Errors that are the board's own, where any other means that the request was damaged.
_HOPELESS = re.compile(r"MemoryError.*|ImportError: .*(named 'binascii'|name crc32\r)")
_TOO_FULL_TO_ECHO = re.compile(rb"MemoryError[^\x04]*\x04>\Z")
# Stays on the board. `_e` evaluates, and `_p` prints a page of the answer in one write.
# Collecting early keeps a small heap's long free runs, which the garbage of imports would split.
_HELPERS = """\
import gc as _g
hasattr(_g,'threshold')and _g.threshold(_g.mem_free()//32)
def _p(i,n):
 t=b'%d %d '%(i,len(_r))+_r[i:i+n]
 __import__('sys').stdout.write(b'\\2%d '%_c(t)+t+b'\\2')
def _e(c,s,n):
 global _r
 if _c(s)==c:
  try:_r=1,eval(s)
  except Exception as e:_r=0,repr(e)
  _r=repr(_r).encode();_p(0,n)"""
_PAGE = re.compile(rb"\x02(\d+) ((\d+) (\d+) ([^\x02]*))\x02")


class BoardError(ModemtuneError):
    """The code raised an exception on the board."""


@dataclass(frozen=True)
class PortSettings:
    """How to reach a board. `wait_s` is how long it gets to answer."""

    name: str
    baud: int = DEFAULT_BAUD
    dtr: bool | None = None
    rts: bool | None = None
    wait_s: float = DEFAULT_WAIT_S
    expects_resets: bool = False  # since there has been one


class Repl:
    """A board at its raw REPL."""

    def __init__(self, serial: Serial, settings: PortSettings) -> None:
        self.serial = serial
        self.settings = settings
        self.ours = False  # whether the board is at our prompt, and not running a program
        self._transport = Transport(serial, settings.expects_resets)
        self._has_helpers = False

    def enter(self) -> None:
        """Stop the board's program, and soft-reset it: that runs boot.py and skips main.py."""
        self._transport.heard.clear()
        if self._knock() is None:
            raise ModemtuneError(_diagnose(self.settings, bytes(self._transport.heard)))
        self.ours = True
        self.serial.write(b"\x04")
        self._has_helpers = False
        with suppress(TransportError):  # a boot.py that never ends gets interrupted
            self._transport.expect(RAW_PROMPT, self.settings.wait_s)
        if self._knock() is None:
            raise ConnectionLost(f"{self.settings.name} stopped answering after a soft reset")

    def run(self, code: str) -> None:
        """Run statements among the board's globals."""
        self.evaluate(f"exec({code!r})")

    def evaluate(self, expression: str, timeout_s: float = WORK_S) -> Any:
        """Return the value of an expression, which must be made of literals."""
        self._need_helpers()
        code = expression.encode()
        answer, length = self._insist(partial(self._page, f"_e({crc32(code)},{code!r}", timeout_s))
        while len(answer) < length:
            answer += self._insist(partial(self._page, f"_p({len(answer)}", WORK_S, len(answer)))[0]
        succeeded, value = ast.literal_eval(answer.decode(errors="replace"))
        if not succeeded:
            raise BoardError(f"the board on {self.settings.name} raised {value}")
        return value

    def start(self, code: str) -> None:
        """Start a program, and leave the serial port to it."""

        self._need_helpers()

        def launch() -> None:
            self._transport.submit(_checked(f"print(end='\\x06')\n{code}"))
            self._transport.reply(b"\x06")

        self._insist(launch)
        self.ours = False

    def leave(self, restart: bool) -> None:
        """Return to the friendly REPL, where alone a soft reset runs main.py."""
        if self._knock() is None:
            return
        self.ours = False
        with suppress(TransportError):
            self.serial.write(b"\x02")
            self._transport.expect(b">>> ", self._transport.patience_s)
            if restart:
                self.serial.write(b"\x04")
                self._transport.expect(b"soft reboot", self._transport.patience_s)

    def _insist(self, exchange: Callable[[], Result]) -> Result:
        for _ in range(_TRIES):
            with suppress(TransportError):
                result = exchange()
                self._transport.pace.succeed()
                return result
            self._recover()
        raise ModemtuneError(
            f"{self.settings.name} keeps garbling data: check the cable, that the board has "
            "MicroPython 1.19 or later, and that nothing on it prints without a pause"
        )

    def _need_helpers(self) -> None:
        def define() -> None:
            if b"\x06" not in self._printed(_checked(f"{_HELPERS}\nprint('\\x06')"), WORK_S):
                raise TransportError("damaged request")

        if not self._has_helpers:
            self._insist(define)
            self._has_helpers = True

    def _page(self, call: str, timeout_s: float, offset: int = 0) -> tuple[bytes, int]:
        """Finish a helper's call with a page size. Return the page, and the answer's length."""
        size = _LONGEST_PAGE >> self._transport.pace.level // 2
        found = _PAGE.search(self._printed(f"{call},{size})", timeout_s))
        if not found or int(found[1]) != crc32(found[2]) or int(found[3]) != offset:
            raise TransportError("damaged answer")
        return found[5], int(found[4])

    def _printed(self, code: str, timeout_s: float) -> bytes:
        self._transport.submit(code)
        printed = self._transport.reply(END, timeout_s=timeout_s)
        complaint = self._transport.reply(END)
        if hopeless := _HOPELESS.search(complaint.decode(errors="replace")):
            raise BoardError(f"the board on {self.settings.name} raised {hopeless[0].strip()}")
        return printed

    def _recover(self) -> None:
        match self._knock():
            case None:
                raise ConnectionLost(f"the board on {self.settings.name} stopped answering")
            case False:
                raise ConnectionLost(f"the board on {self.settings.name} reset")
        self._transport.pace.fail()

    def _knock(self) -> bool | None:
        """Reach the raw prompt. Return whether we were there since the last reset, or None."""
        deadline = time.monotonic() + self.settings.wait_s
        interrupts = b"\x03"
        while time.monotonic() < deadline:
            with suppress(TransportError):
                self.serial.write(interrupts + b"\x01")
                self._transport.expect(RAW_PROMPT, _KNOCK_S, resume=True)
                # Earlier knocks may be answered yet: only an echo shows that the line is clear.
                echo = random.randrange(10**5, 10**6)
                self.serial.write(b"\x01print(%d+1,'_k'in dir());_k=1\x04" % (echo - 1))
                self._transport.expect(b"%d" % echo, self._transport.patience_s)
                known = b"True" in self._transport.reply(END)
                self._transport.reply(END)
                return known
            if _TOO_FULL_TO_ECHO.search(self._transport.heard):
                return False  # only a soft reset frees what the program left in its globals
            # A program that catches one Ctrl-C may be caught in its handler by the next. The agent
            # wants a return first, since noise makes lone ones.
            interrupts = b"\r\x03" * 4
        self.ours = False
        return None


@contextmanager
def connect(settings: PortSettings, restart: bool = False) -> Iterator[Repl]:
    """Open the port and take the board over. Afterwards it is at its REPL, or restarted."""
    if settings.wait_s > DEFAULT_WAIT_S:  # a sleeping USB board has no port until it wakes
        wait_for_port(settings.name, None, settings.wait_s)
    with open_port(settings.name, settings.baud, settings.dtr, settings.rts) as serial:
        board = Repl(serial, settings)
        try:
            board.enter()
            yield board
        except SerialTimeoutException as error:
            raise ModemtuneError(f"the device on {settings.name} accepts no data") from error
        except OSError as error:
            raise ConnectionLost(f"lost the connection to {settings.name}: {error}") from error
        finally:
            if board.ours:
                with suppress(OSError):
                    board.leave(restart)


def _checked(code: str) -> str:
    return _CHECKED.format(code=code.encode(), crc=crc32(code.encode()))


def _diagnose(settings: PortSettings, heard: bytes) -> str:
    if b"waiting for download" in heard:
        return f"the board on {settings.name} is in its bootloader: try --dtr off --rts off"
    if RAW_PROMPT in heard:
        return f"the board on {settings.name} shows a prompt but runs no code: reset it"
    if heard:
        return (
            f"{settings.name} is not MicroPython at {settings.baud} baud, or its program ignores "
            f"Ctrl-C: it sent {heard[-32:]!r}"
        )
    return (
        f"no answer from {settings.name} in {settings.wait_s:g} s: for a sleeping board use "
        "--wait, for one held in reset --dtr and --rts, for another speed --baud"
    )
