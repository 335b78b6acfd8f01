"""The interpreters that stand in for a board, and running scripts on them."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

import modemtune
from modemtune_host.board.build import Target, build
from modemtune_host.errors import ModemtuneError

RUNTIMES = ("cpython", "unix-viper", "unix-bytecode", "wasm", "wasm-ulab")
_WASM_PACKAGE = "@micropython/micropython-webassembly-pyscript"
_WASM_VERSION = "1.29.0-6"
_MICROPYTHON_VERSION = "import ffi, sys; print(*sys.implementation.version[:2], sep='.')"


@cache
def micropython() -> Path:
    """Return MicroPython's unix port: the one on PATH if it is recent and has ffi, else ours."""
    return _on_path("micropython", ["-c", _MICROPYTHON_VERSION], (1, 29)) or (
        from_conda_forge("micropython", "1.29") / "bin" / "micropython"
    )


@cache
def node() -> Path:
    """Return Node, with npm beside it or on PATH."""
    found = _on_path("node", ["--version"], (18, 3)) if shutil.which("npm") else None
    return found or from_conda_forge("nodejs", "22") / "bin" / "node"


@cache
def webassembly() -> Path:
    """Return the folder of MicroPython's WebAssembly build, which has a board's 32-bit words."""

    def install(prefix: Path) -> None:
        path = os.pathsep.join([str(node().parent), *os.get_exec_path()])
        command = ["npm", "install", "--prefix", str(prefix), "--ignore-scripts", "--no-audit"]
        _output([*command, f"{_WASM_PACKAGE}@{_WASM_VERSION}"], "npm", PATH=path)

    prefix = _installed(f"micropython-webassembly-{_WASM_VERSION}", "npm", install)
    return prefix / "node_modules" / _WASM_PACKAGE


@cache
def unix_target() -> Target:
    """Return the fastest form of the firmware that the unix port imports on this machine."""
    mpy = _output([micropython(), "-c", "import sys; print(sys.implementation._mpy)"], "unix")
    return Target.of_board(int(mpy), compiles_viper=False)


def run(runtime: str, *scripts: str, heapsize: int | str | None = None) -> str:
    """Run scripts in order in one interpreter that can import the firmware; return its output.

    Garbage is collected between scripts. The unix port can be held to `heapsize`, in bytes or
    as "128K". An uncaught exception raises ModemtuneError with the traceback.
    """
    if runtime not in RUNTIMES:
        raise ValueError(f"unknown runtime {runtime!r}: choose from {', '.join(RUNTIMES)}")
    if heapsize and not runtime.startswith("unix"):
        raise ValueError(f"only the unix port has a heap size, not {runtime}")
    with tempfile.TemporaryDirectory() as folder:
        names = [f"script{i}.py" for i in range(len(scripts))]
        for name, script in zip(names, scripts, strict=True):
            Path(folder, name).write_text(script, encoding="utf-8")
        if runtime.startswith("wasm"):
            binary = "micropython-ulab.wasm" if runtime == "wasm-ulab" else "micropython.wasm"
            driver = Path(__file__).with_name("run_wasm.mjs")
            command = [node(), driver, webassembly() / binary, build(Target())]
            return _output([*command, *names], runtime, folder)
        main = "import gc\n" + "".join(
            f"exec(compile(open({name!r}).read(), {name!r}, 'exec')); gc.collect()\n"
            for name in names
        )
        if runtime == "cpython":
            firmware = str(Path(modemtune.__file__).parents[1])
            return _output([sys.executable, "-c", main], runtime, folder, PYTHONPATH=firmware)
        firmware = str(build(unix_target() if runtime == "unix-viper" else Target()))
        options = ["-X", f"heapsize={heapsize}"] if heapsize else []
        return _output([micropython(), *options, "-c", main], runtime, folder, MICROPYPATH=firmware)


def _output(
    command: list[str | Path], name: str, folder: str | None = None, **variables: str
) -> str:
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        said = done.stdout[-1000:] + done.stderr[-3000:]
        raise ModemtuneError(f"{name} failed with status {done.returncode}:\n{said}")
    return done.stdout


def _on_path(name: str, version_arguments: list[str], oldest: tuple[int, int]) -> Path | None:
    program = shutil.which(name)
    if program is None:
        return None
    try:
        version = re.search(r"(\d+)\.(\d+)", _output([program, *version_arguments], name))
    except (ModemtuneError, OSError):
        return None
    return Path(program) if version and (int(version[1]), int(version[2])) >= oldest else None


def from_conda_forge(package: str, version: str) -> Path:
    async def install(prefix: Path) -> None:
        import rattler

        machine = rattler.VirtualPackage.detect()
        try:
            records = await rattler.solve(
                ["conda-forge"], [f"{package}={version}"], virtual_packages=machine
            )
            await rattler.install(records, prefix, show_progress=False)
        except Exception as error:  # rattler's errors share no base class
            raise ModemtuneError(
                f"cannot install {package} {version} from conda-forge ({error}); "
                "check the network, or put your own on PATH"
            ) from error

    return _installed(f"{package}-{version}", "conda-forge", lambda to: asyncio.run(install(to)))


def _installed(name: str, origin: str, install: Callable[[Path], None]) -> Path:
    """Return a folder in the user's cache, filled once however many processes ask."""
    prefix = user_cache_path("modemtune", ensure_exists=True) / name
    complete = prefix / "complete"
    with FileLock(f"{prefix}.lock"):
        if not complete.exists():
            print(f"Installing {name} from {origin} into {prefix}", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            install(prefix)
            complete.touch()
    return prefix
