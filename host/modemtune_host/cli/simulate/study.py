"""What the `simulate` commands share: sweeping a scenario's keys, Dask, JSON and CSV."""

import json
import math
import tomllib
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from modemtune_host.cli import output
from modemtune_host.cli.irsa.shared import numbers

if TYPE_CHECKING:
    from modemtune_host.sim.compare import Comparison

MAX_POINTS = 10_000


class Point(NamedTuple):
    """One version of the scenario, and where to run it: on every core here, with no executor."""

    source: str
    changes: dict[str, Any]
    executor: Executor | None


class Played(NamedTuple):
    result: dict[str, Any]  # what --json prints
    runs: "Comparison | list[dict[str, Any]]"  # or only a row for each run, with no curves


def study(command: Callable[..., Played]) -> Callable[..., None]:
    """Add the options, and call a command with a `Point` in place of its `source` for each."""

    @click.option(
        "--sweep",
        "sweeps",
        multiple=True,
        metavar="KEY=VALUES",
        help="Repeat for each value of a scenario's key, as in feedback.loss=0:0.5:0.1.",
    )
    @click.option("--dask", metavar="ADDRESS", help="Run on the Dask scheduler at this address.")
    @_csv_option("--csv", "runs_path", help="Write each run's values.")
    @_csv_option("--curves", "curves_path", help="Write each policy's curves.")
    @wraps(command)
    def run(
        source: str,
        sweeps: Sequence[str],
        dask: str | None,
        runs_path: Path | None,
        curves_path: Path | None,
        **options: Any,
    ) -> None:
        from modemtune_host.scenario import LinkScenario, load

        points = _points(sweeps)
        if sweeps and options["report"]:
            raise click.UsageError(
                "--report shows one scenario: for a sweep, use --csv or --curves"
            )
        if curves_path and options.get("both_ends"):
            raise click.UsageError("--both-ends has no curves: use --csv for each run's values")
        if runs_path and curves_path and runs_path.resolve() == curves_path.resolve():
            raise click.UsageError("--csv and --curves need a file each")
        for changes in points:  # refuse before the work
            scenario = load(source, changes)
            if sweeps and isinstance(scenario, LinkScenario):
                scenario.link()  # a channel's own options are checked only as it is made
            for path in filter(None, [runs_path, curves_path]):
                if isinstance(scenario, LinkScenario) and path.resolve() in scenario.files:
                    raise ValueError(f"the scenario reads {path}: write to another file")
        results, tables = [], _Tables(runs_path, curves_path)
        with _executor(dask) as executor:
            for changes in points:
                if changes and not options["as_json"]:
                    click.echo(", ".join(f"{key} = {_text(v)}" for key, v in changes.items()))
                played = command(Point(source, changes, executor), **options)
                results.append({"changes": changes} | played.result if sweeps else played.result)
                tables.add(changes, played.runs)
        if options["as_json"]:
            output.print_json(results if sweeps else results[0])

    return run


def _csv_option(*names: str, help: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(*names, type=output.NewFile(".csv"), metavar="FILE.csv", help=help)


def _executor(address: str | None) -> AbstractContextManager[Executor | None]:
    if not address:
        return nullcontext()
    from modemtune_host.irsa.sweeps import dask_executor

    return dask_executor(address)


def _points(sweeps: Sequence[str]) -> list[dict[str, Any]]:
    axes: dict[str, list[Any]] = {}
    for sweep in sweeps:
        key, _, values = (part.strip() for part in sweep.partition("="))
        if not values or key in axes:
            raise click.UsageError(f"--sweep {sweep}: give each key once, as KEY=VALUES")
        axes[key] = _values(values)
    if math.prod(map(len, axes.values())) > MAX_POINTS:
        raise click.UsageError(f"a sweep has at most {MAX_POINTS:,} points")
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def _values(text: str) -> list[Any]:
    """Read TOML's values, ranges of numbers, or bare words, with commas between them."""
    try:
        return list(tomllib.loads(f"values = [{text}]")["values"])
    except tomllib.TOMLDecodeError:
        if text[0].isalpha():
            return [word.strip() for word in text.split(",")]
    return [int(value) if value.is_integer() else value for value in numbers(text)]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


class _Tables:
    """The CSV files. Each point is added as it ends, so that a stopped sweep keeps its work."""

    def __init__(self, runs_path: Path | None, curves_path: Path | None) -> None:
        self.paths = runs_path, curves_path
        self.begun = False

    def add(self, changes: dict[str, Any], runs: "Comparison | list[dict[str, Any]]") -> None:
        for path, is_curves in zip(self.paths, (False, True), strict=True):
            if path:
                from modemtune_host.sim import export  # slow to import

                if not isinstance(runs, list):
                    rows = export.curves(runs) if is_curves else export.runs(runs)
                else:
                    rows = export.Rows(runs)
                for at, (key, value) in enumerate(changes.items()):
                    rows.insert(at, key, value if isinstance(value, int | float) else _text(value))
                export.write(path, rows, append=self.begun)
        self.begun = True
