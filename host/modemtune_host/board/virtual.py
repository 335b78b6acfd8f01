"""The virtual board: real MicroPython behind a pseudo-terminal, reached like any serial port."""

import os
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Self

from modemtune_host.board import runtimes
from modemtune_host.board.line import Line
from modemtune_host.errors import ModemtuneError

if TYPE_CHECKING:
    from modemtune_host.board.relay import Relay


class VirtualBoard:
    """A board on `port` whose file system is `folder`, by default a temporary one.

    At power-on it runs boot.py, main.py and then the REPL. `heapsize` is in bytes, or as "128K".
    The interpreter cannot outlive this process, however it ends.
    """

    port: str
    folder: Path

    def __init__(self, folder: Path | None = None, heapsize: int | str | None = None) -> None:
        self._given_folder = folder
        self._options = ["-X", f"heapsize={heapsize}"] if heapsize else []
        self._orders: SimpleQueue[tuple[Callable[[Relay], object] | None, Future[object]]]
        self._orders = SimpleQueue()

    def __enter__(self) -> Self:
        if sys.platform != "linux":
            raise ModemtuneError("the virtual board needs Linux or WSL; name a board with --port")
        import tty

        from modemtune_host.board.relay import Relay

        command = [str(runtimes.micropython()), *self._options]
        with ExitStack() as stack:
            self.folder = Path(
                self._given_folder
                or stack.enter_context(tempfile.TemporaryDirectory(prefix="modemtune-board-"))
            )
            # The device end stays open here, so that the port outlasts each program that uses it.
            terminal, device = os.openpty()
            doorbell, self._button = os.pipe()
            for descriptor in (terminal, device, doorbell, self._button):
                stack.callback(os.close, descriptor)
            tty.setraw(device)
            os.set_blocking(terminal, False)
            self.port = os.ttyname(device)
            relay = Relay(terminal, command, self.folder)
            thread = threading.Thread(target=self._serve, args=(relay, doorbell), daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(self._order, None)
            self._order(Relay.power_on)
            self._close = stack.pop_all().close
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def power_cut(self) -> None:
        """Lose power at once, and boot again. The port stays, as a USB-to-UART bridge's does."""
        self.power_off()
        self.power_on()

    def power_off(self) -> None:
        self._order(lambda relay: relay.power_off())

    def power_on(self) -> None:
        self._order(lambda relay: relay.power_on())

    def use_line(self, line: Line) -> None:
        """Change the cable. Bytes in flight are lost."""
        self._order(lambda relay: relay.use_line(line))

    def _order(self, action: "Callable[[Relay], object] | None") -> None:
        done: Future[object] = Future()
        self._orders.put((action, done))
        os.write(self._button, b"!")
        done.result()

    def _serve(self, relay: "Relay", doorbell: int) -> None:
        """Run the relay. An order of None ends it; a failure goes to whoever gives the next."""
        failure: Exception | None = None
        while True:
            try:
                while not failure and not relay.serve(doorbell):
                    pass
            except Exception as error:
                failure = error
            os.read(doorbell, 1)
            action, done = self._orders.get()
            try:
                action(relay) if action else relay.power_off()
            except Exception as error:
                failure = error
            done.set_exception(failure) if failure else done.set_result(None)
            failure = None
            if not action:
                return
