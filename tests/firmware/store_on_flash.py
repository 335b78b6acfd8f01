"""Runs on MicroPython: the store on a real file system, over a disk that loses power."""

import vfs

from modemtune.store import Store

BLOCK = 512


class Disk:
    """Blocks in RAM. Once `budget` bytes are written, in mid-block or not, nothing changes."""

    def __init__(self, data, budget=1 << 29):
        self.data, self.budget = bytearray(data), budget

    def readblocks(self, block, buffer, offset=0):
        start = block * BLOCK + offset
        buffer[:] = memoryview(self.data)[start : start + len(buffer)]

    def writeblocks(self, block, buffer, offset=0):
        start, length = block * BLOCK + offset, max(0, min(len(buffer), self.budget))
        self.data[start : start + length] = buffer[:length]
        self.budget -= len(buffer)
        return 0

    def ioctl(self, operation, block):
        if operation == 6:
            return self.writeblocks(block, b"\xff" * BLOCK)
        return {4: len(self.data) // BLOCK, 5: BLOCK}.get(operation, 0)


class Notes:
    has_places = False

    def __init__(self, state=None):
        self.state = state

    def save(self):
        return self.state

    def restore(self, state):
        self.state = state


def boot(system, disk, action):
    vfs.mount(system(disk), "/flash")
    try:
        return action(Store("/flash/state"))
    finally:
        vfs.umount("/flash")


def save(system, disk, state):
    try:
        return boot(system, disk, lambda store: store.save(Notes(state)))
    except OSError:
        return False


def stored(system, disk):
    notes = Notes()
    boot(system, disk, lambda store: store.restore(notes))
    return notes.state


def check(system):
    """Cut each of four saves at every byte. Print how many cuts left the old state and the new."""
    disk, old, counts = Disk(bytes(64 * BLOCK)), None, [0, 0]
    system.mkfs(disk)
    for new in b"a" * 600, b"b" * 30, b"c" * 100, b"d" * 700:
        budget, finished = 0, False
        while not finished:
            cut = Disk(disk.data, budget)
            save(system, cut, new)
            finished = cut.budget >= 0
            after = Disk(cut.data)
            found = stored(system, after)
            assert found == new or (found == old and not finished), (new[:1], budget)
            assert save(system, after, b"later"), (new[:1], budget)
            assert stored(system, after) == b"later", (new[:1], budget)
            counts[found == new] += 1
            budget += 1
        disk, old = Disk(cut.data), new
    assert not save(system, disk, bytes(64 * BLOCK)), "a full disk went unreported"
    assert stored(system, disk) == old
    print(*counts)
