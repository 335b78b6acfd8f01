"""A column as it is written, and complaints that name the line."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from itertools import count
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from modemtune_host.tables.headings import Found


class Exact(str):
    """A number that JSON or a workbook held as a number, so that its point is not in doubt."""

    __slots__ = ()


@dataclass(frozen=True)
class Column:
    """Each distinct cell is kept and read once, in order of appearance."""

    place: str
    found: Found
    cells: list[str]
    cell_of_row: NDArray[np.intp]
    lines: NDArray[np.int64]

    @classmethod
    def of(cls, place: str, found: Found, rows: list[Any], lines: NDArray[np.int64]) -> Self:
        texts = [cell.strip() if type(cell) is str else _text(cell) for cell in rows]
        places: dict[str, int] = defaultdict(count().__next__)
        cell_of_row = np.fromiter(map(places.__getitem__, texts), np.intp, len(texts))
        return cls(place, found, list(places), cell_of_row, lines)

    def after(self, dates: list[Any]) -> Self:
        """Return this column of times with each row's date before it."""
        days = (_text(day).strip().removesuffix(" 00:00:00") for day in dates)
        stamps = [f"{day} {self.cells[at]}" for day, at in zip(days, self.cell_of_row, strict=True)]
        return self.of(self.place, self.found, stamps, self.lines)

    def check_rows(self, good: ArrayLike, complaint: str) -> None:
        if not np.all(good):
            row = np.argmin(np.asarray(good))
            cell = self.cells[self.cell_of_row[row]]
            what = f"{cell[:40]!r} {complaint}" if cell else "is empty"
            where = f"{self.place} {self.lines[row]}: {self.found.heading}"
            raise ValueError(f"{where} {what}{self.found.advice}")

    def check(self, good: ArrayLike, complaint: str) -> None:
        """As `check_rows`, given one verdict for each distinct cell."""
        self.check_rows(np.asarray(good)[self.cell_of_row], complaint)


@lru_cache(maxsize=4096)  # readings repeat
def _exact(value: float) -> Exact:
    return Exact(repr(value).removesuffix(".0"))


def _text(value: object) -> str:
    if isinstance(value, float):
        return _exact(value)
    if isinstance(value, timedelta):  # as a workbook gives elapsed time
        return _exact(value.total_seconds())
    if type(value) is date:  # as a workbook gives midnight
        return f"{value} 00:00:00"
    return "" if value is None else str(value)
