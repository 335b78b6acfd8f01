"""`modemtune replay`."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from modemtune_host.cli import output

if TYPE_CHECKING:
    from modemtune_host.replay import Log


@click.command()
@click.argument("paths", metavar="LOG...", nargs=-1, required=True, type=output.EXISTING_FILE)
@click.option(
    "--scenario", metavar="FILE.toml", help="The modem's schemes, objective and feedback."
)
@output.policy_option(help="Policies to replay, or 'all'.  [default: all but the +model ones]")
@click.option(
    "--runs", type=click.IntRange(4, 200), help="Runs of each policy.  [default: 12 to 32]"
)
@click.option(
    "--packets",
    type=click.IntRange(min=30),
    help="Packets in one run.  [default: the whole log, unless it is long]",
)
@click.option(
    "--state",
    type=output.NewFile(".state"),
    metavar="FILE.state",
    help="Save a tuner that has seen the logs.",
)
@output.report_option
@output.seed_option
@output.json_option
def replay(
    paths: tuple[Path, ...],
    scenario: str | None,
    policies: tuple[str, ...],
    runs: int | None,
    packets: int | None,
    state: Path | None,
    report: Path | None,
    seed: int,
    as_json: bool,
) -> None:
    """Estimate what each policy would have earned on a logged trial.

    A LOG is a CSV file with one row for each packet, and the columns time_s, delivered, and
    rate_bps or scheme.
    """
    from modemtune_host import replay as replays
    from modemtune_host.replay.evaluate import USUAL_POLICIES
    from modemtune_host.scenario import load_link
    from modemtune_host.sim.link_compare import BEST_FIXED, select

    files = [
        path.resolve() for path in (*paths, scenario and Path(scenario), state, report) if path
    ]
    for file in files:
        if files.count(file) > 1:
            raise ValueError(
                f"{file.name} is named twice; each input and output needs its own file"
            )
    modem = load_link(scenario) if scenario else None
    logs = [replays.read_log(path, modem) for path in paths]
    plans = [replays.Plan.of(log, seed, runs, packets) for log in logs]
    tuner = replays.taught_tuner(logs, seed) if state else None
    asked = select(policies or USUAL_POLICIES, logs[0].modem.schemes)
    names = [name for name in asked if name != BEST_FIXED]  # which every replay includes
    with output.progress("Replaying", len(names) * sum(plan.runs for plan in plans)) as advance:
        results = [
            replays.evaluate(log, plan, names, seed, advance)
            for log, plan in zip(logs, plans, strict=True)
        ]
    summaries = [replays.summarise(result) for result in results]
    combined = replays.combine(summaries)
    if as_json:
        output.print_json({"logs": summaries, "combined": combined})
    else:
        _show(summaries, combined)
    if state and tuner:
        state.write_bytes(tuner.save())
        click.echo(f"Wrote {state}, for {_schemes(logs[0], scenario)}", err=True)
    if report:
        from modemtune_host.replay.page import write_report

        write_report(report, results, summaries, combined)
        click.echo(f"Wrote {report}", err=True)


def _schemes(log: "Log", scenario: str | None) -> str:
    """Name the table that a board must hold to open the state."""
    schemes = log.modem.schemes
    if scenario:
        return f"the schemes of {scenario}"
    return f"rate_table({[schemes.rate(scheme) for scheme in range(len(schemes))]})"


def _show(summaries: list[dict[str, Any]], combined: dict[str, Any] | None) -> None:
    from modemtune_host.replay import tabulate

    for summary in summaries:
        title = (
            f"{summary['log']}: {summary['packets']:,} packets in {summary['duration_s']:,.0f} s"
        )
        output.print_table(*tabulate.schemes(summary), title)
        if summary["best_fixed"]:
            output.print_table(*tabulate.policies(summary, narrow=True))
        for note in filter(None, [tabulate.headline(summary), *summary["notes"]]):
            click.echo(textwrap.fill(note, 80, subsequent_indent="  "))
        if len(summaries) > 1:
            click.echo()
    if len(summaries) > 1 and combined:
        output.print_table(*tabulate.policies(combined), "All logs, weighted by their packets")
        if "default" in combined["policies"]:
            output.print_table(*tabulate.logs(summaries, combined), "Log by log")
