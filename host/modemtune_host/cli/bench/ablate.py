"""`modemtune bench ablate`."""

from collections.abc import Sequence
from typing import Any

import click

from modemtune_host.cli import output

_RUNS = 100


def measure(
    quick: bool, names: Sequence[str] = (), families: Sequence[str] = (), runs: int = _RUNS
) -> dict[str, Any]:
    from modemtune_host.bench import ablate as bench

    trials, runs = bench.trials(names, families), 4 if quick else runs
    with output.progress("Switching mechanisms off", len(trials)) as advance:
        return {"runs": runs, "mechanisms": bench.measure(trials, runs, advance)}


def show(result: dict[str, Any]) -> None:
    from modemtune_host.sim.compare import Estimate

    rows = [
        [row["mechanism"], row["family"], f"{Estimate(**row['gain']):.1%}"]
        for row in result["mechanisms"]
    ]
    title = (
        f"Share of an oracle's goodput or utility that each mechanism earns, {result['runs']} runs"
    )
    output.print_table(["Mechanism", "Family", "Earns"], rows, title)


@click.command()
@click.argument("names", nargs=-1, metavar="[MECHANISM]...")
@click.option(
    "--family",
    "families",
    multiple=True,
    metavar="NAME",
    help="A family or group, as in `bench goodput`; or irsa.NAME, as in `bench regret`."
    "  [default: the one that each is there for]",
)
@click.option("--quick", is_flag=True, help="4 runs of each.")
@click.option("--runs", type=click.IntRange(2, 100_000), default=_RUNS, show_default=True)
@output.json_option
def ablate(
    names: tuple[str, ...], families: tuple[str, ...], quick: bool, runs: int, as_json: bool
) -> None:
    """Switch off each mechanism of the default policies in turn, and show what it earned."""
    result = measure(quick, names, families, runs)
    if as_json:
        output.print_json(result)
    else:
        show(result)
