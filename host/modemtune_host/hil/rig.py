"""From a port, or from nothing, to a board whose agent answers."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace

from mpremote.transport import TransportError

from modemtune_host.board import build, repl
from modemtune_host.board.client import PATIENCE_S, Client
from modemtune_host.board.flash import flash
from modemtune_host.board.line import Line
from modemtune_host.board.port import DEFAULT_BAUD, open_port
from modemtune_host.board.staging import Progress, no_progress
from modemtune_host.board.virtual import VirtualBoard
from modemtune_host.errors import ModemtuneError

_START_AGENT = "from modemtune.agent import Agent\nAgent().run()"
Say = Callable[[str], object]


@dataclass(frozen=True)
class Board:
    port: str
    virtual: bool
    digest: str
    machine: str | None = None  # these two are known only from flashing
    target: str | None = None

    @property
    def name(self) -> str:
        return "the virtual board" if self.virtual else f"the board on {self.port}"


@contextmanager
def flashed(
    settings: repl.PortSettings | None,
    say: Say = lambda message: None,
    progress: Progress = no_progress,
    virtual_baud: int = DEFAULT_BAUD,
) -> Iterator[tuple[Board, Client]]:
    """Flash a board, by default a virtual one, and run its agent. Then restart its main.py."""
    with ExitStack() as stack:
        virtual = settings is None
        settings = settings or stack.enter_context(_virtual(virtual_baud))
        done = flash(settings, say=say, progress=progress)
        console = stack.enter_context(repl.connect(replace(settings, name=done.port)))
        console.start(_START_AGENT)
        stack.callback(_hand_back, console)
        client = Client(console.serial, hello_s=30.0)  # a board may compile the agent first
        if client.identity.digest != done.digest:
            raise ModemtuneError(
                f"the board runs firmware {client.identity.digest} and not {done.digest}, which "
                f"is in {done.path}: remove the other copy of modemtune from it"
            )
        yield Board(done.port, virtual, done.digest, done.machine, done.target), client


@contextmanager
def running(
    settings: repl.PortSettings, say: Say = lambda message: None
) -> Iterator[tuple[Board, Client]]:
    """Join an agent that the board has started itself, and leave it running."""
    with open_port(settings.name, settings.baud, settings.dtr, settings.rts) as port:
        client = Client(port, max(PATIENCE_S, settings.wait_s), hello_s=settings.wait_s)
        digest = client.identity.digest
        if digest != build.digest():
            say(f"The board's firmware is {digest} and this host's {build.digest()}.")
        yield Board(settings.name, False, digest), client


@contextmanager
def _virtual(baud: int) -> Iterator[repl.PortSettings]:
    with VirtualBoard() as board:
        if baud != DEFAULT_BAUD:  # which stands for USB, where the rate means nothing
            board.use_line(Line(baud))
        yield repl.PortSettings(board.port, baud, wait_s=30.0)  # this computer may be busy


def _hand_back(console: repl.Repl) -> None:
    with suppress(OSError, TransportError):  # a board that has gone must not hide the reason
        console.serial.write(b"\n\r\x03")
        console.leave(restart=True)
