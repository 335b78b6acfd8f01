"""What is written in a table's cells: numbers, outcomes and times, in any common spelling."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from enum import Enum, auto
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


class Kind(Enum):
    TEXT = auto()  # str, without the spaces around it
    NUMBER = auto()  # finite float
    WHOLE = auto()  # int
    FRACTION = auto()  # float from 0 to 1, which may be written as 93%
    OUTCOME = auto()  # bool: 1 or 0, true or false, yes or no
    SECONDS = auto()  # float; date-time stamps count from the earliest


_OUTCOMES = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "t", "yes", "y"), 1.0),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "f", "no", "n"), 0.0),
}
_SPACERS = " '\u2019\u00a0\u202f\u2009"  # between thousands, whatever the decimal mark
_STAMP = re.compile(
    r"(?P<date>.{0,40}?)[T\s,_]*(?P<hour>\d\d?):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?\s*(?P<half>[AP]M)?"
    r"\s*(?P<zone>Z|UTC|GMT|[+-][01]\d(?::?[0-5]\d)?)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Column:
    """A column as written. Each distinct cell is kept and read once, in order of appearance."""

    path: Path
    name: str
    cells: list[str]
    cell_of_row: NDArray[np.intp]
    lines: NDArray[np.int64]

    @classmethod
    def of(cls, path: Path, name: str, rows: list[str], lines: NDArray[np.int64]) -> Self:
        seen: dict[str, int] = {}
        cell_of_row = np.array([seen.setdefault(cell.strip(), len(seen)) for cell in rows])
        return cls(path, name, list(seen), cell_of_row, lines)

    def check_rows(self, good: ArrayLike, complaint: str) -> None:
        if not np.all(good):
            row = np.argmin(np.asarray(good))
            cell = self.cells[self.cell_of_row[row]]
            what = f"{cell[:40]!r} {complaint}" if cell else "is empty"
            raise ValueError(f"{self.path}, line {self.lines[row]}: {self.name} {what}")

    def check(self, good: ArrayLike, complaint: str) -> None:
        """As `check_rows`, given one verdict for each distinct cell."""
        self.check_rows(np.asarray(good)[self.cell_of_row], complaint)


def read_columns(
    columns: Mapping[str, Column], kinds: Mapping[str, Kind], separator: str
) -> dict[str, NDArray[Any]]:
    """Return each column's values, row by row."""
    values: dict[str, NDArray[Any]] = {}
    readings = {}
    for name, column in columns.items():
        column.check([bool(cell) for cell in column.cells], "is empty")
        if kinds[name] is Kind.TEXT:
            values[name] = _names(column)
        elif kinds[name] is Kind.OUTCOME:
            values[name] = _outcomes(column)
        elif kinds[name] is Kind.SECONDS and ":" in column.cells[0]:
            values[name] = _stamps(column)
        else:
            readings[name] = _readings(column, percent=kinds[name] is Kind.FRACTION)
    # A column that can be read only one way shows which decimal mark the file's author uses.
    shown = {mark for found in readings.values() if len(found) == 1 for mark in found}
    for name, found in readings.items():
        plain_csv = separator == "," and kinds[name] is not Kind.WHOLE
        numbers = _settle(columns[name], found, shown, plain_csv)
        values[name] = _as_kind(columns[name], numbers, kinds[name])
    return {name: values[name][column.cell_of_row] for name, column in columns.items()}


def _names(column: Column) -> NDArray[Any]:
    """Return text in which names that look the same are the same."""
    names = [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in column.cells]
    controls = re.compile(r"[\x00-\x1f\x7f-\x9f]")
    column.check([not controls.search(name) for name in names], "holds a control character")
    return np.array(names, dtype=object)


def _outcomes(column: Column) -> NDArray[np.bool_]:
    found = np.array([_OUTCOMES.get(cell.casefold(), np.nan) for cell in column.cells])
    column.check(~np.isnan(found), "is not 1 or 0, true or false, yes or no")
    return found.astype(bool)


def _numbers(cells: list[str], mark: str, percent: bool) -> Floats:
    """Read cells with `mark` as the decimal mark; NaN where that makes no number."""
    spacers = _SPACERS + ",."[mark == ","]
    grouped = rf"[1-9]\d{{0,2}}([{spacers}])\d{{3}}(?:\1\d{{3}})*"
    point = re.escape(mark)
    body = rf"(?:\d+|{grouped})(?:{point}\d*)?|{point}\d+"
    ending = r"(?:\s?%)?" if percent else ""
    valid = re.compile(rf"[-+\u2212]?(?:{body})(?:[eE][-+]?\d+)?{ending}").fullmatch
    plain = str.maketrans({mark: ".", "\u2212": "-"} | dict.fromkeys(spacers + "%"))
    numbers = np.array([float(c.translate(plain)) if valid(c) else np.nan for c in cells])
    if percent:
        numbers[[cell.endswith("%") for cell in cells]] /= 100
    return numbers


