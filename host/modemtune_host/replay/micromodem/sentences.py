"""What a Micromodem's log says that it sent and heard, through the firmware's own parser."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from math import inf
from pathlib import Path

from dateutil import parser

from modemtune.modems import nmea
from modemtune.modems.micromodem import read_frames, read_statistics
from modemtune.modems.modem import Packet
from modemtune_host.tables.files import lines_of, read_text

_GOOD = "0"
_LEGACY_DATA, _FLEXIBLE = ("1", "3"), "5"  # packet types; 2 and 4 are mini packets
_HEADERS_HELD = ("0", "3")  # PSK errors
_FIRST_VERSION = 6  # of the statistics that begin with their version, and have a date
# Where each send command has the destination and the rate. $CCTFP grew at the front.
_COMMANDS = {"CCTFP": (-7, -5), "CCTDP": (0, 1), "CCCYC": (2, 3)}


@dataclass
class Event:
    """A packet that left the modem or reached it. None is what the log does not say."""

    line: int
    time_s: float | None
    source: int | None
    destination: int | None
    rate: int | None
    delivered: bool | None  # of a packet sent: by the modem's acknowledgements, if it asked for any
    snr_db: int | None = None


@dataclass
class Sentences:
    path: Path
    sent: list[Event] = field(default_factory=list)
    heard: list[Event] = field(default_factory=list)
    addresses: set[int] = field(default_factory=set)  # the modem's own
    damaged: int = 0
    awake_s: tuple[float, float] = (inf, -inf)  # by the modem's clock, if its lines have stamps

    def __post_init__(self) -> None:
        self._command: tuple[int, int] | None = None
        self._frames = Packet()
        self._unacknowledged: set[int] = set()
        first = last = at_reception = ""  # what is written before those sentences
        for number, line in enumerate(lines_of(read_text(self.path)), 1):
            if "$C" not in line:
                continue
            before, _, sentence = line.rpartition("$")
            try:
                # A host may leave the checksum off its commands.
                bare = sentence.startswith("CC") and "*" not in sentence
                kind, *fields = sentence.strip().split(",") if bare else nmea.fields(line.encode())
                self._take(number, before, kind, fields)
            except (ValueError, IndexError, OverflowError):
                self.damaged += 1
            first, last = first or before, before
            at_reception = at_reception or before * bool(self.heard)
        start, end, then = map(_host_time, (first, last, at_reception))
        if start and end and then and (now := self.heard[0].time_s):
            self.awake_s = start - then + now, end - then + now

    def _take(self, line: int, before: str, kind: str, fields: list[str]) -> None:
        if kind in _COMMANDS:
            destination, rate = (int(fields[at]) for at in _COMMANDS[kind])
            self._command = destination, rate
        elif kind == "CAXST":
            self._sent(line, fields if len(fields[0]) > 2 else fields[1:])
        elif (
            kind == "CAACK" and self._unacknowledged and int(fields[0]) == self.sent[-1].destination
        ):
            self._unacknowledged.discard(int(fields[2]))
            self.sent[-1].delivered = not self._unacknowledged
        elif kind in ("CARFP", "CARDP"):
            self._frames = Packet()
            read_frames(kind, fields, self._frames)
        elif kind == "CACST":
            packet, self._frames = self._frames, Packet()
            self._heard(line, before, fields, packet)
        elif kind == "CACFG" and fields[0] == "SRC":
            self.addresses.add(int(fields[1]))

    def _sent(self, line: int, fields: list[str]) -> None:
        """Take $CAXST, from its date on."""
        command, self._command = self._command, None
        self._unacknowledged = set()
        rate, source, destination, asks, _, frames = map(int, fields[7:13])
        self.addresses.add(source)
        known: int | None = rate
        if fields[13] == _FLEXIBLE:  # that rate is the mini frames'. Only the command has the other
            (destination, known), asks = command or (destination, None), 0
        elif fields[13] not in _LEGACY_DATA or not frames:
            self._command = command  # a cycle's mini packet goes before its data
            return
        time_s = _modem_time(fields[0] + fields[1])
        self.sent.append(Event(line, time_s, source, destination, known, False if asks else None))
        self._unacknowledged = set(range(1, frames + 1) if asks else ())

    def _heard(self, line: int, before: str, fields: list[str], packet: Packet) -> None:
        if not read_statistics(fields, packet):
            return
        dated = int(fields[0]) >= _FIRST_VERSION
        outcome, arrival, *_ = fields = fields[dated:]
        rate, source, destination, error, kind = fields[12:17]
        if kind in _LEGACY_DATA and (error in _HEADERS_HELD or outcome == _GOOD):
            packet.mode, packet.source, packet.destination = (
                int(rate),
                int(source),
                int(destination),
            )
        elif (kind != _FLEXIBLE and outcome == _GOOD) or packet.mode == -1:
            return  # a ping, an acknowledgement or the like
        time_s = _modem_time(arrival) if dated else _host_time(before)
        ends = packet.source, packet.destination
        self.heard.append(Event(line, time_s, *ends, packet.mode, outcome == _GOOD, packet.snr_db))


def _modem_time(text: str) -> float:
    return datetime.fromisoformat(f"{text[:8]}T{text[8:]}").replace(tzinfo=UTC).timestamp()


def _host_time(before: str) -> float | None:
    """Return the time that the logging program wrote before a sentence, if it wrote one."""
    try:
        stamp = parser.parse(before.split("\t")[0].split(",")[0], fuzzy=True, ignoretz=True)
    except (ValueError, OverflowError):
        return None
    return stamp.replace(tzinfo=UTC).timestamp()
