"""`modemtune bench regret`."""

from collections.abc import Sequence
from typing import Any

import click

from modemtune_host.cli import output


def measure(
    quick: bool, networks: Sequence[str] = (), first_seed: int = 0, own: Sequence[str] = ()
) -> dict[str, Any]:
    from modemtune_host.bench import regret as bench
    from modemtune_host.irsa import require_decoder
    from modemtune_host.names.spelling import unknown
    from modemtune_host.sim.irsa.families import FAMILIES

    for network in networks:
        if network not in bench.NETWORKS:
            raise unknown("network", network, bench.NETWORKS)
    require_decoder()
    chosen = list(
        dict.fromkeys(networks or (bench.GROUPS["standard"] if quick else bench.NETWORKS))
    )
    seeds = range(first_seed, first_seed + (4 if quick else 20))
    total = len(chosen) * (len(bench.POLICIES) + len(own)) * len(seeds)
    with output.progress("Scoring IRSA policies", total) as advance:
        rows = [bench.score(network, seeds, advance, own) for network in chosen]
    families = [] if networks else list(FAMILIES)
    drawn = range(first_seed, first_seed + (2 if quick else 40))
    with output.progress("Playing random networks", len(families)) as advance:
        settling = []
        for family in families:
            settling.append(bench.settling(family, drawn))
            advance()
    return {
        "runs": len(seeds),
        "first_seed": first_seed,
        "policies": list(own),
        "networks": rows,
        **bench.summarised(rows),
        "drawn": len(drawn),
        "settling": settling,
    }


def show(result: dict[str, Any]) -> None:
    from modemtune_host.sim.compare import Estimate

    rows = [
        [
            row["network"],
            f"{Estimate(**row['regrets']['default']):.1f}",
            row["best_rival"],
            f"{Estimate(**row['regrets'][row['best_rival']]):.1f}",
            f"{row['regret_ratio']:.2f}",
            *(f"{Estimate(**row['regrets'][name]):.1f}" for name in result["policies"]),
        ]
        for row in result["networks"]
    ]
    header = ["Network", "Default", "Best rival", "Its regret", "Regret ratio", *result["policies"]]
    output.print_table(header, rows, f"Utility lost over 1,000 frames, {result['runs']} runs")
    click.echo("A ratio is (the rival's regret + 1) / (the default's + 1).")
    for group, ratio in result["ratio"].items():
        median = result["median_ratio"][group]
        click.echo(f"Ratios, {group}: median {median:.2f}, geometric mean {ratio:.2f}")
    if result["settling"]:
        rows = [
            [
                row["family"],
                f"{row['mean']:.1%}",
                f"{row['worst']:.1%}",
                str(len(row["seeds_below"])),
            ]
            for row in result["settling"]
        ]
        title = (
            f"Share of the best that the default ends on, {result['drawn']} random networks each"
        )
        output.print_table(["Family", "Mean", "Worst", "Below 95%"], rows, title)


@click.command()
@click.argument("networks", nargs=-1, metavar="[NETWORK]...")
@click.option("--quick", is_flag=True, help="4 runs rather than 20, on the standard networks.")
@click.option(
    "--first-seed",
    type=click.IntRange(0, 2**31),
    default=0,
    show_default=True,
    help="Another gives other frames.",
)
@output.policy_option(help="Policies of your own to show too, as module:Name.")
@output.json_option
def regret(
    networks: tuple[str, ...],
    quick: bool,
    first_seed: int,
    policies: tuple[str, ...],
    as_json: bool,
) -> None:
    """Score the default IRSA policy against the best of the paper's four.

    With no NETWORK, also see where it ends on random networks with every kind of receiver.
    """
    own = [name.strip() for text in policies for name in text.split(",")]
    result = measure(quick, networks, first_seed, own)
    if as_json:
        output.print_json(result)
    else:
        show(result)
