import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modemtune import store as store_module
from modemtune.irsa import IrsaTuner
from modemtune.link import LinkTuner
from modemtune.schemes import rate_table
from modemtune.store import Store
from modemtune_host.board import runtimes

RATES = [80, 5120, 2560, 1280, 640, 10240]


class Notes:
    """Stands in for a tuner, with any bytes as its state."""

    def __init__(self, state=None):
        self.state = state

    def save(self):
        return self.state

    checkpoint = save
    has_places = False

    def restore(self, state):
        self.state = state


class PowerCut(Exception):
    pass


def taught(best, rates=RATES):
    tuner = LinkTuner(rate_table(rates))
    for scheme in range(len(rates)):
        tuner.observe(scheme, 50 * (scheme == best), sent=50)
    return tuner


def boot(path):
    """Return the scheme that a board would start on, or None with no state, and the problem."""
    tuner, store = LinkTuner(rate_table(RATES)), Store(str(path))
    return tuner.choose() if store.restore(tuner) else None, store.problem


def stored(path):
    notes = Notes()
    Store(str(path)).restore(notes)
    return notes.state


def save_until_cut(path, state, budget):
    """Save with power for `budget` bytes, and return whether that was enough."""

    class File:
        def __init__(self, name, mode):
            self.descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC * ("w" in mode))

        def __enter__(self):
            return self

        def __exit__(self, *_):
            os.close(self.descriptor)

        def write(self, data):
            nonlocal budget
            written = os.write(self.descriptor, data[:budget])
            budget -= written
            if written < len(data):
                raise PowerCut
            return written

    def failing_open(name, mode):
        return (open if mode == "rb" else File)(name, mode)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store_module, "open", failing_open, raising=False)
        try:
            Store(str(path)).save(Notes(state))
        except PowerCut:
            return False
    return True


@pytest.fixture
def path(tmp_path):
    return tmp_path / "link.state"


def test_a_blank_board_has_no_state_and_no_problem(path):
    assert boot(path) == (None, None)


@pytest.mark.parametrize(
    "make", [lambda: LinkTuner(rate_table(RATES)), lambda: IrsaTuner(30, 3, [{2: 1}, {3: 1}])]
)
def test_either_tuner_comes_back_as_it_was(path, make):
    tuner, again = make(), make()
    tuner.observe(tuner.choose(), 0 if isinstance(tuner, LinkTuner) else [1, 0, 1])
    assert again.save() != tuner.save()
    assert Store(str(path)).save(tuner)
    assert Store(str(path)).restore(again)
    assert again.save() == tuner.save()


@pytest.mark.parametrize("earlier_saves", range(4))
@pytest.mark.parametrize("length", [5, 40, 90])
def test_a_cut_at_every_byte_leaves_the_old_state_or_the_new(tmp_path, earlier_saves, length):
    new, outcomes = b"n" * length, []
    for budget in range(length + 21):
        path, old = tmp_path / str(budget), None
        for i in range(earlier_saves):
            Store(str(path)).save(Notes(old := bytes([i]) * 40))
        finished = save_until_cut(path, new, budget)
        outcomes.append(stored(path))
        assert outcomes[-1] in ([new] if finished else [old, new])
    assert (outcomes[0], outcomes[-1]) == (old, new)


@given(st.lists(st.tuples(st.binary(max_size=30), st.integers(0, 70)), max_size=12))
def test_one_cut_after_another_loses_nothing(tmp_path_factory, saves):
    path, old = tmp_path_factory.mktemp("flash") / "state", None
    for new, budget in saves:
        finished = save_until_cut(path, new, budget)
        assert stored(path) in ([new] if finished else [old, new])
        old = stored(path)


@pytest.mark.parametrize("system", ["VfsFat", "VfsLfs2"])
def test_cuts_and_a_full_disk_under_a_real_file_system(system):
    script = Path(__file__).with_name("store_on_flash.py").read_text()
    old, new = map(int, runtimes.run("unix-viper", script, f"check(vfs.{system})").split())
    assert old > 1000
    assert new > 0


# Prints whether the periodic save wrote, whether the disk changed, and the problem.
UNASKED = """
class Sized(Disk):
    def ioctl(self, operation, block):
        return {blocks} if operation == 4 else super().ioctl(operation, block)
BLOCK = {block}
disk = Sized(bytes(min({blocks}, 2000) * BLOCK))
vfs.{system}.mkfs(disk)
vfs.mount(vfs.{system}(disk), "/flash")
os.chdir("/flash")
Store("{path}").save(Notes(b"asked"))
before, notes, store = bytes(disk.data), Notes(), Store("{path}", 1000, {safe})
notes.checkpoint = lambda: b"unasked"
assert store.restore(notes) and notes.state == b"asked"
problem = store.problem
wrote = any([store.save_if_due(notes, ms) for ms in range(0, 5000, 500)])
assert store.problem == problem
print(wrote, disk.data != before, problem)
"""


