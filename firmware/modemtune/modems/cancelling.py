"""A software modem that can cancel interference, for a base station. See docs/irsa-network.md."""

from binascii import hexlify

from modemtune.modems.modem import Packet
from modemtune.modems.plain import PlainModem


class CancellingModem(PlainModem):
    def cancel(self, packet: Packet, starts_ms: "list[int]", window_ms: int) -> None:
        """Have the modem subtract a packet wherever it begins within a window of one of the starts.

        They count from the end of the modem's last transmission, and may be yet to come. Whatever
        the modem can then decode, it reports as it does any packet.
        """
        ends = f"{packet.source} {packet.destination} {packet.mode}"
        starts = " ".join(map(str, starts_ms))
        data = hexlify(packet.data or b"").decode()
        self.output += f"CANCEL {ends} {data} {window_ms} {starts}\n".encode()
