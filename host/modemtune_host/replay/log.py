"""A per-packet log, with each row matched to a scheme."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from modemtune.schemes import MAX_SCHEMES, rate_table
from modemtune_host.scenario import LinkScenario
from modemtune_host.sim.channels import Link
from modemtune_host.tables import Kind, Table, read_table

Ints = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Log:
    """Packets in order of time."""

    name: str
    modem: Link  # the schemes, their names, the objective and the feedback; its channel is blank
    times_s: NDArray[np.float64]
    chosen: Ints
    delivered: NDArray[np.bool_]
    tuner_options: Mapping[str, Any] = field(default_factory=dict)
    unsorted_line: int | None = None  # the first line that went back in time

    def __len__(self) -> int:
        return len(self.chosen)

    @cached_property
    def sent(self) -> Ints:
        """The packets sent with each scheme."""
        return np.bincount(self.chosen, minlength=len(self.modem.schemes))

    @cached_property
    def arrived(self) -> Ints:
        return np.bincount(self.chosen[self.delivered], minlength=len(self.modem.schemes))


def read_log(path: Path | str, scenario: LinkScenario | None = None) -> Log:
    """Read time_s, delivered, and rate_bps or scheme. With no scenario, the rates are the table."""
    table = read_table(
        path,
        {"time_s": Kind.SECONDS, "delivered": Kind.OUTCOME},
        {"rate_bps": Kind.WHOLE, "scheme": Kind.TEXT},
    )
    if "rate_bps" not in table:
        if "scheme" not in table:
            raise table.lacks("rate_bps", "scheme")
        if not scenario:
            raise ValueError(
                f"{path} does not say what its schemes are worth: "
                "add a column rate_bps, or list them in a file given with --scenario"
            )
    if scenario:
        modem = scenario.over([np.zeros(len(scenario.schemes))])
        chosen = _look_up(table, modem, np.array(scenario.rates))
    else:
        modem, chosen = _own_table(table)
    times = table["time_s"]
    order = np.argsort(times, kind="stable")
    backwards = table.lines[1:][np.diff(times) < 0]
    return Log(
        str(path),
        modem,
        times[order] - times.min(),
        chosen[order],
        table["delivered"][order],
        scenario.tuner_options if scenario else {},
        int(backwards[0]) if len(backwards) else None,
    )


def _own_table(table: Table) -> tuple[Link, Ints]:
    """Make a rate table, in order of the schemes' numbers if they have any, or else of rate."""
    rates = table["rate_bps"]
    table.check("rate_bps", (rates > 0) & (rates <= 10**9), "is not from 1 to 1,000,000,000")
    column = "scheme" if "scheme" in table else "rate_bps"
    kinds = pd.factorize(_folded(table["scheme"]) if "scheme" in table else rates)[0]
    table.check(column, kinds < MAX_SCHEMES, f"is one more than the {MAX_SCHEMES} schemes allowed")
    first = np.unique(kinds, return_index=True)[1]
    table.check("rate_bps", rates == rates[first][kinds], "differs from this scheme's earlier rate")
    names = list(table["scheme"][first]) if "scheme" in table else []
    numbered = names and all(name.isdecimal() for name in names)
    keys = [int(name) for name in names] if numbered else rates[first].tolist()
    order = sorted(range(len(first)), key=lambda i: (keys[i], names and names[i].casefold()))
    schemes = rate_table(rates[first][order].tolist())
    modem = Link(schemes, [np.zeros(len(schemes))], names=names and [names[i] for i in order])
    return modem, np.argsort(order)[kinds]


def _folded(names: Sequence[str] | NDArray[Any]) -> NDArray[Any]:
    """Make "Mode 1" and "mode1" the same."""
    which, distinct = pd.factorize(np.asarray(names, dtype=object))
    return np.array(["".join(name.casefold().split()) for name in distinct], dtype=object)[which]


def _look_up(table: Table, modem: Link, rates: NDArray[np.int64]) -> Ints:
    if "scheme" not in table:
        chosen = _positions(table["rate_bps"], rates)
        shared = np.isin(table["rate_bps"], rates) & (chosen < 0)
        table.check(
            "rate_bps", ~shared, "fits several of the scenario's schemes; add a column scheme"
        )
        table.check("rate_bps", chosen >= 0, f"is not in the scenario: it has {_few(rates)}")
        return chosen
    written, names = _folded(table["scheme"]), _folded(modem.names)
    # Names or positions, never both: a modem's mode "1" need not be at position 1.
    by_name = any(name.isdecimal() for name in names) or not written[0].isdecimal()
    chosen = _positions(written, names if by_name else np.arange(len(names)).astype(str))
    known = _few(modem.names) if by_name else f"schemes 0 to {len(names) - 1}"
    table.check("scheme", chosen >= 0, f"is not in the scenario: it has {known}")
    if "rate_bps" in table:
        agree = abs(table["rate_bps"] - rates[chosen]) <= 1  # either may have been rounded
        table.check("rate_bps", agree, "is not the rate that the scenario gives this scheme")
    return chosen


def _positions(values: NDArray[Any], keys: NDArray[Any]) -> Ints:
    """Return where each value is among the keys, or -1 unless it is there exactly once."""
    once = pd.Series(range(len(keys)), index=keys)[~pd.Index(keys).duplicated(keep=False)]
    return np.asarray(once.reindex(values, fill_value=-1), np.intp)


def _few(values: Sequence[Any] | NDArray[Any]) -> str:
    return ", ".join(map(str, values[:8])) + (", ..." if len(values) > 8 else "")
