"""A modem's own frame table: a full packet of each mode, timed from its command to its end."""

from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from modemtune.modems.modem import Modem

_TRIES = const(15)  # a second apart, to outlast a reception that the driver was not told of


class FrameTimer:
    """Sends one packet on each mode whose airtime the driver does not know, to its own address.

    `most_bytes` shortens the frames: it has a limit for each mode, or else its largest is for all.
    """

    def __init__(self, modem: "Modem", most_bytes: "Sequence[int]" = ()) -> None:
        self._modem, self._limits = modem, most_bytes
        # For each mode that the modem sent: its number, its bytes and their time in ms
        self.frames: list[tuple[int, int, int]] = []
        self._next = 0
        self._trial: tuple[int, int] | None = None

    def step(self, may_send: bool = True) -> bool:
        """Call it after the modem's `feed`, until it returns True: `frames` is then complete."""
        modem = self._modem
        if self._trial and not modem.is_sending():
            if modem.took_ms:
                self.frames.append(self._trial + (modem.took_ms,))
            self._trial = None
        while modem.is_ready():
            if self._next >= len(modem.modes):
                if self.frames:
                    return True
                self._next = 0
            mode, size, airtime_ms = modem.modes[self._next]
            limits = self._limits or (size,)
            limit = limits[self._next] if len(limits) == len(modem.modes) else max(limits)
            if airtime_ms:
                self.frames.append((mode, size, airtime_ms))
            elif may_send:
                self._trial = mode, min(size, limit)
                # A byte's value may change the length of its command, so all of them are used.
                modem.send(
                    modem.address, mode, bytes(i & 255 for i in range(self._trial[1])), _TRIES
                )
            else:
                break
            self._next += 1
        return False
