"""A driver wired to an emulated modem, through a UART as awkward as a board's."""

from modemtune.modems.micromodem import Micromodem
from modemtune.modems.plain import PlainModem
from modemtune.modems.popoto import Popoto, PopotoTcp
from modemtune_host.modems.board_side import Uart
from modemtune_host.modems.micromodem import EmulatedMicromodem
from modemtune_host.modems.plain import EmulatedPlainModem
from modemtune_host.modems.popoto import EmulatedPopoto, EmulatedPopotoTcp
from modemtune_host.modems.water import Reception, Water

# A driver, its emulator, and the most bytes of each of that one's modes
KINDS = {
    "micromodem": (Micromodem, EmulatedMicromodem, {1: 192, 3: 512, 5: 2048}),
    "popoto": (Popoto, EmulatedPopoto, dict.fromkeys(range(6), 255)),
    "popoto-tcp": (PopotoTcp, EmulatedPopotoTcp, dict.fromkeys((0, 1, 2, 3, 11), 255)),
    "plain": (PlainModem, EmulatedPlainModem, {0: 20, 1: 300}),
}


def airtime(mode, size):
    return 300 + 8 * size // (mode + 1)


class End:
    def __init__(self, bench, kind, address):
        driver, emulator, sizes = KINDS[kind]
        self.driver, self.modem = driver(address), emulator(bench.water, sizes, airtime)
        self.uart = Uart(bench.water, self.modem.baud, rxbuf=4096, txbuf=4096)
        self.said, self.told, self.packets = b"", b"", []  # by the modem, and to it
        self.node = None
        self.spoil = lambda data: [data]  # what the line makes of the modem's bytes

    def step(self, now):
        self.uart.coming += self.modem.spoken
        self.modem.spoken.clear()
        data = self.uart.read() or b""
        self.said += data
        for piece in self.spoil(data) if data else [None]:
            self.driver.feed(piece, now)
        if self.node:
            self.node.step(now)
        self.driver.wrote(self.uart.write(self.driver.output[:100]))
        for time, line in self.uart.written:
            self.told += line
            self.modem.take(time, line)
        self.uart.written.clear()
        while not self.node and (packet := self.driver.receive()):
            self.packets.append(packet)


class Bench:
    """Nodes 1 and 2. Every packet meets with `reception`."""

    def __init__(self, kind):
        self.reception = Reception(True, 7.6)
        self.water = Water(lambda frame, to: self.reception, lambda frame, to: 500)
        self.near, self.far = End(self, kind, 1), End(self, kind, 2)

    def run(self, ms, until=lambda: False):
        for _ in range(ms // 20):
            self.water.run_until(self.water.now + 20)
            for end in self.near, self.far:
                end.step((self.water.now - 3000) % 2**30)
            if until():
                return True
        return False

    def ready(self):
        assert self.run(20_000, lambda: self.near.driver.is_ready() and self.far.driver.is_ready())
        return self

    def carry(self, mode, data, ms=40_000):
        """Send a packet from 1 to 2. Return (source, destination, mode, data, SNR) as received."""
        self.near.driver.send(2, mode, data)
        assert self.run(ms, lambda: self.far.packets)
        packet = self.far.packets.pop()
        self.run(1000)
        assert not self.far.packets
        return packet.source, packet.destination, packet.mode, packet.data, packet.snr_db
