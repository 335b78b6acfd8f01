"""What is written in a table's cells: names, counts and numbers, in any common spelling."""

import re
import unicodedata
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

import numpy as np
import pandas as pd
from babel.numbers import parse_decimal
from numpy.typing import NDArray

from modemtune_host.tables.column import Column, Exact
from modemtune_host.tables.headings import BYTES, IN_BYTES, PERCENT, key, unit_at_end
from modemtune_host.tables.stamps import is_stamp, read_stamps

Floats = NDArray[np.float64]


class Kind(Enum):
    TEXT = auto()  # str, without the spaces around it
    LABEL = auto()  # str as it stands, which may be empty
    NUMBER = auto()  # finite float
    READING = auto()  # float, or NaN where none was taken
    WHOLE = auto()  # int
    COUNT = auto()  # int from 0; yes or no is 1 or 0
    TALLY = auto()  # the same, and none at all is 0
    SUCCESSES = auto()  # as COUNT, and ok or lost is 1 or 0 too
    RATE = auto()  # float, in bit/s
    FRACTION = auto()  # float from 0 to 1
    SECONDS = auto()  # float; date-time stamps count from the earliest


_ANSWERS = {
    **dict.fromkeys(("true", "t", "yes", "y"), "1"),
    **dict.fromkeys(("false", "f", "no", "n"), "0"),
}
_VERDICTS = {
    **dict.fromkeys(("ok", "pass", "success", "good", "ack", "delivered", "received"), "1"),
    **dict.fromkeys(("fail", "failed", "failure", "bad", "nack", "lost", "timeout"), "0"),
}
_NO_READING = ("", "-", "--", "nan", "na", "n/a", "#n/a", "none", "null", "-inf")
_WORDS = {
    Kind.COUNT: _ANSWERS,
    Kind.TALLY: _ANSWERS | dict.fromkeys(_NO_READING, "0"),
    Kind.SUCCESSES: _ANSWERS | _VERDICTS,
}
_INTEGERS = (Kind.WHOLE, *_WORDS)
_MAY_BE_EMPTY = (Kind.LABEL, Kind.READING, Kind.TALLY)
# By decimal mark: a locale that has it, and its mark between thousands
_CONVENTIONS = {".": ("en", ","), ",": ("de", ".")}
_SPACERS = " '\u2019\u00a0\u202f\u2009"  # between thousands, whatever the decimal mark
_WITH_UNIT = re.compile(r"(.*\d)\s?([^\W\d][^\d\s]*|%)")
_MAX_RATE = 10**9
_HIGHEST_MODE = 60  # a bare "rate" that is never above this is not in bit/s
_CLOSEST_S, _FURTHEST_DAYS = 0.002, 2  # the usual step from one packet to the next lies between


def read_columns(
    columns: Mapping[str, Column], kinds: Mapping[str, Kind], separator: str
) -> dict[str, NDArray[Any]]:
    """Return each column's values, row by row."""
    values: dict[str, NDArray[Any]] = {}
    numeric: dict[str, _Numbers] = {}
    for name, column in columns.items():
        if kinds[name] not in _MAY_BE_EMPTY:
            column.check([bool(cell) for cell in column.cells], "is empty")
        if kinds[name] is Kind.TEXT:
            values[name] = _names(column)
        elif kinds[name] is Kind.LABEL:
            values[name] = np.array(column.cells, dtype=object)
        elif kinds[name] is Kind.SECONDS and is_stamp(column.cells[0]):
            values[name] = read_stamps(column)
        else:
            numeric[name] = _Numbers(column, kinds[name])
    # A column that can be read only one way shows which decimal mark the file's author uses.
    shown = {mark for each in numeric.values() if len(each.ways) == 1 for mark in each.ways}
    values |= {name: each.settle(shown, separator) for name, each in numeric.items()}
    return {name: values[name][column.cell_of_row] for name, column in columns.items()}


def _names(column: Column) -> NDArray[Any]:
    """Return text in which names that look the same are the same."""
    names = [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in column.cells]
    controls = re.compile(r"[\x00-\x1f\x7f-\x9f]")
    column.check([not controls.search(name) for name in names], "holds a control character")
    return np.array(names, dtype=object)


