"""`modemtune hil`."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import click

from modemtune_host.cli import output
from modemtune_host.cli.flash import line_options

_LABEL_WIDTH = 14


@click.command()
@click.argument("scenario", required=False)
@click.option(
    "--port", metavar="PORT", help="Any pyserial name or URL.  [default: a virtual board]"
)
@line_options
@click.option(
    "--no-flash", is_flag=True, help="Use the agent that is running on the port, as on a UART."
)
@click.option(
    "--table",
    type=output.EXISTING_FILE,
    help="Run the link tuner on measurements: columns rate_bps and delivery_ratio, "
    "and optionally scheme and range_m.",
)
@click.option("--range", "range_m", type=float, metavar="METRES", help="The table's rows to use.")
@click.option(
    "--steps",
    type=click.IntRange(1, 1_000_000),
    help="Packets or frames for each tuner.  [default: the scenario's, or 1000]",
)
@click.option(
    "--modem",
    type=click.Choice(["micromodem", "popoto", "codec2"], case_sensitive=False),
    help="Run the example nodes on two virtual boards, through this emulated modem.",
)
@click.option(
    "--recording",
    type=output.EXISTING_FILE,
    help="With --modem codec2: impulse responses in the uwa-channels format.",
)
@output.seed_option
@output.json_option
@output.report_option
def hil(
    scenario: str | None,
    port: str | None,
    no_flash: bool,
    table: Path | None,
    range_m: float | None,
    steps: int | None,
    modem: str | None,
    recording: Path | None,
    seed: int,
    as_json: bool,
    report: Path | None,
    **line: Any,
) -> None:
    """Flash a board and run the tuners on it, checking each decision.

    Both tuners run in their papers' set-ups, unless SCENARIO (a file or an example's name) or
    --table gives another. The first decision that differs from CPython's is an error.
    """
    if recording and modem != "codec2":
        raise click.UsageError("--recording is for waveforms: give --modem codec2 too")
    if modem:
        if port is not None or no_flash or table or range_m is not None or steps:
            raise click.UsageError(
                "--modem has its own boards and channel: leave out --port, --no-flash, --table,"
                " --range and --steps"
            )
        from modemtune_host.cli.hil_modem import rehearse

        rehearse(modem, scenario, recording, seed, as_json, report)
        return
    if scenario is not None and table:
        raise click.UsageError("give a scenario or --table, not both")
    if range_m is not None and not table:
        raise click.UsageError("--range picks rows of a table: give --table too")
    if no_flash and port is None:
        raise click.UsageError("--no-flash needs --port, since the virtual board starts blank")
    if port == "":
        raise click.UsageError("--port is empty: name a port, or leave it out")

    from modemtune_host.board.repl import PortSettings
    from modemtune_host.hil import jobs, rig, wording

    work: list[jobs.Job]
    if table:
        work = [jobs.of_table(table, range_m, steps, seed)]
    elif scenario is not None:
        work = [jobs.of_scenario(scenario, steps, seed)]
    else:
        work = jobs.papers(steps, seed)
    say = partial(click.echo, err=True)
    work = jobs.runnable(work, say)
    settings = PortSettings(port, **line) if port else None
    if settings and no_flash:
        session = rig.joined(settings, say)
    else:
        session = rig.borrowed(settings, say, output.progress, line["baud"])

    runs: list[jobs.Run] = []
    exchanges = set()
    with session as prepare:
        for job in work:
            board, client = prepare(job.firmware)
            exchanges.add(client.exchange)
            if not (as_json or runs):
                click.echo(f"{wording.describe_board(board)}\n")
            runs.append(job.run(client, output.progress))
            if not as_json:
                _show(*wording.describe(runs[-1]))
    serial = {name: sum(getattr(e, name) for e in exchanges) for name in ("lines", "repeats")}
    if as_json:
        results = {run.kind: run.summary() for run in runs}
        output.print_json({"board": asdict(board), "seed": seed, **results, "serial": serial})
    else:
        click.secho(wording.verdict(runs), fg="green")
        if serial["repeats"] > serial["lines"] // 20:
            click.echo("It took {repeats:,} repeats to carry {lines:,} lines.".format(**serial))
    if report:
        from modemtune_host.hil.page import write_page

        with output.progress(f"Writing {report}", None):
            write_page(report, board, runs)


def _show(title: str, rows: dict[str, str]) -> None:
    click.secho(title, bold=True)
    for label, text in rows.items():
        click.echo(f"  {label}".ljust(_LABEL_WIDTH) + text.replace("\n", "\n" + " " * _LABEL_WIDTH))
    click.echo()
