"""Popoto modems, through the serial shell or through JSON on TCP. See docs/drivers.md."""

import json

from modemtune.modems.modem import Modem
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_BYTES = const(255)  # beyond this the modem streams
_PUBLISHED_MODES = const(10)
_DATA_PACKET = const(0)


class Popoto(Modem):
    """On the RS-232 port. Its shell cannot list the modes, so the published ones are tried."""

    def __init__(self, address: int) -> None:
        self.modes = [(mode, _MOST_BYTES, 0) for mode in range(_PUBLISHED_MODES)]
        self._has_verdict, self._length = False, 0
        super().__init__(address)

    def set_up(self) -> "list[tuple[bytes, bytes]]":
        return [self._identify()]

    def _identify(self) -> "tuple[bytes, bytes]":
        commands = self._set("LocalID", self.address) + self._get("LocalID")
        return commands, ('"LocalID":' + str(self.address) + "}").encode()

    def encode(self, destination: int, mode: int, data: bytes) -> bytes:
        # The address goes each time, since a modem that has rebooted does not say so.
        settings = ("LocalID", self.address), ("RemoteID", destination), ("PayloadMode", mode)
        packet = '{"Payload":{"Data":[' + ",".join(map(str, data)) + "]}}"
        return b"".join(self._set(*setting) for setting in settings) + self._transmit(packet)

    def _set(self, name: str, value: int) -> bytes:
        return f"setvaluei {name} {value}\n".encode()

    def _get(self, name: str) -> bytes:
        return f"getvaluei {name}\n".encode()

    def _transmit(self, packet: str) -> bytes:
        return f"transmitJSON {packet}\n".encode()

    def understand(self, line: bytes) -> None:
        start, end = line.find(b"{"), line.rfind(b"}")  # past any prompt and escape codes
        if start >= 0 and b"transmitJSON" not in line:  # which the shell echoes
            try:
                self._read(json.loads(line[start : end + 1].decode()))
            except ValueError:
                if self.is_receiving() and b"Data" in line:  # no other verdict will come
                    self._read({"Alert": "CRCError"})
                raise

    def _read(self, reply: "dict[str, Any]") -> None:
        """A header comes before its verdict. The SNR may come at any point near them."""
        alert = reply.get("Alert")
        if alert == "TxComplete":
            self.on_sent()
        if "Error" in reply:
            self.on_refused(f"the modem says: {reply['Error']}")
        if not self.is_receiving():
            self._has_verdict, self._length = False, 0
        if "Header" in reply:
            self._read_header(bytes(iter(reply["Header"])))
        if "Data" in reply or alert == "CRCError":
            self._has_verdict = True
            packet = self.arriving(is_over=True)
            data = b"" if alert == "CRCError" else bytes(iter(reply["Data"]))
            # No checksum guards the line, and a UART that overruns loses bytes from its middle.
            packet.data = data[: self._length] if 0 < self._length <= len(data) else None
        if "SNRdB" in reply:
            is_over = self._has_verdict or self.arriving().source is None
            self.arriving(is_over).snr_db = max(-128, min(round(reply["SNRdB"]), 127))
        if self._has_verdict and self.arriving(is_over=True).snr_db is not None:
            self.arrived()

    def _read_header(self, header: bytes) -> None:
        if self.arriving().source is not None or self._has_verdict:
            self.arrived()  # the rest of the packet before was lost
        self._has_verdict = False
        self._length = header[4] | (header[5] & 3) << 8 if header[0] == _DATA_PACKET else 0
        packet = self.arriving(is_over=not self._length)
        if self._length:
            packet.source, packet.destination, packet.mode = header[1], header[2], header[5] >> 3


class PopotoTcp(Popoto):
    """On TCP port 17000, for a Linux node. It asks the modem which modes it has."""

    def set_up(self) -> "list[tuple[bytes, bytes]]":
        commands = self._set("StreamingTxLen", 0) + _command("getPopotoModulations")
        return [(commands, b'"PopotoModulations"'), self._identify()]

    def _set(self, name: str, value: int) -> bytes:
        return _command("SetValue", f'"{name} {value} 0"')

    def _get(self, name: str) -> bytes:
        return _command("GetValue", f'"{name} 0"')

    def _transmit(self, packet: str) -> bytes:
        return _command("TransmitJSON", packet)

    def _read(self, reply: "dict[str, Any]") -> None:
        if "PopotoModulations" in reply:
            numbers = sorted(int(mode["id"]) for mode in reply["PopotoModulations"]["params"])
            self.modes = [(number, _MOST_BYTES, 0) for number in numbers] or self.modes
        super()._read(reply)


def _command(name: str, arguments: str = '"Unused Arguments"') -> bytes:
    return ('{"Command":"' + name + '","Arguments":' + arguments + "}\n").encode()
