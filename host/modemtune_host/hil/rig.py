"""From a port, or from nothing, to a board whose agent answers."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial

from modemtune_host.board import build, repl, roles
from modemtune_host.board.client import PATIENCE_S, Client
from modemtune_host.board.flash import Installation, Say
from modemtune_host.board.line import Line
from modemtune_host.board.port import DEFAULT_BAUD, ConnectionLost, open_port
from modemtune_host.board.roles import EVERYTHING, Selection
from modemtune_host.board.staging import Progress, no_progress
from modemtune_host.errors import ModemtuneError

_START_AGENT = "from modemtune.agent import Agent\nAgent().run()"
_OUR_ROLE = "hil"
_WATCHDOG = (
    "If its program starts a watchdog, nothing feeds that once the program is stopped: leave it "
    "out for this test, or poll an agent in the program's own loop and use --no-flash"
)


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


# Returns a board, and a session with an agent that can import the modules selected.
Prepare = Callable[[Selection], tuple[Board, Client]]


def agent_for(needs: roles.Need) -> Selection:
    return roles.narrowed(_OUR_ROLE, ["agent"], needs)


@contextmanager
def borrowed(
    settings: repl.PortSettings | None,
    say: Say = lambda message: None,
    progress: Progress = no_progress,
    virtual_baud: int = DEFAULT_BAUD,
) -> Iterator[Prepare]:
    """Take over a board, by default a virtual one. Then give it back its role and its main.py."""
    with ExitStack() as stack:
        virtual = settings is None
        loan = _Loan(
            settings or stack.enter_context(_virtual(virtual_baud)), virtual, say, progress
        )
        try:
            yield loan.prepare
        except BaseException as error:
            if isinstance(error, ConnectionLost):
                error.args = (f"{error}. {_WATCHDOG}",)
            loan.end_after(error)
            raise
        loan.end()


@contextmanager
def flashed(
    settings: repl.PortSettings | None,
    say: Say = lambda message: None,
    progress: Progress = no_progress,
    virtual_baud: int = DEFAULT_BAUD,
) -> Iterator[tuple[Board, Client]]:
    """Borrow a board for one agent, which can make either tuner."""
    with borrowed(settings, say, progress, virtual_baud) as prepare:
        yield prepare(agent_for(~roles.Need(0)))


class _Loan:
    def __init__(
        self, settings: repl.PortSettings, virtual: bool, say: Say, progress: Progress
    ) -> None:
        self._settings, self._virtual, self._say, self._progress = settings, virtual, say, progress
        self._connection = ExitStack()
        self._console: repl.Repl | None = None
        self._owners: Selection | None = None  # the role that the board came with
        self._interruptions = 0

    def prepare(self, needs: Selection) -> tuple[Board, Client]:
        """Start a new agent after a soft reset, so that the heap holds no earlier tuner's code."""
        self._stop_agent(restart=False)
        done = Installation(
            partial(self._wishes, needs),
            say=self._say,
            progress=self._progress,
            on_interruption=self._forgive_once,
        ).run(self._settings)
        self._settings = replace(self._settings, name=done.port)
        self._console = self._connection.enter_context(repl.connect(self._settings))
        self._console.start(_START_AGENT)
        # A board may compile the agent first.
        client = Client(self._console.serial, hello_s=30.0, started_by_us=True)
        if client.identity.digest != done.digest:
            raise ModemtuneError(
                f"the board runs firmware {client.identity.digest} and not {done.digest}, which "
                f"is in {done.path}: remove the other copy of modemtune from it"
            )
        return Board(done.port, self._virtual, done.digest, done.machine, done.target), client

    def end(self) -> None:
        self._stop_agent(restart=not self._owners)
        if owners := self._owners:
            back = Installation(lambda _: [owners], restart=True, progress=self._progress)
            back.run(self._settings)

    def end_after(self, error: BaseException) -> None:
        """Giving a role back can take long on a failing board, and must not hide the failure."""
        if self._owners:
            self._say(f"Giving the board back its role, after this: {str(error) or 'Ctrl-C'}")
        try:
            self.end()
        except ModemtuneError as second:
            self._say(f"The board needs flashing again with its role: {second}")

    def _wishes(self, needs: Selection, present: Selection | None) -> list[Selection]:
        if present == EVERYTHING:
            return [EVERYTHING]
        if present and present.name != _OUR_ROLE:
            self._owners = self._owners or present
        return [self._owners | needs if self._owners else EVERYTHING, needs]

    def _forgive_once(self, error: ConnectionLost) -> None:
        """A board that keeps resetting could be flashed in the end, but not tested."""
        self._interruptions += 1
        if self._interruptions > 1:
            raise error

    def _stop_agent(self, restart: bool) -> None:
        console, self._console = self._console, None
        # A board that has gone must not hide the reason.
        with suppress(OSError), self._connection:
            if console:
                console.serial.write(b"\n\r\x03")
                console.leave(restart)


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
def joined(settings: repl.PortSettings, say: Say) -> Iterator[Prepare]:
    """Serve every job from the agent that is running, with whatever modules its board has."""
    with running(settings, say) as session:
        yield lambda needs: session


@contextmanager
def _virtual(baud: int) -> Iterator[repl.PortSettings]:
    from modemtune_host.board.virtual import VirtualBoard  # which only Linux can use

    with VirtualBoard() as board:
        if baud != DEFAULT_BAUD:  # which stands for USB, where the rate means nothing
            board.use_line(Line(baud))
        yield repl.PortSettings(board.port, baud, wait_s=30.0)  # this computer may be busy
