"""`modemtune replay`."""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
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
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="COLUMN=NAME",
    help="What the log calls a column, as in time_s=Clock. With no NAME, it is ignored.",
)
@output.policy_option(
    help="Policies to show, module:Name for your own, or 'all'."
    "  [default: ours, and the best of the others]"
)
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
    help="Save a tuner that has seen the logs; one for each link.",
)
@click.option(
    "--save-scenario",
    "saved",
    type=output.NewFile(".toml"),
    metavar="FILE.toml",
    help="Save the modem and its channel, for simulate and hil; one for each log and link.",
)
@output.report_option
@output.seed_option
@output.json_option
def replay(
    paths: tuple[Path, ...],
    scenario: str | None,
    columns: tuple[str, ...],
    policies: tuple[str, ...],
    runs: int | None,
    packets: int | None,
    state: Path | None,
    saved: Path | None,
    report: Path | None,
    seed: int,
    as_json: bool,
) -> None:
    """Estimate what each policy would have earned on a logged trial.

    A LOG is a Micromodem's NMEA log, or a table (CSV, JSON or a workbook) with the columns time_s,
    delivered, and rate_bps or scheme. It may also have sent, snr_db, source and destination.
    """
    from modemtune_host import replay as replays
    from modemtune_host.replay.evaluate import USUAL_POLICIES
    from modemtune_host.replay.save import scenario_text
    from modemtune_host.scenario import load_link
    from modemtune_host.sim import rivals
    from modemtune_host.sim.link.compare import BEST_FIXED, select

    inputs = [*paths, *([Path(scenario)] if scenario else [])]
    _refuse_repeats(inputs)
    logs = replays.read_logs(paths, load_link(scenario) if scenario else None, _renamed(columns))
    rows: Counter[str] = Counter()
    links: dict[str, list[Log]] = defaultdict(list)
    for log in logs:
        rows[log.file] += len(log)
        links[log.link].append(log)
    states = _one_each(state, list(links))
    stems = [f"{_short_name(log.file, rows)} {log.link}" for log in logs]
    scenarios = _one_each(saved, stems)
    _refuse_repeats([*inputs, *states, *scenarios, *([report] if report else [])])

    plans = [replays.Plan.of(log, seed, runs, packets, len(log) / rows[log.file]) for log in logs]
    tuners = [replays.taught_tuner(link, seed) for link in links.values()] if state else []
    schemes = logs[0].blank.schemes
    asked = select(policies or [n for n in USUAL_POLICIES if rivals.suits(n, schemes)], schemes)
    names = [name for name in asked if name != BEST_FIXED]  # which every replay includes
    with output.progress("Replaying", len(names) * sum(plan.runs for plan in plans)) as advance:
        results = replays.evaluate_all(logs, plans, names, seed, advance)
    summaries = [replays.summarise(result, brief=not policies) for result in results]
    combined = replays.combine(summaries)
    if as_json:
        output.print_json({"logs": summaries, "combined": combined})
    else:
        _show(summaries, combined, brief=not policies)
    for path, tuner, link in zip(states, tuners, links.values(), strict=False):
        path.write_bytes(tuner.save())
        click.echo(f"Wrote {path}, for {_schemes(link[0], scenario)}", err=True)
    if report:
        from modemtune_host.replay.page import write_report

        write_report(report, results, summaries, combined)
        click.echo(f"Wrote {report}", err=True)
    for path, result in zip(scenarios, results, strict=False):
        if result.typical:
            path.write_text(scenario_text(result), encoding="utf-8")
            click.echo(f"Wrote {path}", err=True)
    if saved and (lacking := [result.log.name for result in results if not result.typical]):
        raise ValueError(f"with no estimate, there is no channel to save for {'; '.join(lacking)}")


def _renamed(columns: Sequence[str]) -> dict[str, str]:
    for text in columns:
        if "=" not in text:
            raise click.UsageError(f"--column {text}: write it as COLUMN=NAME, as in time_s=Clock")
    return dict(text.split("=", 1) for text in columns)


def _short_name(file: str, files: Collection[str]) -> str:
    """Return as little of a file's path as tells it from the others."""
    if len(files) == 1:
        return ""
    is_alone = sum(Path(other).stem == Path(file).stem for other in files) == 1
    return Path(file).stem if is_alone else file


def _one_each(path: Path | None, names: Sequence[str]) -> list[Path]:
    """Return the file for one name, or files such as link-A-to-B.state for several."""
    if not path or len(names) == 1:
        return [path] if path else []
    stems = ("-".join([path.stem, *re.findall(r"\w+", name)]) for name in names)
    return [
        output.NewFile(".state", ".toml").convert(str(path.with_stem(s)), None, None) for s in stems
    ]


def _refuse_repeats(files: Sequence[Path]) -> None:
    [(file, count)] = Counter(file.resolve() for file in files).most_common(1)
    if count > 1:
        raise ValueError(f"{file.name} is named twice; each input and output needs its own file")


def _schemes(log: "Log", scenario: str | None) -> str:
    """Name the table that a board must hold to open the state."""
    return f"the schemes of {scenario}" if scenario else f"rate_table({log.modem.listed.rates})"


def _show(summaries: list[dict[str, Any]], combined: dict[str, Any] | None, brief: bool) -> None:
    from modemtune_host.replay import deciding, tabulate

    for summary in summaries:
        title = (
            f"{summary['log']}: {summary['packets']:,} packets in {summary['duration_s']:,.0f} s"
        )
        output.print_table(*tabulate.schemes(summary), title)
        if summary["best_fixed"]:
            output.print_table(*tabulate.policies(summary, True, deciding(summary) * brief))
        for note in filter(None, [tabulate.headline(summary), *summary["notes"]]):
            click.echo(textwrap.fill(note, 80, subsequent_indent="  "))
        if len(summaries) > 1:
            click.echo()
    if len(summaries) > 1 and combined:
        table = tabulate.policies(combined, only=deciding(combined) * brief)
        output.print_table(*table, "All logs together")
        if "default" in combined["policies"]:
            output.print_table(*tabulate.logs(summaries, combined), "Log by log")
