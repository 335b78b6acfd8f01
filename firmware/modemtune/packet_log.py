"""A board's own log of its packets, as a CSV file that `modemtune replay` reads."""

from modemtune.checks import whole
from modemtune.disk import hazard
from modemtune.ticks import elapsed
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import BinaryIO

    from modemtune.schemes import Schemes

_HEADER = "time_s,scheme,rate_bps,sent,delivered,snr_db\n"
_LONGEST_ROW = const(64)
_MOST_BORROWED_MS = const(3_600_000)
_WRITE_BYTES = const(512)  # rows wait in RAM for this many, since each write wears the flash


class PacketLog:
    """Appends whole rows to `path` until it holds `max_bytes`, and then counts what it drops.

    `ticks_ms` is the board's clock, such as `time.ticks_ms`. As with `Store`, a disk that a power
    cut can lose is written only by `flush`, unless the caller vouches that it is `safe`.
    """

    def __init__(
        self, path: str, ticks_ms: "Callable[[], int]", max_bytes: int = 131_072, safe: bool = False
    ) -> None:
        self.path, self._ticks_ms = path, ticks_ms
        self.max_bytes = whole("max_bytes", max_bytes, 2 * _LONGEST_ROW, 500_000_000)
        self._hazard = None if safe else hazard(path)
        self.problem = self._hazard  # why rows are not being written, if they are not
        self.dropped = 0  # rows
        try:
            with open(path, "rb") as file:
                self._size, _, self._seconds = _tail(file)
        except OSError:
            self._size = self._seconds = 0
        self._tried_at = -1  # where a write that failed began
        self._ms = self._spare_ms = 0
        self._ticks = ticks_ms()
        self._waiting = ""

    def add(
        self, schemes: "Schemes", scheme: int, delivered: int, sent: int, snr_db: "int | None"
    ) -> None:
        """Log packets that have just been reported on. A failing disk only sets `problem`."""
        now = self._ticks_ms()
        self._spare_ms += elapsed(now, self._ticks)
        self._ticks = now
        # A row's time is when its packets began: their airtime ago, if that is known. Where one
        # report makes several rows, the later ones borrow their airtime from the next gap.
        busy = sent * schemes.packet_ms[scheme] if schemes.sized else max(self._spare_ms, 0)
        self._advance(max(self._spare_ms - busy, 0))
        self._spare_ms = max(min(self._spare_ms - busy, 0), -_MOST_BORROWED_MS)
        time = f"{self._seconds}.{self._ms:03d}"
        self._advance(busy)
        snr = "" if snr_db is None else snr_db
        row = f"{time},{scheme},{schemes.rate(scheme)},{sent:d},{delivered:d},{snr}\n"
        if (self._size or len(_HEADER)) + len(self._waiting) + len(row) > self.max_bytes:
            self.problem = "the log is full"
            self.dropped += 1
        elif len(self._waiting) >= 8 * _WRITE_BYTES:  # the disk takes nothing, and RAM is short
            self.dropped += 1
        else:
            self._waiting += row
        if not self._hazard and (len(self._waiting) >= _WRITE_BYTES or self.dropped):
            try:
                self.flush()
            except OSError as error:
                self.problem = f"cannot write {self.path}: {error}"

    def flush(self) -> None:
        """Write the rows that wait in RAM. Call it before a deep sleep, or to end a trial."""
        if not self._waiting:
            return
        open(self.path, "ab").close()  # which makes the file, and cannot empty it
        with open(self.path, "r+b") as file:
            size, torn, _ = _tail(file)
            if 0 <= self._tried_at < size:
                self._waiting = self._waiting[size - self._tried_at :]
            if not (size or self._waiting.startswith(_HEADER)):
                self._waiting = _HEADER + self._waiting
            self._tried_at = size
            # Over any row that a cut or a full disk tore
            rows = self._waiting[:-1] + " " * (torn - len(self._waiting)) + self._waiting[-1:]
            file.seek(size)
            file.write(rows.encode())
        self._size, self._waiting, self._tried_at = size + len(rows), "", -1
        self.problem = self.problem if self.dropped else self._hazard

    def _advance(self, ms: int) -> None:
        self._seconds += (self._ms + ms) // 1000
        self._ms = (self._ms + ms) % 1000


def _tail(file: "BinaryIO") -> "tuple[int, int, int]":
    """Return the bytes in whole rows, those in a torn one after them, and a second past them."""
    size = file.seek(0, 2)
    file.seek(max(0, size - 2 * _LONGEST_ROW))
    rows = file.read().split(b"\n")
    seconds = rows[-2].split(b".")[0] if len(rows) > 1 else b""
    torn = len(rows[-1])
    return size - torn, torn, int(seconds.decode()) + 1 if seconds.isdigit() else 0
