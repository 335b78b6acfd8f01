"""Describe the C simulator to cffi. setup.py compiles it when the package is installed."""

from pathlib import Path

from cffi import FFI

# setuptools runs this from the project's root and wants paths relative to it.
FOLDER = Path("cffi_build")

builder = FFI()
builder.cdef((FOLDER / "irsa.h").read_text())
builder.set_source(
    "modemtune_host.irsa._native",
    '#include <stdbool.h>\n#include <stdint.h>\n#include "irsa.h"',
    sources=sorted(map(str, FOLDER.glob("*.c"))),
    depends=sorted(map(str, FOLDER.glob("*.h"))),
    include_dirs=[str(FOLDER)],
    libraries=["m"],
    # Fused multiply-adds would round differently from one processor to the next.
    extra_compile_args=["-std=c11", "-O3", "-ffp-contract=off"],
)
