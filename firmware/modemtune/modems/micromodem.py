"""The WHOI Micromodem-2, through its flexible data packets. See docs/drivers.md."""

from binascii import hexlify, unhexlify

from modemtune.modems import nmea
from modemtune.modems.modem import Modem, Packet
from modemtune.viper import const

# Fields of $CACST, from its outcome on. From version 6 the version comes before them.
_OUTCOME = const(0)
_SOURCE = const(13)
_DESTINATION = const(14)
_PSK_ERROR = const(15)
_PACKET_TYPE = const(16)
_SNR_IN = const(20)
_DATA_RATE = const(30)  # from version 8

_TIMED_OUT = "2"
_FLEXIBLE = "5"
_UNMEASURED_DB = const(-100)


class Micromodem(Modem):
    baud = 19_200

    def __init__(self, address: int) -> None:
        self.modes = [(1, 3 * 64, 0), (3, 2 * 256, 0), (5, 8 * 256, 0)]
        self._leading = ""  # fields that $CCTFP has from firmware 2.1.9 on
        super().__init__(address)

    def set_up(self) -> "list[tuple[bytes, bytes]]":
        source = f"SRC,{self.address}"
        steps = [
            (nmea.sentence("CCCFG," + setting), f"CACFG,{setting}*".encode())
            for setting in (source, "CST,1", "RXP,1", "psk.packet.mod_hdr_version,1")
        ]
        steps.append((nmea.sentence("CCCFQ,info"), b"CACFG,info.firmware_version"))
        return steps + [(nmea.sentence("CCCFQ,SRC"), steps[0][1])]

    def encode(self, destination: int, mode: int, data: bytes) -> bytes:
        head = f"CCTFP,{self._leading}{destination},1,{mode},0,0,,"
        return nmea.sentence(head + hexlify(data).decode())

    def understand(self, line: bytes) -> None:
        fields = nmea.fields(line)
        kind = fields.pop(0)
        if kind == "CATXF":
            self.on_sent()
        elif kind == "CAERR":
            self.on_refused("the modem says: " + ",".join(fields[1:]))
        elif kind == "CARXP":
            self.arriving()
        elif kind in ("CARFP", "CARDP"):
            read_frames(kind, fields, self.arriving(is_over=True))
        elif kind == "CACST":
            self.arrived(read_statistics(fields, self.arriving(is_over=True)))
        elif kind == "CAREV" and fields[1] == "INIT":
            self.on_restarted("the modem rebooted")
        elif kind == "CAREV" and fields[1] == "AUV":
            self._note_version(fields[2])
        elif kind == "CACFG" and fields[0] == "info.firmware_version":
            self._note_version(fields[1])

    def _note_version(self, text: str) -> None:
        version = [int(part) for part in text.lstrip("v").split("-")[0].split(".")[:3]]
        self._leading = "0,0," if version >= [2, 1, 9] else ""


def read_frames(kind: str, fields: "list[str]", packet: Packet) -> None:
    """Fill in a packet from the fields of $CARFP or of the older $CARDP."""
    if kind == "CARFP":
        head, lists = (fields[2], fields[3], fields[5]), fields[9:11]
    else:
        head, lists = (fields[0], fields[1], fields[2]), fields[5:7]
    packet.source, packet.destination, packet.mode = map(int, head)
    data = b""
    for frames in lists:  # the user's mini frames, then the data frames
        parts = frames.split(";")  # whether the CRC held, the length and the bytes of each
        for i in range(0, len(parts) - 2, 3):
            if parts[i] != "1":
                return
            data += unhexlify(parts[i + 2])
    packet.data = data


def read_statistics(fields: "list[str]", packet: Packet) -> bool:
    """Fill in a packet from the fields of $CACST. Return False if nothing was received."""
    version = int(fields[0])
    if version >= 6:
        fields = fields[1:]
    if fields[_OUTCOME] == _TIMED_OUT:
        return False
    snr_db = round(float(fields[_SNR_IN]))
    packet.snr_db = snr_db if _UNMEASURED_DB < snr_db < 128 else None
    # Errors 1 and 2 are in the headers, which hold the addresses.
    if fields[_PACKET_TYPE] == _FLEXIBLE and fields[_PSK_ERROR] in ("0", "3"):
        packet.source, packet.destination = int(fields[_SOURCE]), int(fields[_DESTINATION])
        if version >= 8:
            packet.mode = int(fields[_DATA_RATE])
    return True
