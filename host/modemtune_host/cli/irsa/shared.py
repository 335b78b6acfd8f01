"""The arguments and outputs that the `modemtune irsa` commands have in common."""

import csv
from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from modemtune_host.cli import output

MAX_VALUES = 100_000

Row = dict[str, Any]
Columns = dict[str, Callable[[Row], str]]


def numbers(text: str) -> list[float]:
    """Read values and ranges, such as 0.1:0.8:0.1,0.85. A range includes its end."""
    values: list[float] = []
    for part in text.split(","):
        try:
            fields = [Decimal(field) for field in part.split(":")]
            start, stop, step = fields if len(fields) > 2 else (fields[0], fields[-1], Decimal(1))
            steps = (stop - start) / step
            count = int(steps) + 1 if 0 <= steps < MAX_VALUES else 0
        except (ArithmeticError, ValueError):
            raise ValueError(f"{part!r} is not a number, FIRST:LAST or FIRST:LAST:STEP") from None
        if not 0 < count <= MAX_VALUES - len(values):
            raise ValueError(f"{part!r} must give from 1 to {MAX_VALUES:,} values")
        values += [float(start + step * i) for i in range(count)]
    return values


def whole_numbers(text: str) -> list[int]:
    values = numbers(text)
    if not all(value.is_integer() for value in values):
        raise ValueError(f"{text!r} must give whole numbers")
    return [int(value) for value in values]


def distribution(text: str) -> dict[int, float]:
    from modemtune_host.irsa.degrees import parse

    return parse(text)


mud_option = click.option(
    "--mud", default=1, help="A slot with at most this many packets gives them all."
)
csv_option = click.option(
    "--csv", "csv_path", type=output.NewFile(".csv"), metavar="FILE.csv", help="Write every column."
)


def cell(key: str, form: str = "") -> Callable[[Row], str]:
    return lambda row: "-" if row[key] is None else format(row[key], form)


def report(
    rows: Sequence[Row],
    columns: Columns,
    as_json: bool,
    csv_path: Path | None,
    title: Callable[[Row], str] = lambda row: "",
) -> None:
    """Print rows as JSON or as a table for each title, and write them as CSV if asked."""
    if csv_path:
        with csv_path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
    if as_json:
        output.print_json(rows)
        return
    for heading, group in groupby(rows, title):
        cells = ([show(row) for show in columns.values()] for row in group)
        output.print_table(list(columns), cells, heading)
