"""The packets that await a report, and the time between them, on their way to the tuner.

The tuner hears of each packet once, in order, and only if the peer knows its fate.
"""

from modemtune.fixed import zeros
from modemtune.node import wire
from modemtune.session.shared import unpack_snr
from modemtune.ticks import FOR_EVER_MS
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from modemtune.link import LinkTuner

_UNSENT = const(0xFFFF)  # in place of a scheme, for a packet that the modem may never have sent


class Ledger:
    def __init__(
        self, tuner: "LinkTuner", on_receipt: "Callable[[int, bool | None], object]"
    ) -> None:
        self._tuner, self._on_receipt = tuner, on_receipt
        self.number = 0  # of the last packet
        self.unreported = 0  # packets
        self._schemes = zeros("H", 128)  # theirs, by number
        self._age_ms = 0  # of the oldest
        self._owed_ms = 0  # that the tuner has yet to hear of

    def memory(self) -> "list[int]":
        numbers = range(self.number - self.unreported + 1, self.number + 1)
        return [self.number, self._owed_ms] + [self._schemes[number & 127] for number in numbers]

    def wake(self, memory: "Sequence[int]") -> None:
        self.number, self._owed_ms, self._age_ms = memory[0], memory[1], FOR_EVER_MS
        self.unreported = len(memory) - 2
        for back in range(self.unreported):
            scheme = memory[len(memory) - 1 - back]
            is_known = scheme < len(self._tuner.schemes)  # or else it went on another modem
            self._schemes[self.number - back & 127] = scheme if is_known else _UNSENT

    def is_from_before_sleep(self) -> bool:
        return self.unreported > 0 and self._age_ms >= FOR_EVER_MS

    def tick(self, ms: int) -> None:
        self._owed_ms = min(self._owed_ms + ms, FOR_EVER_MS)
        self._age_ms = min(self._age_ms + ms, FOR_EVER_MS)

    def add(self, scheme: int) -> None:
        if not self.unreported:
            self._age_ms = 0
        self.number, self.unreported = self.number + 1 & 0xFFFF, self.unreported + 1
        self._schemes[self.number & 127] = scheme
        self._owed_ms -= self._tuner.schemes.packet_ms[scheme]  # its report will count that

    def retract(self) -> None:
        self._schemes[self.number & 127] = _UNSENT

    def catch_up(self, snr_db: "int | None" = None) -> None:
        """Tell the tuner of the time, and of an SNR just heard, unless packets must come first."""
        if not self.unreported:
            if self._owed_ms > 0:
                self._tuner.elapse(self._owed_ms)
            self._owed_ms = 0
            if snr_db is not None:
                self._tuner.hint(snr_db)

    def settle(self, report: bytes, judge: "Callable[[int, int, int], None]") -> None:
        """Take a report. `judge` sees each run on one scheme before the tuner does."""
        behind = self.number - report[1] & 255  # the report's last packet, from ours
        if behind > wire.WINDOW:  # the peer has counted a packet that we do not remember
            behind -= 256
        runs: list[list[int]] = []  # a scheme, its packets delivered, and those sent
        for back in range(self.unreported - 1, max(behind, 0) - 1, -1):
            number = self.number - back & 0xFFFF
            scheme = self._schemes[number & 127]
            arrived = self._fate(report, back - behind)
            self._on_receipt(number, arrived)
            if scheme == _UNSENT:
                continue
            if arrived is None:
                self._owed_ms += self._tuner.schemes.packet_ms[scheme]
            else:
                if not runs or runs[-1][0] != scheme:
                    runs.append([scheme, 0, 0])
                runs[-1][1] += arrived
                runs[-1][2] += 1
        self.unreported = min(self.unreported, max(behind, 0))
        for run in runs:
            judge(run[0], run[1], run[2])
            snr_db = unpack_snr(report[4]) if run is runs[-1] else None
            self._tuner.observe(run[0], run[1], run[2], 0, snr_db)

    def _fate(self, report: bytes, bit: int) -> "bool | None":
        if bit >= report[2]:  # not covered: lost, if the peer has been listening all along
            return False if 1000 * report[3] > self._age_ms else None
        place = wire.REPORT_HEAD + (bit >> 3)
        return not (place < len(report) and report[place] >> (bit & 7) & 1)
