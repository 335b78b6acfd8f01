"""`modemtune simulate link --both-ends`."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import click

from modemtune_host.cli import output
from modemtune_host.cli.simulate.study import Played
from modemtune_host.reference.worth import assumption
from modemtune_host.scenario import LinkScenario
from modemtune_host.sim.ends import compare as ends
from modemtune_host.sim.link.channels import Link

_KEY = (
    "The oracle knows the channel, so it always sends the best scheme and needs no control"
    " messages. Overhead is time spent on them; time between bursts is not counted. Energy is both"
    " ends' sending and the sender's listening. ± is a 95% interval."
)


def simulate_ends(
    scenario: LinkScenario,
    policies: Sequence[str],
    seeds: Sequence[int],
    packets: int,
    as_json: bool,
    report: Path | None,
    executor: Executor | None,
) -> Played:
    deployment, options = scenario.deployment, scenario.tuner_options
    links = partial(_link, scenario, packets)
    with output.progress("Simulating", len(policies) * len(seeds)) as advance:
        runs = ends.compare(links, deployment, policies, seeds, options, advance, executor)
    rows = [{"policy": policy, **ends.summary(its)} for policy, its in runs.items()]
    seconds = ends.duration_ms(links(seeds[0])) / 1000
    powers = {scenario.schemes.mode(scheme)[2] for scheme in range(len(scenario.schemes))}
    assumed = [assumption(scenario.schemes), "every mode draws 1 W" * (powers == {1000})]
    assumptions = "; ".join(filter(None, assumed))
    protocol = "with announcements" if deployment.announces else "with no announcements"
    title = f"{scenario.name}: both ends {protocol}, {len(seeds)} x {seconds:,.0f} s"
    title += f" or {packets:,} packets" * (packets < scenario.packets)
    key = f"{_KEY} Assumed: {assumptions}." if assumptions else _KEY
    result = {"scenario": scenario.name, "runs": len(seeds), "seed": seeds[0], "seconds": seconds}
    result |= {"link": asdict(deployment), "assumption": assumptions, "policies": rows}
    if not as_json:
        output.print_table(*ends.table(rows), title)
        click.echo(key)
    if report:
        from modemtune_host.report import table, write_page

        write_page(report, title, [table("Policies", *ends.table(rows), key)], "Simulated.")
    by_run = [
        {"policy": policy, "seed": seed, **ends.figures(run)}
        for policy, its in runs.items()
        for seed, run in zip(seeds, its, strict=True)
    ]
    return Played(result, by_run)


def _link(scenario: LinkScenario, packets: int, seed: int) -> Link:
    link = scenario.link(seed)
    return replace(link, most_packets=packets) if packets < scenario.packets else link
