"""The host's end of the serial protocol: one message out and its answer back, on any line."""

import re
import time

from serial import Serial

from modemtune import protocol
from modemtune_host.board.port import ConnectionLost
from modemtune_host.errors import ModemtuneError

_READ_S = 0.005
_WAITS_S = (0.015, 2.0)  # the least and the most that a reply gets before a repeat
_SLOW_WAIT_S = 0.25
_LONGEST_STRUGGLE_S = 120.0  # for one line, with a board that is there but cannot read it
_PROMPTS = (b">>> ", b"\x04>")  # of the friendly REPL and the raw one
# A traceback's last line, unless it is the REPL's complaint about one of our requests.
_CRASH = re.compile(r'^  File ".*\n(?!SyntaxError)(\w[^\r\n]*)', re.MULTILINE)
_REMEMBERED = 2048
# The agent takes a Ctrl-C after text for noise. A main.py that a reset has started stops for it.
# Noise can make a real Ctrl-C of it, so it is sent only after so long with no word from the agent.
_PROBE, _PROBE_AFTER_S = b" \x03 ", 1.0


class BoardReset(ConnectionLost):
    """The board restarted, and has lost the tuners that the host made."""


class NoAnswer(ModemtuneError):
    """No intact reply came in time."""


class Exchange:
    """Sends each line until its reply comes. `lines` and `repeats` count what that took.

    `started_by_us` says that the agent runs in the raw REPL, where any other program means a reset.
    """

    def __init__(self, port: Serial, started_by_us: bool = False) -> None:
        self.port = port
        self._started_by_us = started_by_us
        self.lines = self.repeats = 0
        self._number = 0
        self._byte_s = 10 / port.baudrate
        self._wait_s = _WAITS_S[0]
        self._in_doubt = False  # whether the last line's replies may yet change that wait
        self._reader = protocol.LineReader(protocol.REPLY)
        self._heard = bytearray()  # since the last reply
        port.timeout = _READ_S

    def open_session(self, patience_s: float) -> bytes:
        """Return the board's identity."""
        self._number = 0
        return self._answer(self._send(b"ID", False, patience_s, _SLOW_WAIT_S / 5), patience_s)

    def ask(self, message: bytes, patience_s: float, work_s: float = 0.0) -> bytes:
        """Return the answer. Each line gets `patience_s`, and the last one `work_s` more."""
        *first, last = (
            message[start : start + protocol.PIECE]
            for start in range(0, len(message), protocol.PIECE)
        )
        for piece in first:
            self._send(piece, True, patience_s)
        reply = self._send(last, False, patience_s + work_s, _SLOW_WAIT_S if work_s else 0.0)
        return self._answer(reply, patience_s)

    def _answer(self, reply: tuple[bool, bytes], patience_s: float) -> bytes:
        more, text = reply
        pieces = [text]
        while more:
            more, text = self._send(b"", False, patience_s)
            pieces.append(text)
        return b"".join(pieces)

    def _send(
        self, text: bytes, more: bool, patience_s: float, least_wait_s: float = 0.0
    ) -> tuple[bool, bytes]:
        line = protocol.encode(protocol.REQUEST, self._number, more, text)
        self.lines += 1
        self._heard.clear()
        start = time.monotonic()
        give_up, probe_at = start + patience_s, start + _PROBE_AFTER_S
        try:
            while True:
                self.port.write(line)
                wait_s = len(line) * self._byte_s + max(self._wait_s, least_wait_s)
                if reply := self._listen(time.monotonic() + wait_s, give_up):
                    break
                self._check_for_prompt()
                if self._number and protocol.DAMAGED in self._heard.replace(b"\r", b""):
                    if time.monotonic() > start + patience_s + _LONGEST_STRUGGLE_S:
                        raise NoAnswer(f"the line to {self.port.name} is too noisy to use")
                    give_up = time.monotonic() + patience_s
                    probe_at = time.monotonic() + _PROBE_AFTER_S
                    self._heard.clear()
                if time.monotonic() > give_up:
                    raise NoAnswer(self._describe_silence(patience_s))
                if self._started_by_us and self._number and time.monotonic() > probe_at:
                    self.port.write(_PROBE)
                    probe_at = time.monotonic() + _PROBE_AFTER_S
                self.repeats += 1
        except OSError as error:
            raise ConnectionLost(f"lost the connection to {self.port.name}: {error}") from error
        if reply[1] == protocol.RESET:
            raise BoardReset(f"the board on {self.port.name} reset")
        self._number = protocol.following(self._number)
        self._in_doubt = not least_wait_s
        self._wait_s = max(0.98 * self._wait_s, _WAITS_S[0])
        return reply

    def _listen(self, deadline: float, give_up: float) -> tuple[bool, bytes] | None:
        latest = deadline + 80 * self._byte_s + self._wait_s  # a board may print without end
        while time.monotonic() < min(deadline, latest) or (
            self.port.in_waiting and time.monotonic() < give_up
        ):
            data = self.port.read(self.port.in_waiting or 1)
            if not data:
                continue
            deadline = max(deadline, time.monotonic() + self._wait_s)
            self._heard += data
            del self._heard[:-_REMEMBERED]
            for piece in filter(None, map(self._reader.feed, data)):
                if piece[0] == self._number:
                    return piece[1:]
                if self._in_doubt:  # a second reply to the last line: we repeated it too soon
                    self._wait_s = min(1.5 * self._wait_s, _WAITS_S[1])
                    self._in_doubt = False
        return None

    def _check_for_prompt(self) -> None:
        if not any(prompt in self._heard for prompt in _PROMPTS):
            return
        name = self.port.name
        if self._started_by_us and _PROMPTS[0] in self._heard:
            raise BoardReset(f"the board on {name} reset")
        if crash := _CRASH.search(self._heard.decode(errors="replace")):
            raise ModemtuneError(f"the program on {name} stopped with {crash[1].rstrip(': ')}")
        if not self._number:
            raise NoAnswer(f"the board on {name} is at its REPL: no agent is running")
        raise BoardReset(f"the board on {name} reset")

    def _describe_silence(self, patience_s: float) -> str:
        name = self.port.name
        sent = f"it sent {bytes(self._heard[-32:])!r}"
        if not self._number:
            why = sent if self._heard else "check that one is running, and the baud rate"
            return f"no agent answers on {name} within {patience_s:g} s: {why}"
        why = sent if self._heard else "it may have reset or lost power"
        return f"the board on {name} has not answered for {patience_s:g} s: {why}"
