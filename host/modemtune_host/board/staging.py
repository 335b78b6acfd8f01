"""Replacing the package on a board: stage, verify, then switch. installer.py is the other half."""

import ast
from base64 import b64encode
from binascii import crc32
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from modemtune_host.board.repl import WORK_S, BoardError, Repl
from modemtune_host.errors import ModemtuneError

Progress = Callable[[str, int], AbstractContextManager[Callable[[int], object]]]
Survey = dict[str, tuple[int, int]]  # each file's size and CRC, by its path in the package

RECORD = "files.txt"  # names the source files that are ours, so that a later flash can drop them
_CHUNK = 1024
_IMPORT_S = 120.0  # a slow board works out a long scheme table as it imports it
_SPARE_BLOCKS = 4  # for the forwarding module, and for the file system's own bookkeeping
_NO_SPACE = "OSError(28"


def no_progress(description: str, total: int) -> AbstractContextManager[Callable[[int], object]]:
    return nullcontext(lambda steps: None)


@dataclass(frozen=True)
class Changes:
    """Files by their path in the package. `kept` are those that the firmware does not own."""

    sent: list[str]
    removed: list[str]
    kept: list[str]


class Package:
    """The `modemtune` folder of a connected board."""

    def __init__(self, board: Repl) -> None:
        self._board = board
        board.run("_installer = {}")
        for piece in _installer():
            board.evaluate(f"exec({piece!r}, _installer)")
        self.machine, self.mpy, self.compiles_viper = self._call("describe")
        self.path: str = self._call("locate")
        self._stage = f"{self.path}_new"

    def replace(
        self, firmware: Mapping[str, bytes], extras: Mapping[str, bytes], progress: Progress
    ) -> Changes:
        """Install files, unless they are there already. `extras` outlast later firmware."""
        self._call("tidy", self.path)
        if self._call("kind", f"{self.path}.py"):
            raise ModemtuneError(f"{self.path}.py on the board has the firmware's name: rename it")
        record = "".join(f"{name}\n" for name in sorted(firmware) if name.endswith(".py"))
        files = {**firmware, **extras, RECORD: record.encode()}
        installed: Survey = self._call("survey", self.path)
        recorded = self._call("text", f"{self.path}/{RECORD}") if RECORD in installed else ""
        ours = {name: (len(content), crc32(content)) for name, content in files.items()}
        others = sorted(installed.keys() - ours.keys())
        stale = [name for name in others if _is_stale(name, ours, recorded.split())]
        kept = {name: installed[name] for name in others if name not in stale}
        wanted = ours | kept
        if wanted == installed:
            self._call("discard", self.path)
            return Changes([], [], list(kept))
        try:
            sent = self._fill_stage(wanted, installed, files, progress)
            self._verify(wanted, extras)
        except (BoardError, _Unfit) as error:
            with suppress(BoardError):
                self._call("discard", self.path)  # the user's program may need the room
            if _NO_SPACE in str(error):
                raise _Unfit("the board's file system is full: delete some files") from error
            raise
        self._call("switch", self.path)
        if self._call("survey", self.path) != wanted:
            raise ModemtuneError(f"{self.path} changed as it was renamed: flash again")
        return Changes(sent, stale, list(kept))

    def _fill_stage(
        self, wanted: Survey, installed: Survey, files: Mapping[str, bytes], progress: Progress
    ) -> list[str]:
        """Carry on from any earlier attempt, and send only what the board has no copy of."""
        staged: Survey = self._call("survey", self._stage)
        for name in sorted(staged):
            if staged[name] != wanted.get(name):
                self._call("remove", f"{self._stage}/{name}")
        self._call("remove", self._stage, False)
        missing = [name for name in sorted(wanted) if staged.get(name) != wanted[name]]
        self._check_space({name: wanted[name][0] for name in missing}, replacing=bool(installed))
        sent = [name for name in missing if installed.get(name) != wanted[name]]
        with progress("Flashing", sum(wanted[name][0] for name in missing)) as advance:
            for name in missing:
                if name in sent:
                    self._send(name, files[name], advance)
                else:
                    self._call("copy", f"{self.path}/{name}", f"{self._stage}/{name}")
                    advance(wanted[name][0])
        return sent

    def _send(self, name: str, content: bytes, advance: Callable[[int], object]) -> None:
        for offset in range(0, len(content) or 1, _CHUNK):
            chunk, last = content[offset : offset + _CHUNK], offset + _CHUNK >= len(content)
            # As base64, so that no byte of it can be a Ctrl-C.
            self._call("write", f"{self._stage}/{name}", offset, b64encode(chunk), last)
            advance(len(chunk))

    def _check_space(self, sizes: Mapping[str, int], replacing: bool) -> None:
        block, free = self._call("space", self.path)
        folders = {folder for name in sizes for folder in PurePosixPath(name).parents}
        # littlefs takes two blocks for a folder, and about eight bytes of each block of a file.
        needed = sum(-(-size // (block - 8)) for size in sizes.values())
        needed += 2 * len(folders) + _SPARE_BLOCKS
        if needed > free:
            advice = f", or remove the old firmware in {self.path} first" if replacing else ""
            raise _Unfit(
                f"the board has {free * block // 1024} KB free and flashing needs "
                f"{-(-needed * block // 1024)} KB: delete some files{advice}"
            )

    def _verify(self, wanted: Survey, extras: Iterable[str]) -> None:
        staged: Survey = self._call("survey", self._stage)
        if wrong := sorted({name for name, _ in staged.items() ^ wanted.items()}):
            raise _Unfit(f"{wrong[0]} reads back wrong: the board's storage may be failing")
        if self._try_out("fixed", "sqrt(144)", advice="try --source") != 12:
            raise _Unfit("the new firmware computes wrongly on this board: try --source")
        for name in extras:
            if name.endswith(".py"):
                self._try_out(name.removesuffix(".py"), "0", advice="it may be too large")

    def _try_out(self, module: str, expression: str, advice: str) -> Any:
        try:
            return self._call("try_out", module, expression, timeout_s=_IMPORT_S)
        except BoardError as error:
            raise _Unfit(f"modemtune.{module} does not import ({error}): {advice}") from error

    def _call(self, function: str, *arguments: object, timeout_s: float = WORK_S) -> Any:
        return self._board.evaluate(f"_installer[{function!r}]{arguments!a}", timeout_s)


class _Unfit(ModemtuneError):
    """The staged firmware will not do, and the installed one stays."""


def _is_stale(name: str, ours: Survey, recorded: list[str]) -> bool:
    """Say whether a file is an earlier firmware's, or source that would hide a compiled module."""
    hides_ours = name.endswith(".py") and f"{name.removesuffix('.py')}.mpy" in ours
    return name.endswith(".mpy") or hides_ours or name in recorded


def _installer() -> list[str]:
    """Return installer.py's bare code, in pieces that a small heap can compile."""
    module = ast.parse(Path(__file__).with_name("installer.py").read_text(encoding="utf-8"))
    pieces = [""]
    for statement in module.body[1:]:
        if isinstance(statement, ast.FunctionDef):
            statement.body = statement.body[bool(ast.get_docstring(statement)) :]
            statement.returns = None
            for argument in statement.args.args:
                argument.annotation = None
        if len(pieces[-1]) > _CHUNK // 2:
            pieces.append("")
        pieces[-1] += ast.unparse(statement).replace("    ", " ") + "\n"
    return pieces
