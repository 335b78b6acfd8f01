"""Half-duplex modems in one body of water, on a clock of whole milliseconds that can jump."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Protocol


@dataclass(frozen=True)
class Frame:
    source: int
    destination: int
    mode: int
    data: bytes
    start_ms: int
    airtime_ms: int


@dataclass(frozen=True)
class Reception:
    """What a modem makes of a frame that it detects."""

    is_whole: bool
    snr_db: float | None = None


Airtime = Callable[[int, int], int]  # ms, for a mode and a number of bytes
Channel = Callable[[Frame, int], Reception | None]  # for a listener's address; None if undetected


class Listener(Protocol):
    address: int

    def hear_start(self, frame: Frame) -> None: ...
    def hear_end(self, frame: Frame, reception: Reception) -> None: ...


@dataclass
class _Ear:
    listener: Listener
    busy_until: int = 0  # with a sound, its own or another's
    locked: Frame | None = None  # the frame being received
    is_spoiled: bool = False


class Water:
    """Frames that overlap at a listener are both lost there, and a modem that sends is deaf.

    `delay_ms` gives the travel time of a frame to an address, or None if it is out of earshot.
    """

    def __init__(self, channel: Channel, delay_ms: Callable[[Frame, int], int | None]) -> None:
        self.channel, self.delay_ms = channel, delay_ms
        self.now = 0
        self.frames: list[Frame] = []  # all that were sent
        self._ears: dict[Listener, _Ear] = {}
        self._events: list[tuple[int, int, Callable[[], object]]] = []
        self._order = count()

    def join(self, listener: Listener) -> None:
        self._ears[listener] = _Ear(listener)

    def leave(self, listener: Listener) -> None:
        self._ears.pop(listener).locked = None

    def at(self, time_ms: int, action: Callable[[], object]) -> None:
        heapq.heappush(self._events, (max(time_ms, self.now), next(self._order), action))

    def next_event(self) -> int | None:
        return self._events[0][0] if self._events else None

    def run_until(self, time_ms: int) -> None:
        while self._events and self._events[0][0] <= time_ms:
            self.now, _, action = heapq.heappop(self._events)
            action()
        self.now = max(self.now, time_ms)

    def transmit(self, sender: Listener, to: int, mode: int, data: bytes, airtime_ms: int) -> None:
        frame = Frame(sender.address, to, mode, data, self.now, airtime_ms)
        self.frames.append(frame)
        for listener, ear in self._ears.items():
            if listener is sender:
                self._sound(ear, airtime_ms)
            elif (delay_ms := self.delay_ms(frame, listener.address)) is not None:
                self.at(self.now + delay_ms, partial(self._arrive, ear, frame))

    def _sound(self, ear: _Ear, ms: int) -> bool:
        """Fill an ear for a time. Return whether it was quiet until now."""
        was_quiet = ear.busy_until <= self.now
        ear.busy_until, ear.is_spoiled = max(ear.busy_until, self.now + ms), not was_quiet
        return was_quiet

    def _arrive(self, ear: _Ear, frame: Frame) -> None:
        if ear.listener not in self._ears or not self._sound(ear, frame.airtime_ms):
            return
        if reception := self.channel(frame, ear.listener.address):
            ear.locked = frame
            ear.listener.hear_start(frame)
            # A moment early, so that it comes before a frame that follows with no gap.
            self.at(self.now + frame.airtime_ms - 1, partial(self._end, ear, frame, reception))

    def _end(self, ear: _Ear, frame: Frame, reception: Reception) -> None:
        if ear.locked is frame:
            ear.locked = None
            spoiled = Reception(False, reception.snr_db)
            ear.listener.hear_end(frame, spoiled if ear.is_spoiled else reception)