class _Numbers:
    """A column's values under each decimal mark that makes sense of every cell."""

    def __init__(self, column: Column, kind: Kind) -> None:
        self.column, self.kind, self.unit = column, kind, column.found.unit
        texts = list(column.cells)
        units = PERCENT if kind is Kind.FRACTION else column.found.units
        self.sizes = np.full(len(texts), self.unit or 1, float)
        self.absent = np.zeros(len(texts), bool)
        for i in (i for i, text in enumerate(texts) if not text[-1:].isdecimal()):
            word, split = texts[i].casefold(), _WITH_UNIT.fullmatch(texts[i])
            if kind is Kind.READING and word in _NO_READING:
                texts[i], self.absent[i] = "0", True
            elif kind in _WORDS:
                texts[i] = _WORDS[kind].get(word, word)
            elif split and key(split[2]) in units:
                if kind is Kind.RATE and BYTES.search(split[2]):
                    column.check(np.arange(len(texts)) != i, IN_BYTES)
                texts[i], self.unit = split[1], units[key(split[2])]
                self.sizes[i] = self.unit
        ways = {".": _read(texts, ".")}
        ways[","] = _read(texts, ",") if re.search("[.,]", "".join(texts)) else ways["."]
        self.ways = {mark: way for mark, way in ways.items() if np.isfinite(way).all()}
        if not self.ways:
            furthest = max(map(np.isfinite, ways.values()), key=np.argmin)
            stray = texts[int(furthest.argmin())]
            if any(np.isfinite(_read([stray], mark)) for mark in _CONVENTIONS):
                column.check(furthest, "has another decimal mark than the rows above it")
            column.check(furthest, "is not a number" + ", nor yes or no" * (kind in _WORDS))

    def settle(self, shown: set[str], separator: str) -> NDArray[Any]:
        numbers = self.ways[self._mark(shown, separator)]
        # 92.5 / 100 is 0.925, and 92.5 * 0.01 is not quite.
        numbers = np.where(
            self.sizes < 1, numbers / np.rint(1 / self.sizes.clip(max=1)), numbers * self.sizes
        )
        numbers[self.absent] = np.nan
        if self.kind is Kind.RATE and not self.unit and numbers.max() <= _HIGHEST_MODE:
            advice = "call the column rate_kbps, rate_bps or scheme"
            self.column.check(numbers > _HIGHEST_MODE, f"could be kbit/s or a mode; {advice}")
        return _as_kind(self.column, numbers, self.kind)

    def _mark(self, shown: set[str], separator: str) -> str:
        """Choose between 1.234 and 1234, only on evidence."""
        if len(self.ways) == 1 or (same := self.ways["."] == self.ways[","]).all():
            return next(iter(self.ways))
        doubtful = int(same.argmin())
        low, high = sorted(self.ways, key=lambda mark: abs(self.ways[mark][doubtful]))
        usual = next(iter(shown)) if len(shown) == 1 else "." if separator == "," else None
        # Nobody counts, or gives bit/s, to three decimals: 2.000 may be 2,000, but never just 2.
        large = self.kind in _INTEGERS or (self.kind is Kind.RATE and self.sizes[doubtful] == 1)
        if not (usual == high if large else usual == low or len(shown) == 1):
            values = " or ".join(f"{abs(self.ways[mark][doubtful]):g}" for mark in (low, high))
            advice = "write it without a thousands separator, or with other than three decimals"
            self.column.check(same, f"could be {values}; {advice}")
        return str(usual)


def _read(texts: list[str], mark: str) -> Floats:
    """Read cells with this decimal mark, as far as the first that makes no number."""
    locale, group = _CONVENTIONS[mark]
    # Babel checks the thousands, but is too slow for a million cells that have none.
    plain = (
        t if isinstance(t, Exact) else "" if group in t else t.replace(mark, ".") for t in texts
    )
    numbers = np.array(pd.to_numeric(np.fromiter(plain, object), errors="coerce"), float)
    localise = str.maketrans({"\u2212": "-"} | dict.fromkeys(_SPACERS, group))
    for i in np.flatnonzero(np.isnan(numbers)):
        try:
            numbers[i] = parse_decimal(texts[i].translate(localise), locale, strict=True)
        except (ValueError, ArithmeticError):
            break
    return numbers


def _as_kind(column: Column, numbers: Floats, kind: Kind) -> NDArray[Any]:
    if kind in _INTEGERS:
        column.check(abs(numbers) < 2**53, "is too large")
        column.check(numbers % 1 == 0, "is not a whole number")
        column.check((numbers >= 0) | (kind is Kind.WHOLE), "is below 0")
        return numbers.astype(np.int64)
    if kind is Kind.RATE:
        column.check((numbers >= 1) & (numbers <= _MAX_RATE), f"is not from 1 to {_MAX_RATE:,}")
    if kind is Kind.FRACTION:
        column.check((numbers >= 0) & (numbers <= 1), "is not from 0 to 1, or 0% to 100%")
    return _seconds(column, numbers) if kind is Kind.SECONDS else numbers


def _seconds(column: Column, numbers: Floats) -> Floats:
    # A count since 1970 shows its unit: as seconds, these would be after the year 5000.
    for per_second in 10**3, 10**6, 10**9:
        if 1e8 < numbers.min() / per_second <= numbers.max() / per_second < 1e11:
            return np.asarray((numbers - numbers.min()) / per_second)
    column.check(abs(numbers) < 1e11, "is too large for seconds")
    is_bare = not unit_at_end(column.found.heading, column.found.units)
    if is_bare and _could_be_hhmmss(column, numbers):
        advice = "write it with colons, or end the heading with its unit, as in time_s"
        column.check(numbers < 0, f"could be seconds or a time of day; {advice}")
    # A spreadsheet keeps a stamp as days since 1900, which could as well be seconds since midnight.
    if numbers.min() > 36_526 and numbers.max() < 73_051 and len(numbers) > 1:
        step, advice = np.median(abs(np.diff(numbers))), "format it as a date"
        if step < _CLOSEST_S:
            column.check(numbers < 0, f"looks like a spreadsheet's day number; {advice}")
        if step < _FURTHEST_DAYS and is_bare:
            advice += ", or end the heading with its unit, as in time_s"
            column.check(numbers < 0, f"could be seconds or a spreadsheet's day number; {advice}")
    return numbers


def _could_be_hhmmss(column: Column, numbers: Floats) -> bool:
    """Six digits that pass a hundred with never a 60 in the seconds or the minutes."""
    minutes, seconds = numbers // 100, numbers % 100
    fits = (seconds < 60).all() and (minutes % 100 < 60).all() and numbers.max() < 240_000
    return bool(fits and np.ptp(minutes) and re.match(r"\d{6}(?!\d)", column.cells[0]))
