"""`modemtune bench node`."""

from statistics import geometric_mean
from typing import Any

import click

from modemtune_host.cli import output

PARTS = ("voyages", "streams", "codec2")
_TITLES = {"voyages": "a report after every packet", "streams": "packets back to back"}


def measure(quick: bool, parts: tuple[str, ...] = PARTS, runs: int | None = None) -> dict[str, Any]:
    from modemtune_host.bench import codec2, voyages

    seeds = range(runs or (2 if quick else 40))
    result: dict[str, Any] = {"runs": len(seeds)}
    for part in parts:
        if part == "codec2":
            with output.progress("Decoding", len(codec2.CELLS)) as advance:
                verdicts = codec2.decode(2 if quick else 24, advance)
            with output.progress("Running two nodes on codec2", 2 * len(seeds)) as advance:
                result[part] = {
                    pace: codec2.score(verdicts, pace == "streams", seeds, advance)
                    for pace in _TITLES
                }
            continue
        with output.progress(f"Running the {part}", len(voyages.FAMILIES) * len(seeds)) as advance:
            rows = [voyages.score(f, part == "streams", seeds, advance) for f in voyages.FAMILIES]
        result[part] = {"families": rows, "ratio": geometric_mean(row["ratio"] for row in rows)}
    return result


def show(result: dict[str, Any]) -> None:
    from modemtune_host.sim.compare import Estimate

    title = f"Share of an oracle's goodput through two nodes, {result['runs']} runs"
    for part in filter(result.get, _TITLES):
        rows = [
            [
                row["family"],
                *(f"{Estimate(**row[key]):.3f}" for key in ("default", "best_rival")),
                row["rival"],
                f"{row['overhead']['mean']:.0%}",
                f"{row['ratio']:.2f}",
            ]
            for row in result[part]["families"]
        ]
        header = ["Family", "Default", "Best rival", "Which", "Our overhead", "Regret ratio"]
        output.print_table(header, rows, f"{title}: {_TITLES[part]}")
        click.echo(f"Geometric mean of the regret ratios: {result[part]['ratio']:.2f}\n")
    for pace, policies in result.get("codec2", {}).items():
        rows = [
            [
                row["policy"],
                row["variant"],
                *(f"{Estimate(**row[key]):.3f}" for key in ("share", "our_lead")),
            ]
            for row in policies
        ]
        header = ["Policy", "At its best", "Share", "Our lead"]
        output.print_table(header, rows, f"{title}: codec2, {_TITLES[pace]}")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--runs", type=click.IntRange(1, 10_000), help="Of each family.  [default: 40]")
@click.option("--quick", is_flag=True, help="2 runs, and 2 decodings at each SNR rather than 24.")
@output.json_option
def node(parts: tuple[str, ...], runs: int | None, quick: bool, as_json: bool) -> None:
    """Score two nodes with no announcements, all overhead counted, against rivals."""
    result = measure(quick, parts or PARTS, runs)
    if as_json:
        output.print_json(result)
    else:
        show(result)
