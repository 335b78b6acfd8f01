"""A role brings all that its program needs, and installs and updates on a small disk."""

import json

import pytest
from click.testing import CliRunner

from hil.flashing import (
    FIRMWARE,
    SMALL_DISKS,
    ask,
    before_sending,
    boot_with,
    disk,
    installed_digest,
    installed_modules,
    revise,
)
from modemtune.schemes import ofdm_grid, rate_table
from modemtune_host.board import build, roles
from modemtune_host.board.flash import deliver, flash
from modemtune_host.board.repl import PortSettings
from modemtune_host.cli import modemtune
from modemtune_host.errors import ModemtuneError

TABLE = rate_table([80, 640, 5120])
GRID = ofdm_grid([256, 512], [64, 128], 25_000)
NETWORK = {"slots": 30, "sources": 3, "distributions": [{2: 1}, {3: 1}]}
# Each calls every method that imports late.
SENDER = """
from modemtune.link import LinkTuner
tuner = LinkTuner(s.schemes, **s.options)
tuner.observe(tuner.choose(), 1)
tuner.cap(10**6); tuner.explain()
"""
STATION = """
from modemtune.irsa import IrsaTuner
tuner = IrsaTuner(**s.options)
arm = tuner.choose()
tuner.observe(arm, [0] * tuner.sources(arm))
"""
STORING = """
from modemtune.store import Store
store = Store("state")
store.save(tuner)
"""


@pytest.mark.parametrize(
    ("role", "schemes", "options", "left_out"),
    [
        ("sender", TABLE, {}, {"link.grid", "link.published", "irsa", "agent"}),
        ("sender", GRID, {}, {"link.table", "session.receiver"}),
        ("sender", GRID, {"policy": "ucb+model"}, {"link.chooser"}),
        ("station", None, NETWORK, {"link", "schemes"}),
    ],
)
def test_a_role_runs_its_tuner_and_lacks_the_rest(board, role, schemes, options, left_out):
    flash(board.port, schemes, options=options, role=role)
    program = "from modemtune import scenario as s" + (SENDER if schemes else STATION) + STORING
    assert ask(board.port, "store.restore(tuner)", program) is True
    assert left_out <= roles.modules() - installed_modules(board.port)


def test_every_name_in_the_tables_is_a_module():
    named = {
        *roles.CHOICES,
        *(name for role in roles.ROLES.values() for name in role.imports + role.never),
    }
    assert named <= roles.modules()


@pytest.mark.parametrize(
    "example", sorted(path.parent.name for path in FIRMWARE.glob("examples/*/main.py"))
)
def test_a_role_has_what_its_example_imports(example):
    role = next((role for role in roles.ROLES if example.endswith(role)), "sender")
    has = set(map(roles.module_name, roles.select(role).paths(build.sources())))
    program = (FIRMWARE / "examples" / example / "main.py").read_bytes()
    needs = roles.imported_by(program) & roles.modules()
    assert needs
    assert needs <= has


@pytest.mark.parametrize("role", ["sender", "receiver"])
def test_a_scenarios_modem_brings_its_own_driver_and_the_node(board, role):
    arguments = ["flash", "--port", board.port, "--role", role, "popoto"]
    assert CliRunner().invoke(modemtune, arguments, catch_exceptions=False).exit_code == 0
    program = "from modemtune import scenario as s; from modemtune.node import Node"
    assert ask(board.port, "Node(s.Modem(2), s.schemes).step(0)", program) is None
    modules = installed_modules(board.port)
    assert not modules & {"modems.micromodem", "session.sender", "session.receiver"}
    assert (
        ({"link", "node.outgoing", "store"} <= modules) == ("link" in modules) == (role == "sender")
    )


def test_a_new_import_joins_the_role_by_itself(monkeypatch):
    late = b"\ndef later():\n    from modemtune import protocol\n"
    revise(monkeypatch, {"modemtune/session/receiver.py": late})
    assert "modemtune/protocol.py" in roles.select("receiver").paths(build.sources())


@pytest.mark.parametrize("driver", ["modems.micromodem", "modems.popoto"])
@pytest.mark.parametrize(("role", "most_kb"), [("sender", 45), ("receiver", 16)])
def test_a_packed_role_keeps_to_its_size(role, most_kb, driver):
    selection = roles.select(role, roles.needs_of(TABLE, {}, driver=True), [driver])
    files = deliver(selection, build.Target("armv7m", packed=True), {}).files
    assert sum(map(len, files.values())) <= most_kb * 1024


def test_a_role_replaces_another_and_takes_more_modules(board):
    flash(board.port, source=True)
    arguments = ["flash", "--port", board.port, "--role", "receiver", "--with", "store", "--json"]
    printed = json.loads(CliRunner().invoke(modemtune, arguments, catch_exceptions=False).stdout)
    assert (printed["role"], printed["changes"]["kept"]) == ("receiver", [])
    modules = installed_modules(board.port)
    assert {"store", "disk", "session.receiver"} <= modules
    assert "link" not in modules


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"role": "station", "schemes": TABLE}, "must be sender or receiver"),
        ({"role": "sender", "options": NETWORK}, "must be station or source"),
        ({"role": "sender", "also": ["agnet"]}, "no module modemtune.agnet"),
    ],
)
def test_a_role_that_makes_no_sense_is_refused_before_the_port_opens(keywords, cause):
    with pytest.raises(ModemtuneError, match=cause):
        flash("missing", **keywords)


