"""The board's half of flashing. The host sends this file's statements; it never imports it.

Every function may be interrupted anywhere, or run twice. The package goes through these states,
and `import modemtune` finds a whole firmware in each:

    modemtune/ (old)    modemtune_new/ being filled and checked
    modemtune/ (old)    modemtune_new/    modemtune.py, hidden by the folder
    modemtune_old/      modemtune_new/    modemtune.py, which forwards to modemtune_new
    modemtune_old/      modemtune/ (new)  modemtune.py, hidden again

With no room for two copies, the old package is first renamed to modemtune_new and changed there.
An import then finds no firmware until the last step, and never a mixture.
"""

import gc
import os
import sys
from binascii import a2b_base64, b2a_base64, crc32
from io import BytesIO

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import BinaryIO

buffer = memoryview(bytearray(512))
writing: "dict[str, BinaryIO]" = {}


def kind(path: str) -> int:
    """Return 0 for nothing, 4 for a folder and 8 for a file."""
    try:
        return os.stat(path)[0] >> 12
    except OSError:
        return 0


def describe() -> "tuple[str, tuple[int, int], int, bool, bool]":
    try:
        exec("@micropython.viper\ndef f(): pass", {})
        compiles_viper = True
    except SyntaxError:
        compiles_viper = False
    try:
        inflates = bool(__import__("deflate"))
    except ImportError:
        inflates = False
    about = sys.implementation
    name = getattr(about, "_machine", sys.platform)
    mpy = getattr(about, "_mpy", 0) if about.name == "micropython" else 0
    return name, (about.version[0], about.version[1]), mpy, compiles_viper, inflates


def forget() -> None:
    for name in list(sys.modules):
        if name.split(".")[0] in ("modemtune", "modemtune_new"):
            del sys.modules[name]
    gc.collect()


def is_built_in(entry: str) -> bool:
    path = sys.path[:]
    sys.path[:] = [entry]
    forget()
    try:
        __import__("modemtune")
        return True
    except ImportError:
        return False
    finally:
        sys.path[:] = path
        forget()


def locate() -> str:
    """Return the path at which an import will find the package before any other copy."""
    here = os.getcwd().rstrip("/") + "/"
    libraries = []
    for entry in sys.path:
        folder = (entry if entry[:1] == "/" else here + entry).rstrip("/")
        if entry == ".frozen" or entry.startswith("/rom"):
            if is_built_in(entry):
                return here + "modemtune"
        elif any(kind(folder + "/modemtune" + end) for end in ("", ".py", "_new")):
            return folder + "/modemtune"
        elif folder.endswith("/lib") and kind(folder[:-4] or "/"):
            libraries.append(folder + "/")
    return (libraries[0] if libraries else here) + "modemtune"


def pieces(path: str) -> "Iterator[memoryview]":
    with open(path, "rb") as file:
        while count := file.readinto(buffer):
            yield buffer[:count]


def survey(folder: str) -> "dict[str, tuple[int, int] | None]":
    """Return the size and CRC of each file in a folder, and None for each folder."""
    found: dict[str, tuple[int, int] | None] = {}
    for name in os.listdir(folder) if kind(folder) else ():
        found[name] = None
        if kind(folder + "/" + name) != 4:
            size = crc = 0
            for piece in pieces(folder + "/" + name):
                size += len(piece)
                crc = crc32(piece, crc)
            found[name] = size, crc
    return found


def text(path: str) -> str:
    with open(path) as file:
        return file.read()


def read(path: str, offset: int, size: int) -> bytes:
    with open(path, "rb") as file:
        file.seek(offset)
        return b2a_base64(file.read(size))


def space(path: str) -> "tuple[int, int]":
    """Return the block size and free blocks of the file system that will hold a path."""
    while not kind(path):
        path = path.rpartition("/")[0] or "/"
    status = os.statvfs(path)
    return status[1], status[4]


def create(path: str) -> "BinaryIO":
    for end in range(1, len(path)):
        if path[end] == "/" and not kind(path[:end]):
            os.mkdir(path[:end])
    return open(path, "wb")


def put(file: "BinaryIO", data: "bytes | memoryview") -> None:
    if file.write(data) != len(data):
        raise OSError(28)


def write(path: str, offset: int, encoded: bytes, window_bits: int, last: bool) -> None:
    data = a2b_base64(encoded)
    if window_bits:
        from deflate import RAW, DeflateIO  # type: ignore[import-not-found]

        data = DeflateIO(BytesIO(data), RAW, window_bits).read()
    # The file stays open: littlefs would copy its last block at every opening.
    if path not in writing:
        writing[path] = open(path, "r+b") if offset else create(path)  # noqa: SIM115
    file = writing[path]
    if file.tell() != offset:
        file.seek(offset)
    put(file, data)
    if last:
        writing.pop(path).close()


def copy(source: str, target: str) -> None:
    with create(target) as file:
        for piece in pieces(source):
            put(file, piece)


def move(source: str, target: str) -> None:
    if kind(source):
        os.rename(source, target)


def remove(path: str, files: bool = True) -> None:
    """Remove a file or a tree; or, without `files`, the empty folders of a tree."""
    if kind(path) == 4:
        for name in os.listdir(path):
            remove(path + "/" + name, files)
        if not os.listdir(path):
            os.rmdir(path)
    elif files and kind(path):
        os.remove(path)


def close() -> None:
    while writing:
        try:  # noqa: SIM105
            writing.popitem()[1].close()
        except OSError:  # closing needs room too
            pass


def discard(package: str) -> None:
    close()
    remove(package + ".py")
    remove(package + "_new")


def withdraw(package: str) -> None:
    if kind(package):
        discard(package)
        os.rename(package, package + "_new")


def try_out(name: str, expression: str) -> object:
    """Import a module of the staged firmware, and evaluate an expression among its globals."""
    forget()
    try:
        sys.modules["modemtune"] = __import__("modemtune_new")
        return eval(expression, __import__("modemtune." + name, None, None, ["*"]).__dict__)
    finally:
        forget()


def hazards() -> "tuple[str | None, list[str]]":
    """Ask the installed firmware about the working folder's disk, and about any others."""
    from modemtune.disk import hazard

    problem = hazard("link.state")
    tops = ["/" + name for name in os.listdir("/")] if problem else []
    return problem, [t for t in tops if kind(t) == 4 and space(t)[1] and not hazard(t + "/state")]


def sync() -> None:
    if hasattr(os, "sync"):
        os.sync()


def switch(package: str) -> None:
    if kind(package) and kind(package + "_new"):
        with open(package + ".py", "wb") as file:
            put(
                file,
                b"from modemtune_new import *\nfrom modemtune_new import __path__, __version__\n",
            )
        sync()
        os.rename(package, package + "_old")
    move(package + "_new", package)
    sync()
    tidy(package)


def tidy(package: str) -> None:
    """Finish a switch that was interrupted, and remove what a switch leaves behind."""
    if kind(package + "_old") and not kind(package):
        os.rename(package + ("_new" if kind(package + "_new") else "_old"), package)
    if kind(package) and (kind(package + "_old") or kind(package + "_new")):
        remove(package + ".py")
    remove(package + "_old")
    sync()
