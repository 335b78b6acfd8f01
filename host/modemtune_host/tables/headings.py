"""What people call each column, and the units that they give it in."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from modemtune_host.names.spelling import unknown

Units = Mapping[str, float]  # what one of each is, in the column's own unit


def key(text: str) -> str:
    """Make "Time (s)" and "time_s" the same."""
    return re.sub(r"[^\w%]|_", "", text).casefold()


def _units(*sizes: tuple[str, float]) -> Units:
    return {key(name): size for names, size in sizes for name in names.split()}


_SECONDS = _units(
    ("s sec secs seconds utc", 1),
    ("ms msec millis milliseconds", 1e-3),
    ("us µs micros", 1e-6),
    ("ns", 1e-9),
    ("min minutes", 60),
    ("h hours", 3600),
)
_MILLISECONDS = {name: 1000 * size for name, size in _SECONDS.items()}
_RATES = _units(("bps bit/s bits/s", 1), ("kbps kbit/s kb/s", 1000), ("Mbps Mbit/s Mb/s", 10**6))
PERCENT = _units(("% percent", 1e-2))
# A capital B, as in kB/s, but not as in RATE_BPS or rateBps
BYTES = re.compile(r"(?<![a-z]{2})B(ps|/s)")
IN_BYTES = "could be in bytes or in bits; give the rate in bit/s or kbit/s"
_DECIBELS = _units(("dB", 1))

# For each column: its names without a unit, the likeliest first, and its units
_USAGE: dict[str, tuple[str, Units]] = {
    "time_s": ("time timestamp date_time tx_time unix_time epoch elapsed utc ts t date", _SECONDS),
    "rate_bps": ("rate bit_rate data_rate tx_rate phy_rate", _RATES),
    "scheme": ("mode mcs payload_mode", {}),
    "delivered": ("success crc_ok ok acked ack rx_ok decoded successes n_delivered received", {}),
    "lost": ("failed crc_error crc_fail losses n_lost", {}),
    "corrupt": ("crc_error crc_fail", {}),
    "mode": ("mcs payload_mode", {}),
    "sent": ("attempts transmitted packets_sent n_sent", {}),
    "snr_db": ("snr snr_in rx_snr sinr", _DECIBELS),
    "source": ("src sender from tx_id", {}),
    "destination": ("dst dest receiver to rx_id", {}),
    "peer": ("link remote peer_id link_id", {}),
    "seq": ("sequence seq_no seq_num", {}),
    "delivery_ratio": ("delivery_ratio delivery pdr success_rate", PERCENT),
    "range_m": ("range distance", _units(("m", 1), ("km", 1000))),
    "delay_ms": ("delay", _MILLISECONDS),
    "power_db": ("power", _DECIBELS),
}
_NEEDS_A_UNIT = ("delay_ms", "power_db")  # a bare "power" is as likely to be linear


class Found(NamedTuple):
    position: int
    heading: str
    unit: float | None  # that the heading gives
    units: Units  # that a cell may give
    advice: str = ""  # to end a complaint about a cell


@cache
def _spellings(name: str) -> dict[str, float | None]:
    """Return every heading of a column, the likeliest first, with the unit that it gives."""
    stems, units = _USAGE.get(name, ("", {}))
    bare = {} if name in _NEEDS_A_UNIT else {"": None}
    endings: dict[str, float | None] = {**units, **bare}
    usual = {key(stem) + end: unit for stem in stems.split() for end, unit in endings.items()}
    return {key(name): None} | usual


class Finder:
    """Finds some columns among a row's cells."""

    def __init__(
        self, names: list[str], needs: Sequence[Sequence[str]], renamed: Mapping[str, str] | None
    ) -> None:
        self.needs, self.can_rename = list(needs), renamed is not None
        self.spellings = {name: _spellings(name) for name in names}
        self.renamed: dict[str, str] = {}
        for asked, heading in (renamed or {}).items():
            name = next((name for name in names if key(asked) in _spellings(name)), None)
            if name is None:
                raise unknown("column", asked, names)
            # time_ms=Clock gives a unit, and so do time_s=elapsed_ms and time=elapsed_ms.
            unit = _spellings(name)[key(asked)]
            if asked == name or not unit:
                unit = unit_at_end(heading, _units_of(name)) or unit
            self.spellings[name] = {key(heading): unit} if heading else {}
            self.renamed[name] = heading

    def find(self, headings: Sequence[str]) -> dict[str, Found]:
        positions = {key(heading): i for i, heading in enumerate(headings)}
        taken = {key(heading) for heading in self.renamed.values()}
        found: dict[str, Found] = {}
        for name, spellings in self.spellings.items():
            free = positions.keys() - (set() if name in self.renamed else taken)
            if name not in self.renamed and self._has_alternative(name, found):
                free &= {key(name)}  # beside a rate, a "mode" may be anything
            if spelt := next((spelling for spelling in spellings if spelling in free), None):
                at, needed = positions[spelt], any(name in group for group in self.needs)
                advice = f"; --column {name}= ignores the column" * (self.can_rename and not needed)
                unit = spellings[spelt]
                found[name] = Found(at, headings[at].strip(), unit, _units_of(name), advice)
        return found

    def _has_alternative(self, name: str, found: Mapping[str, Found]) -> bool:
        return any(other in found for group in self.needs if name in group for other in group)

    def missing(self, found: Mapping[str, Found]) -> list[Sequence[str]]:
        asked = [[name] for name, heading in self.renamed.items() if heading]
        groups = [*self.needs, *(group for group in asked if group not in self.needs)]
        return [group for group in groups if not any(name in found for name in group)]

    def check(self, headings: Sequence[str], found: Mapping[str, Found]) -> None:
        """Refuse a header that lacks columns, naming them all, or that has one twice."""
        keys = list(map(key, headings))
        for where in found.values():
            if keys.count(keys[where.position]) > 1:
                raise ValueError(f"two columns are called {where.heading}")
            if where.units is _RATES and BYTES.search(where.heading):
                raise ValueError(f"{where.heading} {IN_BYTES}")
        if not (missing := self.missing(found)):
            return
        lacks = (" or ".join(self.renamed.get(name) or name for name in group) for group in missing)
        cause = f"there is no column {', no column '.join(lacks)}"
        taken = {where.position for where in found.values()}
        if others := [
            repr(h.strip()[:30]) for i, h in enumerate(headings) if i not in taken and keys[i]
        ]:
            cause += f"; the other columns are {', '.join(others[:12])}"
            cause += f"; say which, as in --column {missing[0][0]}=NAME" * self.can_rename
        raise ValueError(cause)


def _units_of(name: str) -> Units:
    return _USAGE[name][1] if name in _USAGE else {}


def unit_at_end(heading: str, units: Units) -> float | None:
    words = re.findall(r"[A-Z]?[^\W_A-Z]+(?:/s)?|[A-Z]+|%", heading)
    return units.get(key(words[-1])) if words else None


def date_positions(headings: Sequence[str]) -> list[int]:
    """Return where the first column of dates is, if any: it may complete one of times."""
    return [i for i, heading in enumerate(headings) if key(heading) in ("date", "dateutc")][:1]
