"""`modemtune bench goodput`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from modemtune_host.cli import output


def measure(quick: bool, families: Sequence[str] = (), first_seed: int = 0) -> dict[str, Any]:
    from modemtune_host.bench import goodput as bench
    from modemtune_host.spelling import unknown

    for family in families:
        if family not in bench.FAMILIES:
            raise unknown("family", family, bench.FAMILIES)
    chosen = list(dict.fromkeys(families or bench.FAMILIES))
    seeds = range(first_seed, first_seed + (2 if quick else 40))
    total = len(chosen) * len(bench.POLICIES) * len(seeds)
    with output.progress("Scoring link policies", total) as advance:
        rows = [bench.score(family, seeds, advance) for family in chosen]
    means = bench.mean_ratios(rows)
    return {"runs": len(seeds), "first_seed": first_seed, "families": rows, "ofdm_ratio": means}


def show(result: dict[str, Any]) -> None:
    from modemtune_host.sim.compare import Estimate

    rows = [
        [
            row["family"],
            f"{Estimate(**row['shares']['default']):.3f}",
            row["best_rival"],
            f"{Estimate(**row['shares'][row['best_rival']]):.3f}",
            f"{row['regret_ratio']:.2f}",
        ]
        for row in result["families"]
    ]
    header = ["Family", "Default", "Best rival", "Its share", "Regret ratio"]
    output.print_table(header, rows, f"Share of an oracle's goodput, {result['runs']} runs")
    for group, ratio in result["ofdm_ratio"].items():
        click.echo(f"Geometric mean of the ratios on the {group} OFDM families: {ratio:.2f}")


@click.command()
@click.argument("families", nargs=-1, metavar="[FAMILY]...")
@click.option("--quick", is_flag=True, help="2 runs of each family rather than 40.")
@click.option(
    "--first-seed",
    type=click.IntRange(0, 2**31),
    default=0,
    show_default=True,
    help="Another gives other channels.",
)
@output.plot_option
@output.json_option
def goodput(
    families: tuple[str, ...], quick: bool, first_seed: int, plot: Path | None, as_json: bool
) -> None:
    """Score the default link policy against the best of ten published rivals."""
    result = measure(quick, families, first_seed)
    if as_json:
        output.print_json(result)
    else:
        show(result)
    if plot:
        from modemtune_host.bench.goodput_plot import draw

        draw(result["families"], plot)
