"""Power fails after each write to storage during an update, on real littlefs and FAT."""

import struct
import subprocess

import pytest

from hil.flashing import MODULES, ask, boot_with, disk, installed_digest, use_release
from modemtune_host.board import runtimes
from modemtune_host.board.flash import flash
from modemtune_host.board.staging import Package

BLOCKS, BLOCK = 128, 512

# Boots from each image in turn, imports everything, and prints what it found.
INSPECT = """
import os, sys, vfs
class Disk:
    def readblocks(self, block, data, offset=0):
        start = block * {block} + offset
        data[:] = memoryview(image)[start : start + len(data)]
    def writeblocks(self, *arguments):
        raise OSError("importing must not write")
    def ioctl(self, operation, block):
        return {{4: {blocks}, 5: {block}}}.get(operation, 0)
sys.path[:] = ["/lib"]
while image := sys.stdin.buffer.read({blocks} * {block}):
    vfs.umount("/")
    vfs.mount(vfs.{file_system}(Disk()), "/")
    sys.modules.clear()
    import modemtune
    from modemtune import both, fixed, installed, scenario
    for name in {modules}[both.RELEASE]:
        module = __import__("modemtune." + name.replace("/", "."), None, None, ["RELEASE"])
        assert module.RELEASE == both.RELEASE
    assert modemtune.__version__ and modemtune.tidy
    assert fixed.sqrt(49) == 7 and scenario.name == both.RELEASE
    assert open("/lib/state").read() == open(modemtune.__path__ + "/notes").read() == "precious"
    print(installed.DIGEST, "+".join(sorted(os.listdir("/lib"))))
"""
USERS_FILES = """
for name in "/lib/state", "/lib/modemtune/notes":
    with open(name, "w") as file:
        file.write("precious")
"""


def images(image, journal, torn):
    """Yield the disk after each write, and if writes can be torn, halfway through it too."""
    image, offset = bytearray(image), 0
    while offset < len(journal):
        position, size = struct.unpack_from(">II", journal, offset)
        data = journal[offset + 8 : offset + 8 + size]
        offset += 8 + size
        for written in (size // 2, size) if torn else (size,):
            image[position : position + written] = data[:written]
            yield bytes(image)


# FAT itself does not survive a torn sector, whoever writes it.
@pytest.mark.parametrize(
    ("file_system", "torn", "packed"),
    [("VfsLfs2", True, False), ("VfsFat", False, False), ("VfsLfs2", False, True)],
)
def test_every_moment_of_an_update_has_one_whole_firmware(
    board, monkeypatch, file_system, torn, packed
):
    monkeypatch.setattr(Package, "fits_twice", lambda *_: not packed)
    boot_with(board, {"boot.py": disk(file_system, BLOCKS, BLOCK)})
    image, journal = board.folder / "disk.img", board.folder / "journal"
    use_release(monkeypatch, "old")
    old = flash(board.port, name="old", options={}).digest
    ask(board.port, "0", USERS_FILES)
    before, start = image.read_bytes(), journal.stat().st_size
    use_release(monkeypatch, "new")
    new = flash(board.port, name="new", options={}).digest

    moments = list(images(before, journal.read_bytes()[start:], torn))
    script = INSPECT.format(block=BLOCK, blocks=BLOCKS, file_system=file_system, modules=MODULES)
    inspected = subprocess.run(
        [runtimes.micropython(), "-c", script], input=b"".join(moments), capture_output=True
    )
    assert inspected.returncode == 0, inspected.stderr.decode()
    found = [tuple(line.split()) for line in inspected.stdout.decode().splitlines()]
    digests = [digest for digest, _ in found]
    assert len(digests) == len(moments)
    assert digests == [old] * digests.count(old) + [new] * digests.count(new)
    assert (new, "modemtune.py+modemtune_new+modemtune_old+state") in found  # between the renames

    # From the first and last moment of each state of the folders, flashing again finishes the job.
    first = {state: found.index(state) for state in found}
    last = {state: moment for moment, state in enumerate(found)}
    for moment in sorted({*first.values(), *last.values()}):
        board.power_off()
        image.write_bytes(moments[moment])
        board.power_on()
        flash(board.port, name="new", options={})
        assert installed_digest(board.port) == new
        left = ask(board.port, "(sorted(os.listdir('lib')), open('lib/modemtune/notes').read())")
        assert left == (["modemtune", "state"], "precious")
