"""What all drivers share: lines, set-up, one packet at a time, and recovery. It does no I/O.

- A packet is sent only while the modem is set up, and neither sending nor known to be receiving.
- A packet is offered again only after an error. If that was about something else, a repeat that
  crosses the modem's "sent" goes out too.
- A modem that stops answering is set up again. It is asked its address each minute, between
  packets, since one that has rebooted may say nothing. No packet waits for that answer.
"""

from modemtune.checks import whole
from modemtune.ticks import elapsed
from modemtune.viper import const

_REPLY_MS = const(1000)  # for an answer to a set-up command, and the pause after a refusal
_SET_UP_TRIES = const(3)
_CHECK_MS = const(60_000)
_LONGEST_PACKET_MS = const(60_000)  # twice that of 255 bytes at 80 bit/s
_SETTLE_MS = const(500)  # for the rest of what a modem says of one packet
_LONGEST_LINE = const(8192)  # twice that of 2,048 bytes in hex


class Packet:
    """What the modem heard. `data` is None if it failed; the rest is None where it is unknown."""

    def __init__(
        self,
        source: "int | None" = None,
        destination: "int | None" = None,
        mode: "int | None" = None,
        data: "bytes | None" = None,
        snr_db: "int | None" = None,
    ) -> None:
        self.source, self.destination, self.mode = source, destination, mode
        self.data, self.snr_db = data, snr_db


