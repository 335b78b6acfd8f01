"""What the emulated modems share: a serial line, a transmitter, and a reboot."""

from collections.abc import Callable
from functools import partial
from math import ceil

from modemtune_host.modems.water import Airtime, Frame, Reception, Water

_BOOT_MS = 3000


class Emulator:
    """`sizes` has the most bytes of each mode, by the modem's number for it."""

    baud = 115_200

    def __init__(self, water: Water, sizes: dict[int, int], airtime: Airtime) -> None:
        self.water, self.sizes, self._airtime = water, sizes, airtime
        self.spoken: list[tuple[int, bytes]] = []  # for the host, with the time of the first byte
        self._line = b""
        self._line_free_at = self._life = 0
        self._is_on = self.is_sending = self.is_hearing = False
        self._start()

    def reset(self) -> None:
        """Return to the factory's settings."""
        self.address = 0

    def obey(self, line: bytes) -> None:
        raise NotImplementedError

    def tell_start(self, frame: Frame) -> None:
        raise NotImplementedError

    def tell_end(self, frame: Frame, reception: Reception) -> None:
        raise NotImplementedError

    def take(self, time_ms: int, data: bytes) -> None:
        """Take bytes from the host, the last of which is in at that time."""
        self.water.at(time_ms, partial(self._read, data))

    def say(self, data: bytes) -> None:
        start = max(self.water.now + 1, self._line_free_at)
        self.spoken.append((start, data))
        self._line_free_at = start + ceil(len(data) * 10_000 / self.baud)

    def transmit(self, to: int, mode: int, data: bytes, then: Callable[[], object]) -> None:
        def finish(life: int) -> None:
            if life == self._life:
                self.is_sending = False
                then()

        ms, self.is_sending = self._airtime(mode, len(data)), True
        self.water.transmit(self, to, mode, data, ms)
        self.water.at(self.water.now + ms, partial(finish, self._life))

    def reboot(self) -> None:
        if self._is_on:
            self.water.leave(self)
            self._is_on = self.is_sending = self.is_hearing = False
            self._life += 1
            self.water.at(self.water.now + _BOOT_MS, self._start)

    def hear_start(self, frame: Frame) -> None:
        self.is_hearing = True
        self.tell_start(frame)

    def hear_end(self, frame: Frame, reception: Reception) -> None:
        self.is_hearing = False
        self.tell_end(frame, reception)

    def _start(self) -> None:
        self._is_on, self._line = True, b""
        self.water.join(self)
        self.reset()

    def _read(self, data: bytes) -> None:
        *lines, self._line = (self._line + data).split(b"\n")
        for line in lines if self._is_on else ():
            self.obey(line.strip())
