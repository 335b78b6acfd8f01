"""A file's rows, and the rows that could be its header: delimited text, JSON or a workbook."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice, zip_longest
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from charset_normalizer import from_bytes
from pydantic_core import from_json
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

if TYPE_CHECKING:
    from _csv import Reader

Rows = Iterator[tuple[int, Sequence[Any]]]  # each with its line

MAX_BYTES = 500_000_000
MAX_LINES = 10_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_HEADER_WITHIN = 100  # lines
_SEPARATORS = ",;\t| "
_HASH = r"#(?!N/A|NAME\?|(?:DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC)!)"  # nor a spreadsheet's error
_COMMENT = re.compile(rf"\s*{_HASH}")
_LINE = re.compile(r".*\n|.+")
_LINE_LESS_COMMENT = re.compile(rf"(?=.|\n)(?:[^\S\n]*{_HASH}.*)?(.*\n?)")
_JSON = re.compile(r'(\s*#.*\n)*\s*(\[(\s*#.*\n)*\s*)?\{\s*"')
_JSON_LINES = re.compile(r"(\s*#.*\n)*\s*\{.*\}[ \t]*\n(\s*#.*\n)*\s*\{")
# Python writes these for bytes that it could not decode, and they stand for no character.
_HALF_A_PAIR = re.compile(r"(?i)\\ud(?:[89ab]..(?!\\ud[c-f])|(?<!\\ud[89ab]..\\ud)[c-f]..)")


class Header(NamedTuple):
    """A row that could be the header."""

    place: str  # such as "log.csv, line", which a number follows in a message
    line: int
    headings: list[str]
    rows: Callable[[], Rows]  # those under it
    separator: str = ","  # JSON and workbooks write numbers as a plain CSV file does
    sheet: str = ""


def headers(path: Path) -> Iterable[Header]:
    if path.suffix.lower() in WORKBOOKS:
        return _workbook_headers(path)
    text = read_text(path)
    return _json_headers(path, text) if _JSON.match(text) else _text_headers(path, text)


def is_comment(start: object) -> bool:
    """Return whether a line, or a row's first cell, makes it a comment."""
    return isinstance(start, str) and bool(_COMMENT.match(start))


def read_text(path: Path) -> str:
    """Return a text file with plain line ends."""
    _check_size(path)
    # A table of numbers looks like no language, so the first that decodes wins, however "messy".
    encodings = ["utf_8", "utf_16", "cp1252"]
    matches = from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=math.inf)
    best = min(matches, key=lambda match: encodings.index(match.encoding), default=None)
    if best is None or "\0" in str(best)[:4]:
        raise ValueError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252, nor named as a workbook is"
        )
    text = str(best).replace("\r\n", "\n").replace("\r", "\n")
    _check_length(path, text.count("\n"))
    return text


def lines_of(text: str) -> Iterator[str]:
    """Yield lines without a second copy of a long text. A comment comes as an empty line."""
    return map(itemgetter(1), _LINE_LESS_COMMENT.finditer(text))


