"""MicroPython's unix port, started and interrupted as a microcontroller's firmware would be."""

import fcntl
import os
import re
import signal
import subprocess
import sys
import termios
from contextlib import suppress
from pathlib import Path

# It asks to be killed with its parent (PR_SET_PDEATHSIG). The folder becomes the root, so that
# nothing on the board can name a file of the host's.
_BOOT = """\
import ffi, os, sys, vfs
ffi.open(None).func("i", "prctl", "il")(1, 9)
_flash = vfs.VfsPosix(os.getcwd())
vfs.umount("/")
vfs.mount(_flash, "/")
del _flash, ffi, vfs
print(end="\\x06")
for _script in {scripts}:
    if _script in os.listdir():
        try:
            execfile(_script)
        except Exception as _error:
            sys.print_exception(_error)
"""
_MOUNTED = b"\x06"
_RAW_PROMPT = b"raw REPL; CTRL-B to exit\r\n"
_FRIENDLY_PROMPT = b'Type "help()" for more information.\r\n'
_BANNER = re.compile(rb"MicroPython [^\n]*\n" + re.escape(_FRIENDLY_PROMPT) + rb">>> \r\n")


class Interpreter:
    """One life of a board, from reset to reset. It dies with the thread that started it.

    Its console is a pair of pipes: on a terminal it would discard input around each command.
    """

    def __init__(self, command: list[str], folder: Path, raw_repl: bool = False) -> None:
        scripts = ["boot.py"] if raw_repl else ["boot.py", "main.py"]
        self._process = subprocess.Popen(
            [*command, "-i", "-c", _BOOT.format(scripts=scripts)],
            cwd=folder,
            env={"MICROPYPATH": ".frozen:/lib"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # the user's Ctrl-C is for the host
        )
        assert self._process.stdin
        assert self._process.stdout
        self.pid = self._process.pid
        self.stdin, self.stdout = self._process.stdin.fileno(), self._process.stdout.fileno()
        os.set_blocking(self.stdin, False)
        self.mounted = False  # until then, a Ctrl-C would leave the host's root in reach
        self.in_raw_repl = raw_repl
        self._hiding_banner = raw_repl
        self._recent = b""
        if raw_repl:
            self.write(b"\x01")

    def read(self) -> bytes | None:
        """Return what the board printed, with a board's line endings; None once it has ended."""
        data = os.read(self.stdout, 4096)
        if not data:
            return None
        if not self.mounted:
            self.mounted, data = True, data.removeprefix(_MOUNTED)
        if self._hiding_banner:
            return self._without_banner(data)
        seen = self._recent + data
        raw, friendly = seen.rfind(_RAW_PROMPT), seen.rfind(_FRIENDLY_PROMPT)
        if raw != friendly:
            self.in_raw_repl = raw > friendly
        previous, self._recent = self._recent[-1:], seen[-len(_FRIENDLY_PROMPT) :]
        return _cooked(previous + data)[len(_cooked(previous)) :]

    def _without_banner(self, data: bytes) -> bytes:
        self._recent += data
        if _RAW_PROMPT not in self._recent:
            return b""
        shown, self._recent, self._hiding_banner = _BANNER.sub(b"", self._recent), b"", False
        return _cooked(shown)

    def write(self, data: bytes, buffer_size: int | None = None) -> None:
        """Give bytes to the board, which loses those that its receive buffer has no room for."""
        for piece in re.split(b"(\x03)", data):
            if not piece or (piece == b"\x03" and self._interrupt()):
                continue
            if buffer_size:
                piece = piece[: max(0, buffer_size - self.unread())]
            with suppress(BlockingIOError, BrokenPipeError):
                os.write(self.stdin, piece)

    def unread(self) -> int:
        return int.from_bytes(fcntl.ioctl(self.stdin, termios.FIONREAD, bytes(4)), sys.byteorder)

    def _interrupt(self) -> bool:
        """Raise KeyboardInterrupt if Ctrl-C would: when code runs and `kbd_intr` allows it.

        At any other time SIGINT is fatal, so the process is held still between look and signal.
        """
        if "futex" in Path(f"/proc/{self.pid}/wchan").read_text():
            # The port jumps out of its signal handler, and an earlier jump left a lock held.
            os.kill(self.pid, signal.SIGKILL)
            return True
        os.kill(self.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        status = Path(f"/proc/{self.pid}/status").read_text()
        caught = int(status.partition("SigCgt:")[2].split()[0], 16) >> signal.SIGINT - 1 & 1
        if caught:
            os.kill(self.pid, signal.SIGINT)
        os.kill(self.pid, signal.SIGCONT)
        return bool(caught)

    def stop(self) -> bool:
        """End the process. Return whether it had ended by itself, which is a soft reset."""
        with self._process:
            self._process.kill()
        return self._process.returncode >= 0


def _cooked(data: bytes) -> bytes:
    return re.sub(rb"(?<!\r)\n", b"\r\n", data)
