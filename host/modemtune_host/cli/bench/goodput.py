"""`modemtune bench goodput`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from modemtune_host.cli import output

_RUNS = 40


def measure(
    quick: bool,
    families: Sequence[str] = (),
    first_seed: int = 0,
    runs: int = _RUNS,
    policies: Sequence[str] = (),
) -> dict[str, Any]:
    from modemtune_host.bench import goodput as bench
    from modemtune_host.names.spelling import listed
    from modemtune_host.sim.link import catalogue
    from modemtune_host.sim.rivals import NAMES

    own = listed("policy", policies, NAMES, NAMES, own=True)
    chosen = catalogue.named(families or catalogue.HEADLINE)
    seeds = range(first_seed, first_seed + (2 if quick else runs))
    total = sum(len(bench.policies(family, own)) for family in chosen) * len(seeds)
    with output.progress("Scoring link policies", total) as advance:
        rows = [bench.score(family, seeds, advance, own) for family in chosen]
    means = bench.mean_ratios(rows)
    return {
        "runs": len(seeds),
        "first_seed": first_seed,
        "families": rows,
        "mean_ratios": means,
        "policies": own,
    }


def show(result: dict[str, Any]) -> None:
    from modemtune_host.sim.compare import Estimate

    def share(row: dict[str, Any], policy: str) -> str:
        return f"{Estimate(**row['shares'][policy]):.3f}" if policy in row["shares"] else "-"

    rows = [
        [
            row["family"],
            share(row, "default"),
            row["best_rival"],
            share(row, row["best_rival"]),
            f"{row['regret_ratio']:.2f}",
            *(share(row, name) for name in result["policies"]),
        ]
        for row in result["families"]
    ]
    header = ["Family", "Default", "Best rival", "Its share", "Regret ratio", *result["policies"]]
    output.print_table(header, rows, f"Share of an oracle's goodput, {result['runs']} runs")
    for group, ratio in result["mean_ratios"].items():
        click.echo(f"Geometric mean of the ratios, {group}: {ratio:.2f}")


@click.command()
@click.argument("families", nargs=-1, metavar="[FAMILY]...")
@click.option("--quick", is_flag=True, help="2 runs of each family.")
@click.option("--runs", type=click.IntRange(1, 100_000), default=_RUNS, show_default=True)
@click.option(
    "--first-seed",
    type=click.IntRange(0, 2**31),
    default=0,
    show_default=True,
    help="Another gives other channels.",
)
@output.policy_option(help="More policies to show, such as module:Name for your own.")
@output.plot_option
@output.json_option
def goodput(
    families: tuple[str, ...],
    quick: bool,
    runs: int,
    first_seed: int,
    policies: tuple[str, ...],
    plot: Path | None,
    as_json: bool,
) -> None:
    """Score the default link policy against the best of the published rivals.

    A FAMILY may be a whole group: voyages, standard or unseen, which are the default; or
    hard-voyages, further, halved, rough or all.
    """
    result = measure(quick, families, first_seed, runs, policies)
    if as_json:
        output.print_json(result)
    else:
        show(result)
    if plot:
        from modemtune_host.bench.goodput_plot import draw

        draw(result["families"], plot)
