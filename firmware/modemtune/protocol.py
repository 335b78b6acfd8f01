"""Messages to and from lines of text, with no I/O. docs/protocol.md is the specification.

    $17,O,0,345,1;C,0*8CF1A2B0      request 17, which is the last piece of its message
    !17,;346,212*5D0E77C1           its reply

The host sends one line at a time and repeats it until it has the reply. So a request that bears
the last one's number is a repeat: it gets the same reply, and is not acted on again.
"""

import json
from binascii import crc32

from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    Piece = tuple[int, bool, bytes]  # sequence number, whether more follows, text

VERSION = const(1)
REQUEST = const(0x24)  # $
REPLY = const(0x21)  # !
PIECE = const(48)  # characters of a message in one line, which then fits a 64-byte buffer
RESET = b"RESET"
DAMAGED = b"?\n"  # tells the host that the line is noisy, and not dead
_LONGEST_BODY = const(60)  # between the mark and the line's end


def encode(mark: int, number: int, more: bool, text: bytes) -> bytes:
    """Return one line."""
    body = str(number).encode() + (b"+" if more else b",") + text
    return bytes((mark,)) + body + _check(body) + b"\n"


def _check(body: bytes) -> bytes:
    return f"*{crc32(body):08X}".encode()


def following(number: int) -> int:
    """Return the next sequence number. 0 only ever opens a session."""
    return number % 99 + 1


def to_fields(values: "Iterable[Any]") -> bytes:
    """Return JSON values between commas, with the protocol's own characters escaped."""
    text = json.dumps(list(values), separators=(",", ":"))[1:-1]
    for reserved in "$!;":
        text = text.replace(reserved, f"\\u{ord(reserved):04x}")
    return text.encode()


def from_fields(text: bytes) -> "list[Any]":
    return json.loads(b"[" + text + b"]")  # type: ignore[no-any-return]


def refusal(error: Exception) -> bytes:
    return b"ERR," + to_fields((type(error).__name__, str(error)[:200]))


class LineReader:
    """Picks the intact lines that start with `mark` out of any bytes, in constant memory."""

    def __init__(self, mark: int) -> None:
        self._mark = mark
        self._body = bytearray(_LONGEST_BODY)
        self._length = -1  # while looking for a mark
        self.damaged = False  # whether the last byte ended a line that was not intact

    def feed(self, byte: int) -> "Piece | None":
        length = self._length
        self.damaged = False
        if byte == self._mark:
            self._length = 0
        elif byte == 10 or byte == 13:
            self._length = -1
            if length >= 0:
                piece = _decode(bytes(self._body[:length]))
                self.damaged = piece is None
                return piece
        elif 0 <= length < _LONGEST_BODY:
            self._body[length] = byte
            self._length = length + 1
        else:
            self._length = -1
        return None


def _decode(line: bytes) -> "Piece | None":
    body = line[:-9]
    digits = 2 if body[:2].isdigit() else 1
    separator = body[digits : digits + 1]
    if line[-9:] != _check(body) or not body[:1].isdigit() or separator not in (b",", b"+"):
        return None
    return int(body[:digits]), separator == b"+", body[digits + 1 :]


class Responder:
    """The board's end: joins pieces into a message, acts on it once, and cuts up the answer."""

    def __init__(
        self, identify: "Callable[[], bytes]", act: "Callable[[bytes], bytes]", longest: int
    ) -> None:
        self._identify = identify
        self._act = act
        self._longest = longest
        self._number = -1  # no session yet
        self._reply = self._answer = b""
        self._sent = 0  # how much of the answer
        self._message: bytearray | None = bytearray()  # None once it has proved too long

    def respond(self, number: int, more: bool, text: bytes) -> bytes:
        """Return the line that answers a request."""
        if number == 0:
            self._message = bytearray()
            self._answer, self._sent = self._identify(), 0
        elif self._number < 0:
            return encode(REPLY, number, False, RESET)
        elif number == self._number:
            return self._reply
        elif number != following(self._number):
            return encode(REPLY, number, False, refusal(ValueError("out of sequence")))
        elif text or more:
            self._answer, self._sent = b"", 0  # frees the last answer before the work
            self._answer = self._take(more, text)
        start = self._sent
        self._sent = min(start + PIECE, len(self._answer))
        more = self._sent < len(self._answer)
        self._number = number
        self._reply = encode(REPLY, number, more, self._answer[start : self._sent])
        if not more:
            self._answer, self._sent = b"", 0
        return self._reply

    def _take(self, more: bool, text: bytes) -> bytes:
        try:
            if self._message is None or len(self._message) + len(text) > self._longest:
                raise ValueError(f"a message may have {self._longest} characters at most")
            self._message.extend(text)
            if more:
                return b""
            message, self._message = bytes(self._message), bytearray()
            return self._act(message)
        except Exception as error:  # MemoryError too: no request may end the agent
            self._message = None if more else bytearray()
            return b"" if more else refusal(error)
