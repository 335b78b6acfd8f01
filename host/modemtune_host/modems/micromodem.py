"""An emulated Micromodem-2. Its sentences follow WHOI's client; its timing is our own guess."""

from datetime import datetime, timedelta

from modemtune.modems import nmea
from modemtune_host.modems.emulator import Emulator
from modemtune_host.modems.water import Frame, Reception

_FRAME_BYTES = {1: 64, 3: 256, 5: 256}
_EPOCH = datetime(2025, 1, 1)


class EmulatedMicromodem(Emulator):
    baud = 19_200
    version = "2.1.9"

    def reset(self) -> None:
        super().reset()
        self._settings = {"SRC": "0", "CST": "0", "RXP": "0"}
        self._heard = 0
        self._tell(f"CAREV,{self._clock():%H%M%S},INIT,{self.version}")
        self._tell(f"CAREV,{self._clock():%H%M%S},AUV,{self.version}")

    def _clock(self) -> datetime:
        return _EPOCH + timedelta(milliseconds=self.water.now)

    def _tell(self, body: str) -> None:
        self.say(nmea.sentence(body))

    def _refuse(self, reason: str) -> None:
        self._tell(f"CAERR,{self._clock():%H%M%S},NMEA,12,{reason}")

    def obey(self, line: bytes) -> None:
        try:
            match nmea.fields(line):
                case "CCCFG", name, value:
                    self._settings[name] = value
                    self.address = int(self._settings["SRC"])
                    self._tell(f"CACFG,{name},{value}")
                case "CCCFQ", "info":
                    self._tell(f"CACFG,info.firmware_version,{self.version}")
                case "CCCFQ", name:
                    self._tell(f"CACFG,{name},{self._settings[name]}")
                case "CCTFP", *fields:
                    self._send(fields if self.version.startswith("2.0") else fields[2:])
                case _:
                    self._refuse("Unknown command")
        except (KeyError, ValueError):
            self._refuse("Bad sentence")

    def _send(self, fields: list[str]) -> None:
        to, _, rate, _, _, mini, rest = fields
        data = bytes.fromhex(mini + rest)
        if self.is_sending or self.is_hearing:
            self._refuse("Busy")
        elif len(data) > self.sizes[int(rate)]:
            self._refuse("Too much data")
        else:
            self._tell(f"CATXP,{len(data)}")
            self.transmit(int(to), int(rate), data, lambda: self._tell_sent(int(to), len(data)))

    def _tell_sent(self, to: int, size: int) -> None:
        self._tell(f"CATXF,{size}")
        when = f"{self._clock():%Y%m%d,%H%M%S.%f}"
        self._tell(f"CAXST,7,{when},3,0,200,5000,25000,1,{self.address},{to},0,0,1,5,{size},25000")

    def tell_start(self, frame: Frame) -> None:
        if self._settings["RXP"] == "1":
            self._tell("CARXP,1")

    def tell_end(self, frame: Frame, reception: Reception) -> None:
        step, self._heard = _FRAME_BYTES[frame.mode], self._heard + 1
        pieces = [frame.data[i : i + step] for i in range(0, len(frame.data), step)]
        lists = [f"1;{len(piece)};{piece.hex()}" for piece in pieces]
        bad = int(not reception.is_whole)
        if bad:  # the last frame alone, so that a careless driver would pass on the rest
            lists[-1] = f"0;{len(pieces[-1])};"
        ends = f"{frame.source},{frame.destination}"
        head = f"{self._clock():%Y-%m-%dT%H:%M:%S.%f},{self._heard},{ends},1,{frame.mode},0,0"
        self._tell(f"CARFP,{head},1;5;08000106ff,,{';'.join(lists)},")
        if self._settings["CST"] == "1":
            snr = "-100" if reception.snr_db is None else f"{reception.snr_db:.1f}"
            self._tell(
                f"CACST,8,{bad},{self._clock():%Y%m%d%H%M%S.%f},3,900,30,800,150,250,1,1,1,1,1,"
                f"{ends},{3 * bad},5,1,0,140,{snr},-100,-100,-100,-1,0.0,100,25000,5000,"
                f"{self._heard},{frame.mode},{len(pieces)},{bad}"
            )
