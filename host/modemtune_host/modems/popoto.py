"""An emulated Popoto. Its messages follow the maker's client; its timing is our own guess."""

import json
from typing import Any

from modemtune_host.modems.emulator import Emulator
from modemtune_host.modems.water import Frame, Reception


class EmulatedPopotoTcp(Emulator):
    """The modem's own command port."""

    baud = 10_000_000

    def reset(self) -> None:
        super().reset()
        self._settings = {"LocalID": 0, "RemoteID": 255, "PayloadMode": 0}
        self._heard = 0

    def tell(self, **reply: Any) -> None:
        self.say(json.dumps(reply, separators=(",", ":")).encode() + b"\r")

    def obey(self, line: bytes) -> None:
        try:
            message = json.loads(line)
            self.run(message["Command"], message["Arguments"])
        except (KeyError, ValueError):
            self.tell(Error="Bad command")

    def run(self, command: str, arguments: Any) -> None:
        if command == "SetValue":
            name, value, _ = arguments.split()
            self._settings[name] = int(value)
            self.address = self._settings["LocalID"]
            self.tell(Info=f"Value Set {name}={value}")
        elif command == "GetValue":
            name = arguments.split()[0]
            self.tell(**{name: self._settings[name]})
        elif command == "getPopotoModulations":
            modes = [{"id": mode, "bps": self._rate(mode)} for mode in self.sizes]
            self.tell(PopotoModulations={"params": modes})
        elif command == "TransmitJSON":
            self._send(bytes(arguments["Payload"]["Data"]))
        else:
            self.tell(Error="Unknown command")

    def _rate(self, mode: int) -> int:
        return round(8_000_000 / (self._airtime(mode, 1001) - self._airtime(mode, 1)))

    def _send(self, data: bytes) -> None:
        mode, to = self._settings["PayloadMode"], self._settings["RemoteID"]
        if self.is_sending or self.is_hearing:
            self.tell(Error="Busy")
        elif len(data) > self.sizes[mode]:
            self.tell(Error="Too much data")
        else:
            self.transmit(to, mode, data, lambda: self.tell(Alert="TxComplete"))

    def tell_start(self, frame: Frame) -> None:
        word = len(frame.data) | frame.mode << 11
        self.tell(Header=[0, frame.source, frame.destination, 1, word & 255, word >> 8, 0, 0])

    def tell_end(self, frame: Frame, reception: Reception) -> None:
        replies: list[dict[str, Any]] = [{"DopplerVelocity": 0.0}]
        replies.append({"Data": list(frame.data)} if reception.is_whole else {"Alert": "CRCError"})
        if reception.snr_db is not None:
            replies.append({"SNRdB": float(reception.snr_db)})
        self._heard += 1
        for reply in replies[:: 1 if self._heard % 2 else -1]:  # the real order is not documented
            self.tell(**reply)


class EmulatedPopoto(EmulatedPopotoTcp):
    """The shell on the RS-232 port, which echoes, prompts, and prints replies in bold."""

    baud = 115_200

    def tell(self, **reply: Any) -> None:
        self.say(b"\x1b[1m" + json.dumps(reply, separators=(",", ":")).encode() + b"\x1b[0m\r\n")

    def obey(self, line: bytes) -> None:
        self.say(line + b"\r\nPopoto->")
        command, _, rest = line.decode(errors="replace").partition(" ")
        try:
            if command == "transmitJSON":
                self.run("TransmitJSON", json.loads(rest))
            else:
                self.run({"setvaluei": "SetValue", "getvaluei": "GetValue"}[command], rest + " 0")
        except (KeyError, ValueError):
            self.tell(Error="Bad command")
