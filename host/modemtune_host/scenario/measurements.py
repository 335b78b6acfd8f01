"""A user's tables of measurements: delivery for each scheme, and power-delay profiles."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from modemtune.schemes import MAX_SCHEMES, Schemes, rate_table
from modemtune_host.sim.link.channels import Link
from modemtune_host.sim.link.physics import Floats
from modemtune_host.tables import Kind, read_table

_OPTIONAL = {
    "range_m": Kind.NUMBER,
    "scheme": Kind.TEXT,
    "rate_bps": Kind.RATE,
    "subcarriers": Kind.WHOLE,
    "prefix": Kind.WHOLE,
}


class DeliveryTable:
    """The rows of a delivery table that were measured at one range."""

    def __init__(self, path: Path | str, range_m: float | None = None) -> None:
        self.path = path
        self.table = read_table(path, {"delivery_ratio": Kind.FRACTION}, _OPTIONAL)
        self.rows = np.arange(len(self.table))
        if "range_m" in self.table:
            ranges = np.unique(self.table["range_m"])
            if range_m not in ranges and (range_m is not None or len(ranges) > 1):
                listed = ", ".join(f"{metres:g}" for metres in ranges[:40])
                wrong = (
                    "holds several ranges" if range_m is None else f"has no rows at {range_m:g} m"
                )
                raise ValueError(f"{path} {wrong}; choose one of {listed} m")
            self.rows = self.rows[
                self.table["range_m"] == (ranges[0] if range_m is None else range_m)
            ]
        elif range_m is not None:
            raise ValueError(f"{path} has no range_m column to find {range_m:g} m in")

    def column(self, name: str) -> list[Any]:
        if name not in self.table:
            raise ValueError(f"{self.path} needs a column {name} to tell its schemes apart")
        values = self.table[name][self.rows].tolist()
        return list(map(round, values) if name == "rate_bps" else values)  # as a board has them

    def schemes(self) -> tuple[Schemes, list[str]]:
        """Return a scheme for each row, and their names if the table has any."""
        rates = self.column("rate_bps")
        if len(rates) > MAX_SCHEMES:
            raise ValueError(f"{self.path} has {len(rates)} schemes; the limit is {MAX_SCHEMES}")
        named = "scheme" in self.table
        self._index(["scheme" if named else "rate_bps"])
        return rate_table(rates), self.column("scheme") if named else []

    def delivery(self, keys: Mapping[str, Sequence[Any]]) -> Floats:
        """Return the delivery of the schemes whose values in some columns are given."""
        index = self._index(list(keys))
        wanted = list(zip(*keys.values(), strict=True))
        if len(set(wanted)) < len(wanted):
            columns = " and ".join(keys)
            raise ValueError(f"{self.path}: two schemes have the same {columns}; name the modes")
        for key in wanted:
            if key not in index:
                scheme = ", ".join(f"{n} {value!r}" for n, value in zip(keys, key, strict=True))
                raise ValueError(f"{self.path} has no row for {scheme}")
        return np.asarray(self.table["delivery_ratio"][[index[key] for key in wanted]], float)

    def _index(self, columns: list[str]) -> dict[tuple[Any, ...], int]:
        index: dict[tuple[Any, ...], int] = {}
        first = np.ones(len(self.table), bool)
        for row, *key in zip(self.rows.tolist(), *map(self.column, columns), strict=True):
            first[row] = index.setdefault(tuple(key), row) == row
        self.table.check(columns[0], first, "repeats the scheme of an earlier row")
        return index


def read_profile(path: Path) -> tuple[Floats, Floats]:
    """Return the delays in ms and the powers in dB of a table with one row for each echo."""
    table = read_table(path, {"delay_ms": Kind.NUMBER, "power_db": Kind.NUMBER})
    return table["delay_ms"], table["power_db"]


def steady_link(path: Path | str, range_m: float | None = None) -> Link:
    """Return the steady link of a delivery table, with one scheme for each row."""
    table = DeliveryTable(path, range_m)
    schemes, names = table.schemes()
    return Link(schemes, [np.array(table.column("delivery_ratio"))], names=names)
