"""The [link] table: the modem's driver, and what the two ends need to find each other."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from modemtune.schemes import MAX_SCHEMES
from modemtune.session.round_trip import LONGEST_MS
from modemtune_host.board.scenario_module import DRIVERS
from modemtune_host.names.spelling import unknown
from modemtune_host.scenario.modem import Modem
from modemtune_host.scenario.section import Section

Sleeper = Literal["sender", "receiver"]
_MODE_COUNTS = {"micromodem": (3, 3), "popoto": (6, 32)}  # a Popoto's depends on its firmware


class LinkSection(Section):
    modem: str = ""
    announce: bool | None = None
    safe: int | str | None = None
    round_trip_ms: int = Field(default=6000, ge=1, le=LONGEST_MS)
    silence_ms: int | None = None

    @model_validator(mode="after")
    def _known_driver(self) -> Self:
        if self.modem and self.modem not in DRIVERS:
            raise unknown("modem", self.modem, DRIVERS)
        if self.modem and self.announce:
            raise ValueError(f"{self.modem} reads the mode from each packet: leave announce out")
        return self

    def announces(self) -> bool:
        return not self.modem if self.announce is None else self.announce

    def settings(self, modem: Modem) -> dict[str, Any]:
        """Return what the flashed scenario holds of this table."""
        if self.modem and modem.schemes.bandwidth_hz:
            raise ValueError(f"link: {self.modem} has a table of modes, not an OFDM grid")
        fewest, most = _MODE_COUNTS.get(self.modem, (1, MAX_SCHEMES))
        if not fewest <= len(modem.schemes) <= most:
            raise ValueError(
                f"link: list all of the {self.modem}'s modes under [schemes], in its own order,"
                f" as `modemtune simulate example {self.modem}` does"
            )
        named = {"modem": self.modem} if self.modem else {}
        times = {"round_trip_ms": self.round_trip_ms, "silence_ms": self.silence_ms}
        return {**named, "safe": self._safe(modem), **times}

    def _safe(self, modem: Modem) -> int:
        """By default, the scheme that needs the least SNR, or else the slowest."""
        count = len(modem.schemes)
        if self.safe is None:
            needs = [(db or 0) for db in modem.each("needed_snr_db")]
            return min(range(count), key=lambda i: (needs[i], modem.rates[i], -modem.power_db[i]))
        if isinstance(self.safe, str):
            if self.safe not in modem.names:
                raise ValueError(f"link.safe: {unknown('scheme', self.safe, modem.names)}")
            return modem.names.index(self.safe)
        if not 0 <= self.safe < count:
            raise ValueError(f"link.safe: schemes are numbered 0 to {count - 1}, not {self.safe}")
        return self.safe
