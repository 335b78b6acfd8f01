"""The one place that reads users' tables, as people and spreadsheets save them.

A table gives the values that its author meant, or a ValueError that names the line and the cause.
This file finds the header and the rows; `cells` reads what is written in them.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from modemtune_host.cells import Column, Kind, read_columns

if TYPE_CHECKING:
    from _csv import Reader

__all__ = ["Kind", "Table", "read_table"]

MAX_BYTES = 500_000_000
MAX_LINES = 10_000_000
_HEADER_WITHIN = 100  # lines
_SEPARATORS = ",;\t| "


@dataclass(frozen=True)
class Table:
    """Columns by the names that the caller asked for, each an array with one value a row."""

    values: Mapping[str, NDArray[Any]]
    written: Mapping[str, Column]
    header: "_Header"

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
        """Raise "FILE, line N: NAME 'CELL' COMPLAINT" for the first row that is not `good`."""
        self.written[name].check_rows(good, complaint)

    def lacks(self, *names: str) -> ValueError:
        """Return the error for a table that needs one of these optional columns, and has none."""
        return self.header.lacks(names, self.values)


def read_table(
    path: Path | str, required: Mapping[str, Kind], optional: Mapping[str, Kind] | None = None
) -> Table:
    """Read the named columns of a delimited text file, and ignore the others."""
    path = Path(path)
    kinds = {**required, **(optional or {})}
    text = _text(path)
    header = _find_header(path, text, required, kinds)
    positions = header.positions(kinds)
    cells: dict[str, list[str]] = {name: [] for name in positions}
    keepers = [(cells[name].append, position) for name, position in positions.items()]
    lines = []
    for line, row in _rows(path, text, header):
        lines.append(line)
        for keep, position in keepers:
            keep(row[position])
    if not lines:
        raise ValueError(f"{path}, line {header.line}: there are no rows under the header")
    numbers = np.array(lines)
    columns = {name: Column.of(path, name, cells.pop(name), numbers) for name in positions}
    return Table(read_columns(columns, kinds, header.separator), columns, header)


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than {MAX_BYTES // 10**6} MB: split it")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: not UTF-8 text; save it as CSV UTF-8") from None
    if text.count("\n") > MAX_LINES + _HEADER_WITHIN:
        raise ValueError(f"{path} has more than {MAX_LINES:,} rows: split it")
    return text


def _lines(text: str) -> Iterator[str]:
    """Yield lines without a second copy of a long text."""
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def _key(heading: str) -> str:
    """Make "Time (s)" and "time_s" the same."""
    return re.sub(r"[\W_]", "", heading).casefold()


@dataclass(frozen=True)
class _Header:
    path: Path
    line: int
    separator: str
    headings: list[str]

    def missing(self, names: Mapping[str, Kind]) -> list[str]:
        keys = {_key(heading) for heading in self.headings}
        return [name for name in names if _key(name) not in keys]

    def positions(self, names: Mapping[str, Kind]) -> dict[str, int]:
        keys = [_key(heading) for heading in self.headings]
        for name in names:
            if keys.count(_key(name)) > 1:
                raise ValueError(f"{self.path}, line {self.line}: two columns are called {name}")
        return {name: keys.index(_key(name)) for name in names if _key(name) in keys}

    def lacks(self, names: Sequence[str], understood: Iterable[str]) -> ValueError:
        taken = {"", *map(_key, understood)}
        others = [repr(h.strip()[:30]) for h in self.headings if _key(h) not in taken]
        hint = f"; the other columns are {', '.join(others[:12])}" if others else ""
        cause = f"there is no column {' or '.join(names)}{hint}"
        return ValueError(f"{self.path}, line {self.line}: {cause}")


def _find_header(
    path: Path, text: str, required: Mapping[str, Kind], kinds: Mapping[str, Kind]
) -> _Header:
    """Return the line and separator that give the most of the wanted names."""
    candidates = [
        _Header(path, number, separator, next(_reader([line[:10_000]], separator, strict=False)))
        for number, line in enumerate(islice(_lines(text), _HEADER_WITHIN), 1)
        if _key(line)
        for separator in _SEPARATORS
    ]
    if not candidates:
        raise ValueError(f"{path} is empty")
    # Spaces separate cells only as a last resort, since a title may mention the columns too.
    header = min(
        candidates,
        key=lambda h: (len(h.missing(required)), len(h.missing(kinds)), h.separator == " "),
    )
    if missing := header.missing(required):
        raise header.lacks(missing[:1], kinds)
    return header


def _reader(lines: Iterable[str], separator: str, strict: bool = True) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _rows(path: Path, text: str, header: _Header) -> Iterator[tuple[int, list[str]]]:
    """Yield each row and its first line. A row of another width may have slipped: refuse it."""
    width = max(i for i, heading in enumerate(header.headings, 1) if heading.strip())
    reader = _reader(islice(_lines(text), header.line, None), header.separator)
    line = header.line + 1
    try:
        for row in reader:
            fits = len(row) == width or (len(row) > width and not "".join(row[width:]).strip())
            content = "".join(row).strip(" \t-=")
            if content and fits:
                yield line, row
            elif content and not content.startswith("#"):
                raise ValueError(f"{path}, line {line}: {_misfit(len(row), width, header)}")
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"{path}, line {line}: a quotation mark is astray, or a cell is huge ({error})"
        ) from None


def _misfit(cells: int, width: int, header: _Header) -> str:
    cause = f"the header has {width} cells and this row has {cells}"
    if cells > width and header.separator == ",":
        return f"{cause}; a number with a comma in it needs quotes, or ; between the cells"
    return cause