def flash_sender(port, name="mine"):
    return flash(port, TABLE, name=name, link={"modem": "micromodem"}, role="sender")


def occupy(board, kind):
    """Put a sender on a small disk, with a file of the user's."""
    boot_with(board, {"boot.py": SMALL_DISKS[kind]})
    assert flash_sender(board.port).target.startswith("packed")
    ask(board.port, "0", "with open('/lib/modemtune/notes', 'w') as f: f.write('precious')")


def users_files(port):
    imports = "import modemtune.scenario as s"
    return ask(port, "s.name, open('/lib/modemtune/notes').read()", imports)


@pytest.mark.parametrize("kind", SMALL_DISKS)
def test_a_sender_installs_runs_and_updates_on_a_small_disk(board, monkeypatch, kind):
    occupy(board, kind)
    revise(monkeypatch, dict.fromkeys(build.sources(), b"\nREVISED = 1\n"))
    flashed = flash(board.port, role="sender")  # for the scenario that it has
    assert installed_digest(board.port) == flashed.digest == build.digest()
    assert users_files(board.port) == ("mine", "precious")
    program = "from modemtune import scenario as s" + SENDER + STORING
    assert ask(board.port, "store.restore(tuner), s.Modem.__name__", program) == (
        True,
        "Micromodem",
    )


def test_a_disk_too_small_for_everything_names_the_roles_that_fit(board):
    boot_with(board, {"boot.py": disk("VfsFat", 128)})
    with pytest.raises(ModemtuneError, match=r"use --role receiver\|source, which would"):
        flash(board.port)
    with pytest.raises(ModemtuneError, match=r"flashing sender needs \d+ KB: name a scenario"):
        flash(board.port, role="sender")
    assert ask(board.port, "os.listdir()") == []


def test_an_interrupted_update_in_place_leaves_no_mixture_and_is_finished(board, monkeypatch):
    occupy(board, "pyboard")
    revise(monkeypatch, dict.fromkeys(build.sources(), b"\nREVISED = 1\n"))
    before_sending(monkeypatch, "3.pack", board.power_off)
    with pytest.raises(ModemtuneError, match="no answer"):
        flash_sender(PortSettings(board.port, wait_s=0.5))
    board.power_on()
    with pytest.raises(ModemtuneError, match="no module named 'modemtune'"):
        installed_digest(board.port)
    assert flash_sender(board.port).digest == installed_digest(board.port)
    assert users_files(board.port) == ("mine", "precious")


def test_an_update_in_place_that_does_not_import_is_undone(board, monkeypatch):
    occupy(board, "pyboard")
    old = build.digest()
    revise(monkeypatch, {"modemtune/link/table/level.py": b"\n1 // 0\n"})
    with pytest.raises(ModemtuneError, match=r"does not import .*ZeroDivisionError"):
        flash_sender(board.port, name="other")
    assert installed_digest(board.port) == old
    assert ask(board.port, "0", "import modemtune.link.table") == 0
    assert users_files(board.port) == ("mine", "precious")


def test_verification_imports_every_module_that_was_sent(board):
    sources = build.sources()
    script = "".join(f"import modemtune.{name}\n" for name in roles.entry_points(sources))
    flash(board.port)
    loaded = ask(board.port, "list(sys.modules)", script + "import sys")
    unloaded = set(map(roles.module_name, sources)) - {name[10:] for name in loaded}
    for_mypy = {name for name in roles.modules() if name.endswith(".interfaces")}
    assert unloaded == {*for_mypy, "link.scan_ulab", "viper"}  # the last two for ulab and CPython


def test_flash_says_where_the_state_would_be_safe(board):
    chip = """
class Chip(Disk):
    def __init__(self): self.data = bytearray(16 * 4096)
    def readblocks(self, block, data, offset=0):
        data[:] = self.data[block * 4096 + offset :][: len(data)]
    def writeblocks(self, block, data, offset=0):
        self.data[block * 4096 + offset : block * 4096 + offset + len(data)] = data
    def ioctl(self, operation, block): return {4: 16, 5: 4096}.get(operation, 0)
chip = Chip(); vfs.VfsLfs2.mkfs(chip); vfs.mount(vfs.VfsLfs2(chip), "/chip")
"""
    arguments = ["flash", "--port", board.port, "--role", "receiver", "--with", "store"]
    assert "store" not in CliRunner().invoke(modemtune, arguments, catch_exceptions=False).stdout
    boot_with(board, {"boot.py": SMALL_DISKS["pyboard"] + chip})
    printed = CliRunner().invoke(modemtune, arguments, catch_exceptions=False).stdout
    assert "The store will not save here by itself" in printed
    assert printed.count("a safe place") == printed.count('Store("/chip/link.state")') == 1
