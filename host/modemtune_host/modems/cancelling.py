"""An emulated software modem that subtracts, perfectly, the replicas that it is told of."""

from typing import NamedTuple

from modemtune_host.modems.plain import EmulatedPlainModem
from modemtune_host.modems.water import Frame, Reception


class _Sound(NamedTuple):
    frame: Frame
    start_ms: int  # at this modem
    end_ms: int

    def overlaps(self, other: "_Sound") -> bool:
        return other != self and other.start_ms < self.end_ms and self.start_ms < other.end_ms


class EmulatedCancellingModem(EmulatedPlainModem):
    """It keeps all that it has heard since it last sent."""

    def reset(self) -> None:
        super().reset()
        self._forget()

    def _forget(self) -> None:
        self._unseen = len(self.water.frames)  # the first that is not among the sounds yet
        self._sounds: list[_Sound] = []  # less those that were subtracted
        self._tried: set[Frame] = set()  # on their own, with whatever result

    def obey(self, line: bytes) -> None:
        match line.decode().split():
            case "CANCEL", source, destination, mode, data, window_ms, *starts_ms:
                packet = int(source), int(destination), int(mode), bytes.fromhex(data)
                for start_ms in starts_ms:
                    self._plan(packet, int(start_ms), int(window_ms))
            case _:
                was_sending = self.is_sending
                super().obey(line)
                if self.is_sending and not was_sending:
                    self._forget()

    def tell_end(self, frame: Frame, reception: Reception) -> None:
        if reception.is_whole:
            self._tried.add(frame)
        super().tell_end(frame, reception)

    def _plan(self, packet: tuple[int, int, int, bytes], start_ms: int, window_ms: int) -> None:
        """Subtract a replica once all that it can overlap has been heard."""
        own = next(f for f in reversed(self.water.frames) if f.source == self.address)
        first_ms = own.start_ms + own.airtime_ms + start_ms
        last_ms = first_ms + window_ms

        def subtract() -> None:
            for sound in self._listen():
                f = sound.frame
                is_replica = (f.source, f.destination, f.mode, f.data) == packet
                if is_replica and first_ms <= sound.start_ms <= last_ms:
                    self._sounds.remove(sound)
                    self._decode_under(sound)

        self.water.at(last_ms + self._airtime(packet[2], self.sizes[packet[2]]), subtract)

    def _listen(self) -> list[_Sound]:
        for frame in self.water.frames[self._unseen :]:
            if (delay_ms := self.water.delay_ms(frame, self.address)) is not None:
                start_ms = frame.start_ms + delay_ms
                self._sounds.append(_Sound(frame, start_ms, start_ms + frame.airtime_ms))
        self._unseen = len(self.water.frames)
        return list(self._sounds)

    def _decode_under(self, removed: _Sound) -> None:
        for sound in filter(removed.overlaps, self._sounds):
            if sound.frame not in self._tried and not any(map(sound.overlaps, self._sounds)):
                self._tried.add(sound.frame)
                if reception := self.water.channel(sound.frame, self.address):
                    self.tell_end(sound.frame, reception)