def _readings(column: Column, percent: bool) -> dict[str, Floats]:
    """Return the column's values under each decimal mark that makes sense of every cell."""
    found = {mark: _numbers(column.cells, mark, percent) for mark in ".,"}
    point, comma = np.isfinite(found["."]), np.isfinite(found[","])
    column.check(point | comma, "is not a number")
    if not (point.all() or comma.all()):
        first = point if point.argmin() > comma.argmin() else comma
        column.check(first, "has another decimal mark than the rows above it")
    return {mark: numbers for mark, numbers in found.items() if np.isfinite(numbers).all()}


def _settle(column: Column, found: dict[str, Floats], shown: set[str], plain_csv: bool) -> Floats:
    """Choose between 1.234 and 1234, only on evidence."""
    if len(found) == 1:
        return next(iter(found.values()))
    if len(shown) == 1:
        return found[next(iter(shown))]
    if not plain_csv or any("," in cell for cell in column.cells):
        same = found["."] == found[","]
        low, high = sorted(abs(numbers[same.argmin()]) for numbers in found.values())
        column.check(
            same,
            f"could be {low:g} or {high:g}; write it without a thousands separator, "
            "or with other than three decimals",
        )
    return found["."]


def _as_kind(column: Column, numbers: Floats, kind: Kind) -> NDArray[Any]:
    if kind is Kind.WHOLE:
        column.check(abs(numbers) < 2**53, "is too large")
        column.check(numbers % 1 == 0, "is not a whole number")
        return numbers.astype(np.int64)
    if kind is Kind.FRACTION:
        column.check((numbers >= 0) & (numbers <= 1), "is not from 0 to 1, or 0% to 100%")
    if kind is Kind.SECONDS:
        column.check(abs(numbers) < 1e11, "is too large for seconds; is it in milliseconds?")
        # A spreadsheet keeps a stamp as days since 1900, in which packets are very close together.
        this_century = numbers.min() > 36_526 and numbers.max() < 73_051
        if this_century and len(numbers) > 1 and np.median(abs(np.diff(numbers))) < 0.002:
            column.check(numbers < 0, "looks like a spreadsheet's day number; format it as a date")
    return numbers


def _stamps(column: Column) -> Floats:
    """Return seconds since the earliest stamp."""
    clock = np.full(len(column.cells), np.nan)
    days, zones = [], []
    for i, cell in enumerate(column.cells):
        if not (stamp := _STAMP.fullmatch(cell)):
            break
        day, hour, minute, second, half, zone = stamp.groups("")
        if int(hour) > (12 if half else 23) or not (day or second):  # 10:45 may be minutes
            break
        hours = int(hour) % 12 + 12 * (half.upper() == "PM") if half else int(hour)
        clock[i] = 3600 * hours + 60 * int(minute) + float(second.replace(",", ".") or 0)
        days.append(day)
        zones.append(zone)
    column.check(~np.isnan(clock), "is not a time such as 2024-01-31 13:45:00")
    for parts, what in (days, "date"), (zones, "time zone"):
        verb = "lacks a" if parts[0] else "has a"
        column.check([bool(p) == bool(parts[0]) for p in parts], f"{verb} {what}, unlike the first")
    offsets = {zone: pd.Timestamp(f"2000-01-01 00:00{zone.upper()}") for zone in set(zones)}
    shifts = {zone: midnight.timestamp() - 946_684_800 for zone, midnight in offsets.items()}
    clock += [shifts[zone] for zone in zones]
    if days[0]:
        clock += 86_400 * _days(column, days)
    else:
        steps = np.diff(clock[column.cell_of_row], prepend=-np.inf)
        column.check_rows(steps >= 0, "is earlier than the row above; past midnight, add the date")
    since: Floats = (clock - clock.min()).round(9)
    return since


def _days(column: Column, days: list[str]) -> Floats:
    """Return days since the first row's, if day-first and month-first leave no doubt of them."""
    which, distinct = pd.factorize(np.array(days, dtype=object))
    found = [np.array([_day(day, first) for day in distinct])[which] for first in (True, False)]
    column.check(~np.isnan(found).all(axis=0), "has no such date")
    whole = [ordinals - ordinals[0] for ordinals in found if not np.isnan(ordinals).any()]
    if not whole:
        first = max(found, key=lambda ordinals: np.isnan(ordinals).argmax())
        column.check(~np.isnan(first), "has day and month in another order than the rows above")
    column.check(whole[0] == whole[-1], "could have the day or the month first; write 2024-01-31")
    since: Floats = whole[0]
    return since


def _day(text: str, day_first: bool) -> float:
    """Return a date's ordinal, or NaN. `day_first` settles dates such as 01/02/2024."""
    try:
        if parts := re.fullmatch(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)", text):
            year, month, day = parts.group(1, 3, 4)
        elif parts := re.fullmatch(r"(\d\d?)([-/.])(\d\d?)\2(\d\d|\d{4})", text):
            # Those who write dates with points put the day first.
            day, month = parts.group(1, 3) if day_first or parts[2] == "." else parts.group(3, 1)
            year = parts[4] if len(parts[4]) == 4 else f"20{parts[4]}"
        elif re.search("[A-Za-z]{3}", text) and len(re.findall(r"\d+", text)) == 2:
            return pd.Timestamp(text).toordinal()  # the month has a name
        else:
            return np.nan
        return date(int(year), int(month), int(day)).toordinal()
    except ValueError:
        return np.nan
