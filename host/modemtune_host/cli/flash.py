"""`modemtune flash`, and the port options that it shares with `modemtune hil`."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any, TypeVar

import click

from modemtune_host.board.roles import ROLES
from modemtune_host.cli import output

Command = TypeVar("Command", bound=Callable[..., Any])


def line_options(command: Command) -> Command:
    """Add the options that, with a port's name, make a `PortSettings(name, **line)`."""
    level = partial(click.option, type=click.BOOL, default=None, metavar="on|off")
    for option in (
        click.option(
            "--wait",
            "wait_s",
            type=click.FloatRange(0.5, 86_400),
            default=10.0,
            metavar="SECONDS",
            help="How long a busy or sleeping board gets to answer.  [default: 10]",
        ),
        level("--rts", help="The level of RTS, likewise."),
        level("--dtr", help="The level of DTR, which resets some boards.  [default: on]"),
        click.option(
            "--baud",
            type=click.IntRange(300, 12_000_000),
            default=115_200,
            metavar="RATE",
            help="The speed of the board's REPL.  [default: 115200]",
        ),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("scenario", required=False)
@click.option("--port", required=True, metavar="PORT", help="Any pyserial name or URL.")
@click.option(
    "--role",
    type=click.Choice(list(ROLES)),
    help="Send only what this role needs for SCENARIO.  [default: everything]",
)
@click.option(
    "--with",
    "also",
    multiple=True,
    metavar="MODULE",
    help="Add a module to the role, such as agent. May be repeated.",
)
@line_options
@click.option("--source", is_flag=True, help="Send source, for the board to compile.")
@output.json_option
def flash(
    scenario: str | None,
    port: str,
    role: str | None,
    also: tuple[str, ...],
    source: bool,
    as_json: bool,
    **line: Any,
) -> None:
    """Install the firmware on a MicroPython board.

    SCENARIO, a file or an example's name, becomes the module `modemtune.scenario`. The board's
    other files stay as they are, and its main.py is restarted.
    """
    if also and not role:
        raise click.UsageError("--with adds to a role: give --role too")

    from modemtune_host.board import flash as flashing
    from modemtune_host.board.repl import PortSettings

    flashed = flashing.flash(
        PortSettings(port, **line),
        say=partial(click.echo, err=True),
        role=role,
        also=[module.removeprefix("modemtune.") for module in also],
        source=source,
        restart=True,
        progress=output.progress,
        **(_board_settings(scenario) if scenario is not None else {}),
    )
    if as_json:
        output.print_json(asdict(flashed))
        return
    changes = flashed.changes
    click.echo(f"Board: {flashed.machine} on {flashed.port}")
    part = f" for a {role}" if role else ""
    click.echo(f"Firmware {flashed.digest}{part} is in {flashed.path}, as {flashed.target}.")
    if changes.sent or changes.removed:
        click.echo(f"Files sent: {len(changes.sent)}. Stale files removed: {len(changes.removed)}.")
    else:
        click.echo("Nothing needed sending.")
    if changes.kept:
        click.echo(f"Kept there, though not part of it: {', '.join(changes.kept)}")
    if flashed.store_problem:
        click.echo(f"The store will not save here by itself, since {flashed.store_problem}.")
        for disk in flashed.safe_disks:
            click.echo(f'This board has a safe place: Store("{disk}/link.state")')


def _board_settings(scenario: str) -> dict[str, Any]:
    from modemtune_host.scenario import LinkScenario, load

    loaded = load(scenario)
    if isinstance(loaded, LinkScenario):
        return {
            "name": loaded.name,
            "options": loaded.tuner_options,
            "schemes": loaded.schemes,
            "link": loaded.link_settings,
        }
    options = loaded.network.tuner_options()
    return {"name": loaded.name, "options": options, "link": loaded.board_settings}
