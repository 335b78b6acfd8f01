"""The `modemtune` command. A command's file imports heavy libraries only when it runs."""

import io
import os
import re
import site
import sys
import traceback
from importlib import import_module
from itertools import dropwhile
from pathlib import Path

import click

from modemtune import __path__ as firmware_path
from modemtune import __version__
from modemtune_host import __path__ as host_path
from modemtune_host.errors import ModemtuneError

COMMANDS = ("hil", "flash", "simulate", "irsa", "replay", "reproduce", "bench")
_OUR_FOLDERS = [Path(folder) for folder in (*firmware_path, *host_path)]
_FRAME = re.compile(r'^  File "(.*)", line .*\n(?:    (\w*))?', re.MULTILINE)
_BUG = 70  # EX_SOFTWARE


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
    """Run a command. Report a bug with its traceback, and any other failure as one line."""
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
    except Exception as error:
        if isinstance(error, ModemtuneError) or _is_refusal(error):
            _fail(str(error), 1)
        traceback.print_exc()
        if file := _file_of_the_user(error):
            _fail(f"this error came from your own code, in {file}", 1)
        _fail("this is a bug in modemtune, not a mistake of yours: please report it", _BUG)


def _is_refusal(error: BaseException) -> bool:
    """Say whether this is a ValueError that our own code chose to raise.

    That is how the firmware and the library refuse bad input. One that comes out of an operator,
    a built-in or another library was not foreseen, and its message means nothing to a user.
    """
    if not isinstance(error, ValueError):
        return False
    file, statement = _frames(error)[-1]
    return statement == "raise" and _is_in(file, _OUR_FOLDERS)


def _file_of_the_user(error: BaseException) -> str | None:
    """Return the file of a policy or channel of the user's own, if the error passed through one.

    That is code which we called, and which is neither ours nor an installed library's.
    """
    libraries = [Path(sys.prefix), Path(sys.base_prefix), Path(site.getusersitepackages())]
    files = dropwhile(lambda file: not _is_in(file, _OUR_FOLDERS), (f for f, _ in _frames(error)))
    others = (file for file in files if not _is_in(file, _OUR_FOLDERS + libraries))
    return next((file for file in others if Path(file).is_file()), None)


def _frames(error: BaseException) -> list[tuple[str, str]]:
    """Return each frame's file and the first word of its statement, the innermost last."""
    # An error from a worker process has its traceback only as text, in its cause.
    is_remote = type(error.__cause__).__name__ == "_RemoteTraceback"
    text = str(error.__cause__) if is_remote else "".join(traceback.format_tb(error.__traceback__))
    return _FRAME.findall(text)


def _is_in(file: str, folders: list[Path]) -> bool:
    return any(folder in Path(file).parents for folder in folders)


def _fail(message: str, status: int) -> None:
    click.echo(f"modemtune: {' '.join(message.split())}", err=True)
    sys.exit(status)
