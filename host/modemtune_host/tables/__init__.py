"""The one place that reads users' tables, as people, programs and spreadsheets save them.

A table gives the values that its author meant, or a ValueError that names the line and the cause.
`files` finds the rows, `headings` the columns, and `cells` reads what is written in them.
"""

from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from modemtune_host.tables import files
from modemtune_host.tables.cells import Kind, read_columns
from modemtune_host.tables.column import Column
from modemtune_host.tables.files import Header
from modemtune_host.tables.headings import Finder, Found, date_positions
from modemtune_host.tables.stamps import is_stamp, is_time_of_day

__all__ = ["Kind", "Table", "has_columns", "read_table"]

_BATCH = 256  # rows, which are taken apart together


@dataclass(frozen=True)
class Table:
    """Columns by the names that the caller asked for, each an array with one value a row."""

    values: Mapping[str, NDArray[Any]]
    written: Mapping[str, Column]

    @classmethod
    def of(cls, place: str, lines: ArrayLike, **columns: ArrayLike) -> Self:
        """Return the table of values that were read from a file of another kind."""
        values = {name: np.asarray(column) for name, column in columns.items()}
        written = {
            name: Column.of(place, Found(0, name, None, {}), column.tolist(), np.asarray(lines))
            for name, column in values.items()
        }
        return cls(values, written)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.values[name]

    def __contains__(self, name: str) -> bool:
        return name in self.values

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def lines(self) -> NDArray[np.int64]:
        """Each row's line in the file."""
        return next(iter(self.written.values())).lines

    def check(self, name: str, good: ArrayLike, complaint: str) -> None:
        """Raise "FILE, line N: HEADING 'CELL' COMPLAINT" for the first row that is not `good`."""
        self.written[name].check_rows(good, complaint)


def read_table(
    path: Path | str,
    required: Mapping[str, Kind],
    optional: Mapping[str, Kind] | None = None,
    either: Sequence[Sequence[str]] = (),
    renamed: Mapping[str, str] | None = None,
) -> Table:
    """Read the named columns of a text file, JSON or a workbook, and ignore the others.

    Each group in `either` lists optional columns of which one is needed. `renamed` gives the
    file's own heading for a column, or "" to do without it; its messages speak of `--column`.
    """
    kinds = {**required, **(optional or {})}
    header, found = _best_header(Path(path), _finder(required, optional, either, renamed))
    cells: dict[str, list[Any]] = {name: [] for name in found}
    keepers = [(cells[name], itemgetter(found[name].position)) for name in found]
    dates: list[Any] = []
    keepers += [(dates, itemgetter(at)) for at in date_positions(header.headings)]
    lines, unread = array("q"), header.rows()
    while batch := list(islice(unread, _BATCH)):
        starts, rows = zip(*batch, strict=True)
        lines.extend(starts)
        for kept, cell_of in keepers:
            kept += map(cell_of, rows)
    if not lines:
        raise ValueError(f"{header.place} {header.line}: there are no rows under the header")
    numbers = np.array(lines)
    columns = {
        name: Column.of(header.place, where, cells.pop(name), numbers)
        for name, where in found.items()
    }
    clocks = [name for name in columns if dates and kinds[name] is Kind.SECONDS]
    for name in clocks:
        if is_time_of_day(columns[name].cells[0]):
            columns[name] = columns[name].after(dates)
    table = Table(read_columns(columns, kinds, header.separator), columns)
    for name in clocks:
        if not is_stamp(columns[name].cells[0]):
            is_new_day = ~pd.Series(map(str, dates)).duplicated().to_numpy()
            ways = np.sign(np.diff(table[name]))  # a log may have its newest row first
            restarts = (ways == (-1 if ways.sum() >= 0 else 1)) & is_new_day[1:]
            complaint = "starts again on a new date; write both, as in 2024-01-31 13:45:00"
            table.check(name, np.append(True, ~restarts), complaint)
    return table


def has_columns(
    path: Path,
    required: Mapping[str, Kind],
    optional: Mapping[str, Kind] | None = None,
    either: Sequence[Sequence[str]] = (),
    renamed: Mapping[str, str] | None = None,
) -> bool:
    """Return whether `read_table` would find its header."""
    finder = _finder(required, optional, either, renamed)
    return any(not finder.missing(finder.find(header.headings)) for header in files.headers(path))


def _finder(
    required: Mapping[str, Kind],
    optional: Mapping[str, Kind] | None,
    either: Sequence[Sequence[str]],
    renamed: Mapping[str, str] | None,
) -> Finder:
    needs = [*([name] for name in required), *either]
    return Finder([*required, *(optional or {})], needs, renamed)


def _best_header(path: Path, finder: Finder) -> tuple[Header, dict[str, Found]]:
    """Return the row that holds the most of the wanted columns, and where they are."""
    candidates = [(header, finder.find(header.headings)) for header in files.headers(path)]
    if not candidates:
        raise ValueError(f"{path} is empty")

    def faults(candidate: tuple[Header, dict[str, Found]]) -> tuple[int, ...]:
        header, found = candidate
        # A title or a comment may mention the columns too.
        in_comment, in_prose = files.is_comment(header.headings[0]), header.separator == " "
        return len(finder.missing(found)), in_comment, -len(found), in_prose, -len(header.headings)

    header, found = min(candidates, key=faults)
    try:
        finder.check(header.headings, found)
    except ValueError as error:
        raise ValueError(f"{header.place} {header.line}: {error}") from None
    sheets = dict.fromkeys(other.sheet for other, its in candidates if not finder.missing(its))
    if len(sheets) > 1:
        raise ValueError(f"{path} has such a table in both {' and '.join(sheets)}: save one alone")
    return header, found
