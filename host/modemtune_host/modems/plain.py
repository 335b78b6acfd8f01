"""The modem's side of the plain line protocol, for a software modem."""

from modemtune_host.modems.emulator import Emulator
from modemtune_host.modems.water import Frame, Reception


class EmulatedPlainModem(Emulator):
    def obey(self, line: bytes) -> None:
        match line.decode().split():
            case "ADDRESS", address:
                self.address = int(address)
                frames = (
                    f"{size} {self._airtime(mode, size)}" for mode, size in self.sizes.items()
                )
                self.say(f"MODES {address}: {' '.join(frames)}\n".encode())
            case "SEND", *_ if self.is_sending or self.is_hearing:
                self.say(b"BUSY\n")
            case "SEND", to, mode, data:
                self.transmit(int(to), int(mode), bytes.fromhex(data), lambda: self.say(b"SENT\n"))

    def tell_start(self, frame: Frame) -> None:
        self.say(b"HEARING\n")

    def tell_end(self, frame: Frame, reception: Reception) -> None:
        snr = "-" if reception.snr_db is None else round(reception.snr_db)
        data = frame.data.hex() if reception.is_whole else "-"
        self.say(f"HEARD {frame.source} {frame.destination} {frame.mode} {snr} {data}\n".encode())
