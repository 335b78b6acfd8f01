"""Cross-compile the C simulator, and compare its results elsewhere with this machine's.

`make ports` installs the compilers and emulators, and runs this.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
SOURCES = [ROOT / "tests/host/irsa_stress.c", *sorted(ROOT.glob("cffi_build/*.c"))]
FLAGS = ["-std=c11", "-O3", "-ffp-contract=off", "-Wall", "-Wextra", "-Werror"]
CLANG = [sys.executable, "-m", "ziglang", "cc", "-target"]


class Port(NamedTuple):
    compiler: list[str]
    emulator: list[str] | None  # None if nothing here can run it


HERE = Port(["cc"], [])
PORTS = {
    "Linux, 64-bit Arm, GCC": Port(["aarch64-linux-gnu-gcc", "-static"], ["qemu-aarch64"]),
    "Windows, x86-64, MinGW-w64": Port(["x86_64-w64-mingw32-gcc"], ["wine"]),
    "macOS, 64-bit Arm, Clang": Port([*CLANG, "aarch64-macos"], None),
    "macOS, x86-64, Clang": Port([*CLANG, "x86_64-macos"], None),
}


def results(port: Port) -> list[str] | None:
    """Build the stress program, and return the lines that it prints if it can be run."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "stress.exe")
        files = ["-I", ROOT / "cffi_build", *SOURCES, "-lm", "-o", program]
        subprocess.run([*port.compiler, *FLAGS, *map(str, files)], check=True)
        if port.emulator is None:
            return None
        wine = {"WINEPREFIX": str(ROOT / ".venv/wine"), "WINEDEBUG": "-all"}
        command = [*port.emulator, str(program)]
        return subprocess.check_output(command, env=os.environ | wine, text=True).splitlines()


def main() -> None:
    expected = results(HERE)
    if not expected:
        sys.exit("the stress program printed nothing")
    for name, port in PORTS.items():
        lines = results(port)
        if lines is None:
            print(f"{name}: compiled and linked, not run")
        elif lines == expected:
            print(f"{name}: all {len(lines)} results are the same as here")
        else:
            sys.exit(f"{name}: the results differ from this machine's")


if __name__ == "__main__":
    main()
