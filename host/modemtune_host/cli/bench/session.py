"""`modemtune bench session`."""

from typing import Any

import click

from modemtune_host.cli import output


def measure(quick: bool) -> dict[str, Any]:
    from modemtune_host.bench import session as bench

    seeds = range(2 if quick else 40)
    with output.progress("Running both ends", len(bench.FAMILIES) * len(seeds)) as advance:
        rows = [bench.score(family, seeds, advance) for family in bench.FAMILIES]
    return {
        "runs": len(seeds),
        "duration_ms": bench.DURATION_MS,
        "round_trip_ms": bench.ROUND_TRIP_MS,
        "control_loss": bench.CONTROL_LOSS,
        "families": rows,
    }


def show(result: dict[str, Any]) -> None:
    from modemtune_host.sim.compare import Estimate

    shares = {"default": "Default", "best_fixed": "Best fixed", "g_ors": "G-ORS", "lead": "Lead"}
    rows = [
        [
            row["family"],
            f"{row['goodput_bps']['mean']:,.0f}",
            f"{row['overhead']['mean']:.0%}",
            *(f"{Estimate(**row[key]):.3f}" for key in shares),
            f"{row['rival']}, {_batches(row['rival_batches_ms'])}",
        ]
        for row in result["families"]
    ]
    title = (
        f"Share of an oracle's goodput over {result['duration_ms'] // 60_000} minutes, with a "
        f"{result['round_trip_ms'] / 1000:g} s round trip and {result['control_loss']:.0%} of "
        f"control messages lost, {result['runs']} runs"
    )
    header = ["Family", "bit/s", "Waiting", *shares.values(), "G-ORS at its best"]
    output.print_table(header, rows, title)
    click.echo("The oracle sends no control messages. The fixed scheme is picked in hindsight.")


def _batches(lengths_ms: tuple[int, int] | None) -> str:
    if not lengths_ms:
        return "our batches"
    probe_s, leader_s = (ms // 1000 for ms in lengths_ms)
    return f"{f'{probe_s} s' if probe_s else '1 packet'} / {leader_s} s"


@click.command()
@click.option("--quick", is_flag=True, help="2 runs of each family rather than 40.")
@output.json_option
def session(quick: bool, as_json: bool) -> None:
    """Score a sender and a receiver, control messages counted, against G-ORS."""
    result = measure(quick)
    if as_json:
        output.print_json(result)
    else:
        show(result)
