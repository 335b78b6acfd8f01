"""Replacing the package on a board: stage, verify, then switch. installer.py is the other half."""

import ast
from base64 import b64decode, b64encode
from binascii import crc32
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from modemtune import fixed
from modemtune_host.board import build, packing
from modemtune_host.board.repl import WORK_S, BoardError, Repl
from modemtune_host.errors import ModemtuneError

Progress = Callable[[str, int], AbstractContextManager[Callable[[int], object]]]
Survey = dict[str, tuple[int, int]]  # each file's size and CRC, by its path in the package

RECORD = "files.txt"  # names the role, and the source files that a later flash may drop
_ROLE = "role="
_UNFINISHED = ".part"
_CHUNK = 2048
_PIECE = 512  # of the installer, and of a file that is read back
_IMPORT_S = 120.0  # a slow board works out a long scheme table as it imports it
_SPARE_BLOCKS = 4  # for the forwarding module, and for the file system's own bookkeeping
_SELF_TEST = "sqrt(144), log(777), decay(5000), Random(3).word()"  # four kernels
_NO_SPACE = "OSError(28"


def no_progress(description: str, total: int) -> AbstractContextManager[Callable[[int], object]]:
    return nullcontext(lambda steps: None)


@dataclass(frozen=True)
class Delivery:
    """Files by their path in the package. `extras` outlast later firmware."""

    role: str
    firmware: Mapping[str, bytes]
    extras: Mapping[str, bytes] = field(default_factory=dict)
    entry_points: Sequence[str] = ()  # the modules to import before the switch
    modules: Collection[str] = ()
    form: str = ""

    @cached_property
    def files(self) -> dict[str, bytes]:
        record = [_ROLE + self.role, *sorted(n for n in self.firmware if n.endswith(".py"))]
        return {RECORD: "\n".join([*record, ""]).encode(), **self.firmware, **self.extras}


@dataclass(frozen=True)
class Changes:
    """Files by their path in the package. `kept` are those that the firmware does not own."""

    sent: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)


@dataclass
class Journal:
    """What one installation has done so far. It outlasts the board's resets."""

    sent: set[str] = field(default_factory=set)
    copied: set[str] = field(default_factory=set)
    imported: set[str] = field(default_factory=set)
    former: Survey = field(default_factory=dict)  # the package as it was found
    backup: dict[str, bytes] = field(default_factory=dict)  # its files that were overwritten

    @property
    def steps(self) -> int:
        return sum(map(len, (self.sent, self.copied, self.imported, self.backup)))