class Modem:
    """A modem that speaks in lines. A driver gives `modes`, `set_up`, `encode` and `understand`."""

    # For each mode: the modem's number for it, its most bytes, and their airtime in ms or 0.
    modes: "list[tuple[int, int, int]]"
    baud = 115_200
    most_unread = 16  # packets: beyond this the oldest are dropped

    def __init__(self, address: int) -> None:
        self.address = whole("address", address, 0, 255)
        self.output = b""  # for the modem; tell `wrote` how much of it the port took
        self.problem: str | None = None  # the last thing that went wrong
        self.is_down = False  # whether the modem has stopped answering
        self.took_ms = 0  # from the last packet's command to its end, or 0 if that was not heard
        self.was_refused = False  # if so, that time may be counted from a needless repeat
        self._now = self._answered_at = self._asked_at = self._arrival_at = 0
        self._line = b""
        self._packets: list[Packet] = []
        self._arrival: Packet | None = None
        self._arrival_ms = 0
        self._command: tuple[int, int, bytes] | None = None
        self._tries = self._wait_ms = 0
        self._is_on_air = self._is_offered = False
        self._steps = self.set_up()
        self._step = self._step_tries = 0

    # What a driver gives

    def set_up(self) -> "list[tuple[bytes, bytes]]":
        """Return commands, each with text that its answer holds. The last asks for the address.

        A modem may not know the others, so they are passed over if they go unanswered.
        """
        return []

    def encode(self, destination: int, mode: int, data: bytes) -> bytes:
        """Return the commands that send a packet."""
        raise NotImplementedError

    def understand(self, line: bytes) -> None:
        """Tell the methods below what a line means. Raise ValueError if it is garbled."""
        raise NotImplementedError

    # What a driver calls

    def on_sent(self) -> None:
        if self._command and self._is_offered:  # an error meanwhile was about something else
            self.took_ms = max(1, elapsed(self._now, self._asked_at))
            self._command, self._is_on_air, self._wait_ms = None, False, 0

    def on_refused(self, reason: str) -> None:
        self.problem = reason
        if self._is_on_air:
            self._is_on_air, self._asked_at, self._wait_ms = False, self._now, _REPLY_MS
            self.was_refused = True
            if not self._tries:
                self._command = None

    def on_restarted(self, reason: str) -> None:
        self.problem, self._command, self._is_on_air = reason, None, False
        self._arrival, self._steps = None, self.set_up()
        self._step = self._step_tries = 0

    def arriving(self, is_over: bool = False) -> Packet:
        """Return the packet that is coming in, to be filled in. It ends by itself, or at `arrived`.

        Once it `is_over` in the water, only a moment is allowed for the rest of its lines.
        """
        self._arrival = self._arrival or Packet()
        self._arrival_at = self._now
        self._arrival_ms = _SETTLE_MS if is_over else _LONGEST_PACKET_MS
        return self._arrival

    def arrived(self, is_packet: bool = True) -> None:
        if self._arrival and is_packet:
            self._packets.append(self._arrival)
            del self._packets[: -self.most_unread]
        self._arrival = None

    # What a program calls

    def feed(self, data: "bytes | None", now: int) -> None:
        """Take whatever the port has read, even nothing. Call it every few tens of ms."""
        self._now = now
        if data:
            lines = data.replace(b"\r", b"\n").split(b"\n")
            lines[0] = self._line + lines[0]
            self._line = lines.pop()[-_LONGEST_LINE:]
            for line in lines:
                if line:
                    self._take(line)
        if self._arrival and elapsed(now, self._arrival_at) >= self._arrival_ms:
            self.arrived()
        self._advance()

    def wrote(self, count: "int | None") -> None:
        """Take the result of writing `output`: a port with a full buffer takes only a part."""
        if count:
            self.output = self.output[count:]

    def is_sending(self) -> bool:
        return self._command is not None

    def is_receiving(self) -> bool:
        return self._arrival is not None

    def is_ready(self) -> bool:
        """Return whether a packet would go out at once."""
        return not (self._command or self._arrival or self._step < len(self._steps))

    def send(self, destination: int, mode: int, data: bytes, tries: int = 5) -> None:
        """Send a packet. One that the modem refuses is offered again, a second later."""
        if self._command:
            raise ValueError("the modem is still sending the packet before")
        most = [size for number, size, _ in self.modes if number == mode]
        if not most:
            raise ValueError(f"the modem has no mode {mode}")
        whole("the packet's length", len(data), 1, most[0])
        self._tries = whole("tries", tries, 1, 1000)
        self._command = whole("destination", destination, 0, 255), mode, bytes(data)
        self.took_ms = self._wait_ms = 0
        self._is_offered = self.was_refused = False
        self._advance()

    def receive(self) -> "Packet | None":
        """Return the next packet heard, whoever it was for."""
        return self._packets.pop(0) if self._packets else None

    def _take(self, line: bytes) -> None:
        try:
            self.understand(line)
        except (ValueError, IndexError, KeyError, TypeError, OverflowError):
            self.problem = "the modem sent a garbled line"
            return
        if self._step_tries and self._question()[1] in line.replace(b" ", b""):
            self._step, self._step_tries, self._answered_at = self._step + 1, 0, self._now
            self.is_down = self.is_down and self._step < len(self._steps)

    def _advance(self) -> None:
        waited = elapsed(self._now, self._asked_at)
        if self._is_on_air:
            if waited >= _LONGEST_PACKET_MS:
                self.on_restarted("the modem did not say that it had sent a packet")
        elif self._step < len(self._steps):
            if not self._step_tries or waited >= _REPLY_MS:
                self._ask_next()
        elif self._command:
            if waited >= self._wait_ms and not self._arrival:
                self.output += self.encode(*self._command)
                self._asked_at, self._is_on_air, self._tries = self._now, True, self._tries - 1
                self._is_offered = True
        elif (
            self._steps
            and elapsed(self._now, self._answered_at) >= _CHECK_MS
            and waited >= _REPLY_MS
            and not self._arrival
            and (self._step_tries or not self.output)  # a first question must not replace that
        ):
            self._ask_next()

    def _question(self) -> "tuple[bytes, bytes]":
        """Return the step that is due. Once the modem is set up, that is always the last."""
        return self._steps[min(self._step, len(self._steps) - 1)]

    def _ask_next(self) -> None:
        if self._step_tries == _SET_UP_TRIES:
            self._step, self._step_tries = self._step + 1, 0
            if self._step >= len(self._steps):
                self.on_restarted(f"the modem does not answer as address {self.address}")
                self.is_down = True
        self.output = self._question()[0]  # in place of any that a dead port never took
        self._asked_at, self._step_tries = self._now, self._step_tries + 1
