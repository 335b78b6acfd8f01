"""`modemtune simulate irsa`."""

from dataclasses import replace
from pathlib import Path

import click

from modemtune_host.cli import output
from modemtune_host.cli.simulate.study import Played, Point, study


@click.command()
@click.argument("source", metavar="[SCENARIO]", default="paper-irsa")
@output.policy_option(
    help="Policies to compare, or module:Name for your own."
    " The first is the report's subject.  [default: all]",
)
@output.runs_option
@click.option(
    "--frames",
    type=click.IntRange(1, 1_000_000),
    help="Frames in a run, shared among the phases.  [default: the scenario's]",
)
@output.seed_option
@output.json_option
@output.report_option
@study
def irsa(
    point: Point,
    policies: tuple[str, ...],
    runs: int,
    frames: int | None,
    seed: int,
    as_json: bool,
    report: Path | None,
) -> Played:
    """Compare IRSA policies on a scenario file or a named example (by default, paper-irsa)."""
    from modemtune.irsa import POLICIES
    from modemtune_host.irsa import require_decoder
    from modemtune_host.names.spelling import listed
    from modemtune_host.scenario import load_irsa
    from modemtune_host.sim.irsa import compare as irsa_compare

    scenario = load_irsa(point.source, point.changes)
    network = replace(scenario.network, frames=frames) if frames else scenario.network
    names = listed("policy", policies, POLICIES, POLICIES, own=True) or POLICIES
    require_decoder()
    with output.progress("Simulating", len(names) * runs) as advance:
        comparison = irsa_compare.compare(network, names, runs, seed, advance, point.executor)
    optima = irsa_compare.optima(network)
    result = {"scenario": scenario.name, "runs": runs, "frames": network.frames, "seed": seed}
    result |= {"best": optima, "policies": irsa_compare.results(comparison, network)}
    if not as_json:
        title = f"{scenario.name}: {network.slots:,} slots, {runs} x {network.frames:,} frames"
        output.print_table(*irsa_compare.table(comparison, network), title)
        click.echo("Regret is the utility lost over a whole run. ± is a 95% interval.")
        for number, best in enumerate(optima, 1):
            phase = f" in phase {number}" if len(optima) > 1 else ""
            click.echo(f"The best strategy{phase}: {best['name']}, earning {best['utility']:.3f}.")
    if report:
        from modemtune_host.sim.irsa.page import write_page

        with output.progress(f"Writing {report}", None):
            write_page(report, scenario.name, comparison, network)
    return Played(result, comparison)
