"""`modemtune irsa threshold` and `modemtune irsa search`."""

from pathlib import Path

import click

from modemtune_host.cli import output
from modemtune_host.cli.irsa import shared

COLUMNS = {
    "Distribution": shared.cell("distribution"),
    "Mean degree": shared.cell("mean_degree", ".3f"),
    "Threshold": shared.cell("threshold", ".4f"),
}


@click.command(context_settings={"show_default": True})
@click.argument(
    "distributions", nargs=-1, required=True, type=shared.distribution, metavar="DISTRIBUTION..."
)
@shared.mud_option
@shared.csv_option
@output.plot_option
@output.json_option
def threshold(
    distributions: tuple[dict[int, float], ...],
    mud: int,
    csv_path: Path | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Give the highest load at which an endless frame loses nothing.

    Write a DISTRIBUTION as 0.75x^2+0.25x^3 or as 2:75,3:25.
    """
    from modemtune_host.irsa.rows import threshold_row

    rows = [threshold_row(distribution, mud) for distribution in distributions]
    shared.report(rows, COLUMNS, as_json, csv_path)
    if plot:
        from modemtune_host.irsa import plots

        plots.thresholds(rows, plot)


@click.command(context_settings={"show_default": True})
@click.option(
    "--max-degree",
    "caps",
    type=shared.whole_numbers,
    default="8",
    metavar="LIST",
    help="Such as 8, 4,8,16 or 3:16.",
)
@click.option("--max-mean-degree", type=float, help="Cap the energy per packet.")
@click.option("--max-degree-2", default=1.0, help="Cap the share of degree 2, for a lower floor.")
@shared.mud_option
@shared.csv_option
@output.plot_option
@output.json_option
def search(
    caps: list[int],
    mud: int,
    csv_path: Path | None,
    plot: Path | None,
    as_json: bool,
    **limits: float,
) -> None:
    """Find the distribution with the highest threshold under a cap on degree."""
    from modemtune_host import irsa
    from modemtune_host.irsa.rows import threshold_row

    rows = []
    with output.progress("Searching", len(caps)) as advance:
        for cap in sorted(caps, reverse=True):  # one that is too high is refused first
            rows.append({"max_degree": cap} | threshold_row(irsa.search(cap, mud, **limits), mud))
            advance()
    rows.reverse()
    shared.report(rows, {"Cap": shared.cell("max_degree")} | COLUMNS, as_json, csv_path)
    if plot:
        from modemtune_host.irsa import plots

        plots.search(rows, plot)
