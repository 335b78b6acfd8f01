"""The firmware for a small disk: its modules compressed, in a few files. See unpacker.py.

A file takes whole blocks, and most modules fill a quarter of littlefs's.
"""

import re
import zlib
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from modemtune_host.board import build

FIRST_RELEASE = (1, 21)  # before it, an import ignores a package's `__path__`
SUFFIX = ".pack"
WINDOW_BITS = 11  # a board needs this window, 2 KB, on its heap as it inflates
_PACK_BYTES = 4096  # one block, which littlefs fills to the brim when it is a file's first


def deflate(content: bytes) -> bytes:
    """Return the shortest of zlib's results. Its memory level sets where new code tables start."""
    packers = (zlib.compressobj(9, zlib.DEFLATED, -WINDOW_BITS, level) for level in range(1, 10))
    return min((packer.compress(content) + packer.flush() for packer in packers), key=len)


def pack(modules: Mapping[str, bytes], target: build.Target, inflates: bool) -> dict[str, bytes]:
    """Return the files that stand for compiled modules, on a board that `inflates` or does not."""
    stored = {name: deflate(it) if inflates else it for name, it in modules.items()}
    del stored["__init__.mpy"]
    folders = {f"/{folder}" for name in stored for folder in PurePosixPath(name).parents[:-1]}
    index = ["", *(f"{folder} /" for folder in sorted(folders))]
    packs: list[bytes] = []
    for name in sorted(stored, key=lambda name: (-len(stored[name]), name)):
        room = (i for i, held in enumerate(packs) if len(held) + len(stored[name]) <= _PACK_BYTES)
        if (number := next(room, len(packs))) == len(packs):
            packs.append(b"")
        index.append(f"/{name.removesuffix('.mpy')} {number} {len(packs[number])}")
        packs[number] += stored[name]
    first = "modemtune/__init__.py"
    source = build.sources()[first] + b"WINDOW_BITS = %d\n" % (WINDOW_BITS * inflates)
    source += Path(__file__).with_name("unpacker.py").read_bytes()
    return {
        "__init__.mpy": build.translate(first, source, target)[1],
        f"index{SUFFIX}": "\n".join([*index, ""]).encode(),
        **{f"{number}{SUFFIX}": held for number, held in enumerate(packs)},
    }


def modules_in(index: str) -> list[str]:
    """Return the paths of the modules that an index lists."""
    return [f"{name}.mpy" for name in re.findall(r"^/(\S+) \d", index, re.MULTILINE)]
