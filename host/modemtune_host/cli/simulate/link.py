"""`modemtune simulate link`."""

from pathlib import Path

import click

from modemtune_host.cli import output
from modemtune_host.cli.simulate.study import Played, Point, study


@click.command()
@click.argument("source", metavar="[SCENARIO]", default="paper-link")
@output.policy_option(
    help="Policies to compare, module:Name for your own, or 'all'. The first is the"
    " report's subject.  [default: the scenario's, the paper's hybrid, the rivals, best-fixed]",
)
@output.runs_option
@click.option(
    "--packets",
    type=click.IntRange(1, 1_000_000),
    help="The most packets in a run.  [default: the scenario's]",
)
@click.option(
    "--both-ends",
    is_flag=True,
    help="Run the firmware's sender and receiver too, with the scenario's round trip, traffic,"
    " sleep and control losses.",
)
@output.seed_option
@output.json_option
@output.report_option
@study
def link(
    point: Point,
    policies: tuple[str, ...],
    runs: int,
    packets: int | None,
    both_ends: bool,
    seed: int,
    as_json: bool,
    report: Path | None,
) -> Played:
    """Compare link policies on a scenario file or a named example (by default, paper-link)."""
    from modemtune_host.reference.worth import assumption
    from modemtune_host.scenario import load_link
    from modemtune_host.sim.link import compare as link_compare

    scenario = load_link(point.source, point.changes)
    first, options = scenario.link(seed), scenario.tuner_options
    packets = packets or scenario.packets
    names = link_compare.select(policies, scenario.schemes, options.get("policy", "default"))
    seeds = [(seed + run) % 2**32 for run in range(runs)]
    if both_ends:
        from modemtune_host.cli.simulate.ends import simulate_ends

        return simulate_ends(scenario, names, seeds, packets, as_json, report, point.executor)
    with output.progress("Simulating", len(names) * runs) as advance:
        comparison = link_compare.compare(
            scenario.link, names, packets, seeds, options, advance, point.executor
        )
    subject = comparison.policies[names[0]]
    oracle = subject.optimum
    assumed = assumption(first.schemes)
    result = {"scenario": scenario.name, "runs": runs, "seed": seed, "packets": packets}
    result |= {"seconds": first.seconds or None, "unit": first.unit, "oracle": oracle}
    result |= {"assumption": assumed, "policies": link_compare.results(comparison, first)}
    if not as_json:
        extent = link_compare.extent(comparison, first)
        title = f"{scenario.name}: {len(first.schemes)} schemes, {extent}"
        output.print_table(*link_compare.table(comparison, first), title)
        if oracle:
            earns = format(oracle, link_compare.digits(first))
            favourite = first.names[subject.most_used[0]]
            click.echo(f"An oracle earns {earns} {first.unit}. ± is a 95% interval.")
            click.echo(f"The scheme that {names[0]} used most: {favourite}.")
            if assumed:
                click.echo(f"Assumed: {assumed}.")
        else:
            click.echo("Nothing gets through on this channel, with any scheme.")
    if report:
        from modemtune_host.sim.link.page import write_page

        with output.progress(f"Writing {report}", None):
            replay = link_compare.setup(scenario.link, names[0], packets, options, seed)
            write_page(report, scenario.name, comparison, first, replay)
    return Played(result, comparison)