@pytest.mark.parametrize(
    ("system", "block", "blocks", "path", "safe", "writes"),
    [
        pytest.param("VfsFat", 512, 224, "state", False, False, id="pyboard"),
        pytest.param("VfsLfs2", 512, 224, "/flash/state", False, False, id="pyboard, littlefs"),
        pytest.param("VfsFat", 4096, 128, "/flash/state", False, False, id="ESP32, FAT"),
        pytest.param("VfsFat", 4096, 128, "state", False, False, id="ESP32, FAT, relative"),
        pytest.param("VfsLfs2", 4096, 64, "state", False, True, id="SPI flash, littlefs"),
        pytest.param("VfsFat", 512, 500_000, "/flash/state", False, True, id="card"),
        pytest.param("VfsLfs2", 512, 64, "state", True, True, id="FRAM, vouched for"),
    ],
)
def test_nothing_writes_unasked_to_a_disk_that_a_cut_can_lose(
    system, block, blocks, path, safe, writes
):
    disks = Path(__file__).with_name("store_on_flash.py").read_text()
    script = UNASKED.format(system=system, block=block, blocks=blocks, path=path, safe=safe)
    printed = runtimes.run("unix-viper", f"import os\n{disks}\n{script}", heapsize="8M")
    cause = f"False False a power cut in a write to {path} can lose its disk"
    assert printed.startswith("True True None" if writes else cause)


def test_any_damaged_byte_falls_back_on_the_save_before(path):
    for state in b"old", b"new":
        Store(str(path)).save(Notes(state))
    newer = Path(f"{path}.0")
    whole = newer.read_bytes()
    for i in range(len(whole)):
        newer.write_bytes(whole[:i] + bytes([whole[i] ^ 0x80]) + whole[i + 1 :])
        assert stored(path) == b"old"
    Path(f"{path}.1").write_bytes(b"junk")
    assert boot(path) == (None, "the stored state is damaged")


def test_a_state_for_another_table_is_passed_over_with_the_cause(path):
    Store(str(path)).save(taught(1, rates=[1, 2]))
    assert boot(path) == (None, "the saved state was made for other schemes")


def test_a_plain_state_wins_until_the_board_has_saved_since(path):
    path.write_bytes(taught(1).save())
    assert boot(path) == (1, None)
    Store(str(path)).save(taught(2))
    assert boot(path) == (2, None)
    path.write_bytes(taught(3).save())
    assert boot(path) == (3, None)
    path.unlink()
    assert boot(path) == (2, None)


def test_a_plain_state_that_was_cut_short_is_passed_over(path):
    Store(str(path)).save(taught(2))
    path.write_bytes(taught(3).save()[:-9])
    assert boot(path) == (2, "the saved state is damaged: its checksum does not match")


def test_an_unchanged_state_is_not_written_again(path):
    store = Store(str(path))
    assert [store.save(Notes(state)) for state in (b"a", b"a", b"b")] == [True, False, True]


def test_saves_are_an_interval_apart_from_the_start_and_across_the_wrap(path):
    store, start = Store(str(path), interval_ms=1000), 2**30 - 1500
    times = [
        ms
        for ms in range(0, 3500, 100)
        if store.save_if_due(Notes(b"%d" % ms), (start + ms) % 2**30)
    ]
    assert times == [1000, 2000, 3000]


def test_a_failed_save_is_not_tried_again_at_once(tmp_path):
    store = Store(str(tmp_path / "missing" / "state"), interval_ms=1000)
    store.save_if_due(Notes(b"a"), 0)
    with pytest.raises(FileNotFoundError):
        store.save_if_due(Notes(b"a"), 1000)
    assert not store.save_if_due(Notes(b"a"), 1001)


def test_the_first_release_s_files_still_open(tmp_path):
    """Never regenerate the sample. Its three files favour schemes 1, 2 and 3, oldest first."""
    shutil.copytree(Path(__file__).with_name("samples") / "store", tmp_path, dirs_exist_ok=True)
    for best, name in (3, "link.state.0"), (2, "link.state.1"), (1, "link.state"):
        assert boot(tmp_path / "link.state") == (best, None)
        (tmp_path / name).unlink()
