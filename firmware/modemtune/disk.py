"""Which disks a power cut during one write can lose whole. See docs/flashing.md.

Flash is erased a sector at a time. FAT rewrites its tables in place, and STM32's driver shows
sectors of up to 128 KB as blocks of 512 bytes, so both erase other files in order to write one.
"""

import os
import sys

from modemtune.viper import const

_EINVAL = const(22)
_DISGUISED_BLOCK = const(512)  # bytes; littlefs gets true erase blocks of 1 KB and up
_CARD_KB = const(131_072)  # a disk above this is a card, which manages its own flash
_ADVICE = "keep it on an SD card, or on SPI flash with littlefs"


def hazard(path: str) -> "str | None":
    """Return why nothing should write to `path` unasked, or None if its disk is safe."""
    if sys.implementation.name == "cpython":
        return None
    try:
        _, block, blocks = os.statvfs(path[: path.rfind("/") + 1] or ".")[:3]
    except OSError:  # no such disk, which a write will report
        return None
    if blocks // 1024 * block <= _CARD_KB and (block <= _DISGUISED_BLOCK or _is_fat(path)):
        return f"a power cut in a write to {path} can lose its disk: " + _ADVICE
    return None


def _is_fat(path: str) -> bool:
    """FAT alone refuses a star in a name. `vfs.mount()` would tell only from MicroPython 1.25."""
    try:
        os.stat(path + "*")
    except OSError as error:
        return error.errno == _EINVAL
    return False
