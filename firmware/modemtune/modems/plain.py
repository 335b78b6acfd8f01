"""A plain line protocol, for a software modem of your own. See docs/drivers.md."""

from binascii import hexlify, unhexlify

from modemtune.modems.modem import Modem


class PlainModem(Modem):
    def __init__(self, address: int) -> None:
        self.modes = [(0, 8, 0)]  # until the modem lists its own
        super().__init__(address)

    def set_up(self) -> "list[tuple[bytes, bytes]]":
        return [(f"ADDRESS {self.address}\n".encode(), f"MODES{self.address}:".encode())]

    def encode(self, destination: int, mode: int, data: bytes) -> bytes:
        return f"SEND {destination} {mode} {hexlify(data).decode()}\n".encode()

    def understand(self, line: bytes) -> None:
        words = line.decode().split()
        if words[0] == "MODES":
            numbers = [int(word) for word in words[2:]]
            self.modes = [(i // 2, numbers[i], numbers[i + 1]) for i in range(0, len(numbers), 2)]
        elif words[0] == "SENT":
            self.on_sent()
        elif words[0] == "BUSY":
            self.on_refused("the modem is busy")
        elif words[0] == "HEARING":
            self.arriving()
        elif words[0] == "HEARD":
            packet = self.arriving(is_over=True)
            packet.source, packet.destination, packet.mode = map(int, words[1:4])
            packet.snr_db = None if words[4] == "-" else int(words[4])
            packet.data = None if words[5] == "-" else unhexlify(words[5])
            self.arrived()
