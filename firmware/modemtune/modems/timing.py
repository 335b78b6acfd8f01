"""A modem's own frame table: a full packet of each mode, timed from its command to its end."""

from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from modemtune.modems.modem import Modem

_TRIES = const(10)  # a second apart, to outlast a reception that the driver was not told of
_REPEATS = const(2)  # of a packet that went after an error, since its time may be wrong


class FrameTimer:
    """Sends one packet on each mode whose airtime the driver does not know, to its own address.

    `most_bytes` shortens the frames: it has a limit for each mode, or else its largest is for all.
    A mode is left out if the modem refuses it, and does so again after sending another.
    """

    def __init__(self, modem: "Modem", most_bytes: "Sequence[int]" = ()) -> None:
        self._modem, self._limits = modem, most_bytes
        # For each mode that the modem sent: its number, its bytes and their time in ms
        self.frames: list[tuple[int, int, int]] = []
        self._timed: dict[int, tuple[int, int, int]] = {}
        self._next, self._repeats, self._is_last_pass = 0, 0, False
        self._trial: tuple[int, int] | None = None

    def step(self, may_send: bool = True) -> bool:
        """Call it after the modem's `feed`, until it returns True: `frames` is then complete."""
        modem, timed = self._modem, self._timed
        if self._trial and not modem.is_sending():
            if modem.took_ms and not modem.was_refused:
                timed[self._trial[0]] = self._trial + (modem.took_ms,)
            is_in_doubt = modem.took_ms and modem.was_refused and self._repeats < _REPEATS
            self._repeats = self._repeats + 1 if is_in_doubt else 0
            self._next -= bool(is_in_doubt)
            self._trial = None
        while modem.is_ready():
            if self._next >= len(modem.modes):
                self.frames = [timed[mode] for mode, _, _ in modem.modes if mode in timed]
                if self._is_last_pass and self.frames:
                    return True
                self._next, self._is_last_pass = 0, bool(self.frames)
            mode, size, airtime_ms = modem.modes[self._next]
            if airtime_ms:
                timed[mode] = mode, size, airtime_ms
            elif mode not in timed:
                if not may_send:
                    break
                self._try(mode, size)
            self._next += 1
        return False

    def _try(self, mode: int, size: int) -> None:
        modem, limits = self._modem, self._limits or (size,)
        size = min(size, limits[self._next] if len(limits) == len(modem.modes) else max(limits))
        self._trial = mode, size
        # A byte's value may change the length of its command, so all of them are used.
        modem.send(modem.address, mode, bytes(i & 255 for i in range(size)), _TRIES)
