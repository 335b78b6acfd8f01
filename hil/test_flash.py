"""Flashing as a user meets it. Tests that take `port` also run on a real board."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from hil.flashing import FIRMWARE, ask, boot_with, eventually, installed_digest, use_release
from modemtune.schemes import Objective, rate_table
from modemtune_host import scenario
from modemtune_host.board import build
from modemtune_host.board.flash import flash
from modemtune_host.cli import modemtune
from modemtune_host.errors import ModemtuneError


def command(*arguments):
    result = CliRunner().invoke(modemtune, ["flash", *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def package(board):
    return build.read_tree(board.folder / "lib" / "modemtune")


def test_the_board_runs_the_flashed_tuner(port):
    flashed = flash(port)
    assert installed_digest(flashed.port) == flashed.digest == build.digest()
    imports = "from modemtune.link import LinkTuner; from modemtune.schemes import rate_table"
    assert ask(flashed.port, "LinkTuner(rate_table([1, 1000])).choose()", imports) == 1


def test_flashing_again_sends_nothing(port):
    again = flash(flash(port).port)
    assert again.changes.sent == again.changes.removed == []


def test_flashing_again_writes_nothing(board):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in board.folder.rglob("*")}

    assert flash(board.port).target.endswith("machine code")
    before = stamps()
    assert "Nothing needed sending" in command("--port", board.port)
    assert stamps() == before


def test_an_update_sends_what_changed_and_keeps_what_is_the_users(board, monkeypatch):
    use_release(monkeypatch, "old")
    flash(board.port)
    theirs = {
        "main.py": "x = 1\n",
        "tuner.state": "what it learnt",
        "lib/driver.py": "y = 2\n",
        "lib/modemtune/my model é.py": "z = 3\n",
        "lib/modemtune/notes/trial.txt": "calm",
    }
    boot_with(board, theirs)
    use_release(monkeypatch, "new")
    changes = flash(board.port).changes
    assert changes.sent == ["added.mpy", "both.mpy", "installed.mpy", "part/inner.mpy"]
    assert changes.removed == ["dropped.mpy", "gone/inner.mpy"]
    assert changes.kept == ["my model é.py", "notes/trial.txt"]
    assert {name: (board.folder / name).read_text() for name in theirs} == theirs
    assert {path.name for path in (board.folder / "lib").iterdir()} == {"driver.py", "modemtune"}
    assert not (board.folder / "lib/modemtune/gone").exists()


@pytest.mark.parametrize("source_first", [True, False])
def test_source_and_compiled_firmware_replace_each_other(board, monkeypatch, source_first):
    use_release(monkeypatch, "old")
    flash(board.port, source=source_first)
    use_release(monkeypatch, "new")
    flashed = flash(board.port, source=not source_first)
    suffixes = {Path(name).suffix for name in package(board)}
    assert suffixes == {".txt", ".mpy" if source_first else ".py"}
    assert installed_digest(board.port) == flashed.digest


def test_a_damaged_file_is_repaired(board, monkeypatch):
    use_release(monkeypatch, "old")
    flash(board.port)
    (board.folder / "lib/modemtune/fixed.mpy").write_bytes(b"M")
    assert flash(board.port).changes.sent == ["fixed.mpy"]


def test_a_copy_that_would_hide_the_firmware_is_the_one_replaced(board, monkeypatch):
    use_release(monkeypatch, "new")
    boot_with(board, {"modemtune/__init__.py": "1 / 0"})
    flashed = flash(board.port)
    assert flashed.path == "/modemtune"
    assert installed_digest(board.port) == flashed.digest


def test_firmware_in_read_only_memory_is_overridden_from_the_root(board, monkeypatch):
    use_release(monkeypatch, "new")
    boot = "import sys; sys.path.insert(2, '/rom/lib')"
    boot_with(board, {"boot.py": boot, "rom/lib/modemtune/__init__.py": ""})
    flashed = flash(board.port)
    assert flashed.path == "/modemtune"
    assert installed_digest(board.port) == flashed.digest


def test_a_board_whose_storage_is_not_the_root(board, monkeypatch):
    use_release(monkeypatch, "new")
    boot = "import os, sys; os.chdir('/flash'); sys.path[:] = ['', '/sd/lib', '/flash/lib']"
    boot_with(board, {"boot.py": boot, "flash/main.py": ""})
    assert flash(board.port).path == "/flash/lib/modemtune"


def test_a_users_module_with_our_name_is_left_alone(board):
    boot_with(board, {"modemtune.py": "mine = True"})
    with pytest.raises(ModemtuneError, match=r"/modemtune\.py on the board .* rename it"):
        flash(board.port)
    assert (board.folder / "modemtune.py").read_text() == "mine = True"


def test_the_scheme_table_is_importable_and_outlasts_later_flashes(board):
    schemes = rate_table([80, 10**9, 490], [5, 6, 7], Objective(256, 10, 20, True))
    name = '"""\'\n\\N{x}\x03\x04 ü 海 {0} %s\nimport os; os.mkdir("ran")'
    options = {"policy": name, "z_milli": 3}
    flash(board.port, schemes, name=name, options=options)
    assert flash(board.port, source=True).changes.kept == []
    assert flash(board.port).changes.kept == []
    expression = "s.name, s.options, s.schemes.numbers()"
    found = ask(board.port, f"({expression})", "from modemtune import scenario as s")
    assert found == (name, options, schemes.numbers())
    assert not (board.folder / "ran").exists()


@pytest.mark.parametrize("example", scenario.EXAMPLES)
def test_each_example_scenario_builds_a_tuner_on_the_board(board, example):
    assert json.loads(command("--port", board.port, example, "--json"))["digest"] == build.digest()
    if isinstance(scenario.load(example), scenario.LinkScenario):
        imports, tuner = "from modemtune.link import LinkTuner", "LinkTuner(s.schemes, **s.options)"
    else:
        imports, tuner = "from modemtune.irsa import IrsaTuner", "IrsaTuner(**s.options)"
    imports += "; from modemtune import scenario as s"
    name, choice = ask(board.port, f"(s.name, {tuner}.choose())", imports)
    assert name == scenario.load(example).name
    assert choice >= 0


def test_the_command_restarts_main_with_the_new_firmware(board, monkeypatch):
    use_release(monkeypatch, "new")
    main = "from modemtune import both\nwith open('ran', 'w') as f: f.write(both.RELEASE)"
    boot_with(board, {"main.py": main})
    command("--port", board.port)
    ran = board.folder / "ran"
    assert eventually(lambda: ran.exists() and ran.read_text() == "new")


def test_mip_installs_the_whole_source_and_flash_then_replaces_it(board):
    mip = ["connect", board.port, "mip", "install", str(FIRMWARE / "package.json")]
    subprocess.run([sys.executable, "-m", "mpremote", *mip], check=True, timeout=120)
    assert build.read_tree(board.folder / "lib") == build.sources()
    assert installed_digest(board.port) == "unknown"
    flash(board.port)
    assert not [name for name in package(board) if name.endswith(".py")]
