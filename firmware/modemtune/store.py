"""Keep a tuner's state on a board's flash, through power cuts. See docs/stored-format.md.

Saves alternate between two files, so the newer state is never the one being written. Nothing is
renamed or truncated, since on FAT neither is atomic.
"""

from binascii import crc32
from struct import pack, unpack_from

from modemtune.checks import whole
from modemtune.disk import hazard
from modemtune.ticks import DAY_MS, elapsed
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    class Saveable(Protocol):
        #: Whether the state just restored holds packet numbers, which must be used only once.
        has_places: bool

        def save(self) -> bytes: ...
        def checkpoint(self) -> bytes: ...
        def restore(self, data: bytes) -> None: ...


_MAGIC = b"MTS1"
_HEAD = "<4sIII"  # magic, generation, the plain file's fingerprint, the state's length
_HEAD_SIZE = const(16)


class Store:
    """The files `path`.0 and `path`.1, and a plain state that the user may copy to `path`.

    A plain state wins until the board has saved what it made of it. On a disk that a power
    cut can lose, only `save` writes, unless the user knows the disk to be `safe`.
    """

    def __init__(self, path: str, interval_ms: int = 900_000, safe: bool = False) -> None:
        self.path = path
        self.interval_ms = whole("interval_ms", interval_ms, 0, DAY_MS)
        self.hazard = None if safe else hazard(path)  # why a write is a risk, if it is
        self.problem = self.hazard  # or why the last `restore` passed over a state
        self._saved_at: int | None = None

    def restore(self, tuner: "Saveable") -> bool:
        """Give the tuner the newest state that it accepts, and return whether there was one."""
        self.problem = self.hazard
        generation, superseded, state = self._newest()
        plain = _read(self.path)
        states = [plain] if plain else []
        if generation:
            states.insert(0 if _fingerprint(plain) == superseded else 1, state)
        elif _read(self._slot(1)):
            self.problem = "the stored state is damaged"
        for state in states:
            try:
                tuner.restore(state)
            except ValueError as error:
                self.problem = str(error)
                continue
            if tuner.has_places:
                self._spend_places(tuner)
            return True
        return False

    def _spend_places(self, node: "Saveable") -> None:
        """A node's places in its links hold for one waking, or it would reuse packet numbers.

        So it may keep them only once they are gone from the disk.
        """
        without = node.checkpoint()
        if not self.hazard:
            try:
                self._write(without)
                return
            except OSError as error:
                self.problem = f"the state cannot be written: {error}"
        node.restore(without)

    def save(self, tuner: "Saveable") -> bool:
        """Write the tuner's state now, unless it is stored already. Return whether it wrote.

        A full or failing disk raises OSError, and the old state stays.
        """
        return self._write(tuner.save())

    def _write(self, state: bytes) -> bool:
        plain = _fingerprint(_read(self.path))
        generation, superseded, stored = self._newest()
        if generation and stored == state and superseded == plain:
            return False
        head = pack(_HEAD, _MAGIC, generation + 1, plain, len(state))
        slot = self._slot(generation + 1)
        with open(slot, "r+b" if _read(slot, 1) else "wb") as file:
            for part in head, state, pack("<I", crc32(state, crc32(head))):
                file.write(part)
        return True

    def save_if_due(self, tuner: "Saveable", now: int) -> bool:
        """Save once in each `interval_ms`, counted from the first call so that a board that keeps
        restarting does not wear its flash.
        """
        if self.hazard:
            self.problem = self.hazard
            return False
        if self._saved_at is None:
            self._saved_at = now
        if elapsed(now, self._saved_at) < self.interval_ms:
            return False
        self._saved_at = now
        return self._write(tuner.checkpoint())

    def _slot(self, generation: int) -> str:
        return f"{self.path}.{generation & 1}"

    def _newest(self) -> "tuple[int, int, bytes]":
        """Return the newest whole record's generation (0 for none), fingerprint and state."""
        newest = 0, 0, b""
        for slot in 0, 1:
            data = _read(self._slot(slot))
            if len(data) < _HEAD_SIZE:
                continue
            magic, generation, superseded, length = unpack_from(_HEAD, data)
            end = _HEAD_SIZE + length
            if (
                magic == _MAGIC
                and generation > newest[0]
                and end + 4 <= len(data)
                and crc32(memoryview(data)[:end]) == unpack_from("<I", data, end)[0]
            ):
                newest = generation, superseded, data[_HEAD_SIZE:end]
        return newest


def _read(path: str, size: int = -1) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(size)
    except OSError:  # missing or unreadable: a board must boot either way
        return b""


def _fingerprint(plain: bytes) -> int:
    # A state ends in its own CRC-32, which gives every whole state the same CRC-32.
    return crc32(memoryview(plain)[:-4])
