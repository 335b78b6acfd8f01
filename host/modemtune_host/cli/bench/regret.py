"""`modemtune bench regret`."""

from collections.abc import Sequence
from typing import Any

import click

from modemtune_host.cli import output


def measure(quick: bool, networks: Sequence[str] = (), first_seed: int = 0) -> dict[str, Any]:
    from modemtune_host.bench import regret as bench
    from modemtune_host.spelling import unknown

    for network in networks:
        if network not in bench.NETWORKS:
            raise unknown("network", network, bench.NETWORKS)
    chosen = list(
        dict.fromkeys(networks or (bench.GROUPS["standard"] if quick else bench.NETWORKS))
    )
    seeds = range(first_seed, first_seed + (4 if quick else 40))
    total = len(chosen) * len(bench.POLICIES) * len(seeds)
    with output.progress("Scoring IRSA policies", total) as advance:
        rows = [bench.score(network, seeds, advance) for network in chosen]
    means = bench.mean_ratios(rows)
    return {"runs": len(seeds), "first_seed": first_seed, "networks": rows, "ratio": means}


def show(result: dict[str, Any]) -> None:
    from modemtune_host.sim.compare import Estimate

    rows = [
        [
            row["network"],
            f"{Estimate(**row['regrets']['default']):.1f}",
            row["best_rival"],
            f"{Estimate(**row['regrets'][row['best_rival']]):.1f}",
            f"{row['regret_ratio']:.2f}",
        ]
        for row in result["networks"]
    ]
    header = ["Network", "Default", "Best rival", "Its regret", "Regret ratio"]
    output.print_table(header, rows, f"Utility lost over 1,000 frames, {result['runs']} runs")
    click.echo("A ratio is (the rival's regret + 1) / (the default's + 1), counted as 6 at most.")
    for group, ratio in result["ratio"].items():
        click.echo(f"Geometric mean of the ratios, {group}: {ratio:.2f}")


@click.command()
@click.argument("networks", nargs=-1, metavar="[NETWORK]...")
@click.option("--quick", is_flag=True, help="4 runs rather than 40, on the standard networks.")
@click.option(
    "--first-seed",
    type=click.IntRange(0, 2**31),
    default=0,
    show_default=True,
    help="Another gives other frames.",
)
@output.json_option
def regret(networks: tuple[str, ...], quick: bool, first_seed: int, as_json: bool) -> None:
    """Score the default IRSA policy against the best of the paper's four."""
    result = measure(quick, networks, first_seed)
    if as_json:
        output.print_json(result)
    else:
        show(result)
