"""Date-time stamps, read only where they leave no doubt of the time between rows."""

import re
from array import array
from collections import defaultdict
from datetime import UTC, datetime
from itertools import count

import numpy as np
from dateutil import parser
from numpy.typing import NDArray

from modemtune_host.tables.column import Column

Floats = NDArray[np.float64]

# dateutil takes 50 us a stamp, so it gets each hour once, with what follows the hour cut out.
_PAST_THE_HOUR = re.compile(r":(?<=\d:)([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?(?!\d)")
_NUMBERS_FIRST = re.compile(r"(\d\d?)([-/.])\d\d?\2")
_SHORT_YEAR = re.compile(r"\d\d([-/.])\d\d?\1\d\d?(?!\d)")
_NAME_BEFORE_OFFSET = re.compile(r"(UTC|GMT)(?=[-+]\d)")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d[\d:.,]*\s*[A-Za-z]{0,3}$")
_COMPACT = re.compile(
    r"((?:19|20)\d\d)([01]\d)([0-3]\d)[T_ -]?([0-2]\d)([0-5]\d)([0-5]\d(?:\.\d+)?Z?)"
)
_UNDATED = datetime(1904, 1, 1)  # a leap year, for stamps that give none
_NEARLY_A_YEAR_S = 360 * 86_400
_NO_TIME = "is not a time such as 2024-01-31 13:45:00"


def is_stamp(cell: str) -> bool:
    return ":" in cell or bool(_COMPACT.fullmatch(cell))


def is_time_of_day(cell: str) -> bool:
    return bool(_TIME_OF_DAY.match(cell))


def read_stamps(column: Column) -> Floats:
    """Return each cell's seconds since the earliest."""
    cells = column.cells
    if _COMPACT.fullmatch(cells[0]):
        cells = [_COMPACT.sub(r"\1-\2-\3 \4:\5:\6", cell) for cell in cells]
    hours, hour_of, seconds = _split_at_the_hour(cells)
    column.check(~np.isnan(seconds), _NO_TIME)

    def check(good: list[bool], complaint: str) -> None:
        column.check(np.array(good)[hour_of], complaint)

    ways = [[_parse(hour, day_first) for hour in hours] for day_first in (True, False)]
    check([bool(one or other) for one, other in zip(*ways, strict=True)], _NO_TIME)
    furthest = max(ways, key=lambda way: [*way, None].index(None))
    check(list(map(bool, furthest)), "has day and month in another order than the rows above")
    whole = [[stamp for stamp in way if stamp] for way in ways if all(way)]
    dated = [stamp.date() != _UNDATED.date() for stamp in whole[0]]
    for has, what in (dated, "date"), ([bool(stamp.tzinfo) for stamp in whole[0]], "time zone"):
        verb = "lacks a" if has[0] else "has a"
        check([each == has[0] for each in has], f"{verb} {what}, unlike the first")
    starts, others = (_since_first(way) for way in (whole[0], whole[-1]))
    check((starts == others).tolist(), "could have the day or the month first; write 2024-01-31")
    if _SHORT_YEAR.match(hours[0]):  # read with the year last, its next day would be a year on
        steps = abs(np.diff(starts, prepend=0))
        check((steps < _NEARLY_A_YEAR_S).tolist(), "could have the year first; write 2024-01-31")
    seconds += starts[hour_of]
    if not dated[0]:
        steps = np.diff(seconds[column.cell_of_row], prepend=-np.inf)
        column.check_rows(steps >= 0, "is earlier than the row above; past midnight, add the date")
    return np.asarray((seconds - seconds.min()).round(9))


def _split_at_the_hour(cells: list[str]) -> tuple[list[str], NDArray[np.intp], Floats]:
    """Return the distinct whole hours, each cell's among them, and its seconds past that or NaN."""
    hours: dict[tuple[str, str], int] = defaultdict(count().__next__)
    hour_of, seconds = array("q"), array("d")
    for cell in cells:
        before, *rest = _PAST_THE_HOUR.split(cell, 1)
        minute, second, after = rest or ("", "", "")
        hour_of.append(hours[before, after])
        if second:
            seconds.append(60 * int(minute) + float(second.replace(",", ".")))
        else:  # 10:45 alone may be minutes and seconds
            seconds.append(60 * int(minute) if minute and len(before) > 2 else np.nan)
    texts = [f"{before}:00:00{after}" for before, after in hours]
    return texts, np.array(hour_of, np.intp), np.array(seconds)


def _parse(text: str, day_first: bool) -> datetime | None:
    """`day_first` settles a date such as 01/02/2024. With points, the day is always first."""
    text = _NAME_BEFORE_OFFSET.sub("", text)  # dateutil takes UTC+1 as POSIX does, to be west
    first = _NUMBERS_FIRST.match(text)
    day_first = bool(first and (day_first or first[2] == "."))
    try:
        stamp = parser.parse(text, default=_UNDATED, dayfirst=day_first, tzinfos=_zone)
        stamp.utcoffset()
    except (ValueError, OverflowError):
        return None
    # dateutil takes `dayfirst` as a hint, and swaps the two where that helps.
    return None if first and int(first[1]) != (stamp.day if day_first else stamp.month) else stamp


def _zone(name: str | None, offset_s: int | None) -> int | None:
    if name and offset_s is None:
        raise ValueError("a zone's name, such as CST, does not tell its offset")
    return offset_s


def _since_first(stamps: list[datetime]) -> Floats:
    aware = [stamp.replace(tzinfo=stamp.tzinfo or UTC) for stamp in stamps]
    return np.array([(stamp - aware[0]).total_seconds() for stamp in aware])
