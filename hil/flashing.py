"""What the flashing tests share: two small releases, and ways to look at a board."""

import time
from pathlib import Path

from modemtune_host.board import build, repl, roles, staging

FIRMWARE = Path(__file__).parents[1] / "firmware"
CORE = ("__init__", "checks", "fixed", "installed", "viper")
REAL_SOURCES = build.sources()
# Every module names its release, so that a mixture of the two shows.
MODULES = {"old": ("both", "dropped", "gone/inner"), "new": ("both", "added", "part/inner")}


def use_release(monkeypatch, release):
    """Make `flash` install a small stand-in for the "old" or the "new" release."""
    files = {f"modemtune/{name}.py": REAL_SOURCES[f"modemtune/{name}.py"] for name in CORE}
    for name in MODULES[release]:
        files[f"modemtune/{name}.py"] = f"RELEASE = {release!r}\n".encode()
    monkeypatch.setattr(build, "sources", lambda: dict(files))


def revise(monkeypatch, additions):
    """Make `flash` install the real firmware with code added to some of its files."""
    files = {path: source + additions.get(path, b"") for path, source in REAL_SOURCES.items()}
    monkeypatch.setattr(build, "sources", lambda: files)


def before_sending(monkeypatch, file, action):
    """Call `action` once, just before the file goes to the board."""
    send, actions = staging.Package._send, [action]

    def interrupted(package, name, *arguments):
        if name == file and actions:
            actions.pop()()
        send(package, name, *arguments)

    monkeypatch.setattr(staging.Package, "_send", interrupted)


def ask(port, expression, imports="pass"):
    """Return the value of an expression on a freshly reset board."""
    with repl.connect(repl.PortSettings(port)) as board:
        board.run(imports)
        return board.evaluate(expression)


def installed_digest(port):
    return ask(port, "DIGEST", "from modemtune.installed import DIGEST")


def installed_modules(port):
    with repl.connect(repl.PortSettings(port)) as board:
        return set(map(roles.module_name, staging.Package(board, staging.Journal()).modules()))


def boot_with(board, files):
    """Put files on a virtual board, and power it up again."""
    board.power_off()
    for name, content in files.items():
        (board.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (board.folder / name).write_text(content)
    board.power_on()


def eventually(condition, timeout_s=20):
    deadline = time.monotonic() + timeout_s
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def disk(file_system, blocks, block_size=512):
    """Return a boot.py that puts the board on a real file system in the file disk.img.

    Every write to a block is also appended to the file `journal`.
    """
    return f"""
import os, vfs
class Disk:
    def __init__(self, host):
        self.image = host.open("/disk.img", "r+b")
        self.journal = host.open("/journal", "ab")
    def readblocks(self, block, data, offset=0):
        self.image.seek(block * {block_size} + offset)
        self.image.readinto(data)
    def writeblocks(self, block, data, offset=0):
        position = block * {block_size} + offset
        self.image.seek(position)
        self.image.write(data)
        self.journal.write(position.to_bytes(4, "big") + len(data).to_bytes(4, "big") + data)
    def ioctl(self, operation, block):
        if operation == 6:
            self.writeblocks(block, b"\\xff" * {block_size})
        return {{4: {blocks}, 5: {block_size}}}.get(operation, 0)
blank = "formatted" not in os.listdir()
if blank:
    with open("disk.img", "wb") as image:
        image.write(bytes({blocks * block_size}))
device = Disk(vfs.mount()[0][0])
if blank:
    vfs.{file_system}.mkfs(device)
    open("formatted", "w").close()
vfs.umount("/")
vfs.mount(vfs.{file_system}(device), "/")
"""


SMALL_DISKS = {"pyboard": disk("VfsFat", 224), "XIAO nRF52": disk("VfsLfs2", 64, 4096)}
