"""`modemtune bench speed`."""

from typing import Any

import click

from modemtune_host.cli import output


def measure(quick: bool) -> dict[str, Any]:
    from modemtune_host import irsa
    from modemtune_host.bench import speed as bench

    irsa.require_decoder()
    workloads, rows = bench.STANDARD | bench.OTHERS, []
    with output.progress("Timing the IRSA simulator", len(workloads) + 1) as advance:
        for name, model in workloads.items():
            rows.append(bench.compare(name, model, quick))
            advance()
        calls, scaling = bench.other_calls(quick), bench.scaling(quick)
    return {
        "workloads": rows,
        "mean_speed_up": bench.mean_speed_up(rows),
        "ns_per_packet": calls,
        "scaling": scaling,
    }


def show(result: dict[str, Any]) -> None:
    means, scaling = result["mean_speed_up"], result["scaling"]
    rows = [
        [
            row["workload"],
            f"{row['frames_per_second']:,.0f}",
            *(f"{ratio:.1f}x" for ratio in row["speed_up"].values()),
        ]
        for row in result["workloads"]
    ]
    rows.append(["Geometric mean of the first three", "", *(f"{m:.1f}x" for m in means.values())])
    title = "IRSA simulator on one thread, as a multiple of a textbook decoder in C"
    output.print_table(["Workload", "Frames/s", *means], rows, title)
    calls = [[name, f"{ns:.0f}"] for name, ns in result["ns_per_packet"].items()]
    output.print_table(["Call", "ns a packet"], calls, "Other receivers and calls, on 200 slots")
    click.echo(f"{scaling['threads']} threads run {scaling['speed_up']:.2f} times as fast as one.")


@click.command()
@click.option("--quick", is_flag=True, help="One short run of each workload rather than five.")
@output.json_option
def speed(quick: bool, as_json: bool) -> None:
    """Time the IRSA simulator beside a textbook decoder in C."""
    result = measure(quick)
    if as_json:
        output.print_json(result)
    else:
        show(result)