class Package:
    """The `modemtune` folder of a connected board."""

    def __init__(self, board: Repl, journal: Journal) -> None:
        self._board, self._journal = board, journal
        board.run("_installer = {}")
        for piece in _installer():
            board.evaluate(f"exec({piece!r}, _installer)")
        about = self._call("describe")
        self.machine, self.release, self.mpy, self.compiles_viper, self.inflates = about
        self.path: str = self._call("locate")
        self._stage = f"{self.path}_new"
        self._call("tidy", self.path)
        if self._call("kind", f"{self.path}.py"):
            raise ModemtuneError(f"{self.path}.py on the board has the firmware's name: rename it")
        self._installed = self._survey(self.path)
        self._staged = self._survey(self._stage)
        self._block, self._free = self._call("space", self.path)
        # After an interrupted update in place, the stage holds all that there is.
        self.found = dict(self._installed or self._staged)
        journal.former = journal.former or self._installed
        self._recorded = self._text(RECORD).split() if RECORD in self.found else []

    @property
    def role(self) -> str | None:
        """The name under which the files that were found were delivered, if it is known."""
        return next((w.removeprefix(_ROLE) for w in self._recorded if w.startswith(_ROLE)), None)

    def modules(self) -> list[str]:
        """Return the paths of the modules that were found, in packs or not."""
        index = f"index{packing.SUFFIX}"
        listed = packing.modules_in(self._text(index)) if index in self.found else []
        return [*self.found, *listed]

    def room_kb(self) -> int:
        """Return the space that is free, or that the package holds."""
        blocks = self._free + self._blocks(self._staged) + self._blocks(self._installed)
        return int(blocks * self._block // 1024)

    def needs_kb(self, delivery: Delivery) -> int:
        blocks = self._blocks(self._wanted(delivery)) + _SPARE_BLOCKS
        return int(-(-blocks * self._block // 1024))

    def fits_twice(self, delivery: Delivery) -> bool:
        return 2 * self.needs_kb(delivery) <= self.room_kb()

    def fits(self, delivery: Delivery) -> bool:
        is_there = self._wanted(delivery) == self._installed
        return is_there or self.needs_kb(delivery) <= self.room_kb()

    def replace(self, delivery: Delivery, progress: Progress) -> Changes:
        """Install files, unless they are there already."""
        wanted = self._wanted(delivery)
        kept = sorted(wanted.keys() - delivery.files.keys())
        if wanted == self._installed:
            self._call("discard", self.path)
        else:
            try:
                if self._blocks(wanted) + _SPARE_BLOCKS > self._free + self._blocks(self._staged):
                    self._make_room(wanted, progress)
                self._fill_stage(wanted, delivery.files, progress)
                self._verify(wanted, delivery)
            except (BoardError, _Unfit) as error:
                with suppress(BoardError):
                    self._undo(bool(kept), progress)
                if _NO_SPACE in str(error):
                    raise _Unfit("the board's file system is full: delete some files") from error
                raise
            self._call("switch", self.path)
            if self._survey(self.path) != wanted:
                raise ModemtuneError(f"{self.path} changed as it was renamed: flash again")
        removed = self._journal.former.keys() - wanted.keys()
        return Changes(sorted(self._journal.sent - {RECORD}), sorted(removed), kept)

    def store_problem(self) -> tuple[str | None, list[str]]:
        """Return why the store would not save here by itself, and disks where it would."""
        problem, safe = self._call("hazards")
        return problem, safe

    def _text(self, name: str) -> str:
        return str(self._call("text", f"{self.path if self._installed else self._stage}/{name}"))

    def _survey(self, folder: str) -> Survey:
        """A folder at a time, since a small heap may have no long free run for one answer."""
        files = {}
        for name, file in self._call("survey", folder).items():
            if file:
                files[name] = file
            else:
                files |= {f"{name}/{k}": it for k, it in self._survey(f"{folder}/{name}").items()}
        return files

    def _wanted(self, delivery: Delivery) -> Survey:
        ours = {name: (len(content), crc32(content)) for name, content in delivery.files.items()}
        return {name: it for name, it in self.found.items() if not self._is_ours(name)} | ours

    def _is_ours(self, name: str) -> bool:
        """Say whether a file is some release's, or source that would hide a compiled module."""
        is_listed = name in self._recorded or f"modemtune/{name}" in build.sources()
        return is_listed or name.endswith((".mpy", packing.SUFFIX, _UNFINISHED))

    def _blocks(self, files: Survey) -> int:
        folders = {folder for name in files for folder in PurePosixPath(name).parents}
        # littlefs takes two blocks for a folder, and about eight bytes of a file's later blocks.
        return sum(
            1 + max(size - 9, 0) // (self._block - 8) for size, _ in files.values()
        ) + 2 * len(folders)

    def _make_room(self, wanted: Survey, progress: Progress) -> None:
        """Turn the package itself into the stage, and keep a copy here of what will be lost."""
        if not self._installed:
            return
        backup, installed = self._journal.backup, self._installed
        lost = [n for n in sorted(installed) if installed[n] != wanted.get(n) and n not in backup]
        with progress("No room for two copies: backing up", len(lost)) as advance:
            for name in lost:
                offsets = range(0, installed[name][0], _PIECE)
                pieces = [self._call("read", f"{self.path}/{name}", at, _PIECE) for at in offsets]
                backup[name] = b"".join(map(b64decode, pieces))
                advance(1)
        self._call("withdraw", self.path)
        self._installed, self._staged = {}, dict(installed)

    def _undo(self, stage_has_users_files: bool, progress: Progress) -> None:
        former = self._journal.former
        if former and not self._installed:
            self._call("close")
            self._staged = self._survey(self._stage)
            self._fill_stage(former, self._journal.backup, progress)
            self._call("switch", self.path)
        elif self._installed or not stage_has_users_files:
            self._call("discard", self.path)  # the user's program may need the room

    def _fill_stage(self, wanted: Survey, files: Mapping[str, bytes], progress: Progress) -> None:
        """Carry on from any earlier attempt, and send only what the board has no copy of."""
        for name in sorted(self._staged):
            if self._staged[name] != wanted.get(name):
                self._call("remove", f"{self._stage}/{name}")
        self._call("remove", self._stage, False)
        missing = [name for name in wanted if self._staged.get(name) != wanted[name]]
        with progress("Flashing", sum(wanted[name][0] for name in missing)) as advance:
            for name in missing:
                if self._installed.get(name) == wanted[name]:
                    self._call("copy", f"{self.path}/{name}", f"{self._stage}/{name}")
                    self._journal.copied.add(name)
                    advance(wanted[name][0])
                else:
                    self._send(name, files[name], advance)
                    self._journal.sent.add(name)

    def _send(self, name: str, content: bytes, advance: Callable[[int], object]) -> None:
        # Half of a file that later firmware keeps must not pass for the whole.
        path = f"{self._stage}/{name}"
        draft = path if name == RECORD or self._is_ours(name) else path + _UNFINISHED
        for offset in range(0, len(content) or 1, _CHUNK):
            chunk, last = content[offset : offset + _CHUNK], offset + _CHUNK >= len(content)
            data = packing.deflate(chunk) if self.inflates else chunk
            window_bits = packing.WINDOW_BITS * self.inflates
            # As base64, so that no byte of it can be a Ctrl-C.
            self._call("write", draft, offset, b64encode(data), window_bits, last)
            advance(len(chunk))
        if draft != path:
            self._call("move", draft, path)

    def _verify(self, wanted: Survey, delivery: Delivery) -> None:
        staged = self._staged if self._staged == wanted else self._survey(self._stage)
        if wrong := sorted({name for name, _ in staged.items() ^ wanted.items()}):
            raise _Unfit(f"{wrong[0]} reads back wrong: the board's storage may be failing")
        if self._try_out("fixed", _SELF_TEST) != eval(_SELF_TEST, dict(vars(fixed))):
            raise _Unfit("the new firmware computes wrongly on this board: update its MicroPython")
        for module in delivery.entry_points:
            if module not in self._journal.imported:
                self._try_out(module, "0")
                self._journal.imported.add(module)

    def _try_out(self, module: str, expression: str) -> Any:
        try:
            return self._call("try_out", module, expression, timeout_s=_IMPORT_S)
        except BoardError as error:
            advice = "update its MicroPython"
            if "MemoryError" in str(error):
                advice = "its heap is too small for it, and --role leaves out what is not needed"
            elif ".mpy" in str(error):
                advice = "try --source"
            raise _Unfit(f"modemtune.{module} does not import ({error}): {advice}") from error

    def _call(self, function: str, *arguments: object, timeout_s: float = WORK_S) -> Any:
        return self._board.evaluate(f"_installer[{function!r}]{arguments!a}", timeout_s)


class _Unfit(ModemtuneError):
    """The staged firmware will not do, and the installed one stays."""


@cache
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
        if len(pieces[-1]) > _PIECE:
            pieces.append("")
        pieces[-1] += ast.unparse(statement).replace("    ", " ") + "\n"
    return pieces
