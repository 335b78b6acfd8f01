"""The `modemtune` command. A command's file imports heavy libraries only when it runs."""

import io
import os
import sys
from importlib import import_module

import click

from modemtune import __version__
from modemtune_host.errors import ModemtuneError

COMMANDS = ("hil", "flash", "simulate", "irsa", "replay", "reproduce", "bench")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def modemtune() -> None:
    """Learn an underwater acoustic modem's best settings on its own microcontroller."""


def main() -> None:
    """Run a command, and report any failure that is not a bug as one line."""
    # The work is spread over processes and C threads, which BLAS's own threads would fight.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a pipe's encoding may lack "±"
    try:
        sys.exit(modemtune.main(standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        _fail("interrupted", 130)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except (ModemtuneError, ValueError) as error:
        _fail(str(error), 1)


def _fail(message: str, status: int) -> None:
    click.echo(f"modemtune: {' '.join(message.split())}", err=True)
    sys.exit(status)
