"""A driver that is its own modem, with no serial line between: quick enough to simulate with."""

from modemtune.modems.modem import Modem
from modemtune_host.modems.water import Airtime, Frame, Reception, Water


class IdealModem(Modem):
    def __init__(
        self, address: int, water: Water, modes: list[tuple[int, int, int]], airtime: Airtime
    ) -> None:
        super().__init__(address)
        self.modes, self._water, self._airtime = modes, water, airtime
        water.join(self)

    def encode(self, destination: int, mode: int, data: bytes) -> bytes:
        ms = self._airtime(mode, len(data))
        self._water.transmit(self, destination, mode, data, ms)
        self._water.at(self._water.now + ms, self._finish)
        return b""

    def _finish(self) -> None:
        self._now = self._water.now
        self.on_sent()

    def hear_start(self, frame: Frame) -> None:
        self._now = self._water.now
        self.arriving()

    def hear_end(self, frame: Frame, reception: Reception) -> None:
        packet = self.arriving()
        packet.source, packet.destination, packet.mode = frame.source, frame.destination, frame.mode
        packet.data = frame.data if reception.is_whole else None
        packet.snr_db = None if reception.snr_db is None else round(reception.snr_db)
        self.arrived()
