"""The board's half of packing.py. It is compiled into a packed firmware's `__init__`.

MicroPython imports through its file systems, so the packs are mounted as one, read-only.
"""

import gc
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    WINDOW_BITS = 0  # packing.py sets it ahead of this file: 0 if the modules are not deflated


class _Packs:
    """Serves what the index lists from the packs, and anything else from their folder."""

    def __init__(self, folder: str) -> None:
        self.folder = folder if folder[0] == "/" else os.getcwd().rstrip("/") + "/" + folder

    def mount(self, *_: object) -> None:
        pass

    umount = mount

    def find(self, path: str) -> "list[bytes]":
        """Return the words that follow a path, less its suffix, in the index; or none."""
        with open(self.folder + "/index.pack", "rb") as file:
            index = file.read()
        start = index.find(f"\n{path.replace('.mpy', '')} ".encode()) + 1
        return index[start : index.find(b"\n", start)].split()[1:] if start else []

    def stat(self, path: str) -> "Any":
        if words := self.find(path):
            return (0x4000 if words[0] == b"/" else 0x8000,) + (0,) * 9
        return os.stat(self.folder + path)

    def ilistdir(self, path: str) -> "Any":
        return iter(())  # so that a tool that walks the disks meets each file once

    def statvfs(self, path: str) -> "Any":
        return (0,) * 10

    def open(self, path: str, mode: str) -> "Any":
        if not (words := self.find(path)):
            return open(self.folder + path, mode)
        gc.collect()  # or the last import's window would lie between two modules for good
        pack, offset = map(int, words)
        file = open(f"{self.folder}/{pack}.pack", "rb")  # noqa: SIM115
        file.seek(offset)
        if not WINDOW_BITS:
            return file
        from deflate import RAW, DeflateIO  # type: ignore[import-not-found]

        return DeflateIO(file, RAW, WINDOW_BITS, True)


def _mount(folder: str, point: str) -> str:
    try:  # noqa: SIM105
        os.umount(point)  # type: ignore[attr-defined]
    except OSError:  # as usual: this is the first import
        pass
    os.mount(_Packs(folder), point)  # type: ignore[attr-defined]
    return point


__path__ = _mount(globals()["__path__"], "/.modemtune")
