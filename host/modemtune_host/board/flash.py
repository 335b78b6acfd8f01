"""Flashing: choose the build that a board can import, and see it installed through any resets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from modemtune.schemes import Schemes
from modemtune_host.board import build
from modemtune_host.board.discovery import usb_identity, wait_for_port
from modemtune_host.board.repl import ConnectionLost, PortSettings, connect
from modemtune_host.board.scenario_module import scenario_module
from modemtune_host.board.staging import Changes, Package, Progress, no_progress
from modemtune_host.errors import ModemtuneError

_ATTEMPTS = 5
_SCENARIO = "scenario.py"


@dataclass(frozen=True)
class Flashed:
    port: str  # where the board is now, which a reset may have changed
    machine: str
    target: str
    path: str
    digest: str
    changes: Changes


def flash(
    port: str | PortSettings,
    schemes: Schemes | None = None,
    say: Callable[[str], object] = lambda message: None,
    *,
    name: str = "",
    options: Mapping[str, object] | None = None,
    source: bool = False,
    restart: bool = False,
    progress: Progress = no_progress,
) -> Flashed:
    """Install the firmware, and leave the board at its REPL or, with `restart`, in its main.py.

    `schemes`, `name` and the tuner's `options` become the module `modemtune.scenario`; without
    them the board keeps the one that it has.
    """
    settings = PortSettings(port) if isinstance(port, str) else port
    scenario = {}
    if schemes is not None or options is not None:
        scenario[_SCENARIO] = scenario_module(name, options or {}, schemes).encode()
    identity = usb_identity(settings.name)
    attempts = 1
    while True:
        try:
            return _attempt(settings, scenario, source, restart, say, progress)
        except ConnectionLost as error:
            found = attempts < _ATTEMPTS and wait_for_port(settings.name, identity, settings.wait_s)
            if not found:
                raise ModemtuneError(f"{error}; flash again to carry on from there") from error
            say(f"Carrying on at {found} after an interruption: {error}")
            settings = replace(settings, name=found)
            attempts += 1


def _attempt(
    settings: PortSettings,
    scenario: Mapping[str, bytes],
    source: bool,
    restart: bool,
    say: Callable[[str], object],
    progress: Progress,
) -> Flashed:
    with connect(settings, restart) as board:
        package = Package(board)
        target = build.Target.of_board(0 if source else package.mpy, package.compiles_viper)
        if package.compiles_viper and target == build.Target():
            say("This MicroPython cannot load our machine code: update it, or try --source")
        files = build.read_tree(build.build(target) / "modemtune")
        changes = package.replace(files, scenario, progress)
    changes = replace(changes, kept=[name for name in changes.kept if name != _SCENARIO])
    return Flashed(
        settings.name, package.machine, str(target), package.path, build.digest(), changes
    )
