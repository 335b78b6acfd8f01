"""Describe the C simulator to cffi. setup.py compiles it when the package is installed."""

from binascii import crc32
from pathlib import Path

from cffi import FFI

# setuptools runs this from the project's root and wants paths relative to it.
FOLDER = Path("cffi_build")

# A build that fails leaves the last good module in place. By this the tests can tell.
SOURCES_CRC = crc32(b"".join(path.read_bytes() for path in sorted(FOLDER.glob("*.[ch]"))))

builder = FFI()
builder.cdef((FOLDER / "irsa.h").read_text() + "#define SOURCES_CRC ...")
builder.set_source(
    "modemtune_host.irsa._native",
    f"""
    #include <stdbool.h>
    #include <stdint.h>
    #include "irsa.h"
    #define SOURCES_CRC {SOURCES_CRC}u
    """,
    sources=sorted(map(str, FOLDER.glob("*.c"))),
    depends=sorted(map(str, FOLDER.glob("*.h"))),
    include_dirs=[str(FOLDER)],
    libraries=["m"],
    # Fused multiply-adds would round differently from one processor to the next.
    extra_compile_args=["-std=c11", "-O3", "-ffp-contract=off"],
    # Flashing, replay and link simulation need no C, so they install without a compiler.
    optional=True,
)
