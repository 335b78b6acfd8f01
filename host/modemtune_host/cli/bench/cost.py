"""`modemtune bench cost`."""

from typing import Any

import click

from modemtune_host.cli import output

_DECISIONS = 4_000
_TUNERS = {"link": "Link, 480 schemes", "table": "Link, 12 modes", "irsa": "IRSA, 225 strategies"}
_CONTENDERS = {"viper": "viper", "bytecode": "bytecode", "plain_ucb": "plain UCB"}


def measure(quick: bool, decisions: int = _DECISIONS) -> dict[str, Any]:
    from modemtune_host.bench import cost as bench
    from modemtune_host.bench import footprint, ulab_scan

    loads = {
        "link": bench.links(seeds=1 if quick else 2),
        "table": bench.tables(),
        "irsa": bench.networks(),
    }
    repeats = 3 if quick else 5
    with output.progress("Timing decisions", repeats * sum(map(len, loads.values()))) as advance:
        times = {kind: bench.times(loads[kind], repeats, advance) for kind in loads}
    changing = {kind: loads[kind][-1] for kind in loads}
    heap = {kind: footprint.heap(load.tuner) for kind, load in changing.items()}
    heap["agent"] = footprint.heap(footprint.AGENT, changing["link"].tuner, changing["irsa"].tuner)
    growth = {}
    with output.progress(
        f"Making {decisions:,} decisions on the 32-bit build", len(loads)
    ) as advance:
        for kind, load in changing.items():
            growth[kind] = footprint.growth(load, decisions)
            advance()
    return {
        "times": times,
        "scan": ulab_scan.times(changing["link"]),
        "heap": heap,
        "decisions": decisions,
        "heap_growth": growth,
        "flash_bytes": footprint.flash_bytes(),
    }


def show(result: dict[str, Any]) -> None:
    _show_times(result["times"])
    plain, vectorised = result["scan"]["bytecode_us"], result["scan"]["ulab_us"]
    click.echo(
        f"The link tuner's scan on the 32-bit build: {plain:.0f} µs as bytecode, "
        f"{vectorised:.0f} µs with ulab, {plain / vectorised:.1f} times faster.\n"
    )
    names = {**_TUNERS, "agent": "Agent with both"}
    rows = [
        [names[kind], *(f"{size / 1024:.1f}" for size in (*heap.values(), sum(heap.values())))]
        for kind, heap in result["heap"].items()
    ]
    output.print_table(["", "Code", "Data", "Both"], rows, "Heap on the 32-bit build, KB")
    for kind, grown in result["heap_growth"].items():
        click.echo(
            f"{_TUNERS[kind]}: {result['decisions']:,} decisions with the heap locked, "
            f"and it grew by {grown} bytes."
        )
    click.echo()
    rows = [[target, f"{size / 1024:.1f}"] for target, size in result["flash_bytes"].items()]
    output.print_table(["Build", "KB"], rows, "All of the firmware's files")


def _show_times(times: dict[str, Any]) -> None:
    rows = [
        [
            f"{_TUNERS[kind]}: {_CONTENDERS[name]}",
            *(
                f"{spent[figure]:,.1f} ({spent[figure] / contenders['plain_ucb']['mean_us']:.2f})"
                for figure in ("mean_us", "p999_us", "max_us", "start_us")
            ),
        ]
        for kind, contenders in times.items()
        for name, spent in contenders.items()
    ]
    title = "choose + observe on MicroPython's unix port, in µs (and in plain UCB's mean steps)"
    output.print_table(["", "Mean", "99.9th percentile", "Slowest", "Start-up"], rows, title)


@click.command()
@click.option("--quick", is_flag=True, help="Fewer channels, timed 3 times rather than 5.")
@click.option(
    "--decisions",
    type=click.IntRange(1, 10**9),
    default=_DECISIONS,
    show_default=True,
    help="How many each tuner makes with the heap locked. A million take some 20 minutes.",
)
@output.json_option
def cost(quick: bool, decisions: int, as_json: bool) -> None:
    """Measure a decision's time and memory on MicroPython, beside a plain floating-point UCB."""
    result = measure(quick, decisions)
    if as_json:
        output.print_json(result)
    else:
        show(result)