def _check_size(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than {MAX_BYTES // 10**6} MB: split it")


def _check_length(path: Path, lines: int) -> None:
    if lines > MAX_LINES + _HEADER_WITHIN:
        raise ValueError(f"{path} has more than {MAX_LINES:,} rows: split it")


def _text_headers(path: Path, text: str) -> Iterator[Header]:
    place = f"{path}, line"
    lines = (line[0] for line in _LINE.finditer(text))
    for number, line in enumerate(islice(lines, _HEADER_WITHIN), 1):
        for separator in _SEPARATORS if re.search(r"\w", line) else "":
            headings = next(_reader([line[:10_000]], separator, strict=False))
            if (
                separator == " "
                and headings[0] == "#"
                and _width(text, number) == len(headings) - 1
            ):
                del headings[0]  # it marks the header, as NumPy's does, and is no column
            rows = partial(_text_rows, place, text, number, headings, separator)
            yield Header(place, number, headings, rows, separator)


def _width(text: str, after: int) -> int:
    """Return the number of words in the first row after a line."""
    rows = filter(None, map(str.split, islice(lines_of(text), after, None)))
    return len(next(rows, ()))


def _reader(lines: Iterable[str], separator: str, strict: bool = True) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _text_rows(place: str, text: str, after: int, headings: list[str], separator: str) -> Rows:
    """A row of another width than the header may have slipped, so it is refused."""
    width = max(i for i, heading in enumerate(headings, 1) if heading.strip())
    reader = _reader(islice(lines_of(text), after, None), separator)
    line = after + 1
    try:
        for row in reader:
            joined = "".join(row)
            if joined.strip(" \t-=") and not ("#" in joined and is_comment(row[0])):
                if len(row) != width and (len(row) < width or "".join(row[width:]).strip()):
                    raise ValueError(f"{place} {line}: {_misfit(len(row), width, separator)}")
                yield line, row
            line = after + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"{place} {line}: a quotation mark is astray, or a cell is huge ({error})"
        ) from None


def _misfit(cells: int, width: int, separator: str) -> str:
    cause = f"the header has {width} cells and this row has {cells}"
    if cells > width and separator == ",":
        return f"{cause}; a number with a comma in it needs quotes, or ; between the cells"
    return cause


def _json_headers(path: Path, text: str) -> Iterator[Header]:
    """Take JSON Lines, a list of records, or an object that holds such lists or the columns."""
    text = _HALF_A_PAIR.sub("?", text)
    if _JSON_LINES.match(text):
        yield _json_header(f"{path}, line", partial(_json_lines, path, text))
        return
    for name, items in _lists(_parse(path, "".join(lines_of(text)).rstrip())).items():
        yield _json_header(f"{path}, record", partial(enumerate, items, 1))._replace(sheet=name)


def _json_lines(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    lines = enumerate(map(str.strip, lines_of(text)), 1)
    return ((number, _parse(path, line, number)) for number, line in lines if line)


def _json_header(place: str, records: Callable[[], Iterable[tuple[int, Any]]]) -> Header:
    keys: dict[str, Any] = {}
    for number, record in records():
        if not isinstance(record, dict):
            raise ValueError(f"{place} {number}: expected an object with the columns")
        keys |= record

    def rows() -> Rows:
        return ((number, list(map(record.get, keys))) for number, record in records())

    return Header(place, 1, list(keys) or [""], rows)


def _parse(path: Path, text: str, first_line: int = 1) -> Any:
    try:
        return from_json(text)  # several times quicker than the standard library's
    except ValueError as error:
        cause, _, place = str(error).partition(" at line ")
        line = first_line + int(place.split()[0]) - 1
        raise ValueError(f"{path}, line {line}: not JSON ({cause})") from None


def _lists(document: Any) -> dict[str, list[Any]]:
    """Return each list of records that a document holds, by its name."""
    if isinstance(document, list):
        return {"": document}
    lists = {
        key: list(value.values()) if isinstance(value, dict) else value
        for key, value in document.items()
        if value and (isinstance(value, list) or _is_by_row_number(value))
    }
    of_records = {key: lists.pop(key) for key in list(lists) if isinstance(lists[key][0], dict)}
    rows = zip_longest(*lists.values(), fillvalue="past the end of its list")
    by_column = [dict(zip(lists, row, strict=True)) for row in rows]
    return of_records | {"its top level": by_column or [document]}


def _is_by_row_number(value: object) -> bool:
    """Return whether this is a column as pandas writes one."""
    return isinstance(value, dict) and all(map(str.isdecimal, value))


def _workbook_headers(path: Path) -> Iterator[Header]:
    _check_size(path)
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = [
                book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
            ]
    except CalamineError as error:
        raise ValueError(f"{path} is not a workbook that can be opened: {error}") from None
    for sheet in filter(lambda sheet: sheet.height, sheets):
        place = f"{path}, sheet {sheet.name}, row"
        for number, row in _sheet_rows(sheet, 0, _HEADER_WITHIN):
            rows = partial(_sheet_data, sheet, number)
            yield Header(place, number, list(map(str, row)), rows, sheet=sheet.name)


def _sheet_rows(sheet: CalamineSheet, after: int, last: int | None = None) -> Rows:
    rows = islice(enumerate(sheet.iter_rows(), 1), after, last)
    return ((number, row) for number, row in rows if row.count("") < len(row))


def _sheet_data(sheet: CalamineSheet, after: int) -> Rows:
    return ((number, row) for number, row in _sheet_rows(sheet, after) if not is_comment(row[0]))
