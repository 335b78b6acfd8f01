"""`modemtune irsa sweep`."""

import math
from contextlib import nullcontext
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from modemtune_host.cli import output
from modemtune_host.cli.irsa import shared

if TYPE_CHECKING:
    from modemtune_host.irsa import Capture

DEFAULT_LOADS = "0.1:1:0.1"
WHOLE_LIST: dict[str, Any] = {"type": shared.whole_numbers, "metavar": "LIST"}
TITLE = "{0[distribution]} in {0[slots]:,} slots"
COLUMNS: shared.Columns = {
    "Loss rate": shared.cell("loss_rate", ".2e"),
    "95% interval": "{0[loss_rate_low]:.2e} to {0[loss_rate_high]:.2e}".format,
    "Throughput": shared.cell("throughput", ".4f"),
    "Utility": shared.cell("utility", ".4f"),
    "Replicas": shared.cell("replicas_per_delivered", ".3g"),
}


@click.command(context_settings={"show_default": True})
@click.argument("distributions", nargs=-1, type=shared.distribution, metavar="[DISTRIBUTION]...")
@click.option("--slots", **WHOLE_LIST, default="200", help="Slots in a frame.")
@click.option(
    "--load",
    type=shared.numbers,
    metavar="LIST",
    help=f"Packets per slot, which sets the sources.  [default: {DEFAULT_LOADS}]",
)
@click.option("--sources", **WHOLE_LIST, help="In place of --load.")
@click.option("--packets", **WHOLE_LIST, default="1", help="Per source and frame.")
@click.option("--frames", type=int, help="Per point; with --precision, the most to take.")
@click.option("--precision", type=float, help="Stop when the loss rate is within this share.")
@click.option("--distinct-slots", is_flag=True, help="A source's packets avoid each other.")
@click.option("--activity", default=1.0, help="Probability that a source sends in a frame.")
@click.option("--fade", default=0.0, help="Probability that a replica vanishes.")
@click.option("--jam", default=0.0, help="Probability that a slot yields nothing.")
@click.option("--iterations", type=int, help="Cap the decoder's iterations.")
@click.option("--cancellation/--no-cancellation", default=True, help="Cancel decoded packets.")
@shared.mud_option
@click.option("--capture-db", type=float, help="Decode any replica whose SINR reaches this.")
@click.option("--snr-db", type=float, help="Mean SNR of a replica, for capture.")
@click.option("--residual", default=0.0, help="Share of power left by cancelling, for capture.")
@click.option("--rayleigh/--equal-powers", default=True, help="Received powers, for capture.")
@click.option("--threads", type=int, help="Per point.  [default: every core; 1 with --dask]")
@click.option("--dask", metavar="ADDRESS", help="Run on the Dask scheduler at this address.")
@output.seed_option
@shared.csv_option
@output.plot_option
@output.json_option
def sweep(
    distributions: tuple[dict[int, float], ...],
    slots: list[int],
    load: list[float] | None,
    sources: list[int] | None,
    packets: list[int],
    frames: int | None,
    precision: float | None,
    threads: int | None,
    dask: str | None,
    seed: int,
    csv_path: Path | None,
    plot: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Simulate every combination of distribution, slots, packets and load.

    Write a DISTRIBUTION as 0.75x^2+0.25x^3 or as 2:75,3:25; the default is
    0.5x^2+0.28x^3+0.22x^8. A LIST holds values and ranges, as in 0.1:0.8:0.1,0.85.
    """
    from modemtune_host import irsa
    from modemtune_host.irsa.model import sources_at
    from modemtune_host.irsa.rows import sweep_rows

    if load and sources:
        raise click.UsageError("give --load or --sources, not both")
    if not dask:
        irsa.require_decoder()
    options["capture"] = _capture(options)
    loads = load or shared.numbers(DEFAULT_LOADS)
    axes = distributions or [{2: 0.5, 3: 0.28, 8: 0.22}], slots, packets
    if math.prod(map(len, [*axes, sources or loads])) > shared.MAX_VALUES:
        raise click.UsageError(f"a sweep has at most {shared.MAX_VALUES:,} points")
    models = [
        irsa.Model(size, count, each, distribution, **options)
        for distribution, size, each in product(*axes)
        for count in sources or sources_at(loads, size, each, options["activity"])
    ]
    with (
        irsa.dask_executor(dask) if dask else nullcontext() as executor,
        output.progress("Simulating", len(models)) as advance,
    ):
        results = irsa.sweep(
            models, frames, seed, threads, precision=precision, executor=executor, progress=advance
        )
    rows = sweep_rows(results)
    if len(sources or loads) == 1 < len(packets):
        first, title = {"Packets": shared.cell("packets")}, TITLE
    else:
        first = {"Load": shared.cell("load", ".3f")}
        title = TITLE + (", {0[packets]} per source" if packets != [1] else "")
    shared.report(rows, first | COLUMNS, as_json, csv_path, title.format)
    if precision and (short := sum(result.precision > precision for result in results)):
        click.echo(
            f"{short} of {len(rows)} points fell short of the precision: raise --frames.", err=True
        )
    if plot:
        from modemtune_host.irsa import plots

        plots.sweep(rows, plot)


def _capture(options: dict[str, Any]) -> "Capture | None":
    """Take the capture options out of `options`."""
    from modemtune_host.irsa import Capture

    given = [options.pop(name) for name in ("snr_db", "capture_db", "residual", "rayleigh")]
    if given == [None, None, 0, True]:
        return None
    if None in given:
        raise click.UsageError("capture needs both --capture-db and --snr-db")
    return Capture(*given)
