"""Turn the firmware's source into the files that one kind of board can import."""

import ast
import hashlib
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

import mpy_cross
from platformdirs import user_cache_path

import modemtune
from modemtune_host.errors import ModemtuneError

# Bytecode needs a board with the same version, and machine code the same sub-version too.
# The mpy-cross package holds a compiler for each earlier sub-version.
MPY_VERSION, MPY_SUB_VERSION = 6, 3
# In the order in which `sys.implementation._mpy` numbers them, from 1. The next is rv64imc, which
# mpy-cross lists and has no emitter for.
ARCHITECTURES = (
    *("x86", "x64", "armv6", "armv6m", "armv7m", "armv7em", "armv7emsp", "armv7emdp"),
    *("xtensa", "xtensawin", "rv32imc"),
)
_STAMPED = "modemtune/installed.py"
_BUILT_INTO_THE_COMPILER = {"const", "micropython", "ptr8", "ptr16", "ptr32"}


@dataclass(frozen=True)
class Target:
    """What a board can import: machine code for `architecture`, bytecode, or only source."""

    architecture: str | None = None
    source: bool = False
    compiles_viper: bool = False  # whether source may keep its kernels
    sub_version: int = MPY_SUB_VERSION
    packed: bool = False  # for a small disk, and so without line numbers

    @classmethod
    def of_board(cls, mpy: int, compiles_viper: bool) -> "Target":
        """Return the fastest form that fits a board whose `sys.implementation._mpy` is `mpy`."""
        if mpy & 0xFF != MPY_VERSION:
            return cls(source=True, compiles_viper=compiles_viper)
        number, sub_version = mpy >> 10 & 0xF, mpy >> 8 & 3
        # Sub-version 0 is MicroPython 1.19, whose machine code for our kernels computes wrongly.
        if sub_version and 1 <= number <= len(ARCHITECTURES):
            return cls(ARCHITECTURES[number - 1], sub_version=sub_version)
        return cls()

    def __str__(self) -> str:
        if self.source:
            return "source with viper kernels" if self.compiles_viper else "source"
        form = f"{self.architecture} machine code" if self.architecture else "bytecode"
        return f"packed {form}" if self.packed else form


@cache
def sources() -> Mapping[str, bytes]:
    """Return the firmware's source by path, such as "modemtune/fixed.py"."""
    package = Path(modemtune.__file__).parent
    return read_tree(package.parent, "modemtune/**/*.py")


def read_tree(root: Path, pattern: str = "**/*.*") -> dict[str, bytes]:
    paths = sorted(root.glob(pattern))
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def fingerprint(files: Mapping[str, bytes]) -> str:
    """Return 16 hexadecimal digits that change with any name or content."""
    return hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:16]


def digest() -> str:
    """Return what a board reports as `modemtune.installed.DIGEST`, whatever its target."""
    return fingerprint(sources())


def translate(path: str, source: bytes, target: Target) -> tuple[str, bytes]:
    """Return the name and content under which a module goes to a board."""
    source = stripped(path, source, target)
    if target.source:
        return path, source
    # Tracebacks name the module, which is on the heap already, rather than its file.
    name = path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    with tempfile.TemporaryDirectory() as folder:
        given, compiled = Path(folder, "module.py"), Path(folder, "module.mpy")
        given.write_bytes(source)
        options = [f"-march={target.architecture}"] if target.architecture else []
        options += ["-O3"] * target.packed + ["-s", name, str(given)]
        if target.sub_version != MPY_SUB_VERSION and has_kernels(source):
            form = f"{MPY_VERSION}.{target.sub_version}"
            command = [sys.executable, "-m", "mpy_cross", "-b", form, *options]
            compiler = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        else:
            compiler = mpy_cross.run(*options, stderr=subprocess.PIPE, text=True)
        complaint = compiler.communicate()[1].replace(str(given), path)
        if compiler.returncode:
            raise ModemtuneError(f"mpy-cross cannot compile {path} to {target}: {complaint}")
        return path.removesuffix(".py") + ".mpy", compiled.read_bytes()


@cache
def stripped(path: str, source: bytes, target: Target) -> bytes:
    """Return the source that is compiled for a board, or sent to it."""
    lines = source.splitlines(keepends=True)
    for node in _needless(ast.parse(source, path), target):
        for number in range(node.lineno - 1, node.end_lineno or node.lineno):
            lines[number] = b"\n"  # the line stays, so that tracebacks stay right
    return b"".join(lines)


def has_kernels(source: bytes) -> bool:
    return b"@micropython.viper" in map(bytes.strip, source.splitlines())


def is_for_mypy(statement: ast.stmt) -> bool:
    match statement:
        case ast.If(test=ast.Name("TYPE_CHECKING"), orelse=[]):
            return True
    return False


def _needless(module: ast.Module, target: Target) -> Iterator[ast.stmt | ast.expr]:
    """Yield what is there for CPython or mypy and would take heap, and what the board rejects."""
    for statement in module.body:
        match statement:
            case ast.ImportFrom(module="modemtune.viper", names=names):
                if {alias.name for alias in names} <= _BUILT_INTO_THE_COMPILER:
                    yield statement
            case ast.Assign(targets=[ast.Name("TYPE_CHECKING")]):
                if sum(map(is_for_mypy, module.body)) == _mentions(module, "TYPE_CHECKING") - 1:
                    yield statement
            case _ if is_for_mypy(statement):
                yield statement
    if not (target.architecture or target.compiles_viper):
        for node in ast.walk(module):
            if isinstance(node, ast.FunctionDef):
                yield from (d for d in node.decorator_list if ast.unparse(d) == "micropython.viper")


def _mentions(module: ast.Module, name: str) -> int:
    return sum(isinstance(node, ast.Name) and node.id == name for node in ast.walk(module))


def build(target: Target) -> Path:
    """Return a folder in the user's cache that holds `modemtune/`, built for `target`."""
    files = dict(sources())
    files[_STAMPED] = files[_STAMPED].replace(b"unknown", fingerprint(files).encode())
    recipe = f"{target!r} {version('mpy-cross')}".encode() + Path(__file__).read_bytes()
    built = user_cache_path("modemtune") / "firmware" / fingerprint({**files, "": recipe})
    if built.is_dir():
        return built
    built.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=built.parent) as scratch:
        tree = Path(scratch, "tree")
        for path, source in files.items():
            name, content = translate(path, source, target)
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (tree / name).write_bytes(content)
        with suppress(OSError):  # another process was first, with the same files
            tree.rename(built)
    return built
